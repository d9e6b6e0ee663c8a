//! Forms: several questions in one dialog, and questions that take several choices.

use serde_json::{Value, json};

use crate::support::{Pool, eventually};
use crate::text;

/// Its session `a` asks for toppings, and then a question that looks like an approval.
fn asking(questions: std::ops::Range<usize>) -> (Pool, Value) {
    let options =
        |labels: &[&str]| Value::from_iter(labels.iter().map(|own| json!({"label": own})));
    let all = [
        json!({"question": "Which toppings?", "options": options(&["Ham", "Olives", "Basil"]), "multiSelect": true}),
        json!({"question": "Allow a login?", "options": options(&["Yes", "No"])}),
    ];
    let pool = Pool::with_fake_agent();
    std::fs::write(pool.work.join("a.request"), json!(all[questions]).to_string()).unwrap();
    pool.session(0, "open . --name a --template claude-code");
    let question = pool.session(3, "send a form --wait")["question"].take();
    (pool, question)
}

#[test]
fn a_form_is_given_as_data_and_answered_whole_or_not_at_all() {
    let (pool, question) = asking(0..2);
    let form = &question["requests"][0]["form"];
    assert_eq!(json!([form[0]["multiple"], form[1]["options"][1]["label"]]), json!([true, "No"]));
    assert!(pool.run("session wait a").exits(3).stdout.contains("(choose any)\n  1. Ham\n"));
    for wrong in
        ["Ham", "--each 1", "--each 1 --each 1,2", "--each 4 --each 1", "--each : --each 1"]
    {
        pool.run(&format!("session answer a {wrong}")).exits(2);
    }
    pool.session(0, "answer a --each 'basil,1:two eggs: fried' --each No");
    assert_eq!(pool.logged("a", "answer"), json!([["Ham, Basil, two eggs: fried", "No"]]));
    assert_eq!(pool.session(0, "wait a")["outcome"], "completed");
    assert_eq!(pool.logged("a", "in_dialog"), json!([]));
}

#[test]
fn one_option_answers_a_question_of_several_and_the_models_yes_or_no_is_no_approval() {
    let (pool, _) = asking(0..1);
    pool.session(0, "answer a Olives");
    assert_eq!(pool.logged("a", "answer"), json!([["Olives"]]));

    let (pool, _) = asking(1..2);
    pool.expect("a", "Esc to cancel");
    assert_eq!(pool.session(3, "wait a")["question"]["kind"], "question");
    pool.session(0, "answer a --each ':only today'");
    assert_eq!(pool.logged("a", "answer"), json!([["only today"]]));
}

#[test]
fn a_form_that_someone_has_typed_into_is_no_longer_answered_blind() {
    let (pool, _) = asking(0..2);
    pool.ok("terminal send a --key Space");
    pool.expect("a", "✔");
    assert!(pool.session(3, "wait a")["question"]["requests"][0]["form"].is_null());
    let refused = pool.session(5, "answer a --each 1 --each 1");
    assert!(text(&refused["message"]).contains("a key has been typed"));
    assert_eq!(pool.logged("a", "answer"), json!([]));
}

#[test]
fn the_workbench_answers_a_form_from_its_inbox() {
    let (pool, _) = asking(0..2);
    pool.ok("pane split --terminal a");
    let mut window = pool.workbench_with("", &[], 80, 24);
    window.expect("Esc to cancel");
    window.press("\x1b[O\x1b[I\x11i");
    window.expect("Allow a login?");
    window.press("1");
    window.expect("Send the answers");
    window.press(" \x1b[B\x1b[B\r\x1b[Begg\r\x1b[B\r");
    window.expect("(*) No");
    window.press("\r");
    eventually("it has the answers", || {
        pool.logged("a", "answer") == json!([["Ham, Basil, egg", "No"]])
    });
}
