//! Keeping a file's line endings through an edit by a library that writes its own.

use std::collections::{HashMap, HashSet, VecDeque};

fn split_ending(line: &str) -> (&str, &str) {
    let text = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
    line.split_at(text.len())
}

/// Returns `new`, with each line that `old` has too ending as it does there. A changed line ends
/// like the one that it replaces, and an added one like the line before it. If `old` has no last
/// line ending, neither has the result.
pub fn with_line_ends_of(old: &str, new: &str) -> String {
    let mut endings = HashMap::<_, VecDeque<_>>::new();
    let old_lines = old.split_inclusive('\n').map(split_ending).filter(|(_, end)| !end.is_empty());
    let mut last = old_lines.clone().next().map_or("\n", |(_, ending)| ending);
    let kept: HashSet<_> = new.lines().collect();
    let mut replaced = old_lines.clone().filter(|(text, _)| !kept.contains(text));
    for (text, ending) in old_lines {
        endings.entry(text).or_default().push_back(ending);
    }
    let mut result = String::with_capacity(new.len());
    for (text, ending) in new.split_inclusive('\n').map(split_ending) {
        result += text;
        if !ending.is_empty() {
            let own = endings.get_mut(text).and_then(VecDeque::pop_front);
            last = own.or_else(|| replaced.next().map(|(_, ending)| ending)).unwrap_or(last);
            result += last;
        }
    }
    if !old.is_empty() && !old.ends_with('\n') {
        result.truncate(split_ending(&result).0.len());
    }
    result
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::with_line_ends_of;

    #[test]
    fn a_changed_line_keeps_its_ending_and_none_is_added_at_the_end() {
        assert_eq!(with_line_ends_of("a\nb = 1\r\nc", "a\nb = 2\nc\n"), "a\nb = 2\r\nc");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_line_that_is_added_changes_no_other(start in "([ab]?\r?\n){0,6}", end in "([ab]?\r?\n){0,6}b?") {
            let new = format!("{start}new\n{end}").replace('\r', "");
            let result = with_line_ends_of(&format!("{start}{end}"), &new);
            let added = result.strip_prefix(&start).and_then(|rest| rest.strip_suffix(&end));
            prop_assert!(matches!(added, Some("new\n" | "new\r\n")), "{result:?}");
        }
    }
}
