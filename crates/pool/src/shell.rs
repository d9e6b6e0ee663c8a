//! What a terminal's shell is doing, and whether someone has left it.

use ttypool_protocol::shell::{ShellActivity, is_shell};
use ttypool_protocol::terminal::KEY_COMMAND_KIND;

use crate::record::Record;

const MAX_COMMAND_CHARS: usize = 200;

/// Whether a line's last command is a shell, as in `exec zsh` or `cd src && CI=1 bash`.
fn starts_shell(line: &str) -> bool {
    let last = line.rsplit([';', '&']).next().unwrap_or(line);
    let words = last.split_whitespace().skip_while(|word| *word == "exec" || word.contains('='));
    is_shell(&words.take(16).map(str::to_owned).collect::<Vec<_>>())
}

impl Record {
    /// What its program is doing, if that is a shell that is still running.
    pub fn shell_activity(&self) -> Option<ShellActivity> {
        if !self.is_running() || !is_shell(&self.command) {
            return None;
        }
        // A shell inside the shell is looked through, to whatever runs in that one.
        let foreground = self.tracker().foreground();
        let command = match self.session.shell().running_line() {
            Some(line) if !starts_shell(line) => line.lines().next().unwrap_or_default().to_owned(),
            _ if foreground.pid == 0 || foreground.is_shell() => {
                return Some(ShellActivity::AtPrompt);
            }
            _ => {
                let program = foreground.program.rsplit('/').next();
                Vec::from_iter(program.into_iter().chain(foreground.script.as_deref())).join(" ")
            }
        };
        Some(ShellActivity::Running(command.trim().chars().take(MAX_COMMAND_CHARS).collect()))
    }

    /// Whether someone has typed into its program and then left it, so that its pane has no more
    /// use. A shell's exit code is only that of its last command, and is no reason to stay.
    pub fn is_left(&self) -> bool {
        let is_done = match self.tags.get("kind").map(String::as_str) {
            Some("task" | "server") => false,
            Some(KEY_COMMAND_KIND) => self.exit_code == Some(0),
            _ => is_shell(&self.command) && self.exit_code.is_some(),
        };
        // Some shells exit by themselves when they are told to end, as for a restart.
        let was_ended = self.signal.is_some() || self.is_being_killed;
        is_done && !was_ended && self.is_driven_by_person.is_some()
    }
}
