//! Several tries at one epic.

use serde_json::{Value, json};

use super::{Shop, assert_has};
use crate::support::eventually;
use crate::{each, text};

const TWO: &str = "--try claude-code,claude-code";

/// Each try writes its worktree's name into `cart`. The second passes its check only in its second turn.
fn shop_with_tries() -> (Shop, String) {
    let shop = Shop::new();
    shop.turns(
        r#"basename $PWD > cart
        case $PWD in *-2) [ -e first ] && touch good; touch first;; *) touch good;; esac
        save Cart; say completed"#,
    );
    let id = shop.create("Cart --check 'test -e good'");
    shop.ok(&format!("epic run {id} {TWO}"));
    (shop, id)
}

fn of_tries(shop: &Shop, id: &str, field: &str) -> Value {
    each(&json!({"items": shop.epic(id)["tries"]}), field)
}

#[test]
fn each_try_gets_a_worktree_and_landing_one_discards_the_rest() {
    let (shop, id) = shop_with_tries();
    shop.wait(&id, 9);
    shop.pool.kill_daemon();
    assert_has(text(&shop.until_work_waits("tries")["reason"]), "2 of 2 tries");
    let compared = shop.json(&format!("epic compare {id}"));
    assert_eq!(each(&compared, "has_passed_check"), json!([true, true]));
    assert_eq!(
        each(&json!({"items": compared["items"][1]["files"]}), "path"),
        json!(["cart", "first", "good"])
    );
    assert_has(&shop.ok(&format!("epic compare {id}")), "3 files +1 -0");
    for line in [format!("worktree land {id}"), format!("epic status {id} completed")] {
        shop.refuses(&line, 5, "several tries");
    }
    shop.refuses(&format!("epic run {id} {TWO}"), 5, "being worked on");

    let [first, second] = ["", "-2"].map(|end| format!("epic-{id}-claude-code{end}"));
    assert_eq!(shop.json(&format!("worktree land {second}"))["warnings"], json!([]));
    assert_eq!(shop.read("shop/cart").trim(), second);
    assert_eq!(each(&shop.json("worktree list"), "name"), json!([second]));
    let epic = shop.epic(&id);
    assert_eq!(
        [&epic["status"], &epic["owner"], &epic["tries"]],
        [&json!("completed"), &json!(second), &json!([])]
    );
    assert_eq!(
        [&first, &second].map(|name| shop.pool.item(name)["state"] == "running"),
        [false, true]
    );
    assert_eq!(shop.waiting_work().len(), 0);
    assert_has(&shop.ok(&format!("worktree restore {first}")), &first);
}

#[test]
fn a_try_that_is_still_at_work_is_discarded_too_but_not_under_the_person() {
    let shop = Shop::new();
    shop.configure("[epics]\nmax_sessions = 2");
    shop.turns("case $PWD in *-[234]) pause never;; esac; touch cart; save Cart; say completed");
    let id = shop.create("Cart");
    shop.ok(&format!("epic run {id} {TWO},claude-code,claude-code"));
    shop.until_prompted(&id, 3);
    assert_has(text(&of_tries(&shop, &id, "activity")[3]), "max_sessions");
    let name = |end: &str| format!("epic-{id}-claude-code{end}");
    shop.pool.as_person(&format!("session release {}", name("-3"))).exits(0);
    let landed = shop.json(&format!("worktree land {}", name("")));
    assert_has(text(&landed["warnings"][0]), &format!("{} is not discarded", name("-3")));
    let mut names = each(&shop.json("worktree list"), "name").as_array().unwrap().clone();
    names.sort_by_key(|name| text(name).to_owned());
    assert_eq!(names, [name(""), name("-3")]);
    shop.wait(&id, 0);
}

#[test]
fn an_epic_whose_tries_are_all_thrown_away_is_open_again() {
    let (shop, id) = shop_with_tries();
    shop.wait(&id, 9);
    for name in of_tries(&shop, &id, "worktree").as_array().unwrap().iter().map(text) {
        assert_eq!(shop.epic(&id)["status"], "in-progress");
        shop.ok(&format!("session close {name}"));
        shop.ok(&format!("worktree remove {name} --force"));
    }
    assert_eq!(shop.epic(&id)["status"], "open");
    eventually("nothing waits", || shop.waiting_work().is_empty());
}

#[test]
fn neither_a_try_with_no_work_nor_the_agent_of_a_try_makes_the_choice() {
    let shop = Shop::new();
    shop.turns(
        "case $PWD in *-2) say blocked; exit;; esac
        touch cart; save Cart; ttypool worktree land ${PWD##*/}; echo $? > ~/code; say completed",
    );
    let id = shop.create("Cart");
    shop.ok(&format!("epic run {id} {TWO}"));
    shop.wait(&id, 9);
    assert_eq!(shop.read("code"), "8\n");
    let first = format!("epic-{id}-claude-code");
    assert_eq!(shop.json(&format!("worktree land {first}-2"))["landed"], false);
    assert_eq!(shop.epic(&id)["status"], "in-progress");

    for line in [
        "session close NAME",
        "worktree remove NAME --force",
        "worktree restore NAME",
        "worktree land NAME",
    ] {
        shop.ok(&line.replace("NAME", &first));
    }
    assert_eq!(shop.epic(&id)["status"], "completed");
}

#[test]
fn a_try_that_was_given_up_leaves_the_inbox_when_it_lands() {
    let shop = Shop::new();
    shop.configure("[epics]\nmax_turns = 1");
    shop.turns("touch cart; save Cart");
    let id = shop.create("Cart");
    shop.ok(&format!("epic run {id} {TWO}"));
    eventually("both are given up", || shop.ok("inbox").matches("given up").count() == 2);
    shop.ok(&format!("worktree land epic-{id}-claude-code"));
    assert!(!shop.ok("inbox").contains("given up"), "{}", shop.ok("inbox"));
}

#[test]
fn tries_need_an_epic_and_two_known_agents_and_no_landing() {
    let shop = Shop::new();
    let id = shop.create("Cart");
    shop.refuses(&format!("epic run {TWO}"), 2, "no epic is named");
    shop.refuses(&format!("epic run {id} --try codex"), 2, "two tries");
    shop.refuses(&format!("epic run {id} --try codex,nobody"), 2, "nobody");
    shop.refuses(&format!("epic run {id} {TWO} --land"), 2, "you choose");
    shop.refuses(&format!("epic compare {id}"), 4, "no tries");
    assert_eq!(shop.epic(&id)["status"], "open");
}

#[test]
fn the_board_shows_the_tries_side_by_side_and_lands_the_chosen_one() {
    let (shop, id) = shop_with_tries();
    let mut window = shop.board(120, 30);
    window.expect("2 of 2 tries done");
    window.press("\r");
    window.until(|window| {
        window
            .text()
            .lines()
            .any(|line| line.matches(&format!("+epic-{id}-claude-code")).count() == 2)
    });
    window.press("\t");
    window.expect("It has not changed first.");
    window.press("lL");
    window.expect("Check and land");
    window.press("\r");
    window.expect("has landed on main");
    window.expect("Completed 1");
    assert_eq!(shop.read("shop/cart").trim(), format!("epic-{id}-claude-code-2"));
}
