//! Finding the option that a caller means.

use ttypool_protocol::agent::Choice;
use ttypool_protocol::{Error, Result};

/// A shorter part of a label would be found in too many by chance.
const MIN_PART_BYTES: usize = 4;

/// The index, from 0, of the option with the number or label `wanted`, or of the only one whose
/// label starts with it or holds it.
pub fn choose(options: &[Choice], wanted: &str) -> Result<usize> {
    let plain = |text: &str| text.trim().to_lowercase().replace('’', "'");
    let wanted = plain(wanted);
    let labels: Vec<_> = options.iter().map(|option| plain(&option.label)).collect();
    let is_text = wanted.parse::<i64>().is_err();
    let tests: [&dyn Fn(usize) -> bool; 4] = [
        &|at| wanted.parse() == Ok(at + 1),
        &|at| labels[at] == wanted,
        &|at| is_text && labels[at].starts_with(&wanted),
        &|at| is_text && wanted.len() >= MIN_PART_BYTES && labels[at].contains(&wanted),
    ];
    let matches =
        |test: &&dyn Fn(usize) -> bool| (0..labels.len()).filter(|at| test(*at)).collect();
    let found: Option<Vec<usize>> =
        tests.iter().map(matches).find(|found: &Vec<_>| !found.is_empty());
    let problem = match found.as_deref() {
        Some([only]) if !wanted.is_empty() => return Ok(*only),
        Some(_) => "fits more than one option",
        None => "is none of the options",
    };
    let listed: Vec<_> = options.iter().map(|o| format!("{} {:?}", o.index, o.label)).collect();
    let hint = if listed.is_empty() {
        "no options are known; answer with --text or --keys".to_owned()
    } else {
        format!("the options are {}", listed.join(", "))
    };
    Err(Error::usage(format!("{wanted:?} {problem}")).hint(hint))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_name_does_not_choose_even_the_only_option() {
        let only = [Choice { index: 1, label: "Yes".to_owned(), takes_text: false }];
        assert_eq!(choose(&only, "y"), Ok(0));
        assert!(choose(&only, " ").is_err());
    }
}
