//! An agent whose reply ends while its work goes on in the background.

use serde_json::json;

use crate::support::{Pool, Ran, eventually};
use crate::text;

fn until_waiting(pool: &Pool) {
    eventually("it waits", || pool.item("a")["agent"]["awaits_background"] == true);
}

#[test]
fn the_prompt_goes_on_through_the_wake_up_and_gets_the_last_reply() {
    let pool = Pool::with_session("");
    let sender = pool.spawn("session send a background --wait");
    until_waiting(&pool);
    let waited = pool.session(7, "wait a --timeout 0");
    assert_eq!((&waited["outcome"], &waited["awaits_background"]), (&json!(null), &json!(true)));
    assert_eq!(waited["background"][0]["kind"], "shell");
    assert!(pool.ok("ls").contains("waiting · 1 in background"));
    assert_eq!(pool.json("inbox")["items"], json!([]));
    pool.kill_daemon();
    pool.end_work();
    assert_eq!(Ran::of(sender).exits(0).stdout, "the work is done\n");
}

#[test]
fn a_server_that_never_ends_keeps_no_later_prompt_waiting() {
    let pool = Pool::with_session("");
    pool.session(0, "send a serve --id first");
    until_waiting(&pool);
    let next = pool.session(0, "send a hello --wait --timeout 30");
    assert_eq!(
        (&next["reply"], &next["background"][0]["id"]),
        (&json!("re: hello"), &json!("serve"))
    );
    let first = pool.session(9, "wait a --id first");
    assert_eq!((&first["outcome"], &first["reply"]), (&json!("unconfirmed"), &json!("re: serve")));
    assert!(text(&first["reason"]).ends_with("still running: serve"));

    pool.session(0, "send a background");
    until_waiting(&pool);
    assert_eq!(pool.session(0, "interrupt a")["outcome"], "interrupted");
}
