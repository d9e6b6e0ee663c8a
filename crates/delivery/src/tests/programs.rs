//! Prompts for a shell or a REPL.

use ttypool_protocol::shell::{ShellMark, Step};

use super::*;

impl Terminal {
    fn reading(program: &str, screen: &str) -> Self {
        let mut t = Self::running(program);
        let is_shell = program == "bash";
        t.snapshot.reader = Reader { waiting: Waiting::OnlyForInput, pid: PID, is_shell };
        t.snapshot.state.modes.bracketed_paste = is_shell;
        t.show(screen);
        t
    }

    fn bash() -> Self {
        let mut t = Self::reading("bash", "$ ");
        t.mark(Step::Prompt, 1);
        t
    }

    fn mark(&mut self, step: Step, line: u64) {
        self.journal(Fact::Shell(ShellMark {
            step,
            position: Position::line(line),
            shell: Some(PID),
        }));
    }

    fn start_command(&mut self, text: &str) {
        self.send(text);
        assert_eq!(self.typed(), format!("{text}\r"));
        self.mark(Step::Start { command: Some(text.to_owned()) }, 2);
        self.show(&format!("$ {text}\n"));
        self.run();
    }

    fn finish_command(&mut self, screen: &str, exit_code: i32) {
        let line = screen.split('\n').count() as u64;
        self.mark(Step::Finish { exit_code: Some(exit_code) }, line);
        self.mark(Step::Prompt, line);
        self.snapshot.reader.waiting = Waiting::OnlyForInput;
        self.show(screen);
        self.run();
    }

    fn exit_code(&self) -> Option<i32> {
        self.prompt(1).ending.as_ref().unwrap().output.as_ref().unwrap().exit_code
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
