//! A prompt as a transaction, with the fake agent of `testing/fake-agent`.

use serde_json::{Value, json};

use crate::support::{Pool, Ran, Window, eventually};

impl Pool {
    pub fn with_fake_agent() -> Self {
        let pool = Self::new();
        std::os::unix::fs::symlink(ttypool_fake_agent::binary(), pool.work.join("bin/claude"))
            .unwrap();
        pool
    }

    /// With the fake agent ready in the session `a`.
    pub fn with_session(arguments: &str) -> Self {
        let pool = Self::with_fake_agent();
        pool.session(0, &format!("open . --name a --template claude-code -- {arguments}"));
        pool
    }

    #[track_caller]
    pub fn session(&self, code: i32, line: &str) -> Value {
        self.run(&format!("--json session {line}")).exits(code).json()
    }

    /// The values of `key` in what the fake agent in `name` has logged.
    pub fn logged(&self, name: &str, key: &str) -> Value {
        let log =
            std::fs::read_to_string(self.work.join(format!("{name}.log"))).unwrap_or_default();
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter_map(|entry| entry.get(key).cloned()).collect()
    }

    /// It must come before the daemon starts.
    pub fn describe_agent(&self, name: &str, file: &str) {
        let dir = self.home.join("agents").join(name);
        std::fs::create_dir_all(&dir).unwrap();
        std::fs::write(dir.join("agent.toml"), file).unwrap();
    }

    pub fn end_work(&self) {
        std::fs::write(self.work.join("go"), "").unwrap();
    }
}

#[test]
fn the_text_arrives_exactly_and_gets_its_own_reply() {
    let pool = Pool::with_session("");
    let long =
        format!("{}\n\n  indented\tand 日本語\n{}", "x".repeat(2000), "a line\n".repeat(300));
    let texts =
        ["hello", "ends in \\", "ask.rs is by @name", "- a dash, $(no) `shell`", long.trim_end()];
    for text in texts {
        let sent =
            pool.feed("session send a --stdin --wait --json", text.as_bytes()).exits(0).json();
        assert_eq!(
            (&sent["outcome"], &sent["reply"]),
            (&json!("completed"), &json!(format!("re: {text}")))
        );
    }
    assert_eq!(pool.logged("a", "prompt"), json!(texts));
    assert_eq!(pool.ok("session send a again --wait"), "re: again\n");
    assert_eq!(pool.ok("session wait last"), "re: again\n");
}

#[test]
fn bad_prompts_type_nothing_and_controls_cannot_end_the_paste() {
    let pool = Pool::with_session("");
    for (text, cause) in
        [("", "empty"), (" \n", "empty"), ("!rm x", "--command"), (" /clear", "--command")]
    {
        assert!(
            pool.feed("session send a --stdin", text.as_bytes()).exits(2).stderr.contains(cause)
        );
    }
    assert!(
        pool.feed("session send a --stdin", &[b'x'; 300_000]).exits(2).stderr.contains("256 KiB")
    );
    assert!(pool.feed("session send a --stdin", b"\xff").exits(2).stderr.contains("UTF-8"));
    pool.feed("session send a --stdin --wait", "\u{feff}a\x1b[201~\rb\x03\r\nc\r\n".as_bytes())
        .exits(0);
    pool.session(0, "send a '!meant' --command --wait");
    assert_eq!(pool.logged("a", "prompt"), json!(["a␛[201~\nb␃\nc", "!meant"]));
}

#[test]
fn a_bad_open_makes_no_terminal() {
    let pool = Pool::with_fake_agent();
    let causes = [
        (". --template nope", "the templates are agent, claude-code, "),
        ("missing --template claude", "cannot start in missing"),
        (". --template droid", "\"droid\" was not found"),
        (". --template claude --prompt ''", "empty"),
    ];
    for (line, cause) in causes {
        assert!(
            pool.run(&format!("session open {line}")).exits(2).stderr.contains(cause),
            "{line}"
        );
    }
    assert_eq!(pool.json("ls")["items"], json!([]));
}

