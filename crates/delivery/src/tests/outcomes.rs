//! Which outcome and reply a prompt gets when hooks are late or lost, or others use the agent too.

use ttypool_protocol::agent::Outcome;

use super::*;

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
        assert_eq!(t.prompt(2).ending.as_ref().unwrap().reason.as_deref(), Some(reason));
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
    let (_, look) = t.with(|t, context| t.sender.step(&mut t.session, ActionResult::Done, context));
    assert!(matches!(look, Action::Look));
    t.millis += 1_500;
    t.run_from(ActionResult::Snapshot(Some(t.snapshot.clone().into())));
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
    t.hook("Stop", json!({"background_tasks": [{"id": "b1", "type": "shell"}]}));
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
