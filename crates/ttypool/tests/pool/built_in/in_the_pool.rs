use serde_json::{Value, json};
use ttypool_mock_model::{Step, TodoStatus};
use ttypool_os::signals::Signal;

use super::{Agent, assert_each_has, assert_has};
use crate::support::{PATIENCE, end_process, eventually};

impl Agent {
    #[track_caller]
    pub(super) fn session(&self, line: &str, code: i32) -> Value {
        self.run(&format!("--json session {line} --timeout {}", PATIENCE.as_secs()))
            .exits(code)
            .json()
    }
}

#[test]
fn it_reports_questions_progress_and_replies() {
    for face in ["", "-- repl"] {
        let agent = Agent::new();
        let todos = Step::todos(&[("Look", TodoStatus::Completed), ("Fix", TodoStatus::Pending)]);
        let ask = || Step::ask("Which?", &["Tea", "Milk"]);
        agent.model.on(
            "go",
            [todos, Step::shell("touch login"), ask(), ask(), Step::reply("**All** done.")],
        );
        // Its template needs no ttypool on PATH.
        std::fs::remove_file(agent.work.join("bin/ttypool")).unwrap();
        assert_eq!(
            agent.json(&format!("session open . --name a --template agent {face}"))["status"],
            "idle"
        );

        let question = agent.session("send a go --wait", 3)["question"].take();
        assert_eq!(
            (&question["kind"], &question["text"]),
            (&json!("approval"), &json!("Run touch login?"))
        );
        let status = agent.item("a")["agent"].take();
        assert_eq!(
            (&status["name"], &status["progress"]),
            (&json!("agent"), &json!({"done": 1, "total": 2}))
        );
        agent.run("session answer a 1");
        assert_eq!(agent.session("wait a", 3)["question"]["options"][1]["label"], "Milk");
        agent.run("session answer a Milk");
        agent.session("wait a", 3);
        agent.run("session answer a Something --text water");
        let ended = agent.session("wait a", 0);
        assert_eq!(
            (&ended["outcome"], &ended["reply"]),
            (&json!("completed"), &json!("**All** done."))
        );
        assert_each_has(
            &agent.model.record().tool_results[1..],
            &["exit_code: 0", "Which? Milk", "Which? water"],
        );
        assert!(!agent.home.join("agent/security").exists());

        agent.session("send a go --wait", 3);
        assert_eq!(agent.json("session interrupt a")["outcome"], "interrupted");
    }
}

#[test]
fn it_reports_how_a_turn_ended_and_is_resumed() {
    let agent = Agent::with("anthropic", "max_retries = 0");
    agent.model.on("sleep", [Step::shell("echo $$ > pid; sleep 99")]);
    agent.model.on("limit", [Step::fail(429)]);
    agent.write("sub/file", "");
    agent.ok("session open . --name a --template agent -- -I -C sub --model other");
    assert_eq!(agent.session("send a limit --wait", 9)["outcome"], "rate-limited");
    for outcome in ["interrupted", "died"] {
        agent.write("sub/pid", "");
        agent.session("send a sleep", 0);
        agent.pid_in("sub/pid");
        match outcome {
            "died" => end_process(crate::pid(&agent.item("a")), Signal::KILL),
            _ => drop(agent.ok("session interrupt a")),
        }
        assert_eq!(agent.session("wait a", 9)["outcome"], outcome);
    }
    agent.session("resume a", 0);
    assert_eq!(agent.session("send a next --wait", 0)["reply"], "Done.");
    assert_has(
        &agent.last_request().to_string(),
        &["\"model\":\"other\"", "work/sub", "limit", "was interrupted"],
    );
}

#[test]
fn in_a_shell_its_status_ends_with_its_process() {
    let agent = Agent::new();
    agent.model.on("sleep", [Step::shell("echo $PPID > pid; sleep 99")]);
    agent.start("a", "ttypool agent repl; read _; ttypool agent run -I sleep; read _");
    agent.expect("a", "for shortcuts");
    agent.ok("terminal send a --key Ctrl-D");
    eventually("it is forgotten", || agent.item("a")["agent"].is_null());
    agent.ok("terminal send a --key Enter");
    end_process(agent.pid_in("pid"), Signal::KILL);
    eventually("its death is known", || agent.item("a")["agent"]["status"] == "unresolved-stop");
}

#[test]
fn long_work_goes_into_terminals_that_outlive_it() {
    let agent = Agent::new();
    agent.model.on("review", [Step::reply("Looks fine.")]);
    let calls = [
        ("create_terminal", json!({"name": "server", "command": "echo listening; sleep 99"})),
        ("wait_terminal", json!({"targets": ["server"], "match": "listening"})),
        ("Agent", json!({"prompt": "review", "agent_type": "explore", "run_in_background": true})),
        ("wait_for_idle", json!({"targets": ["last"]})),
    ];
    assert_each_has(
        &agent.results("-I", calls),
        &["local:server", "listening", "\"session\"", "Looks fine."],
    );
    let server = agent.item("server");
    assert_eq!((&server["state"], &server["opened_by"]), (&json!("running"), &json!("agent")));
}

#[test]
fn the_inbox_shows_all_of_a_command_and_the_diff_of_a_write() {
    let agent = Agent::new();
    let command = format!("echo {} && rm -f old.bak", "x".repeat(480));
    let write =
        Step::calls([("FileWrite", json!({"file_path": "a.py", "content": "if a:\n    b\n"}))]);
    agent.model.on("go", [Step::shell(&command), write, Step::reply("Done.")]);
    agent.ok("session open . --name a --template agent");
    assert_eq!(agent.session("send a go --wait", 3)["question"]["requests"][0]["text"], command);
    let mut window = agent.workbench(80, 24);
    window.command("i");
    ["rm -f old.bak", "1-9 answer"].iter().for_each(|text| window.expect(text));
    window.press("3");
    window.expect("+    b");
    assert_eq!(window.text().matches("Yes, once").count(), 1, "{}", window.text());
}
