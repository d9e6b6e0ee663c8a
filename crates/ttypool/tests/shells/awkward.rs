//! 500 seeded commands for each shell, queued several at a time.

use serde_json::{Value, json};

use crate::support::Pool;

const COMMANDS: usize = 500;

#[derive(Debug)]
struct Case {
    text: String,
    reply: Option<String>,
    exit_code: i32,
    kind: Kind,
}

#[derive(Debug, PartialEq)]
enum Kind {
    Plain,
    /// Its reply depends on the screen.
    AnyReply,
    Pager,
    Interrupted,
    Exec,
}

/// Each reply holds the command's own number, so that one which goes astray shows.
fn case(random: &mut fastrand::Rng, number: usize, shell: &str) -> Case {
    let code = random.i32(0..4) * 41;
    let exit = format!("sh -c 'exit {code}'");
    let pause = format!("sleep {}", ["0.01", "0.02", "0.05", "0.15", "0.4"][random.usize(..5)]);
    let done = format!("done-{number}");
    let plain = |text: String, reply: String| (text, Some(reply), Kind::Plain);
    let (text, reply, kind) = match random.u8(..48) {
        0..5 => plain(format!("printf {done}; {exit}"), done),
        5..10 => {
            let fake = ["$ ", "> ", ">>> ", "Running tests: ", "Password: ", "Delete? [y/N] "];
            let fake = fake[random.usize(..fake.len())];
            plain(format!("printf '{fake}'; {pause}; echo {done}; {exit}"), format!("{fake}{done}"))
        }
        10..13 => plain(
            format!(r"printf '> 1. Yes\n  2. No\nChoose [1-2]: '; {pause}; echo {done}; {exit}"),
            format!("> 1. Yes\n  2. No\nChoose [1-2]: {done}"),
        ),
        13..16 => plain(
            format!(r"printf '{done}\n> 1. Yes\n  2. No\n'; {exit}"),
            format!("{done}\n> 1. Yes\n  2. No"),
        ),
        16..20 => (format!("{pause}; {exit}"), None, Kind::Plain),
        20..23 => (format!("clear; echo {done}; {exit}"), Some(done), Kind::AnyReply),
        23..25 => {
            let pager = if random.bool() { "less" } else { "less -X" };
            (format!("seq 500 | {pager}; echo {done}; {exit}"), Some(done), Kind::Pager)
        }
        25..28 => (format!("sh -c 'sleep 0.2 &'; echo {done}; {exit}"), Some(done), Kind::Plain),
        28..30 => (format!("sleep 999 &\necho {done}; {exit}"), Some(done), Kind::AnyReply),
        30..33 => {
            let text = format!("sh -c 'echo {number}-begun; exec sleep 999'");
            return Case { text, reply: None, exit_code: 130, kind: Kind::Interrupted };
        }
        33..38 => plain(format!("echo a\n{pause}\necho {done}\n{exit}"), format!("a\n{done}")),
        38..41 if shell != "fish" => {
            let count = random.usize(1..60);
            let text = format!("wc -l <<END; echo {done}; {exit}\n{}END", "a line\n".repeat(count));
            plain(text, format!("{count}\n{done}"))
        }
        41..44 => {
            let long = "x".repeat(random.usize(100..400));
            plain(format!("echo {long}; echo {done}; {exit}"), format!("{long}\n{done}"))
        }
        _ => {
            let lines: String = (1..=random.u32(..120)).map(|line| format!("{line}\n")).collect();
            plain(format!("seq {}; echo {done}; {exit}", lines.lines().count()), lines + &done)
        }
    };
    Case { text, reply, exit_code: code, kind }
}

fn finish(pool: &Pool, number: usize, case: &Case) -> Value {
    let wait = format!("--json session wait s --id {number} --timeout 60");
    match case.kind {
        Kind::Pager => {
            assert_eq!(pool.run(&wait).exits(3).json()["outcome"], json!(null), "{case:?}");
            pool.run("terminal send s q").exits(0);
            crate::support::eventually("the pager has gone", || pool.run(&wait).code != 3);
        }
        Kind::Interrupted => {
            pool.expect("s", &format!("^{number}-begun"));
            pool.ok("session interrupt s");
            return pool.run(&wait).exits(9).json();
        }
        _ => {}
    }
    pool.run(&wait).exits(0).json()
}

fn run_all(first_shell: &str, seed: u64) {
    let pool = Pool::new();
    pool.open_shell(first_shell);
    let mut random = fastrand::Rng::with_seed(seed);
    let mut shell = first_shell;
    let mut number = 0;
    while number < COMMANDS {
        let mut batch = Vec::new();
        for number in number..(number + random.usize(1..6)).min(COMMANDS) {
            let mut next = case(&mut random, number, shell);
            if number >= COMMANDS - 50 && number % 25 == 0 {
                let text =
                    if shell == "fish" { "disown (jobs -p); exec bash" } else { "exec bash" };
                next = Case { text: text.to_owned(), reply: None, exit_code: 0, kind: Kind::Exec };
                shell = "bash";
            }
            pool.send_to_shell(&next.text, &format!("--id {number} --timeout 60")).exits(0);
            // While a question stands, a new prompt is refused. One that is queued waits it out.
            let is_last = next.kind == Kind::Pager;
            batch.push((number, next, shell));
            if is_last {
                break;
            }
        }
        for (number, case, shell) in &batch {
            let result = finish(&pool, *number, case);
            let context = format!("{first_shell}, command {number}: {case:?}\n{result:#}");
            let reply = result["reply"].as_str();
            match case.kind {
                Kind::Plain => assert_eq!(reply, case.reply.as_deref(), "{context}"),
                Kind::AnyReply | Kind::Pager => {
                    assert!(reply.unwrap().ends_with(case.reply.as_ref().unwrap()), "{context}");
                }
                Kind::Interrupted => assert_eq!(result["outcome"], "interrupted", "{context}"),
                Kind::Exec => {}
            }
            let has_code = *shell != "dash" && case.kind != Kind::Exec;
            assert_eq!(result["exit_code"], json!(has_code.then_some(case.exit_code)), "{context}");
        }
        number += batch.len();
    }
}

#[test]
fn bash() {
    run_all("bash", 1);
}

#[test]
fn zsh() {
    run_all("zsh", 2);
}

#[test]
fn fish() {
    run_all("fish", 3);
}

#[test]
fn dash() {
    run_all("dash", 4);
}
