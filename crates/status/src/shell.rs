//! What a terminal's shell is doing, as its OSC 133 and OSC 7 marks tell.
//!
//! The marks that ttypool gives a shell name its process. Others come from the user's own
//! integration in the same shell, and then repeat ours, or from a shell behind `ssh`.

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use ttypool_protocol::journal::{Fact, KeysSent};
use ttypool_protocol::shell::{CommandRecord, ShellMark, Step};
use ttypool_protocol::text::Position;

/// Of shells that run inside one another.
const MAX_DEPTH: usize = 16;
/// The status that bash and zsh give a command that Ctrl-Z has stopped. fish gives it none.
const SUSPENDED: i32 = 148;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shell {
    pub phase: Phase,
    /// The process that sent the latest mark, if that was one of ours.
    pub pid: Option<u32>,
    /// Enter has been pressed at the prompt, and no mark has followed.
    pub has_entered: bool,
    /// The number of the latest command.
    pub count: u64,
    /// That of the latest command, once it has ended.
    pub exit_code: Option<i32>,
    /// Outermost first, as `ssh` is before the command that runs on the other machine.
    running: Vec<Command>,
    cwd: Option<String>,
    /// The command that is running has been stopped.
    is_suspended: bool,
    /// The terminal's own process.
    program: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Unmarked,
    Prompt,
    Running,
    /// The command has ended, and the prompt is still to come.
    Finished,
}

/// A command, with the exact place of its output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub record: CommandRecord,
    pub start: Position,
    pub end: Option<Position>,
    shell: Option<u32>,
}

/// What a journal entry has changed.
#[derive(Debug, Clone, PartialEq)]
pub enum ShellEvent {
    Started(Command),
    Ended(Command),
    /// The shell has dealt with a line without running anything, as after a syntax error.
    RanNothing {
        exit_code: Option<i32>,
        end: Position,
    },
}

impl Command {
    fn ended(mut self, exit_code: Option<i32>, end: Option<Position>, at: Timestamp) -> ShellEvent {
        self.end = end.map(|end| end.max(self.start));
        self.record.exit_code = exit_code;
        self.record.ended_at = Some(at);
        self.record.last_line = self.end.map(|end| match end == self.start || end.offset == 0 {
            true => end.line - 1,
            false => end.line,
        });
        ShellEvent::Ended(self)
    }
}

impl Shell {
    pub fn is_running_a_command_in(&self, pid: u32) -> bool {
        self.running.iter().any(|command| command.shell == Some(pid))
    }

    /// The line of the innermost command that is running, if the shell has told it.
    pub fn running_line(&self) -> Option<&str> {
        self.running.last()?.record.command.as_deref()
    }

    /// That of the innermost command that is running.
    pub fn first_output_line(&self) -> Option<u64> {
        Some(self.running.last()?.start.line)
    }

    pub fn observe(&mut self, fact: &Fact, at: Timestamp) -> Vec<ShellEvent> {
        match fact {
            Fact::Shell(mark) if !self.repeats_ours(mark) => return self.take(mark, at),
            Fact::Osc { code, body } if code == "7" => self.cwd = directory_in(body),
            Fact::Write { keys: KeysSent { interrupt: true, .. }, .. } => self.has_entered = false,
            Fact::Write { keys, .. } => {
                self.has_entered |= keys.enter && self.phase == Phase::Prompt
            }
            Fact::Suspended => self.is_suspended = self.phase == Phase::Running,
            // A shell with no marks is back, so one with marks that it had started has gone.
            Fact::Foreground(process)
                if Some(process.pid) == self.program
                    && self.running.first().is_some_and(|outermost| {
                        outermost.shell.is_some() && outermost.shell != self.program
                    }) =>
            {
                (self.phase, self.pid) = (Phase::Unmarked, None);
                return self.end_from(0, None, None, at);
            }
            Fact::Foreground(process) if self.phase == Phase::Unmarked => {
                self.cwd.clone_from(&process.cwd);
            }
            // The shell that showed the prompt has gone with no mark, as after Ctrl-D.
            Fact::Foreground(process)
                if self.has_entered && self.pid.is_some_and(|pid| pid != process.pid) =>
            {
                (self.phase, self.pid, self.has_entered) = (Phase::Unmarked, None, false);
            }
            Fact::Exit { .. } | Fact::Lost | Fact::Started { .. } => {
                let exit_code = if let Fact::Exit { code, .. } = fact { Some(*code) } else { None };
                let news = self.end_from(0, exit_code, None, at);
                let program = if let Fact::Started { pid, .. } = fact { Some(*pid) } else { None };
                *self = Self { count: self.count, program, ..Self::default() };
                return news;
            }
            _ => {}
        }
        Vec::new()
    }

    /// Another's mark counts only where a shell of its own may be running: while ours runs a
    /// command, and from that shell's first prompt on.
    fn repeats_ours(&self, mark: &ShellMark) -> bool {
        let is_anothers_shell = self.pid.is_none() && self.phase != Phase::Unmarked;
        let may_begin =
            mark.step == Step::Prompt && matches!(self.phase, Phase::Unmarked | Phase::Running);
        mark.shell.is_none() && !is_anothers_shell && !may_begin
    }

