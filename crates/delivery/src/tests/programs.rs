//! Prompts for a shell or a REPL.

use ttypool_protocol::shell::{ShellMark, Step};

use super::*;

impl Terminal {
    pub(super) fn reading(program: &str, screen: &str) -> Self {
        let mut t = Self::running(program);
        let is_shell = program == "bash";
        t.snapshot.reader = Reader { waiting: Waiting::OnlyForInput, pid: PID, is_shell };
        t.snapshot.state.modes.bracketed_paste = is_shell;
        t.show(screen);
        t
    }

    pub(super) fn bash() -> Self {
        let mut t = Self::reading("bash", "$ ");
        t.mark(Step::Prompt, 1);
        t
    }

    pub(super) fn mark(&mut self, step: Step, line: u64) {
        self.journal(Fact::Shell(ShellMark {
            step,
            position: Position::line(line),
            shell: Some(PID),
        }));
    }

    pub(super) fn start_command(&mut self, text: &str) {
        self.send(text);
        assert_eq!(self.typed(), format!("{text}\r"));
        self.mark(Step::Start { command: Some(text.to_owned()) }, 2);
        self.show(&format!("$ {text}\n"));
        self.run();
    }

    pub(super) fn finish_command(&mut self, screen: &str, exit_code: i32) {
        let line = screen.split('\n').count() as u64;
        self.mark(Step::Finish { exit_code: Some(exit_code) }, line);
        self.mark(Step::Prompt, line);
        self.snapshot.reader.waiting = Waiting::OnlyForInput;
        self.show(screen);
        self.run();
    }

    fn exit_code(&self) -> Option<i32> {
        self.output_of_first().exit_code
    }

    fn output_of_first(&self) -> &Output {
        self.prompt(1).ending.as_ref().unwrap().output.as_ref().unwrap()
    }
}

#[test]
fn a_command_ends_with_its_mark_and_gives_its_output_and_exit_code() {
    let mut t = Terminal::bash();
    t.start_command("make");
    t.send("next");
    t.run_after(60_000);
    assert_eq!((t.waits_since(), t.typed().as_str()), ("its command is running", ""));
    assert_eq!(t.view(|view| view.interrupt_keys().join(" ")), "Ctrl-C");
    t.finish_command("$ make\none\ntwo\n$ ", 2);
    assert_eq!((t.ending(1).as_str(), t.exit_code()), ("Taken: completed", Some(2)));
    assert_eq!((t.prompt(1).reply.as_deref(), t.typed.as_str()), (Some("one\ntwo"), "next\r"));
}

#[test]
fn the_persons_ctrl_c_interrupts_a_command_and_holds_the_next() {
    let mut t = Terminal::bash();
    t.start_command("sleep 9");
    t.send("next");
    t.person_types("\x03");
    t.finish_command("$ sleep 9\n^C\n$ ", 1);
    assert_eq!((t.ending(1).as_str(), t.typed.as_str()), ("Taken: interrupted", ""));
    t.apply(Input::ContinueQueue);
    t.run();
    assert_eq!(t.typed(), "next\r");
}

#[test]
fn a_suspended_command_says_how_to_go_on() {
    let mut t = Terminal::bash();
    t.start_command("vim");
    t.journal(Fact::Suspended);
    t.finish_command("$ vim\nStopped\n$ ", 0);
    assert_eq!((t.ending(1).as_str(), t.exit_code()), ("Taken: interrupted", Some(148)));
    assert!(t.prompt(1).ending.as_ref().unwrap().reason.as_ref().unwrap().contains("`fg`"));
}

#[test]
fn a_command_that_the_person_types_ahead_is_no_part_of_the_reply() {
    let mut t = Terminal::bash();
    t.start_command("ours");
    t.person_types("theirs\r");
    t.mark(Step::Finish { exit_code: Some(0) }, 3);
    t.mark(Step::Prompt, 3);
    t.mark(Step::Start { command: Some("theirs".to_owned()) }, 4);
    t.finish_command("$ ours\nmine\n$ theirs\nnot mine\n$ ", 9);
    assert_eq!((t.prompt(1).reply.as_deref(), t.exit_code()), (Some("mine"), Some(0)));
}

#[test]
fn a_comment_has_no_exit_code_and_a_syntax_error_has_one() {
    for (text, exit_code) in [("# note", None), ("fi", Some(2))] {
        let mut t = Terminal::bash();
        t.send(text);
        t.finish_command(&format!("$ {text}\n$ "), 2);
        assert_eq!((t.exit_code(), &t.prompt(1).reply), (exit_code, &None));
    }
}

