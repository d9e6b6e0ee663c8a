//! The board in the workbench, and epics in its inbox and the phone's.

use serde_json::json;

use super::board::CLAUDE;
use super::{EPICS, Shop};
use crate::support::Window;
use crate::workbench::snapshots::check;

impl Shop {
    pub(super) fn workbench_on(&self, target: &str) -> Window {
        self.ok(&format!("pane focus {target}"));
        self.pool.workbench(120, 40)
    }

    pub(super) fn board(&self, cols: u16, rows: u16) -> Window {
        let mut command = self.command("");
        command.env("EDITOR", "sed -i s/Say/Tell/");
        let mut window = Window::open(command, cols, rows);
        window.until(|window| window.screen.state().title.starts_with("ttypool workbench"));
        window.command("B");
        window.expect("Board · shop");
        window
    }
}

#[test]
fn each_page_at_two_sizes() {
    let shop = Shop::new();
    shop.furnish_stores().execute_batch("DELETE FROM threads WHERE title NOT LIKE 'track%'; UPDATE threads SET updated_at_ms = unixepoch() * 1000 - 5000").unwrap();
    shop.write(EPICS, r#"{"id":"a3f9c1d0","title":"Add checkout","after":["b7e2a410"],"check":"npm test","body":"Cards only.\u001b[2J"}
{"id":"b7e2a410","title":"Add a cart that remembers its items","status":"in-progress","owner":"pat"}
{"id":"c9d45e77","title":"Write the manual","owner":"session-123"}
{"id":"d01f3b92","title":"Set up the shop","status":"completed","branch":"cc/setup"}
broken
"#);
    shop.write("shop/.ttypool/skills/ship/SKILL.md", "---\ndescription: Ship it\n---\n");
    shop.write("shop/AGENTS.md", "Be brief.\n");
    shop.sh("rm -rf .git; git init -qb main; git add README.md; GIT_AUTHOR_DATE='@1 +0000' git commit -qm Begin");
    shop.sh("ttypool worktree create cart; echo cart > .ttypool/worktrees/cart/cart.js");
    let commit = shop.sh("git log --format=%h");
    for (cols, rows) in [(120, 40), (60, 20)] {
        let mut window = shop.board(cols, rows);
        let pages = [
            ("epics", "", "Cards only"),
            ("sessions", "\t", "Pending"),
            ("worktrees", "\t", "uncommitted"),
            ("diff", "\r", "+cart"),
            ("files", "q\t", "Begin"),
            ("skills", "\t", "Ship it"),
        ];
        for (name, keys, sign) in pages {
            window.press(keys);
            check(
                &mut window,
                &format!("board-{name}"),
                if cols < 80 && name == "epics" { "npm test" } else { sign },
                &[(&commit, "0000000")],
            );
        }
    }
}

#[test]
fn an_epic_is_written_run_and_landed_from_the_board() {
    let shop = Shop::new();
    shop.turns("pause gate; touch cart; say completed");
    let mut window = shop.board(120, 40);
    window.press("nAdd a cart\tKeep it small\t\ttest -e cart\r");
    window.expect("Open 1");
    // The board may show the epic before the form has had its reply and closed.
    window.expect("r run");
    window.press("r");
    window.expect("Run in worktrees");
    window.press("\r");
    window.expect("turn 1");
    shop.write("gate", "");
    window.expect("Completed 1");
    window.press("3");
    window.expect("uncommitted");
    window.press("L\tc\r");
    window.expect("has landed");
    assert!(shop.has("shop/cart"));

    window.press("5");
    window.expect("no skills");
    window.press("n\tship\r");
    window.expect_gone("Board · shop");
    crate::support::eventually("it is mirrored", || {
        shop.read("shop/.claude/skills/ship/SKILL.md").contains("Tell here")
    });
}

#[test]
fn a_card_is_given_an_epic_and_opened() {
    let shop = Shop::new();
    shop.furnish_stores();
    let id = shop.create("Cart");
    let mut window = shop.board(120, 40);
    window.press("a");
    window.expect(CLAUDE);
    window.press("\r");
    window.expect("Completed 1");
    assert_eq!(shop.epic(&id)["owner"], CLAUDE);
    window.press("2");
    window.expect("Shop work  auto-resume");
    window.press("\r");
    window.expect("? for shortcuts");
}

#[test]
fn an_epic_given_up_with_no_terminal_is_in_every_inbox() {
    let shop = Shop::new();
    shop.configure("[worktree]\nsetup = 'echo no room; exit 1'");
    let stranger = shop.pool.serve_page();
    shop.pool.start("mine", "exec cat");
    let [phone, guest] = ["", "--terminal mine"].map(|flags| shop.pool.pair(&stranger, flags));
    let given_up =
        |device: &crate::http::Api| device.ask("POST /api/pool", "").next("")["given_up"].take();
    let mut window = shop.board(120, 40);
    window.command("i");
    window.expect("Nothing needs you");

    let targets = ["Cart", "Till"].map(|title| {
        let id = shop.create(title);
        shop.ok(&format!("epic run {id}"));
        window.expect(&format!("epic:{id}"));
        format!("epic:{id}")
    });
    window.expect("2 need you");
    window.expect("exited with 1: no room");
    assert_eq!(crate::each(&json!({"items": given_up(&phone)}), "target"), json!(targets));
    assert_eq!(given_up(&guest), json!(null));

    let item = given_up(&phone)[1]["id"].take();
    let dismissal = json!({"id": "1", "target": targets[1], "do": "dismiss", "item": item});
    assert_eq!(phone.ask("POST /api/act", dismissal).status, 200);
    window.expect("1 needs you");
    window.press("x");
    window.expect("Nothing needs you");
    assert_eq!(shop.json("inbox")["items"], json!([]));
}
