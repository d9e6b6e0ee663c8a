//! `epic cancel` and `epic remove`.

use serde_json::json;

use super::{EPICS, Shop, assert_has};
use crate::{each, text};

#[test]
fn a_cancel_closes_the_epics_session_and_keeps_its_worktree() {
    let shop = Shop::new();
    shop.turns("touch half; pause go; say completed");
    let cart = shop.create("Cart");
    let till = shop.create(&format!("Till --after {cart}"));
    shop.ok("epic run");
    shop.until_prompted(&cart, 1);
    for id in [&till, &cart] {
        assert_eq!(shop.json(&format!("epic cancel {id}"))["item"]["status"], "open");
    }
    assert_ne!(shop.pool.item(&format!("epic-{cart}"))["state"], "running");
    assert_eq!(each(&shop.json("worktree list"), "state").as_array().unwrap().len(), 1);

    shop.write("go", "");
    shop.ok(&format!("epic run {cart} --land"));
    shop.wait("", 0);
    assert_eq!((shop.epic(&till)["status"].take(), shop.prompts(&till).len()), (json!("open"), 0));
    shop.refuses(&format!("epic cancel {cart}"), 5, "is completed");
}

#[test]
fn a_cancel_leaves_a_borrowed_session_open() {
    let shop = Shop::new();
    shop.turns("pause never");
    shop.open("a");
    let id = shop.create("Cart");
    shop.ok(&format!("epic assign {id} a --auto-resume"));
    shop.until_prompted(&id, 1);
    let cancelled = shop.json(&format!("epic cancel {id}"));
    assert_eq!(
        (&cancelled["item"]["owner"], shop.pool.item("a")["state"].take()),
        (&json!(null), json!("running"))
    );
}

#[test]
fn a_removal_takes_only_its_line_and_is_refused_while_others_wait_for_it() {
    let shop = Shop::new();
    let other = "{\"id\": \"b\", \"title\": \"Till\", \"mine\": 1}\r\nnot JSON\r\n";
    shop.write(
        EPICS,
        format!("\u{feff}{{\r\n \"id\": \"A\",\r\n \"title\": \"Cart\"\r\n}}\r\n{other}"),
    );
    let last = shop.create("Last --after a");
    shop.refuses("epic remove a", 5, &format!("comes before {last} (Last)"));
    assert_eq!(shop.json("epic remove a --force")["item"]["title"], "Cart");
    assert_eq!(shop.epic(&last)["after"], json!([]));
    shop.ok(&format!("epic remove {last}"));
    assert_eq!(shop.read(EPICS), format!("\u{feff}{other}"));
    shop.refuses("epic remove a", 4, "no epic");
}

#[test]
fn an_epic_at_work_is_removed_only_by_force_and_never_by_its_agent() {
    let shop = Shop::new();
    shop.turns("ttypool epic remove $id --force; echo $? > ~/code; touch ~/tried; pause never");
    let id = shop.create("Cart");
    shop.ok("epic run");
    crate::support::eventually("its agent has tried", || shop.has("tried"));
    assert_eq!(shop.read("code"), "8\n");
    shop.refuses(&format!("epic remove {id}"), 5, "epic cancel");
    assert_has(text(&shop.json(&format!("epic remove {id} --force"))["warnings"][0]), "stays");
    assert_ne!(shop.pool.item(&format!("epic-{id}"))["state"], "running");
    assert_eq!(shop.json("epic list")["items"], json!([]));
}