#[test]
fn a_prompt_is_refused_at_a_dialog_which_is_answered_once() {
    let pool = Pool::with_session("");
    let asked = pool.session(3, "send a ask --wait");
    let options = json!([{"index": 1, "label": "Yes"}, {"index": 2, "label": "No"}]);
    assert_eq!(
        (&asked["status"], &asked["question"]["options"]),
        (&json!("needs-input"), &options)
    );
    assert_eq!(pool.session(3, "send a 'no, please do not'")["prompt"]["delivery"], "not-sent");
    assert!(pool.run("session read a").exits(3).stdout.contains("  2. No\n"));
    assert!(pool.run("session answer a 3").exits(2).stderr.contains("1 \"Yes\", 2 \"No\""));
    pool.session(2, "answer a --text hello");
    let id = crate::text(&asked["question"]["id"]);
    pool.session(0, &format!("answer a no --question {id}"));
    assert_eq!(pool.session(0, "wait a")["reply"], "re: ask");
    pool.session(5, "answer a 1");

    // The next dialog has the same words, and another id.
    pool.session(3, "send a ask --wait");
    pool.session(5, &format!("answer a 1 --question {id}"));
    pool.session(0, "answer a --keys Down,Up,Enter");
    pool.session(0, "wait a");
    assert_eq!(pool.logged("a", "answer"), json!(["2. No", "1. Yes"]));
    assert_eq!(
        (pool.logged("a", "in_dialog"), pool.logged("a", "prompt")),
        (json!([]), json!(["ask", "ask"]))
    );
}

#[test]
fn a_new_dialog_is_given_time_and_an_answer_that_it_ignores_exits_3() {
    let pool = Pool::with_session("--deaf 300");
    pool.session(3, "send a ask --wait");
    pool.session(0, "answer a Yes");
    assert_eq!(pool.logged("a", "answer"), json!(["1. Yes"]));

    pool.session(0, "open . --name b --template claude-code -- --deaf 600000");
    pool.session(3, "send b ask --wait");
    assert_eq!(pool.session(3, "answer b Yes")["question"]["text"], "Do you want to proceed?");
}

#[test]
fn a_choice_that_is_ticked_as_its_dialog_goes_is_no_new_question() {
    let pool = Pool::with_session("--linger 300");
    pool.session(3, "send a ask --wait");
    assert_eq!(pool.session(0, "answer a No")["question"], Value::Null);
}

#[test]
fn an_option_that_takes_no_bare_enter_is_chosen_with_escape() {
    let pool = Pool::with_fake_agent();
    pool.describe_agent("claude-code", "typing.escape_option = '^No'");
    pool.session(0, "open . --name a --template claude-code");
    for option in ["No", "Yes"] {
        pool.session(3, "send a ask --wait");
        pool.session(0, &format!("answer a {option}"));
        pool.session(0, "wait a");
    }
    assert_eq!(pool.logged("a", "answer"), json!(["Escape", "1. Yes"]));
}

#[test]
fn an_interrupt_at_a_dialog_stops_an_agent_that_escape_alone_would_not() {
    let pool = Pool::with_fake_agent();
    pool.describe_agent("claude-code", "typing.interrupt_at_dialog = ['Escape', 'Escape']");
    pool.session(0, "open . --name a --template claude-code -- --deaf 300");
    pool.session(3, "send a 'ask and work' --wait");
    assert_eq!(pool.session(0, "interrupt a")["outcome"], "interrupted");
}

#[test]
fn a_refusal_interrupts_the_turn_unless_a_reply_follows() {
    let pool = Pool::new();
    pool.script(
        "opencode",
        r#"say() { echo "$2" | ttypool ipc agent-event --adapter=opencode $1; }
        while echo 'ctrl+p commands' && read -r line; do
            say session.status '{"status":{"type":"busy"}}'
            say permission.replied '{"reply":"reject"}'
            [ $line = stop ] || say message.part.updated '{"part":{"text":"Then not.","time":{"end":1}}}'
            say session.status '{"status":{"type":"idle"}}'
        done"#,
    );
    pool.session(0, "open . --name a --template opencode");
    assert_eq!(pool.session(9, "send a stop --wait")["outcome"], "interrupted");
    assert_eq!(pool.session(0, "send a proceed --wait")["reply"], "Then not.");
}

