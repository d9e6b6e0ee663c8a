//! Planning in a project that is on an endpoint.

use serde_json::json;

use super::assert_has;
use crate::endpoints::Machines;
use crate::support::Pool;
use crate::{each, text};

const THERE: &str = "--endpoint box --project shop";

/// The far machine has the project `shop`. Its epic Cart is done in the worktree `cart`, and Till waits for it.
fn machines_with_shop() -> Machines {
    let machines = Machines::new();
    let Machines { near, far } = &machines;
    far.shell(
        "git config --global user.name Pat; git config --global user.email pat@example.org
        git init -qb main shop; git -C shop commit -qm Begin --allow-empty",
    )
    .exits(0);
    near.ok("project add '~/shop' --endpoint box");
    let cart = near.ok(&format!("epic create Cart {THERE}"));
    near.ok(&format!("epic create Till --after {} {THERE}", cart.trim()));
    let tree = near.ok(&format!("worktree create cart {THERE}"));
    let finish = format!(
        "cd {}; echo wheels > cart; ttypool epic status {} completed",
        tree.trim(),
        cart.trim()
    );
    far.shell(&finish).exits(0);
    machines
}

fn has_landed(far: &Pool) -> bool {
    far.work.join("shop/cart").exists()
}

#[test]
fn the_commands_reach_it_and_carry_nothing_of_the_callers_environment() {
    let Machines { near, far } = &machines_with_shop();
    assert_eq!(each(&near.json("project list --endpoint box"), "endpoint_id"), json!(["box"]));
    assert_eq!(near.json("project list")["items"], json!([]));
    near.run("epic list --endpoint nowhere --project shop").exits(4);
    assert_eq!(
        each(&near.json(&format!("epic list {THERE}")), "is_unlanded"),
        json!([true, false])
    );
    let target = text(&near.json("inbox")["items"][0]["target"]).to_owned();
    assert_has(&target, "box:epic:");
    assert_eq!(near.json(&format!("inbox --dismiss {target}"))["items"], json!([]));

    far.ok("config set worktree.check 'test -z \"$NEAR_KEY\"'");
    near.shell(&format!("NEAR_KEY=secret ttypool worktree land cart --commit {THERE}")).exits(0);
    assert!(has_landed(far));
}

#[test]
fn the_board_and_the_inbox_have_its_work() {
    let Machines { near, far } = &machines_with_shop();
    let mut window = near.workbench(120, 40);
    window.expect("1 needs you");
    window.command("B");
    window.expect("Board");
    window.press("p");
    window.expect("box:shop");
    window.press("\r");
    for text in ["Board · box:shop", "Till", "not landed"] {
        window.expect(text);
    }
    window.press("3");
    window.expect("cc/cart → main");
    window.press("\r");
    window.expect("+wheels");
    window.press("L");
    window.expect("Check and land");
    window.press("\r");
    window.expect("cart has landed on main");
    assert!(has_landed(far));
    window.until(|window| !window.text().contains("needs you"));
}
