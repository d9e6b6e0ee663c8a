//! Pull requests, with the real `gh` and a mock forge. `cargo xtask programs` runs those that need `gh`.

use serde_json::{Value, json};

use super::forge::Forge;
use super::{Shop, assert_has};
use crate::support::eventually;
use crate::{each, text};

fn shop_with_forge() -> (Shop, Forge) {
    let shop = Shop::new();
    shop.configure("[epics]\npull_request_interval = '200ms'\n[worktree]\ncopy = ['.env']");
    let forge = Forge::for_shop(&shop);
    (shop, forge)
}

fn check(conclusion: &str, started_at: &str) -> Value {
    json!({
        "__typename": "CheckRun", "name": "tests", "status": "COMPLETED", "conclusion": conclusion,
        "startedAt": format!("2026-01-01T10:{started_at}:00Z"), "detailsUrl": "https://ci.example.org/1",
    })
}

fn review(id: &str, state: &str, body: &str) -> Value {
    json!({"id": id, "author": {"login": "sam"}, "state": state, "body": body})
}

impl Shop {
    fn pull_request(&self) -> Value {
        self.json("worktree list")["items"][0]["pull_request"].take()
    }

    /// Has `a` commit a file in the worktree `fix`, and opens a pull request for that.
    fn open_pull_request(&self) {
        self.open("a --worktree fix");
        self.edit("Fix it", "echo fixed > fix; save 'Fix the till'");
        assert_eq!(self.ok("worktree pr fix"), "http://github.localhost/pat/shop/pull/1");
        self.turns("true");
    }
}

