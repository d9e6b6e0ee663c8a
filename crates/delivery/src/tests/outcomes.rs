//! Which outcome and reply a prompt gets when hooks are late or lost, or others use the agent too.

use ttypool_protocol::agent::Outcome;

use super::*;
use crate::prompt::Stage;

impl Terminal {
    /// Claude Code after one turn, so that its hooks are known to name each prompt.
    fn after_a_turn() -> Self {
        let mut t = Self::claude();
        t.begin_turn("first");
        t.end_turn("First.");
        t
    }

    fn write_down_end(&mut self, outcome: Outcome) {
        self.millis += 1;
        let outcome = Some(outcome);
        self.transcript.push(Said { at: Some(self.now()), outcome, ..Said::default() });
    }

    fn ask_for_approval(&mut self) {
        self.hook("PermissionRequest", json!({"tool_name": "Bash"}));
        self.show(DIALOG);
        self.run();
    }
}

#[test]
fn a_wake_up_does_not_complete_a_prompt_whose_enter_was_ignored() {
    for (draft, reason) in [
        ("ours", "its text is still in the input box"),
        ("ours and theirs", "the turn that has ended may have been for other work"),
    ] {
        let mut t = Terminal::after_a_turn();
        t.enter("ours");
        t.hook("UserPromptSubmit", json!({"prompt": "<task-notification>"}));
        t.write_down(Role::Reply, "Woken.");
        t.stop_hook("Woken.");
        t.show_box("Woken.", draft);
        t.settle();
        assert_eq!(t.result(2), "Typed: unconfirmed");
        assert_eq!(t.reason(2), reason);
    }
}

#[test]
fn a_turn_of_the_persons_that_shows_late_does_not_lend_its_reply() {
    let mut t = Terminal::after_a_turn();
    t.show_box("", "theirs");
    t.person_types("\r");
    t.write_down(Role::Prompt, "theirs");
    t.show_box("", "");
    t.run_after(5_000);
    t.enter("ours");
    t.show_box("✻ Musing…", "");
    t.write_down(Role::Reply, "To theirs.");
    t.hook("UserPromptSubmit", json!({"prompt": "ours"}));
    t.write_down(Role::Prompt, "ours");
    t.write_down(Role::Reply, "To ours.");
    t.stop_hook("To theirs.");
    t.show_box("", "");
    t.settle();
    assert_eq!(t.result(2), "Taken: completed with To ours.");
}

#[test]
fn a_late_hook_of_a_tool_does_not_undo_the_reply() {
    let mut t = Terminal::claude();
    t.begin_turn("go");
    t.ask_for_approval();
    t.person_types("\r");
    t.write_down(Role::Reply, "Done.");
    t.show_box("Done.", "");
    t.millis += 500;
    t.look();
    t.read_transcript();
    t.hook("PostToolUse", json!({"tool_name": "Bash", "tool_response": "ok"}));
    t.settle();
    assert_eq!(t.result(1), "Taken: completed with Done.");
    assert_eq!(t.session.tracker().turn().outcome(), Some(Outcome::Completed));
}

#[test]
fn a_turn_that_was_never_seen_does_not_get_the_last_ones_failure() {
    let mut t = Terminal::claude();
    t.begin_turn("first");
    t.hook("StopFailure", json!({"error": "rate_limit"}));
    t.show_box("", "");
    t.settle();
    t.enter("second");
    t.stop_hook("Done.");
    t.show_box("Done.", "");
    t.settle();
    assert_eq!(t.ending(2), "Taken: completed");
}

#[test]
fn the_transcript_is_read_before_a_prompt_with_no_turn_ends() {
    let mut t = Terminal::after_a_turn();
    t.enter("second");
    t.write_down(Role::Prompt, "second");
    t.write_down(Role::Reply, "Done.");
    t.stop_hook("Done.");
    t.show_box("Done.", "");
    t.run();
    assert!(matches!(t.step(ActionResult::Done), Action::Look));
    t.millis += 1_500;
    t.run_from(t.seen());
    assert_eq!(t.result(2), "Taken: completed with Done.");
}

#[test]
fn text_and_enter_at_a_dialog_that_has_closed_unseen_may_be_a_prompt() {
    let mut t = Terminal::claude();
    t.begin_turn("ours");
    t.ask_for_approval();
    t.person_types("\x1b");
    t.run_after(1_500);
    t.person_types("theirs");
    t.person_types("\r");
    t.run_after(1_500);
    t.write_down_end(Outcome::Interrupted);
    t.hook("UserPromptSubmit", json!({"prompt": "theirs"}));
    t.write_down(Role::Prompt, "theirs");
    t.end_turn("To theirs.");
    t.settle();
    assert_eq!(t.result(1), "Taken: interrupted");
}

