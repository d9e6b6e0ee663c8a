//! A run beside the person's own git, with the plan committed.

use serde_json::json;

use super::{EPICS, Shop};
use crate::each;
use crate::support::eventually;

const WORK: &str = "pause gate; touch $title; save $title; say completed";

#[test]
fn pull_stash_and_switch_work_in_mid_turn_and_lose_no_result() {
    let shop = Shop::new();
    shop.turns(WORK);
    shop.sh("git branch before-the-plan");
    let a = shop.create("A --check 'test -e A'");
    let b = shop.create(&format!("B --after {a}"));
    shop.sh("git add -A; git commit -qm Plan; git clone -q . ../theirs; cd ../theirs; touch theirs; git add -A; git commit -qm Theirs");
    let planned = shop.read(EPICS);
    shop.ok("epic run");
    shop.until_prompted(&a, 1);
    assert_eq!(shop.sh("git status --porcelain"), "");
    eventually("the snapshot has the run", || {
        shop.snapshot()["projects"][0]["epics"][0]["owner"] == format!("epic-{a}")
    });

    shop.sh("git pull -q --rebase ../theirs main; echo more >> README.md; git stash -q; git switch -q before-the-plan");
    shop.pool.kill_daemon();
    shop.write("gate", "");
    let done = shop.wait(&a, 0)["items"][0].take();
    assert_eq!((&done["summary"], &done["title"]), (&json!("turn 1"), &json!("A")));

    shop.sh("git switch -q main");
    assert_eq!(each(&shop.json("epic list"), "status"), json!(["completed", "open"]));
    assert_eq!(shop.read(EPICS), planned);
    shop.ok(&format!("worktree land {a}"));
    assert_eq!(shop.read(EPICS), planned.replacen("\"open\"", "\"completed\"", 1));
    shop.wait(&b, 0);
    assert_eq!([&a, &b].map(|id| shop.prompts(id).len()), [1, 1]);
}

#[test]
fn a_stash_of_the_epic_or_of_its_assignment_loses_no_result() {
    let shop = Shop::new();
    shop.turns("pause gate; say completed");
    let outside = shop.create("Outside");
    shop.sh("git add -A; git commit -qm Plan");
    shop.ok(&format!("epic assign {outside} session-123"));
    let id = shop.create("Cart");
    shop.open("a");
    shop.ok(&format!("epic assign {id} a --auto-resume"));
    shop.until_prompted(&id, 1);

    shop.sh("git stash -q");
    let result = json!({"epicId": outside, "status": "completed"}).to_string();
    shop.write("shop/.ttypool/sessions/session-123.result.json", result);
    shop.write("gate", "");
    shop.wait(&id, 0);
    shop.sh("git stash pop -q");
    eventually("the plan has both", || shop.read(EPICS).matches("\"completed\"").count() == 2);
    assert!(!shop.has("shop/.ttypool/sessions/rejected"));
}

#[test]
fn progress_in_format_1_opens_and_a_newer_one_is_refused() {
    let shop = Shop::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/progress-1");
    shop.sh(&format!(
        "mkdir -p .ttypool .git/ttypool; cp '{fixture}/epics.jsonl' .ttypool; cp -R '{fixture}/progress' .git/ttypool"
    ));
    let listed = shop.json("epic list");
    assert_eq!(each(&listed, "title"), json!(["Add a cart", "Stashed"]));
    assert_eq!(each(&listed, "status"), json!(["completed", "in-progress"]));
    assert_eq!(each(&listed, "check"), json!(["npm test", null]));
    assert_eq!(each(&listed, "branch"), json!(["cc/cart", null]));
    shop.sh("for file in .git/ttypool/progress/*; do echo '{\"version\":2}' > $file; done");
    shop.refuses("epic list", 2, "format 2 needs a newer ttypool");
}

#[test]
fn an_epic_that_an_earlier_version_made_here_stays_trusted_until_it_is_changed() {
    let shop = Shop::new();
    shop.ok("project add");
    shop.ok("daemon stop");
    let plan =
        "{\"id\":\"a\",\"title\":\"A\",\"check\":\"true\"}\n{\"id\":\"b\",\"title\":\"B\"}\n";
    shop.write(EPICS, plan);
    let trust =
        json!({shop.root.to_str().unwrap(): {"is_whole": false, "own": {"a": "true", "b": null}}});
    let db = rusqlite::Connection::open(shop.pool.home.join("registry.sqlite")).unwrap();
    db.execute("REPLACE INTO documents VALUES ('project trust', ?)", [trust.to_string()]).unwrap();
    drop(db);
    shop.ok("epic run a");
    shop.wait("a", 0);
    shop.write(EPICS, plan.replace("\"B\"", "\"Theirs\""));
    shop.refuses("epic run b", 5, "a change to the title of b");
}
