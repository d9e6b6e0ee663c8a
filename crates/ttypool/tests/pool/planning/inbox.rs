//! The files that agents drop, and the snapshot that they read.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{EPICS, Shop, assert_has};
use crate::each;
use crate::support::eventually;

impl Shop {
    /// Returns once the file has been taken, for good or ill.
    pub(super) fn drop_action(&self, name: &str, content: impl std::fmt::Display) {
        self.write(&format!("../home/inbox/{name}"), content.to_string());
        eventually("it is taken", || {
            !self.has(&format!("../home/inbox/{name}")) && !self.has("../home/inbox/.taken")
        });
    }

    pub(super) fn snapshot(&self) -> Value {
        serde_json::from_str(&self.read("../home/state.json")).unwrap_or_default()
    }
}

#[test]
fn the_four_actions_are_applied_and_show_in_the_snapshot() {
    let shop = Shop::new();
    shop.ok("project add");
    shop.drop_action("1.json", "\u{feff}{\"action\":\"create_epic\",\"project\":\"shop\",\"title\":\"Wiki\",\"body\":\"Write it.\"}\r\n");
    let id = shop.json("epic list")["items"][0]["id"].take();
    let steps = [
        (
            json!({"action": "assign_epic", "owner": "session-123"}),
            "assigned",
            json!("session-123"),
        ),
        (json!({"action": "set_status", "status": "completed"}), "completed", json!("session-123")),
        (json!({"action": "reopen_epic"}), "open", json!(null)),
    ];
    for (mut action, status, owner) in steps {
        (action["project"], action["epicId"]) = (json!(shop.root), id.clone());
        shop.drop_action("next.json", action);
        eventually("the snapshot has it", || {
            shop.snapshot()["projects"][0]["epics"][0]["status"] == status
        });
        assert_eq!(shop.json("epic list")["items"][0]["owner"], owner);
    }
    shop.write(EPICS, r#"{"id":"x","title":"By hand","createdAt":"2026-05-23"}"#);
    eventually("an edit shows", || {
        shop.snapshot()["projects"][0]["epics"][0]["createdAt"] == "2026-05-23T00:00:00Z"
    });
    assert_eq!(
        shop.pool.home.join("state.json").metadata().unwrap().permissions().mode() & 0o222,
        0
    );
}

#[test]
fn half_a_file_is_waited_for_and_a_bad_one_is_set_aside() {
    let shop = Shop::new();
    shop.ok("project add");
    let mut slow = std::fs::File::create(shop.pool.home.join("inbox/slow.json")).unwrap();
    slow.write_all(br#"{"action":"create_epic","project":"shop","title":"Sl"#).unwrap();
    let bad = [
        (r#"{"action":"explode","project":"shop"}"#, "\"explode\" is not"),
        (r#"{"action":"create_epic","project":"nowhere","title":"t"}"#, "no project"),
        (r#"{"action":"reopen_epic","project":"shop","epicId":"none"}"#, "no epic"),
        ("{\"action\" 1}", "line 1"),
    ];
    for (number, (content, reason)) in bad.into_iter().enumerate() {
        shop.drop_action(&format!("{number}.json"), content);
        assert_eq!(shop.read(&format!("../home/inbox/rejected/{number}.json")), content);
        assert_has(&shop.read(&format!("../home/inbox/rejected/{number}.json.reason")), reason);
    }
    slow.write_all(br#"ow"}"#).unwrap();
    eventually("it is applied", || each(&shop.json("epic list"), "title") == json!(["Slow"]));
}

#[test]
fn an_action_that_a_dead_daemon_has_applied_is_not_applied_again() {
    let shop = Shop::new();
    shop.ok("project add");
    for _ in 0..2 {
        shop.pool.kill_daemon();
        shop.write(
            "../home/inbox/.taken/0123/a.json",
            r#"{"action":"create_epic","project":"shop","title":"Once"}"#,
        );
        shop.ok("daemon start");
        eventually("it is taken up", || !shop.has("../home/inbox/.taken"));
    }
    assert_eq!(each(&shop.json("epic list"), "title"), json!(["Once"]));
}

#[test]
fn a_result_counts_only_from_the_owner_and_after_the_check() {
    let shop = Shop::new();
    let id = shop.create("Cart --check 'test -e cart'");
    shop.ok(&format!("epic assign {id} session-123"));
    let report = |author: &str, status: &str| {
        let path = format!("shop/.ttypool/sessions/{author}.result.json");
        shop.write(&path, json!({"epicId": id, "status": status, "summary": status}).to_string());
        eventually("it is taken", || !shop.has(&path));
    };
    report("stranger", "completed");
    assert_has(
        &shop.read("shop/.ttypool/sessions/rejected/stranger.result.json.reason"),
        "not the owner",
    );
    report("session-123", "continue");
    assert_eq!(
        (&shop.epic(&id)["status"], &shop.epic(&id)["summary"]),
        (&json!("in-progress"), &json!("continue"))
    );
    report("session-123", "completed");
    shop.wait(&id, 9);
    assert_has(&shop.trouble(), "`test -e cart` exited with 1");
    shop.write("shop/cart", "");
    report("session-123", "Completed");
    shop.wait(&id, 0);
    assert_eq!(shop.json("inbox")["items"], json!([]));
}
