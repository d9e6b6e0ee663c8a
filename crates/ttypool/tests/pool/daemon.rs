//! The daemon comes and goes, and the work does not.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use serde_json::{Value, json};
use ttypool_os::signals::Signal;

use crate::support::{BINARY, Pool, Ran, end_process, eventually, is_alive};
use crate::{each, open_files, pid, seq};

#[test]
fn racing_commands_start_one_private_daemon() {
    let pool = Pool::new();
    assert_eq!(pool.json("daemon status")["state"], "stopped");
    let racers: Vec<_> = (0..12).map(|_| pool.spawn("daemon start --json")).collect();
    for racer in racers {
        assert_eq!(pid(&Ran::of(racer).exits(0).json()), pool.daemon_pid());
    }
    assert_eq!(pool.ok("daemon logs").matches("started").count(), 1);
    let mode = |path: &str| pool.home.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["", "run", "run/daemon.sock", "registry.sqlite"].map(mode),
        [0o700, 0o700, 0o600, 0o600]
    );
}

#[test]
fn what_happens_with_no_daemon_is_there_for_the_next() {
    let pool = Pool::with_gate();
    pool.start("ends --tag k=v", "seq 1000; read _ < gate; seq 1001 50000; exit 6");
    pool.start("stays", "cat");
    let keeper = pool.keeper_pid("ends");
    pool.kill_daemon();
    pool.open_gate();
    eventually("the keeper has finished", || !is_alive(keeper));
    let listed = pool.json("ls");
    assert_eq!(
        (each(&listed, "state"), each(&listed, "exit_code")),
        (json!(["exited", "running"]), json!([6, null]))
    );
    assert_eq!(listed["items"][0]["tags"], json!({"k": "v"}));
    assert!(pool.all("ends") == seq(1..=50_000));
    pool.ok("terminal send stays hello --enter");
    pool.expect("stays", "hello");
}

#[test]
fn stop_and_restart_leave_terminals_running_unless_told_otherwise() {
    let pool = Pool::new();
    pool.start("t", "sleep 999");
    let (daemon, program) = (pool.daemon_pid(), pid(&pool.item("t")));
    assert_ne!(pid(&pool.json("daemon restart")), daemon);
    for _ in 0..2 {
        assert_eq!(pool.json("daemon stop")["state"], "stopped");
    }
    assert!(is_alive(program));
    pool.ok("daemon stop --kill-terminals");
    assert!(!is_alive(program));
    assert_eq!(pool.ok("daemon status"), "stopped\n");
    assert_eq!(pool.item("t")["state"], "exited");
}

#[test]
fn after_a_shutdown_or_a_power_cut_terminals_are_lost_and_readable() {
    for signal in [Signal::TERM, Signal::KILL] {
        let pool = Pool::new();
        pool.start("t", "seq 30000; printf prompt; sleep 999");
        pool.expect("t", "prompt");
        let (keeper, directory) = (pool.keeper_pid("t"), pool.only_directory());
        if signal == Signal::KILL {
            let saved_end = || ttypool_history::History::saved(&directory).unwrap().end().line;
            eventually("the screen is saved", || saved_end() == 30_002);
        }
        pool.kill_daemon();
        end_process(keeper, signal);
        let item = pool.item("t");
        assert_eq!((&item["state"], &item["exit_code"]), (&json!("lost"), &json!(null)));
        assert!(pool.all("t") == seq(1..=30_000) + "prompt\n");
        assert!(pool.ok("terminal capture t --live").ends_with("30000\nprompt\n"));
        pool.run("terminal wait t --exit-status").exits(1);
        pool.ok("terminal restart t -- echo back");
        pool.wait("t");
        assert_eq!(pool.ok("history search t back"), "30002:back\n");
    }
}

#[test]
fn a_stopped_keeper_is_not_taken_for_dead() {
    let pool = Pool::new();
    pool.start("t", "cat");
    let keeper = pool.keeper_pid("t");
    ttypool_os::process::signal(keeper, Signal::STOP).unwrap();
    pool.kill_daemon();
    let (state, doctor) = (pool.item("t")["state"].take(), pool.run("doctor"));
    ttypool_os::process::signal(keeper, Signal::CONT).unwrap();
    assert_eq!(state, "running");
    assert!(doctor.exits(1).stdout.contains("keeper of local:t"));
    pool.ok("terminal send t hello --enter");
}

