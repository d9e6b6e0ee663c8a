//! Starting work from the workbench's form, and retiring it.

use serde_json::json;

use super::Shop;
use crate::each;
use crate::support::{Window, eventually};

/// Starts the fake agent in the new worktree `name`, and waits until it has written `name.txt`.
fn start(shop: &Shop, window: &mut Window, name: &str) {
    window.command(&format!("tc\t\t\x15~/sh\t\t{name}\t{name}\t\t{name}\x1b\rsecond line\r"));
    window.expect_focus(name);
    shop.pool.session(0, &format!("wait {name}"));
    eventually("it has worked", || {
        shop.root.join(format!(".ttypool/worktrees/{name}/{name}.txt")).exists()
    });
}

#[test]
fn one_form_starts_an_agent_in_a_worktree_and_one_key_lands_or_discards_it() {
    let shop = Shop::new();
    shop.turns(r#"echo "$PROMPT" > "$(echo "$PROMPT" | head -1).txt""#);
    let mut window = shop.pool.workbench(120, 40);
    start(&shop, &mut window, "good");
    window.command("v");
    window.expect_focus("sh-1");
    window.command("E");
    ["Land all its work on main", "closes good, sh-1"].iter().for_each(|text| window.expect(text));
    window.press("\r");
    ["good has landed on main", "No pane is open"].iter().for_each(|text| window.expect(text));
    assert_eq!(std::fs::read_to_string(shop.root.join("good.txt")).unwrap(), "good\nsecond line\n");

    start(&shop, &mut window, "bad");
    shop.configure("[worktree]\ncheck = 'false'");
    window.command("E\r");
    window.expect("`false`");
    window.expect("Resume");
    window.command("Ediscard\r");
    window.expect("bad is discarded");
    assert!(!shop.root.join("bad.txt").exists());
    assert_eq!(each(&shop.json("worktree list"), "name"), json!([]));
    shop.json("worktree restore bad");

    window.press("c");
    window.expect_focus("sh-2");
    window.command("Ey");
    window.expect("closed; its history is kept");
}

#[test]
fn the_form_offers_installed_agents_and_recent_directories() {
    let shop = Shop::new();
    shop.pool.start("old --cwd shop", "cat");
    let path = format!("{}/bin:/bin", shop.pool.work.display());
    let mut window = shop.pool.workbench_with("", &[("PATH", &path)], 80, 24);
    window.press("tg");
    for template in ["← shell →", "← claude-code →", "← agent →", "← shell →"] {
        window.expect(template);
        window.press(" ");
    }
    window.press("s\t\t\x15hop\x0e\r");
    window.expect_focus("sh-1");
    assert_eq!(shop.pool.item("sh-1")["cwd"], shop.root.to_str().unwrap());
}

#[test]
fn retiring_names_all_that_it_closes_and_says_that_work_has_landed_though_its_tree_stays() {
    let shop = Shop::new();
    std::fs::write(shop.root.join(".git/info/exclude"), "secret\n").unwrap();
    shop.turns("echo a > good.txt; echo key > secret");
    let mut window = shop.pool.workbench(80, 24);
    start(&shop, &mut window, "good");
    shop.pool.start("a-server-with-a-long-name --cwd shop/.ttypool/worktrees/good", "cat");
    window.command("f");
    window.expect("a-server");
    window.command("E");
    window.expect("closes 2 terminals");
    window.press("\r");
    window.expect("a-server-with-a-long-name");
    window.press("y");
    ["good has landed on main", "secret"].iter().for_each(|text| window.expect(text));
    window.command("Ediscard\r");
    window.expect("good is discarded");
    shop.json("worktree restore good");
    assert!(shop.root.join(".ttypool/worktrees/good/secret").exists());
}
