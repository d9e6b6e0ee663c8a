//! The bound on the whole pool's disk use.

use serde_json::json;
use ttypool_os::files::disk_use;
use ttypool_os::signals::Signal;

use crate::support::{Pool, end_process, eventually};
use crate::{each, text};

/// Prints what takes about `mib` on the disk.
fn noise(mib: u32) -> String {
    format!("head -c {} /dev/urandom | base64 -w 100; echo END", mib << 20)
}

/// Its segments are small, so that a little output makes several.
fn small_pool(bound_mib: u32) -> Pool {
    let pool = Pool::new();
    pool.ok("config set history.max_size_mb 16");
    pool.ok(&format!("config set history.max_pool_size_mb {bound_mib}"));
    pool
}

fn is_whole(pool: &Pool, name: &str) -> bool {
    pool.json(&format!("terminal capture {name} --all"))["missing_lines"] == 0
}

#[test]
fn old_finished_terminals_go_first_and_every_view_says_so() {
    let pool = Pool::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/pool-1");
    pool.shell(&format!(
        "cp -R {fixture}/. \"$TTYPOOL_HOME\"; cd \"$TTYPOOL_HOME\"; mkdir -p agent/tasks/old agent/tui-sessions
        head -c 3000000 /dev/urandom > terminals/28475b882c0876bb/journal.1
        echo log > agent/tasks/old/output.log; echo {{}} > agent/tui-sessions/old.json
        touch -t 200001010000 agent/tasks/old/output.log agent/tasks/old agent/tui-sessions/old.json
        ttypool config set history.max_pool_size_mb 2"
    ))
    .exits(0);
    let dropped = || pool.run("doctor --json").json()["disk"]["dropped"].take();
    eventually("something is dropped", || dropped() != json!([]));
    assert_eq!(each(&json!({"items": dropped()}), "part"), json!(["agent_logs", "terminal"]));
    assert_eq!(each(&pool.json("ls"), "name"), json!(["server", "unseen"]));
    assert!(
        disk_use(&pool.home) < 2 << 20 && pool.home.join("agent/tui-sessions/old.json").exists()
    );
    pool.kill_daemon();
    assert!(pool.run("terminal capture build").exits(4).stderr.contains("outgrown its bound"));
    assert!(pool.run("doctor").stdout.contains("dropped the terminal local:build"));
    assert!(pool.ok("daemon logs").contains("dropped the terminal local:build"));
}

#[test]
fn a_finished_terminals_output_goes_before_a_lost_or_a_running_ones() {
    let pool = small_pool(0);
    for name in ["running", "lost"] {
        pool.start(name, &format!("{}; cat", noise(3)));
        pool.expect(name, "^END$");
    }
    end_process(pool.keeper_pid("lost"), Signal::TERM);
    pool.finish("done", &format!("{}; exit 3", noise(9)));
    pool.ok("config set history.max_pool_size_mb 14");
    pool.ok("daemon restart");
    eventually("its first lines have gone", || !is_whole(&pool, "done"));
    let captured = pool.json("terminal capture done --all");
    assert_eq!(each(&json!({"items": captured["gaps"]}), "cause"), json!(["quota"]));
    assert!(text(&captured["text"]).ends_with("END") && pool.item("done")["exit_code"] == 3);
    assert!(is_whole(&pool, "running") && is_whole(&pool, "lost"));
    assert!(pool.ok("doctor").contains("dropped the oldest lines of local:done"));
}

#[test]
fn running_terminals_lose_their_oldest_lines_and_a_lost_one_can_still_be_restored() {
    let pool = small_pool(6);
    pool.start("lost", "echo first; cat");
    pool.expect("lost", "first");
    end_process(pool.keeper_pid("lost"), Signal::TERM);
    pool.start("flood", &format!("{}; cat", noise(12)));
    pool.expect("flood", "^END$");
    eventually("the pool is within its bound", || disk_use(&pool.home.join("terminals")) < 6 << 20);
    let gaps = pool.json("terminal capture flood --all")["gaps"].take();
    assert_eq!(each(&json!({"items": gaps}), "cause"), json!(["quota"]));
    // The journal is what holds the payloads of hooks.
    eventually("it is said", || pool.ok("doctor").contains("dropped the journal of local:lost"));
    pool.ok("terminal restart lost -- echo again");
    pool.wait("lost");
    assert_eq!(pool.all("lost"), "first\nagain\n");
}

#[test]
fn the_default_bound_leaves_room_for_the_history_that_the_user_has_asked_for() {
    let pool = Pool::new();
    for (each, all) in [(1, 8192), (1024, 16_384), (0, 0)] {
        pool.ok(&format!("config set history.max_size_mb {each}"));
        assert_eq!(pool.ok("config get history.max_pool_size_mb"), format!("{all}\n"));
    }
}

#[test]
fn worktrees_are_neither_counted_nor_dropped() {
    let pool = small_pool(2);
    let trees = ["worktrees/shop-1/cart", "agent/worktrees/1"].map(|tree| pool.home.join(tree));
    for tree in &trees {
        std::fs::create_dir_all(tree).unwrap();
        std::fs::write(tree.join("work"), vec![1; 8 << 20]).unwrap();
    }
    pool.finish("done", &noise(1));
    let disk = pool.json("doctor")["disk"].take();
    assert!(disk["used_bytes"].as_u64().unwrap() < 8 << 20, "{disk}");

    pool.finish("flood", &noise(4));
    eventually("its first lines have gone", || !is_whole(&pool, "flood"));
    // Were the trees counted, all that can go would have gone.
    assert!(pool.all("flood").len() > 1 << 19);
    assert!(trees.iter().all(|tree| disk_use(tree) >= 8 << 20));
}

#[test]
fn the_log_of_a_daemon_that_keeps_running_is_moved_aside_when_it_is_large() {
    let pool = small_pool(1);
    pool.ok("daemon start");
    let daemon = pool.daemon_pid();
    pool.shell("head -c 2000000 /dev/zero >> \"$TTYPOOL_HOME/daemon.log\"").exits(0);
    pool.finish("flood", &noise(3));
    let log = || std::fs::read_to_string(pool.home.join("daemon.log")).unwrap_or_default();
    eventually("it writes to a new log", || log().len() < 1 << 20 && log().contains("dropped"));
    assert!(pool.home.join("daemon.log.1").exists() && pool.daemon_pid() == daemon);
}
