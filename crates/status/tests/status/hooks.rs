//! Agents' own hooks, read by the rules in their files.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use ttypool_protocol::agent::Status::{Idle, NeedsInput, Running, UnresolvedStop};
use ttypool_protocol::agent::{Outcome, Progress, QuestionKind};
use ttypool_protocol::journal::Fact;

use crate::{AGENT_PID, AGENTS, Terminal, claude_screen};

#[test]
fn tasks_are_counted_from_events_and_from_lists() {
    let mut t = Terminal::running("claude");
    for (event, id) in
        [("TaskCreated", 1), ("TaskCreated", 2), ("TaskCreated", 3), ("TaskCompleted", 1)]
    {
        t.hook(event, json!({"task_id": id}));
    }
    t.hook(
        "PostToolUse",
        json!({"tool_name": "TaskUpdate", "tool_input": {"taskId": 3, "status": "deleted"}}),
    );
    assert_eq!(t.agent().progress, Some(Progress { done: 1, total: 2 }));
    t.hook("TaskCompleted", json!({"task_id": 2}));
    t.hook("TaskCreated", json!({"task_id": 4}));
    assert_eq!(t.agent().progress, Some(Progress { done: 2, total: 3 }));
    t.hook("TaskCompleted", json!({"task_id": 4}));
    t.hook("Stop", json!({}));
    t.hook("TaskCreated", json!({"task_id": 5}));
    assert_eq!(t.agent().progress, Some(Progress { done: 0, total: 1 }));

    let mut t = Terminal::running("cursor-agent");
    let todos = json!([{"status": "completed"}, {"status": "in_progress"}, {"status": "pending"}]);
    t.hook("postToolUse", json!({"tool_input": {"todos": todos}}));
    assert_eq!(t.agent().progress, Some(Progress { done: 1, total: 3 }));
}

#[test]
fn cursor_and_droid_go_through_a_turn_as_their_documentation_says() {
    let mut t = Terminal::running("cursor-agent");
    let event =
        |name| json!({"hook_event_name": name, "conversation_id": "c", "status": "aborted"});
    let statuses =
        ["sessionStart", "beforeSubmitPrompt", "stop"].map(|name| t.hook("", event(name)));
    assert_eq!(statuses, [Idle, Running, Idle].map(Some));
    assert_eq!(t.tracker.turn().outcome(), Some(Outcome::Interrupted));

    let mut t = Terminal::running("droid");
    assert_eq!(t.hook("UserPromptSubmit", json!({})), Some(Running));
    assert_eq!(t.hook("PreToolUse", json!({"tool_name": "AskUser"})), Some(NeedsInput));
    assert_eq!(t.hook("post-tool-use", json!({})), Some(Running));
    t.show("esc to stop");
    t.press("Esc");
    t.show("Stopped");
    assert_eq!(t.wait(10), Some(Idle));
}

#[test]
fn a_question_has_its_options_before_any_screen_shows_them() {
    let mut t = Terminal::running("opencode");
    let questions =
        json!([{"question": "Colour?", "options": [{"label": "Red"}, {"label": "Blue"}]}]);
    t.hook("question.asked", json!({"questions": questions}));
    let question = t.agent().question.clone().unwrap();
    assert_eq!((question.kind, question.text.unwrap()), (QuestionKind::Question, "Colour?".into()));
    assert_eq!((question.options[1].index, question.options[1].label.as_str()), (2, "Blue"));
}

#[test]
fn a_farewell_in_the_middle_of_a_turn_does_not_hide_the_death() {
    let mut t = Terminal::running("claude");
    t.hook("UserPromptSubmit", json!({}));
    t.hook("SessionEnd", json!({}));
    t.apply(ttypool_status::Observation::ProcessEnded(AGENT_PID));
    assert_eq!(
        (t.status(), t.tracker.turn().outcome()),
        (Some(UnresolvedStop), Some(Outcome::Died))
    );
}

