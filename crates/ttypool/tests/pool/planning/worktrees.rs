//! Worktrees, with real git.

use serde_json::json;

use super::{Shop, assert_has};
use crate::each;

impl Shop {
    #[track_caller]
    pub(super) fn in_tree(&self, name: &str, script: &str) -> String {
        self.sh(&format!("cd .ttypool/worktrees/{name}\n{script}"))
    }

    pub(super) fn states(&self) -> serde_json::Value {
        each(&self.json("worktree list"), "state")
    }
}

#[test]
fn a_new_one_is_linked_from_the_project_and_is_set_up_once_that_is_trusted() {
    let shop = Shop::new();
    shop.write("shop/.env", "KEY=1\n");
    shop.write("shop/logs/a.log", "");
    shop.write(
        "shop/.ttypool/config.toml",
        "\u{feff}[worktree]\r\ncopy = ['.env']\r\nsetup = 'cat .env > ~/seen'\r\n",
    );
    assert_has(&shop.run("worktree create wary --engine codex").exits(0).stderr, "not trusted");
    assert!(!shop.has("seen") && !shop.has("shop/.ttypool/worktrees/wary/.env"));
    shop.refuses("session open . --worktree", 5, "not trusted");
    shop.trust();
    let made = shop.json("worktree create login --engine claude")["item"].take();
    let path = shop.root.join(".ttypool/worktrees/login").canonicalize().unwrap();
    // A temporary directory would lose it at a reboot.
    assert!(path.starts_with(&shop.pool.home));
    assert_eq!((&made["path"], &made["branch"]), (&json!(path), &json!("cc/login")));
    assert_eq!(
        (shop.read("seen"), shop.has("shop/.ttypool/worktrees/login/logs")),
        ("KEY=1\n".to_owned(), false)
    );
    assert_eq!(shop.sh("git status --porcelain -uall"), "?? .ttypool/config.toml");
    shop.ok("daemon stop --kill-terminals");
    assert_eq!(each(&shop.json("worktree list"), "branch"), json!(["cc/login", "cx/wary"]));

    shop.open("a --worktree login");
    assert_eq!(shop.pool.item("a")["cwd"], made["path"]);
    shop.refuses("worktree remove login", 5, "local:a is running in login");
    shop.write("shop/.ttypool/config.toml", "[worktree]\nsetup = 'echo no network; exit 4'");
    shop.refuses("worktree create broken", 1, "exited with 4: no network");
    for name in ["../up", "-- --force", "'a b'", "a..b"] {
        shop.refuses(&format!("worktree create {name}"), 2, "cannot be a worktree's name");
    }
}

#[test]
fn only_trees_that_we_made_are_removed_and_never_with_work_in_them() {
    let shop = Shop::new();
    shop.sh("git worktree add -q ../own -b cc/own; git checkout -qb cc/here");
    shop.refuses("worktree create here --engine claude", 5, "is on it");
    shop.refuses("worktree remove here", 4, "no worktree");
    shop.refuses("worktree remove own", 5, "did not make");
    shop.ok("worktree create w");
    shop.refuses("worktree create w", 5, "already");
    assert_eq!(shop.json("worktree remove --merged")["items"], json!([]));
    shop.in_tree("w", "touch new");
    shop.refuses("worktree remove w", 5, "uncommitted");
    shop.in_tree("w", "git checkout -q --detach; git add new; git commit -qm New");
    shop.refuses("worktree remove w", 5, "commits that cc/here lacks");
    shop.in_tree("w", "git checkout -qB cc/w; rm -rf \"$(pwd -P)\"");
    assert_eq!(shop.states(), json!(["missing", "foreign"]));
    shop.refuses("worktree remove w", 5, "commits that cc/here lacks");
    shop.ok("worktree create w");
    shop.ok("worktree land w");
    shop.ok("worktree remove w");
    assert_eq!(
        shop.sh("git branch --format '%(refname:short)'; ls . ../own"),
        "cc/here\ncc/own\nmain\n.:\nREADME.md\nnew\n\n../own:\nREADME.md"
    );
}

#[test]
fn a_diff_has_all_of_the_work_and_none_of_the_bases() {
    let shop = Shop::new();
    shop.ok("worktree create w");
    shop.sh("echo later > later; git add later; git commit -qm Later");
    let status = shop.in_tree("w", "echo one > a; git add a; git commit -qm A; echo two >> README.md; echo three > 'ü b'; touch x.log; git status -s");
    let diff = shop.ok("worktree diff w");
    let added: Vec<_> =
        diff.lines().filter(|line| line.starts_with(['+', '-']) && !line.contains('/')).collect();
    assert_eq!(added, ["+two", "+one", "+three"]);
    assert_has(&shop.ok("worktree diff cc/w --stat"), "3 files changed");
    assert_eq!(shop.in_tree("w", "git status -s"), status);
}