#[test]
fn a_stopped_daemon_drops_the_request_of_a_client_that_has_given_up() {
    let pool = Pool::new();
    pool.start("t", "cat");
    let daemon = pool.daemon_pid();
    let ask_for_tag = |key: &str| {
        let request = json!({
            "op": "terminal.tag", "request_id": key, "caller": {"name": "test", "is_person": false},
            "args": {"target": "t", "set": {key: "yes"}},
        });
        let mut stream = UnixStream::connect(pool.home.join("run/daemon.sock")).unwrap();
        writeln!(stream, "{request}").unwrap();
        stream
    };
    ttypool_os::process::signal(daemon, Signal::STOP).unwrap();
    ask_for_tag("left").shutdown(std::net::Shutdown::Both).unwrap();
    let stayed = ask_for_tag("stayed");
    ttypool_os::process::signal(daemon, Signal::CONT).unwrap();
    std::io::read_to_string(stayed).unwrap();
    assert_eq!(pool.item("t")["tags"], json!({"stayed": "yes"}));
}

#[test]
fn the_wait_for_another_daemon_counts_toward_a_time_out() {
    let pool = Pool::new();
    pool.ok("daemon start");
    pool.ok("daemon stop");
    let (socket, lock) = (pool.home.join("run/daemon.sock"), pool.home.join("run/start.lock"));
    let greet_and_die = |listener: UnixListener| {
        let (mut stream, _) = listener.accept().unwrap();
        std::fs::remove_file(&socket).unwrap();
        let request = BufReader::new(&stream).lines().next().unwrap().unwrap();
        writeln!(stream, "{}", json!({"ttypool": "0", "protocol": 1, "pid": 0})).unwrap();
        serde_json::from_str::<Value>(&request).unwrap()["args"]["timeout_ms"].as_u64().unwrap()
    };
    let turn = ttypool_os::lock::acquire(&lock, Duration::from_secs(30)).unwrap().unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    let waiting = pool.spawn("terminal wait t --timeout 60s");
    assert_eq!(greet_and_die(listener), 60_000);
    eventually("it waits its turn to start a daemon", || {
        open_files(waiting.id()).any(|path| path.ends_with("start.lock"))
    });
    // The delay is what is under test.
    std::thread::sleep(Duration::from_millis(500));
    let listener = UnixListener::bind(&socket).unwrap();
    drop(turn);
    let left = greet_and_die(listener);
    Ran::of(waiting).exits(4);
    assert!(left <= 59_501, "{left} ms were asked for");
}

#[test]
fn commands_happen_once_while_the_daemon_is_killed_over_and_over() {
    let pool = Pool::new();
    pool.start("sink", "stty -echo; echo ready; cat");
    pool.expect("sink", "ready");
    pool.finish("t0", "true");
    let mut rng = fastrand::Rng::with_seed(3);
    for round in 1..=30 {
        let daemon = pool.daemon_pid();
        let commands = [
            format!("new --name t{round} -- sh -c 'echo {round} >> starts'"),
            format!("terminal send sink {round} --enter"),
            format!("rm t{}", round - 1),
        ];
        let commands = commands.map(|command| pool.spawn(&command));
        // The moment of the kill is the test's random input.
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(0..15_000)));
        end_process(daemon, Signal::KILL);
        assert_eq!(commands.map(|command| Ran::of(command).stderr), ["", "", ""]);
        assert_eq!(pool.wait(&format!("t{round}"))["exit_code"], 0);
    }
    assert_eq!(std::fs::read_to_string(pool.work.join("starts")).unwrap(), seq(1..=30));
    pool.expect("sink", "^30$");
    assert_eq!(pool.all("sink"), format!("ready\n{}", seq(1..=30)));
    assert_eq!(std::fs::read_dir(pool.home.join("terminals")).unwrap().count(), 2);
}

#[test]
fn terminals_start_after_the_binary_is_replaced_and_the_spawner_killed() {
    let pool = Pool::new();
    pool.shell(&format!(
        "cp {BINARY} copy; ./copy terminal run -- true; rm copy; cp {BINARY} copy"
    ))
    .exits(0);
    let daemon = pool.daemon_pid();
    let spawner = ttypool_os::process::all().find(|process| process.parent == daemon).unwrap();
    end_process(spawner.pid, Signal::KILL);
    let printed =
        pool.shell("./copy terminal run -- sh -c 'echo $TTYPOOL_CLI_BIN'").exits(0).stdout;
    assert_eq!(
        (printed.trim(), pool.daemon_pid()),
        (pool.work.join("copy").to_str().unwrap(), daemon)
    );
}

#[test]
fn doctor_reports_disk_use_and_a_damaged_registry() {
    let pool = Pool::new();
    pool.finish("big", "seq 100000");
    let report = pool.json("doctor");
    assert_eq!(report["disk"]["largest"][0]["target"], "local:big");
    assert!(report["disk"]["used_bytes"].as_u64() > report["disk"]["largest"][0]["bytes"].as_u64());
    pool.ok("daemon stop");
    std::fs::write(pool.home.join("registry.sqlite"), [7; 9000]).unwrap();
    assert!(pool.run("ls").exits(6).stderr.contains("registry.sqlite"));
    assert!(pool.run("doctor").exits(1).stdout.contains("doctor --repair"));
}