#[test]
fn with_no_gh_or_no_remote_nothing_is_pushed_and_the_next_step_is_named() {
    let shop = Shop::new();
    shop.ok("worktree create fix");
    shop.sh("cd .ttypool/worktrees/fix; git commit -qm Fix --allow-empty");
    shop.refuses("worktree pr fix", 2, "git remote add origin");
    shop.refuses("worktree pr fix --show", 4, "has no pull request");
    shop.refuses("worktree pr fix --title ''", 2, "a title needs");
    shop.sh("git init -q --bare ../remote; git remote add origin ../remote; mkdir ../only; ln -s $(command -v git) ../only");
    let ran =
        shop.pool.shell("cd shop; own=$(command -v ttypool); PATH=~/only $own worktree pr fix");
    assert_has(&ran.exits(1).stderr, "install GitHub's CLI");
    assert_eq!(shop.sh("git -C ../remote branch"), "");
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_is_opened_once_and_never_with_a_copied_file_or_without_a_login() {
    let (shop, forge) = shop_with_forge();
    shop.write("shop/.env", "KEY=1");
    shop.ok("worktree create fix");
    shop.refuses("worktree pr fix", 5, "no work");
    shop.sh("cd .ttypool/worktrees/fix; git add -f .env; git commit -qm Key; git rm -q --cached .env; git commit -qm Undo");
    shop.refuses("worktree pr fix", 5, "may hold keys");
    shop.sh("cd .ttypool/worktrees/fix; git reset -q main; touch fix; mv ~/.config/gh/hosts.yml ~");
    shop.refuses("worktree pr fix --commit", 1, "gh auth login");
    assert_eq!(shop.sh("mv ~/hosts.yml ~/.config/gh; git ls-remote origin 'cc/*'"), "");
    shop.refuses("worktree pr fix", 5, "uncommitted");

    let opened = shop.json("worktree pr fix --commit --draft --title '--web $(x)' --body 'a\nb'");
    assert_eq!(opened["item"]["pull_request"]["state"], "draft");
    let input = forge.state().opened[0].clone();
    let fields =
        ["title", "body", "headRefName", "baseRefName"].map(|name| text(&input[name]).to_owned());
    assert_eq!(fields, ["--web $(x)", "a\nb", "cc/fix", "main"]);

    shop.sh("cd .ttypool/worktrees/fix; git commit -qm More --allow-empty");
    shop.ok("worktree pr fix");
    assert_eq!(shop.sh("git -C ../forge/pat/shop.git log --format=%s -1 cc/fix"), "More");
    // A pool that has not heard of it finds it.
    shop.ok("daemon stop");
    shop.sh("rm $TTYPOOL_HOME/registry.sqlite*");
    assert_has(&shop.ok("worktree pr fix"), "/pull/1");
    assert_eq!(forge.state().opened.len(), 1);

    forge.state().state = "CLOSED";
    assert_has(&shop.ok("worktree pr fix"), "/pull/2");
}

#[test]
#[ignore = "needs gh"]
fn a_failed_check_and_a_review_come_to_the_inbox_and_go_to_the_agent_once_and_only_when_asked() {
    let (shop, forge) = shop_with_forge();
    shop.open_pull_request();
    assert_eq!(forge.state().opened[0]["title"], "Fix the till");
    forge.state().checks = vec![check("FAILURE", "00")];
    assert_has(text(&shop.until_work_waits("failed-check")["reason"]), "\"tests\" has failed");
    shop.ok("inbox --dismiss worktree:shop/fix");
    shop.pool.kill_daemon();
    assert_eq!(shop.waiting_work().len(), 0);

    {
        let mut state = forge.state();
        state.checks.push(check("SUCCESS", "05"));
        state.comments = vec![
            json!({"id": 7, "user": {"login": "sam"}, "path": "fix", "line": 1, "body": "Why?"}),
        ];
        state.reviews = vec![review("R1", "CHANGES_REQUESTED", "Rename it.\r\n\x1b[201~\x03/exit")];
    }
    shop.until_work_waits("review");
    assert_eq!(
        (&shop.pull_request()["checks_passed"], &shop.pull_request()["review"]),
        (&json!(1), &json!("changes-requested"))
    );
    for line in ["inbox", "worktree list", "board"] {
        assert!(!shop.json(line).to_string().contains("Rename"), "{line}");
    }
    assert_eq!(shop.last_prompt(), "Fix it");
    assert_has(&shop.ok("worktree pr fix --show"), "sam on fix:1\n> Why?");

    assert_eq!(
        each(&json!({"items": shop.json("worktree pr fix --send")["feedback"]}), "type"),
        json!(["review", "comment"])
    );
    shop.ok("session wait a");
    assert_has(&shop.last_prompt(), "sam has asked for changes\n> Rename it.\n> ");
    assert_has(&shop.last_prompt(), "/exit\n\nsam on fix:1");
    shop.refuses("worktree pr fix --send", 4, "nothing that has not been sent");
    assert_eq!((shop.waiting_work().len(), shop.prompts("").len()), (0, 2));

    forge.state().is_down = true;
    eventually("it says that it is out of date", || shop.pull_request()["problem"].is_string());
    forge.state().is_down = false;
    eventually("it is followed again", || shop.pull_request()["problem"].is_null());
}

#[test]
#[ignore = "needs gh"]
fn a_merged_pull_request_counts_as_landed_and_the_next_epic_waits_for_the_pull() {
    let (shop, forge) = shop_with_forge();
    shop.turns("ls > $id; save \"$title\"; say completed");
    let cart = shop.create("Cart");
    let till = shop.create(&format!("Till --after {cart}"));
    shop.ok("epic run");
    shop.wait(&till, 9);
    shop.ok(&format!("worktree pr {cart}"));
    assert_eq!(forge.state().opened[0]["body"], "turn 1");
    forge.merge(&shop, text(&shop.epic(&cart)["branch"]));
    eventually("it is merged", || shop.pull_request()["state"] == "merged");
    assert_eq!(
        text(&shop.epic(&cart)["landed_commit"]),
        forge.state().merge_commit.as_ref().unwrap()
    );
    assert_eq!(each(&shop.json("worktree list"), "state"), json!(["landed"]));
    assert_eq!(shop.json(&format!("worktree land {cart}"))["landed"], false);
    shop.until(&till, "activity", "`git pull`");
    assert_eq!(each(&shop.json("worktree remove --merged"), "state"), json!(["landed"]));
    shop.wait(&till, 9);
    assert_eq!(
        (shop.prompts(&till).len(), shop.sh("git log --format=%s")),
        (0, "Begin".to_owned())
    );

    shop.sh("git pull -q");
    shop.wait(&till, 0);
    assert_has(&shop.sh(&format!("cat .ttypool/worktrees/*/{till}")), &cart);
}

#[test]
#[ignore = "needs gh"]
fn a_later_worktree_of_the_same_name_has_neither_the_pull_request_nor_its_branch() {
    let (shop, forge) = shop_with_forge();
    shop.open_pull_request();
    forge.state().reviews = vec![review("R1", "COMMENTED", "Why?")];
    shop.until_work_waits("review");
    shop.ok("session close a");
    assert_has(&shop.run("worktree remove fix --force").exits(0).stderr, "/pull/1 is still open");
    shop.ok("worktree create fix");
    assert_eq!((shop.pull_request(), shop.waiting_work().len()), (json!(null), 0));
    shop.sh("git -C .ttypool/worktrees/fix commit -qm Other --allow-empty");
    shop.refuses("worktree pr fix", 5, "git push origin --delete cc/fix");
}

#[test]
#[ignore = "needs gh"]
fn in_a_fork_the_branch_goes_to_origin_and_work_that_was_not_pushed_has_not_landed() {
    let (shop, forge) = shop_with_forge();
    shop.sh("git clone -q --bare . ../project; git remote add project ../project; git push -qu project main");
    shop.turns("touch cart; save Cart; say completed");
    let id = shop.create("Cart");
    shop.ok("epic run");
    shop.wait(&id, 0);
    shop.ok(&format!("worktree pr {id}"));
    assert_eq!(shop.sh("git ls-remote project 'cc/*'"), "");
    shop.sh("cd .ttypool/worktrees/epic*; touch more; git add -A; git commit -qm More");
    forge.merge(&shop, text(&shop.epic(&id)["branch"]));
    eventually("it is merged", || shop.pull_request()["state"] == "merged");
    assert_eq!(shop.epic(&id)["is_unlanded"], true);
}

#[test]
#[ignore = "needs gh"]
fn the_workbench_opens_a_pull_request_from_a_review_and_sends_its_feedback_from_the_inbox() {
    let (shop, forge) = shop_with_forge();
    shop.open("a --worktree fix");
    shop.edit("Fix it", "echo fixed > fix");
    shop.turns("true");
    let mut window = shop.workbench_on("a");
    window.command("V");
    window.expect("fixed");
    window.press("P");
    window.expect("for a pull request");
    window.press("Fix the till\r");
    window.expect("pushed to http");
    window.press("q");
    window.expect("#1 open");
    forge.state().reviews = vec![review("R1", "CHANGES_REQUESTED", "Rename it.")];
    window.expect("#1 changes requested");
    window.command("i");
    window.expect("has a review");
    window.expect("> Rename it.");
    window.expect("send to the agent");
    window.press("S");
    window.expect("the feedback is sent to a");
    shop.ok("session wait a");
    assert_has(&shop.last_prompt(), "> Rename it.");
}
