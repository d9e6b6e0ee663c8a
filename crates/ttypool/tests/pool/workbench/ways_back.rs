//! Going somewhere and coming back, and what happens to a pane when its program ends.

use serde_json::json;

use crate::endpoints::Machines;
use crate::support::{Pool, eventually};

#[test]
fn going_to_what_needs_the_person_evicts_nothing_and_one_key_returns() {
    let pool = Pool::with_session("");
    pool.session(0, "open . --name b --template claude");
    pool.tabs("other editor");
    ["a", "b"].iter().for_each(|name| drop(pool.session(3, &format!("send {name} ask --wait"))));
    let mut window = pool.workbench(120, 40);
    for name in ["a", "b"] {
        window.command("a");
        window.expect_focus(name);
    }
    assert!(window.tab_bar().contains("2 editor"));
    window.command("\x7f");
    window.expect_focus("editor");
    window.command(">");
    window.expect_focus("b");
    window.command("`edit\r");
    window.expect_focus("editor");
}

#[test]
fn back_gives_a_pane_to_the_terminal_that_had_it() {
    let pool = Pool::new();
    pool.tabs("mine");
    pool.start("logs", "cat");
    let mut window = pool.workbench(120, 40);
    window.click("logs");
    window.expect_focus("logs");
    window.command("<");
    window.expect_focus("mine");
    eventually("it has its pane again", || pool.panes() == json!([["mine", 0, 0, 100, 100]]));
}

#[test]
fn a_question_that_is_put_off_is_skipped_and_comes_again() {
    let pool = Pool::with_session("");
    pool.tabs("editor");
    pool.session(3, "send a ask --wait");
    let mut window = pool.workbench(120, 40);
    window.command("a\x11Z");
    window.expect("a is put off for 15 minutes");
    window.expect_focus("editor");
    window.expect_gone("1 needs you");
    window.command("a");
    window.expect("nothing needs you");
    assert!(pool.ok("inbox").contains("approval · put off"));

    pool.run("inbox --put-off a --for 1s").exits(8);
    pool.as_person("inbox --put-off editor").exits(4);
    pool.as_person("inbox --put-off a --for 1s").exits(0);
    pool.kill_daemon();
    window.expect("1 needs you");
    assert_eq!(pool.json("inbox")["items"][0]["put_off_until"], json!(null));
}

#[test]
fn a_shell_that_is_left_takes_its_pane_and_a_failed_task_stays() {
    let pool = Pool::new();
    pool.ok("pane split --name job --tag kind=task -- sh");
    let mut window = pool.workbench(120, 40);
    window.command("vecho kept$((1)); false\rexit\r");
    window.expect("+ 1 finished");
    window.expect_focus("job");
    assert!(pool.all("sh-1").contains("kept1"));
    window.press("exit 3\r");
    window.expect("job exited 3");
    assert_eq!(pool.panes(), json!([["job", 0, 0, 100, 100]]));

    window.command("F");
    window.expect_focus("sh-2");
    window.press("\x04");
    window.expect_focus("job");
}

#[test]
fn a_shell_that_exits_when_it_is_restarted_keeps_its_pane() {
    let pool = Pool::new();
    pool.ok("pane split --name t -- sh");
    pool.ok("terminal send t \"trap 'exit 1' HUP TERM; echo set$((1)); read _\" --enter");
    pool.expect("t", "set1");
    pool.ok("terminal restart t");
    assert_eq!(pool.panes(), json!([["t", 0, 0, 100, 100]]));
}

#[test]
fn a_shell_on_another_machine_is_told_apart_and_takes_its_pane_too() {
    let Machines { near, .. } = &Machines::new();
    for (flags, target) in [("", "sh-1"), ("--endpoint box", "box:sh-1")] {
        near.ok(&format!("new {flags} -- sh"));
        near.ok(&format!("pane focus {target} --tab"));
    }
    let mut window = near.workbench(120, 40);
    ["1 ~ $", "2 box:work $"].iter().for_each(|label| window.expect(label));
    window.press("exit\r");
    window.expect_gone("2 box:");
}
