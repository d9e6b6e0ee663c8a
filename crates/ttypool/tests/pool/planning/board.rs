//! The board, over samples of the agents' own stores.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{Shop, assert_has};
use crate::each;
use crate::support::Window;

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stores");
pub const CLAUDE: &str = "b5ec06b7-f1cc-49f1-b1ee-e62fa9f67ccb";
const CODEX: &str = "01a2ae3b-fb96-73d1-8782-c7262166f0e5";
/// The database has it, but its transcript is not there.
const BARE: &str = "01a2ae3b-4c35-7113-9824-98aae1719b63";

impl Shop {
    /// Returns Codex's own connection to its database.
    pub(super) fn furnish_stores(&self) -> Connection {
        self.sh(&format!("cp -R '{STORES}/.' ~; find ~/.claude ~/.codex -type f -exec sed -i \"s,{{{{home}}}},$HOME,g\" {{}} +"));
        let db = Connection::open(self.pool.work.join(".codex/state_5.sqlite")).unwrap();
        db.execute_batch(&self.read(".codex/state_5.sql")).unwrap();
        db
    }

    fn card(&self, id: &str) -> Value {
        let board = self.json("board");
        board["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|card| card["id"] == id)
            .unwrap_or_else(|| panic!("{board}"))
            .clone()
    }
}

#[test]
fn both_stores_give_cards_and_are_only_read() {
    let shop = Shop::new();
    drop(shop.furnish_stores());
    let look = || shop.sh("find ~/.claude ~/.codex -printf '%p %s %T@\\n'");
    let (before, board) = (look(), shop.json("board"));
    assert_eq!(
        (each(&board, "id"), &board["warnings"]),
        (json!([CLAUDE, CODEX, BARE]), &json!([]))
    );
    assert_eq!(each(&board, "engine"), json!(["claude-code", "codex", "codex"]));
    let todo = |text, status| json!({"text": text, "status": status});
    for card in &board["items"].as_array().unwrap()[..2] {
        assert_eq!(
            (&card["title"], &card["summary"], &card["directory"]),
            (&json!("Shop work"), &json!("Two of three are done."), &json!(shop.root))
        );
        assert_eq!(
            card["todos"],
            json!([
                todo("Add form", "completed"),
                todo("Add tests", "completed"),
                todo("Write docs", "pending")
            ])
        );
    }
    assert_eq!(
        (&board["items"][0]["branch"], &board["items"][1]["updated_at"]),
        (&json!("main"), &json!("2026-12-25T17:25:01.264Z"))
    );
    assert_eq!(look(), before);

    shop.sh("git init -q ../blog");
    assert_eq!(shop.json("board --project ../blog")["items"], json!([]));
    assert_eq!(shop.pool.json("board")["items"], board["items"]);
}

#[test]
fn it_follows_stores_that_their_owners_are_writing() {
    let shop = Shop::new();
    let db = shop.furnish_stores();
    shop.ok("board");
    db.execute_batch(&format!(
        "UPDATE threads SET archived = 1 WHERE id = '{BARE}'; UPDATE threads SET name = 'Renamed', git_branch = 'cx/a';
         BEGIN IMMEDIATE; UPDATE threads SET name = 'Uncommitted'"
    ))
    .unwrap();
    let transcript = format!(".claude/projects/-shop/{CLAUDE}.jsonl");
    let reply = json!({"type": "assistant", "gitBranch": "later", "message": {"content": [{"type": "text", "text": "All\ndone."}]}});
    let output = json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": "x".repeat(300_000)}]}});
    shop.write(
        &transcript,
        format!("{}{reply}\n{output}\n{{\"type\":\"assistant\",\"mess", shop.read(&transcript)),
    );
    shop.write(
        &format!(".claude/tasks/{CLAUDE}/10.json"),
        r#"{"subject": "Ship", "status": "in_progress"}"#,
    );
    shop.write(&format!(".claude/tasks/{CLAUDE}/11.json"), r#"{"subj"#);
    let board = shop.json("board");
    assert_eq!(
        (each(&board, "title"), each(&board, "branch")),
        (json!(["Shop work", "Renamed"]), json!(["later", "cx/a"]))
    );
    assert_eq!(
        (&board["items"][0]["summary"], &board["warnings"]),
        (&json!("All done."), &json!([]))
    );
    assert_eq!(board["items"][0]["todos"][3], json!({"text": "Ship", "status": "in_progress"}));
}

#[test]
fn a_shape_that_is_not_known_costs_only_its_card() {
    let shop = Shop::new();
    shop.furnish_stores().execute_batch("ALTER TABLE threads RENAME TO strands").unwrap();
    shop.write(".claude/projects/-shop/future.jsonl", "{\"kind\":\"hologram\"}\n");
    shop.write(".claude/projects/-shop/unused.jsonl", "{\"type\":\"mode\"}\n");
    shop.write(".codex/sessions/2026/12/25/rollout-junk.jsonl", b"\xff\x00\n[1]\n");
    let ran = shop.run("--json board").exits(0);
    assert_eq!(each(&ran.json(), "title"), json!(["Shop work", "Shop work"]));
    ["future.jsonl", "rollout-junk.jsonl", "no such table: threads"]
        .into_iter()
        .for_each(|part| assert_has(&ran.stderr, part));
    assert_eq!(ran.stderr.lines().count(), 3);
}

#[test]
fn a_card_is_resumed_once_and_then_is_its_terminal() {
    let shop = Shop::new();
    shop.furnish_stores();
    let target = shop.ok("board --open b5ec06b7");
    assert_eq!(shop.ok(&format!("board --open {CLAUDE}")), target);
    shop.ok(&format!("session wait {target}"));
    assert_eq!(shop.pool.item(&target)["agent"]["session_id"], CLAUDE);
    let card = shop.card(CLAUDE);
    assert_eq!(
        (&card["target"], &card["status"], &card["title"]),
        (&json!(target), &json!("idle"), &json!("Shop work"))
    );
    shop.refuses("board --open 01a2ae3b", 2, "several");

    shop.ok(&format!("session close {target}"));
    shop.ok(&format!("rm {target}"));
    let id = shop.create("Cart");
    assert_eq!(shop.json(&format!("epic assign {id} b5ec --auto-resume"))["item"]["owner"], CLAUDE);
    shop.wait(&id, 0);
    assert_eq!(shop.card(CLAUDE)["auto_resume"], true);
}

#[test]
fn its_rows_fit_in_80_columns() {
    let shop = Shop::new();
    let db = shop.furnish_stores();
    db.execute("UPDATE threads SET git_branch = ?1, title = ?1", ["very-long-".repeat(20)])
        .unwrap();
    let mut window = Window::open(shop.command("board"), 80, 24);
    assert_eq!(window.exit_code(), 0);
    assert!(window.text().contains("very-"), "{}", window.text());
    assert!(window.screen.rows().iter().all(|row| !row.wrapped), "{}", window.text());
}
