//! Agent status, from events, from OSC 7501 and from the screen.

use serde_json::{Value, json};
use ttypool_os::signals::Signal;

use crate::each;
use crate::support::{Pool, Window, end_process, eventually};

impl Pool {
    /// Gives scripts `say EVENT [FIELDS]`.
    pub fn with_say() -> Self {
        let pool = Self::with_gate();
        pool.script("say", r#"echo "{\"version\":1,\"event\":\"$1\"${2:+,$2}}" | "$TTYPOOL_CLI_BIN" ipc agent-event"#);
        pool
    }

    /// Waits for the first `count` status events of `t`.
    pub fn statuses(&self, count: usize) -> Value {
        let events = self.ok(&format!(
            "terminal events t --json --type status --since 0 --count {count} --timeout 60"
        ));
        let status =
            |line| serde_json::from_str::<Value>(line).unwrap()["data"]["agent"]["status"].clone();
        events.lines().map(status).collect()
    }
}

#[test]
fn a_question_shows_in_the_item_the_list_and_the_explanation() {
    let pool = Pool::with_say();
    let fields = r#""agent":{"name":"my-agent"},"session":{"id":"s1"},"progress":{"done":3,"total":7},
        "state":{"text":"Waiting","interaction":{"kind":"approval","text":"Approve deployment?"}},
        "context":{"launch":{"environment":{"KEY":"'$SECRET'"}}}"#;
    pool.start(
        "t --env SECRET=secret-key",
        &format!("say agent.needs-input '{fields}'; sleep 999"),
    );
    assert_eq!(pool.statuses(1), json!(["needs-input"]));
    let mut agent = pool.item("t")["agent"].take();
    assert!(agent["since"].take().is_string() && agent["question"]["id"].take().is_string());
    let expected = json!({
        "name": "my-agent", "status": "needs-input", "text": "Waiting", "title": null, "session_id": "s1", "since": null,
        "progress": {"done": 3, "total": 7}, "artifact": null,
        "question": {"id": null, "kind": "approval", "text": "Approve deployment?", "options": []},
        "outcome": null, "reason": null, "background": [], "awaits_background": false,
    });
    assert_eq!(agent, expected);
    assert!(pool.ok("ls").contains("my-agent: needs input · approval 3/7"));
    let evidence = &pool.json("session explain t")["evidence"][0];
    assert_eq!(
        (&evidence["reason"], &evidence["won"]),
        (&json!("agent.needs-input"), &json!(true))
    );
    pool.shell("grep -r secret-key \"$TTYPOOL_HOME\"").exits(1);

    pool.ok("kill t");
    assert_eq!(pool.item("t")["agent"]["status"], "unresolved-stop");
    pool.ok("terminal restart t -- cat");
    assert!(pool.item("t")["agent"].is_null());
}

#[test]
fn events_sent_with_no_daemon_count_once_and_an_exit_keeps_the_last() {
    let pool = Pool::with_say();
    pool.start(
        "t",
        "say session.start; read _ < gate; say agent.running; say agent.idle; echo > said",
    );
    pool.statuses(1);
    pool.kill_daemon();
    pool.open_gate();
    eventually("the events are sent", || pool.work.join("said").exists());
    pool.wait("t");
    pool.kill_daemon();
    assert_eq!(pool.statuses(3), json!(["starting", "running", "idle"]));
    assert_eq!(pool.ok("terminal events t --type status --since 0 --timeout 0").lines().count(), 3);
    assert_eq!(pool.item("t")["agent"]["status"], "idle");
}

#[test]
fn time_and_the_death_of_a_named_process_change_the_status() {
    let pool = Pool::with_say();
    let script = r#"say agent.idle '"state":{"stopCandidate":true}'; read _ < gate
        sleep 999 & echo pid $!; say agent.running "\"agent\":{\"pid\":$!}"; cat"#;
    pool.start("t", script);
    assert_eq!(pool.statuses(2), json!(["running", "idle"]));
    pool.open_gate();
    pool.statuses(3);
    end_process(pool.expect("t", r"^pid \d+")[4..].parse().unwrap(), Signal::KILL);
    assert_eq!(pool.statuses(4)[3], "unresolved-stop");
    assert_eq!(pool.item("t")["state"], "running");
}

#[test]
fn a_program_typed_into_a_shell_reports_by_osc_and_is_cleared_when_it_leaves() {
    let pool = Pool::new();
    pool.script("reporter", r"printf '\033]7501;state=working:app=pi\007'; read _; printf '\033]7501;state=done:app=pi\007'; read _");
    pool.start("t", "exec bash --norc");
    pool.ok("terminal send t reporter --enter");
    pool.statuses(1);
    assert_eq!(pool.item("t")["agent"]["name"], "pi");
    pool.ok("terminal send t --enter");
    pool.statuses(2);
    pool.ok("terminal send t --enter");
    assert_eq!(pool.statuses(3), json!(["running", "idle", null]));
}

#[test]
fn a_bad_event_or_token_exits_2_and_changes_nothing() {
    let pool = Pool::with_say();
    let mistakes = [
        ("echo '{oops' | ttypool ipc agent-event", "line 1"),
        (r#"echo '{"version":2,"event":"x"}' | ttypool ipc agent-event"#, "version 2"),
        ("say agent.dancing", "agent.dancing"),
        ("head -c 300000 /dev/zero | ttypool ipc agent-event", "256 KiB"),
        ("TTYPOOL_PANE_TOKEN=wrong say agent.running", "token"),
    ];
    for (index, (script, cause)) in mistakes.into_iter().enumerate() {
        let name = format!("t{index}");
        assert!(pool.finish(&name, script).contains(cause), "{script}");
        let item = pool.item(&name);
        assert_eq!((&item["exit_code"], &item["agent"]), (&json!(2), &Value::Null));
    }
    let outside = pool.feed("ipc agent-event", b"anything").exits(0);
    assert_eq!(outside.stdout + &outside.stderr, "");
}

#[test]
fn a_users_own_agent_is_read_from_its_screen_and_a_broken_file_is_named() {
    let pool = Pool::new();
    let files = [
        ("mine", "\u{feff}ready = '^ask>$'\r\nrunning = '^thinking'\r\n"),
        ("codex", "\n\nready = '('\n"),
    ];
    for (name, text) in files {
        std::fs::create_dir_all(pool.home.join("agents").join(name)).unwrap();
        std::fs::write(pool.home.join("agents").join(name).join("agent.toml"), text).unwrap();
    }
    pool.script("mine", r"stty -echo; draw() { printf '\033[H\033[2J%b' $1; read _; }
        draw 'ask>'; draw 'thinking\nask>'; draw 'Proceed?\n>\00401.\0040Yes\n\00402.\0040No'; draw 'thinking'");
    pool.start("t", "exec bash --norc");
    let until = |status: &str| {
        eventually(status, || pool.item("t")["agent"]["status"] == status);
        pool.item("t")["agent"].take()
    };
    pool.ok("terminal send t mine --enter");
    assert_eq!(until("idle")["name"], "mine");
    pool.ok("terminal send t --enter");
    until("running");
    pool.kill_daemon();
    pool.ok("terminal send t --enter");
    let options = json!([{"index": 1, "label": "Yes"}, {"index": 2, "label": "No"}]);
    assert_eq!(until("needs-input")["question"]["options"], options);
    pool.ok("terminal send t --enter");
    until("running");
    pool.ok("terminal send t --key Ctrl-C");
    until("unresolved-stop");
    assert!(pool.run("doctor").exits(1).stdout.contains("codex/agent.toml:3: unclosed group"));
}

#[test]
fn a_prompt_that_no_rule_knows_is_never_idle() {
    let pool = Pool::with_say();
    pool.start("t", "say agent.idle; printf 'Overwrite? [y/N] '; read _; printf 'Password: '; read _; echo done; cat");
    for kind in [json!("approval"), json!("auth"), Value::Null] {
        eventually("the question has changed", || {
            pool.item("t")["agent"]["question"]["kind"] == kind
        });
        pool.ok("terminal send t --enter");
    }
    assert_eq!(pool.item("t")["agent"]["status"], "idle");
}

#[test]
fn the_inbox_is_ordered_and_keeps_what_has_not_been_seen() {
    let pool = Pool::with_say();
    pool.finish("finished", "say agent.running; say agent.idle");
    pool.finish("never-worked", "say agent.idle");
    pool.finish("task --tag kind=task", "exit 1");
    pool.finish("passed --tag kind=task", "true");
    pool.finish("no-task", "exit 1");
    pool.finish("died", "say agent.running");
    pool.start("t", r#"say agent.needs-input '"state":{"text":"Go on?"}'; cat"#);
    pool.statuses(1);
    pool.kill_daemon();
    let inbox = pool.json("inbox");
    assert_eq!(
        each(&inbox, "target"),
        json!(["local:t", "local:died", "local:task", "local:finished"])
    );
    assert_eq!(each(&inbox, "status"), json!(["needs-input", "unresolved-stop", "failed", "idle"]));
    assert!(pool.ok("inbox").contains("Go on?"));

    // Only the person's look counts, and `finish` has captured each of them as a script.
    pool.as_person("new --name shell -- ttypool terminal capture task").exits(0);
    pool.wait("shell");
    assert_eq!(
        each(&pool.json("inbox --dismiss died"), "target"),
        json!(["local:t", "local:finished"])
    );
    assert_eq!(each(&pool.json("inbox --dismiss"), "target"), json!(["local:t"]));
}

#[test]
fn a_task_that_the_person_kills_is_no_news_to_them() {
    let pool = Pool::new();
    pool.start("mine --tag kind=task", "cat");
    pool.start("other --tag kind=task", "cat");
    assert_eq!(Window::open(pool.command("kill mine"), 80, 24).exit_code(), 0);
    pool.ok("kill other");
    assert_eq!(each(&pool.json("inbox"), "target"), json!(["local:other"]));
}