#[test]
fn history_has_a_reply_that_the_transcript_gets_late() {
    let pool = Pool::with_session("--transcript 500");
    pool.session(0, "send a first --wait");
    assert_eq!(pool.ok("session read a --tail"), "> first\n\nre: first\n");
    pool.session(0, "send a 'lines 50' --wait");
    assert_eq!(crate::each(&pool.json("history search a '^line 1$'"), "text"), json!(["line 1"]));
}

#[test]
fn a_dialog_between_paste_and_enter_gets_no_enter() {
    let pool = Pool::with_session("--ambush");
    assert_eq!(pool.session(3, "send a 'first\nprompt' --id k")["prompt"]["delivery"], "not-sent");
    assert_eq!(pool.logged("a", "answer"), json!([]));
    pool.session(0, "answer a No");
    assert_eq!(pool.session(0, "send a second --id k --wait")["reply"], "re: second");
    assert_eq!(
        (pool.logged("a", "in_dialog"), pool.logged("a", "prompt")),
        (json!([]), json!(["second"]))
    );
}

#[test]
fn a_first_prompt_waits_out_a_trust_dialog_and_lands_once_even_if_sent_again() {
    let pool = Pool::with_fake_agent();
    let opened = pool.session(3, "open . --name a --template claude --prompt hello -- --trust");
    assert_eq!(opened["prompt"]["delivery"], "queued");
    assert_eq!(opened["question"]["options"][0]["label"], "No, exit");
    pool.session(0, "answer a 'Yes, I trust this folder'");
    assert_eq!(pool.session(0, "send a hello --wait")["reply"], "re: hello");
    assert_eq!(pool.logged("a", "prompt"), json!(["hello"]));
    pool.session(0, "send a hello --wait");
    assert_eq!(pool.logged("a", "prompt"), json!(["hello", "hello"]));
}

#[test]
fn a_persons_draft_is_never_touched() {
    let pool = Pool::with_session("");
    let mut window = Window::open(pool.command("attach a"), 120, 40);
    window.expect("Try something");
    window.press("abc");
    window.expect("❯ abc");
    assert!(
        pool.run("session send a xyz --timeout 1").exits(5).stderr.contains("someone has typed")
    );
    pool.session(5, "send a xyz");
    let held = pool.spawn("session send a later --wait");
    window.press("d\r");
    assert_eq!(Ran::of(held).exits(0).stdout, "re: later\n");
    assert_eq!(pool.logged("a", "prompt"), json!(["abcd", "later"]));
}

#[test]
fn an_enter_that_is_ignored_is_pressed_again_and_submits_once() {
    let pool = Pool::with_session("--guard 1000");
    assert_eq!(pool.ok("session send a hello --wait"), "re: hello\n");
    assert_eq!(pool.logged("a", "prompt"), json!(["hello"]));
}

#[test]
fn an_agent_that_shows_nothing_for_8_s_gets_nothing_more() {
    let pool = Pool::with_session("");
    pool.session(0, "send a 'freeze 8000' --wait");
    // A second Enter would have been read by this dialog.
    pool.session(3, "send a ask --wait");
    let log = ["prompt", "cleared", "answer"].map(|key| pool.logged("a", key));
    assert_eq!(log, [json!(["freeze 8000", "ask"]), json!([]), json!([])]);
}

#[test]
fn a_prompt_of_which_nothing_comes_is_unconfirmed() {
    let pool = Pool::with_session("");
    assert_eq!(pool.session(9, "send a 'freeze 900000'")["outcome"], "unconfirmed");
}

#[test]
fn prompts_queue_behind_a_turn_and_each_sender_gets_its_own_reply() {
    let pool = Pool::with_session("");
    pool.session(0, "send a work");
    assert_eq!(pool.session(7, "wait a --timeout 100ms")["status"], "running");
    let from =
        |name: &str, line: &str| pool.command(line).env("TTYPOOL_CALLER", name).spawn().unwrap();
    assert_eq!(
        Ran::of(from("one", "session send a one --json")).json()["prompt"]["delivery"],
        "queued"
    );
    let senders = ["two", "three"].map(|text| pool.spawn(&format!("session send a {text} --wait")));
    pool.kill_daemon();
    pool.end_work();
    assert_eq!(senders.map(|sender| Ran::of(sender).exits(0).stdout), ["re: two\n", "re: three\n"]);
    assert_eq!(Ran::of(from("one", "session wait a")).exits(0).stdout, "re: one\n");
    assert_eq!(
        (pool.logged("a", "in_turn"), pool.logged("a", "prompt")[1].take()),
        (json!([]), json!("one"))
    );
}