#[test]
fn a_repl_gets_each_line_when_it_reads_and_its_echoes_are_no_reply() {
    let mut t = Terminal::reading("python3", ">>> ");
    t.send("a = 1\na + 1");
    assert_eq!(
        (t.typed().as_str(), t.waits_since()),
        ("a = 1\r", "the program is not ready for its next line")
    );
    t.snapshot.reader.waiting = Waiting::OnlyForInput;
    t.show(">>> a = 1\n>>> ");
    t.run();
    assert_eq!(t.typed(), "a + 1\r");
    t.snapshot.reader.waiting = Waiting::OnlyForInput;
    t.show(">>> a = 1\n>>> a + 1\n2\n>>> ");
    t.run();
    assert_eq!(
        (t.ending(1).as_str(), t.prompt(1).reply.as_deref()),
        ("Taken: completed", Some("2"))
    );
}

#[test]
fn a_program_that_exits_on_its_prompt_has_completed_it_only_with_code_0() {
    for (code, ending) in [(0, "Taken: completed"), (3, "Typed: died")] {
        let mut t = Terminal::reading("ask", "> ");
        t.snapshot.line_discipline.canonical = true;
        t.send("word");
        t.show("> word\nbye");
        t.journal(Fact::Exit { code, signal: None });
        t.run();
        assert_eq!((t.ending(1).as_str(), t.exit_code()), (ending, Some(code)));
        assert_eq!(t.prompt(1).reply.as_deref(), Some("bye"));
    }
}

#[test]
fn a_command_that_starts_an_agent_ends_with_that_agents_first_turn() {
    let mut t = Terminal::bash();
    t.start_command("claude go");
    t.foreground(8, "claude");
    t.snapshot.reader = Reader { waiting: Waiting::No, pid: 8, is_shell: false };
    t.hook("UserPromptSubmit", json!({"prompt": "go"}));
    t.write_down(Role::Prompt, "go");
    t.run();
    assert_eq!(t.waits_since(), "its command runs an agent");
    t.snapshot.reader.waiting = Waiting::AmongOthers;
    t.run();
    assert_eq!(t.waits_since(), "its turn is under way");
    t.end_turn("Done.");
    assert_eq!(
        (t.ending(1).as_str(), t.prompt(1).reply.as_deref()),
        ("Taken: completed", Some("Done."))
    );
}

#[test]
fn a_command_that_has_had_other_keys_since_ctrl_c_is_interrupted_only_by_its_exit_code() {
    for (exit_code, ending) in [(130, "Taken: interrupted"), (0, "Taken: completed")] {
        let mut t = Terminal::bash();
        t.start_command("make");
        t.person_types("\x03");
        t.person_types("y");
        t.finish_command("$ make\n$ ", exit_code);
        assert_eq!(t.ending(1), ending);
    }
}

#[test]
fn a_prompt_of_two_commands_has_the_output_of_both_and_the_number_of_the_last() {
    let mut t = Terminal::bash();
    t.start_command("both");
    t.mark(Step::Finish { exit_code: Some(0) }, 3);
    t.mark(Step::Start { command: Some("second".to_owned()) }, 3);
    t.finish_command("$ both\none\ntwo\n$ ", 3);
    assert_eq!(t.result(1), "Taken: completed with one\ntwo");
    assert_eq!((t.exit_code(), t.output_of_first().command), (Some(3), Some(2)));
}

#[test]
fn with_marks_the_output_starts_after_the_echo_however_that_looks() {
    let mut t = Terminal::bash();
    t.start_command("same");
    t.finish_command("$ sa…\nsame\n$ ", 0);
    assert_eq!(t.result(1), "Taken: completed with same");
}

#[test]
fn a_prompt_ends_as_soon_as_a_command_of_the_persons_follows_it() {
    let mut t = Terminal::bash();
    t.send("# note");
    t.mark(Step::Finish { exit_code: Some(0) }, 2);
    t.mark(Step::Prompt, 2);
    t.person_types("vim\r");
    t.mark(Step::Start { command: Some("vim".to_owned()) }, 3);
    t.journal(Fact::Suspended);
    t.snapshot.reader = Reader { waiting: Waiting::OnlyForInput, pid: 8, is_shell: false };
    t.show("$ # note\n$ vim\nSure? [y/N] ");
    t.run();
    assert_eq!(t.result(1), "Taken: completed");
}

#[test]
fn a_command_that_asks_something_stays_open() {
    let mut t = Terminal::bash();
    t.start_command("rm -i a");
    t.snapshot.reader = Reader { waiting: Waiting::OnlyForInput, pid: 8, is_shell: false };
    t.show("$ rm -i a\nSure? [y/N] ");
    t.run();
    assert_eq!(t.waits_since(), "its command asks something");
}

