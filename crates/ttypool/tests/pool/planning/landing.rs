//! Landing as a merge queue: what is checked is what lands, as the user's own git would commit it.

use serde_json::json;

use super::{Shop, assert_has};
use crate::mcp_client::Mcp;
use crate::support::{Ran, eventually};

impl Shop {
    /// A worktree with one commit, which adds a file of its name.
    pub(super) fn with_work(&self, name: &str) {
        self.ok(&format!("worktree create {name}"));
        self.in_tree(
            name,
            &format!("echo {name} > {name}; git add -A; git commit -qm 'Add {name}'"),
        );
    }

    pub(super) fn commit(&self, file: &str, text: &str) {
        self.sh(&format!("echo {text} > {file}; git add {file}; git commit -qm 'Write {file}'"));
    }

    pub(super) fn hook(&self, path: &str, body: &str) {
        self.sh(&format!("mkdir -p $(dirname {path}); cat > {path} <<'END'\n#!/bin/sh\n{body}\nEND\nchmod +x {path}"));
    }

    fn head(&self) -> String {
        self.sh("git rev-parse main")
    }
}

#[test]
fn two_trees_that_fail_the_check_together_do_not_both_land() {
    let shop = Shop::new();
    shop.configure("[worktree]\ncheck = 'git rev-parse HEAD >> ~/checked; ! ls a b'");
    ["a", "b"].into_iter().for_each(|name| shop.with_work(name));
    shop.commit("other", "x");
    let landings =
        ["a", "b"].map(|name| shop.command(&format!("worktree land {name}")).spawn().unwrap());
    let mut ended = landings.map(Ran::of);
    ended.sort_by_key(|ran| ran.code);
    assert_eq!((ended[0].code, ended[1].code), (0, 1), "{ended:?}");
    assert_has(&ended[1].stderr, "with main, the check");
    assert_eq!(shop.read("checked").lines().next(), Some(&*shop.head()));
    assert_eq!(shop.sh("ls | grep -c '^[ab]$'; git status -s"), "1");
}

#[test]
fn what_a_check_writes_neither_lands_nor_dirties_the_tree() {
    let shop = Shop::new();
    shop.configure("[worktree]\ncheck = 'test ! -e coverage.out && date > coverage.out && echo x >> README.md'");
    shop.with_work("a");
    shop.ok("worktree land a");
    shop.in_tree("a", "echo more > b");
    shop.ok("worktree land a --commit");
    assert_eq!(
        shop.sh("git ls-files; git show main:README.md"),
        ".gitignore\nREADME.md\na\nb\nA shop"
    );
    assert_eq!(shop.states(), json!(["landed"]));
}

#[test]
fn a_base_or_a_tree_that_changes_during_the_check_lands_only_as_checked() {
    let shop = Shop::new();
    let wait = "until [ -e ~/go ] || [ ! -d ~ ]; do sleep 0.02; done";
    shop.configure(&format!("[worktree]\ncheck = 'git rev-parse HEAD >> ~/checked; {wait}'"));
    shop.with_work("a");
    shop.commit("mistake", "x");
    let landing = shop.command("worktree land a").spawn().unwrap();
    eventually("the check runs", || shop.has("checked"));
    shop.sh("git reset -q --hard HEAD~");
    shop.in_tree("a", "echo late > late; touch ~/go");
    Ran::of(landing).exits(0);
    assert_eq!(shop.read("checked").lines().nth(1), Some(&*shop.head()));
    assert_eq!(shop.sh("ls"), "README.md\na");
    assert_eq!(shop.in_tree("a", "git status -s"), "?? late");
}

#[test]
fn a_landing_is_refused_during_a_rebase_a_merge_or_a_bisect() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.sh("git checkout -qb side");
    shop.commit("side", "x");
    shop.sh("git checkout -q main");
    shop.commit("one", "x");
    shop.commit("two", "x");
    let before = shop.head();
    for (what, begin, end) in [
        ("rebase", "rebase -x false HEAD~", "rebase --continue"),
        ("merge", "merge --no-commit side", "merge --abort"),
        ("bisect", "bisect start HEAD HEAD~2", "bisect reset"),
    ] {
        shop.sh(&format!("git {begin} || true"));
        shop.refuses("worktree land w", 5, &format!("in the middle of a {what}"));
        shop.sh(&format!("git {end}"));
        assert_eq!(shop.head(), before);
    }
    shop.ok("worktree land w");
}

