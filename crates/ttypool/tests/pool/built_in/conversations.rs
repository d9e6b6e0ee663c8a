use std::time::Duration;

use serde_json::json;
use ttypool_mock_model::Step;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use super::{Agent, SHAPES, assert_each_has, assert_has};
use crate::support::{PATIENCE, Ran, eventually, is_alive};

const LONG_COMMAND: &str = "echo run >> runs; echo $$ > pid; sleep 99";

#[test]
fn a_call_cut_by_sigkill_is_interrupted_and_not_run_again() {
    for shape in SHAPES {
        let agent = Agent::with(shape, "");
        agent.model.on(
            "sleep",
            [Step::calls([LONG_COMMAND, "touch never"].map(|c| ("Bash", json!({"command": c}))))],
        );
        let mut child = agent.spawn("agent run -I sleep");
        let sleeper = agent.pid_in("pid");
        assert_has(&agent.run("agent run --resume last too").exits(5).stderr, &["another agent"]);
        child.kill().unwrap();
        child.wait().unwrap();
        eventually("its command has gone with it", || !is_alive(sleeper));
        assert_eq!(agent.ok("agent run -I --resume last next"), "Done.\n");
        assert_each_has(
            &agent.model.record().tool_results,
            &["was interrupted", "has not been run"],
        );
        assert_eq!((agent.read("runs"), agent.has("never")), ("run\n".into(), false));
    }
}

#[test]
fn ctrl_c_cancels_a_stream_a_tool_or_a_subagent() {
    for shape in SHAPES {
        let agent = Agent::with(shape, "");
        agent.model.on("stream", [Step::reply_slowly("word\n".repeat(6000), PATIENCE)]);
        agent.model.on("tool", [Step::shell(LONG_COMMAND)]);
        agent.model.on("delegate", [Step::call("Agent", json!({"prompt": "tool"}))]);
        for prompt in ["stream", "tool", "delegate"] {
            let mut child = agent.spawn(&format!("agent run -I {prompt}"));
            let mut lines = crate::lines_of(&mut child);
            let sleeper = (prompt != "stream").then(|| agent.pid_in("pid"));
            assert!(sleeper.is_some() || lines.next().unwrap().unwrap() == "word");
            process::signal(child.id(), Signal::INT).unwrap();
            assert_has(&agent.log_of(&Ran::of(child).exits(9)), &["status=cancelled"]);
            eventually("the command has ended", || !sleeper.is_some_and(is_alive));
            agent.write("pid", "");
            assert_eq!(agent.ok("agent run --resume last next"), "Done.\n");
            assert_has(
                &agent.last_request()["messages"].to_string(),
                &[if sleeper.is_some() { "interrupted" } else { "cut short" }],
            );
        }
    }
}

#[test]
fn compaction_starts_by_itself_near_the_windows_end() {
    for shape in SHAPES {
        let agent = Agent::with(shape, "context_window = 1000");
        agent.write("notes", "a line of the notes\n".repeat(200));
        agent.model.on(
            "study",
            [Step::calls([1, 2].map(|_| ("FileRead", json!({"file_path": "notes"}))))],
        );
        agent.model.on("A summary of our", [Step::reply("Went on.")]);
        let ran = agent.run("agent run 'study the notes'").exits(0);
        assert_eq!(ran.stdout, "Went on.\n");
        assert_has(&ran.stderr, &["Compacted"]);
        let sent = agent.last_request()["messages"].to_string();
        assert_has(&sent, &["Mock task", "study the notes"]);
        assert!(!sent.contains("a line of"));
        agent.feed("agent --resume last", b"/export all.txt\n/clear\n/export all.txt\n").exits(0);
        assert_has(
            &agent.read("all.txt"),
            &["» study the notes", "a line of the notes", "Went on."],
        );
    }
}

#[test]
fn a_prompt_too_long_makes_room_or_is_left_out() {
    for shape in SHAPES {
        let agent = Agent::with(shape, "");
        agent.model.be_strict(10_000);
        agent.model.on("first", [Step::reply_slowly("long ".repeat(3000), Duration::ZERO)]);
        let lines = format!("first\nsecond\n{}\nthird\n", "x".repeat(20_000));
        let ran = agent.feed("agent", lines.as_bytes()).exits(9);
        assert_has(&ran.stderr, &["Compacted", "does not fit", "hint: shorten the prompt"]);
        assert_eq!(ran.stdout.matches("Done.").count(), 2);
    }
}

