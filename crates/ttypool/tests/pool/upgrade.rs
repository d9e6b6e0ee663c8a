//! A new binary over running terminals, and the protocol of the keepers that it may find.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ttypool_protocol::keeper::{Reply, Request};

use crate::support::{BINARY, Pool};

/// What the first keepers were asked and answered. Lines are only ever added to it.
const EXCHANGES: &str = include_str!("../fixtures/keeper-1.jsonl");

#[test]
fn the_new_daemon_takes_over_the_old_keepers_with_their_status() {
    let pool = Pool::with_fake_agent();
    pool.shell(&format!(
        "cp {BINARY} installed; ./installed session open . --name a --template claude-code"
    ))
    .exits(0);
    let asked = pool.session(3, "send a ask --id key --wait")["question"].take();
    let (keeper, daemon) = (pool.keeper_pid("a"), pool.daemon_pid());
    pool.shell(&format!("cp {BINARY} next; mv next installed; ./installed daemon restart"))
        .exits(0);

    let program = |pid| {
        std::fs::read_link(format!("/proc/{pid}/exe")).unwrap().file_name().unwrap().to_owned()
    };
    assert!(pool.daemon_pid() != daemon && pool.keeper_pid("a") == keeper);
    assert_eq!([program(keeper), program(pool.daemon_pid())], ["installed (deleted)", "installed"]);
    assert_eq!(pool.item("a")["agent"]["question"], asked);
    pool.session(0, "answer a Yes");
    assert_eq!(pool.ok("session wait a --id key"), "re: ask\n");
    assert_eq!(pool.logged("a", "prompt"), json!(["ask"]));
}

/// Fields may have been added, and nothing else changed.
fn covers(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| covers(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| covers(new, old))
        }
        _ => new == old,
    }
}

fn assert_unchanged<Message: Serialize + DeserializeOwned>(old: &Value) {
    let message: Message =
        serde_json::from_value(old.clone()).unwrap_or_else(|error| panic!("{error}: {old}"));
    assert!(covers(&json!(message), old), "{old}");
}

#[test]
fn every_message_of_protocol_1_still_reads_and_is_written_the_same() {
    let messages: Vec<Value> =
        EXCHANGES.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (requests, replies): (Vec<_>, Vec<_>) =
        messages.iter().partition(|message| message.get("op").is_some());
    assert!(requests.len() >= 14 && replies.len() >= 9);
    requests.into_iter().for_each(assert_unchanged::<Request>);
    replies.into_iter().for_each(assert_unchanged::<Reply>);
}
