//! The inbox shows all of what it asks, and a key goes where it was meant to.

use serde_json::json;

use super::snapshots::check;
use crate::support::{Pool, Window, eventually};

#[test]
fn a_long_command_is_shown_to_its_end_before_it_can_be_approved() {
    let pool = Pool::with_session("");
    let command = format!("echo {} && rm -f old.bak", "word ".repeat(600));
    pool.request("a", "Bash", json!({"command": command}));
    let mut window = pool.workbench(80, 24);
    window.command("i");
    check(&mut window, "inbox-unread", "read to the end to answer", &[]);
    window.press("1G");
    window.expect("12 more rows");
    window.press(" ");
    check(&mut window, "inbox-read", "&& rm -f old.bak", &[]);
    window.press("2");
    window.expect("finished its turn");
    assert_eq!(pool.logged("a", "answer"), json!(["2. No"]));
}

#[test]
fn an_edit_is_shown_as_its_diff() {
    let pool = Pool::with_session("");
    let (old, new) = ("def total():\n    return 1", "def total():\n    return 2");
    pool.request(
        "a",
        "Edit",
        json!({"file_path": "cart.py", "old_string": old, "new_string": new}),
    );
    let mut window = pool.workbench(80, 24);
    window.command("i");
    check(&mut window, "inbox-diff", "-    return 1", &[]);
}

#[test]
fn own_words_get_a_box_and_the_selection_stays_where_the_person_put_it() {
    let pool = Pool::with_session("");
    pool.session(0, "open . --name b --template claude");
    pool.session(3, "send a choose --wait");
    let mut window = pool.workbench(80, 24);
    window.command("i");
    window.expect("1-9 answer");
    pool.session(3, "send b ask --wait");
    window.expect("Inbox · 2");
    window.press("2");
    window.expect("in your own words");
    window.press("1 teal\r");
    ["finished its turn", "a's screen"].iter().for_each(|text| window.expect(text));
    window.press("1thello\r");
    eventually("the prompt has landed", || pool.logged("a", "prompt")[1] == "hello");
    assert_eq!(pool.logged("a", "answer"), json!(["2. 1 teal"]));
    assert_eq!(pool.logged("b", "answer"), json!([]));
}

#[test]
fn a_failed_turn_is_no_finished_one_in_the_toast_or_the_inbox() {
    let pool = Pool::with_session("");
    pool.ok("pane split --name mine -- cat");
    let mut window = pool.workbench(80, 24);
    window.expect("mine");
    pool.session(9, "send a error --wait");
    window.expect("a failed: API Error: 500");
    window.command("i");
    ["× a", "│ API Error: 500"].iter().for_each(|text| window.expect(text));
    window.press("x");
    window.expect("Inbox · 0");
    window.press("\r");
    window.expect("═ a failed: API Error: 500 · error ═");
}

#[test]
fn the_inbox_command_prints_a_question_of_several_lines_as_lines() {
    let pool = Pool::with_session("");
    pool.request("a", "Bash", json!({"command": "make clean\nmake all"}));
    let mut window = Window::open(pool.command("inbox"), 80, 24);
    assert_eq!(window.exit_code(), 0);
    assert!(window.text().contains("    make clean\n    make all\n"), "{}", window.text());
}
