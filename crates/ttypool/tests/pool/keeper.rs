//! The keeper's protocol, as literal JSON: a later build must go on passing these.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};
use ttypool_protocol::Bytes;

use crate::support::{PATIENCE, Pool};

struct Keeper {
    stream: BufReader<UnixStream>,
    token: String,
}

impl Keeper {
    /// `script` runs with the tty's echo off.
    fn start(pool: &Pool, script: &str) -> Self {
        pool.start(
            "t",
            &format!("stty -echo; echo $TTYPOOL_KEEPER_SOCKET $TTYPOOL_PANE_TOKEN; {script}"),
        );
        let line = pool.expect("t", r"sock \w{32}");
        let (socket, token) = line.split_once(' ').unwrap();
        let stream = UnixStream::connect(socket).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { stream: BufReader::new(stream), token: token.to_owned() }
    }

    fn ask(&mut self, request: Value) -> Value {
        writeln!(self.stream.get_mut(), "{request}").unwrap();
        let mut line = String::new();
        self.stream.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn write(&mut self, id: &str, text: &str, guard: Value) -> Value {
        let bytes = Bytes::from(text);
        self.ask(json!({"op": "write", "id": id, "author": "me", "bytes": bytes, "guard": guard, "patience_ms": 9000}))
    }

    fn entries(&mut self, kind: &str) -> Vec<Value> {
        let Value::Array(mut entries) =
            self.ask(json!({"op": "journal", "after": 0}))["entries"].take()
        else {
            panic!()
        };
        entries.retain(|entry| entry["kind"] == kind);
        entries
    }
}

#[test]
fn unknown_fields_are_ignored_and_unknown_requests_refused_by_name() {
    let pool = Pool::new();
    let mut keeper = Keeper::start(&pool, "cat");
    let refusal = keeper.ask(json!({"op": "teleport"}));
    assert!(
        refusal["reply"] == "refused"
            && refusal["error"]["message"].as_str().unwrap().contains("teleport")
    );
    let hello = keeper.ask(json!({"op": "hello", "from_the_future": true}));
    assert_eq!((&hello["protocol"], &hello["pid"]), (&json!(1), &json!(pool.keeper_pid("t"))));
}

#[test]
fn a_guarded_write_lands_once_and_only_while_its_condition_holds() {
    let pool = Pool::with_gate();
    let script = r"echo '> '; read line; echo got $line; read _ < gate; printf '\033]7501;state=blocked\007\033[2HAllow?\n\n'; echo > drawn; cat";
    let mut keeper = Keeper::start(&pool, script);
    pool.expect("t", "^>");
    let snapshot = keeper.ask(json!({"op": "snapshot", "rows": true}));
    assert_eq!(snapshot["rows"][1]["content"]["text"], ">");
    let guard = json!({"rows": [[1, ">"]], "quiet_kinds": ["osc:7501", "hook"], "since": snapshot["journal"]});
    let first = keeper.write("one", "hello\r", guard.clone());
    assert_eq!((&first["outcome"], &first["bytes"]), (&json!("complete"), &json!(6)));

    pool.open_gate();
    crate::support::eventually("the dialog is drawn", || pool.work.join("drawn").exists());
    assert_eq!(keeper.write("two", "no\r", guard.clone())["outcome"], "journal_changed");
    assert_eq!(
        keeper.write("three", "no\r", json!({"rows": [[1, ">"]]}))["outcome"],
        "rows_changed"
    );
    assert_eq!(keeper.write("one", "hello\r", guard), first);
    assert_eq!(keeper.write("two", "no\r", json!({}))["outcome"], "journal_changed");
    keeper.write("four", "end\r", json!({}));
    pool.expect("t", "^end");
    assert!(pool.all("t").ends_with("\nAllow?\ngot hello\nend\n"), "{}", pool.all("t"));

    let writes = keeper.entries("write");
    let brief =
        |entry: &Value| json!([entry["id"], entry["author"], entry["enter"], entry["escape"]]);
    assert_eq!(
        writes.iter().map(brief).collect::<Value>(),
        json!([["one", "me", true, false], ["four", "me", true, false]])
    );
    assert_eq!(writes[0]["seq"], first["journal"]);
}

#[test]
fn hooks_are_journaled_unparsed_with_no_daemon_and_need_the_token() {
    let pool = Pool::new();
    let mut keeper = Keeper::start(&pool, "cat");
    pool.kill_daemon();
    let hook = |token: &str, payload: &str| json!({"op": "hook", "token": token, "source": "claude", "payload": payload});
    let token = keeper.token.clone();
    assert_eq!(keeper.ask(hook("wrong", "{}"))["reply"], "refused");
    assert_eq!(keeper.ask(hook(&token, &"x".repeat((1 << 20) + 1)))["reply"], "refused");
    assert_eq!(keeper.ask(hook(&token, "{not json"))["reply"], "done");
    let hooks = keeper.entries("hook");
    assert_eq!(
        (hooks.len(), &hooks[0]["payload"], &hooks[0]["ancestors"][0]),
        (1, &json!("{not json"), &json!(std::process::id()))
    );

    for _ in 0..12 {
        keeper.ask(hook(&token, &"x".repeat(1 << 20)));
    }
    let kept = keeper.entries("hook");
    assert!(
        (4..=8).contains(&kept.len())
            && ttypool_os::files::disk_use(&pool.only_directory()) < 10 << 20
    );
}

#[test]
fn the_journal_has_what_is_not_drawn_and_merges_floods() {
    let pool = Pool::new();
    let flood = r#"seq 20000 | while read n; do printf '\007\033]2;%s\007' $n; done"#;
    let mut keeper = Keeper::start(
        &pool,
        &format!(r"printf '\033]777;notify;a;b\007'; {flood}; echo end; exec cat"),
    );
    pool.expect("t", "^end");
    pool.ok("terminal resize t 90 30");
    crate::support::eventually("cat is in the foreground", || {
        keeper.ask(json!({"op": "snapshot"}));
        keeper.entries("foreground").last().is_some_and(|entry| entry["program"] == "cat")
    });
    let osc = &keeper.entries("osc")[0];
    assert_eq!((&osc["code"], &osc["body"]), (&json!("777"), &json!("notify;a;b")));
    assert_eq!(keeper.entries("echo")[0]["echo"], false);
    assert_eq!(keeper.entries("size")[0]["size"], json!({"cols": 90, "rows": 30}));
    let (titles, bells) = (keeper.entries("title"), keeper.entries("bell"));
    assert!(titles.len() < 5000 && titles.last().unwrap()["text"] == "20000");
    assert_eq!(bells.iter().map(|bell| bell["merged"].as_u64().unwrap_or(1)).sum::<u64>(), 20_000);
}

#[test]
fn the_frames_of_a_spinning_title_are_merged_and_no_other_title_is() {
    let pool = Pool::new();
    let titles = "'⠋ a' '⠙ a' '⠹ a' '⠸ a' '⠼ b' b '⠋ b' '⠙ b' '⠹ b'";
    // They are written at once, so that nothing comes between two of them.
    let script = format!(r#"printf %s "$(printf '\033]2;%s\007' {titles})"; cat"#);
    let mut keeper = Keeper::start(&pool, &script);
    crate::support::eventually("the last frame has its entry", || {
        keeper.entries("title").last().is_some_and(|entry| entry["text"] == "⠹ b")
    });
    let kept = keeper.entries("title").into_iter().map(|own| own["text"].clone());
    assert_eq!(Vec::from_iter(kept), ["⠋ a", "⠸ a", "⠼ b", "b", "⠋ b", "⠹ b"]);
}

#[test]
fn the_foreground_of_a_pipeline_is_its_first_live_process() {
    let pool = Pool::new();
    let mut keeper = Keeper::start(&pool, "set -m; true | sleep 999; exit");
    crate::support::eventually("sleep is in the foreground", || {
        keeper.ask(json!({"op": "snapshot"}));
        keeper.entries("foreground").last().is_some_and(|entry| entry["program"] == "sleep")
    });
}

#[test]
fn a_viewer_is_read_while_its_frame_waits() {
    let pool = Pool::new();
    let colours = r#"yes "$(printf '\033[31mx\033[32my')" | tr -d '\n' | head -c 300000"#;
    let mut keeper = Keeper::start(
        &pool,
        &format!("read _; stty raw; {colours}; echo drawn; head -c 3000000 | wc -c"),
    );
    let mut tell = |request: Value| writeln!(keeper.stream.get_mut(), "{request}").unwrap();
    tell(json!({"op": "view", "author": "user", "size": {"cols": 400, "rows": 200}}));
    tell(json!({"op": "input", "bytes": Bytes::from("\r"), "typed": true}));
    pool.expect("t", "drawn");
    tell(json!({"op": "frame"}));
    tell(json!({"op": "input", "bytes": Bytes(vec![b'x'; 3_000_000]), "typed": true}));
    pool.expect("t", "3000000");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build panics on request")]
fn a_panic_in_the_keeper_costs_the_program_nothing() {
    let pool = Pool::with_gate();
    pool.start("t", "echo before; read _ < gate; echo after; exit 7");
    pool.expect("t", "before");
    let fault = pool.only_directory().join("panic-in-resize");
    std::fs::write(&fault, "").unwrap();
    assert!(pool.run("terminal resize t 90 30").exits(1).stderr.contains("its program runs on"));
    assert_eq!(pool.all("t"), "before\n");

    // This one comes back at each save.
    std::fs::rename(&fault, fault.with_file_name("panic-in-snapshot")).unwrap();
    pool.open_gate();
    assert_eq!(pool.wait("t")["exit_code"], 7);
    std::fs::remove_file(fault.with_file_name("panic-in-snapshot")).unwrap();
    assert_eq!(pool.all("t"), "before\nafter\n");
}