    fn take(&mut self, mark: &ShellMark, at: Timestamp) -> Vec<ShellEvent> {
        let ShellMark { step, position, shell } = mark;
        let is_same_shell = self.pid == *shell;
        let (phase, exit_code) = match step {
            Step::Prompt => (Phase::Prompt, None),
            Step::Start { .. } => (Phase::Running, None),
            Step::Finish { .. } if self.is_suspended => (Phase::Finished, Some(SUSPENDED)),
            Step::Finish { exit_code } => (Phase::Finished, *exit_code),
        };
        let is_repeat = match step {
            // Others put this mark in the prompt's text, which is drawn again at any time.
            Step::Prompt => shell.is_none(),
            // bash marks each command of a paste.
            Step::Start { command } => command.is_none() || shell.is_none(),
            Step::Finish { .. } => true,
        };
        if is_repeat && is_same_shell && self.phase == phase {
            return Vec::new();
        }
        let own = self.running.iter().position(|command| command.shell == *shell);
        let mut news = match own {
            Some(index) => self.end_from(index, exit_code, Some(*position), at),
            None if phase == Phase::Finished && self.phase == Phase::Prompt && is_same_shell => {
                vec![ShellEvent::RanNothing { exit_code, end: *position }]
            }
            None => Vec::new(),
        };
        if let Step::Start { command } = step {
            news.extend(self.end_from(MAX_DEPTH, None, Some(*position), at));
            news.push(self.start(command.clone(), mark, at));
        }
        (self.phase, self.pid, self.has_entered) = (phase, *shell, false);
        self.is_suspended = false;
        news
    }

    fn start(&mut self, command: Option<String>, mark: &ShellMark, at: Timestamp) -> ShellEvent {
        self.count += 1;
        self.exit_code = None;
        let record = CommandRecord {
            number: self.count,
            command,
            cwd: self.cwd.clone(),
            exit_code: None,
            started_at: at,
            ended_at: None,
            first_line: mark.position.line,
            last_line: None,
        };
        let command = Command { record, start: mark.position, end: None, shell: mark.shell };
        self.running.push(command.clone());
        ShellEvent::Started(command)
    }

    /// Ends the command at `index` with `exit_code`, after those inside it, whose codes are unknown.
    fn end_from(
        &mut self,
        index: usize,
        exit_code: Option<i32>,
        end: Option<Position>,
        at: Timestamp,
    ) -> Vec<ShellEvent> {
        let ended = self.running.split_off(index.min(self.running.len()));
        if !ended.is_empty() {
            self.exit_code = exit_code;
        }
        let end = |(depth, command): (usize, Command)| {
            command.ended(if depth == 0 { exit_code } else { None }, end, at)
        };
        ended.into_iter().enumerate().rev().map(end).collect()
    }
}

/// The path in a URL such as `file://host/home/me`.
fn directory_in(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let path = &rest[rest.find('/')?..];
    // kitty's integration has a scheme of its own, for a path that is not encoded.
    Some(match scheme {
        "file" => percent_decode_str(path).decode_utf8_lossy().into_owned(),
        _ => path.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Each word is a mark: `A`, `C`, or `D` with a code. Lower case is another's, and a `'` after
    /// it is a second shell of ours. Gives the commands that ended, with their codes.
    fn ended(script: &str) -> Vec<(u64, Option<i32>)> {
        let mut shell = Shell::default();
        let mut news = Vec::new();
        for (line, word) in (1..).zip(script.split(' ')) {
            let step = match &*word[..1].to_uppercase() {
                "A" => Step::Prompt,
                "C" => Step::Start { command: (!word.contains('-')).then(String::new) },
                _ => Step::Finish { exit_code: word[1..].trim_end_matches('\'').parse().ok() },
            };
            let pid = word.starts_with(char::is_uppercase).then_some(word.contains('\'').into());
            let mark = ShellMark { step, position: Position::line(line), shell: pid };
            news.extend(shell.observe(&Fact::Shell(mark), Timestamp::UNIX_EPOCH));
        }
        let code = |news| match news {
            ShellEvent::Ended(command) => Some((command.record.number, command.record.exit_code)),
            _ => None,
        };
        news.into_iter().filter_map(code).collect()
    }

    #[test]
    fn the_users_own_marks_in_the_same_shell_count_once() {
        assert_eq!(ended("a A c C d1 a D1 A a C c D2 D2 d0 a A"), [(1, Some(1)), (2, Some(2))]);
    }

    #[test]
    fn a_shell_behind_ssh_has_commands_of_its_own() {
        let commands = ended("A C d0 a c d3 a a c D255 A");
        assert_eq!(commands, [(2, Some(3)), (3, None), (1, Some(255))]);
    }

    #[test]
    fn a_paste_is_one_command_and_exec_leaves_no_code() {
        assert_eq!(ended("A C C- D4 A C C D0"), [(1, Some(4)), (2, None), (3, Some(0))]);
        assert_eq!(ended("A C C' D7' A' C' D9"), [(2, Some(7)), (3, None), (1, Some(9))]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_command_ends_twice(script in "((A|C|C-|D1)'?|a|c|d2)( ((A|C|C-|D1)'?|a|c|d2)){0,40}") {
            let mut numbers: Vec<_> = ended(&script).into_iter().map(|(number, _)| number).collect();
            numbers.sort_unstable();
            prop_assert!(numbers.windows(2).all(|pair| pair[0] < pair[1]));
        }
    }
}
