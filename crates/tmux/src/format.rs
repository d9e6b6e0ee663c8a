//! Formats such as `#{?pane_active,*,-}`.

const MAX_DEPTH: usize = 32;
const SHORT: [(char, &str); 9] = [
    ('D', "pane_id"),
    ('F', "window_flags"),
    ('H', "host"),
    ('I', "window_index"),
    ('P', "pane_index"),
    ('S', "session_name"),
    ('T', "pane_title"),
    ('W', "window_name"),
    ('h', "host_short"),
];

/// Gives the value of a variable in a format. An unknown name gives `None`, and is shown as
/// nothing.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Replaces the variables, conditions and comparisons in a format with their values.
pub fn expand(format: &str, lookup: Lookup<'_>) -> String {
    expand_within(format, lookup, MAX_DEPTH)
}

/// Whether tmux takes an expanded text for true, which is any text but an empty one or `0`.
pub fn is_true(text: &str) -> bool {
    !text.is_empty() && text != "0"
}

/// Splits at the first `end` that is neither escaped nor inside braces.
fn split_at(text: &str, end: u8) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    let mut depth = 0usize;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        match (byte, bytes.get(at + 1)) {
            (b'#', Some(next @ (b'{' | b'#' | b',' | b'}'))) => {
                depth += usize::from(*next == b'{');
                at += 1;
            }
            _ if byte == end && depth == 0 => return Some((&text[..at], &text[at + 1..])),
            (b'}', _) => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    None
}

fn expand_within(mut rest: &str, lookup: Lookup<'_>, depth: usize) -> String {
    let mut out = String::new();
    while let Some((plain, after)) = rest.split_once('#') {
        out += plain;
        let mut following = after.chars();
        match following.next() {
            Some('{') => {
                let Some((body, tail)) = split_at(following.as_str(), b'}') else { return out };
                out.extend(depth.checked_sub(1).and_then(|depth| evaluate(body, lookup, depth)));
                following = tail.chars();
            }
            Some(escaped @ ('#' | ',' | '}')) => out.push(escaped),
            other => match SHORT.iter().find(|(letter, _)| Some(*letter) == other) {
                Some((_, name)) => out.extend(lookup(name)),
                None => out.extend(['#'].into_iter().chain(other)),
            },
        }
        rest = following.as_str();
    }
    out + rest
}

fn evaluate(body: &str, lookup: Lookup<'_>, depth: usize) -> Option<String> {
    let expand = |text| expand_within(text, lookup, depth);
    if let Some(conditional) = body.strip_prefix('?') {
        let (condition, branches) = split_at(conditional, b',')?;
        let (then, otherwise) = split_at(branches, b',')?;
        let value =
            if condition.contains('#') { Some(expand(condition)) } else { lookup(condition) };
        return Some(expand(if value.is_some_and(|value| is_true(&value)) {
            then
        } else {
            otherwise
        }));
    }
    let Some((operator, operands)) = body.split_once(':') else { return lookup(body) };
    let (left, right) =
        split_at(operands, b',').map(|(left, right)| (expand(left), expand(right)))?;
    let holds = match operator {
        "==" => left == right,
        "!=" => left != right,
        "||" => is_true(&left) || is_true(&right),
        "&&" => is_true(&left) && is_true(&right),
        _ => return None,
    };
    Some(u8::from(holds).to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn escaped_text_and_a_value_come_out_as_they_are_whatever_follows(text in "[#{},?:=aéS]{0,20}", junk in "[#{},?:=aéS]{0,20}") {
            let escaped: String = text.chars().flat_map(|c| "#,}".contains(c).then_some('#').into_iter().chain([c])).collect();
            let expanded = expand(&format!("#{{?yes,{escaped},no}}#{{a}}{junk}"), &|name| Some(if name == "a" { &text } else { "1" }.to_owned()));
            prop_assert!(expanded.starts_with(&text.repeat(2)), "{expanded}");
        }
    }

    #[test]
    fn deep_nesting_gives_nothing() {
        let format = "#{?a,".repeat(5000) + "x" + &",}".repeat(5000);
        assert_eq!(expand(&format, &|_| Some("1".to_owned())), "");
    }
}
