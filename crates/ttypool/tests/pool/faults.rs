//! A disk that is full, and files that are torn.

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::seq;
use crate::support::{Pool, eventually, is_alive};

/// A limit on file size fails a process's writes as a full disk does, and needs no root.
fn limit_files(pid: u32, current: Option<u64>) {
    let limit = Rlimit { current, maximum: getrlimit(Resource::Fsize).maximum };
    prlimit(Pid::from_raw(pid as i32), Resource::Fsize, limit).unwrap();
}

#[test]
fn a_full_disk_stops_recording_visibly_and_never_the_program() {
    let pool = Pool::with_gate();
    pool.start("t", "seq 50000; read _ < gate; seq 50001 150000; read _; seq 150001 200000");
    pool.expect("t", "^50000$");
    let keeper = pool.keeper_pid("t");
    limit_files(keeper, Some(0));
    pool.open_gate();
    pool.expect("t", "^150000$");
    pool.ok("terminal events t --since 0 --type metadata --count 1");
    assert!(pool.ok("ls").contains("not recorded"));
    assert!(pool.run("doctor").exits(1).stdout.contains("cannot record local:t"));

    limit_files(keeper, None);
    pool.ok("terminal send t --enter");
    assert_eq!(pool.wait("t")["exit_code"], 0);
    assert!(pool.item("t")["recording_error"].is_null());
    let captured = pool.run("terminal capture t --all").exits(0);
    assert!(
        captured.stdout.starts_with(&seq(1..=40_000))
            && captured.stdout.ends_with(&seq(150_001..=200_000))
    );
    let missing = 200_001 - captured.stdout.lines().count();
    assert!(captured.stderr.starts_with(&format!("{missing} lines")), "{}", captured.stderr);
}

#[test]
fn an_exit_on_a_full_disk_is_reported_and_saved_later() {
    let pool = Pool::with_gate();
    pool.start("t", "read _ < gate; echo last words; exit 3");
    let (daemon, keeper) = (pool.daemon_pid(), pool.keeper_pid("t"));
    [daemon, keeper].into_iter().for_each(|pid| limit_files(pid, Some(0)));
    pool.open_gate();
    assert_eq!(pool.wait("t")["exit_code"], 3);
    assert_eq!(pool.all("t"), "last words\n");
    assert!(pool.run("new --name other -- true").exits(1).stderr.contains("registry"));

    [daemon, keeper].into_iter().for_each(|pid| limit_files(pid, None));
    eventually("the keeper has saved and gone", || !is_alive(keeper));
    pool.ok("terminal events t --since 0 --type exited --count 1");
    pool.kill_daemon();
    assert_eq!(
        (pool.item("t")["exit_code"].as_u64(), pool.all("t").as_str()),
        (Some(3), "last words\n")
    );
    pool.run("terminal show other").exits(4);
}

#[test]
fn a_restart_that_a_full_disk_refuses_changes_nothing() {
    let pool = Pool::with_gate();
    pool.start("t", "read _ < gate; echo in memory; read _; echo last words");
    let (daemon, keeper, before) = (pool.daemon_pid(), pool.keeper_pid("t"), pool.item("t"));
    [daemon, keeper].into_iter().for_each(|pid| limit_files(pid, Some(0)));
    pool.open_gate();
    pool.expect("t", "in memory");
    eventually("the keeper has failed to save", || !pool.item("t")["recording_error"].is_null());
    let refuse = |state: &str, output: &str| {
        let refused = pool.run("terminal restart t -- echo again").exits(1);
        let item = pool.item("t");
        assert!(item["state"] == state && item["pid"] == before["pid"], "{item}");
        assert_eq!(pool.all("t"), output);
        assert!(refused.stderr.contains("free some space"), "{refused:?}");
    };
    refuse("running", "in memory\n");
    limit_files(daemon, None);
    refuse("running", "in memory\n");
    pool.ok("terminal send t --enter");
    pool.wait("t");
    refuse("exited", "in memory\n\nlast words\n");

    limit_files(keeper, None);
    pool.ok("terminal restart t -- echo again");
    pool.wait("t");
    assert_eq!(pool.all("t"), "in memory\n\nlast words\nagain\n");
}

#[test]
fn torn_files_hide_no_line_that_is_whole() {
    let pool = Pool::new();
    pool.finish("t", "seq 100000");
    let tear = |name: &str| {
        let file =
            std::fs::File::options().write(true).open(pool.only_directory().join(name)).unwrap();
        file.set_len(file.metadata().unwrap().len() - 10).unwrap();
    };
    tear("000000000001-0.lines");
    let captured = pool.json("terminal capture t --all");
    let text = crate::text(&captured["text"]);
    assert!(
        captured["truncated"] == true
            && text.starts_with(&seq(1..=70_000))
            && text.ends_with("\n100000")
    );

    tear("screen");
    tear("journal");
    assert!(pool.run("doctor").exits(1).stdout.contains("last screen of local:t"));
    pool.ok("terminal restart t -- echo again");
    assert_eq!(pool.wait("t")["exit_code"], 0);
    assert!(pool.all("t").starts_with(&seq(1..=70_000)) && pool.all("t").ends_with("\nagain\n"));
}

#[test]
fn nothing_stays_behind_when_the_pool_is_deleted_under_a_program() {
    let pool = Pool::with_gate();
    pool.start("t", "read _ < gate; echo unsaved");
    let processes = [pool.daemon_pid(), pool.keeper_pid("t")];
    std::fs::rename(&pool.home, pool.work.join("gone")).unwrap();
    pool.open_gate();
    eventually("both have exited", || !processes.into_iter().any(is_alive));
}
