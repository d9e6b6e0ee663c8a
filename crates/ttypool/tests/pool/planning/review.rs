//! Turns, their diffs, undo and comments.

use serde_json::{Value, json};

use super::{Shop, assert_has};
use crate::each;
use crate::endpoints::Machines;
use crate::support::eventually;

impl Shop {
    /// A project with the ten lines of `list.txt`, and the session `a`.
    pub(super) fn with_list() -> Self {
        let shop = Self::new();
        shop.sh("seq -f 'line %g' 10 > list.txt; git add -A; git commit -qm List");
        shop.open("a");
        shop
    }

    /// Has `a` make one turn, in which it runs `script`.
    #[track_caller]
    pub(super) fn edit(&self, prompt: &str, script: &str) {
        self.turns(script);
        self.ok(&format!("session send a '{prompt}' --wait"));
    }

    /// The paths that each turn of `a` has changed.
    fn changed(&self) -> Value {
        let turns = self.json("session turns a");
        let paths = |turn: &Value| each(&json!({"items": turn["files"]}), "path");
        turns["items"].as_array().unwrap().iter().map(paths).collect()
    }

    pub(super) fn last_prompt(&self) -> String {
        self.prompts("").pop().unwrap()
    }
}

#[test]
fn each_turn_has_its_own_patch_and_git_is_left_as_it_was() {
    let shop = Shop::with_list();
    shop.sh("echo staged > mine.txt; git add mine.txt; echo more >> mine.txt");
    shop.sh("printf '#!/bin/sh\\ntouch ~/hooked\\n' > .git/hooks/reference-transaction; chmod +x .git/hooks/ref*n");
    let git =
        || shop.sh("cksum .git/index; git stash list; git branch -a; git log --all --oneline");
    let before = git();
    shop.edit("first", "sed -i 's/line 2$/two/' list.txt; echo x > build.log");
    shop.sh("echo between > person.txt");
    shop.pool.kill_daemon();
    shop.edit("second", "echo new > new.txt");
    shop.edit("third", "true");
    assert_eq!(shop.changed(), json!([["list.txt"], ["new.txt"], []]));
    let turns = shop.json("session turns a");
    assert_eq!(each(&turns, "prompt"), json!(["first", "second", "third"]));
    assert_eq!(each(&turns, "outcome"), json!(["completed", "completed", "completed"]));
    assert!(turns["items"][0]["reply"].is_string(), "{turns}");
    assert_eq!(shop.ok("session diff a --turn 1 --stat"), "+1  -1  list.txt");
    assert_eq!(
        each(&json!({"items": shop.json("session diff a")["files"]}), "path"),
        json!(["list.txt", "new.txt"])
    );
    assert_eq!(git(), before);
    assert!(!shop.has("hooked"));
    shop.refuses("session diff a --turn 4", 4, "no turn 4");

    shop.sh("git gc -q --prune=now");
    assert_has(&shop.ok("session diff a --turn 2"), "+new");
    let mirrored =
        "git init -q --bare ../copy; git push -q --mirror ../copy; git -C ../copy for-each-ref";
    assert_eq!(shop.sh(mirrored).lines().count(), 1);
    assert_has(&shop.sh("git for-each-ref"), "ttypool");
    shop.ok("session close a");
    shop.ok("rm a");
    eventually("its snapshots have gone", || !shop.sh("git for-each-ref").contains("ttypool"));
}

#[test]
fn a_home_that_is_a_repository_keeps_its_untracked_dot_files_out_of_snapshots() {
    let shop = Shop::new();
    shop.sh("cd; rm -r shop/.git; git init -q; git add .profile; git commit -qm Dots");
    shop.open("a");
    shop.edit("first", "cd; mkdir .ssh; echo key > .ssh/id; echo '# more' >> .profile");
    assert_eq!(shop.changed(), json!([[".profile", "prompts-"]]));
}