#[test]
fn an_epic_waits_for_the_persons_rebase_and_then_lands() {
    let shop = Shop::new();
    shop.turns("pause go; echo cart > cart; save Cart; say completed");
    shop.commit("one", "x");
    let id = shop.create("Cart");
    shop.ok("epic run --land");
    shop.until_prompted(&id, 1);
    shop.sh("git rebase -x false HEAD~ || touch ~/go");
    shop.until(&id, "activity", "in the middle of a rebase");
    shop.sh("git rebase --continue");
    shop.ok("project add");
    shop.until(&id, "status", "completed");
    assert_eq!(shop.read("shop/cart"), "cart\n");
}

#[test]
fn merge_and_squash_commits_get_the_users_hooks_identity_and_signature() {
    let shop = Shop::new();
    ["merged", "squashed", "refused"].into_iter().for_each(|name| shop.with_work(name));
    shop.in_tree("squashed", "echo more > more");
    shop.commit("other", "x");
    shop.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingkey ~/key
             git config commit.gpgsign yes; git config core.hooksPath .hooks; echo .hooks >> .git/info/exclude");
    shop.hook(".hooks/commit-msg", "printf '\\nSeen-by: %s\\n' \"$TEAM\" >> \"$1\"");
    shop.hook(
        ".hooks/pre-merge-commit",
        "ls >> ~/merging; test ! -e refused || { echo not that one; exit 1; }",
    );
    shop.hook(".hooks/pre-commit", "echo ran >> ~/committing");
    let land = |line: &str| {
        let mut command = shop.command(&format!("worktree land {line}"));
        Ran::of(command.env("TEAM", "red").env("GIT_AUTHOR_NAME", "Sam").spawn().unwrap())
    };
    for line in ["merged", "squashed --squash --commit"] {
        land(line).exits(0);
        let commit = shop.sh("git cat-file commit main");
        ["gpgsig", "author Sam ", "committer Pat ", "Seen-by: red"]
            .iter()
            .for_each(|part| assert_has(&commit, part));
    }
    assert_eq!(shop.read("merging"), "README.md\nmerged\nother\n");
    assert_eq!(shop.read("committing"), "ran\nran\n");
    let before = shop.head();
    assert_has(
        &land("refused").exits(1).stderr,
        "the pre-merge-commit hook has failed: not that one",
    );
    assert_eq!(shop.head(), before);
}

#[test]
fn a_hook_that_hangs_is_ended_and_the_next_landing_works() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.hook(".git/hooks/commit-msg", "exec sleep 600");
    shop.configure("[epics]\ngit_timeout = '3s'");
    shop.refuses("worktree land w --squash", 1, "was ended after 3s");
    shop.configure("");
    shop.sh("rm .git/hooks/commit-msg");
    shop.ok("worktree land w --squash");
}

#[test]
fn landed_files_get_the_callers_umask() {
    let shop = Shop::new();
    shop.with_work("w");
    assert_eq!(
        shop.sh("umask 027; ttypool worktree land w >&2; ls -l w | cut -c1-10"),
        "-rw-r-----"
    );
}

#[test]
fn an_untouched_or_landed_tree_has_nothing_to_land() {
    let shop = Shop::new();
    shop.configure("[worktree]\ncheck = 'echo ran >> ~/checked'");
    shop.ok("worktree create idle");
    assert_has(&shop.ok("worktree land idle"), "nothing to land");
    shop.with_work("w");
    assert_eq!(shop.json("worktree land w")["landed"], true);
    assert_eq!(shop.json("worktree land w")["landed"], false);
    assert_eq!(shop.read("checked"), "ran\n");
}