#[test]
fn the_persons_wait_is_for_the_prompt_that_they_piped_in() {
    let pool = Pool::with_session("");
    let as_person = |line: &str| Window::open(pool.command(line), 80, 24);
    assert_eq!(as_person("session send a typed --wait").exit_code(), 0);
    pool.ok("session send a piped --wait");
    as_person("session wait a").expect("re: piped");
}

#[test]
fn a_retry_with_the_same_id_sends_nothing_twice() {
    let pool = Pool::with_session("");
    let racers = [(); 3].map(|()| pool.spawn("session send a once --id k --wait"));
    racers.into_iter().for_each(|racer| assert_eq!(Ran::of(racer).exits(0).stdout, "re: once\n"));
    pool.session(0, "send a other --wait");
    pool.kill_daemon();
    assert_eq!(pool.ok("session send a once --id k --wait"), "re: once\n");
    assert_eq!(pool.ok("session wait a --id k"), "re: once\n");
    pool.session(5, "send a different --id k");
    pool.session(4, "wait a --id unused");
    assert_eq!(pool.logged("a", "prompt"), json!(["once", "other"]));
}

#[test]
fn each_way_that_a_turn_ends_is_its_outcome() {
    let pool = Pool::with_session("");
    assert_eq!(pool.session(9, "send a fail --wait")["outcome"], "rate-limited");
    pool.session(0, "send a work");
    assert_eq!(pool.session(0, "interrupt a")["outcome"], "interrupted");
    assert_eq!(pool.session(9, "wait a")["outcome"], "interrupted");
    // The interrupted prompt is back in the box, and is not the person's.
    pool.session(0, "send a 'work again'");
    pool.session(0, "send a die");
    pool.session(0, "send a never --id last");
    pool.end_work();
    let unsent = pool.session(9, "wait a");
    assert_eq!(
        (&unsent["outcome"], &unsent["prompt"]["delivery"]),
        (&json!("died"), &json!("not-sent"))
    );
    assert_eq!(pool.logged("a", "prompt"), json!(["fail", "work", "work again", "die"]));
    pool.session(5, "send a more");
}

#[test]
fn a_long_reply_is_whole_and_the_conversation_outlives_the_agent() {
    let pool = Pool::with_session("");
    let before = pool.session(0, "send a hello --wait");
    let lines: String = (1..=300).map(|line| format!("line {line}\n")).collect();
    assert_eq!(pool.ok("session send a 'lines 300' --wait"), lines);
    let new = format!("> lines 300\n\nBash\ntool output\n\n{lines}");
    assert_eq!(pool.ok(&format!("session read a --since {}", crate::text(&before["cursor"]))), new);
    assert_eq!(pool.ok("session read a --tail --lines 2"), "line 299\nline 300\n");
    assert_eq!(
        crate::each(&pool.json("history search a '^line (1|300)$'"), "text"),
        json!(["line 1", "line 300"])
    );
    assert_eq!(pool.session(0, "send a /exit --command --wait")["outcome"], "completed");
    pool.wait("a");
    pool.kill_daemon();
    assert_eq!(
        pool.ok("session read a --tail --lines 999"),
        format!("> hello\n\nre: hello\n\n{new}")
    );
    assert_eq!(
        crate::each(&pool.json("history search 'tool output'"), "target"),
        json!(["local:a"])
    );
}

#[test]
fn a_prompt_never_reaches_the_shell_that_an_agent_has_left() {
    let pool = Pool::with_fake_agent();
    pool.session(0, "open . --name a -- bash --norc");
    pool.session(0, "send a claude --wait");
    pool.session(0, "send a work");
    pool.session(0, "send a die");
    pool.session(0, "send a 'touch queued'");
    pool.end_work();
    assert_eq!(pool.session(9, "wait a")["prompt"]["delivery"], "not-sent");
    assert!(pool.run("session send a 'touch later'").exits(5).stderr.contains("no agent any more"));
    pool.session(0, "send a 'touch meant' --command");
    eventually("the shell has run it", || pool.work.join("meant").exists());
    assert!(!pool.work.join("queued").exists() && !pool.work.join("later").exists());
}