#[test]
fn the_hook_of_a_prompt_that_the_person_types_tells_of_an_undo_once() {
    let shop = Shop::with_list();
    shop.edit("first", "echo more >> list.txt");
    shop.ok("session undo a");
    let socket = format!("/nowhere/{}.sock", crate::text(&shop.json("session read a")["uid"]));
    let hook = |event: &str| {
        let payload = json!({"hook_event_name": event});
        shop.sh(&format!("echo '{payload}' | TTYPOOL_KEEPER_SOCKET={socket} ttypool ipc agent-event --adapter=codex"))
    };
    assert_eq!(hook("Stop"), "");
    let answer: Value = serde_json::from_str(&hook("UserPromptSubmit")).unwrap();
    assert_has(crate::text(&answer["hookSpecificOutput"]["additionalContext"]), "\"list.txt\"");
    assert_eq!(hook("UserPromptSubmit"), "");
    shop.edit("next", "true");
    assert_eq!(shop.last_prompt(), "next");
}

#[test]
fn turns_comments_and_undo_work_over_mcp_and_http() {
    let shop = Shop::with_list();
    shop.edit("first", "echo more >> list.txt");
    shop.turns("true");
    let mut agent = crate::mcp_client::Mcp::connect(&shop.pool, "reviewer");
    assert_eq!(agent.ok("list_turns", json!({"target": "a"}))["items"][0]["prompt"], "first");
    assert_has(
        crate::text(&agent.ok("diff_session", json!({"target": "a", "turn": 1}))["text"]),
        "+more",
    );
    agent.ok("add_comment", json!({"target": "a", "path": "list.txt", "line": 11, "text": "Why?"}));
    let api = crate::http::Api::start(&shop.pool);
    assert_eq!(each(&api.ok("GET /v1/sessions/a/comments", ""), "quote"), json!(["more"]));
    api.ok("POST /v1/sessions/a/comments/send", json!({"wait": true}));
    assert_has(&shop.last_prompt(), "Why?");
    assert_eq!(api.ok("POST /v1/sessions/a/undo", json!({"turn": 1}))["item"]["undoes"], 1);
    assert_eq!(shop.sh("git status --short"), "");
}

#[test]
fn a_prompt_that_the_person_types_is_a_turn_too() {
    let shop = Shop::with_list();
    shop.turns("echo typed > typed.txt");
    shop.ok("pane focus a");
    let mut window = shop.pool.workbench(120, 40);
    window.expect_focus("a");
    window.press("by hand");
    window.expect("by hand");
    window.press("\r");
    eventually("the turn has ended", || {
        each(&shop.json("session turns a"), "outcome") == json!(["completed"])
    });
    assert_eq!(shop.changed(), json!([["typed.txt"]]));
}

#[test]
fn a_patch_of_odd_files_applies_and_its_undo_is_exact() {
    let shop = Shop::with_list();
    shop.sh("git clone -q . ../copy");
    let script = r"git mv list.txt moved.txt; chmod +x README.md; ln -s README.md link; printf '\0\1' > data.bin
        printf 'a\r\n\033[2Jb' > 'new
line.txt'; printf 'caf\351\n' > latin.txt; head -c 17000000 /dev/zero > huge";
    shop.edit("odd", script);
    let stat = shop.ok("session diff a --stat");
    for remark in
        ["renamed from list.txt", "mode 100644 to 100755", "new, link", "new, binary", "too large"]
    {
        assert_has(&stat, remark);
    }
    let apply = format!("{} session diff a | git -C ../copy apply", crate::support::BINARY);
    shop.sh(&format!("{apply}; diff -r -x .git -x huge -x a.log -x .ttypool . ../copy"));
    assert_has(&shop.run("session undo a").exits(0).stderr, "\"huge\" stays");
    assert_eq!(shop.sh("git add -A; git status --porcelain"), "A  huge");
}

#[test]
fn an_undo_keeps_later_edits_can_be_undone_and_is_told_once() {
    let shop = Shop::with_list();
    for (prompt, number) in [("one", 1), ("five", 5), ("ten", 10)] {
        shop.edit(prompt, &format!("sed -i 's/line {number}$/{prompt}/' list.txt"));
    }
    shop.sh("sed -i 's/line 8/mine/' list.txt");
    let edited = || shop.sh("grep -v line list.txt | xargs");
    shop.ok("session undo a --turn 2");
    assert_eq!(edited(), "one mine ten");
    shop.edit("go on", "true");
    assert_has(&shop.last_prompt(), "since your last turn: \"list.txt\"");
    shop.edit("and on", "true");
    assert_eq!(shop.last_prompt(), "and on");
    shop.ok("session undo a");
    assert_eq!(edited(), "one five mine ten");

    shop.sh("sed -i 's/ten/TEN/' list.txt");
    shop.refuses("session undo a --turn 3", 5, "clash with it in \"list.txt\"");
    assert_eq!(edited(), "one five mine TEN");
    assert_eq!(
        each(&shop.json("session turns a"), "undoes"),
        json!([null, null, null, 2, null, null, 4])
    );
}

