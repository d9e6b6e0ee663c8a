//! The events by which prompts are tied to turns.

use serde_json::json;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::journal::Fact;
use ttypool_status::TurnEvent::{self, *};

use crate::Terminal;

/// The events since the last call, with no reasons.
fn events(t: &mut Terminal) -> Vec<String> {
    let describe = |event: TurnEvent| match event {
        Ended(turn, end) => format!("{turn} ended {}", end.outcome.name()),
        Revised(turn, end) => format!("{turn} revised {}", end.outcome.name()),
        EndReported(_) => "EndReported".to_owned(),
        Began(turn, _) => format!("Began({turn})"),
        other => format!("{other:?}"),
    };
    t.turn_events.drain(..).map(describe).collect()
}

#[test]
fn a_turn_begins_asks_and_ends_once_and_a_late_failure_revises_it() {
    let mut t = Terminal::in_a_turn();
    t.hook("PermissionRequest", json!({"tool_name": "Bash"}));
    t.hook("PostToolUse", json!({}));
    t.hook("Stop", json!({}));
    t.hook("Stop", json!({}));
    assert_eq!(
        events(&mut t),
        ["Began(1)", "Asked", "EndReported", "1 ended completed", "EndReported"]
    );
    t.hook("StopFailure", json!({"error": "rate_limit"}));
    assert_eq!(events(&mut t), ["EndReported", "1 revised rate-limited"]);
}

#[test]
fn one_hook_can_end_a_paused_turn_and_begin_the_next() {
    let mut t = Terminal::in_a_turn();
    t.hook("Stop", json!({"background_tasks": [{"id": "b1", "type": "shell"}]}));
    assert_eq!(events(&mut t), ["Began(1)", "Paused"]);
    t.hook("UserPromptSubmit", json!({"prompt": "next"}));
    assert_eq!(events(&mut t), ["EndReported", "1 ended unconfirmed", "Began(2)"]);
}

#[test]
fn a_death_ends_the_turn_before_the_agent_is_said_to_have_left() {
    let mut t = Terminal::in_a_turn();
    t.observe(Fact::Exit { code: 137, signal: Some(9) });
    assert!(
        matches!(&t.turn_events[..], [Began(1, _), Ended(1, end), AgentDied, AgentLeft] if end.outcome == Outcome::Died)
    );
}
