//! What the agent writes loses nothing of the user's.

use serde_json::json;
use ttypool_mock_model::Step;

use super::{Agent, assert_each_has, bash, edit, read, write};

#[test]
fn a_file_that_changed_since_it_was_read_is_refused_until_it_is_read_again() {
    let agent = Agent::new();
    agent.write("notes", "one\n");
    let path = agent.work.join("notes");
    let append_then_write = Step::computed(move |_| {
        std::fs::write(&path, "one\nthe person's\n").unwrap();
        Step::calls([write("notes", "1\n"), edit("notes", "one", "1")])
    });
    let again = [read("notes"), write("notes", "1\nthe person's\n"), edit("notes", "1", "2")];
    agent.model.on("go", [Step::calls([read("notes")]), append_then_write, Step::calls(again)]);
    agent.ok("agent run -I go");
    let told = ["one", "changed since", "changed since", "the person's", "Wrote", "Edited"];
    assert_each_has(&agent.model.record().tool_results, &told);
    assert_eq!(agent.read("notes"), "2\nthe person's\n");
}

#[test]
fn a_file_is_replaced_only_when_all_of_it_has_been_read() {
    let agent = Agent::new();
    agent.write("notes", "one\ntwo\n");
    agent.write("wide", "x".repeat(5000));
    let first_line = ("FileRead", json!({"file_path": "notes", "limit": 1}));
    let calls =
        [write("notes", ""), first_line, write("notes", ""), read("wide"), write("wide", "")];
    let refused = "not read all of it";
    assert_each_has(&agent.results("-I", calls), &[refused, "one", refused, "cut", refused]);
    assert_eq!((agent.read("notes").len(), agent.read("wide").len()), (8, 5000));
}

#[test]
fn a_rewritten_file_keeps_its_mark_endings_mode_and_links() {
    let agent = Agent::new();
    agent.write("a", "\u{feff}one\r\ntwo\nthree\r\n");
    agent.shell("chmod 751 a; ln -s a link").exits(0);
    agent.results("-I", [read("link"), write("link", "one\ntwo\n3\n")]);
    assert_eq!(agent.read("a"), "\u{feff}one\r\ntwo\n3\r\n");
    assert_eq!(agent.shell("test -L link; stat -c %a a").stdout, "751\n");
}

#[test]
fn gits_own_variables_do_not_follow_into_a_subagents_worktree() {
    let agent = Agent::new();
    agent.write("repo/a", "alpha\n");
    agent.commit_all("repo");
    let commit = bash("echo beta > b; git add b; git commit -qm apart");
    agent.model.on("work apart", [Step::calls([commit])]);
    let [directory, index] =
        [".git", ".git/index"].map(|path| format!("{}/repo/{path}", agent.work.display()));
    agent.results_with(
        &[("GIT_DIR", &directory), ("GIT_INDEX_FILE", &index)],
        "-I -C repo",
        [("Agent", json!({"prompt": "work apart", "isolation": "worktree"}))],
    );
    let seen = "cd repo; git status -s; git log --format=%s; git log --format=%s --branches=agent";
    assert_eq!(agent.shell(seen).stdout, "a\napart\na\n");
}

#[test]
fn what_is_written_survives_a_power_cut() {
    let agent = Agent::new();
    let disk = crate::power_cut::Disk::of(&agent);
    agent.results_with(&disk.variables(), "-I", [write("new/a", "made")]);
    assert_eq!(disk.surviving(&agent.work.join("new/a")).unwrap(), b"made");
    assert!(disk.surviving(&agent.work.join("new")).is_some());
}
