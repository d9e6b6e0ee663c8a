//! What can be told of a pane's shell command without running it.

/// The parts of a shell command that are certain from its text alone.
#[derive(Debug, Default, PartialEq)]
pub struct Outline {
    /// This comes from a leading `cd DIR &&`.
    pub directory: Option<String>,
    /// The command then runs this program. It is `None` if anything could make that another program
    /// than it seems.
    pub program: Option<String>,
}

/// Reads a command such as `cd DIR && env A=1 claude`, and leaves out whatever is in doubt.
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
    let may_skip_cd = script.contains("||");
    Outline { directory: if may_skip_cd { None } else { directory }, program: program.cloned() }
}
