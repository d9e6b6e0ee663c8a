//! A shell's commands: when they end, their codes and their output. bash has marks, and `sh` none.

use serde_json::{Value, json};

use crate::support::{Pool, Ran, Window, eventually};
use crate::{each, seq, text};

const SHELLS: [&str; 3] = ["bash", "bash --norc", "sh"];

impl Pool {
    fn with_shell(shell: &str) -> Self {
        let pool = Self::with_gate();
        pool.session(0, &format!("open . --name s -- {shell}"));
        pool
    }

    #[track_caller]
    fn enter(&self, line: &str) -> Value {
        self.feed("--json session send s --stdin --command --wait", line.as_bytes()).exits(0).json()
    }
}

#[test]
fn output_that_looks_like_a_prompt_ends_nothing_and_the_next_command_waits() {
    for shell in SHELLS {
        let pool = Pool::with_shell(shell);
        let first = r#"'printf "Running tests: "; cat gate; echo passed'"#;
        pool.session(7, &format!("send s {first} --wait --id first --timeout 1500ms"));
        assert_eq!(pool.session(0, "send s 'echo second'")["prompt"]["delivery"], "queued");
        pool.session(7, "wait s --timeout 500ms");
        assert!(!pool.all("s").contains("second"), "{shell}");
        pool.open_gate();
        assert_eq!(pool.ok("session wait s"), "second\n");
        assert_eq!(pool.ok("session wait s --id first"), "Running tests:\npassed\n");
    }
}

#[test]
fn a_result_has_the_exit_code_and_an_unknown_one_is_no_success() {
    let pool = Pool::with_shell("bash");
    let failed = pool.enter("false");
    assert_eq!(json!([failed["outcome"], failed["exit_code"]]), json!(["completed", 1]));
    pool.run("session send s '(exit 42)' --wait --exit-status").exits(42);
    pool.run("session wait s --exit-status").exits(42);
    assert_eq!(pool.enter("# only a comment")["exit_code"], json!(null));
    let refused = pool.enter("echo )");
    assert!(refused["exit_code"] == 2 && text(&refused["reply"]).contains("syntax error"));
    assert_eq!(pool.run("session send s true --exit-status").exits(0).stdout, "");
    pool.run("session send s 'exit 5' --exit-status").exits(5);

    let pool = Pool::with_shell("sh");
    let ran = pool.run("session send s false --wait --exit-status").exits(1);
    assert!(ran.stderr.contains("no exit code"));
}

#[test]
fn a_long_reply_is_whole_or_says_how_to_read_on() {
    for shell in ["bash", "sh"] {
        let pool = Pool::with_shell(shell);
        let whole = pool.enter("seq 20000");
        assert!(whole["reply"] == seq(1..=20000).trim_end() && whole["truncated"] == false);

        let ran = pool.run("--json session send s 'seq 200000' --wait").exits(0);
        let cut = ran.json();
        let kept = text(&cut["reply"]).lines().count() as u64;
        let echo = u64::from(shell == "sh");
        assert_eq!(
            json!([cut["truncated"], cut["omitted_lines"]]),
            json!([true, 200_000 - kept + echo])
        );
        let advised = ran.stderr.split('`').nth(1).unwrap().strip_prefix("ttypool ").unwrap();
        assert!(pool.ok(advised).contains(&seq(1..=200_000)), "{shell}: {advised}");
    }
}

#[test]
fn a_heredoc_taller_than_the_screen_leaves_no_echo_in_the_reply() {
    for shell in SHELLS {
        let pool = Pool::with_shell(shell);
        let heredoc = format!("wc -l <<END\n{}END", seq(1..=45));
        assert_eq!(pool.enter(&heredoc)["reply"], "45", "{shell}");
        if shell != "sh" {
            assert_eq!(each(&pool.json("history commands s"), "command"), json!([heredoc]));
        }
    }
}

