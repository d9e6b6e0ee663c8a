//! Sleep, the policy, forks and the reports, from the workbench.

use serde_json::json;

use crate::support::{Pool, eventually};

#[test]
fn an_agent_is_allowed_always_put_to_sleep_woken_and_forked() {
    let pool = Pool::with_session("");
    pool.ok("pane split --terminal a");
    let request = json!({"tool_name": "Bash", "tool_input": {"command": "cargo test"}});
    std::fs::write(pool.work.join("a.request"), request.to_string()).unwrap();
    pool.session(3, "send a request --wait");
    let used = json!({
        "type": "assistant", "sessionId": "s", "cwd": "/shop", "timestamp": jiff::Timestamp::now(),
        "message": {"id": "m", "model": "m", "usage": {"input_tokens": 7, "output_tokens": 5}},
    });
    std::fs::create_dir_all(pool.work.join(".claude/projects/p")).unwrap();
    std::fs::write(pool.work.join(".claude/projects/p/s.jsonl"), format!("{used}\n")).unwrap();
    let mut window = pool.workbench(100, 30);
    window.command("i");
    window.expect("cargo test");
    window.settle();
    window.press("a");
    eventually("it has a rule", || {
        pool.json("policy test --tool Bash --command 'cargo test'")["decision"] == "allow"
    });
    pool.session(0, "wait a");
    window.press("q");
    window.until(|window| !window.text().contains("Inbox"));

    for (command, shown) in
        [("approvals", "cargo test"), ("digest", "1 turn"), ("usage", "7 in · 5 out")]
    {
        window.command(&format!(":{command}\r"));
        window.expect(shown);
        window.press("\x1b");
        window.until(|window| !window.text().contains("narrow the list"));
    }
    window.command(":sleep\r");
    window.expect("asleep");
    window.press("hello");
    window.expect("hello");
    assert_eq!(pool.item("a")["asleep"], false);
    window.command(":fork\r\r");
    eventually("there is a fork", || pool.json("ls")["items"][1].is_object());
}