#[test]
fn landing_checks_first_and_a_conflict_changes_nothing_and_can_be_sent() {
    let shop = Shop::new();
    shop.configure("[worktree]\ncheck = 'test ! -e bug'");
    shop.turns("git commit -qam Mine; git merge -q main; echo both > README.md; save Merge");
    shop.open("a --worktree w");
    shop.ok("session close a");
    shop.in_tree("w", "touch bug");
    shop.refuses("worktree land w", 5, "uncommitted");
    shop.refuses("worktree land w --commit", 1, "`test ! -e bug` exited with 1");
    shop.in_tree("w", "rm bug; echo mine > README.md");
    shop.sh("echo theirs > README.md; git commit -qam Theirs");
    let look = || {
        shop.sh("git show-ref; git status -s; git -C .ttypool/worktrees/w status -s; cat README.md")
    };
    let before = look();
    shop.refuses("worktree land w --commit", 5, "in conflict with main, in README.md");
    assert_eq!(look(), before);
    shop.refuses("worktree land w --commit --send", 5, "sent to local:a");
    shop.ok("session wait a");

    shop.write("shop/README.md", "unsaved\n");
    shop.refuses("worktree land w", 5, "README.md");
    assert_eq!(shop.read("shop/README.md"), "unsaved\n");
    shop.sh("git checkout -q README.md");
    shop.ok("worktree land w");
    assert_eq!(shop.read("shop/README.md"), "both\n");
}

#[test]
fn merged_trees_are_cleared_however_they_were_squashed() {
    let shop = Shop::new();
    for name in ["by-git", "by-us", "left", "resumed"] {
        shop.ok(&format!("worktree create {name}"));
        shop.in_tree(
            name,
            &format!(
                "for n in 1 2; do echo $n > {name}; git add -A; git commit -qm \"Step $n\"; done"
            ),
        );
    }
    shop.sh("git merge -q --squash cc/by-git; git commit -qm Squashed");
    shop.ok("worktree land by-us --squash");
    assert_eq!(
        shop.sh("git log --format=%s; git log -1 --format=%b"),
        "by-us\nSquashed\nBegin\n* Step 1\n* Step 2"
    );
    shop.sh("echo 3 > by-us; git commit -qam Since");
    shop.ok("worktree land resumed");
    shop.in_tree("resumed", "echo 3 > resumed; git commit -qam More");
    assert_eq!(shop.states(), json!(["landed", "landed", "unmerged", "unmerged"]));
    assert_eq!(each(&shop.json("worktree remove --merged"), "name"), json!(["by-git", "by-us"]));
    assert_eq!(shop.sh("ls .ttypool/worktrees; git branch --list 'cc/by-*'"), "left\nresumed");
}

#[test]
fn creating_a_tree_again_after_trust_sets_it_up() {
    let shop = Shop::new();
    shop.write("shop/.ttypool/config.toml", "[worktree]\nsetup = 'echo ran >> ~/seen'");
    assert_has(&shop.run("worktree create w").exits(0).stderr, "creating it again then sets it up");
    shop.trust();
    shop.ok("worktree create w");
    shop.refuses("worktree create w", 5, "already");
    assert_eq!(shop.read("seen"), "ran\n");
}

#[test]
fn config_set_takes_a_list_as_a_list() {
    let shop = Shop::new();
    shop.commit(".gitignore", "'.env\nb c'");
    shop.sh("touch .env 'b c'");
    shop.ok(r#"config set worktree.copy '[".env", "b c"]'"#);
    assert_has(&shop.read("../home/config.toml"), r#"copy = [".env", "b c"]"#);
    shop.ok("worktree create w");
    assert_eq!(shop.in_tree("w", "ls .env b*"), ".env\nb c");
    for key in ["remote.push_hosts", "agent.pass_env"] {
        assert_eq!(shop.ok(&format!(r#"config set {key} '["a", "b"]'"#)), "a b");
    }
    shop.ok(r#"config set workbench.keys.prefix.detach '["F5", "F6"]'"#);
    assert_has(&shop.ok("config show"), r#"detach = ["F5", "F6"]"#);
    shop.refuses(r#"config set worktree.copy '[".env", b]'"#, 2, "needs a list of texts");
    assert_eq!(shop.ok("config set worktree.copy '[ab].env'"), "'[ab].env'");
}
