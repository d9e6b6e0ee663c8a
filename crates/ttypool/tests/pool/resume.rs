//! Bringing agents and shells back, and transcripts that no hook names.

use serde_json::json;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::support::{Pool, Window, end_process};

impl Pool {
    /// Every process of the pool dies with no warning.
    pub fn reboot(&self) {
        let programs = crate::each(&self.json("ls"), "pid");
        self.kill_daemon();
        for pid in programs.as_array().unwrap().iter().map(|pid| pid.as_u64().unwrap() as u32) {
            end_process(process::lineage(pid).nth(1).unwrap().pid, Signal::KILL);
        }
    }
}

#[test]
fn resume_keeps_the_arguments_and_the_session_but_not_the_first_prompt() {
    let pool = Pool::with_session("--model big 'first prompt' --continue");
    pool.session(0, "send a second --wait");
    pool.session(5, "resume a");
    for _ in 0..2 {
        pool.session(0, "close a");
        assert_eq!(pool.session(0, "resume a")["status"], "idle");
    }
    let resumed = json!(["--model", "big", "--resume", pool.logged("a", "session")[0]]);
    assert_eq!(pool.logged("a", "start").as_array().unwrap()[1..], [resumed.clone(), resumed]);
    pool.session(0, "send a third --wait");
    let conversation = pool.ok("session read a --tail");
    assert!(conversation.contains("> second\n\nre: second\n\n> third\n\nre: third\n"));
    pool.finish("plain", "true");
    assert!(pool.run("session resume plain").exits(5).stderr.contains("no known agent"));
}

#[test]
fn an_agent_typed_into_a_shell_is_resumed_there() {
    let pool = Pool::with_fake_agent();
    pool.session(0, "open . --name a -- bash --norc");
    pool.session(0, "send a \"mkdir 'a b'; (cd 'a b' && claude --model big)\" --wait");
    pool.session(9, "send a die --wait");
    pool.session(0, "resume a");
    assert_eq!(pool.ok("session send a hello --wait"), "re: hello\n");
    let id = pool.logged("a b/a", "session")[0].take();
    assert_eq!(pool.logged("a b/a", "start")[1], json!(["--model", "big", "--resume", id]));
}

#[test]
fn restore_resumes_agents_reopens_shells_and_asks_about_the_rest() {
    let pool = Pool::with_session("--model big");
    pool.session(0, "send a hello --wait");
    pool.session(0, "open . --name shell -- bash --norc");
    pool.session(0, "send shell 'mkdir sub; cd sub' --wait");
    pool.start("task", "echo ran >> runs; echo started; cat");
    pool.expect("task", "started");
    pool.reboot();

    assert_eq!(
        crate::each(&pool.json("restore --dry-run"), "action"),
        json!(["resume", "reopen", "rerun"])
    );
    assert_eq!(crate::each(&pool.json("restore"), "restored"), json!([true, true, false]));
    assert_eq!(pool.ok("session send a again --wait"), "re: again\n");
    assert_eq!(
        pool.logged("a", "start")[1],
        json!(["--model", "big", "--resume", pool.logged("a", "session")[0]])
    );
    assert_eq!(pool.logged("a", "prompt"), json!(["hello", "again"]));
    assert!(pool.ok("session read a --tail").starts_with("> hello\n"));
    assert!(pool.ok("session send shell pwd --wait").ends_with("/work/sub\n"));

    let mut window = Window::open(pool.command("restore"), 200, 24);
    window.expect("[yes/no]");
    assert_eq!(pool.item("task")["state"], "lost");
    window.press("y\r");
    assert_eq!((window.exit_code(), pool.item("task")["state"].take()), (0, json!("running")));
}

#[test]
fn agents_with_no_hooks_are_matched_to_their_transcripts() {
    let pool = Pool::new();
    let file = r#"ready = '^ask>'
        draft = '^ask>(.*)'
        running = '^thinking'
        resume.args = ["--resume", "{id}"]
        [transcript]
        root = "~"
        files = "chats/*.jsonl"
        session = '([^/]+)\.jsonl$'
        on = [{ when = { user = '.' }, says.prompt = "{user}" }, { when = { bot = '.' }, says.reply = "{bot}" }]"#;
    pool.describe_agent("mine", file);
    pool.script(
        "mine",
        r#"mkdir -p chats; id=$TTYPOOL_TERMINAL_ID; echo "started with [$*]"
        while printf 'ask> ' && read -r line; do
            echo "{\"user\":\"$line\"}" >> chats/$id.jsonl; printf '\033[H\033[Jthinking\n'; sleep 0.3
            echo "{\"bot\":\"$id has done $line\"}" >> chats/$id.jsonl; printf '\033[H\033[J%s\n' "$id has done $line"
        done"#,
    );
    for name in ["a", "b"] {
        pool.session(0, &format!("open . --name {name} --template mine"));
    }
    for text in ["same", "more"] {
        pool.session(0, &format!("send a {text}"));
        pool.session(0, &format!("send b {text}"));
        let replies = crate::each(&pool.session(0, "wait a b"), "reply");
        assert_eq!(replies, json!([format!("a has done {text}"), format!("b has done {text}")]));
    }
    pool.session(0, "close b");
    assert!(
        crate::text(&pool.session(0, "resume b")["screen"]).contains("started with [--resume b]")
    );
}

#[test]
fn a_resumed_agent_has_the_config_directory_that_it_started_with() {
    for (started_with, resumed_from) in
        [("CLAUDE_CONFIG_DIR=/own", ""), ("", "CLAUDE_CONFIG_DIR=/other")]
    {
        let pool = Pool::new();
        let agent = ttypool_fake_agent::binary();
        let note = r#"echo "[$CLAUDE_CONFIG_DIR]" >> directories"#;
        pool.script("claude", &format!("{note}; exec {} \"$@\"", agent.display()));
        let open = "ttypool session open . --name a --template claude-code --prompt hello";
        pool.shell(&format!("{started_with} {open}; ttypool session wait a")).exits(0);
        pool.shell(&format!("ttypool session close a; {resumed_from} ttypool session resume a"))
            .exits(0);
        pool.reboot();
        pool.shell(&format!("{resumed_from} ttypool restore; ttypool session send a hi --wait"))
            .exits(0);
        let own = if started_with.is_empty() { "[]\n" } else { "[/own]\n" };
        assert_eq!(std::fs::read_to_string(pool.work.join("directories")).unwrap(), own.repeat(3));
    }
}