#[test]
fn the_modes_of_a_killed_program_end_at_the_next_prompt() {
    for shell in ["bash", "sh"] {
        let pool = Pool::with_shell(shell);
        pool.enter(r#"sh -c 'printf "\033[>1u\033[>4;2m\033[?1003h"; kill -9 $$'"#);
        pool.session(0, "send s 'echo begun; sleep 300'");
        pool.expect("s", "^begun");
        assert_eq!(pool.session(0, "interrupt s")["outcome"], "interrupted", "{shell}");
        let mut window = Window::open(pool.command("attach s"), 80, 24);
        window.expect("^C");
        assert_eq!((window.screen.modes().mouse, window.screen.modes().kitty_keys), (0, 0));
    }
}

#[test]
fn a_command_that_asks_is_a_question_and_no_prompt_is_typed_into_it() {
    for shell in ["bash", "sh"] {
        let pool = Pool::with_shell(shell);
        pool.session(
            0,
            r#"send s 'cat gate; printf "Name: "; read name; echo "hi $name"' --id ask"#,
        );
        pool.session(0, "send s 'echo second'");
        pool.open_gate();
        assert_eq!(pool.session(3, "wait s")["question"]["text"], "Name:", "{shell}");
        pool.session(0, "answer s --text Ann");
        assert_eq!(pool.ok("session wait s"), "second\n");
        assert_eq!(pool.ok("session wait s --id ask"), "Name: Ann\nhi Ann\n");
    }
}

#[test]
fn commands_are_records_whoever_typed_them_and_with_no_daemon() {
    let pool = Pool::new();
    pool.ok("new --name s -- bash");
    pool.expect("s", "[$#] $");
    let mut window = Window::open(pool.command("attach s"), 80, 24);
    let has_prompt = |window: &Window| {
        let row = usize::from(window.screen.state().cursor.row);
        window.text().lines().nth(row).is_some_and(|line| line.ends_with(['$', '#', '>']))
    };
    window.until(|window| has_prompt(window));
    pool.ok("daemon stop");
    for (keys, shown) in [
        ("mkdir d; cd d; echo made\r", "\nmade\n"),
        ("for x in a b; do\r", "\n>"),
        ("printf $x; done; false\r", "\nab"),
        ("seq 300; cat\r", "\n300\n"),
    ] {
        // Keys that come before the shell reads again are echoed twice, which moves the lines.
        window.until(|window| has_prompt(window));
        window.press(keys);
        window.until(|window| (window.text() + "\n").contains(shown));
    }
    let listed = pool.json("history commands s");
    let typed =
        ["mkdir d; cd d; echo made", "for x in a b; do\nprintf $x; done; false", "seq 300; cat"];
    assert_eq!(each(&listed, "command"), json!(typed));
    assert_eq!(each(&listed, "exit_code"), json!([0, 1, null]));
    assert_eq!(each(&listed, "cwd"), json!([pool.work, pool.work.join("d"), pool.work.join("d")]));
    assert_eq!(each(&listed, "first_line"), json!([2, 5, 6]));
    assert_eq!(each(&listed, "last_line"), json!([2, 5, null]));
    assert_eq!(pool.ok("terminal capture s --command 2"), "ab\n");
    assert_eq!(pool.ok("terminal capture s --command last"), seq(1..=300));
    assert_eq!(pool.ok("terminal capture s --command 3 --lines 2"), seq(299..=300));
    pool.run("terminal capture s --command 4").exits(4);
    pool.run("terminal capture s --command first").exits(2);
    assert!(pool.ok("history commands s").contains("running"));
}

#[test]
fn the_users_files_prompt_and_prompt_command_stay_as_they_are() {
    let rc = r#"PROMPT_COMMAND='echo "was ${PIPESTATUS[*]}"; PS1="mine > "'; PS0=; set -u; alias hi='echo hello'"#;
    for (shell, file) in [("bash", ".bashrc"), ("bash -l", ".bash_profile")] {
        let pool = Pool::new();
        // A login shell has its marks from PS0 alone.
        let rc = if shell == "bash" { rc.to_owned() } else { rc.replace("PS0=; ", "") };
        std::fs::write(pool.work.join(file), &rc).unwrap();
        pool.session(0, &format!("open . --name s -- {shell}"));
        assert_eq!(pool.enter("false")["exit_code"], 1);
        let result = pool.enter("hi | (cat; exit 3)");
        assert_eq!(json!([result["reply"], result["exit_code"]]), json!(["hello", 3]), "{shell}");
        assert!(pool.all("s").ends_with("hello\nwas 0 3\nmine >\n"), "{}", pool.all("s"));

        assert_eq!(pool.enter("PROMPT_COMMAND='echo other'; (exit 4)")["exit_code"], 4);
        assert_eq!(pool.enter("echo last")["reply"], "last");
        assert!(pool.all("s").ends_with("last\nother\nmine >\n"), "{}", pool.all("s"));
        assert_eq!(std::fs::read_to_string(pool.work.join(file)).unwrap(), rc);
        assert_eq!(pool.item("s")["command"], json!(shell.split(' ').collect::<Vec<_>>()));
    }
}

#[test]
fn a_later_bash_has_marks_and_runs_the_users_ps0_once() {
    let pool = Pool::new();
    // As starship does it.
    let rc = r#"began() { echo began >> log; }; PS0='$(began)'"${PS0-}""#;
    std::fs::write(pool.work.join(".bashrc"), rc).unwrap();
    pool.session(0, "open . --name s -- bash");
    for next in ["exec bash", "bash --norc"] {
        pool.enter(next);
        for _ in 0..2 {
            let result = pool.enter("echo one; (exit 3)");
            assert_eq!(json!([result["reply"], result["exit_code"]]), json!(["one", 3]));
        }
    }
    assert_eq!(std::fs::read_to_string(pool.work.join("log")).unwrap(), "began\n".repeat(4));
}

#[test]
fn marks_that_a_shell_sends_by_itself_are_used_also_behind_another_program() {
    let pool = Pool::new();
    let rc = r#"PS0='\e]133;C\a'; PS1='\[\e]133;D;$?\a\e]7;file://far/srv\a\e]133;A\a\]far$ \[\e]133;B\a\]'"#;
    std::fs::write(pool.work.join("far"), rc).unwrap();
    pool.session(0, "open . --name s -- bash");
    // Like ssh, `script` takes input at all times, and hides the processes behind it.
    pool.enter("script -qec 'bash --rcfile far' /dev/null");
    let result = pool.enter("printf '$ '; sleep 1; echo over; (exit 3)");
    assert_eq!(json!([result["reply"], result["exit_code"]]), json!(["$ over", 3]));
    assert_eq!(pool.enter("exit 4")["exit_code"], 4);
    let listed = pool.json("history commands s");
    assert_eq!(each(&listed, "exit_code"), json!([4, 3, null]));
    assert_eq!(listed["items"][1]["cwd"], "/srv");
}

#[test]
fn a_long_command_that_ends_unseen_comes_to_the_inbox_with_its_code() {
    let pool = Pool::with_shell("bash");
    pool.enter("false");
    assert_eq!(pool.json("inbox")["items"], json!([]));
    pool.ok("config set notifications.long_command 100ms");
    for (code, status) in [(3, "failed"), (0, "idle")] {
        pool.ok(&format!("terminal send s 'sleep 0.2; (exit {code})' --enter"));
        eventually("it is in the inbox", || pool.json("inbox")["items"][0]["status"] == status);
        assert_eq!(pool.json("inbox")["items"][0]["exit_code"], code);
        assert!(pool.ok("inbox").contains(&format!("(exit {code})` exited {code}")));
    }
    pool.ok("inbox --dismiss s");
    let mut window = Window::open(pool.command("attach s"), 80, 24);
    window.press("sleep 0.2; echo watched$?\r");
    window.expect("watched0");
    pool.enter("true");
    assert_eq!(pool.json("inbox")["items"], json!([]));
}

#[test]
fn a_terminal_that_a_shell_opens_has_its_own_marks_or_none() {
    let pool = Pool::with_shell("bash");
    pool.enter("ttypool new --name inner -- sh -c 'env | grep -c -e ^PS0= -e MARKS='");
    pool.wait("inner");
    assert_eq!(pool.all("inner"), "0\n");
    pool.ok("config set terminal.shell_marks false");
    pool.session(0, "open . --name plain -- bash");
    let ran = Ran::of(pool.spawn("--json session send plain 'echo one; false' --wait")).json();
    assert_eq!(json!([ran["reply"], ran["exit_code"]]), json!(["one", null]));
}

#[test]
fn a_limit_on_lines_says_how_many_it_has_left_out() {
    let pool = Pool::new();
    pool.finish("t", "seq 250");
    assert!(pool.run("terminal capture t").exits(0).stderr.contains("left out: 50; --all"));
    assert_eq!(pool.json("terminal capture t --lines 10")["omitted_lines"], 240);
    assert_eq!(pool.session(0, "read t --tail")["omitted_lines"], 50);

    let pool = Pool::with_session("");
    pool.session(0, "send a 'lines 300' --wait");
    let whole = pool.ok("session read a --tail --lines 9999").lines().count();
    assert_eq!(pool.session(0, "read a --tail --lines 20")["omitted_lines"], whole - 20);
}

#[test]
fn the_turn_of_an_agent_that_a_command_runs_does_not_end_the_command() {
    let pool = Pool::with_shell("bash");
    let report = |event: &str| {
        format!(
            r#"echo '{{"version":1,"event":"{event}","agent":{{"pid":'$$'}}}}' | ttypool ipc agent-event"#
        )
    };
    pool.script(
        "once",
        &format!("{}; {}; cat gate", report("agent.running"), report("agent.idle")),
    );
    pool.session(0, "send s 'once; echo after; (exit 3)'");
    eventually("its turn has ended", || pool.item("s")["agent"]["status"] == "idle");
    pool.session(7, "wait s --timeout 500ms");
    pool.open_gate();
    assert_eq!(pool.run("session wait s --exit-status").exits(3).stdout, "after\n");
    assert_eq!(pool.ok("session send s 'echo next' --wait"), "next\n");
}

#[test]
fn a_command_that_is_typed_ahead_keeps_its_code_and_output_to_itself() {
    let pool = Pool::with_shell("bash");
    pool.session(0, "send s 'echo begun; cat gate >/dev/null; (exit 5)'");
    pool.expect("s", "^begun");
    pool.ok("terminal send s 'echo ah$((1))ead; cat' --enter");
    pool.open_gate();
    let result = pool.session(0, "wait s");
    assert!(result["exit_code"] == 5 && !text(&result["reply"]).contains("ah1ead"), "{result}");
}

#[test]
fn a_bash_that_cannot_have_marks_still_works() {
    for rc in [
        "readonly PROMPT_COMMAND='history -a'",
        "set -u; readonly PROMPT_COMMAND",
        "readonly PS1",
        "shopt -u promptvars",
    ] {
        let pool = Pool::new();
        std::fs::write(pool.work.join(".bashrc"), rc).unwrap();
        pool.session(0, "open . --name s -- bash");
        for _ in 0..2 {
            let result = pool.enter("echo one; (exit 3)");
            assert_eq!(json!([result["reply"], result["exit_code"]]), json!(["one", null]), "{rc}");
        }
    }
}

#[test]
fn a_command_that_reads_without_a_word_is_a_question() {
    for (shell, line) in [("bash", "read x; echo $x"), ("bash", "head -1"), ("sh", "head -1")] {
        let pool = Pool::with_shell(shell);
        pool.ok("session send s true --id earlier --wait");
        let asked = pool.session(3, &format!("send s '{line}' --wait"));
        assert_eq!(pool.session(0, "wait s --id earlier")["outcome"], "completed");
        assert!(text(&asked["question"]["text"]).ends_with("is waiting for input"), "{asked}");
        pool.session(0, "answer s --text Ann");
        assert_eq!(pool.ok("session wait s"), "Ann\nAnn\n", "{shell}: {line}");
    }
}

#[test]
fn progress_behind_another_program_is_no_prompt() {
    let pool = Pool::with_shell("bash");
    let result = pool.enter(r#"script -qec 'printf "at 100%% "; sleep 1; exit 4' /dev/null"#);
    assert_eq!(result["exit_code"], 4);
}

#[test]
fn a_command_that_catches_the_interrupt_has_not_succeeded() {
    let pool = Pool::with_shell("bash");
    pool.script("serve", "trap 'exit 0' INT; echo begun; while :; do sleep 0.1; done");
    pool.session(0, "send s serve");
    pool.expect("s", "^begun");
    let result = pool.session(0, "interrupt s");
    assert_eq!(json!([result["outcome"], result["exit_code"]]), json!(["interrupted", 0]));
    pool.run("session wait s --exit-status").exits(9);
}
