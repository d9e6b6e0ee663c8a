//! The steps from the queue to Enter, and what happens when a write fails.

use ttypool_protocol::{Code, Error};

use super::*;
use crate::prompt::Stage;

impl Terminal {
    fn timeout(&self) -> Option<u128> {
        Some(self.wait.unwrap().timeout?.as_millis())
    }
}

#[test]
fn enter_waits_three_seconds_for_a_paste_that_a_drawing_agent_does_not_show() {
    let mut t = Terminal::claude();
    t.send("go");
    t.show_box("a tip", "");
    t.run_after(2_998);
    assert_eq!((t.typed().as_str(), t.waits_since()), ("go", "the paste has not shown yet"));
    t.run_after(1);
    assert_eq!(t.typed(), "\r");
}

#[test]
fn enter_waits_until_each_image_is_shown_or_has_turned_out_to_be_text() {
    let mut t = Terminal::claude();
    t.send("look\n/a.png\n/b.JPG\n/none.png");
    t.typed();
    for draft in ["look", "look [Image #1] /none.png", "look [Image #1] [Image #2]"] {
        t.show_box("", draft);
        t.run_after(1_000);
        assert_eq!(t.typed(), "");
    }
    t.show_box("", "look [Image #1] [Image #2] /none.p\n  ng");
    t.run();
    assert_eq!(t.typed(), "\r");
}

#[test]
fn enter_waits_ten_seconds_for_an_image_that_is_never_shown() {
    let mut t = Terminal::claude();
    t.send("look at /a.png here\n/a.png");
    t.typed();
    t.show_box("", "look at /a.png here");
    t.run_after(9_998);
    assert_eq!(t.typed(), "");
    t.run_after(1);
    assert_eq!(t.typed(), "\r");
}

#[test]
fn with_no_rule_for_the_box_enter_follows_a_redraw_or_half_a_second_and_then_a_pause() {
    for is_drawn in [true, false] {
        let mut t = Terminal::reporting();
        t.send("go");
        t.run_after(400);
        if is_drawn {
            t.show("go");
            t.run();
        } else {
            t.run_after(99);
            assert_eq!(t.waits_since(), "the paste has not shown yet");
            t.run_after(1);
        }
        assert_eq!((t.typed().as_str(), t.timeout()), ("go", Some(150)));
        t.run_after(150);
        assert_eq!(t.typed(), "\r");
    }
}

#[test]
fn the_next_daemon_presses_enter_only_after_a_redraw_that_is_later_than_the_paste() {
    for (drawn_at, typed) in [(0, ""), (1, ""), (2, "\r")] {
        let mut t = Terminal::claude();
        let before_paste = t.millis;
        t.send("go");
        t.typed();
        t.sender = PromptSender::default();
        let drawn_at = (before_paste + drawn_at).cast_signed();
        t.snapshot.last_output_at = Some(Timestamp::from_millisecond(drawn_at).unwrap());
        t.run_after(3_000);
        assert_eq!(t.typed(), typed);
    }
}

#[test]
fn a_box_that_is_hidden_after_the_paste_refuses_the_prompt_after_ten_seconds() {
    let mut t = Terminal::claude();
    t.send("go");
    t.show("a page of help");
    t.run_after(9_998);
    assert_eq!(t.ending(1), "open");
    t.run_after(1);
    assert_eq!(t.ending(1), "NotSent: local:t does not show its input box");
}

#[test]
fn a_paste_that_has_joined_other_text_is_cleared_and_typed_once_more() {
    let mut t = Terminal::claude();
    t.send("nine chars");
    t.show_box("", "put back nine chars");
    t.run();
    assert_eq!(t.typed(), "nine chars\x15");
    assert_eq!(t.wait.unwrap().screen, Some(t.snapshot.revision));
    t.show_box("", "");
    t.run();
    t.show_box("", "a hint: nine chars");
    t.run();
    assert_eq!(t.typed(), "nine chars\r");
}

#[test]
fn a_short_or_a_folded_paste_is_not_taken_for_a_mixed_one() {
    for (text, shown) in [("go", "go on"), ("nine chars", "[Pasted text]")] {
        let mut t = Terminal::claude();
        t.send(text);
        t.show_box("", shown);
        t.run();
        assert_eq!(t.typed(), format!("{text}\r"));
    }
}

#[test]
fn text_that_will_not_clear_refuses_the_next_prompt_after_ten_seconds() {
    let mut t = Terminal::claude();
    t.send("first");
    t.show_box("", "first");
    t.apply(Input::Withdraw(Selector::NotThePersons, Ending::cancelled("user")));
    t.send("second");
    t.run_after(9_999);
    assert_eq!(t.typed(), "first\x15");
    assert_eq!(t.ending(2), "NotSent: an earlier prompt is stuck in local:t");
}