#[test]
fn a_landing_shows_that_the_work_has_changed_its_check() {
    let shop = Shop::new();
    shop.commit("verify.sh", "exit 1");
    shop.turns("echo 'exit 0' > verify.sh; echo cart > cart; save Pass; say completed");
    let id = shop.create("Cart --check 'sh ./verify.sh'");
    shop.ok("epic run --land");
    shop.wait(&id, 0);
    assert_has(shop.epic(&id)["summary"].as_str().unwrap(), "files that its check runs: verify.sh");
    let page = shop.ok(&format!("epic show {id}"));
    assert!(page.lines().any(|line| line.trim_start().starts_with("Warning: ")), "{page}");

    shop.configure("[worktree]\ncheck = 'sh verify.sh'");
    shop.with_work("w");
    shop.in_tree("w", "echo true > verify.sh");
    assert_has(
        &shop.run("worktree land w --commit").exits(0).stderr,
        "files that its check runs: verify.sh",
    );
    assert_eq!(shop.json("worktree list")["items"][1]["changed_check_files"], json!(["verify.sh"]));
}

#[test]
fn completed_lands_in_the_same_commit_as_the_work() {
    let shop = Shop::new();
    shop.turns("echo cart > cart; save Cart; say completed");
    let id = shop.create("Cart");
    shop.sh("git add -A; git commit -qm Plan");
    shop.ok("epic run");
    shop.wait(&id, 0);
    assert_eq!(shop.sh("git status -s"), "");
    shop.ok(&format!("worktree land {id} --squash"));
    assert_eq!(
        shop.sh("git status -s; git show --format= --name-only"),
        ".ttypool/epics.jsonl\ncart"
    );
    assert_has(&shop.sh("git show main:.ttypool/epics.jsonl"), "\"completed\"");
}

#[test]
fn a_check_gets_the_copied_files_and_the_setup_or_else_the_trees_packages() {
    let shop = Shop::new();
    shop.commit(".gitignore", "'.env\nnode_modules/\nready'");
    shop.write("shop/.env", "KEY=1\n");
    let check = "[worktree]\ncopy = '.env'\ncheck = 'cat .env node_modules/lib > ~/seen && test ! -e ready'";
    shop.configure(check);
    shop.with_work("a");
    shop.in_tree("a", "mkdir node_modules; echo own > node_modules/lib; touch ready");
    shop.ok("worktree land a");
    assert_eq!(shop.read("seen"), "KEY=1\nown\n");
    shop.configure(&format!(
        "{check}\nsetup = 'rm -rf node_modules; mkdir node_modules; cp a node_modules/lib'"
    ));
    shop.in_tree("a", "echo new > a");
    shop.ok("worktree land a --commit");
    assert_eq!(shop.read("seen"), "KEY=1\nnew\n");
}

#[test]
fn a_copied_file_is_never_committed() {
    let shop = Shop::new();
    shop.configure("[worktree]\ncopy = ['.env', '*.key']");
    shop.sh("echo '*.key' >> .gitignore; echo secret > 'my [1].key'; echo KEY=1 > .env");
    shop.with_work("w");
    assert_eq!(shop.in_tree("w", "cat *.key; git ls-files"), "secret\n.gitignore\nREADME.md\nw");

    // The agent drops the rule for .env, and then adds the file itself.
    shop.sh("git checkout -q .gitignore");
    shop.in_tree("w", "echo node_modules > .gitignore");
    assert!(!shop.ok("worktree diff w").contains("KEY=1"));
    shop.ok("worktree land w --commit");
    shop.in_tree("w", "echo more > w; git add -A; git commit -qm All");
    shop.refuses("worktree land w", 5, "has committed .env");
    shop.in_tree("w", "git rm -q --cached .env; git commit -qm Oops");
    shop.refuses("worktree land w", 5, "has committed .env");
    shop.ok("worktree land w --squash");
    assert_eq!(shop.sh("git log --format=%s -- .env '*.key'; cat w"), "more");
}

#[test]
fn a_check_that_a_dead_daemon_left_is_ended_and_run_again() {
    let shop = Shop::new();
    shop.configure(
        "[worktree]\ncheck = 'test -e ~/first || { echo $$ > ~/first; exec sleep 600; }'",
    );
    shop.with_work("w");
    let landing = shop.command("worktree land w").spawn().unwrap();
    eventually("the check runs", || shop.read("first").ends_with('\n'));
    shop.pool.kill_daemon();
    assert_has(&Ran::of(landing).exits(0).stdout, "has landed");
    assert!(!crate::support::is_alive(shop.read("first").trim().parse().unwrap()));
}

