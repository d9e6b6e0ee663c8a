//! The review in the workbench.

use super::{Shop, assert_has};
use crate::support::eventually;

#[test]
fn from_the_inbox_the_person_reads_comments_sends_and_undoes() {
    let shop = Shop::with_list();
    shop.edit("first", r"sed -i 's/line 5/line five/' list.txt; printf '\033[2Jred\n' > new.txt");
    shop.turns("echo second > later.txt");
    shop.ok("session send a second");
    let mut window = shop.pool.workbench(120, 40);
    window.command("i");
    window.expect("v review");
    window.press("v");
    for text in ["all turns · file 1 of 3", "   5 -line 5", "   5 +line five", "[2Jred"] {
        window.expect(text);
    }
    window.press("s");
    window.until(|window| {
        window.text().lines().any(|row| row.contains("-line 5") && row.contains("+line five"))
    });
    window.press("/five\rvjcSpell all\r");
    window.expect("1 to send");
    shop.turns("true");
    window.press("S");
    window.expect("the comments are sent");
    // The prompt is the person's, and the test's own wait would be for its earlier one.
    shop.pool.as_person("session wait a").exits(0);
    assert_has(&shop.last_prompt(), "list.txt:5-6\n```\nline five\nline 6\n```\nSpell all");

    window.press("tsecond\r");
    window.expect("turn 2 · file 1 of 1");
    window.press("uy");
    window.expect("all turns · file 1 of 2");
    assert!(!shop.has("shop/later.txt"));
}

#[test]
fn what_has_been_seen_stays_so_until_it_changes() {
    let shop = Shop::with_list();
    shop.edit("first", "echo one > a.txt; echo one > b.txt");
    shop.ok("pane focus a");
    shop.write("editor", "echo \"editing $*\"; cat");
    let editor = format!("sh {}/editor", shop.pool.work.display());
    let mut window = shop.pool.workbench_with("", &[("EDITOR", &editor)], 80, 24);
    window.command("Vxxq");
    eventually("it is noted", || shop.ok("session diff a --new").is_empty());
    eventually("both are seen", || shop.json("session diff a")["seen"][1] == "b.txt");
    shop.edit("second", "echo two >> b.txt");
    window.command("V");
    ["a.txt (seen)", "2 +two"].iter().for_each(|text| window.expect(text));
    window.press("w");
    window.expect("new since your last look · file 1 of 1");
    window.press("Ge");
    window.expect("editing +2 ./b.txt");
}

/// These are the steps of the guide in `docs/review.md`.
#[test]
fn the_guide_goes_from_a_prompt_to_a_landed_change_in_the_workbench() {
    let shop = Shop::new();
    shop.turns(r#"case $turn in 1) echo wheels > cart;; *) echo handle > more;; esac"#);
    let mut window = crate::support::Window::open(shop.command(""), 80, 24);
    window.until(|window| window.screen.state().title.starts_with("ttypool workbench"));
    window.command("t");
    window.expect("New terminal");
    window.press("c\t\t\tcart\ta\t\tAdd a cart\r");
    window.until(|_| shop.prompts("").len() == 1);
    shop.ok("session wait a");
    window.command("V");
    window.expect("+wheels");
    window.press("GcAnd a handle\r");
    window.expect("1 to send");
    window.press("S");
    window.expect("the comments are sent");
    shop.ok("session wait a");
    window.expect("the agent has worked since this was read");
    window.press("L");
    window.expect("file 1 of 2");
    window.press("w");
    window.expect("file 1 of 1: more");
    window.until(|window| !window.text().contains("since this was read"));
    window.press("L");
    window.expect("Check and land cart");
    window.press("\r");
    window.expect("cart has landed on main");
    window.command("E");
    window.expect("there is nothing to land");
    window.press("\r");
    window.expect("cart is removed");
    assert_eq!(
        shop.sh("cat cart more; git status --short; git worktree list | wc -l"),
        "wheels\nhandle\n1"
    );
}
