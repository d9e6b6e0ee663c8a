//! How a turn has ended, and why.

use serde_json::json;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::agent::Status::{Idle, Running, Unknown};

use crate::{AGENT_PID, AGENTS, Terminal, claude_screen};

fn result(t: &Terminal) -> (Option<Outcome>, Option<&str>) {
    (t.agent().outcome, t.agent().reason.as_deref())
}

#[test]
fn a_failure_keeps_its_reason_until_the_next_turn() {
    let errors = [
        ("authentication_failed", Outcome::Failed),
        ("rate_limit", Outcome::RateLimited),
        ("server_error", Outcome::Failed),
    ];
    for (error, outcome) in errors {
        let mut t = Terminal::in_a_turn();
        t.hook("StopFailure", json!({"error": error, "last_assistant_message": "API Error"}));
        t.osc("state=idle");
        assert_eq!(result(&t), (Some(outcome), Some("API Error")));
        t.hook("UserPromptSubmit", json!({"prompt": "again"}));
        assert_eq!(result(&t), (None, None));
    }
}

#[test]
fn a_spinner_that_is_first_seen_after_a_quick_failure_does_not_hide_it() {
    let mut t = Terminal::in_a_turn();
    t.hook("StopFailure", json!({"error": "rate_limit"}));
    assert_eq!(t.show(&claude_screen("✻ Musing…", "")), Some(Idle));
    t.show(&claude_screen("", ""));
    assert_eq!((t.tracker.turn().number, t.agent().failure()), (1, Some(Outcome::RateLimited)));
}

#[test]
fn an_error_that_only_the_transcript_tells_of_counts_for_its_own_turn() {
    let mut t = Terminal::running("gemini");
    t.wait(100);
    t.hook("BeforeAgent", json!({}));
    t.hook("AfterAgent", json!({}));
    let mut error_at = |millis: u64| {
        let line = json!({"type": "error", "content": "503 overloaded", "timestamp": millis});
        let transcript = &AGENTS.named("gemini").unwrap().transcript;
        let said = transcript.read(line.to_string().as_bytes()).unwrap();
        t.apply(ttypool_status::Observation::Transcript(&said));
        (t.agent().doing(), t.agent().reason.clone())
    };
    assert_eq!(error_at(0), ("idle".to_owned(), None));
    assert_eq!(error_at(10_300), ("failed".to_owned(), Some("503 overloaded".to_owned())));
}

#[test]
fn a_new_agent_does_not_inherit_the_last_ones_failure() {
    let mut t = Terminal::in_a_turn();
    t.apply(ttypool_status::Observation::ProcessEnded(AGENT_PID));
    assert_eq!(result(&t).0, Some(Outcome::Died));
    t.hook("SessionStart", json!({"session_id": "next"}));
    assert_eq!(result(&t), (None, None));
}

#[test]
fn a_turn_whose_end_can_never_be_seen_is_given_up() {
    let mut t = Terminal::running("droid");
    t.show("esc to stop");
    assert_eq!(t.show("something"), Some(Unknown));
    t.wait(3100);
    assert_eq!((result(&t).0, t.tracker.deadline()), (Some(Outcome::Unconfirmed), None));
}

#[test]
fn the_refusal_of_a_dialog_does_not_end_the_turn_that_follows_it() {
    for frozen_for in [0, 20] {
        let mut t = Terminal::in_a_turn();
        t.hook("PermissionRequest", json!({"tool_name": "Bash"}));
        t.show(" Do you want to proceed?\n ❯ 1. Yes\n   2. No\n Esc to cancel");
        t.press("Esc");
        // A frozen agent reads the key only once the dialog has counted as open again.
        t.wait(frozen_for);
        t.hook("UserPromptSubmit", json!({"prompt": "next"}));
        t.show(&claude_screen("", ""));
        assert_eq!((t.wait(20), t.tracker.turn().number), (Some(Running), 2));
    }
}

#[test]
fn a_crash_ends_a_turn_that_only_the_screen_has_shown() {
    let mut t = Terminal::running("claude");
    t.hook("SessionStart", json!({}));
    t.show(&claude_screen("✻ Musing…", ""));
    t.observe(ttypool_protocol::journal::Fact::Exit { code: 139, signal: Some(11) });
    assert_eq!(t.tracker.turn().outcome(), Some(Outcome::Died));
}
