//! Work that is done and has not landed, and the epics that wait for it.

use serde_json::json;

use super::{Shop, assert_has};
use crate::support::eventually;
use crate::text;

fn shop_with_done_cart() -> (Shop, String) {
    let shop = Shop::new();
    shop.turns("touch $id; save \"$title\"; say completed");
    let cart = shop.create("Cart");
    shop.ok("epic run");
    shop.wait("", 0);
    (shop, cart)
}

#[test]
fn it_is_marked_and_is_in_the_inbox_only_while_it_holds_up_another_epic() {
    let (shop, cart) = shop_with_done_cart();
    assert_eq!(
        (shop.epic(&cart)["is_unlanded"].take(), shop.waiting_work().len()),
        (json!(true), 0)
    );
    assert_has(&shop.ok("epic list"), "done, and not landed");
    let till = shop.create(&format!("Till --after {cart}"));
    assert_has(
        text(&shop.until_work_waits("unlanded")["reason"]),
        r#""Cart" is done, and holds up "Till""#,
    );
    assert_has(&shop.ok(&format!("epic show {till}")), &format!("{cart} (Cart)"));

    let mut window = crate::support::Window::open(shop.command(""), 80, 24);
    window.expect("1 needs you");
    window.command("i");
    window.expect("has not landed");
    window.press("v");
    window.expect("against its base");
    window.press("L");
    window.expect("Check and land");
    window.press("\r");
    window.expect("Nothing needs you");
    assert_eq!(shop.epic(&cart)["is_unlanded"], false);

    shop.ok("epic run");
    shop.until_prompted(&till, 1);
    assert_has(&shop.prompts(&till)[0], "which are done:\n- Cart: turn 1");
}

#[test]
fn a_merge_with_git_itself_takes_the_mark_away() {
    let (shop, cart) = shop_with_done_cart();
    shop.create(&format!("Till --after {cart}"));
    shop.until_work_waits("unlanded");
    shop.sh(&format!("git merge -q {}", text(&shop.epic(&cart)["branch"])));
    assert_eq!(shop.epic(&cart)["is_unlanded"], false);
    shop.create("Other");
    eventually("it has left the inbox", || shop.waiting_work().is_empty());
}
