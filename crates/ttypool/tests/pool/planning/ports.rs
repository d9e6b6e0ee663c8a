//! Worktrees that run side by side: their ports, and their teardown.

use std::net::TcpListener;
use std::os::fd::OwnedFd;

use serde_json::json;

use super::{Shop, assert_has};
use crate::{each, text};

#[test]
fn each_worktree_keeps_a_range_of_ports_that_its_setup_and_its_terminals_get() {
    let shop = Shop::new();
    shop.configure("[worktree]\nsetup = 'echo $TTYPOOL_PORT > port.log'");
    let ports = ["a", "b"].map(|name| {
        shop.json(&format!("worktree create {name}"))["item"]["port"].as_u64().unwrap()
    });
    assert!(ports[0].abs_diff(ports[1]) >= 10, "{ports:?}");
    assert_eq!(shop.read("shop/.ttypool/worktrees/a/port.log"), format!("{}\n", ports[0]));
    shop.pool.kill_daemon();
    let port_in = |place: &str| {
        shop.sh(&format!(
            "TTYPOOL_PORT=1 ttypool terminal run --cwd {place} -- sh -c 'echo [$TTYPOOL_PORT]'"
        ))
    };
    assert_has(&port_in(".ttypool/worktrees/b"), &format!("[{}]", ports[1]));
    assert_has(&port_in("."), "[]");
    assert_eq!(each(&shop.json("worktree list"), "port"), json!(ports));
}

#[test]
fn the_ports_that_a_worktree_listens_on_are_in_the_list_and_the_sidebar() {
    let shop = Shop::new();
    let tree = shop.ok("worktree create a");
    shop.ok("worktree create b");
    shop.ok(&format!("new --name server --cwd {tree} -- cat"));
    let mut window = shop.workbench_on("server");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let mut server = shop.pool.program("sleep");
    let mut child =
        server.arg("600").current_dir(&tree).stdin(OwnedFd::from(listener)).spawn().unwrap();
    assert_eq!(each(&shop.json("worktree list"), "listening"), json!([[port], []]));
    window.expect(&format!(":{port}"));
    child.kill().unwrap();
    child.wait().unwrap();
    window.until(|window| !window.text().contains(&format!(":{port}")));
}

#[test]
fn the_teardown_runs_only_in_a_worktree_that_is_about_to_go() {
    let shop = Shop::new();
    shop.configure("[worktree]\nsetup = 'echo up >> ~/log'\nteardown = 'echo down ${PWD##*/} >> ~/log; test ! -e ~/stuck'");
    shop.ok("worktree create a");
    shop.sh("touch .ttypool/worktrees/a/work ~/stuck");
    shop.refuses("worktree remove a", 5, "uncommitted");
    shop.sh("rm .ttypool/worktrees/a/work");
    shop.refuses("worktree remove a", 1, "the teardown");
    assert_has(text(&shop.json("worktree remove a --force")["warnings"][0]), "exited with 1");
    shop.sh("rm ~/stuck");
    shop.ok("worktree restore a");
    shop.ok("worktree remove a");
    assert_eq!(shop.read("log"), "up\ndown a\ndown a\nup\ndown a\n");
}

#[test]
fn a_projects_own_teardown_needs_trust() {
    let shop = Shop::new();
    shop.write("shop/.ttypool/config.toml", "[worktree]\nteardown = 'touch ~/down'");
    shop.ok("worktree create a");
    assert_has(text(&shop.json("worktree remove a")["warnings"][0]), "had no teardown");
    assert!(!shop.has("down"));
    shop.trust();
    shop.ok("worktree create a");
    shop.ok("worktree remove a");
    assert!(shop.has("down"));
}
