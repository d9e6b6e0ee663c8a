//! Tells the model what the confinement may have done to a command's result.

use std::path::PathBuf;

use crate::project::Project;

const MAX_NAMED: usize = 4;

/// Says what a command could not see. Every result has this, since a program may pass over a file
/// that it cannot open, or a variable that it lacks, and say nothing.
pub fn what_was_hidden(project: &Project, hidden: &[PathBuf]) -> String {
    let mut parts = Vec::from_iter(hidden.iter().take(MAX_NAMED).map(|own| project.name_of(own)));
    let more = hidden.len() - parts.len();
    parts.extend((more > 0).then(|| format!("{more} more in the project")));
    parts.push("the network, most variables and most files outside the project".to_owned());
    format!("confined, with no access to {}", parts.join(", "))
}

/// Returns what the model should do next, if a confined command's `output` reads like a refusal.
pub fn hint(output: &str, writes: bool) -> Option<&'static str> {
    #[rustfmt::skip]
    const SIGNS: [&str; 16] = [
        "permission denied", "not permitted", "read-only file system", "resource busy", "cross-device link",
        "eacces", "eperm", "erofs", "eai_again", "could not resolve", "name resolution", "couldn't connect",
        "failed to connect", "unable to access", "not a git repository", "out of pty devices",
    ];
    let output = output.to_lowercase();
    SIGNS.iter().any(|sign| output.contains(sign)).then_some(if writes {
        "The confinement may be the cause: only the project and $TMPDIR can be changed, but not .git \
         or the dot files at the top. If the task needs more, call Bash with access \"full\", which \
         asks the user. A part of the command may have taken effect."
    } else {
        "The confinement may be the cause: only $TMPDIR can be written, and no file's mode can be set. \
         If the task needs more, call Bash with access \"write\" to change the project or use what it \
         has built, or \"full\" for anything else, which asks the user."
    })
}
