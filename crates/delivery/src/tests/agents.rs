//! Prompts for an agent.

use super::*;

#[test]
fn enter_waits_for_the_paste_to_show_and_the_prompt_gets_its_turns_reply() {
    let mut t = Terminal::claude();
    t.send("fix it");
    assert_eq!(
        (t.typed().as_str(), t.waits_since()),
        ("fix it", "the agent has not read the paste")
    );
    t.show_box("", "fix it");
    t.run();
    assert_eq!((t.typed().as_str(), t.waits_since()), ("\r", "its turn has not begun yet"));
    t.hook("UserPromptSubmit", json!({"prompt": "fix it"}));
    t.show_box("✻ Musing…", "");
    t.run();
    assert_eq!(t.wait, Some(Wait::for_event("its turn is under way")));
    t.end_turn("Fixed.");
    assert_eq!(
        (t.ending(1).as_str(), t.prompt(1).reply.as_deref()),
        ("Taken: completed", Some("Fixed."))
    );
}

#[test]
fn a_frozen_agent_gets_no_enter_and_the_prompt_is_refused_after_ten_seconds() {
    let mut t = Terminal::claude();
    t.send("fix it");
    t.run_after(9_999);
    assert_eq!(t.ending(1), "open");
    t.run_after(1);
    assert_eq!(
        (t.typed().as_str(), t.ending(1).as_str()),
        ("fix it", "NotSent: local:t has not read the prompt")
    );
}

#[test]
fn a_draft_keeps_a_prompt_out_for_ten_seconds_even_if_the_agent_has_not_drawn_it() {
    for is_drawn in [true, false] {
        let mut t = Terminal::claude();
        t.person_types("mine");
        t.snapshot.reader.waiting = Waiting::No;
        if is_drawn {
            t.show_box("", "mine");
        }
        t.millis += 700;
        t.send("theirs");
        assert_eq!(t.session.needs_reader(), !is_drawn);
        t.run_after(9_999);
        assert_eq!(t.ending(1), "open");
        t.run_after(1);
        assert_eq!(t.ending(1), "NotSent: someone has typed into local:t, and not sent it");
        assert_eq!(t.typed(), "");
    }
}

#[test]
fn a_dialog_between_paste_and_enter_ends_the_prompt_and_the_next_clears_its_text() {
    let mut t = Terminal::claude();
    t.send("first");
    t.show(DIALOG);
    t.run();
    assert_eq!((t.typed().as_str(), t.ending(1).as_str()), ("first", "NotSent"));
    t.show_box("", "first");
    t.millis += 1_000;
    t.send("second");
    assert_eq!(t.typed(), "\x15");
    t.run();
    assert_eq!(t.typed(), "\x7f");
    t.show_box("", "");
    t.run();
    assert_eq!(t.typed(), "second");
}

#[test]
fn an_ignored_enter_is_pressed_three_times_in_all_and_only_after_a_redraw() {
    let mut t = Terminal::claude();
    t.send("fix it");
    t.show_box("", "fix it");
    t.run();
    t.run_after(5_000);
    assert_eq!(t.typed(), "fix it\r");
    for expected in ["\r", "\r", ""] {
        t.show_box("", "fix it");
        t.run_after(5_000);
        assert_eq!(t.typed(), expected);
    }
    t.run_after(20_000);
    assert_eq!(t.ending(1), "Typed: unconfirmed");
}

#[test]
fn a_box_that_is_empty_for_a_moment_has_not_taken_the_prompt() {
    let mut t = Terminal::claude();
    t.send("fix it");
    let mut deliveries = Vec::new();
    for draft in ["fix it", "", "fix it"] {
        t.show_box("", draft);
        t.run();
        deliveries.push(format!("{:?}", t.session.prompts().open()[0].delivery()));
    }
    assert_eq!(deliveries, ["Typed", "Taken", "Typed"]);
    t.run_after(5_000);
    assert_eq!(t.typed(), "fix it\r\r");
}

#[test]
fn a_prompt_that_is_put_back_after_an_escape_gets_no_second_enter() {
    let mut t = Terminal::claude();
    t.send("fix it");
    t.show_box("", "fix it");
    t.run();
    t.show(DIALOG);
    t.person_types("\x1b");
    t.show_box("Interrupted", "fix it");
    t.run_after(5_000);
    t.run_after(5_000);
    assert_eq!(t.typed(), "fix it\r");
}

#[test]
fn a_prompt_that_the_person_queues_in_the_agent_does_not_lend_its_reply() {
    let mut t = Terminal::claude();
    t.begin_turn("ours");
    t.person_types("theirs\r");
    t.write_down(Role::Reply, "To ours.");
    t.hook("Stop", json!({"last_assistant_message": "To ours."}));
    t.hook("UserPromptSubmit", json!({"prompt": "theirs"}));
    t.write_down(Role::Prompt, "theirs");
    t.end_turn("To theirs.");
    assert_eq!(
        (t.ending(1).as_str(), t.prompt(1).reply.as_deref()),
        ("Taken: completed", Some("To ours."))
    );
}

#[test]
fn a_failed_turn_gives_its_reason() {
    let mut t = Terminal::claude();
    t.begin_turn("go");
    t.hook("StopFailure", json!({"error": "rate_limit", "last_assistant_message": "Slow down."}));
    t.show_box("", "");
    t.run();
    t.run_after(250);
    assert_eq!(t.ending(1), "Taken: rate-limited");
    assert_eq!(t.prompt(1).ending.as_ref().unwrap().reason.as_deref(), Some("Slow down."));
}

