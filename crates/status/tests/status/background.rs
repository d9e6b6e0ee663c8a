//! A reply that ends while work goes on in the background.

use serde_json::{Value, json};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::agent::Status::{Idle, NeedsInput, Running, UnresolvedStop};
use ttypool_protocol::journal::Fact;

use crate::{Terminal, claude_screen};

fn stop(tasks: &[(&str, &str)]) -> Value {
    let task =
        |(id, kind): &(&str, &str)| json!({"id": id, "type": kind, "description": "Watcher"});
    json!({"background_tasks": tasks.iter().map(task).collect::<Vec<_>>()})
}

/// The events of Claude Code, in the order in which it sends them.
fn waiting_for(kind: &str) -> Terminal {
    let mut t = Terminal::in_a_turn();
    t.osc("state=working");
    t.show(&claude_screen("✻ Musing…", ""));
    t.osc("state=working:id=b1");
    t.hook("Stop", stop(&[("b1", kind)]));
    t.osc("state=working");
    t.show(&claude_screen("", ""));
    t
}

#[test]
fn the_turn_goes_on_through_the_wake_up() {
    for kind in ["shell", "subagent", "workflow", "a kind from the future"] {
        let mut t = waiting_for(kind);
        assert_eq!(t.wait(6000), Some(Running));
        assert_eq!(t.agent().doing(), "waiting · 1 in background");
        t.osc("state=clear:id=b1");
        t.hook("UserPromptSubmit", json!({"prompt": "<task-notification>"}));
        assert_eq!((t.agent().doing().as_str(), t.agent().outcome), ("running", None));
        t.hook("Stop", stop(&[]));
        assert_eq!(t.osc("state=done"), Some(Idle));
        assert_eq!((t.tracker.turn().number, t.agent().outcome), (1, Some(Outcome::Completed)));
    }
}

#[test]
fn a_server_holds_up_only_the_turn_that_started_it() {
    let mut t = waiting_for("shell");
    t.hook("UserPromptSubmit", json!({"prompt": "next"}));
    let first = t.tracker.turn_numbered(1).unwrap();
    assert_eq!(first.outcome(), Some(Outcome::Unconfirmed));
    assert!(first.reason().unwrap().ends_with("still running: Watcher"));
    assert_eq!(t.hook("Stop", stop(&[("b1", "shell")])), Some(Idle));
    t.osc("state=working");
    assert_eq!((t.tracker.turn().number, t.agent().outcome), (2, Some(Outcome::Completed)));
    assert_eq!(t.agent().doing(), "idle · 1 in background");
}

#[test]
fn the_wait_ends_after_half_an_hour_or_at_escape_or_with_the_task_or_the_agent() {
    let mut t = waiting_for("shell");
    assert_eq!((t.wait(17_000), t.wait(1100)), (Some(Running), Some(Idle)));
    assert_eq!((t.agent().outcome, t.tracker.deadline()), (Some(Outcome::Unconfirmed), None));

    let mut t = waiting_for("shell");
    assert_eq!((t.press("Esc"), t.agent().outcome), (Some(Idle), Some(Outcome::Interrupted)));

    let mut t = waiting_for("shell");
    t.osc("state=clear:id=b1");
    assert_eq!((t.osc("state=done"), t.agent().outcome), (Some(Idle), Some(Outcome::Completed)));

    let mut t = waiting_for("shell");
    assert_eq!(t.observe(Fact::Exit { code: 137, signal: Some(9) }), Some(UnresolvedStop));
    assert_eq!((t.agent().outcome, t.agent().background.len()), (Some(Outcome::Died), 0));
}

#[test]
fn answering_a_subagent_does_not_end_the_wait() {
    let mut t = Terminal::in_a_turn();
    t.hook("Stop", stop(&[("a1", "subagent")]));
    t.hook("PermissionRequest", json!({"agent_id": "a1"}));
    assert_eq!(t.show(" Do you want to proceed?\n ❯ 1. Yes\n   2. No"), Some(NeedsInput));
    t.press("Enter");
    t.show(&claude_screen("", ""));
    assert_eq!((t.wait(600), t.agent().awaits_background), (Some(Running), true));
}

#[test]
fn no_turn_waits_for_a_teammate() {
    assert_eq!(waiting_for("teammate").status(), Some(Idle));
}

#[test]
fn without_hooks_the_screen_tells_that_the_reply_is_over() {
    let mut t = Terminal::running("claude");
    let reply_with_server_running = |t: &mut Terminal| {
        t.osc("state=working");
        t.show(&claude_screen("✻ Musing…", ""));
        t.osc("state=working:id=b1");
        t.show(&claude_screen("", ""));
        t.wait(40)
    };
    assert_eq!(
        (reply_with_server_running(&mut t), t.agent().awaits_background),
        (Some(Running), true)
    );
    t.show(&claude_screen("", "").replace("❯ ", "❯ next"));
    t.press("Enter");
    assert_eq!((reply_with_server_running(&mut t), t.tracker.turn().number), (Some(Idle), 2));
    assert_eq!(t.tracker.turn_numbered(1).unwrap().outcome(), Some(Outcome::Unconfirmed));
}

#[test]
fn a_late_end_of_an_earlier_reply_does_not_give_a_task_to_the_next_turn() {
    let mut t = Terminal::in_a_turn();
    let with_task = json!({"background_tasks": [{"id": "b1", "type": "shell"}]});
    t.hook("Stop", with_task.clone());
    t.hook("Stop", json!({"background_tasks": []}));
    t.hook("UserPromptSubmit", json!({"prompt": "next"}));
    t.hook("Stop", with_task);
    assert!(!t.tracker.turn().is_open);
}
