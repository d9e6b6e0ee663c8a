//! Shells: the marks that they send, the commands that they run, and who is reading a terminal.

use std::path::Path;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::Position;

/// The rest of a longer command line is not recorded.
pub const MAX_COMMAND_BYTES: usize = 16 << 10;

/// An OSC 133 mark, and the place in the terminal's lines at which it came.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShellMark {
    /// What the mark says.
    #[serde(flatten)]
    pub step: Step,
    /// Where the output stood when it came.
    pub position: Position,
    /// The shell's process, if the mark is one that ttypool gave it.
    pub shell: Option<u32>,
}

/// What a shell says with a mark.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// The shell is about to draw its prompt.
    Prompt,
    /// A command begins.
    Start {
        /// The command line. It is missing if neither the mark nor the screen gave it.
        command: Option<String>,
    },
    /// A command has ended.
    Finish {
        /// Its exit code, if the shell gave one.
        exit_code: Option<i32>,
    },
}

/// What the kernel says about the programs in a terminal's foreground.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reader {
    /// Whether a program waits for input.
    pub waiting: Waiting,
    /// The process that reads or, if none is known to, the one that leads the foreground.
    pub pid: u32,
    /// That process is a shell that takes its commands from the terminal.
    pub is_shell: bool,
}

/// Whether a program waits for input. With a later value, that is more certain.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Waiting {
    /// Nothing reads the terminal, or there is input that has not been read yet.
    No,
    /// The kernel does not say, as for another user's process.
    #[default]
    Unknown,
    /// It would take input, but waits for other things too, as ssh does.
    AmongOthers,
    /// It can do nothing until input comes.
    OnlyForInput,
}

/// What a shell is doing now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShellActivity {
    /// It waits for a command.
    AtPrompt,
    /// It runs this command. A shell with no marks tells only the program.
    Running(String),
}

/// One command that a shell has run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CommandRecord {
    /// Counts a terminal's commands from 1.
    pub number: u64,
    /// The command line. Null if the shell did not tell it.
    pub command: Option<String>,
    /// The directory that it ran in.
    pub cwd: Option<String>,
    /// Its exit code. It is null while it runs, and if the shell never reported one, as after
    /// `exec`.
    pub exit_code: Option<i32>,
    /// When the shell began to run it.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started_at: Timestamp,
    /// When it ended. It is null while it runs.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub ended_at: Option<Timestamp>,
    /// The number of the line on which its output starts.
    pub first_line: u64,
    /// The number of its output's last line, which is one less than `first_line` if it printed
    /// nothing. Null while it runs.
    pub last_line: Option<u64>,
}

impl CommandRecord {
    /// The command's first line, with a note if more follow.
    pub fn summary(&self) -> String {
        let mut lines = self.command.as_deref().unwrap_or("(unknown command)").lines();
        let first = lines.next().unwrap_or_default();
        match lines.count() {
            0 => first.to_owned(),
            1 => format!("{first} (and 1 more line)"),
            more => format!("{first} (and {more} more lines)"),
        }
    }

    /// How long it ran, such as `40ms`, `12s` or `3m05s`. It is empty while it runs.
    pub fn took(&self) -> String {
        let Some(ended_at) = self.ended_at else { return String::new() };
        let took = ended_at.duration_since(self.started_at).unsigned_abs();
        match took.as_secs() {
            0 => format!("{}ms", took.as_millis()),
            seconds @ ..60 => format!("{seconds}s"),
            seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
            seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        }
    }
}

/// Whether `command` starts a shell that takes its commands from the terminal.
pub fn is_shell(command: &[String]) -> bool {
    const SHELLS: [&str; 11] =
        ["sh", "ash", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu"];
    let Some(name) = shell_name(command) else { return false };
    let mut arguments = command[1..].iter();
    while let Some(word) = arguments.next() {
        match word.as_str() {
            "--rcfile" | "--init-file" | "--init-command" | "-C" if name != "sh" => {
                arguments.next();
            }
            "-o" | "+o" | "-O" | "+O" => drop(arguments.next()),
            long if long.starts_with("--") && !long.starts_with("--command") => {}
            short if short.starts_with('-') && !short.contains('c') => {}
            _ => return false,
        }
    }
    SHELLS.contains(&name)
}

/// The name of the program in `command`, without its directory or a login shell's dash.
pub fn shell_name(command: &[String]) -> Option<&str> {
    Some(Path::new(command.first()?).file_name()?.to_str()?.trim_start_matches('-'))
}

#[cfg(test)]
mod tests {
    use super::is_shell;

    #[test]
    fn a_shell_with_a_script_or_a_command_is_not_interactive() {
        let is = |line: &str| is_shell(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        for line in ["sh", "/bin/bash -il", "-zsh", "bash --rcfile x -i", "zsh -f", "fish -C x"] {
            assert!(is(line), "{line}");
        }
        for line in ["sh -c x", "bash -lc x", "bash script", "fish --command=x", "python3 -i"] {
            assert!(!is(line), "{line}");
        }
    }
}
