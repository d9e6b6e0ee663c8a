//! Paths and commands that reach us with no shell to have read them: from a form, a model or a file.

use std::path::{Component, Path, PathBuf};

use ttypool_protocol::launch::Context;
use ttypool_protocol::{Error, Result};

const SHELL_SYNTAX: [char; 12] = ['|', '&', ';', '<', '>', '$', '`', '*', '?', '~', '(', '\n'];

/// Replaces a leading `~` with the home directory, if there is a home directory.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    let in_home = |rest| Some(std::env::home_dir()?.join(rest));
    let path = path.as_ref();
    path.strip_prefix("~").ok().and_then(in_home).unwrap_or_else(|| path.to_owned())
}

/// Returns the real path in which a terminal is to start. An empty path means this process's
/// directory.
pub fn start_directory(path: impl AsRef<Path>) -> Result<String> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::usage(format!("cannot start in {}: {cause}", path.as_ref().display()))
            .hint("create the directory, or name another")
    };
    let real =
        Path::new(".").join(expand_home(&path)).canonicalize().map_err(|error| refuse(&error))?;
    real.into_os_string().into_string().map_err(|_| refuse(&"its path is not UTF-8"))
}

/// Sets `PWD` to `path` with its symbolic links unresolved, as a shell's `cd` does. The daemon uses
/// that only if it leads to the directory in which the terminal starts.
pub fn keep_path_as_given(context: &mut Context, path: impl AsRef<Path>) {
    let from = context.var("PWD").map(|pwd| PathBuf::from(pwd.as_os_str()));
    let is_current = |from: &PathBuf| from.canonicalize().ok() == std::env::current_dir().ok();
    let from = from.filter(is_current).or_else(|| std::env::current_dir().ok()).unwrap_or_default();
    context.set_var("PWD", without_dots(&from.join(expand_home(path))).into_os_string());
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// Splits a command line into a program and its arguments, with `sh` only if the line needs it.
/// Returns `None` if a quote is not closed.
pub fn command(line: &str) -> Option<Vec<String>> {
    let sets_variable = line.split_whitespace().next().is_some_and(|first| first.contains('='));
    match sets_variable || line.contains(SHELL_SYNTAX) {
        true => Some(["sh", "-c", line].map(str::to_owned).into()),
        false => shlex::split(line),
    }
}

/// Reads a pane's share of the room, such as `60%` or `0.6`.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    let share = number.map(|number| if text.contains('%') { number / 100.0 } else { number });
    share
        .filter(|share| (0.05..=0.95).contains(share))
        .ok_or("write a share from 5% to 95%, such as 60% or 0.6")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_first_part_is_the_home_directory() {
        let home = std::env::home_dir().unwrap();
        assert_eq!(["~", "~/a"].map(expand_home), [home.clone(), home.join("a")]);
        for path in ["~pat", "a/~", "/~", ""] {
            assert_eq!(expand_home(path), Path::new(path));
        }
    }

    #[test]
    fn a_line_gets_a_shell_only_if_it_needs_one() {
        assert_eq!(command("make 'a b' --jobs=2").unwrap(), ["make", "a b", "--jobs=2"]);
        for line in ["A=1 make", "ls ?.rs", "(cd a)", "a | b"] {
            assert_eq!(command(line).unwrap(), ["sh", "-c", line]);
        }
        assert_eq!(command("echo 'a"), None);
    }
}
