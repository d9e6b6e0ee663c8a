//! Work that goes on in a worktree after its base has got some of it as a squash.

use serde_json::json;

use super::{Shop, assert_has};

impl Shop {
    /// Commits what `script` does in the worktree `w`.
    fn step(&self, script: &str) {
        self.in_tree("w", &format!("{script}; git add -A; git commit -qm Step"));
    }

    fn squash(&self, is_by_hand: bool) {
        match is_by_hand {
            true => self.sh("git merge -q --squash cc/w; git commit -qm Squashed"),
            false => self.ok("worktree land w --squash"),
        };
    }
}

#[test]
fn a_deletion_after_a_squash_is_work_that_lands() {
    for (is_by_hand, flag) in [(false, "--squash"), (true, "--squash"), (true, "")] {
        let shop = Shop::new();
        shop.with_work("w");
        shop.step("echo 1 > dbg; printf '\\0' > dbg.bin; touch dbg.empty");
        shop.commit("other", "x");
        shop.squash(is_by_hand);
        assert_eq!(shop.ok("worktree diff w"), "");
        shop.step("rm dbg*");
        assert_eq!(shop.states(), json!(["unmerged"]));
        assert_has(&shop.ok("worktree diff w --stat"), "3 files changed, 1 deletion");
        shop.refuses("worktree remove w", 5, "commits that main lacks");
        shop.ok(&format!("worktree land w {flag}"));
        assert_eq!(shop.sh("ls"), "README.md\nother\nw");
        assert_eq!(shop.states(), json!(["landed"]));
        shop.ok("worktree remove w");
    }
}

#[test]
fn later_work_does_not_conflict_with_its_own_squash() {
    for is_by_hand in [false, true] {
        let shop = Shop::new();
        shop.commit("list", "\"$(seq 20)\"");
        shop.ok("worktree create w");
        shop.step("echo a >> list");
        shop.sh("{ echo top; seq 20; } > list; git commit -qam Top");
        shop.squash(is_by_hand);
        shop.step("echo b >> list");
        shop.ok("worktree land w --squash");
        shop.in_tree("w", "{ seq 20; echo c; } > list");
        shop.ok("worktree land w --squash --commit");
        assert_eq!(shop.sh("head -1 list; tail -2 list"), "top\n20\nc");
    }
}

#[test]
fn a_squash_counts_through_a_rebase_of_the_base_and_not_after_a_reset() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.step("echo 1 > dbg");
    shop.squash(false);
    shop.sh("git commit -q --amend -m Reworded");
    shop.step("rm dbg; echo 2 > two");
    shop.squash(false);
    assert_eq!(shop.sh("ls"), "README.md\ntwo\nw");
    shop.sh("git reset -q --hard HEAD~");
    assert_has(&shop.ok("worktree diff w --stat"), "2 files changed, 1 insertion(+), 1 deletion");
    shop.sh("git reset -q --hard HEAD~");
    shop.squash(false);
    assert_eq!(shop.sh("ls"), "README.md\ntwo\nw");
}

#[test]
fn a_squash_that_a_hook_has_changed_still_counts() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.step("echo 1 > dbg");
    shop.hook(".git/hooks/pre-commit", "echo formatted >> w; git add w");
    shop.squash(false);
    shop.sh("rm .git/hooks/pre-commit");
    shop.step("rm dbg");
    shop.squash(false);
    assert_eq!(shop.sh("ls; cat w"), "README.md\nw\nw\nformatted");
}

#[test]
fn a_squash_by_hand_counts_after_the_branch_has_merged_its_base() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.step("echo 1 > dbg");
    shop.commit("w", "rival");
    shop.step("git merge -q main || echo both > w");
    shop.squash(true);
    shop.step("rm dbg");
    shop.squash(false);
    assert_eq!(shop.sh("ls; cat w"), "README.md\nw\nboth");
}

#[test]
fn the_same_line_in_another_place_is_no_squash() {
    let shop = Shop::new();
    shop.commit("list", "\"$(seq 20)\"");
    shop.ok("worktree create w");
    shop.step("echo same >> list");
    shop.sh("{ echo same; seq 20; } > list; git commit -qam Top");
    assert_eq!(shop.states(), json!(["unmerged"]));
    shop.squash(false);
    assert_eq!(shop.sh("grep -c same list"), "2");
}

#[test]
fn an_edited_squash_counts_after_its_lines_have_changed_again() {
    let shop = Shop::new();
    shop.commit("list", "\"$(seq 20)\"");
    shop.ok("worktree create w");
    shop.step("echo a >> list");
    shop.sh("{ echo top; seq 20; echo a; } > list; git commit -qam Edited");
    shop.sh("{ echo top; seq 20; echo b; } > list; git commit -qam Later");
    assert_eq!(shop.states(), json!(["landed"]));
    shop.ok("worktree remove w");
}

#[test]
fn a_reverted_squash_does_not_count_when_the_branch_is_in_conflict() {
    let shop = Shop::new();
    shop.with_work("w");
    shop.squash(true);
    shop.sh("git revert --no-edit HEAD");
    shop.commit("w", "rival");
    assert_eq!(shop.states(), json!(["unmerged"]));
    shop.refuses("worktree remove w", 5, "commits that main lacks");
}
