//! A question's id, and the request that it is about.

use serde_json::{Value, json};
use ttypool_protocol::journal::Fact;
use ttypool_protocol::ops::InboxLine;
use ttypool_status::{adapter, request};

use crate::{AGENTS, Terminal, claude_screen};

const DIALOG: &str = " Do you want to proceed?\n ❯ 1. Yes\n   2. No";

fn id(t: &Terminal) -> String {
    t.agent().question.clone().unwrap().id.into()
}

/// Returns the number of the request's journal entry.
fn ask_to_run(t: &mut Terminal, command: &str) -> u64 {
    t.hook("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": command}}));
    t.seq
}

#[test]
fn terminals_with_the_same_past_have_other_ids() {
    let [one, other] = ["uid-1", "uid-2"].map(|uid| {
        let mut t = Terminal::in_a_turn();
        t.tracker.belong_to(&uid.into());
        t.show(DIALOG);
        id(&t)
    });
    assert_ne!(one, other);
}

#[test]
fn a_request_lasts_as_long_as_its_dialog() {
    let mut t = Terminal::in_a_turn();
    let first = ask_to_run(&mut t, "one");
    t.show(DIALOG);
    t.hook("Notification", json!({"notification_type": "permission_prompt"}));
    assert_eq!(t.tracker.request_entries(), [first]);
    t.press("Enter");
    let second = ask_to_run(&mut t, "two");
    t.show(&claude_screen("✻ Musing…", ""));
    t.show(DIALOG);
    assert_eq!(t.tracker.request_entries(), [second]);
    t.show(&claude_screen("✻ Musing…", ""));
    t.show(DIALOG);
    assert!(t.tracker.request_entries().is_empty());
}

#[test]
fn a_second_request_under_the_same_words_is_another_question_and_both_are_kept() {
    let mut t = Terminal::in_a_turn();
    let first = ask_to_run(&mut t, "one");
    t.show(DIALOG);
    let before = id(&t);
    let second = ask_to_run(&mut t, "two");
    assert_ne!(id(&t), before);
    t.press("Enter");
    t.show(&format!("next\n{DIALOG}"));
    assert_eq!(t.tracker.request_entries(), [first, second]);
}

fn shown(agent: &str, event: &str, payload: Value) -> String {
    let source = adapter::hook_source(agent, event);
    let fact = Fact::Hook { source, payload: payload.to_string(), ancestors: Vec::new() };
    let lines = InboxLine::of_requests(&[request::read(&AGENTS, &fact).unwrap()]);
    lines.into_iter().map(|line| line.text).collect::<Vec<_>>().join("|")
}

#[test]
fn every_argument_of_a_tool_is_shown_exactly() {
    let claude = |tool: &str, input: Value| {
        shown("claude", "PermissionRequest", json!({"tool_name": tool, "tool_input": input}))
    };
    let command =
        json!({"command": "cat <<E\n  a\tb\x1b[2K\nE", "dangerouslyDisableSandbox": true});
    assert_eq!(
        claude("Bash", command),
        "Bash · dangerouslyDisableSandbox: true|cat <<E|  a\tb\\e[2K|E"
    );
    let edit = json!({"file_path": "f", "old_string": "a\n  b\nc", "new_string": "a\n  B\nc"});
    assert_eq!(claude("Edit", edit), "Edit · file_path: f| a|-  b|+  B| c");
    assert_eq!(claude("Write", json!({"content": "x\n\n y\n"})), "Write|+x|+|+ y");
    assert_eq!(claude("mcp__db__drop", json!({"table": "users"})), "mcp__db__drop · table: users");

    let details = json!({"type": "exec", "title": "Shell", "command": "ls", "rootCommand": "ls"});
    let gemini = json!({"notification_type": "ToolPermission", "details": details});
    assert_eq!(shown("gemini", "Notification", gemini), "Shell|ls");
    let opencode = json!({"permission": "bash", "metadata": {"command": "ls"}});
    assert_eq!(shown("opencode", "permission.asked", opencode), "bash|ls");
    let copilot = json!({"toolName": "bash", "toolArgs": {"command": "ls"}});
    assert_eq!(shown("copilot", "preToolUse", copilot), "bash|ls");
}
