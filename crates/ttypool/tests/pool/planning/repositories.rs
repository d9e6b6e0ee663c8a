//! Repositories as people really keep them.

use serde_json::json;

use super::{Shop, assert_has};
use crate::each;
use crate::support::Ran;

impl Shop {
    /// Makes a worktree, lands its work by a checked merge, and removes it.
    fn goes_round(&self) {
        self.configure("[worktree]\ncheck = 'test -e w && test -e other'");
        self.with_work("w");
        self.commit("other", "x");
        assert_eq!(self.in_tree("w", "ttypool worktree list | grep -c ' cc/w '"), "1");
        self.in_tree("w", "ttypool worktree land w");
        assert_eq!(self.sh("cat w; git status -s"), "w");
        assert_eq!(each(&self.json("worktree remove --merged"), "name"), json!(["w"]));
        assert_eq!(
            self.sh("git branch --list 'cc/*'; git worktree list | grep -c home/worktrees || true"),
            "0"
        );
    }

    fn add_submodule(&self) {
        self.sh("git init -qb main ../lib; cd ../lib; echo 1 > code; git add code; git commit -qm One; cd ../shop
                 git -c protocol.file.allow=always submodule add -q ../lib; git commit -qm Lib; rm -rf ../lib");
    }
}

#[test]
fn gits_own_variables_do_not_follow_into_another_tree() {
    let shop = Shop::new();
    shop.sh("git worktree add -q ../own -b own; cd ../own; echo mine > mine; git add mine; git commit -qm Mine");
    let before = shop.sh("git rev-parse own");
    let open = "ttypool session open . --name a --worktree w -- sh -c 'echo new > new; git add -A; git commit -qm New'";
    shop.sh(&format!("cd ../own; git -c \"alias.go=!{open}\" go || true"));
    shop.pool.wait("a");
    assert_eq!(shop.sh("git rev-parse own"), before);
    assert_eq!(shop.sh("git log -1 --format=%s tp/w"), "New");
    // In the caller's own checkout they still hold.
    assert_has(
        &shop.sh("GIT_INDEX_FILE=/elsewhere ttypool terminal run -- sh -c 'echo $GIT_INDEX_FILE'"),
        "/elsewhere",
    );
}

#[test]
fn work_outlives_a_clean_of_the_main_checkout() {
    let shop = Shop::new();
    let path = shop.ok("worktree create w");
    shop.in_tree("w", "echo unsaved > note");
    shop.sh("git clean -qffdx");
    assert_eq!(shop.sh(&format!("cat {path}/note")), "unsaved");
    assert_eq!(shop.states(), json!(["uncommitted"]));
    assert_eq!(shop.in_tree("w", "cat note"), "unsaved");
}

#[test]
fn a_reftable_works() {
    let shop = Shop::new();
    if shop.pool.shell("git init -q --ref-format=reftable probe").code != 0 {
        return eprintln!("skipped: reftables need git 2.45");
    }
    shop.sh(
        "rm -rf .git; git init -qb main --ref-format=reftable; git add -A; git commit -qm Begin",
    );
    shop.goes_round();
    assert_eq!(shop.json("project show")["branch"], "main");
    shop.ok("worktree restore w");
}

#[test]
fn a_bare_repository_with_only_linked_worktrees_works() {
    for bare in ["shop.git", "store/.git"] {
        let shop = Shop::new();
        shop.sh(&format!(
            "cd ..; git clone -q --bare shop {bare}; rm -rf shop; git -C {bare} worktree add -q ~/shop main; git -C {bare} worktree add -q ~/side"
        ));
        shop.goes_round();
        shop.ok("worktree create v");
        assert_eq!(each(&shop.json("worktree list"), "name"), json!(["v", "side"]));
    }
    let shop = Shop::new();
    shop.sh("git clone -q --bare . ../bare.git");
    shop.refuses("worktree create w -p ../bare.git", 2, "is a bare repository");
}

#[test]
fn a_submodule_is_checked_out_and_its_commits_are_never_lost() {
    let shop = Shop::new();
    shop.add_submodule();
    shop.goes_round();

    shop.configure("[worktree]\ncheck = 'cp lib/code ~/seen'");
    shop.ok("worktree create v");
    assert_eq!(shop.in_tree("v", "cat lib/code; git status -s; echo 2 > lib/code"), "1");
    shop.refuses("worktree land v --commit", 5, "uncommitted work in lib");
    shop.in_tree("v", "git -C lib commit -qam Two; git -C lib branch idea; git submodule -q update 2>/dev/null || git -C lib checkout -q HEAD~");
    shop.refuses("worktree remove v", 5, "commits that only its submodule lib has");
    shop.ok("worktree remove v --force");
    shop.ok("worktree restore v");
    shop.in_tree("v", "git -C lib checkout -q idea");
    shop.ok("worktree land v --commit");
    shop.ok("worktree remove v");
    assert_eq!(shop.sh("git submodule -q update; cat lib/code ~/seen"), "2\n2");
}

#[test]
fn a_project_that_is_itself_a_submodule_works() {
    let shop = Shop::new();
    shop.sh("cd ..; mv shop origin; git init -q outer; cd outer; git -c protocol.file.allow=always submodule add -q ../origin shop; ln -s outer/shop ../shop");
    shop.goes_round();
}

#[test]
fn filters_run_from_the_callers_path_and_their_failure_leaves_nothing() {
    let shop = Shop::new();
    shop.ok("daemon start");
    shop.hook("../tools/shout", "test ! -e ~/broken && tr a-z A-Z");
    shop.sh("echo 'secret filter=shout' > .gitattributes; echo hush > secret; git add -A; git commit -qm Filter
             git config filter.shout.smudge shout; git config filter.shout.clean 'tr A-Z a-z'; git config filter.shout.required true");
    let create = || shop.pool.shell("cd shop; PATH=~/tools:$PATH ttypool worktree create w");
    let look = || {
        shop.sh("git show-ref; git worktree list; ls .git/ttypool/worktrees .git/worktrees 2>/dev/null | grep w$ || true")
    };
    let before = look();
    shop.write("broken", "");
    assert_has(&create().exits(1).stderr, "filter");
    shop.sh("rm ~/broken");
    shop.hook(".git/hooks/post-checkout", "echo no network >&2; exit 1");
    assert_has(&create().exits(1).stderr, "no network");
    assert_eq!(look(), before);
    shop.sh("rm .git/hooks/post-checkout");
    create().exits(0);
    assert_eq!(shop.in_tree("w", "cat secret"), "HUSH");
}

#[test]
fn a_failed_setup_says_what_it_left_and_is_tried_again() {
    let shop = Shop::new();
    shop.configure("[worktree]\nsetup = 'cp ~/package .'");
    shop.refuses("worktree create w", 1, "the worktree w stays");
    shop.write("package", "");
    shop.ok("worktree create w");
    assert!(shop.has("shop/.ttypool/worktrees/w/package"));
    shop.refuses("worktree create w", 5, "already");
}

#[test]
fn a_project_that_has_moved_keeps_its_trees_and_a_copy_cannot_remove_them() {
    let shop = Shop::new();
    shop.configure("[worktree]\ncheck = 'true'");
    shop.with_work("v");
    shop.with_work("w");
    shop.ok("worktree land v");
    let path = shop.sh("cd .ttypool/worktrees/w; echo unsaved > note; pwd -P");
    let at = |directory: &str, line: &str| -> Ran {
        shop.pool.shell(&format!("cd {directory}; ttypool {line}"))
    };
    shop.sh("cp -R . ../copy");
    assert_has(&at("copy", "worktree remove w --force").exits(0).stderr, "stays");
    shop.sh("mv ../shop ../moved");
    assert_has(&at(&path, "worktree list").exits(2).stderr, "is no longer at");
    assert_has(&at(".", "worktree list -p shop").exits(4).stderr, "if it has moved");
    at("moved", "project add --name shop").exits(0);
    at(".", "worktree land w --commit -p shop").exits(0);
    assert_eq!(shop.read("moved/note"), "unsaved\n");
    at("moved", "worktree remove --merged").exits(0);
    assert_eq!(shop.pool.shell("git -C moved worktree list | wc -l").stdout.trim(), "1");
}

#[test]
fn a_tree_with_a_record_in_format_1_lands_and_is_restored_after_a_move() {
    let shop = Shop::new();
    let record = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/plan-1/old.json");
    shop.sh(&format!(
        "mv ../shop ../before; git worktree add -q .ttypool/worktrees/old -b cc/old; echo '*' > .ttypool/worktrees/.gitignore
         mkdir -p .git/ttypool/worktrees; cp '{record}' .git/ttypool/worktrees; echo work > .ttypool/worktrees/old/work; mv ../before ../shop"
    ));
    shop.ok("worktree land old --commit");
    shop.in_tree("old", "echo note > a.log");
    shop.ok("worktree remove old --force");
    shop.ok("worktree restore old");
    assert_eq!(shop.in_tree("old", "cat work a.log ../../../work"), "work\nnote\nwork");
}

#[test]
fn a_record_and_a_kept_state_in_format_2_open() {
    let shop = Shop::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/worktrees-2");
    shop.sh(&format!(
        "fill() {{ sed \"s|{{{{home}}}}|$HOME/trees|; s/{{{{commit}}}}/$(git rev-parse HEAD)/g; s/{{{{tree}}}}/$(git rev-parse HEAD^{{tree}})/g\" '{fixture}'/$1; }}
         git worktree add -q ~/trees/live -b cc/live; mkdir -p .git/ttypool/worktrees ~/trees/.removed/gone-99999999999999
         fill live.json > .git/ttypool/worktrees/live.json; echo note > ~/trees/.removed/gone-99999999999999/a.log
         git update-ref refs/ttypool/removed/gone/99999999999999 $(fill gone.message | git commit-tree HEAD^{{tree}} -p HEAD)"
    ));
    shop.ok("worktree restore gone");
    let listed = shop.json("worktree list");
    assert_eq!(each(&listed, "state"), json!(["fresh", "fresh"]));
    assert_eq!(each(&listed, "changed_check_files"), json!([[], ["Makefile"]]));
    assert_eq!(shop.read("trees/gone/a.log"), "note\n");
}
