//! Several windows onto one pool.

use serde_json::json;

use crate::support::{Pool, eventually};

fn size(pool: &Pool, name: &str) -> serde_json::Value {
    let item = pool.item(name);
    json!([item["cols"], item["rows"]])
}

#[test]
fn each_window_has_its_own_view_and_a_small_one_shrinks_nothing_that_it_does_not_show() {
    let pool = Pool::new();
    pool.tabs("notes vim");
    let mut large = pool.workbench(200, 50);
    eventually("the large one has set the size", || size(&pool, "vim") == json!([167, 47]));
    let mut small = pool.workbench(80, 24);
    small.expect("VIM.");
    small.press("x");
    eventually("the small one has typed", || size(&pool, "vim") == json!([80, 21]));
    small.command("p");
    small.expect("NOTES.");
    eventually("the size has come back", || size(&pool, "vim") == json!([167, 47]));

    small.command("v\x11z\x11,mine\r");
    large.expect("1 mine");
    large.expect_focus("vim");
    large.command("p");
    large.expect("NOTES.");
    assert!(!large.text().contains("(zoomed)"));
    small.expect("(zoomed)");
}

#[test]
fn scripts_move_the_window_that_was_used_last() {
    let pool = Pool::new();
    pool.tabs("a b c");
    let mut first = pool.workbench(120, 40);
    let mut second = pool.workbench_with("attach", &[], 120, 40);
    pool.ok("pane focus a");
    second.expect_focus("a");
    first.press("typed\r");
    pool.expect("c", "typed");
    let focused = || {
        let panes = pool.json("pane list");
        panes["items"].as_array().unwrap().iter().find(|pane| pane["focused"] == true).unwrap()["target"].clone()
    };
    eventually("the first is the last used", || focused() == "local:c");
    pool.ok("pane focus b");
    first.expect_focus("b");

    first.child.kill().unwrap();
    eventually("the second has taken its place", || focused() == "local:a");
    pool.ok("session focus c");
    second.expect_focus("c");
}

#[test]
fn a_window_keeps_its_workspace_while_that_is_empty_and_when_another_renames_it() {
    let pool = Pool::new();
    pool.tabs("home");
    let mut main = pool.workbench(120, 40);
    let mut shop = pool.workbench_with("--workspace shop", &[], 120, 40);
    main.command(",first\r");
    main.expect("1 first");
    shop.expect_focus("sh-1");
    assert!(shop.tab_bar().starts_with(" shop "), "{}", shop.tab_bar());
    main.until(|window| window.text().contains("sh-1"));
    eventually("it has its pane", || pool.panes().as_array().unwrap().len() == 2);
    main.command("wshop");
    main.expect("1 tab");
    main.press("\r\x11$\x15store\r\x11W");
    main.expect_focus("home");
    shop.until(|window| window.tab_bar().starts_with(" store "));
    shop.expect_focus("sh-1");
    pool.run("--workspace shop ls").exits(2);
}
