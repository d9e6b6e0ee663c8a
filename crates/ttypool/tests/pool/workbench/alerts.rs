//! Any program can call the person.

use serde_json::{Value, json};

use crate::each;
use crate::support::{Pool, eventually};

fn alerts(pool: &Pool) -> Value {
    each(&pool.json("inbox"), "alert")
}

#[test]
fn a_bell_and_a_notification_flag_their_tab_until_it_is_seen() {
    let pool = Pool::new();
    pool.start(
        "build",
        r"read _; printf '\a\a'; read _; printf '\033]777;notify;make;done\033\\'; cat",
    );
    pool.ok("pane focus build");
    pool.tabs("mine");
    let mut window = pool.workbench(120, 40);
    pool.ok("terminal send build --key Enter");
    ["1 build !", "build rang the bell"].iter().for_each(|text| window.expect(text));
    pool.ok("terminal send build --key Enter");
    window.expect("build sent a notification: make: done");
    pool.kill_daemon();
    assert_eq!(alerts(&pool), json!(["notification"]));
    window.expect("reconnecting");
    window.expect_gone("reconnecting");
    window.command("a");
    window.expect_gone("1 build !");
    assert_eq!(alerts(&pool), json!([]));
}

#[test]
fn a_line_editors_bell_is_no_call() {
    let pool = Pool::new();
    pool.start(
        "editor",
        r"stty raw -echo; echo ready; head -c1 >/dev/null; printf '\a\033]2;rung\a'; cat",
    );
    pool.expect("editor", "ready");
    pool.ok("terminal send editor --key Tab");
    eventually("it has rung", || pool.item("editor")["title"] == "rung");
    assert_eq!(alerts(&pool), json!([]));
}

#[test]
fn a_server_that_dies_calls_and_one_that_is_ended_does_not() {
    let pool = Pool::new();
    for name in [
        "killed --tag kind=server",
        "stopped --tag kind=server",
        "shown",
        "tagged --tag kind=server",
        "short",
    ] {
        pool.start(name, "echo up; read code; exit $code");
        pool.expect(name.split(' ').next().unwrap(), "up");
    }
    pool.ok("pane focus shown");
    pool.ok("kill killed");
    for (name, keys) in [
        ("stopped", "--key Ctrl-C"),
        ("short", "1 --enter"),
        ("shown", "1 --enter"),
        ("tagged", "0 --enter"),
    ] {
        pool.ok(&format!("terminal send {name} {keys}"));
        pool.wait(name);
    }
    assert_eq!(each(&pool.json("inbox"), "target"), json!(["local:shown", "local:tagged"]));
    assert!(pool.ok("inbox").contains("has died"));
}

#[test]
fn activity_and_silence_call_when_they_are_watched_for() {
    let pool = Pool::new();
    pool.tabs("mine logs");
    let mut window = pool.workbench(120, 40);
    window.expect("LOGS.");
    window.command("A\r");
    window.expect("(watched)");
    window.command("p");
    window.expect("MINE.");
    eventually("the output has called", || {
        pool.ok("terminal send logs more --enter");
        alerts(&pool) == json!(["activity"])
    });
    window.expect("2 logs !");

    pool.run("terminal watch logs --silence 1s").exits(2);
    pool.ok("terminal watch logs --silence 2s");
    pool.ok("inbox --dismiss");
    pool.kill_daemon();
    window.expect("logs has gone silent: It printed nothing for 2s");
    pool.ok("terminal watch logs --off");
    window.command("n");
    window.expect_focus("logs");
    window.expect_gone("(watched)");
}