#[test]
fn an_undo_neither_deletes_nor_writes_over_a_file_that_is_ignored() {
    let shop = Shop::with_list();
    shop.sh("echo key > .env");
    shop.edit("ignore less", "echo '*.log' > .gitignore");
    shop.ok("session undo a");
    assert_eq!(shop.read("shop/.env"), "key\n");

    shop.edit("remove", "rm list.txt");
    shop.sh("git commit -qam Remove; echo list.txt >> .git/info/exclude; echo mine > list.txt");
    shop.refuses("session undo a", 5, "list.txt");
    assert_eq!(shop.read("shop/list.txt"), "mine\n");
}

#[test]
fn comments_follow_their_lines_and_go_as_one_prompt_once() {
    let shop = Shop::with_list();
    shop.ok("review add a list.txt:4-5 'Join these'");
    shop.ok("review add a ./README.md:1 '@README.md is short'");
    shop.refuses("review add a list.txt:11 x", 2, "has 10 lines");
    shop.refuses("review add a ../.gitconfig:1 x", 2, "is not in");
    shop.edit(
        "move",
        "sed -i '1i top' list.txt; git mv list.txt moved.txt; echo 'The shop' > README.md",
    );
    shop.pool.kill_daemon();
    let comments = shop.json("review list a");
    let place = |field| each(&comments, field);
    assert_eq!(
        [place("path"), place("line"), place("is_outdated")],
        [json!(["moved.txt", "README.md"]), json!([5, 1]), json!([false, true])]
    );
    shop.turns("true");
    shop.ok("review send a --wait");
    assert_has(
        &shop.last_prompt(),
        "1. moved.txt:5-6\n```\nline 4\nline 5\n```\nJoin these\n\n2. README.md:1 (these",
    );
    shop.refuses("review send a", 4, "no comment to send");
    assert_eq!(shop.prompts("").len(), 2);
}

#[test]
fn a_turn_says_why_it_has_no_snapshot_and_with_whom_it_shared_its_checkout() {
    let shop = Shop::new();
    shop.sh("rm -rf .git");
    shop.open("a");
    shop.edit("no repository", "touch one");
    shop.refuses("session diff a", 5, "is in no git checkout");
    shop.sh("git init -q");
    shop.edit("no commit", "touch two");
    assert_eq!(shop.changed(), json!([[], ["two"]]));

    shop.open("b");
    shop.turns(r#"[ "$PROMPT" = quick ] || pause go"#);
    shop.ok("session send b slow");
    shop.ok("session send a quick --wait");
    assert_has(
        &shop.run("session diff a --turn last").exits(0).stderr,
        "shared its checkout with local:b",
    );
    shop.refuses("session undo b --turn 1", 5, "a turn is under way");
}

#[test]
fn a_session_on_another_machine_is_reviewed_from_here() {
    let Machines { near, far } = &Machines::new();
    far.shell(
        "git init -q shop; echo '*.log' > shop/.gitignore; echo 'echo $PROMPT > said' > turn.sh",
    )
    .exits(0);
    near.session(0, "open shop --endpoint box --name a -- claude --script ../turn.sh");
    near.ok("session send box:a hello --wait");
    let diff = near.json("session diff box:a");
    assert_eq!(json!([diff["target"], diff["files"][0]["path"]]), json!(["box:a", "said"]));
    near.ok("review add box:a said:1 Louder");
    assert_eq!(near.json("review send box:a --wait")["target"], "box:a");
    near.ok("session undo box:a");
    assert_eq!(std::fs::read_to_string(far.work.join("shop/said")).unwrap(), "hello\n");
}
