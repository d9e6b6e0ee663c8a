//! Going on when a rate limit ends.

use serde_json::json;

use crate::support::{Pool, eventually};

#[test]
fn a_prompt_that_is_sent_when_ready_waits_for_the_limit_across_a_daemons_death_and_a_sleep() {
    let pool = Pool::with_session("");
    let limited = pool.session(9, "send a 'fail 3' --wait");
    let ready_at: jiff::Timestamp = crate::text(&limited["ready_at"]).parse().unwrap();
    pool.session(0, "send a later --when-ready");
    pool.run("session sleep a");
    pool.kill_daemon();
    assert_eq!(pool.ok("session wait a --timeout 60"), "re: later\n");
    assert!(jiff::Timestamp::now() >= ready_at);
    assert_eq!(pool.logged("a", "prompt"), json!(["fail 3", "later"]));
}

#[test]
fn an_ordinary_prompt_goes_before_one_that_waits_for_a_limit() {
    let pool = Pool::with_session("");
    pool.session(9, "send a 'fail 7300' --wait");
    assert_eq!(
        pool.session(0, "send a later --when-ready --id later")["prompt"]["delivery"],
        "queued"
    );
    assert!(pool.ok("ls").contains("can go on in 2h, 1 queued"));
    pool.session(0, "send a now --wait");
    pool.session(0, "wait a --id later");
    assert_eq!(pool.logged("a", "prompt"), json!(["fail 7300", "now", "later"]));
}

#[test]
fn resume_at_reset_continues_an_agent_once_and_only_if_it_has_named_a_time() {
    let pool = Pool::with_session("");
    pool.session(0, "open . --name b --template claude-code");
    pool.ok("config set sessions.resume_at_reset true");
    pool.session(9, "send b fail --wait");
    pool.session(9, "send a 'fail 1' --wait");
    pool.kill_daemon();
    eventually("it goes on", || pool.item("a")["agent"]["outcome"] == "completed");
    pool.kill_daemon();
    pool.session(0, "send a last --wait");
    let told = "The rate limit has ended. Go on from where you stopped.";
    assert_eq!(pool.logged("a", "prompt"), json!(["fail 1", told, "last"]));
    assert_eq!(pool.logged("b", "prompt"), json!(["fail"]));
}
