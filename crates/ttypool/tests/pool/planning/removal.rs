//! Removing a worktree loses nothing unasked, and can be undone.

use serde_json::json;

use super::{Shop, assert_has};
use crate::each;

impl Shop {
    fn remove_merged(&self) -> serde_json::Value {
        each(&self.json("worktree remove --merged"), "name")
    }
}

#[test]
fn a_tree_whose_landing_was_undone_is_kept() {
    let shop = Shop::new();
    for (name, flag, undo) in [
        ("merged", "", "reset -q --hard HEAD~"),
        ("squashed", "--squash", "reset -q --hard HEAD~"),
        ("reverted", "--squash", "revert --no-edit HEAD"),
    ] {
        shop.with_work(name);
        // Within the same second, the squash of a single commit would be that very commit.
        shop.commit("other", name);
        shop.ok(&format!("worktree land {name} {flag}"));
        shop.sh(&format!("git {undo}"));
        assert_eq!(shop.remove_merged(), json!([]));
        shop.refuses(&format!("worktree remove {name}"), 5, "commits that main lacks");
    }
    // An untouched tree may be the last to have the commit that it began at.
    shop.commit("dropped", "x");
    shop.ok("worktree create idle");
    shop.sh("git reset -q --hard HEAD~");
    shop.refuses("worktree remove idle", 5, "commits that main lacks");
    shop.ok("worktree land merged");
    assert_eq!(shop.remove_merged(), json!(["merged"]));
}

#[test]
fn an_epic_does_not_start_on_work_that_was_undone_or_discarded() {
    let shop = Shop::new();
    shop.turns("echo $title > $title; save $title; say completed");
    let first = shop.create("A");
    shop.ok("epic run --land");
    shop.wait(&first, 0);
    shop.sh("git reset -q --hard HEAD~");
    let second = shop.create(&format!("B --after {first}"));
    shop.ok("epic run");
    shop.until(&second, "activity", "which has not landed");
    shop.ok(&format!("worktree remove {first} --force"));
    shop.ok("project add");
    shop.until(&second, "activity", "was removed before it landed");
    shop.ok(&format!("worktree restore {first}"));
    shop.ok(&format!("worktree land {first}"));
    shop.wait(&second, 0);
}

#[test]
fn a_tree_squashed_by_hand_goes_after_its_lines_have_changed_again() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.ok("worktree create rival");
    shop.in_tree("rival", "echo rival > w; git add w; git commit -qm Rival");
    shop.sh("git merge -q --squash cc/w; git commit -qm Squashed");
    shop.commit("w", "later");
    assert_eq!(shop.remove_merged(), json!(["w"]));
}

#[test]
fn ignored_files_of_its_own_are_named_and_build_output_is_not() {
    let shop = Shop::new();
    shop.commit(".gitignore", "'*.db\n*.o\n.env\ntarget/\nready'");
    shop.write("shop/.env", "KEY=1\n");
    shop.configure("[worktree]\ncopy = '.env'\nsetup = 'touch ready'");
    for name in ["built", "noted", "rekeyed"] {
        shop.with_work(name);
        shop.in_tree(name, "mkdir target; touch target/app main.o");
        shop.ok(&format!("worktree land {name}"));
    }
    shop.in_tree("noted", "echo mine > notes.db");
    shop.in_tree("rekeyed", "echo KEY=2 > .env");
    shop.refuses("worktree remove built noted", 5, "exist nowhere else: notes.db\n");
    let cleared = shop.run("worktree remove --merged").exits(0);
    assert_eq!(cleared.stdout.split_whitespace().collect::<Vec<_>>(), ["removed", "built"]);
    assert_has(&cleared.stderr, "rekeyed has ignored files that exist nowhere else: .env");
    assert_has(&shop.run("worktree remove noted rekeyed --force").exits(0).stderr, "notes.db");
    // Keys never enter git's objects.
    assert_eq!(shop.sh("git rev-list --all --objects | grep -c '\\.env' || true"), "0");
    shop.ok("worktree restore noted");
    assert_eq!(
        shop.in_tree("noted", "cat notes.db .env; ls"),
        "mine\nKEY=1\nREADME.md\nbuilt\nnoted\nnotes.db\nready"
    );
}

