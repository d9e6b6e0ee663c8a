//! Names, tags, killing, restarting and removing.

use serde_json::json;

use crate::support::{Pool, Ran, end_process, is_alive};
use crate::{each, pid, text};

#[test]
fn an_item_has_the_contracts_fields() {
    let pool = Pool::new();
    pool.start("t --tag kind=task", "printf '\\033]2;hello\\007%s\\n' $$; kill -TERM $$");
    pool.wait("t");
    let mut item = pool.item("t");
    assert_eq!(format!("{}\n", item["pid"].take()), pool.all("t"));
    for time in ["created_at", "last_output_at", "exited_at"] {
        assert!(text(&item[time]).ends_with('Z'));
        text(&item[time].take()).parse::<jiff::Timestamp>().unwrap();
    }
    assert_eq!(item["command"].take()[0], "sh");
    item["opened_by"].take();
    item.as_object_mut().unwrap().retain(|name, value| !value.is_null() || name == "agent");
    let expected = json!({
        "target": "local:t", "endpoint_id": "local", "terminal_id": "t", "name": "t", "cwd": pool.work,
        "tags": {"kind": "task"}, "state": "exited", "cols": 120, "rows": 40, "exit_code": 143, "signal": 15,
        "control": "shared", "agent": null, "title": "hello", "asleep": false,
    });
    assert_eq!(item, expected);
}

#[test]
fn any_name_works_in_a_deep_home_and_none_becomes_a_path() {
    let pool = Pool::at(&"d".repeat(200));
    for name in [&"n".repeat(100), "AI: fix failing test", "../../escape", "/", "local:x", "é 日本"]
    {
        assert_eq!(
            pool.ok(&format!("new --name '{name}' -- echo hello")),
            format!("local:{name}\n")
        );
        pool.wait(&format!("'local:{name}'"));
        assert_eq!(pool.all(&format!("'local:{name}'")), "hello\n");
    }
    assert_eq!(pool.item("'AI: fix failing test'")["state"], "exited");
    for entry in std::fs::read_dir(pool.home.join("terminals")).unwrap() {
        assert!(
            entry.unwrap().file_name().to_str().unwrap().chars().all(|c| c.is_ascii_hexdigit())
        );
    }
    // The short way to the sockets may be cleaned away at any time.
    pool.start("live", "cat");
    let socket = std::path::PathBuf::from(text(&pool.json("config paths")["socket"]));
    std::fs::remove_file(socket.parent().unwrap()).unwrap();
    pool.ok("terminal send live hello --enter");
}

#[test]
fn escapes_in_a_name_tag_or_title_are_shown_as_text() {
    let pool = Pool::new();
    pool.start(
        "'n\x1b[31m' --tag 'k=\x1b]0;x\x07\u{9b}'",
        "printf '\\033]2;a\\302\\233b\\007hit\\n' # \x1b[2J",
    );
    pool.wait("'n\x1b[31m'");
    let commands = [
        "ls",
        "terminal show 'n\x1b[31m'",
        "terminal events --since 0 --timeout 0",
        "history search hit",
        "doctor",
        "new --name 'n\x1b[31m'",
    ];
    for command in commands {
        let Ran { stdout, stderr, .. } = pool.run(command);
        let shown = stdout + &stderr;
        assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
        assert!(shown.contains("n\\e[31m") || shown.contains("n\\u{1b}[31m"), "{shown}");
    }
}

#[test]
fn a_rename_keeps_the_id_and_replace_keeps_the_old_record() {
    let pool = Pool::new();
    pool.finish("job", "echo first");
    let cursor = pool.json("terminal capture job")["cursor"].take();
    pool.run("new --name job --replace -- no-such-program").exits(2);
    pool.finish("job --replace", "echo second");
    pool.start("job --replace", "echo third; sleep 999");
    pool.run("new --name job --replace -- true").exits(5);
    assert_eq!((pool.all("job~1"), pool.all("job~2")), ("first\n".into(), "second\n".into()));
    pool.run(&format!("terminal capture job --since {}", text(&cursor))).exits(2);

    pool.ok("terminal rename job other");
    assert_eq!(pool.item("other")["target"], "local:job");
    pool.run("terminal rename job~1 other").exits(5);
    pool.run("new --name job -- true").exits(5);
    pool.run("new --name other -- true").exits(5);
}

#[test]
fn of_racing_creates_one_gets_the_name() {
    let pool = Pool::new();
    let racers: Vec<_> = (0..8).map(|_| pool.spawn("new --name t -- sleep 999")).collect();
    let mut codes: Vec<_> = racers.into_iter().map(|racer| Ran::of(racer).code).collect();
    codes.sort();
    assert_eq!(codes, [0, 5, 5, 5, 5, 5, 5, 5]);
}

