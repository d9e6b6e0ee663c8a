//! What the command line shows of a question or a result, and what an answer or a dismissal names.

use serde_json::{Value, json};

use crate::support::{Pool, eventually};
use crate::text;

impl Pool {
    /// Has the fake agent in `name` ask leave to use a tool, and returns the question.
    pub fn request(&self, name: &str, tool: &str, input: Value) -> Value {
        let payload = json!({"tool_name": tool, "tool_input": input});
        std::fs::write(self.work.join(format!("{name}.request")), payload.to_string()).unwrap();
        self.session(3, &format!("send {name} request --wait"))["question"].take()
    }
}

#[test]
fn a_request_is_given_whole_and_stays_out_of_lists_and_events() {
    let pool = Pool::with_session("");
    let command = format!("cat <<E\n{}E\nrm -f old.bak", "    an indented line\n".repeat(20_000));
    let asked = pool.request("a", "Bash", json!({"command": command}));
    assert!(asked["requests"][0]["text"] == command.as_str());
    pool.kill_daemon();
    assert!(pool.json("inbox")["items"][0]["question"] == asked);
    let inbox = pool.ok("inbox");
    assert_eq!(inbox.matches("\n        an indented line").count(), 20_000);
    assert!(inbox.ends_with("    rm -f old.bak\n      1. Yes\n      2. No\n"));
    assert!(pool.run("session read a").exits(3).stdout.contains("\nE\nrm -f old.bak\n"));
    assert!(pool.ok("ls --json").len() < 10_000);
    pool.ok("daemon stop");
    pool.shell("grep -l old.bak $TTYPOOL_HOME/registry.sqlite*").exits(1);
}

#[test]
fn an_answer_never_reaches_a_later_terminal_of_the_same_name() {
    let pool = Pool::with_say();
    let ids = [(); 2].map(|()| {
        pool.run("kill t");
        pool.run("rm t");
        pool.start("t", r#"say agent.needs-input '"state":{"text":"Deploy?"}'; exec cat"#);
        eventually("it asks", || pool.item("t")["agent"]["status"] == "needs-input");
        pool.item("t")["agent"]["question"]["id"].take()
    });
    pool.session(5, &format!("answer t --text yes --question {}", text(&ids[0])));
    assert_eq!(pool.all("t"), "");
}

#[test]
fn a_dismissal_takes_only_the_result_that_it_names() {
    let pool = Pool::with_session("");
    let [first, second] = ["one", "two"].map(|prompt| {
        pool.session(0, &format!("send a {prompt} --wait"));
        pool.json("inbox")["items"][0]["id"].take()
    });
    pool.run(&format!("inbox --dismiss a --item {first}")).exits(5);
    assert_eq!(pool.json("inbox")["items"][0]["id"], second);
    assert_eq!(pool.json(&format!("inbox --dismiss a --item {second}"))["items"], json!([]));
}

#[test]
fn own_words_go_to_the_option_that_takes_them() {
    let pool = Pool::with_session("");
    assert_eq!(
        pool.session(3, "send a choose --wait")["question"]["options"][1]["takes_text"],
        true
    );
    pool.session(0, "answer a --text teal");
    pool.session(0, "wait a");
    assert_eq!(pool.logged("a", "answer"), json!(["2. teal"]));
}

#[test]
fn a_turn_that_did_not_complete_is_a_failure_with_its_reason_everywhere() {
    let pool = Pool::with_session("");
    pool.ok("config set notifications.command 'cat >> \"$HOME/told\"'");
    let turns = [
        ("fail", "rate-limited", "API Error: 429"),
        ("error", "failed", "API Error: 500"),
        ("work", "interrupted", "it was stopped, or its request was refused"),
    ];
    for (prompt, outcome, reason) in turns {
        pool.session(0, &format!("send a {prompt}"));
        if prompt == "work" {
            pool.session(0, "interrupt a");
        }
        let session = pool.session(9, "wait a");
        let told = || std::fs::read_to_string(pool.work.join("told")).unwrap_or_default();
        eventually("the person is told", || told().contains(&format!(r#""body":"{reason}""#)));
        assert!(!told().contains("finished"), "{}", told());
        let item = pool.json("inbox")["items"][0].take();
        for view in [&session, &item, &pool.item("a")["agent"]] {
            assert_eq!((text(&view["outcome"]), text(&view["reason"])), (outcome, reason));
        }
        assert_eq!(item["status"], "failed");
        for shown in [pool.ok("inbox"), pool.ok("ls")] {
            assert!(shown.contains(outcome) && shown.contains(reason), "{shown}");
        }
    }
}
