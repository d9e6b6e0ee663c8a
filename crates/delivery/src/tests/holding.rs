//! When the person's key holds the prompts that are queued.

use ttypool_protocol::agent::Outcome::{self, Completed, Interrupted};
use ttypool_status::{Turn, TurnEnd};

use super::*;

const ESCAPE: &str = "\x1b";

/// Where the person presses a key.
#[derive(Clone, Copy)]
enum Place {
    In(u64),
    After(u64),
}
use Place::{After, In};

/// A queue with one prompt, after the person's `keys`, each with its place and its millisecond.
fn queue_after(keys: &[(&str, Place, i64)]) -> PromptQueue {
    let mut t = Terminal::claude();
    t.submit(prompt("key", "go")).unwrap();
    for (key, place, millis) in keys {
        let (In(number) | After(number)) = place;
        let turn = json!({"number": number, "is_open": matches!(place, In(_))});
        let turn: Turn = serde_json::from_value(turn).unwrap();
        let keys = InputDecoder::default().keys_in(key.as_bytes());
        t.session.prompts.note_persons_key(keys, &turn, at(*millis));
    }
    t.session.prompts
}

fn at(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap()
}

/// Whether the queue is held once that `turn` is seen to end, long after the `keys`.
fn is_held(keys: &[(&str, Place, i64)], turn: u64, outcome: Outcome) -> bool {
    let mut queue = queue_after(keys);
    queue.hold_if_stopped(turn, &TurnEnd { outcome, is_reported: false, reason: None }, at(60_000));
    queue.open()[0].is_held()
}

#[test]
fn a_turn_that_is_reported_as_completed_counts_as_stopped_for_five_seconds() {
    for (millis, is_held) in [(4_999, true), (5_000, false)] {
        let mut queue = queue_after(&[(ESCAPE, In(1), 0)]);
        let end = TurnEnd { outcome: Completed, is_reported: true, reason: None };
        queue.hold_if_stopped(1, &end, at(millis));
        assert_eq!(queue.open()[0].is_held(), is_held);
    }
}

#[test]
fn a_stop_is_for_the_open_turn_or_else_the_next() {
    for key in [ESCAPE, "\x03"] {
        assert!(is_held(&[(key, In(1), 0)], 1, Completed));
        assert!(!is_held(&[(key, In(1), 0)], 2, Completed));
        assert!(is_held(&[(key, After(1), 0)], 2, Completed));
        assert!(!is_held(&[(key, After(1), 0)], 1, Completed));
    }
}

#[test]
fn any_other_key_holds_the_queue_only_if_its_turn_is_interrupted() {
    assert!(is_held(&[("n", In(1), 0)], 1, Interrupted));
    assert!(!is_held(&[("n", In(1), 0)], 1, Completed));
    assert!(!is_held(&[("n", After(1), 0)], 2, Interrupted));
    assert!(!is_held(&[], 1, Interrupted));
}

#[test]
fn typing_on_undoes_a_stop_only_once_that_has_had_the_time_to_work() {
    let stop = (ESCAPE, In(1), 0);
    assert!(is_held(&[stop, ("x", In(1), 4_999)], 1, Completed));
    assert!(is_held(&[stop, ("\r", In(1), 1)], 1, Completed));
    assert!(!is_held(&[stop, ("x", In(1), 5_000)], 1, Completed));
    assert!(!is_held(&[stop, ("x", In(2), 1)], 1, Completed));
}

#[test]
fn an_escape_at_rest_is_forgotten_at_the_next_prompt() {
    let stop = (ESCAPE, After(1), 0);
    assert!(is_held(&[stop, ("x", After(1), 1)], 2, Interrupted));
    assert!(!is_held(&[stop, ("\r", After(1), 1)], 2, Interrupted));
}

#[test]
fn an_enter_does_not_undo_the_stop_of_a_prompt_whose_turn_is_yet_to_show() {
    let mut t = Terminal::claude();
    t.enter("first");
    t.send("second");
    t.person_types(ESCAPE);
    t.person_types("\r");
    t.hook("UserPromptSubmit", json!({"prompt": "first"}));
    t.stop_hook("Stopped.");
    assert!(t.session.prompts().open()[1].is_held());
}

#[test]
fn a_turn_that_completes_though_the_person_types_holds_nothing() {
    let mut t = Terminal::claude();
    t.begin_turn("first");
    t.send("second");
    t.person_types("x");
    t.end_turn("Done.");
    assert!(!t.session.prompts().open()[0].is_held());
}

#[test]
fn ctrl_c_holds_the_queue_at_once_only_if_it_may_stop_a_command() {
    let is_held_after = |mut t: Terminal, keys: &[&str]| {
        t.submit(prompt("next", "next")).unwrap();
        keys.iter().for_each(|key| t.person_types(key));
        t.session.prompts().open().last().unwrap().is_held()
    };
    let mut in_command = Terminal::bash();
    in_command.start_command("make");
    assert!(is_held_after(in_command, &["x", "\x03"]));
    assert!(is_held_after(Terminal::bash(), &["make\r", "\x03"]));
    assert!(!is_held_after(Terminal::bash(), &["make", "\x03"]));
    assert!(!is_held_after(Terminal::bash(), &["make"]));
    assert!(!is_held_after(Terminal::claude(), &["\x03"]));
}

#[test]
fn a_held_prompt_is_dropped_after_exactly_an_hour() {
    let mut t = Terminal::bash();
    t.submit(prompt("key", "make")).unwrap();
    t.person_types("\x03");
    t.run_after(3_599_999);
    assert_eq!(t.wait.unwrap().timeout, Some(Duration::from_millis(1)));
    t.run_after(1);
    assert!(t.ending(1).starts_with("NotSent"));
}