#[test]
fn tags_and_states_select_terminals() {
    let pool = Pool::new();
    pool.finish("failed --tag run=1 --tag kind=task", "exit 1");
    pool.finish("passed --tag run=2 --tag kind=task", "true");
    pool.start("running --tag run=1", "sleep 999");
    let names = |flags: &str| each(&pool.json(&format!("ls {flags}")), "name");
    assert_eq!(names("--tag kind --tag run=1"), json!(["failed"]));
    assert_eq!(names("--failed"), json!(["failed"]));
    assert_eq!(names("--state running --newer 1h"), json!(["running"]));
    assert_eq!(
        pool.json("terminal tag passed run=1 a=b=c --remove kind")["tags"],
        json!({"run": "1", "a": "b=c"})
    );

    pool.run("rm --tag run=1").exits(5);
    assert_eq!(names(""), json!(["failed", "passed", "running"]));
    pool.ok("kill --tag run=1");
    assert_eq!(
        (pool.item("running")["signal"].as_u64(), pool.item("passed")["exit_code"].as_u64()),
        (Some(1), Some(0))
    );
    pool.ok("rm --tag run=1");
    assert_eq!(names(""), json!([]));
    assert_eq!(std::fs::read_dir(pool.home.join("terminals")).unwrap().count(), 0);
}

#[test]
fn kill_ends_what_left_the_session_or_ignores_signals() {
    let pool = Pool::new();
    pool.script("stubborn", "trap '' HUP TERM; echo $1 $$; exec sleep 999");
    pool.start("t", "(setsid stubborn detached &); stubborn child & wait");
    let pids = ["detached", "child"]
        .map(|kind| pool.expect("t", &format!("{kind} \\d+"))[kind.len() + 1..].parse().unwrap());
    assert_eq!(pool.json("kill t --grace 200ms")["survivors"], json!([]));
    assert_eq!(pids.map(is_alive), [false, false]);
    assert_eq!(pool.item("t")["state"], "exited");
}

#[test]
fn an_exit_is_reported_while_a_grandchild_holds_the_pty_and_kills_nothing() {
    let pool = Pool::new();
    let script = "trap '' HUP; sleep 999 & echo $! > pid; (while echo noise; do :; done) & exit 4";
    pool.start("t", script);
    assert_eq!(pool.wait("t")["exit_code"], 4);
    pool.ok("rm t");
    let grandchild =
        std::fs::read_to_string(pool.work.join("pid")).unwrap().trim().parse().unwrap();
    assert!(is_alive(grandchild));
    end_process(grandchild, ttypool_os::signals::Signal::KILL);
}

#[test]
fn killing_a_terminal_spares_the_daemon_and_terminals_that_it_started() {
    let pool = Pool::with_gate();
    pool.start("a", "read _ < gate; \"$TTYPOOL_CLI_BIN\" new --name b -- sleep 999 < /dev/null; echo > made; sleep 999");
    pool.ok("daemon stop");
    pool.open_gate();
    crate::support::eventually("b exists", || pool.work.join("made").exists());
    let (daemon, b) = (pool.daemon_pid(), pool.item("b"));
    assert_eq!(ttypool_os::process::process(daemon).unwrap().parent, pool.keeper_pid("a"));
    assert_eq!(b["opened_by"], "local:a");
    pool.ok("kill a");
    assert_eq!((pool.daemon_pid(), is_alive(pid(&b))), (daemon, true));
    assert_eq!(pool.item("b")["state"], "running");
}

#[test]
fn restart_keeps_id_and_history_and_names_missing_variables() {
    let pool = Pool::new();
    pool.start("t --env A=1 --env B=2", "echo run $A$B; sleep 999");
    pool.expect("t", "run 12");
    let first = pid(&pool.item("t"));
    pool.run("terminal restart t -- no-such-program").exits(2);
    assert!(is_alive(first));
    let restarted = pool.run("terminal restart t --env A=3 --json").exits(0);
    assert_eq!(restarted.json()["missing_env"], json!(["B"]));
    assert!(restarted.stderr.contains('B') && !is_alive(first));
    assert_eq!(
        pool.expect(&format!("t --since {}", text(&restarted.json()["cursor"])), "run"),
        "run 3"
    );
    pool.ok("terminal restart t -- sh -c 'echo other; exit 5'");
    assert_eq!(pool.wait("t")["exit_code"], 5);
    assert_eq!(pool.all("t"), "run 12\nrun 3\nother\n");
}

#[test]
fn kill_ends_a_program_that_is_another_pools_daemon() {
    let pool = Pool::new();
    pool.start("t --env TTYPOOL_HOME=inner", "exec ttypool daemon run");
    pool.expect("t", "started");
    assert_eq!(pool.json("kill t")["already_ended"], json!([]));
    assert_eq!(pool.item("t")["state"], "exited");
    assert_eq!(pool.json("kill t")["already_ended"], json!(["local:t"]));
}
