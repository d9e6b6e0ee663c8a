//! Whether a prompt can be typed, and which keys stop a program.

use ttypool_protocol::agent::Status;

use super::*;

const DRAFT: &str = "someone has typed into local:t, and not sent it";

impl Terminal {
    fn readiness(&mut self) -> String {
        match self.view(|view| view.readiness()) {
            Readiness::Blocked(error) => error.message,
            other => format!("{other:?}"),
        }
    }

    fn readiness_after(&mut self, millis: u64) -> String {
        self.millis += millis;
        self.readiness()
    }

    /// The status before the tracker has had another look.
    fn status(&mut self) -> Status {
        self.with(|t, context| t.session.view(&t.snapshot, context).status())
    }

    fn interrupt_keys(&mut self) -> String {
        self.view(|view| view.interrupt_keys().join(" "))
    }
}

#[test]
fn an_agent_has_700_milliseconds_to_react_to_a_key() {
    let mut t = Terminal::claude();
    t.snapshot.reader = Reader { waiting: Waiting::AmongOthers, pid: PID, is_shell: true };
    t.person_types("\x1b");
    assert_eq!(t.readiness_after(699), "Busy");
    assert_eq!(t.readiness_after(1), "Ready");
}

#[test]
fn only_a_shell_that_reads_again_is_known_to_have_reacted_to_a_key() {
    for (mut t, waiting, readiness) in [
        (Terminal::bash(), Waiting::OnlyForInput, "Ready"),
        (Terminal::bash(), Waiting::Unknown, "Busy"),
        (Terminal::reading("python3", ">>> "), Waiting::OnlyForInput, "Busy"),
    ] {
        t.snapshot.reader.waiting = waiting;
        t.person_types("\x03");
        assert_eq!(t.readiness(), readiness);
    }
}

#[test]
fn an_agent_is_busy_while_a_hook_may_be_on_its_way() {
    let mut t = Terminal::claude();
    t.show_box("✻ Musing…", "");
    t.stop_hook("Done.");
    t.show_box("", "");
    assert_eq!(t.readiness(), "Busy");
    assert_eq!(t.readiness_after(1_100), "Ready");
}

#[test]
fn a_dialog_that_has_had_its_answer_must_leave_the_screen_first() {
    let mut t = Terminal::reading("ask", DIALOG);
    t.person_types("\r");
    t.millis += 700;
    assert_eq!(t.view(|view| view.attention()), Readiness::Busy);
}

#[test]
fn an_agent_at_work_is_busy_unless_it_only_waits_for_background_work() {
    let mut t = Terminal::claude();
    t.hook("UserPromptSubmit", json!({"prompt": "go"}));
    t.show_box("", "mine");
    assert_eq!(t.readiness(), "Busy");
    t.show_box("", "");
    assert_eq!(t.readiness(), "Busy");
    t.pause_turn();
    assert_eq!(t.readiness(), "Ready");
    t.show("a page of help");
    assert_eq!(t.readiness(), "Busy");
}

#[test]
fn an_agent_that_shows_no_input_box_gets_no_prompt() {
    let mut t = Terminal::claude();
    t.show("a page of help");
    assert_eq!(t.readiness(), "local:t does not show its input box");
    let mut t = Terminal::running("claude");
    t.show_box("", "");
    t.show("a page of help");
    assert_eq!(t.readiness(), "local:t is not known to be idle");
}

#[test]
fn an_agent_is_starting_from_its_launch_on() {
    let mut t = Terminal::bash();
    t.launch(8);
    assert_eq!(t.status(), Status::Starting);
}

#[test]
fn the_status_of_a_shell_is_not_that_of_the_agent_which_has_died_in_it() {
    let mut t = Terminal::bash();
    t.foreground(8, "claude");
    t.hook("UserPromptSubmit", json!({"prompt": "go"}));
    t.apply(Input::ProcessEnded(8));
    t.foreground(PID, "bash");
    assert_eq!(t.session.tracker().agent().unwrap().status, Status::UnresolvedStop);
    assert_eq!(t.status(), Status::Idle);
}

#[test]
fn a_program_that_runs_or_waits_for_keys_gets_no_prompt() {
    let mut t = Terminal::bash();
    t.snapshot.reader.waiting = Waiting::No;
    t.person_types("ahead");
    t.show("$ make\nahead");
    assert_eq!(t.readiness(), "Busy");
    t.foreground(8, "less");
    t.snapshot.reader = Reader { waiting: Waiting::OnlyForInput, pid: 8, is_shell: false };
    t.show("(END)");
    assert_eq!(t.readiness_after(300), "local:t is not at a prompt: less is waiting for keys");
}

#[test]
fn a_draft_is_ours_if_nobody_else_has_typed_or_it_is_just_our_text() {
    let mut t = Terminal::claude();
    t.send("ours");
    t.show_box("", "[Pasted text]");
    assert_eq!(t.readiness(), "OwnDraft");
    t.person_types("\x1b");
    assert_eq!(t.readiness_after(700), DRAFT);
    t.show_box("", "ours");
    assert_eq!(t.readiness(), "OwnDraft");
    t.person_types(".");
    assert_eq!(t.readiness_after(700), DRAFT);
}

#[test]
fn where_no_rule_reads_the_input_the_journal_tells_of_a_draft() {
    let mut t = Terminal::bash();
    t.person_types("ls");
    t.show("$ ls");
    assert_eq!(t.readiness(), DRAFT);
    t.show("$ ");
    assert_eq!(t.readiness(), "Ready");
    let mut t = Terminal::reporting();
    t.send("ours");
    t.show(">");
    assert_eq!(t.readiness(), "OwnDraft");
}

#[test]
fn a_dialog_in_a_turn_has_keys_of_its_own_to_stop_it() {
    let mut t = Terminal::running("kimi");
    t.report("agent.idle", None);
    t.show(DIALOG);
    assert_eq!(t.interrupt_keys(), "Escape");
    t.report("agent.running", None);
    assert_eq!(t.interrupt_keys(), "Escape Escape");
    t.show("working");
    assert_eq!(t.interrupt_keys(), "Escape");
}

#[test]
fn a_key_that_is_right_on_any_screen_has_no_guard() {
    let write = Terminal::claude().view(|view| view.press_anyway("user", "Escape")).unwrap();
    assert_eq!(write.bytes, [0x1b]);
    assert!(write.guard.rows.is_empty() && write.guard.quiet_kinds.is_empty());
}
