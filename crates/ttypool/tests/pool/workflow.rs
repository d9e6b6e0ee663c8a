//! An agent's whole job, from looking at the pool to cleaning up.

use serde_json::json;

use crate::each;
use crate::support::{Pool, Window};

#[test]
fn an_agent_starts_tasks_collects_results_and_hands_over() {
    let pool = Pool::new();
    pool.script("go", "echo 'login_test.go:9: error: wrong password'; exit 1");
    pool.script("npm", "echo built");
    pool.ok("daemon status");
    assert_eq!(each(&pool.json("endpoint list"), "id"), json!(["local"]));
    let empty = pool.json("terminal list --all-endpoints");
    assert_eq!((&empty["items"], &empty["unreachable"]), (&json!([]), &json!([])));

    let tags = "--tag kind=task --tag agent=codex --tag project=shop --tag run=fix-login";
    for (task, command) in [("tests", "go test ./..."), ("build", "npm run build")] {
        let created = pool.json(&format!("terminal create --name fix-login-{task} {tags} --tag task={task} --cwd bin -- {command}"));
        assert_eq!(created["target"], format!("local:fix-login-{task}"));
    }
    pool.start(
        &format!("fix-login-server {tags}"),
        "echo READY; read answer; echo RECEIVED:$answer; exec sleep 999",
    );
    assert_eq!(
        pool.json("terminal wait local:fix-login-tests --state exited --timeout 30m")["exit_code"],
        1
    );
    pool.wait("fix-login-build");
    let running = pool.json("terminal list --tag kind=task --tag agent=codex --state running");
    assert_eq!(each(&running, "name"), json!(["fix-login-server"]));
    assert_eq!(pool.json("terminal capture local:fix-login-build --lines 200")["text"], "built");

    let mut window = Window::open(pool.command("terminal attach local:fix-login-server"), 80, 24);
    window.expect("READY");
    assert_eq!(pool.json("terminal capture local:fix-login-server --live")["text"], "READY");
    pool.json("terminal send local:fix-login-server --literal \"continue\" --enter");
    window.expect("RECEIVED:continue");
    pool.json("terminal send local:fix-login-server --key Ctrl-C");
    assert_eq!(window.exit_code(), 0);
    let events =
        pool.ok("terminal events local:fix-login-server --output ndjson --timeout 100ms --since 0");
    assert!(events.contains(r#""state":"running""#) && events.contains(r#""exit_code":130"#));

    let found = pool.ok("history search fix-login-tests \"error\" --fixed-strings --context 2");
    assert_eq!(found, "1:login_test.go:9: error: wrong password\n");
    pool.ok("config paths");
    pool.ok("config validate");
    pool.ok("daemon restart");
    assert_eq!(
        each(&pool.json("terminal list --tag kind=task --tag run=fix-login"), "exit_code"),
        json!([0, 130, 1])
    );
}