#[test]
fn an_interrupted_command_lands_nothing_and_ends_its_check() {
    let shop = Shop::new();
    shop.configure(
        "[worktree]\ncheck = 'test -e ~/first || { echo $$ > ~/first; exec sleep 600; }'",
    );
    shop.with_work("w");
    let (before, mut landing) = (shop.head(), shop.command("worktree land w").spawn().unwrap());
    eventually("the check runs", || shop.read("first").ends_with('\n'));
    // A test that runs in the background passes SIGINT on as ignored, so this stands in for Ctrl-C.
    landing.kill().unwrap();
    assert!(!landing.wait().unwrap().success());
    let check = shop.read("first").trim().parse().unwrap();
    eventually("the check has ended", || !crate::support::is_alive(check));
    assert_eq!(shop.head(), before);
    assert_eq!(shop.json("worktree land w")["landed"], true);
}

#[test]
fn a_landing_over_mcp_takes_a_message_and_goes_on_without_its_client() {
    let shop = Shop::new();
    let wait = "touch ~/checking; until [ -e ~/go ] || [ ! -d ~ ]; do sleep 0.02; done";
    shop.configure(&format!("[worktree]\ncheck = '{wait}'"));
    shop.with_work("w");
    let mut client = Mcp::spawn(shop.command("mcp")).introduce("planner");
    let arguments = json!({"name": "w", "squash": true, "message": "Mine"});
    client.send("tools/call", json!({"name": "land_worktree", "arguments": arguments}));
    eventually("the check runs", || shop.has("checking"));
    drop(client);
    shop.write("go", "");
    eventually("it has landed", || shop.sh("git log -1 --format=%s") == "Mine");
}

#[test]
fn a_hook_that_wants_a_format_gets_the_users_message() {
    let shop = Shop::new();
    shop.hook(".git/hooks/commit-msg", "grep -q '^feat: ' \"$1\"");
    shop.ok("worktree create w");
    shop.in_tree("w", "touch a; git add a; git commit -qm 'feat: a' -m 'Since b needs it.'");
    shop.ok("worktree land w --squash");
    assert_eq!(shop.sh("git log -1 --format=%B"), "feat: a\n\nSince b needs it.");
    shop.in_tree("w", "touch b; git add b; git commit -qm 'feat: b'; touch c");
    shop.refuses("worktree land w --squash --commit", 1, "--message gives");
    shop.refuses("worktree land w --squash --commit -m ' '", 2, "the message is empty");
    shop.ok("worktree land w --squash --commit -m 'feat: b and c'");
    shop.in_tree("w", "touch d");
    shop.ok("worktree land w --commit --message 'feat: d'");
    assert_eq!(shop.sh("git log -2 --first-parent --format=%s"), "feat: d\nfeat: b and c");
}

#[test]
fn a_tree_that_is_removed_during_its_check_is_restored_and_then_lands() {
    let shop = Shop::new();
    shop.configure("[worktree]\ncheck = 'touch ~/checking; until [ -e ~/go ] || [ ! -d ~ ]; do sleep 0.02; done'");
    shop.with_work("w");
    let landing = shop.command("worktree land w").spawn().unwrap();
    eventually("the check runs", || shop.has("checking"));
    shop.ok("worktree remove w --force");
    shop.write("go", "");
    assert_has(&Ran::of(landing).exits(4).stderr, "`ttypool worktree restore w`");
    shop.ok("worktree restore w");
    assert_eq!(shop.json("worktree land w")["landed"], true);
}

#[test]
fn a_stale_lock_and_an_ignored_file_in_the_way_each_get_their_own_hint() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.in_tree("w", "echo theirs > a.log; git add -f a.log; git commit -qm Log");
    shop.sh("touch .git/index.lock other.log; echo mine > a.log");
    shop.refuses("worktree land w", 5, "if no git is running there, delete ");
    shop.sh("rm .git/index.lock");
    shop.refuses("worktree land w", 5, "move away a.log, which git ignores");
    shop.sh("rm a.log; touch w");
    shop.refuses("worktree land w", 5, "commit or stash");
}
