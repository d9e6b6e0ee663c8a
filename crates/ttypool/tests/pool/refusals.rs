//! What was refused, timed out or was stopped does not happen afterwards.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::time::Duration;

use serde_json::{Value, json};
use ttypool_os::process::signal;
use ttypool_os::signals::Signal;

use crate::each;
use crate::endpoints::Machines;
use crate::support::{BINARY, Pool, Ran, end_process, eventually};

#[test]
fn a_stopped_keeper_is_named_and_does_nothing_of_what_was_refused() {
    let pool = Pool::with_session("");
    pool.finish("other", "echo needle");
    let before = pool.item("a");
    let keeper = pool.keeper_pid("a");
    signal(keeper, Signal::STOP).unwrap();
    let refused = [
        "session send a late --timeout 2s",
        "terminal send a late --enter",
        "terminal resize a 50 10",
        "kill a",
        "terminal restart a",
        "session close a",
    ]
    .map(|line| pool.run(line));
    let searched = pool.run("history search needle");
    signal(keeper, Signal::CONT).unwrap();

    for ran in refused {
        let told = ran.exits(6).stderr;
        assert!(
            told.contains("keeper of local:a") && told.contains(&format!("kill -CONT {keeper}")),
            "{told}"
        );
    }
    assert_eq!(searched.stdout, "local:other:1:needle\n");
    assert!(
        searched.stderr.contains("local:a")
            && searched.stderr.contains("the keeper does not answer")
    );
    assert_eq!(pool.ok("session send a next --wait"), "re: next\n");
    assert_eq!(pool.logged("a", "prompt"), json!(["next"]));
    let after = pool.item("a");
    assert_eq!([&after["pid"], &after["cols"]], [&before["pid"], &before["cols"]]);
}

#[test]
fn a_daemon_with_few_open_files_names_the_cause_and_still_serves() {
    let pool = Pool::new();
    pool.shell("for n in $(seq 70); do ttypool new --name t$n -- sh -c 'read _; exit 3'; done")
        .exits(0);
    pool.ok("daemon stop");
    pool.shell("ulimit -n 64; ttypool daemon start").exits(0);
    assert!(pool.run("doctor").exits(1).stdout.contains("limited to 64 open files"));
    pool.shell("for n in $(seq 70); do ttypool terminal send t$n --enter; done").exits(0);
    let all: String = (1..=70).map(|number| format!(" t{number}")).collect();
    assert_eq!(each(&pool.wait(&all), "exit_code"), json!(vec![3; 70]));

    // Clients too can use up its files.
    let mut idle = Vec::new();
    let refused = loop {
        idle.push(UnixStream::connect(pool.home.join("run/daemon.sock")).unwrap());
        let ran = pool.run("ls");
        if ran.code != 0 {
            break ran;
        }
    };
    assert!(refused.exits(6).stderr.contains("limited to 64 open files"));
    pool.ok("daemon stop");
}

/// A connection to a daemon, as another machine's daemon makes it.
struct Relayed(BufReader<UnixStream>);

impl Relayed {
    fn greeted_by(pool: &Pool) -> Self {
        let mut stream =
            BufReader::new(UnixStream::connect(pool.home.join("run/daemon.sock")).unwrap());
        stream.read_line(&mut String::new()).unwrap();
        Self(stream)
    }

    /// Null if the daemon gives no answer.
    fn ask(self, op: &str, args: &Value, is_retry: bool) -> Value {
        let caller = json!({"name": "script", "is_person": false});
        let request = json!({
            "op": op, "request_id": "same", "is_relayed": true, "is_retry": is_retry, "caller": caller, "args": args,
        });
        writeln!(self.0.get_ref(), "{request}").unwrap();
        self.0
            .lines()
            .last()
            .map_or(Value::Null, |line| serde_json::from_str(&line.unwrap()).unwrap())
    }
}

#[test]
fn a_second_try_over_a_link_gets_the_first_ones_result() {
    let pool = Pool::new();
    pool.start("t", "cat");
    pool.ok("terminal rename t first");
    for (op, args) in [
        ("terminal.rename", json!({"target": "local:first", "name": "second"})),
        ("terminal.kill", json!({"selection": {"filter": {"state": "running"}}})),
        ("history.prune", json!({"selection": {}, "dry_run": false})),
    ] {
        let first = Relayed::greeted_by(&pool).ask(op, &args, false);
        assert!(first["reply"].to_string().contains("local:t"), "{first}");
        assert_eq!(Relayed::greeted_by(&pool).ask(op, &args, true), first);
    }
}

#[test]
fn a_change_that_has_lain_in_a_stalled_link_is_dropped() {
    let pool = Pool::new();
    pool.start("t", "cat");
    let stalled = Relayed::greeted_by(&pool);
    // The delay is the input here: as long as it takes the other end to give up on a link.
    std::thread::sleep(Duration::from_secs(4));
    assert_eq!(stalled.ask("terminal.kill", &json!({"selection": {}}), false), Value::Null);
    assert_eq!(pool.item("t")["state"], "running");
}

/// Tests that run in the background of a script would pass on to it that SIGINT is ignored.
fn interruptible(pool: &Pool, line: &str) -> Child {
    let mut command = pool.program("env");
    command.args(["--default-signal=INT", BINARY]).args(shlex::split(line).unwrap());
    command.spawn().unwrap()
}

#[test]
fn a_command_that_is_interrupted_while_the_link_is_down_does_not_run_later() {
    let machines = Machines::new();
    let Machines { near, far } = &machines;
    near.ok("new --endpoint box --name t -- cat");
    let interrupt_all = || {
        for line in ["terminal send box:t late --enter", "new --endpoint box --name late -- true"] {
            let command = interruptible(near, line);
            near.until_connected(&command);
            signal(command.id(), Signal::INT).unwrap();
            assert_eq!(Ran::of(command).stderr, "");
        }
        near.ok("daemon status");
    };
    let check = |word: &str| {
        eventually("the link is back", || near.run("terminal show box:t").code == 0);
        near.ok(&format!("terminal send box:t {word} --enter"));
        near.expect("box:t", word);
        assert!(!far.all("t").contains("late"));
        assert_eq!(each(&far.json("ls"), "name"), json!(["t"]));
    };

    signal(machines.carrier(), Signal::STOP).unwrap();
    interrupt_all();
    signal(machines.carrier(), Signal::CONT).unwrap();
    check("stalled");

    near.shell("mv bin/far working").exits(0);
    near.script("far", "exit 1");
    end_process(machines.carrier(), Signal::KILL);
    interrupt_all();
    near.shell("mv working bin/far").exits(0);
    check("absent");
}

#[test]
fn a_command_that_is_interrupted_after_it_has_left_says_so() {
    let Machines { near, far } = &Machines::new();
    near.session(0, "open . --endpoint box --name a --template claude-code");
    let sending = interruptible(near, "session send box:a work --wait");
    eventually("it has the prompt", || far.logged("a", "prompt") == json!(["work"]));
    near.until_connected(&sending);
    signal(sending.id(), Signal::INT).unwrap();
    assert!(Ran::of(sending).stderr.contains("may be carried out there"));
}
