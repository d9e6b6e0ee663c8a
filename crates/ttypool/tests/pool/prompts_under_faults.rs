//! Prompts and answers through deaths of the daemon: two chosen cases, and a thousand prompts with
//! random delays, dialogs and drafts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::support::{Pool, Ran, eventually};

const AGENTS: u64 = 10;
const PROMPTS_EACH: usize = 100;
const SEED: u64 = 4;

/// A command that the daemon's deaths cut short is run again.
fn run(pool: &Pool, line: &str) -> (i32, Value) {
    let mut tries = std::iter::repeat_with(|| pool.run(&format!("--json {line}")));
    let ran = tries.find(|ran| ran.code != 6).unwrap();
    (ran.code, ran.json())
}

/// Returns the prompts whose sender was told that they had not been sent.
fn drive(pool: &Pool, name: &str, mut random: fastrand::Rng) -> Vec<String> {
    let mut refused = Vec::new();
    for text in (0..PROMPTS_EACH).map(|number| format!("{name}-{number}")) {
        let send = format!("session send {name} {text} --id {text} --wait --timeout");
        if random.u8(..30) == 0 {
            // The person's keys may land in a dialog, which is their own affair.
            run(pool, &format!("terminal send {name} '#'"));
            let (code, result) = run(pool, &format!("{send} 300ms"));
            assert!([0, 3, 5, 7].contains(&code), "{result}");
        }
        loop {
            match run(pool, &format!("{send} 2")) {
                (0, result) => {
                    break assert_eq!(result["reply"], format!("re: {text}"), "{result}");
                }
                (3, result) => {
                    let (code, answered) = run(pool, &format!("session answer {name} No"));
                    assert!([0, 5].contains(&code), "{answered}");
                    if result["prompt"]["delivery"] == "not-sent" && random.bool() {
                        break refused.push(text);
                    }
                }
                (5, _) => drop(run(pool, &format!("terminal send {name} --key Ctrl-C"))),
                (7, _) => {}
                (_, result) => panic!("{text}: {result}"),
            }
        }
    }
    refused
}

#[test]
fn none_is_doubled_lost_or_typed_into_a_dialog() {
    let pool = Pool::with_fake_agent();
    pool.describe_agent("claude-code", "typing.dialog_pause_ms = 0");
    let names: Vec<_> = (0..AGENTS).map(|number| format!("a{number}")).collect();
    for (seed, name) in (SEED..).zip(&names) {
        pool.ok(&format!("new --name {name} -- claude --chaos {seed}"));
    }
    let (pool, is_over) = (&pool, AtomicBool::new(false));
    let (refused, kills) = std::thread::scope(|scope| {
        let killer = scope.spawn(|| {
            let (mut random, mut kills) = (fastrand::Rng::with_seed(SEED), 0);
            while !is_over.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(random.u64(200..2000)));
                let daemon = pool.run("daemon status --json").json()["pid"].as_u64();
                kills += daemon
                    .iter()
                    .filter(|pid| process::signal(**pid as u32, Signal::KILL).is_ok())
                    .count();
            }
            kills
        });
        let start = |(seed, name): (u64, &String)| {
            let name = name.clone();
            scope.spawn(move || drive(pool, &name, fastrand::Rng::with_seed(seed)))
        };
        let drivers: Vec<_> = (SEED..).zip(&names).map(start).collect();
        let refused: Vec<_> = drivers.into_iter().map(|driver| driver.join()).collect();
        is_over.store(true, Ordering::Relaxed);
        (refused, killer.join().unwrap())
    });
    let mut answers = 0;
    for (name, refused) in names.iter().zip(refused) {
        let (refused, all) = (refused.unwrap(), (0..PROMPTS_EACH).map(|n| format!("{name}-{n}")));
        assert_eq!(
            pool.logged(name, "prompt"),
            all.filter(|text| !refused.contains(text)).collect::<Value>()
        );
        let persons = [json!("Some(Byte(35))"), json!("Some(Byte(3))")];
        let strays = pool.logged(name, "in_dialog");
        assert!(strays.as_array().unwrap().iter().all(|key| persons.contains(key)), "{strays}");
        let answered = pool.logged(name, "answer");
        assert!(answered.as_array().unwrap().iter().all(|answer| answer == "2. No"), "{answered}");
        answers += answered.as_array().unwrap().len();
    }
    println!("{kills} kills, {answers} dialogs");
    assert!(kills > 0 && answers > 50);
}

#[test]
fn a_turn_that_ends_and_a_next_that_begins_while_the_daemon_is_away_leave_no_prompt_open() {
    let pool = Pool::with_gate();
    let script = r#"say() { echo "{\"version\":1,\"event\":\"agent.$1\",\"state\":{$2}}" | ttypool ipc agent-event; }
        say idle; read _; say running; read _ < gate
        say idle '"stopCandidate":true'; sleep 3; say running; say idle; touch over
        while read _; do say running; say idle; done"#;
    pool.start("a", script);
    eventually("it has reported", || pool.item("a")["agent"]["status"] == "idle");
    assert_eq!(pool.session(0, "send a one --id first")["prompt"]["delivery"], "taken");
    pool.ok("daemon stop");
    pool.open_gate();
    eventually("both turns are over", || pool.work.join("over").exists());
    assert_eq!(pool.session(0, "wait a --id first --timeout 30")["outcome"], "completed");
    assert_eq!(pool.session(0, "send a two --wait --timeout 30")["outcome"], "completed");
}

/// Kills the daemon once the agent has logged `key`, and lets the command ask the next one.
fn answer_through_a_death(pool: &Pool, answer: &str, key: &str) {
    let answering = pool.spawn(&format!("session answer a {answer}"));
    eventually("a part has been typed", || pool.logged("a", key) != json!([]));
    pool.kill_daemon();
    Ran::of(answering).exits(0);
    pool.session(0, "wait a");
}

#[test]
fn an_answers_keys_and_text_are_typed_once_though_the_daemon_dies_amid_them() {
    let pool = Pool::with_fake_agent();
    pool.describe_agent("claude-code", "typing.pause_ms = 1500");
    pool.session(0, "open . --name a --template claude-code");
    pool.session(3, "send a ask --wait");
    answer_through_a_death(&pool, "--keys a,b,c,d,e,Enter", "in_dialog");
    let keys: Value = (b'a'..=b'e').map(|byte| format!("Some(Byte({byte}))")).collect();
    assert_eq!(pool.logged("a", "in_dialog"), keys);

    pool.session(3, "send a choose --wait");
    answer_through_a_death(&pool, "2 --text teal", "words");
    assert_eq!(pool.logged("a", "words"), json!(["teal"]));
    assert_eq!(pool.logged("a", "answer"), json!(["1. Yes", "2. teal"]));
}
