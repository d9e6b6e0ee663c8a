//! `terminal run`.

use std::io::Write;
use std::process::Stdio;

use ttypool_os::process::signal;
use ttypool_os::signals::Signal;

use crate::support::{Pool, Ran, Window};
use crate::{lines_of, seq};

#[test]
fn run_shows_only_the_output_and_exits_with_the_code() {
    let pool = Pool::new();
    let ran = pool.run(r#"terminal run -- sh -c 'printf "\033[31mred\033[m\n10%%\r100%%\n\n"; echo oops >&2; exit 3'"#).exits(3);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("red\n100%\n\noops\n", ""));
    let ran = pool.run("terminal run --json -- sh -c 'echo --json; exit 4' --json").exits(4).json();
    assert_eq!((ran["text"].as_str(), ran["exit_code"].as_u64()), (Some("--json"), Some(4)));
}

#[test]
fn run_gives_every_line_once_to_a_slow_reader_while_the_daemon_is_killed() {
    let pool = Pool::with_gate();
    let mut run =
        pool.spawn("terminal run -- sh -c 'seq 100000; read _ < gate; seq 100001 200000; exit 5'");
    let mut printed = String::new();
    for line in lines_of(&mut run).map(Result::unwrap) {
        if ["10", "100000", "150000"].contains(&line.as_str()) {
            pool.ok("ls");
            pool.kill_daemon();
        }
        if line == "100000" {
            pool.open_gate();
        }
        printed += &(line + "\n");
    }
    assert!(printed == seq(1..=200_000));
    Ran::of(run).exits(5);
}

#[test]
fn an_interrupt_reaches_the_command_and_a_hang_up_leaves_it_running() {
    let pool = Pool::new();
    for (name, sent, code, state) in
        [("a", Signal::INT, 130, "exited"), ("b", Signal::HUP, 129, "running")]
    {
        let mut run =
            pool.spawn(&format!("terminal run --name {name} -- sh -c 'echo up; exec sleep 999'"));
        let mut lines = lines_of(&mut run);
        assert_eq!(lines.next().unwrap().unwrap(), "up");
        signal(run.id(), sent).unwrap();
        Ran::of(run).exits(code);
        assert_eq!(pool.item(name)["state"], state);
    }
}

#[test]
fn in_a_window_run_redraws_takes_answers_and_shows_a_full_screen() {
    let pool = Pool::new();
    pool.script(
        "task",
        r"printf 'step: wait\nName? '; read name; printf '\033[2Astep: done\n\n'
        printf '\033[?1049h\033[Hpager'; read _; printf '\033[?1049l'; echo hello $name; exit 2",
    );
    let mut window = Window::open(pool.command("terminal run -- task"), 80, 24);
    window.expect("step: wait\nName?");
    window.press("Ada\r");
    window.until(|window| {
        window.screen.modes().alternate_screen && window.text().starts_with("pager")
    });
    window.press("\r");
    assert_eq!(window.exit_code(), 2);
    assert_eq!(window.text(), "step: done\nName? Ada\nhello Ada");
    assert!(window.pty.line_discipline().unwrap().canonical);
}

#[test]
fn in_a_window_run_can_be_left() {
    let pool = Pool::new();
    let mut window =
        Window::open(pool.command("terminal run --name t -- sh -c 'echo up; sleep 999'"), 80, 24);
    window.expect("up");
    window.press("\x11d");
    assert_eq!(window.exit_code(), 7);
    assert_eq!(pool.item("t")["state"], "running");
}

#[test]
fn in_a_window_a_coloured_line_that_wraps_off_the_screen_is_shown_once() {
    let pool = Pool::new();
    pool.script(
        "task",
        r"stty -echo; printf '\033[31m%030d\033[m\n' 7; for n in 1 2 3 4; do read _; echo $n; done",
    );
    let mut window = Window::open(pool.command("terminal run --cols 20 --rows 5 -- task"), 40, 2);
    for line in ["007", "1", "2", "3"] {
        window.expect(line);
        window.press("\r");
    }
    assert_eq!(window.exit_code(), 0);
    assert_eq!(
        window.screen.scrollback().text.clone() + &window.text(),
        format!("{:030}\n1\n2\n3\n4", 7)
    );
}

#[test]
fn piped_input_reaches_the_command_once_and_byte_for_byte() {
    let pool = Pool::new();
    assert_eq!(
        pool.shell("echo x | timeout 60 ttypool terminal run -- cat").exits(0).stdout,
        "x\n"
    );
    assert_eq!(pool.feed("terminal run -- wc -c", b"").exits(0).stdout, "0\n");
    assert_eq!(
        pool.feed("terminal run --json -- cat", b"no newline").exits(0).json()["text"],
        "no newline"
    );
    let script = "head -c 3000000 /dev/urandom > data; cksum < data
        ttypool terminal run -- cksum < data; cat data | ttypool terminal run -- cksum";
    let sums = pool.shell(script).exits(0).stdout;
    assert_eq!(sums, sums.split_inclusive('\n').next().unwrap().repeat(3));
}

#[test]
fn run_never_waits_for_input_that_its_command_does_not_read() {
    let pool = Pool::new();
    pool.shell("yes | ttypool terminal run -- sh -c 'exit 3'").exits(3);
    assert_eq!(pool.shell("yes | ttypool terminal run -- head -1").exits(0).stdout, "y\n");
    let closes = "yes | ttypool terminal run -- sh -c 'exec <&-; seq 3'";
    assert_eq!(pool.shell(closes).exits(0).stdout, seq(1..=3));
    let mut run = pool.command("terminal run -- echo done").stdin(Stdio::piped()).spawn().unwrap();
    let _open_and_silent = run.stdin.take();
    assert_eq!(Ran::of(run).exits(0).stdout, "done\n");
}

#[test]
fn with_no_input_the_command_can_be_answered_in_its_terminal() {
    let pool = Pool::new();
    let mut run =
        pool.spawn("terminal run --name t -- sh -c 'test -t 0 && echo up; read code; exit $code'");
    let mut lines = lines_of(&mut run);
    assert_eq!(lines.next().unwrap().unwrap(), "up");
    pool.ok("terminal send t 4 --enter");
    Ran::of(run).exits(4);
}

#[test]
fn piped_input_crosses_a_link_and_outlasts_both_daemons() {
    let crate::endpoints::Machines { near, far } = &crate::endpoints::Machines::new();
    let mut run =
        near.command("terminal run --endpoint box -- cat").stdin(Stdio::piped()).spawn().unwrap();
    let mut input = run.stdin.take().unwrap();
    let mut lines = lines_of(&mut run).map(Result::unwrap);
    for (line, pool) in [("one", near), ("two", far)] {
        writeln!(input, "{line}").unwrap();
        assert_eq!(lines.next().unwrap(), line);
        pool.kill_daemon();
    }
    writeln!(input, "three").unwrap();
    drop(input);
    assert_eq!(lines.collect::<Vec<_>>(), ["three"]);
    Ran::of(run).exits(0);
}