#[test]
fn a_shell_that_takes_pastes_gets_all_lines_at_once() {
    let mut t = Terminal::bash();
    t.send("one\ntwo");
    assert_eq!(t.typed(), "one\ntwo\r");
}

#[test]
fn a_repl_that_takes_no_pastes_gets_one_line_and_its_enter_apart() {
    let mut t = Terminal::reading("python3", ">>> ");
    t.send("one");
    assert_eq!(t.typed(), "one");
}

#[test]
fn an_agent_that_is_one_step_of_a_command_does_not_end_it() {
    for (has_died, has_agent_left) in [(false, false), (true, true)] {
        let mut t = Terminal::bash();
        t.start_command("claude -p go");
        t.foreground(8, "claude");
        t.snapshot.reader = Reader { waiting: Waiting::No, pid: 8, is_shell: false };
        t.hook("UserPromptSubmit", json!({"prompt": "go"}));
        if !has_died {
            t.hook("Stop", json!({}));
        }
        t.run();
        t.apply(Input::ProcessEnded(8));
        assert_eq!(t.session.keyboard().has_agent_left(), has_agent_left);
        t.foreground(PID, "bash");
        t.snapshot.reader = Reader { waiting: Waiting::No, pid: PID, is_shell: true };
        t.finish_command("$ claude -p go\nout\n$ ", 0);
        assert_eq!(t.result(1), "Taken: completed with out");
    }
}

#[test]
fn a_command_has_its_output_as_its_reply_whatever_it_has_reported() {
    let mut t = Terminal::bash();
    t.start_command("tool");
    t.report("agent.idle", Some("Summed up."));
    t.finish_command("$ tool\nout\n$ ", 0);
    assert_eq!(t.result(1), "Taken: completed with out");
}

#[test]
fn a_program_that_never_reads_leaves_its_prompt_unconfirmed_after_twenty_seconds() {
    let mut t = Terminal::running("sleep");
    t.snapshot.reader.waiting = Waiting::No;
    t.snapshot.line_discipline.canonical = true;
    t.show("");
    t.millis += 1_000;
    t.send("go");
    t.run_after(19_999);
    assert_eq!(t.ending(1), "open");
    t.run_after(1);
    assert_eq!(t.ending(1), "Taken: unconfirmed");
}

#[test]
fn a_reply_says_which_lines_it_lacks() {
    let finish = |omitted_lines: Option<u64>| {
        let mut t = Terminal::reading("ask", "> ");
        t.snapshot.line_discipline.canonical = true;
        t.send("word");
        t.journal(Fact::Exit { code: 0, signal: None });
        t.step(ActionResult::Done);
        t.step(ActionResult::TranscriptRead);
        assert!(matches!(t.step(t.seen()), Action::ReadOutput(_)));
        t.step(ActionResult::Output(omitted_lines.map(|omitted_lines| OutputLines {
            lines: vec!["word".to_owned(), "end".to_owned()],
            lacking: Lacking { omitted_lines, gaps: Vec::new() },
            cursor: "start".to_owned(),
            history_end: Position::line(9),
        })));
        let output = t.output_of_first();
        (t.result(1), output.cursor.is_some(), output.lacking.gaps.len())
    };
    assert_eq!(finish(Some(0)), ("Taken: completed with end".to_owned(), false, 0));
    assert_eq!(finish(Some(5)), ("Taken: completed with word\nend".to_owned(), true, 0));
    assert_eq!(finish(None), ("Taken: completed".to_owned(), false, 1));
}

#[test]
fn ctrl_c_between_two_lines_keeps_the_rest_back() {
    let mut t = Terminal::reading("python3", ">>> ");
    t.send("one\ntwo");
    t.person_types("\x03");
    t.person_types("\r");
    t.session.prompts.open[0].run.exit_code = Some(0);
    t.snapshot.reader.waiting = Waiting::OnlyForInput;
    t.show(">>> one\n>>> ");
    t.run();
    assert_eq!((t.ending(1).as_str(), t.typed().as_str()), ("Taken: interrupted", "one\r"));
}

#[test]
fn a_line_that_starts_an_agent_in_a_repl_has_completed_once_that_is_idle() {
    let mut t = Terminal::reading("repl", "> ");
    t.snapshot.line_discipline.canonical = true;
    t.send("agent");
    t.report("session.start", None);
    t.run();
    assert_eq!(t.waits_since(), "its command runs an agent");
    t.report("agent.idle", None);
    t.run();
    assert_eq!(t.ending(1), "Taken: completed");
}