#[test]
fn a_question_refuses_a_prompt_that_waits_behind_no_turn() {
    let mut t = Terminal::claude();
    t.submit(prompt("key", "go")).unwrap();
    t.show(DIALOG);
    t.run();
    assert_eq!(t.ending(1), "NotSent");
}

#[test]
fn a_first_prompt_for_an_agent_does_not_go_to_the_shell() {
    let mut t = Terminal::bash();
    t.submit(NewPrompt { start: Some(Start::Agent), ..prompt("key", "go") }).unwrap();
    t.run();
    assert_eq!((t.typed().as_str(), t.waits_since()), ("", "its agent has not started"));
}

#[test]
fn mentions_are_protected_once() {
    let mut t = Terminal::running("gemini");
    t.show("▄▄▄▄▄▄▄▄\n >   Type your message or @path/to/file\n▀▀▀▀▀▀▀▀\n");
    t.send("ask @me");
    assert_eq!(t.typed(), "ask @me in /work");
}

#[test]
fn the_screen_is_watched_only_where_no_event_would_end_the_wait() {
    let mut t = Terminal::claude();
    t.hook("UserPromptSubmit", json!({"prompt": "theirs"}));
    t.send("ours");
    assert_eq!(t.timeout(), None);
    t.pause_turn();
    t.person_types("\x1b[A");
    t.run();
    assert_eq!(t.timeout(), Some(100));
    let mut t = Terminal::claude();
    t.send("ours");
    assert_eq!(t.timeout(), Some(100));
    let mut t = Terminal::bash();
    t.snapshot.reader.waiting = Waiting::No;
    t.send("ours");
    assert_eq!(t.timeout(), Some(2));
}

#[test]
fn a_look_gives_the_session_its_screen() {
    let mut t = Terminal::claude();
    t.send("go");
    t.step(ActionResult::Done);
    let before = t.session.clone();
    t.show(DIALOG);
    t.session = before;
    t.step(t.seen());
    assert_eq!(t.ending(1), "NotSent");
}

#[test]
fn a_look_that_was_asked_for_at_an_earlier_stage_ends_no_prompt() {
    let mut t = Terminal::claude();
    t.enter("go");
    assert!(matches!(t.step(ActionResult::Done), Action::Look));
    let earlier = t.seen();
    t.hook("UserPromptSubmit", json!({"prompt": "go"}));
    t.hook("Stop", json!({}));
    assert!(matches!(t.step(earlier), Action::ReadTranscript));
}

#[test]
fn nothing_is_typed_after_a_last_look_at_a_program_that_has_ended() {
    let mut t = Terminal::bash();
    t.submit(prompt("key", "make")).unwrap();
    t.step(ActionResult::Done);
    t.step(ActionResult::Text(Ok("make".to_owned())));
    let last = t.seen();
    t.is_running = false;
    assert!(matches!(t.step(last), Action::Wait(_)));
}

#[test]
fn a_cancelled_prompt_waits_for_a_look_since_its_enter_may_be_on_the_way() {
    let mut t = Terminal::claude();
    t.send("go");
    t.apply(Input::Withdraw(Selector::NotThePersons, Ending::cancelled("user")));
    assert!(matches!(t.step(ActionResult::Done), Action::Look));
}

#[test]
fn a_write_with_no_reply_refuses_nothing() {
    let mut t = Terminal::claude();
    t.send("go");
    t.run_from(ActionResult::Written(Err(Error::new(Code::Unreachable, "no reply"))));
    assert_eq!((t.ending(1).as_str(), t.waits_since()), ("open", "its keeper does not answer"));
}

#[test]
fn a_stalled_write_fails_a_submitted_prompt_only_between_its_lines() {
    let stalled = || ActionResult::Written(Ok(WriteOutcome::Stalled));
    let mut t = Terminal::bash();
    t.start_command("make");
    t.run_from(stalled());
    assert_eq!(t.ending(1), "open");
    let mut t = Terminal::reading("python3", ">>> ");
    t.send("one\ntwo");
    t.run_from(stalled());
    assert_eq!(t.ending(1), "Taken: local:t has stopped reading its input, after 1 of its lines");
}

#[test]
fn an_enter_in_the_millisecond_before_the_paste_has_not_submitted_it() {
    let mut t = Terminal::claude();
    t.person_types("\r");
    t.millis += 5_000;
    t.send("go");
    t.session.keyboard.entered_at = t.session.prompts.open[0].pasted_at.unwrap();
    t.run();
    assert_eq!(t.session.prompts.open[0].stage, Stage::Pasted);
}
