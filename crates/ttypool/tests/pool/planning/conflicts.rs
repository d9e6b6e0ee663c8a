//! Conflicts that are seen before a landing, and bringing the base into a worktree.

use serde_json::json;

use super::{Shop, assert_has};
use crate::each;

fn shop_with_trees(names: &str) -> Shop {
    let shop = Shop::new();
    shop.sh("seq 20 > list; git add -A; git commit -qm List");
    names.split(' ').for_each(|name| drop(shop.ok(&format!("worktree create {name}"))));
    shop
}

#[test]
fn the_list_names_the_base_and_the_trees_that_have_changed_the_same_lines() {
    let shop = shop_with_trees("a b c d");
    let edit = |tree, line| format!("sed -i '{line}s/$/{tree}/' .ttypool/worktrees/{tree}/list");
    shop.sh(&[edit("a", 1), edit("b", 1), edit("c", 10), edit("d", 20)].join("; "));
    shop.sh("git -C .ttypool/worktrees/a commit -qam A; sed -i '20s/$/main/' list; git commit -qam Main");
    let conflicts = each(&shop.json("worktree list"), "conflicts_with");
    assert_eq!(conflicts, json!([["b"], ["a"], [], ["main"]]));
    assert_has(&shop.ok("worktree list"), "uncommitted, conflicts with main");
}

#[test]
fn an_update_keeps_uncommitted_work_and_gives_a_conflict_to_the_agent() {
    let shop = shop_with_trees("busy fresh");
    shop.sh("cd .ttypool/worktrees/busy; sed -i 's/^1$/one/' list; git commit -qam One; sed -i 's/^10$/ten/' list");
    shop.sh("sed -i 's/^20$/twenty/' list; git commit -qam Twenty");
    assert_eq!(shop.json("worktree update fresh")["item"]["state"], "fresh");
    assert_eq!(shop.json("worktree update busy")["item"]["state"], "uncommitted");
    let words = || shop.sh("cd .ttypool/worktrees/busy; grep [a-z] list | xargs; git stash list");
    assert_eq!(words(), "one ten twenty");

    shop.sh("sed -i 's/^10$/TEN/' list; git commit -qam Ten");
    shop.refuses("worktree update busy", 5, "no agent has run in it");
    shop.turns("true");
    shop.open("a --worktree busy");
    shop.refuses("worktree update busy", 5, "local:a has been asked");
    shop.ok("session wait a");
    assert_has(&shop.last_prompt(), "in conflict with main, in list");
    assert_eq!(words(), "one ten twenty");
}

#[test]
fn a_worktree_starts_from_the_base_that_is_named_and_lands_on_it() {
    let shop = Shop::new();
    shop.sh("git branch release; git commit -qm Later --allow-empty");
    for base in ["nowhere", "main~1", "'a b'"] {
        shop.refuses(&format!("worktree create fix --base {base}"), 4, "no local branch");
    }
    shop.ok("worktree create fix --base release");
    shop.sh("touch .ttypool/worktrees/fix/fix");
    shop.ok("worktree land fix --commit -m Fix");
    assert_eq!(
        shop.sh("git log --format=%s release | xargs; git log --format=%s main | xargs"),
        "Fix Begin\nLater Begin"
    );
}
