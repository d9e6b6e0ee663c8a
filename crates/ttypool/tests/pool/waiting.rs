//! `wait` and `events`.

use serde_json::{Value, json};

use crate::support::{Pool, Ran};
use crate::{each, lines_of, text};

#[test]
fn wait_exits_by_the_contract() {
    let pool = Pool::new();
    pool.start("fails", "exit 3");
    pool.start("passes", "true");
    pool.start("sleeps", "sleep 999");
    assert_eq!(pool.ok("terminal wait fails"), "local:fails exited 3\n");
    pool.run("terminal wait passes fails --exit-status").exits(3);
    pool.run("terminal wait sleeps --state running --timeout 0").exits(0);
    let late = pool.run("terminal wait passes sleeps --timeout 50ms --json").exits(7).json();
    assert_eq!((text(&late["kind"]), text(&late["target"])), ("terminal_wait", "local:sleeps"));
    assert_eq!(each(&late, "state"), json!(["exited", "running"]));
    assert_eq!(pool.json("terminal wait sleeps fails --any")["target"], "local:fails");
    pool.run("terminal wait nobody").exits(4);
}

#[test]
fn a_wait_for_a_terminal_that_is_removed_exits_4() {
    let pool = Pool::new();
    pool.finish("t", "true");
    let wait = pool.spawn("terminal wait t --state running");
    pool.until_connected(&wait);
    pool.ok("rm t");
    Ran::of(wait).exits(4);
}

#[test]
fn a_wait_for_a_line_ends_when_the_terminal_is_killed() {
    let pool = Pool::new();
    pool.start("t", "echo early; sleep 999");
    let wait = pool.spawn("terminal wait t --match never --json");
    pool.until_connected(&wait);
    pool.ok("kill t");
    assert_eq!(Ran::of(wait).exits(1).json()["code"], "no_match");
    assert_eq!(pool.expect("t", "^ear"), "early");
}

#[test]
fn a_match_is_found_in_a_flood_and_in_a_prompt() {
    let pool = Pool::new();
    pool.start("t", "seq 300000; printf 'Name: '; read _");
    assert_eq!(pool.expect("t", "^123456$"), "123456");
    assert_eq!(pool.expect("t", "Name: $"), "Name:");
}

#[test]
fn a_wait_since_a_send_skips_its_echoes() {
    // A shell that starts after the tty has echoed the line shows it a second time.
    for (echoes, script) in [(1, "exec bash --norc"), (2, "read _ < gate; exec bash --norc")] {
        let pool = Pool::with_gate();
        pool.shell("mkfifo slow").exits(0);
        pool.start("t", script);
        if echoes == 1 {
            pool.expect("t", "bash.*[$#]");
        }
        let since = |sent: Value| format!("t --since {}", text(&sent["cursor"]));
        let after_send = since(pool.json("terminal send t 'read _ < slow; echo DONE' --enter"));
        if echoes == 2 {
            pool.open_gate();
        }
        pool.expect("t", "bash.*echo DONE");
        pool.run(&format!("terminal wait {after_send} --match DONE --timeout 400ms")).exits(7);
        pool.shell("echo > slow").exits(0);
        assert_eq!(pool.expect(&after_send, "DONE"), "DONE");
        assert_eq!(pool.all("t").matches("echo DONE").count(), echoes);
        let later = since(pool.json("terminal send t true --enter"));
        pool.run(&format!("terminal wait {later} --match DONE --timeout 0")).exits(7);
    }
}

#[test]
fn events_are_numbered_filtered_and_replayed() {
    let pool = Pool::new();
    pool.finish("a", "exit 2");
    pool.finish("b", "true");
    pool.ok("terminal tag a k=v");
    pool.ok("rm b");
    let events = |flags: &str| -> Vec<Value> {
        let lines = pool.ok(&format!("terminal events --output ndjson --timeout 0 {flags}"));
        let brief = |e: Value| json!([e["seq"], e["target"], e["type"], e["data"]["exit_code"]]);
        lines.lines().map(|line| brief(serde_json::from_str(line).unwrap())).collect()
    };
    let all = [
        json!([1, "local:a", "created", null]),
        json!([2, "local:a", "state", 2]),
        json!([3, "local:b", "created", null]),
        json!([4, "local:b", "state", 0]),
        json!([5, "local:a", "metadata", 2]),
        json!([6, "local:b", "removed", 0]),
    ];
    assert_eq!(events("--since 0"), all);
    assert_eq!(events("--since 2 --count 2"), all[2..4]);
    assert_eq!(events("a --since 0 --type exited,metadata"), [all[1].clone(), all[4].clone()]);
    assert!(events("").is_empty());
}

#[test]
fn a_wait_and_an_event_stream_carry_on_when_the_daemon_is_killed() {
    let pool = Pool::with_gate();
    pool.start("t", "read _ < gate; echo the-line; exit 9");
    let waits = ["--exit-status", "--match the-line"]
        .map(|flags| pool.spawn(&format!("terminal wait t {flags}")));
    let mut stream = pool.spawn("terminal events --json --since 0 --count 3");
    let mut events =
        lines_of(&mut stream).map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(events.next().unwrap()["seq"], 1);
    waits.iter().for_each(|wait| pool.until_connected(wait));
    pool.kill_daemon();
    pool.ok("terminal tag t k=v");
    pool.kill_daemon();
    pool.open_gate();
    assert_eq!(
        events.map(|event| json!([event["seq"], event["type"]])).collect::<Value>(),
        json!([[2, "metadata"], [3, "state"]])
    );
    assert_eq!(waits.map(|wait| Ran::of(wait).code), [9, 0]);
    assert!(stream.wait().unwrap().success());
}
