//! Journal entries and screens in, on a simulated clock, and status out.

mod background;
mod drift;
mod hooks;
mod outcomes;
mod pitfalls;
mod questions;
mod reports;
mod turn_events;

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::{Value, json};
use ttypool_protocol::agent::{Agent, Status};
use ttypool_protocol::journal::{Entry, Fact, Foreground, KeysSent};
use ttypool_protocol::screen::Row;
use ttypool_protocol::text::StyledText;
use ttypool_status::agent_event::{AgentEvent, HOOK_SOURCE};
use ttypool_status::{Agents, Observation, Tracker, TurnEvent, adapter};

static AGENTS: LazyLock<Agents> = LazyLock::new(Agents::bundled);
const AGENT_PID: u32 = 7;

#[derive(Default)]
struct Terminal {
    tracker: Tracker,
    seq: u64,
    program: &'static str,
    rows: Vec<Row>,
    turn_events: Vec<TurnEvent>,
}

impl Terminal {
    fn running(program: &'static str) -> Self {
        let mut terminal = Self { program, ..Self::default() };
        let foreground =
            Foreground { pid: AGENT_PID, program: program.into(), ..Default::default() };
        terminal.observe(Fact::Foreground(foreground));
        terminal
    }

    /// A tenth of a second passes with each entry.
    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.seq as i64 * 100).unwrap()
    }

    fn status(&self) -> Option<Status> {
        self.tracker.agent().map(|agent| agent.status)
    }

    fn apply(&mut self, seen: Observation) {
        let update = self.tracker.apply(&AGENTS, seen, self.now());
        self.turn_events.extend(update.turn_events);
    }

    fn observe(&mut self, fact: Fact) -> Option<Status> {
        self.seq += 1;
        self.apply(Observation::Entry(&Entry {
            seq: self.seq,
            at: self.now(),
            merged: None,
            fact,
        }));
        self.status()
    }

    fn event(&mut self, name: &str, mut fields: Value) -> Option<Status> {
        (fields["version"], fields["event"]) = (1.into(), name.into());
        let payload = AgentEvent::parse(&fields.to_string()).unwrap().to_json();
        self.observe(Fact::Hook { source: HOOK_SOURCE.into(), payload, ancestors: Vec::new() })
    }

    fn hook(&mut self, event: &str, payload: Value) -> Option<Status> {
        self.hook_from(&[100, AGENT_PID], event, &payload.to_string())
    }

    fn hook_from(&mut self, ancestors: &[u32], event: &str, payload: &str) -> Option<Status> {
        let source = adapter::hook_source(self.program, event);
        self.observe(Fact::Hook { source, payload: payload.into(), ancestors: ancestors.into() })
    }

    fn osc(&mut self, body: &str) -> Option<Status> {
        self.observe(Fact::Osc { code: "7501".into(), body: body.into() })
    }

    fn press(&mut self, key: &str) -> Option<Status> {
        let keys = KeysSent { enter: key == "Enter", escape: key == "Esc", interrupt: false };
        self.observe(Fact::Write { id: None, author: "user".into(), keys })
    }

    fn show(&mut self, screen: &str) -> Option<Status> {
        let row = |text: &str| Row {
            content: StyledText { text: text.into(), runs: Vec::new() },
            ..Row::default()
        };
        self.rows = screen.lines().map(row).collect();
        self.seq += 1;
        self.apply(Observation::Screen(&self.rows.clone()));
        self.status()
    }

    /// The screen is looked at again only when the tracker asks for that, as in the daemon.
    fn wait(&mut self, tenths: u64) -> Option<Status> {
        for _ in 0..tenths {
            self.seq += 1;
            if self.tracker.deadline().is_some_and(|due| due <= self.now()) {
                self.apply(Observation::Screen(&self.rows.clone()));
            }
        }
        self.status()
    }

    /// Claude Code with its hooks, in its first turn.
    fn in_a_turn() -> Self {
        let mut t = Self::running("claude");
        t.hook("SessionStart", json!({"session_id": "own"}));
        assert_eq!(t.show(&claude_screen("", "")), Some(Status::Idle));
        let prompt = json!({"session_id": "own", "prompt": "go"});
        assert_eq!(t.hook("UserPromptSubmit", prompt), Some(Status::Running));
        t
    }

    fn agent(&self) -> &Agent {
        self.tracker.agent().unwrap()
    }
}

/// Claude Code's input box at 47 columns, with something above it and below.
fn claude_screen(above: &str, below: &str) -> String {
    format!("{above}\n{rule}\n❯ \n{rule}\n{below}", rule = "─".repeat(47))
}
