//! The one way to change a tracker, and the events that each change gives rise to.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Agent, Outcome, Status};
use ttypool_protocol::journal::Entry;
use ttypool_protocol::screen::Row;

use super::{Tracker, Turn};
use crate::Agents;
use crate::speech::Said;

/// One piece of evidence about a terminal.
#[derive(Debug, Clone, Copy)]
pub enum Observation<'a> {
    /// The next entry of the keeper's journal. It carries its own time.
    Entry(&'a Entry),
    /// The rows that the screen shows now.
    Screen(&'a [Row]),
    /// One of [`Tracker::watched_pids`] has ended.
    ProcessEnded(u32),
    /// A line of the agent's transcript, which may tell how the turn really ended.
    Transcript(&'a Said),
    /// A transcript that no hook has named was recognised by what it says.
    TranscriptFound {
        /// The transcript's file.
        path: &'a str,
        /// The agent's id for the conversation, if the file gives it.
        session_id: Option<&'a str>,
    },
    /// Whoever gave the agent its work has ended it, so its stop needs nobody's attention.
    Dismissed,
}

/// What an observation has changed.
#[derive(Debug, Default)]
pub struct Update {
    /// What has happened to the agent's turns, in order.
    pub turn_events: Vec<TurnEvent>,
    /// What a hook has added to the conversation.
    pub said: Option<Said>,
    /// Whether [`Tracker::agent`] differs in more than its text and title.
    pub has_status_changed: bool,
}

/// Something that has happened to a turn. Turns are numbered from 1, and only one is open at a time.
#[derive(Debug, Clone, PartialEq)]
pub enum TurnEvent {
    /// The turn with this number has begun, at this time.
    Began(u64, Timestamp),
    /// The agent has asked a question.
    Asked,
    /// The agent's reply has ended, and its turn now waits for background work.
    Paused,
    /// The turn with this number has ended. Every turn that begins ends once, before the next begins.
    Ended(u64, TurnEnd),
    /// Later evidence has changed how the turn with this number is known to have ended.
    Revised(u64, TurnEnd),
    /// The agent has reported the end of a turn, which may never have been seen to begin.
    EndReported(Outcome),
    /// The agent has stopped in the middle of its work.
    AgentDied,
    /// No agent is left in the terminal.
    AgentLeft,
}

/// How a turn has ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    /// Whether it completed and, if not, what stopped it.
    pub outcome: Outcome,
    /// The agent has said so itself. Otherwise it is inferred, as from the screen.
    pub is_reported: bool,
    /// Why it did not complete, in the agent's own words if it gave any.
    pub reason: Option<String>,
}

impl Turn {
    fn end(&self) -> Option<TurnEnd> {
        let outcome = self.outcome()?;
        Some(TurnEnd { outcome, is_reported: self.is_reported(), reason: self.reason() })
    }
}

/// What the tracker said before an observation.
struct Before {
    turn: u64,
    end: Option<TurnEnd>,
    endings: u64,
    has_agent: bool,
    agent: Option<Agent>,
}

impl Tracker {
    /// Takes in one observation, made at `now`.
    pub fn apply(&mut self, agents: &Agents, seen: Observation<'_>, now: Timestamp) -> Update {
        let before = Before {
            turn: self.turn.number,
            end: self.turn.end(),
            endings: self.turn.endings,
            has_agent: self.has_agent(),
            agent: self.agent_without_text(),
        };
        let mut said = None;
        match seen {
            Observation::Entry(entry) => {
                let sleep = self.sleep_after(&entry.fact);
                said = self.observe(agents, entry);
                self.sleep = sleep;
            }
            Observation::Screen(_) | Observation::ProcessEnded(_) if self.is_asleep() => {}
            Observation::Screen(rows) => self.look(agents, rows, now),
            Observation::ProcessEnded(pid) => self.process_ended(pid, now),
            Observation::Transcript(line) => self.hear_transcript(line, now),
            Observation::TranscriptFound { path, session_id } => {
                self.found_transcript(path, session_id, now);
            }
            Observation::Dismissed => self.dismiss(now),
        }
        self.note_if_awake();
        let mut turn_events = self.turn_events_since(&before);
        turn_events.extend(self.agent_events_since(&before));
        Update { turn_events, said, has_status_changed: self.agent_without_text() != before.agent }
    }

    fn agent_without_text(&self) -> Option<Agent> {
        self.agent.clone().map(|agent| Agent { text: None, title: None, ..agent })
    }

    /// One observation can end a turn, begin the next and end that too.
    fn turn_events_since(&self, before: &Before) -> Vec<TurnEvent> {
        let mut events = Vec::new();
        if self.turn.endings != before.endings {
            let reported =
                self.turn.reported_since_enter.or(self.previous_turn.reported_since_enter);
            events.extend(reported.map(TurnEvent::EndReported));
        }
        let earlier_end = self.turn_numbered(before.turn).and_then(Turn::end);
        if earlier_end != before.end
            && let Some(end) = earlier_end
        {
            events.push(match before.end {
                None => TurnEvent::Ended(before.turn, end),
                Some(_) => TurnEvent::Revised(before.turn, end),
            });
        }
        if self.turn.number != before.turn {
            events.push(TurnEvent::Began(self.turn.number, self.turn.began_at));
            events.extend(self.turn.end().map(|end| TurnEvent::Ended(self.turn.number, end)));
        }
        events
    }

    fn agent_events_since(&self, before: &Before) -> impl Iterator<Item = TurnEvent> {
        let has_become = |holds: fn(&Agent) -> bool| {
            self.agent.as_ref().is_some_and(holds) && !before.agent.as_ref().is_some_and(holds)
        };
        [
            has_become(|agent| agent.question.is_some()).then_some(TurnEvent::Asked),
            has_become(|agent| agent.awaits_background).then_some(TurnEvent::Paused),
            has_become(|agent| agent.status == Status::UnresolvedStop)
                .then_some(TurnEvent::AgentDied),
            (before.has_agent && !self.has_agent() && !self.is_away())
                .then_some(TurnEvent::AgentLeft),
        ]
        .into_iter()
        .flatten()
    }
}
