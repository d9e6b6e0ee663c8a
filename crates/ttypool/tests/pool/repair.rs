//! A damaged registry, and a damaged block of history.

use std::os::unix::fs::FileExt;

use serde_json::json;

use crate::support::Pool;
use crate::{each, seq};

#[test]
fn a_registry_that_is_all_noise_costs_no_terminal_name_tag_line_or_exit_code() {
    let pool = Pool::with_session("");
    pool.finish("done --tag k=v", "seq 50000; exit 3");
    pool.ok("terminal rename done renamed");
    pool.shell("mkfifo gate").exits(0);
    pool.start("later", "read _ < gate; exit 4");
    pool.session(0, "send a hello --wait");
    pool.session(3, "send a ask --wait");
    pool.kill_daemon();
    pool.open_gate();
    ["registry.sqlite", "registry.sqlite-wal"]
        .into_iter()
        .for_each(|name| std::fs::write(pool.home.join(name), [7; 9000]).unwrap());
    assert!(pool.run("ls").exits(6).stderr.contains("doctor --repair"));

    assert!(
        pool.run("doctor --repair").exits(0).stderr.contains("terminals in the new registry: 3")
    );
    pool.wait("later");
    let listed = pool.json("ls");
    assert_eq!(
        (each(&listed, "name"), each(&listed, "exit_code")),
        (json!(["a", "renamed", "later"]), json!([null, 3, 4]))
    );
    assert!(listed["items"][1]["tags"] == json!({"k": "v"}) && pool.all("done") == seq(1..=50_000));
    pool.session(0, "answer a Yes");
    assert_eq!(pool.ok("session send a again --wait"), "re: again\n");
    assert_eq!(pool.logged("a", "prompt"), json!(["hello", "ask", "again"]));
}

#[test]
fn what_is_whole_in_a_damaged_registry_is_kept() {
    let pool = Pool::with_session("");
    pool.session(0, "send a hello --id key --wait");
    pool.ok("endpoint add exec box -- false");
    pool.ok("daemon stop");
    // The second page is the root of the first table, which has the terminals.
    let file =
        std::fs::File::options().write(true).open(pool.home.join("registry.sqlite")).unwrap();
    file.write_all_at(&[7; 4096], 4096).unwrap();
    assert!(pool.run("doctor").exits(1).stdout.contains("doctor --repair"));
    assert!(pool.run("doctor --repair").exits(0).stderr.contains("as far as whole: terminals;"));
    assert_eq!(each(&pool.json("endpoint list"), "id"), json!(["local", "box"]));
    assert_eq!(pool.ok("session send a hello --id key --wait"), "re: hello\n");
    assert_eq!(pool.ok("session send a next --wait"), "re: next\n");
    assert_eq!(pool.logged("a", "prompt"), json!(["hello", "next"]));
}

#[test]
fn a_damaged_block_costs_its_own_lines_and_is_named() {
    let pool = Pool::new();
    pool.finish("t", "seq 100000");
    let file = std::fs::File::options()
        .write(true)
        .open(pool.only_directory().join("000000000001-0.lines"))
        .unwrap();
    file.write_all_at(b"noise", 100).unwrap();
    let captured = pool.run("terminal capture t --all").exits(0);
    assert!(
        captured.stdout.ends_with(&seq(13_000..=100_000))
            && captured.stderr.contains("no longer in history")
    );
    assert!(pool.run("doctor").exits(1).stdout.contains("local:t has damaged blocks: 1"));
}