#[test]
fn a_malformed_payload_or_an_unknown_event_changes_nothing() {
    let mut t = Terminal::running("claude");
    t.hook("UserPromptSubmit", json!({}));
    for (event, payload) in [("Stop", "{oops"), ("Stop", "[1]"), ("Dance", "{}"), ("", "")] {
        assert_eq!(t.hook_from(&[100, AGENT_PID], event, payload), Some(Running));
    }
}

#[test]
fn every_bundled_agents_hook_files_are_well_formed() {
    for agent in AGENTS.all() {
        let installed = agent.setup.install.iter().map(|install| (&install.file, &install.content));
        let injected = agent.setup.inject.iter().flat_map(|inject| &inject.files);
        for (name, template) in installed.chain(injected) {
            let text = agent.hooks_text(template);
            match name.rsplit('.').next().unwrap() {
                "json" => drop(serde_json::from_str::<serde_json::Value>(&text).unwrap()),
                "toml" => drop(text.parse::<toml_edit::DocumentMut>().unwrap()),
                _ => assert!(text.contains(&format!("--adapter={}", agent.name))),
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn whatever_came_before_a_dialog_needs_input_and_the_timers_run_out(
        steps in prop::collection::vec(0..14usize, 0..40),
    ) {
        let mut t = Terminal::running("claude");
        let dialog = "Proceed?\n❯ 1. Yes\n  2. No\nEsc to cancel";
        for step in steps {
            let hooks = ["SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop"];
            match step {
                0..5 => t.hook(hooks[step], json!({})),
                5 => t.press("Esc"),
                6 => t.press("Enter"),
                7 => t.osc("state=working"),
                8 => t.osc("state=done"),
                9 => t.observe(Fact::Title { text: "◐ x".into() }),
                10 => t.show(&claude_screen("", "")),
                11 => t.show(&claude_screen("✻ Musing…", "")),
                12 => t.wait(7),
                _ => {
                    // The same dialog counts as answered for a moment after a key.
                    t.show(dialog);
                    prop_assert_eq!(t.wait(16), Some(NeedsInput));
                    None
                }
            };
            prop_assert_eq!(t.tracker.turn().outcome().is_none(), t.tracker.turn().is_open || t.tracker.turn().number == 0);
            t.tracker = serde_json::from_value(json!(t.tracker)).unwrap();
        }
        t.wait(18_400);
        prop_assert_eq!(t.tracker.deadline(), None);
    }
}

#[test]
fn a_second_hook_is_awaited_for_a_turn_that_may_have_been_two() {
    let task = json!([{"id": "b1", "type": "shell"}]);
    for (has_had_enter, tasks) in [(false, json!([])), (true, json!([])), (true, task)] {
        let mut t = Terminal::in_a_turn();
        if has_had_enter {
            t.press("Enter");
        }
        t.hook("Stop", json!({"background_tasks": tasks}));
        assert_eq!(t.tracker.awaits_hook(t.now()), has_had_enter);
    }
}

#[test]
fn the_hook_for_a_turns_end_is_awaited_through_later_turns() {
    for shows_work in [false, true] {
        let mut t = Terminal::in_a_turn();
        if shows_work {
            t.show(&crate::claude_screen("✻ Musing…", ""));
        }
        t.osc("state=done");
        for _ in 0..2 {
            t.hook("UserPromptSubmit", json!({"prompt": "next"}));
            t.hook("Stop", json!({}));
        }
        assert!(t.tracker.awaits_hook(t.now()));
        t.wait(11);
        assert!(!t.tracker.awaits_hook(t.now()));
    }
}

#[test]
fn the_hook_for_a_turns_start_is_awaited_once_the_one_for_its_end_has_come() {
    let mut t = Terminal::in_a_turn();
    t.hook("Stop", json!({}));
    t.press("Enter");
    assert!(!t.tracker.awaits_hook(t.now()));
    t.hook("Stop", json!({}));
    assert!(t.tracker.awaits_hook(t.now()));
}