#[test]
fn the_persons_stop_holds_the_queue_for_an_hour_and_a_new_prompt_passes_it() {
    let mut t = Terminal::claude();
    t.begin_turn("first");
    t.send("held");
    t.person_types("\x1b");
    t.show_box("Interrupted", "");
    t.run_after(500);
    t.run_after(2_000);
    assert_eq!(t.ending(1), "Taken: interrupted");
    assert_eq!(t.waits_since(), "the person has stopped the turn before it");
    t.begin_turn("later");
    t.end_turn("Done.");
    t.run_after(3_590_000);
    assert_eq!((t.ending(2).as_str(), t.ending(3).as_str()), ("open", "Taken: completed"));
    t.run_after(10_000);
    assert!(t.ending(2).starts_with("NotSent: the person stopped the turn before this prompt"));
}

#[test]
fn a_death_ends_the_prompt_in_its_turn_and_the_one_behind_it() {
    let mut t = Terminal::claude();
    t.begin_turn("first");
    t.send("second");
    t.journal(Fact::Exit { code: 137, signal: Some(9) });
    t.run();
    t.run_after(250);
    assert_eq!((t.ending(1).as_str(), t.ending(2).as_str()), ("Taken: died", "NotSent: died"));
}

#[test]
fn after_a_power_cut_a_prompt_that_was_being_typed_does_not_count_as_unsent() {
    let mut t = Terminal::claude();
    t.send("first");
    t.send("second");
    t.apply(Input::JournalCutShort);
    t.journal(Fact::Lost);
    t.run();
    t.run_after(250);
    assert_eq!((t.ending(1).as_str(), t.ending(2).as_str()), ("Typed: died", "NotSent: died"));
}

#[test]
fn an_agent_that_takes_no_pastes_gets_no_text_of_several_lines() {
    let mut t = Terminal::claude();
    t.snapshot.state.modes.bracketed_paste = false;
    t.send("one\ntwo");
    t.run_after(10_000);
    assert_eq!(t.ending(1), "NotSent: local:t would take each line as a prompt");
}

#[test]
fn a_prompt_that_an_agent_would_run_as_code_is_refused() {
    let mut t = Terminal::running("omp");
    t.send("$HOME is wrong");
    assert_eq!(t.ending(1), "NotSent: local:t would run this prompt as a command");
}

#[test]
fn a_write_that_stalls_refuses_the_prompt() {
    let mut t = Terminal::claude();
    t.write_outcome = WriteOutcome::Stalled;
    t.send("go");
    assert_eq!(t.ending(1), "NotSent: local:t has stopped reading its input");
}

#[test]
fn only_an_agent_at_work_or_at_a_dialog_gets_a_key_to_stop_it() {
    let mut t = Terminal::claude();
    let keys = |t: &mut Terminal| t.view(|view| view.interrupt_keys().join(" "));
    assert_eq!(keys(&mut t), "");
    t.begin_turn("go");
    assert_eq!(keys(&mut t), "Escape");
}

#[test]
fn a_stored_prompt_whose_turn_is_long_over_ends() {
    let mut t = Terminal::claude();
    t.begin_turn("go");
    let mut stored = json!(StoredSession::from(t.session.clone()));
    stored["tracker"]["turn"]["number"] = 5.into();
    t.session = serde_json::from_value::<StoredSession>(stored).unwrap().into();
    t.run();
    assert_eq!(t.ending(1), "Taken: unconfirmed");
}

#[test]
fn a_prompt_that_an_earlier_release_has_entered_gets_its_turn() {
    let mut t = Terminal::claude();
    t.submit(prompt("key", "go")).unwrap();
    let at = t.now();
    let mut stored = json!(StoredSession::from(t.session.clone()));
    stored["prompts"]["open"][0] = json!({
        "number": 1, "key": "key", "author": {"name": "script", "is_person": false},
        "is_command": false, "is_patient": false, "is_for_agent": true,
        "stage": {"Entered": {"at": at, "times": 1, "turn": 0, "endings": 0}},
        "mark": null, "pasted_at": at, "is_accepted": false, "heard": {}, "withdrawal": null,
    });
    t.session = serde_json::from_value::<StoredSession>(stored).unwrap().into();
    t.hook("UserPromptSubmit", json!({"prompt": "go"}));
    t.write_down(Role::Prompt, "go");
    t.end_turn("Done.");
    assert_eq!((t.ending(1).as_str(), t.typed.as_str()), ("Taken: completed", ""));
    assert_eq!(t.prompt(1).reply.as_deref(), Some("Done."));
}

#[test]
fn a_first_prompt_outlasts_a_dialog_between_its_paste_and_its_enter() {
    let mut t = Terminal::claude();
    t.submit(NewPrompt { start: Some(Start::Agent), ..prompt("key", "first") }).unwrap();
    t.run();
    t.show(DIALOG);
    t.run();
    assert_eq!((t.typed().as_str(), t.waits_since()), ("first", "a question stands"));
    t.show_box("", "");
    t.run_after(1_000);
    t.show_box("", "first");
    t.run();
    assert_eq!(t.typed(), "first\r");
}
