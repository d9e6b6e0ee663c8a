//! The faces over another agent, which speaks the Agent Client Protocol.

use serde_json::json;

use super::{Agent, assert_has};
use crate::support::{eventually, is_alive};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/acp-agent.sh");

fn in_the_pool() -> Agent {
    let agent = Agent::new();
    let opened =
        agent.json(&format!("session open . --name a --template agent -- --acp -- sh {SCRIPT}"));
    assert_eq!(opened["status"], "idle");
    agent
}

#[test]
fn its_replies_and_approvals_reach_the_pool_and_it_is_resumed() {
    let agent = in_the_pool();
    assert_eq!(agent.session("send a hello --wait", 0)["reply"], "Hello.");
    for (prompt, tool, request, option, reply) in [
        ("run", "Bash", "make all", "1", "Chose once."),
        ("edit", "Edit", "+new", "No", "Chose no."),
    ] {
        let asked =
            agent.session(&format!("send a {prompt} --wait"), 3)["question"]["requests"][0].take();
        assert_eq!(asked["tool"], tool);
        assert_has(asked["text"].as_str().unwrap(), &[request]);
        agent.run(&format!("session answer a {option}"));
        assert_eq!(agent.session("wait a", 0)["reply"], reply);
    }
    let pid = agent.pid_in("acp.pid");
    agent.ok("session close a");
    eventually("the agent has ended", || !is_alive(pid));
    agent.session("resume a", 0);
    assert_has(&agent.ok("terminal capture a"), &["Said before."]);
}

#[test]
fn one_that_dies_hangs_or_prints_junk_fails_its_turn_and_is_started_again() {
    let agent = in_the_pool();
    for (prompt, cause) in
        [("die", "3): out of luck"), ("junk", "no ACP: Loading…"), ("long", "MaxTokens")]
    {
        let ended = agent.session(&format!("send a {prompt} --wait"), 9);
        assert_eq!(ended["outcome"], json!("failed"));
        assert_has(ended["reason"].as_str().unwrap(), &[cause]);
    }
    let pid = agent.pid_in("acp.pid");
    agent.session("send a hang", 0);
    agent.run("session interrupt a");
    assert_eq!(agent.session("wait a", 9)["outcome"], "interrupted");
    eventually("the hung agent has been ended", || !is_alive(pid));
    assert_eq!(agent.session("send a hello --wait", 0)["reply"], "Hello.");
    assert_eq!(agent.read("acp.log").matches("session/load").count(), 3);
}

#[test]
fn a_prompt_waits_for_one_that_is_slow_to_start() {
    let agent = Agent::new();
    agent.write("slow", "");
    let open = "session open . --name a --template agent --prompt hello --timeout 3";
    agent.run(&format!("{open} -- --acp -- sh {SCRIPT}")).exits(7);
    assert_eq!(agent.ok("terminal capture a").trim(), "");
    std::fs::remove_file(agent.work.join("slow")).unwrap();
    assert_eq!(agent.session("wait a", 0)["reply"], "Hello.");
}

#[test]
fn with_no_terminal_a_request_is_denied_unless_all_are_allowed() {
    let agent = Agent::new();
    assert_eq!(agent.ok(&format!("agent run run '--acp=sh {SCRIPT}'")), "Chose no.\n");
    assert_eq!(agent.ok(&format!("agent run run -I '--acp=sh {SCRIPT}'")), "Chose once.\n");
    assert_has(&agent.run("agent --acp").exits(2).stderr, &["needs a whole command"]);
    assert_has(&agent.run("agent --acp -- absent").exits(1).stderr, &["cannot start absent"]);
    assert_has(&agent.run("agent --acp -- echo hi").exits(1).stderr, &["no ACP: hi"]);
}
