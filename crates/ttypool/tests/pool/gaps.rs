//! Whatever lacks lines says how many, and why.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use ttypool_os::signals::Signal;

use crate::support::{Pool, Ran, end_process};
use crate::{lines_of, seq, text};

const LINES: u64 = 200_000;

fn segments(directory: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut segments: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == "lines")).collect();
    segments.sort();
    segments
}

fn halve(path: &Path) {
    let bytes = std::fs::read(path).unwrap();
    std::fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
}

fn delete(path: &Path) {
    std::fs::remove_file(path).unwrap();
}

fn causes(result: &Value) -> Vec<&str> {
    result["gaps"].as_array().unwrap().iter().map(|gap| text(&gap["cause"])).collect()
}

#[test]
fn each_reader_counts_the_lines_of_a_file_that_is_damaged_or_deleted() {
    let pool = Pool::new();
    pool.finish("t", &format!("seq {LINES}"));
    let directory = pool.only_directory();
    let files = [directory.join("screen"), segments(&directory).remove(0)];
    for (file, harm) in files.iter().flat_map(|file| [halve, delete].map(|harm| (file, harm))) {
        pool.ok("daemon stop");
        let whole = std::fs::read(file).unwrap();
        harm(file);
        let captured = pool.json("terminal capture t --all");
        let missing = LINES - text(&captured["text"]).lines().count() as u64;
        assert!(missing > 0);
        for result in [&captured, &pool.run("--json history search nothing").exits(1).json()] {
            assert_eq!(result["missing_lines"], missing, "{file:?}");
            assert_eq!(causes(result), ["damaged"]);
        }
        let said = format!("{missing} lines are no longer in history");
        for line in [
            "history export t",
            "session read t --tail --lines 200000",
            "history search t nothing",
            "doctor",
            "terminal wait t --match nothing",
        ] {
            let ran = pool.run(line);
            let told = ran.stderr + if line == "doctor" { &ran.stdout } else { "" };
            assert!(
                told.contains(&said) && told.contains("damaged or was deleted"),
                "{line}: {told}"
            );
        }
        std::fs::write(file, whole).unwrap();
    }
    pool.ok("doctor");

    // A new run goes on after the gap, and gives none of its numbers out again.
    delete(&files[0]);
    pool.ok("terminal restart t -- echo back");
    pool.wait("t");
    assert_eq!(pool.ok("history search t back"), format!("{}:back\n", LINES + 1));

    // With every file gone there is no count, and still no silence.
    std::fs::remove_dir_all(&directory).unwrap();
    assert_eq!(
        pool.json("terminal capture t")["gaps"],
        json!([{"first_line": 1, "lines": null, "cause": "damaged"}])
    );
    pool.run("doctor").exits(1);
}

#[test]
fn run_tells_of_lines_that_go_before_its_reader_gets_to_them() {
    let pool = Pool::with_gate();
    let mut run = pool
        .spawn(&format!("terminal run --name t -- sh -c 'echo up; read _ < gate; seq {LINES}'"));
    let mut lines = lines_of(&mut run);
    assert_eq!(lines.next().unwrap().unwrap(), "up");
    ttypool_os::process::signal(run.id(), Signal::STOP).unwrap();
    pool.kill_daemon();
    pool.open_gate();
    pool.wait("t");
    delete(&pool.only_directory().join("screen"));
    ttypool_os::process::signal(run.id(), Signal::CONT).unwrap();
    let missing = LINES - lines.count() as u64;
    let told = Ran::of(run).exits(0).stderr;
    assert!(
        told.contains(&format!("{missing} lines are no longer")) && told.contains("deleted"),
        "{told}"
    );
}

#[test]
fn the_quota_is_told_from_damage_and_is_no_problem_to_doctor() {
    let pool = Pool::new();
    pool.ok("config set history.max_size_mb 1");
    pool.finish("t", "head -c 2000000 /dev/urandom | base64");
    assert_eq!(causes(&pool.json("terminal capture t --all")), ["quota"]);
    pool.ok("doctor");
    delete(&segments(&pool.only_directory())[0]);
    assert_eq!(causes(&pool.json("terminal capture t --all")), ["quota", "damaged"]);
    pool.run("doctor").exits(1);
}

#[test]
fn a_killed_keeper_leaves_a_gap_exactly_if_it_had_not_saved() {
    let pool = Pool::new();
    pool.start("t", "echo last; exec cat");
    crate::support::eventually("it has printed", || !pool.item("t")["last_output_at"].is_null());
    end_process(pool.keeper_pid("t"), Signal::KILL);
    pool.wait("t");
    let captured = pool.json("terminal capture t");
    let expected: &[&str] = if captured["text"] == "last" { &[] } else { &["keeper_killed"] };
    assert_eq!(causes(&captured), expected);
}

#[test]
fn a_terminal_that_is_removed_under_an_export_fails_it() {
    let pool = Pool::new();
    // A small quota makes small segments, so that most are not open yet at the removal.
    pool.ok("config set history.max_size_mb 16");
    for line in ["history export t", "history export t --json", "history search t ."] {
        pool.start("t", "head -c 5000000 /dev/urandom | base64");
        pool.wait("t");
        let mut reader = pool.spawn(line);
        let mut first = [0];
        reader.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
        pool.ok("rm t");
        let ran = Ran::of(reader).exits(4);
        assert!(
            ran.stderr.contains("local:t was removed while it was being read"),
            "{}",
            ran.stderr
        );
        if line.ends_with("--json") {
            let result: Value = serde_json::from_str(&format!("{{{}", ran.stdout)).unwrap();
            assert_eq!(result["kind"], "error");
        }
    }
}

#[test]
fn a_long_json_result_is_printed_as_it_comes() {
    let pool = Pool::new();
    pool.finish("t", &format!("seq {LINES}"));
    // Held whole, these 2,000 matches and their four million lines take several times this limit.
    pool.shell("ulimit -d 80000; ttypool history search '00$' -C 1000 --json > found.json")
        .exits(0);
    #[derive(serde::Deserialize)]
    struct Found {
        kind: String,
        items: Vec<serde::de::IgnoredAny>,
    }
    let found: Found =
        serde_json::from_slice(&std::fs::read(pool.work.join("found.json")).unwrap()).unwrap();
    assert_eq!((found.kind.as_str(), found.items.len()), ("history_matches", 2000));
    assert!(text(&pool.json("history export t")["text"]) == seq(1..=200_000).trim_end());
}

#[test]
fn a_cursor_gives_the_rows_above_it_that_were_rewritten() {
    let pool = Pool::new();
    pool.start(
        "t",
        r"stty -echo; printf 'old\tdone\na: waiting\nb: waiting\n'; read _
        printf '\033[2Aa: done\033[K\n\n'; read _; echo after; read _",
    );
    pool.expect("t", "b: waiting");
    let captured = pool.json("terminal capture t");
    let since = |result: &Value| {
        pool.json(&format!("terminal capture t --since {}", text(&result["cursor"])))
    };
    assert_eq!(since(&captured)["text"], "");
    let sent = pool.json("terminal send t --enter");
    let wait =
        format!("terminal wait t --match done --timeout 60 --since {}", text(&sent["cursor"]));
    assert_eq!(pool.ok(&wait), "a: done\n");
    for cursor_from in [&captured, &sent] {
        let changed = since(cursor_from);
        assert_eq!(
            (&changed["text"], &changed["first_line"]),
            (&json!("a: done\nb: waiting"), &json!(2))
        );
    }
    let changed = since(&captured);
    pool.ok("terminal send t --enter");
    pool.expect("t", "after");
    assert_eq!(since(&changed)["text"], "after");
}
