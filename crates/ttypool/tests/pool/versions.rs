//! Releases of an agent that its file was not written for: the start, `doctor` and `session report`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Pool, Ran, eventually};

/// Its spinner is not the one in its file. It works until there is a file `go`.
const NEW_RELEASE: &str = r#"[ "$1" = --version ] && exec echo 'mine v2.5.0'
    stty -echo; printf '\033]0;xyzzy\007'
    while printf '\033[H\033[2Jtoken xyzzy4711, esc to stop\nask>' && read -r line; do
        until [ -e go ]; do printf '\033[Hbusy %s\033[K' $((n += 1)); sleep 0.2; done
    done"#;

fn with_new_release() -> Pool {
    let pool = Pool::new();
    pool.script("mine", NEW_RELEASE);
    pool.describe_agent("mine", "tested = '1.0.0'\nready = '^ask>'\nrunning = '^thinking'");
    pool.session(0, "open . --name a --template mine");
    pool
}

fn lines_in(pool: &Pool, file: &str) -> Vec<Value> {
    let text = fs::read_to_string(pool.work.join(file)).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[test]
fn work_that_no_rule_knows_is_unknown_holds_the_next_prompt_and_is_named_by_doctor() {
    let pool = with_new_release();
    let found = "mine 2.5.0 (its rules were written for 1.0.0)";
    assert!(pool.ok("doctor").contains(found));
    pool.session(7, "send a first --timeout 1");
    let problem = format!("{found}: its `running` rule does not match in local:a");
    eventually("doctor finds the rule", || pool.run("doctor").stdout.contains(&problem));
    assert!(pool.run("doctor").exits(1).stdout.contains("ttypool session report local:a"));
    assert_eq!(pool.item("a")["agent"]["status"], "unknown");
    assert_eq!(pool.session(0, "send a second")["prompt"]["delivery"], "queued");
    pool.ok("session cancel a --all");
    pool.end_work();
    eventually("it is idle", || pool.item("a")["agent"]["status"] == "idle");
}

#[test]
fn a_report_has_the_version_and_the_screen_but_none_of_the_users_text() {
    let pool = with_new_release();
    let result = pool.session(0, "report a");
    assert_eq!((&result["agent"], &result["agent_version"]), (&json!("mine"), &json!("2.5.0")));
    let path = pool.work.join(result["path"].as_str().unwrap());
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains("token xxxxx0000, esc to stop") && text.contains(r#""status":"idle""#));
    let directory = pool.work.parent().unwrap().file_name().unwrap().to_str().unwrap();
    assert!(!text.contains("xyzzy") && !text.contains(directory), "{text}");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);

    pool.ok("session report a --keep-text -o whole");
    let whole = fs::read_to_string(pool.work.join("whole")).unwrap();
    assert!(whole.contains("xyzzy4711"));
    assert!(pool.run("session report a -o whole").exits(1).stderr.contains("--output"));
    assert_eq!(fs::read_to_string(pool.work.join("whole")).unwrap(), whole);
}

#[test]
fn a_recording_ends_with_its_terminal_and_when_the_person_takes_that() {
    let pool = with_new_release();
    let recorder = pool.spawn("session report a --for 1h -o first");
    eventually("it has begun", || !lines_in(&pool, "first").is_empty());
    pool.ok("terminal send a --key Enter");
    let has = |part: &str| json!(lines_in(&pool, "first")).to_string().contains(part);
    eventually("it has the key and the work", || has(r#""enter":true"#) && has("busy 0"));
    pool.ok("kill a");
    Ran::of(recorder).exits(0);
    assert!(pool.run("session report a -o late").exits(5).stderr.contains("has ended"));

    pool.session(0, "open . --name b --template mine");
    let recorder = pool.spawn("session report b --for 1h -o second");
    eventually("it has begun", || !lines_in(&pool, "second").is_empty());
    pool.ok("session release b");
    Ran::of(recorder).exits(8);
    pool.run("session report b -o held").exits(8);
    assert!(!pool.work.join("late").exists() && !pool.work.join("held").exists());
}

#[test]
fn an_argument_of_ours_is_left_out_for_a_release_that_would_refuse_it() {
    let pool = Pool::new();
    for (name, help, arguments) in [("new", "--no-daemon", "--no-daemon -s"), ("old", "-s", "-s")] {
        let answer = format!("[ \"$1\" = --help ] && exec echo 'Usage: {help}'");
        pool.script("codex", &format!("{answer}\necho \"given $*\""));
        assert_eq!(pool.finish(name, "codex -s").trim(), format!("given {arguments}"));
    }
}
