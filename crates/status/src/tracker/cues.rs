//! Titles, progress bars and notifications. Any program may send these, so they count only
//! where there is an agent.

use jiff::Timestamp;
use ttypool_protocol::agent::{Outcome, Progress, QuestionKind, Source, Status};

use super::Tracker;
use super::turn::Doubt;
use crate::Agents;
use crate::report::{Asked, Change, Report, bounded};

const ASKING_WORDS: [&str; 4] = ["approv", "permission", "confirm", "action required"];

impl Tracker {
    pub(super) fn notice_title(&mut self, agents: &Agents, title: &str, at: Timestamp) {
        let Some(agent) = self.agent_on_screen(agents).and_then(|name| agents.named(&name)) else {
            return;
        };
        if let Some(conversation) = &mut self.conversation
            && let Some(topic) = agent.title_topic.first_group(title)
        {
            conversation.topic.note_title(topic);
        }
        // Some spin while they load.
        let has_started = self.root(Source::Screen).is_none_or(|c| c.status != Status::Starting);
        self.screen.title_spins = agent.title_spinner.holds(title);
        let change = if agent.title_needs_input.holds(title) {
            Change::Ask(Asked::default())
        } else if has_started && (self.screen.title_spins || agent.title_running.holds(title)) {
            Change::Run
        } else {
            Change::End
        };
        let reason = format!("the title is {:?}", bounded(Some(title.into())).unwrap_or_default());
        self.take_cue(agents, Report::new(Source::Title, reason, change), at);
    }

    pub(super) fn notice_osc(&mut self, agents: &Agents, code: &str, body: &str, at: Timestamp) {
        let report = match (code, body.split_once(';')) {
            ("9", Some(("4", bar))) => self.progress_bar(bar, at),
            ("777", Some(("notify", message))) => notification(message),
            // Other numbers are ConEmu's other commands.
            ("9", Some((command, _))) if command.parse::<u8>().is_ok() => return,
            ("9", _) => notification(body),
            _ => return,
        };
        self.take_cue(agents, report, at);
    }

    /// `bar` is a state (0 off, 1 a percentage, 2 an error, 3 busy, 4 paused) and the percentage.
    fn progress_bar(&mut self, bar: &str, at: Timestamp) -> Report {
        let (state, percent) = bar.split_once(';').unwrap_or((bar, ""));
        let is_busy = matches!(state, "1" | "3");
        // It also goes off for a dialog, so it ends no turn by itself.
        if !is_busy && self.root(Source::ProgressBar).is_some() {
            let outcome = if state == "2" { Outcome::Failed } else { Outcome::Completed };
            self.turn.doubt.get_or_insert(Doubt { at, outcome, is_answer: true });
        }
        let percent = percent.parse::<u64>().ok().filter(|_| state == "1");
        let change = if is_busy { Change::Run } else { Change::End };
        Report {
            progress: percent.map(|done| Progress { done: done.min(100), total: 100 }),
            ..Report::new(Source::ProgressBar, "its progress bar is on", change)
        }
    }

    fn take_cue(&mut self, agents: &Agents, report: Report, at: Timestamp) {
        // With OSC 7501 a cue has no vote, so it must not begin a turn either.
        let is_needed = self.root(Source::Osc7501).is_none() || report.change == Change::End;
        if is_needed && self.agent_on_screen(agents).is_some() {
            if report.change == Change::Run {
                self.stop_awaiting_reaction(at);
            }
            let known = self.known(agents);
            let (name, pid) = known.map(|(agent, pid)| (agent.name.clone(), pid)).unzip();
            self.take(Report { name, pid, ..report }, at);
        }
    }
}

/// One that asks for nothing says little: agents send "complete" after an interrupt too.
fn notification(message: &str) -> Report {
    let text = bounded(Some(message.replacen(';', ": ", 1)));
    let lower = message.to_lowercase();
    let change = match ASKING_WORDS.iter().any(|word| lower.contains(word)) {
        true => Change::Ask(Asked {
            kind: QuestionKind::Approval,
            text: text.clone(),
            options: Vec::new(),
        }),
        false => Change::End,
    };
    Report { text, ..Report::new(Source::Notification, "it sent a notification", change) }
}
