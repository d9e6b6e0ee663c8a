//! Whatever follows a terminal stays with it, when its name passes to another.

use serde_json::json;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::endpoints::Machines;
use crate::mcp_client::Mcp;
use crate::support::{Pool, Ran, end_process, eventually};
use crate::{lines_of, seq};

#[test]
fn a_run_into_a_slow_reader_keeps_its_own_lines_and_code() {
    let pool = Pool::new();
    let mut first = pool.spawn("terminal run --name b --replace -- sh -c 'seq 200000; exit 1'");
    let mut lines = lines_of(&mut first).map(|line| line.unwrap() + "\n");
    let start = lines.next().unwrap();
    pool.wait("b");
    pool.ok("daemon restart");
    assert_eq!(pool.ok("terminal run --name b --replace -- echo passed"), "passed\n");
    assert!(start + &lines.collect::<String>() == seq(1..=200_000));
    Ran::of(first).exits(1);
}

#[test]
fn runs_that_take_each_others_name_each_get_their_own_result() {
    let pool = Pool::new();
    // A run is refused while another of that name is still running, and then tries again.
    let script = r#"for n in $(seq 10 39); do (
        until ttypool terminal run --name b --replace -- sh -c "echo $n; exit $n" > out.$n 2>&1 || code=$?
            [ $code != 5 ]; do :; done
        echo $code >> out.$n
    ) & done; wait; for n in $(seq 10 39); do cat out.$n; done"#;
    let expected: String = (10..40).map(|number| format!("{number}\n{number}\n")).collect();
    assert_eq!(pool.shell(script).exits(0).stdout, expected);
}

#[test]
fn a_wait_that_asks_the_next_daemon_means_the_same_terminal() {
    let pool = Pool::with_gate();
    pool.start("b", "read _ < gate; exit 3");
    pool.start("gone", "exec cat");
    let waits = ["terminal wait b --exit-status", "terminal wait gone"].map(|line| {
        let child = pool.spawn(&format!("--json {line}"));
        pool.until_connected(&child);
        process::signal(child.id(), Signal::STOP).unwrap();
        child
    });
    pool.kill_daemon();
    pool.open_gate();
    pool.wait("b");
    pool.finish("b --replace", "true");
    pool.ok("kill gone");
    pool.ok("rm gone");
    pool.finish("gone", "true");
    let [terminal, removed] = waits.map(|child| {
        process::signal(child.id(), Signal::CONT).unwrap();
        Ran::of(child)
    });
    assert_eq!(terminal.exits(3).json()["target"], "local:b~1");
    assert!(removed.exits(4).stderr.contains("local:gone was removed"));
}

#[test]
fn a_prompt_that_is_sent_again_does_not_reach_a_later_session_of_that_name() {
    let pool = Pool::with_session("");
    let sending = pool.spawn("--json session send a work --wait");
    eventually("it has the prompt", || pool.logged("a", "prompt") == json!(["work"]));
    process::signal(sending.id(), Signal::STOP).unwrap();
    pool.kill_daemon();
    pool.session(0, "close a");
    pool.session(0, "open . --name a --replace --template claude-code");
    pool.end_work();
    process::signal(sending.id(), Signal::CONT).unwrap();
    assert_eq!(Ran::of(sending).exits(9).json()["target"], "local:a~1");
    assert_eq!(pool.logged("a", "prompt"), json!(["work"]));
}

#[test]
fn a_wait_that_rides_out_a_dropped_link_means_the_same_terminal() {
    let machines = Machines::new();
    let Machines { near, far } = &machines;
    far.shell("mkfifo gate").exits(0);
    let mut run = near
        .spawn("terminal run --endpoint box --name b -- sh -c 'echo up; read _ < gate; exit 3'");
    let mut printed = lines_of(&mut run);
    assert_eq!(printed.next().unwrap().unwrap(), "up");
    let waiting = near.spawn("terminal wait box:b --exit-status");
    near.until_connected(&waiting);
    // The link keeps the order of its requests, so by this answer the wait has arrived.
    near.item("box:b");
    near.item("box:b");

    near.shell("mv bin/far working").exits(0);
    near.script("far", "exit 1");
    end_process(machines.carrier(), Signal::KILL);
    far.open_gate();
    far.wait("b");
    far.finish("b --replace", "echo passed");
    near.shell("mv working bin/far").exits(0);
    Ran::of(waiting).exits(3);
    assert_eq!(printed.count(), 0);
    Ran::of(run).exits(3);
}

#[test]
fn the_last_terminal_of_an_mcp_client_stays_its_own() {
    let pool = Pool::new();
    let mut mcp = Mcp::connect(&pool, "agent");
    let created = mcp.ok("create_terminal", json!({"name": "b", "command": "echo mine"}));
    pool.wait("b");
    pool.finish("b --replace", "echo theirs");
    for target in [&json!("last"), &created["uid"]] {
        assert_eq!(mcp.ok("capture_terminal", json!({"target": target}))["text"], "mine");
    }
}
