//! The colours of one line of a diff: its syntax, and the words that have changed. Each line is read
//! by itself, so the cost is the same anywhere in a patch.

use std::collections::HashMap;
use std::ops::Range;

use ratatui::style::Style;
use synoptic::{Highlighter, TokOpt};
use ttypool_protocol::diff::{self, DiffTag};

/// Lines with less in common than this are shown as wholly different.
const MIN_SHARED: f32 = 0.5;

/// Each language's rules, by the extension of its files.
#[derive(Default)]
pub struct Syntaxes(HashMap<String, Option<Highlighter>>);

impl Syntaxes {
    /// Returns the parts of a line that have a style. The line must have no tab.
    pub fn styles(&mut self, path: &str, text: &str) -> Vec<(Range<usize>, Style)> {
        let extension = path.rsplit('.').next().unwrap_or_default();
        let rules = self
            .0
            .entry(extension.to_owned())
            .or_insert_with(|| synoptic::from_extension(extension, 4));
        let Some(rules) = rules else { return Vec::new() };
        rules.run(&[text.to_owned()]);
        let mut end = 0;
        let styled = |token| {
            let (TokOpt::Some(part, _) | TokOpt::None(part)) = &token;
            end += part.len();
            let TokOpt::Some(_, kind) = &token else { return None };
            let style = match kind.as_str() {
                "keyword" | "heading" | "tag" => Style::new().magenta(),
                "string" | "character" => Style::new().cyan(),
                "digit" | "boolean" | "struct" | "type" => Style::new().blue(),
                "comment" => Style::new().dim(),
                _ => return None,
            };
            Some((end - part.len()..end, style))
        };
        rules.line(0, text).into_iter().filter_map(styled).collect()
    }
}

/// Splits a line into its words, and each other character.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len());
        let word;
        (word, text) = text.split_at(end.max(first.len_utf8()));
        words.push(word);
    }
    words
}

/// Returns the bytes of `text` that `other` does not have in the same place.
pub fn changed_words(text: &str, other: &str) -> Vec<Range<usize>> {
    let (own, others) = (words(text), words(other));
    let steps = diff::steps(&own, &others);
    if diff::diff_ratio(&steps, own.len(), others.len()) < MIN_SHARED {
        return Vec::new();
    }
    let mut end = 0;
    let changed = steps.iter().filter_map(|step| {
        let start = end;
        end += own[step.old_range()].iter().map(|word| word.len()).sum::<usize>();
        (step.tag() != DiffTag::Equal && start < end).then_some(start..end)
    });
    changed.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_words_that_differ_are_marked_and_none_in_a_wholly_new_line() {
        let line = "let größe = total(2);";
        let changed = |other| {
            Vec::from_iter(changed_words(line, other).into_iter().map(|bytes| &line[bytes]))
        };
        assert_eq!(changed("let size = total(3);"), ["größe", "2"]);
        assert_eq!(changed("return"), [""; 0]);
        assert_eq!(Syntaxes::default().styles("a.rs", line)[0], (0..3, Style::new().magenta()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn styles_cover_whole_characters_of_any_line(
            path in "a\\.(rs|py|js|md|sh|html|toml)",
            text in r#"(fn |[é日😀\u{301}a1 "'`\\/*#{}$<>=(]|f"|\$\{){0,30}"#,
        ) {
            for (bytes, _) in Syntaxes::default().styles(&path, &text) {
                prop_assert!(text.get(bytes).is_some());
            }
        }
    }
}
