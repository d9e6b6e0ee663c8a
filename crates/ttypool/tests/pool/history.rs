//! `history`, and the quota.

use serde_json::json;

use crate::support::Pool;
use crate::{each, lines_of, seq, text};

#[test]
fn search_prints_what_grep_would() {
    let pool = Pool::new();
    pool.shell("seq 40000 | sed 's/7$/7 Seven/; s/^2000$/a.b/' > lines").exits(0);
    pool.finish("t", "cat lines");
    let searches = [
        "'^3999[0-9]'",
        "-i 'seven$' -m 3 -A 12",
        "-F a.b -C 2",
        "'^1.{3}0$' -B 9",
        "'^(1|4|9|40000)$' -C 1",
        "-E -e '-?0000' -B 1000 -A 1",
    ];
    for search in searches {
        let syntax = if search.contains("-F") { "" } else { "-E" };
        let expected = pool.shell(&format!("grep -n {syntax} {search} lines")).exits(0).stdout;
        assert!(pool.ok(&format!("history search t {search}")) == expected, "{search}");
    }
    assert_eq!(pool.run("history search t nowhere --json").exits(1).json()["items"], json!([]));
}

#[test]
fn a_match_has_its_place_time_and_context() {
    let pool = Pool::new();
    pool.finish("good --tag run=1", "echo error: none");
    pool.finish("bad --tag run=1", "echo one; echo error: two; echo three; exit 1");
    pool.finish("other", "echo error: elsewhere; exit 1");
    let mut found =
        pool.json("history search error --tag run=1 --failed --newer 1h --all-endpoints -C 5");
    let at: jiff::Timestamp = text(&found["items"][0]["at"].take()).parse().unwrap();
    let ended: jiff::Timestamp = text(&pool.item("bad")["exited_at"]).parse().unwrap();
    assert!((0..60).contains(&ended.duration_since(at).as_secs()));
    let expected = json!([{"target": "local:bad", "line": 2, "at": null, "text": "error: two", "before": ["one"], "after": ["three"]}]);
    assert_eq!((text(&found["kind"]), &found["items"]), ("history_matches", &expected));
    assert_eq!(
        pool.ok("history search 'error: [ne]'"),
        "local:good:1:error: none\nlocal:other:1:error: elsewhere\n"
    );
}

#[test]
fn the_quota_drops_the_oldest_lines_and_a_capture_says_so() {
    let pool = Pool::new();
    assert_eq!(pool.ok("config get history.max_size_mb"), "512\n");
    pool.ok("config set history.max_size_mb 1");
    pool.finish("t", "head -c 3000000 /dev/urandom | base64 -w 100; echo END");
    assert!(ttypool_os::files::disk_use(&pool.only_directory()) < (1 << 20) + 100_000);
    let captured = pool.json("terminal capture t --all");
    let kept = text(&captured["text"]).lines().count() as u64;
    assert!(captured["truncated"] == true && kept > 10_000);
    assert_eq!(captured["missing_lines"], 40_001 - kept);
    assert_eq!(pool.ok("history search t ^END$"), "40001:END\n");
}

#[test]
fn export_gives_every_line_and_a_closed_pipe_ends_it_quietly() {
    let pool = Pool::new();
    pool.finish("t", "seq 200000");
    assert!(pool.ok("history export t") == seq(1..=200_000));
    let mut export = pool.spawn("history export t");
    assert_eq!(lines_of(&mut export).next().unwrap().unwrap(), "1");
    assert_eq!(crate::support::Ran::of(export).exits(0).stderr, "");
}

#[test]
fn prune_removes_only_finished_terminals_that_match() {
    let pool = Pool::new();
    pool.finish("old --tag kind=task", "seq 50000");
    pool.finish("untagged", "true");
    pool.start("running --tag kind=task", "sleep 999");
    assert_eq!(pool.json("history prune --older-than 7d")["freed_bytes"], 0);
    let planned = pool.json("history prune --tag kind=task --dry-run");
    assert_eq!(each(&planned, "target"), json!(["local:old"]));
    assert!(planned["freed_bytes"].as_u64() > Some(50_000));
    assert_eq!(
        pool.json("history prune --tag kind=task --older-than 0")["freed_bytes"],
        planned["freed_bytes"]
    );
    assert_eq!(each(&pool.json("ls"), "name"), json!(["running", "untagged"]));
}

#[test]
fn prune_needs_a_selector_and_takes_a_lost_terminal_only_when_it_is_named() {
    let pool = Pool::new();
    pool.finish("done", "false");
    pool.start("running", "cat");
    for name in ["lost", "other"] {
        pool.start(name, "cat");
        crate::support::end_process(pool.keeper_pid(name), ttypool_os::signals::Signal::KILL);
        pool.wait(name);
    }
    for flags in ["", "--dry-run", "--all-endpoints"] {
        assert!(pool.run(&format!("history prune {flags}")).exits(2).stderr.contains("--all"));
    }
    pool.run("history prune done running").exits(5);
    for flags in ["--older-than 0 --dry-run", "--failed --dry-run", "--all"] {
        let pruned = pool.json(&format!("history prune {flags}"));
        assert_eq!(each(&pruned, "target"), json!(["local:done"]));
        assert_eq!(pruned["lost"], json!(["local:lost", "local:other"]));
    }
    assert_eq!(each(&pool.json("history prune lost"), "target"), json!(["local:lost"]));
    assert_eq!(each(&pool.json("history prune --state lost"), "target"), json!(["local:other"]));
    assert_eq!(each(&pool.json("ls"), "name"), json!(["running"]));
}