#[test]
fn a_line_that_is_refused_as_a_prompt_fails_the_run() {
    let agent = Agent::new();
    let ran = agent.feed("agent", format!("{}\nnext\n", "x".repeat(2 << 20)).as_bytes()).exits(9);
    assert_has(&ran.stderr, &["over 1 MiB"]);
    assert_eq!(agent.model.record().prompts, ["next"]);
}

#[test]
fn slash_commands_work_on_lines_of_input() {
    let agent = Agent::new();
    let id = crate::text(&agent.json("agent run 'an earlier one'")["conversation"]).to_owned();
    let lines = format!(
        "\u{feff}/help\r\n\r\n/agents\n/MODE plan\n/tools\nhello\r\n/cost\n/context\n/compact the tests\n/status\n/nope\n\
         /clear\n/session list\n/session {}\n/etc/hosts is wrong\n/export\n/exit\nnever\n",
        &id[..8]
    );
    let ran = agent.feed("agent repl -I", lines.as_bytes()).exits(0);
    let shown = [
        "Approval is off",
        "/export [PATH]",
        "general-purpose (in use)",
        "now plan",
        "Last turn: 100 tokens in (0 cached), 10 out",
        "About 110 of 256000",
        "openai at http://127.0.0.1",
        "    an earlier one",
        "Wrote ",
    ];
    assert_has(&ran.stdout, &shown);
    assert!(ran.stdout.contains("FileRead") && !ran.stdout.contains("FileWrite"));
    assert_has(&ran.stderr, &["Compacted", "there is no command /nope"]);
    assert_eq!(agent.model.record().prompts, ["an earlier one", "hello", "/etc/hosts is wrong"]);
    assert_has(
        &agent.read(format!("ttypool-export-{id}.txt")),
        &["» an earlier one\n\nDone.\n\n» /etc/hosts"],
    );
    agent.run("agent run --resume ../config hello").exits(4);
}

#[test]
fn the_agents_files_in_format_1_open() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/agent-1");
    for shape in SHAPES {
        let agent = Agent::with(shape, "");
        let copy = format!(
            "cd \"$TTYPOOL_HOME\"; cp -R {fixture} agent; sed -i \"s|/srv/shop|$HOME|\" agent/security/*"
        );
        agent.shell(&copy).exits(0);
        let results =
            agent.results("--resume 0B7E6C1A", [("Bash", json!({"command": "echo allowed"}))]);
        assert_each_has(&results, &["stock.csv", "interrupted", "allowed"]);
        let sent = agent.last_request()["messages"].to_string();
        assert!(sent.contains("quinces") && !sent.contains("an old prompt"));
        // Anthropic would refuse thinking that was signed under other instructions.
        assert_eq!(sent.contains("Glob first."), shape == "openai");
        assert_eq!(agent.ok("agent projects"), format!("{}\n/srv/blog\n", agent.work.display()));

        agent.write("../home/agent/tui-sessions/new.json", r#"{"version": 2}"#);
        assert_has(
            &agent.run("agent run --resume new hello").exits(2).stderr,
            &["needs a newer ttypool"],
        );
    }
}

#[test]
fn the_last_conversation_is_never_another_directorys() {
    let agent = Agent::new();
    agent.write("other/file", "");
    agent.ok("agent run first");
    let ran = agent.run("agent run -C other --resume last next").exits(4);
    assert_has(&ran.stderr, &["there is no saved conversation in", "other"]);
    assert_eq!(agent.model.record().prompts, ["first"]);
}

#[test]
fn a_summary_that_is_cut_off_does_not_replace_the_past() {
    let agent = Agent::new();
    agent.ok("agent run 'remember quinces'");
    let cut = json!({"choices": [{"delta": {"content": "The user"}, "finish_reason": "length"}]});
    agent.model.interject(200, &[], super::events([cut]));
    let ran = agent.feed("agent --resume last", b"/compact\nnext\n");
    assert_has(&agent.last_request()["messages"].to_string(), &["remember quinces"]);
    assert_has(&ran.stderr, &["the summary was cut off"]);
}