#[test]
fn a_transcript_that_is_read_ahead_of_the_journal_counts() {
    let mut t = Terminal::claude();
    t.send("ours");
    t.write_down(Role::Prompt, "ours");
    t.read_transcript();
    t.show_box("", "ours");
    t.run();
    t.show_box("✻ Musing…", "");
    t.write_down(Role::Reply, "To ours.");
    t.person_types("theirs\r");
    t.write_down(Role::Prompt, "theirs");
    t.end_turn("To theirs.");
    t.settle();
    assert_eq!(t.result(1), "Taken: completed with To ours.");
}

#[test]
fn a_reported_end_that_may_be_anothers_completes_no_prompt_without_a_reply() {
    for (is_shared, ending) in [(false, "Taken: completed"), (true, "Taken: unconfirmed")] {
        let mut t = Terminal::claude();
        t.begin_turn("ours");
        if is_shared {
            t.person_types("theirs\r");
        }
        t.hook("Stop", json!({}));
        t.show_box("", "");
        t.settle();
        assert_eq!(t.result(1), ending);
    }
}

#[test]
fn a_paste_that_the_person_submits_does_not_count_as_unsent() {
    let mut t = Terminal::claude();
    t.send("ours");
    t.person_types("\r");
    t.run();
    assert_eq!((t.result(1).as_str(), t.typed().as_str()), ("Typed: unconfirmed", "ours"));
}

#[test]
fn background_work_that_began_while_a_prompt_was_queued_does_not_lend_its_reply() {
    let mut t = Terminal::claude();
    t.hook("PreToolUse", json!({}));
    t.send("ours");
    t.pause_turn();
    t.run_after(2_000);
    t.show_box("", "ours");
    t.run();
    assert_eq!(t.typed(), "ours\r");
    t.hook("UserPromptSubmit", json!({"prompt": "<task-notification>"}));
    t.stop_hook("Woken.");
    t.settle();
    assert_eq!(t.prompt(1).reply, None);
}

#[test]
fn a_prompt_that_the_person_submits_after_a_wake_up_is_not_completed_by_that() {
    let mut t = Terminal::after_a_turn();
    t.enter("ours");
    t.hook("UserPromptSubmit", json!({"prompt": "<task-notification>"}));
    t.stop_hook("Woken.");
    t.run();
    t.person_types("\r");
    t.hook("UserPromptSubmit", json!({"prompt": "ours"}));
    t.show_box("✻ Musing…", "");
    t.settle();
    assert_eq!(t.result(2), "Typed: unconfirmed");
}

#[test]
fn a_turn_that_waits_for_its_own_background_work_gets_the_reply_after_that() {
    let mut t = Terminal::claude();
    t.begin_turn("go");
    t.pause_turn();
    t.show_box("", "");
    t.run();
    t.hook("UserPromptSubmit", json!({"prompt": "<task-notification>"}));
    t.stop_hook("Woken.");
    t.run();
    assert_eq!(t.result(1), "Taken: completed with Woken.");
}

#[test]
fn background_work_does_not_keep_the_next_prompt_waiting() {
    let mut t = Terminal::claude();
    t.begin_turn("first");
    t.pause_turn();
    t.send("second");
    assert_eq!(t.ending(1), "Taken: unconfirmed");
    assert!(t.reason(1).starts_with("it was given another prompt"));
}

#[test]
fn work_after_a_seeming_end_is_the_same_prompts_unless_it_has_a_reply_or_someone_has_typed() {
    for (has_reply, has_typed, goes_on) in
        [(false, false, true), (true, false, false), (false, true, false)]
    {
        let mut t = Terminal::running("claude");
        t.show_box("", "");
        t.enter("go");
        t.show_box("✻ Musing…", "");
        t.show_box("", "");
        t.millis += 300;
        t.look();
        t.session.prompts.open[0].heard.has_reply = has_reply;
        if has_typed {
            t.person_types("theirs\r");
        }
        t.show_box("✻ Musing…", "");
        assert_eq!(t.session.prompts.open[0].stage == Stage::Taken { turn: 2 }, goes_on);
    }
}

#[test]
fn the_end_of_a_later_turn_is_not_the_prompts() {
    let mut t = Terminal::claude();
    t.begin_turn("ours");
    t.stop_hook("Done.");
    t.hook("UserPromptSubmit", json!({"prompt": "theirs"}));
    t.hook("StopFailure", json!({"error": "rate_limit"}));
    t.show_box("", "");
    t.settle();
    assert_eq!(t.result(1), "Taken: completed with Done.");
}

#[test]
fn a_hooks_reply_ends_the_prompt_with_no_reading_even_after_the_turns_end() {
    let mut t = Terminal::claude();
    t.begin_turn("go");
    t.show_box("", "a draft");
    t.journal(Fact::Osc { code: "7501".to_owned(), body: "state=done".to_owned() });
    t.stop_hook("Done.");
    assert!(matches!(t.step(ActionResult::Done), Action::Stop));
    assert_eq!(t.result(1), "Taken: completed with Done.");
}

