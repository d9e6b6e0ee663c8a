//! Faults that users of similar products have reported.

use serde_json::json;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::agent::Status::{Idle, NeedsInput, Running, Starting, Unknown};
use ttypool_protocol::journal::Fact;
use ttypool_status::launch_event::HOOK_SOURCE;

use crate::{AGENT_PID, Terminal, claude_screen};

#[test]
fn esc_with_no_hook_ends_the_turn_unless_it_closed_an_overlay() {
    let mut t = Terminal::in_a_turn();
    t.show(&claude_screen("✻ Musing…", ""));
    t.show("Help\nAll the commands");
    t.press("Esc");
    t.show(&claude_screen("", ""));
    assert_eq!(t.wait(100), Some(Running));
    t.press("Esc");
    t.show(&claude_screen("⎿ Interrupted", ""));
    assert_eq!((t.wait(10), t.tracker.turn().outcome()), (Some(Idle), Some(Outcome::Interrupted)));
}

#[test]
fn a_tall_status_bar_in_a_narrow_pane_hides_no_turn() {
    let bar = "branch · cost · context\n".repeat(9);
    let mut hookless = Terminal::running("claude");
    assert_eq!(hookless.show(&claude_screen("✻ Musing…", &bar)), Some(Running));
    assert_eq!(hookless.wait(600), Some(Running));

    // No rule knows this spinner, and an Esc raises a doubt, but the screen keeps moving.
    let mut t = Terminal::in_a_turn();
    t.press("Esc");
    for frame in 0..100 {
        assert_eq!(t.show(&claude_screen(&format!("? {frame}"), &bar)), Some(Running));
    }
    assert_eq!(t.hook("Stop", json!({"session_id": "own"})), Some(Idle));
    assert_eq!(t.tracker.turn().outcome(), Some(Outcome::Completed));
}

#[test]
fn a_subagent_neither_ends_its_parents_turn_nor_hides_its_question() {
    let (mut t, child) = (Terminal::in_a_turn(), json!({"session_id": "own", "agent_id": "a1"}));
    assert_eq!(t.wait(3000), Some(Running));
    assert_eq!(t.hook("PermissionRequest", child.clone()), Some(NeedsInput));
    for event in ["PostToolUse", "SubagentStop", "Stop"] {
        assert_eq!(t.hook(event, child.clone()), Some(Running));
    }
    let waiting = json!({"session_id": "own", "background_tasks": [{"type": "subagent"}]});
    assert_eq!(t.hook("Stop", waiting), Some(Running));
}

#[test]
fn a_spinner_left_in_the_title_loses_its_vote() {
    let mut t = Terminal::running("claude");
    t.show(&claude_screen("", ""));
    for frame in "◐◓◑◒".chars().cycle().take(10) {
        t.observe(Fact::Title { text: format!("{frame} shop") });
        assert_eq!(t.wait(8), Some(Running));
    }
    assert_eq!(t.wait(10), Some(Idle));
    assert_eq!(t.tracker.deadline(), None);
}

#[test]
fn a_menu_that_no_rule_knows_needs_input() {
    let mut t = Terminal::in_a_turn();
    t.hook("Stop", json!({"session_id": "own"}));
    let menu = "Which of these would suit your project the best?\n❯ 1. The first, whose label does not fit in one\n     line\n  2. Second\n     Its description";
    assert_eq!(t.show(menu), Some(NeedsInput));
    let options = &t.agent().question.as_ref().unwrap().options;
    let labels: Vec<_> = options.iter().map(|option| option.label.as_str()).collect();
    assert_eq!(labels, ["The first, whose label does not fit in one line", "Second"]);
}

#[test]
fn a_tall_draft_is_read_above_a_footer_that_a_long_directory_has_wrapped() {
    let mut t = Terminal::running("codex");
    t.show("› a\n  b\n\n  c\n  d\n  e\n\n  gpt-5 default ·\n  ~/a/long/\n  directory");
    let sighting = t.tracker.rules(&crate::AGENTS).unwrap().look(&t.rows);
    assert_eq!(sighting.draft.as_deref(), Some("a b c d e"));
}

