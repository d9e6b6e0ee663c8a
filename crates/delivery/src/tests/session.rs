//! What a session keeps track of, apart from its prompts.

use super::*;

#[test]
fn a_session_has_changed_if_its_status_or_its_queue_has() {
    let mut t = Terminal::claude();
    let mut changes = |change: fn(&mut Terminal)| {
        let earlier = t.session.clone();
        change(&mut t);
        t.session.has_changed_since(&earlier)
    };
    assert!(!changes(|t| t.show_box("a tip", "")));
    assert!(changes(|t| _ = t.submit(prompt("key", "go"))));
    assert!(changes(|t| t.show(DIALOG)));
}

#[test]
fn the_reader_is_needed_with_no_agent_and_for_a_key_at_a_question() {
    assert!(Terminal::bash().session.needs_reader());
    let mut t = Terminal::claude();
    t.person_types("x");
    assert!(!t.session.needs_reader());
    t.show(DIALOG);
    assert!(!t.session.needs_reader());
}

#[test]
fn a_question_that_a_hook_has_told_of_has_a_second_to_be_drawn() {
    let mut t = Terminal::claude();
    let settles_in = |t: &mut Terminal| t.with(|t, context| t.session.question_settles_in(context));
    t.hook("PermissionRequest", json!({"tool_name": "Bash"}));
    t.millis += 999;
    assert_eq!(settles_in(&mut t), Some(Duration::from_millis(1)));
    t.millis += 1;
    assert_eq!(settles_in(&mut t), None);
}

#[test]
fn output_that_only_looks_like_a_dialog_is_no_question() {
    let mut t = Terminal::bash();
    t.snapshot.reader.waiting = Waiting::No;
    t.show(DIALOG);
    assert_eq!(t.session.tracker().blocking_question(), None);
}

#[test]
fn a_screen_from_before_the_latest_is_ignored_unless_the_program_is_new() {
    let mut t = Terminal::claude();
    let earlier = t.snapshot.clone();
    t.show(DIALOG);
    t.apply(Input::Screen(&earlier));
    assert!(t.session.tracker().blocking_question().is_some());
    t.journal(Fact::Started { pid: PID, size: SIZE });
    assert_eq!(t.session.keyboard().entered_at(), t.now());
    t.foreground(PID, "claude");
    t.apply(Input::Screen(&earlier));
    assert!(t.session.tracker().has_agent());
}

#[test]
fn a_shells_marks_are_kept() {
    assert_eq!(Terminal::bash().session.shell().pid, Some(PID));
}

#[test]
fn the_shell_that_an_agent_has_left_gets_only_commands() {
    let mut t = Terminal::bash();
    t.foreground(8, "claude");
    t.launch(8);
    t.submit(prompt("queued", "go")).unwrap();
    assert!(!t.session.keyboard().has_agent_left());
    t.apply(Input::ProcessEnded(8));
    assert!(t.session.keyboard().has_agent_left());
    t.run();
    assert_eq!(t.ending(1), "NotSent: died");
    let error = t.submit(prompt("next", "go")).unwrap_err();
    assert_eq!(error.message, "local:t has no agent any more, and its shell would run the prompt");
    t.submit(NewPrompt { is_command: true, ..prompt("next", "ls") }).unwrap();
    t.launch(9);
    t.submit(prompt("for the next agent", "go")).unwrap();
}

#[test]
fn a_prompt_tells_of_itself() {
    let mut t = Terminal::claude();
    t.send("go");
    let prompt = &t.session.prompts().open()[0];
    assert_eq!((prompt.number().to_string().as_str(), prompt.key().as_str()), ("1", "key 1"));
    assert_eq!(prompt.pasted_at(), Some(t.now()));
}