#[test]
fn a_forced_removal_is_undone_whole_even_after_git_has_collected_garbage() {
    let shop = Shop::new();
    shop.with_work("w");
    let amended = shop.in_tree("w", "git rev-parse HEAD; git commit -q --amend -m Amended");
    shop.in_tree(
        "w",
        "echo staged > w; git add w; echo unstaged > w; rm README.md; mkdir README.md; echo new > 'README.md/ü b'
         ln -s w link; git init -q inner; echo deep > inner/file; echo note > a.log",
    );
    let look = || {
        shop.in_tree("w", "git status -sb; git show :w; git log --format=%H; cat w README.md/* link inner/file a.log")
    };
    let before = look();
    shop.refuses("worktree remove w", 5, "uncommitted work, and commits that main lacks");
    let kept = shop.json("worktree remove w --force")["items"][0]["kept"]["reference"].take();
    assert_eq!(
        shop.sh("git branch --list 'cc/*'; git worktree list | wc -l; ls .ttypool/worktrees"),
        "1"
    );
    shop.sh(&format!(
        "git reflog expire --expire=now --all; git gc -q --prune=now; git cat-file -e {amended}"
    ));
    assert_eq!(shop.sh(&format!("git show {kept}:w")), "unstaged");
    shop.ok("worktree restore w");
    assert_eq!(look(), before);
    shop.refuses("worktree restore w", 4, "no removed worktree");
}

#[test]
fn an_edit_that_git_was_told_to_overlook_is_not_lost() {
    let shop = Shop::new();
    for flag in ["assume-unchanged", "skip-worktree"] {
        shop.ok(&format!("worktree create {flag}"));
        shop.in_tree(flag, &format!("git update-index --{flag} README.md; echo mine > README.md"));
        shop.refuses(&format!("worktree remove {flag}"), 5, "uncommitted work");
    }
}

#[test]
fn each_tree_that_had_a_name_is_kept_for_thirty_days() {
    let shop = Shop::new();
    for text in ["first", "second"] {
        shop.ok("worktree create w");
        shop.in_tree("w", &format!("echo {text} | tee note > note.log"));
        shop.ok("worktree remove w -f");
    }
    let home = std::path::PathBuf::from(shop.ok("worktree create w")).with_file_name("");
    shop.refuses("worktree restore w", 5, "--as");
    shop.ok("worktree restore w --as again");
    assert_eq!(
        shop.in_tree("again", "cat note note.log; git branch --show-current"),
        "second\nsecond\ncc/again"
    );

    let listed = shop.json("worktree list --removed");
    assert_eq!(each(&listed, "state"), json!(["removed"]));
    let kept = &listed["items"][0]["kept"]["reference"];
    let days_ago = |days: i64| ttypool_protocol::now().as_millisecond() - days * 86_400_000;
    let young = format!("refs/ttypool/removed/w/{}", days_ago(29));
    shop.sh(&format!("git update-ref {young} {kept}; git update-ref -d {kept}"));
    shop.ok("worktree remove w");
    let notes = || shop.sh(&format!("cat {}/.removed/*/note.log || true", home.display()));
    assert_eq!(notes(), "first");
    shop.sh(&format!(
        "git update-ref refs/ttypool/removed/w/{} {young}; git update-ref -d {young}",
        days_ago(31)
    ));
    shop.ok("worktree create other");
    assert_eq!(
        (notes(), each(&shop.json("worktree list --removed"), "name")),
        (String::new(), json!(["w"]))
    );
}

#[test]
fn an_unfinished_merge_comes_back_and_still_does_not_land() {
    let shop = Shop::new();
    shop.with_work("ü");
    shop.sh("git switch -qc side; echo side > ü; echo clean > clean; git add -A; git commit -qm Side; git switch -q main");
    shop.in_tree("ü", "git merge side || true");
    let look = || shop.in_tree("ü", "git status -s; git show :2:ü :3:ü MERGE_HEAD; cat ü");
    let (before, cause) = (look(), "ü has an unfinished merge, with unresolved files: ü");
    shop.refuses("worktree land ü --commit", 5, cause);
    shop.ok("worktree remove ü --force");
    shop.sh("git branch -D side; git reflog expire --expire=now --all; git gc -q --prune=now");
    shop.ok("worktree restore ü");
    assert_eq!(look(), before);
    shop.refuses("worktree land ü --commit", 5, cause);
    shop.in_tree("ü", "echo both > ü; git add ü");
    shop.ok("worktree land ü --commit");
    assert_eq!(shop.sh("cat ü clean; git log -1 --format=%s main^2"), "both\nclean\nSide");
}

#[test]
fn a_removal_names_the_folders_that_it_does_not_keep() {
    let shop = Shop::new();
    shop.commit(".gitignore", "'build/\n*.o'");
    shop.ok("worktree create w");
    shop.in_tree("w", "mkdir build; touch build/notes main.o");
    assert_has(&shop.run("worktree remove w").exits(0).stderr, "which are not kept: build\n");
}

#[test]
fn a_removal_says_that_the_base_is_gone() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.ok("worktree land w");
    shop.sh("git branch -m main trunk");
    let said = shop.run("worktree remove w").exits(5).stderr;
    assert_has(&said, "whose base, main, is gone");
    assert_has(&said, "`git branch main NEW_NAME`");
    shop.sh("git branch main trunk");
    shop.ok("worktree remove w");
}