#[test]
fn an_approval_names_all_of_its_command() {
    let claude = " Bash command\n╌╌╌╌╌╌╌╌\n cd a\n $ ls\n╌╌╌╌╌╌╌╌\n Do you want to proceed?\n ❯ 1. Yes\n   2. No";
    let codex = "  $ old\n  Would you like to run the following command?\n  $ cd a\n  $ ls\n› 1. Yes\n  2. No";
    for (program, screen) in [("claude", claude), ("codex", codex)] {
        let mut t = Terminal::running(program);
        let mut text_of = |screen: &str| {
            t.show(screen);
            t.agent().question.clone().unwrap().text.unwrap()
        };
        assert!(text_of(screen).ends_with("? $ cd a ↵ $ ls"), "{}", text_of(screen));
        assert!(text_of(&screen.replace("cd a", &"é".repeat(500))).ends_with("é ↵ $ ls"));
        assert!(text_of(&screen.replace("cd a", &"é".repeat(5000))).ends_with("é…"));
    }
}

#[test]
fn a_nested_agent_does_not_take_the_session_but_a_new_conversation_does() {
    let mut t = Terminal::in_a_turn();
    let session = |t: &Terminal| t.tracker.conversation().unwrap().session_id.clone().unwrap();
    for expected in [Running, Idle] {
        for event in ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"] {
            let status = t.hook_from(&[100, 9, 8, AGENT_PID], event, r#"{"session_id":"nested"}"#);
            assert_eq!((status, session(&t).as_str()), (Some(expected), "own"));
        }
        t.hook("Stop", json!({"session_id": "own"}));
    }
    t.hook("SessionStart", json!({"session_id": "cleared"}));
    assert_eq!(
        (session(&t).as_str(), t.agent().session_id.as_deref()),
        ("cleared", Some("cleared"))
    );
}

#[test]
fn a_progress_bar_and_a_notification_count_only_for_an_agent() {
    let osc = |t: &mut Terminal, code: &str, body: &str| {
        t.observe(Fact::Osc { code: code.into(), body: body.into() })
    };
    let mut build = Terminal::running("cargo");
    assert_eq!([osc(&mut build, "9", "4;3;"), osc(&mut build, "9", "Approve?")], [None; 2]);

    let mut t = Terminal::running("droid");
    assert_eq!(t.show("something"), Some(Unknown));
    assert_eq!(osc(&mut t, "9", "4;1;40"), Some(Running));
    assert_eq!(t.agent().progress.unwrap().done, 40);
    assert_eq!(osc(&mut t, "777", "notify;Droid;It needs your permission"), Some(NeedsInput));
    assert_eq!(t.press("Enter"), Some(Running));
    assert_eq!(osc(&mut t, "9", "The session is complete"), Some(Running));
    assert_eq!(osc(&mut t, "9", "4;0;"), Some(Unknown));
}

#[test]
fn a_resumed_agent_is_not_ready_before_it_has_loaded_its_conversation() {
    let input_box = "▄▄▄▄▄▄▄▄▄▄\n >   Type your message or @path/to/file\n▀▀▀▀▀▀▀▀▀▀";
    let launched = |command: &[&str]| {
        let mut t = Terminal::running("gemini");
        let payload = json!({"agent": "gemini", "pid": AGENT_PID, "command": command}).to_string();
        t.observe(Fact::Hook { source: HOOK_SOURCE.into(), payload, ancestors: Vec::new() });
        t.show(input_box);
        t
    };
    assert_eq!(launched(&["gemini"]).wait(10), Some(Idle));

    let mut t = launched(&["gemini", "--resume", "s1"]);
    assert_eq!(t.wait(20), Some(Starting));
    assert_eq!(t.show("⠋ Resuming session..."), Some(Starting));
    assert_eq!(t.show(input_box), Some(Idle));

    let mut loaded_unseen = launched(&["gemini", "--resume=s1"]);
    assert_eq!((loaded_unseen.wait(60), loaded_unseen.tracker.deadline()), (Some(Idle), None));
}

#[test]
fn a_question_that_wraps_is_whole() {
    let mut t = Terminal::running("claude");
    t.show(" Edit file\n Do you want to make this edit to the file\n with the long name?\n ❯ 1. Yes\n   2. No");
    let asked = t.agent().question.clone().unwrap().text.unwrap();
    assert_eq!(asked, "Do you want to make this edit to the file with the long name?");
}
