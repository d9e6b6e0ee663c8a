//! The person's rules for approvals, and the log of answers.

use serde_json::{Value, json};

use crate::support::{Pool, eventually};
use crate::{each, text};

const RULES: &str = "[[policy]]\ncommand = 'cargo *'\ndecision = 'allow'\n\n[[policy]]\ncommand = 'rm *'\ndecision = 'deny'\n";

impl Pool {
    /// Has the agent in `a` ask to run a command.
    fn ask_to_run(&self, command: &str) -> Value {
        let payload = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        std::fs::write(self.work.join("a.request"), payload.to_string()).unwrap();
        self.run("session send a request --wait --json").json()
    }
}

#[test]
fn rules_answer_what_they_cover_and_every_answer_is_logged() {
    let pool = Pool::with_session("");
    pool.write_config(RULES);
    // Whoever waits is not told of a question that a rule answers.
    for command in ["cargo test", "cargo test; rm x"] {
        assert_eq!(pool.ask_to_run(command)["outcome"], "completed");
    }
    assert_eq!(pool.ask_to_run("cargo test | sh")["result"], "question");
    pool.run("session answer a No");
    pool.session(0, "wait a");
    assert_eq!(pool.ask_to_run("make")["result"], "question");
    pool.as_person("terminal send a --key Enter").exits(0);
    pool.session(0, "wait a");
    assert_eq!(pool.logged("a", "answer"), json!(["1. Yes", "2. No", "2. No", "1. Yes"]));

    eventually("all are logged", || pool.json("policy log")["items"][3].is_object());
    pool.kill_daemon();
    let log = pool.json("policy log");
    assert_eq!(each(&log, "by"), json!(["policy", "policy", "script", "user"]));
    assert_eq!(each(&log, "answer"), json!(["Yes", "No", "No", null]));
    assert_eq!(log["items"][1]["request"], "cargo test; rm x");
    assert!(text(&log["items"][1]["reason"]).ends_with("config.toml:5 denies `rm x`"));
    pool.session(0, "release a");
    assert_eq!(pool.json("policy log")["items"], json!([]));
}

#[test]
fn no_rule_answers_screen_text_or_a_released_terminal_and_a_bad_rule_allows_nothing() {
    let pool = Pool::with_session("");
    pool.write_config(&format!("{RULES}[[policy]]\ntool = '*'\ndecision = 'allow'\n"));
    pool.session(3, "send a ask --wait");
    pool.session(0, "answer a No");
    pool.session(0, "wait a");

    pool.write_config(&format!("{RULES}[[policy]]\ncomand = 'ls'\ndecision = 'allow'\n"));
    assert!(
        pool.run("policy test --command ls")
            .exits(2)
            .stderr
            .contains("config.toml:9: policy.comand: unknown key")
    );
    assert_eq!(pool.ask_to_run("cargo test")["result"], "question");
    pool.session(0, "release a");
    pool.write_config(RULES);
    assert_eq!(pool.json("policy test --tool Bash --command 'cargo test'")["decision"], "allow");
    pool.as_person("session answer a No").exits(0);
    assert_eq!(each(&pool.as_person("policy log --json").json(), "by"), json!(["script", "user"]));
}

#[test]
fn only_the_person_can_allow_a_request_always_and_only_for_its_project() {
    let pool = Pool::with_session("");
    pool.ask_to_run("make all");
    pool.session(8, "answer a --always");
    pool.as_person("session answer a --always").exits(0);
    pool.session(0, "wait a");
    assert_eq!(pool.ask_to_run("make all")["outcome"], "completed");
    assert_eq!(pool.json("policy test --command 'make all' --cwd /")["decision"], "ask");
    assert_eq!(pool.ask_to_run("make $X")["result"], "question");
    pool.as_person("session answer a --always").exits(5);
    assert_eq!(each(&pool.json("policy log"), "by"), json!(["user", "policy"]));
}

#[test]
fn a_denial_fits_widely_and_one_with_a_mistyped_name_is_an_error() {
    let pool = Pool::new();
    let config = |keys: &str| {
        let allowing = "[[policy]]\ntool = '*'\ndecision = 'allow'";
        pool.write_config(&format!("{allowing}\n[[policy]]\n{keys}\ndecision = 'deny'\n"));
    };
    for (keys, request) in [
        ("agent = 'claude'", "--agent claude-code --command ls"),
        ("command = 'git\u{a0}push *'", "--command 'ls > x; (A=1 git push)'"),
        ("path = 'src/secret/'", "--tool Edit --path src/secret/key"),
        ("path = '*.env'", "--tool Read --path src/.env"),
    ] {
        config(keys);
        assert_eq!(pool.json(&format!("policy test {request}"))["decision"], "deny", "{keys}");
    }
    for keys in ["agent = 'cluade'", "project = 'shpo'"] {
        config(keys);
        assert!(pool.run("policy test --command ls").exits(2).stderr.contains("config.toml:4"));
    }
}
