//! What can be told of a pane's shell command without running it.

#[derive(Debug, Default, PartialEq)]
pub struct Outline {
    /// From a leading `cd DIR &&`.
    pub directory: Option<String>,
    /// What it then runs, if nothing could make that another program than it seems.
    pub program: Option<String>,
}

pub fn outline(script: &str) -> Outline {
    let words = shlex::split(script).unwrap_or_default();
    let is_plain = |word: &&String| {
        !word.starts_with(['-', '~']) && !word.contains(|c| "$`*?[](){}<>|&;!\n".contains(c))
    };
    let (directory, rest) = match &words[..] {
        [cd, directory, and, rest @ ..] if cd == "cd" && and == "&&" && is_plain(&directory) => {
            (Some(directory.clone()), rest)
        }
        all => (None, all),
    };
    let goes_on = rest.iter().any(|word| word.contains([';', '|', '&'])) || script.contains('\n');
    let is_preamble = |word: &&String| {
        ["env", "exec"].contains(&word.as_str())
            || (word.contains('=') && !word.starts_with("PATH="))
    };
    let program = rest
        .iter()
        .find(|word| !is_preamble(word))
        .filter(|word| is_plain(word) && !word.contains('=') && !goes_on);
    Outline { directory: directory.filter(|_| !script.contains("||")), program: program.cloned() }
}