#[test]
fn a_turn_that_only_the_transcript_shows_ends_its_prompt_once_the_agent_is_at_rest() {
    for (outcome, result) in
        [(None, "Taken: completed with Done."), (Some(Outcome::Failed), "Taken: failed")]
    {
        let mut t = Terminal::claude();
        t.enter("go");
        t.run_after(1_500);
        t.write_down(Role::Prompt, "go");
        match outcome {
            Some(outcome) => t.write_down_end(outcome),
            None => t.write_down(Role::Reply, "Done."),
        }
        t.run();
        assert_eq!(t.ending(1), "open");
        t.run_after(2_500);
        assert_eq!(t.result(1), result);
    }
}

#[test]
fn a_command_of_the_agents_has_completed_once_the_box_has_been_empty_for_a_while() {
    for (draft, ending) in [("", "Taken: completed"), ("/clear", "open")] {
        let mut t = Terminal::claude();
        t.submit(NewPrompt { is_command: true, ..prompt("key", "/clear") }).unwrap();
        t.run();
        t.show_box("", "/clear");
        t.run();
        t.show_box("", draft);
        t.run_after(1_498);
        assert_eq!(t.ending(1), "open");
        t.run_after(1);
        assert_eq!(t.ending(1), ending);
    }
}

#[test]
fn a_reply_is_awaited_for_two_seconds_and_not_for_a_command() {
    for (is_command, limit) in [(false, 2_000), (true, 250)] {
        let mut t = Terminal::claude();
        t.begin_turn("go");
        t.session.prompts.open[0].is_command = is_command;
        t.hook("Stop", json!({}));
        t.show_box("", "");
        t.run();
        t.run_after(limit - 1);
        assert_eq!(t.ending(1), "open");
        t.run_after(1);
        assert_eq!(t.ending(1), "Taken: completed");
    }
}

#[test]
fn a_transcript_that_lags_behind_a_hook_is_waited_for() {
    let mut t = Terminal::claude();
    t.begin_turn("ours");
    t.person_types("\r");
    t.write_down(Role::Reply, "Let me see.");
    t.stop_hook("Done.");
    t.show_box("", "");
    t.run();
    assert_eq!(t.ending(1), "open");
    t.write_down(Role::Reply, "Done.");
    t.run();
    assert_eq!(t.result(1), "Taken: completed with Done.");
}

#[test]
fn the_failure_of_a_prompt_that_has_followed_in_the_same_turn_is_not_ours() {
    for has_followed in [true, false] {
        let mut t = Terminal::claude();
        t.begin_turn("ours");
        t.person_types("theirs\r");
        t.write_down(Role::Reply, "Done.");
        if has_followed {
            t.write_down(Role::Prompt, "theirs");
        }
        t.hook("StopFailure", json!({"error": "server_error"}));
        t.show_box("", "");
        t.settle();
        assert_eq!(t.ending(1), if has_followed { "Taken: completed" } else { "Taken: failed" });
    }
}

#[test]
fn a_shared_turn_completes_a_prompt_that_the_agent_would_not_have_named() {
    for (mut t, is_command) in [(Terminal::claude(), false), (Terminal::after_a_turn(), true)] {
        t.enter("go");
        t.session.prompts.open[0].is_command = is_command;
        t.show_box("✻ Musing…", "");
        t.person_types("\r");
        t.hook("Stop", json!({}));
        t.show_box("", "");
        t.settle();
        assert_eq!(t.ending(t.stored.len() as u64), "Taken: completed");
    }
}

#[test]
fn an_enter_shares_a_turn_only_if_it_may_have_submitted_something_beside_ours() {
    let is_shared = |t: &Terminal| t.session.prompts.open[0].heard.is_shared;
    let mut t = Terminal::claude();
    t.submit(prompt("key", "go")).unwrap();
    t.person_types("\r");
    t.run_after(5_000);
    assert!(t.typed() == "go" && !is_shared(&t));
    let mut t = Terminal::claude();
    t.show_box("", "theirs");
    t.person_types("\r");
    t.hook("UserPromptSubmit", json!({"prompt": "theirs"}));
    t.end_turn("Done.");
    t.millis += 700;
    t.begin_turn("ours");
    t.ask_for_approval();
    t.person_types("\r");
    assert!(!is_shared(&t));
}

#[test]
fn an_agent_that_tells_of_no_replies_has_its_summary_or_its_output_as_the_reply() {
    for (summary, result) in [
        (Some("Summed up."), "Taken: completed with Summed up."),
        (None, "Taken: completed with out"),
    ] {
        let mut t = Terminal::reporting();
        t.send("go");
        t.show("go");
        t.run();
        t.run_after(150);
        t.report("agent.running", None);
        t.show("go\nout\n> ");
        t.report("agent.idle", summary);
        t.run();
        assert_eq!(t.result(1), result);
    }
}

#[test]
fn a_prompt_whose_enter_may_have_been_ignored_is_cleared_before_the_next() {
    let mut t = Terminal::reporting();
    t.send("go");
    t.run_after(500);
    t.run_after(150);
    t.run_after(20_000);
    assert_eq!((t.ending(1).as_str(), t.typed().as_str()), ("Typed: unconfirmed", "go\r"));
    t.send("next");
    assert_eq!(t.typed(), "\x15");
}
