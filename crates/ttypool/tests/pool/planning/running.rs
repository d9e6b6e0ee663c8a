//! Agents that carry out epics: `epic run`, and auto-resume.

use serde_json::json;
use ttypool_mock_model::{MockModel, Step};

use super::{EPICS, Shop, assert_has};
use crate::support::{Ran, Window, eventually};
use crate::{each, text};

const WORK: &str = "ls > \"$title.txt\"; save \"$title\"; say completed";

#[test]
fn an_epic_with_two_dependencies_starts_when_both_have_landed() {
    let shop = Shop::new();
    shop.turns(&format!("[ $title != B ] || pause gate; {WORK}"));
    let (a, b) = (shop.create("A"), shop.create("B"));
    let c = shop.create(&format!("C --after {a} --after {b} --body '/clear $(x) `y`'"));
    let started = shop.json("epic run");
    assert_eq!(each(&started, "status"), json!(["in-progress", "in-progress", "open"]));
    shop.wait(&a, 0);
    shop.until(&c, "activity", &format!("waits for {b}"));
    shop.write("gate", "");

    // Both are completed, but their commits are still in their own worktrees.
    for (id, name, flags) in [(&a, "a", ""), (&b, "b", "--squash")] {
        let held = shop.wait(&c, 9);
        assert_eq!(
            held["items"][0]["activity"],
            format!(
                "the work of {id} ({}) is still in cc/epic-{id}-{name}, which has not landed",
                name.to_uppercase()
            )
        );
        shop.ok(&format!("worktree land {id} {flags}"));
    }
    shop.wait(&c, 0);
    assert_eq!(shop.sh(&format!("git show cc/epic-{c}-c:C.txt | grep txt")), "A.txt\nB.txt\nC.txt");
    assert_eq!([&a, &b, &c].map(|id| shop.prompts(id).len()), [1, 1, 1]);
    assert_has(&shop.prompts(&c)[0], "\n/clear $(x) `y`\n");
    assert_eq!(shop.epic(&c)["summary"], "turn 1");
    assert_eq!(shop.json("terminal list --state running")["items"], json!([]));
    assert_eq!(each(&shop.json("worktree remove --merged"), "state"), json!(["landed", "landed"]));
}

#[test]
fn a_failed_check_and_a_conflict_go_back_to_the_agent() {
    let shop = Shop::new();
    shop.turns(
        "case $turn in
           1) echo mine > README.md; (cd ~/shop; echo theirs > README.md; git commit -qam Theirs) ;;
           2) touch fixed; save Fix ;;
           3) git merge -q main; echo both > README.md; git add README.md ;;
         esac; say completed",
    );
    let id = shop.create("Cart --check 'echo it is $((6 * 7)); test -e fixed'");
    shop.ok("epic run --land");
    shop.wait("", 0);
    let prompts = shop.prompts(&id);
    assert_has(&prompts[1], "exited with 1. Correct the cause. The output ended:\n\nit is 42");
    assert_has(&prompts[2], "in conflict with main, in README.md");
    assert_eq!((prompts.len(), shop.read("shop/README.md")), (3, "both\n".to_owned()));
    assert_eq!(shop.epic(&id)["landed_commit"], shop.sh("git rev-parse HEAD"));
}

#[test]
fn each_epic_is_claimed_and_prompted_once_however_often_the_daemon_is_killed() {
    let shop = Shop::new();
    shop.turns(&format!("[ $turn = 2 ] || {{ say continue; exit; }}; {WORK}"));
    let ids =
        ["A", "B", "C"].map(|title| shop.create(&format!("{title} --check 'pwd >> ~/checks'")));
    shop.ok("epic run --land");
    let (mut random, mut patience) = (fastrand::Rng::with_seed(8), 40);
    while each(&shop.json("epic list"), "status") != json!(["completed", "completed", "completed"])
    {
        assert!(patience < 5000, "{}", shop.ok("epic list"));
        shop.run(&format!("epic wait --timeout {}ms", random.u32(..patience)));
        shop.pool.kill_daemon();
        patience += patience / 4;
    }
    shop.wait("", 0);
    assert_eq!(ids.each_ref().map(|id| shop.prompts(id).len()), [2, 2, 2]);
    assert_eq!(shop.json("terminal list --tag epic")["items"].as_array().unwrap().len(), 3);
    // That of a landing is run again if the daemon dies, since its merge is then made anew.
    assert_eq!(shop.sh("grep -c /epic- ~/checks"), "3");
    assert_eq!(shop.sh("ls *.txt"), "A.txt\nB.txt\nC.txt");
}

#[test]
fn a_check_that_outlives_the_daemon_is_not_run_again() {
    let shop = Shop::new();
    shop.sh("mkfifo ~/gate");
    let id = shop.create("Cart --check 'echo >> ~/checks; read _ < ~/gate'");
    shop.ok("epic run");
    eventually("the check runs", || shop.has("checks"));
    shop.pool.kill_daemon();
    shop.write("gate", "\n");
    shop.wait(&id, 0);
    assert_eq!(shop.read("checks"), "\n");
}

#[test]
fn an_agent_that_always_dies_or_says_continue_gets_a_bounded_number_of_tries() {
    for (script, tries, reason) in [
        ("echo die", 3, "failed 3 times: it exited with 3"),
        ("say continue", 4, "after turn 4, its agent still says continue"),
    ] {
        let shop = Shop::new();
        shop.configure("[epics]\nmax_turns = 4");
        shop.turns(script);
        let id = shop.create("Cart");
        shop.ok("epic run");
        shop.until_prompted(&id, 2);
        shop.pool.kill_daemon();
        assert_eq!(shop.wait(&id, 9)["items"][0]["stuck"], true);
        shop.pool.kill_daemon();
        shop.wait(&id, 9);
        assert_eq!(shop.prompts(&id).len(), tries);
        assert_has(&shop.trouble(), reason);

        shop.turns("say completed");
        shop.ok(&format!("epic run {id} --land"));
        assert!(shop.wait(&id, 0)["items"][0]["landed_commit"].is_string());
    }
}

#[test]
fn an_agent_that_cannot_start_is_in_the_inbox_with_the_reason() {
    let shop = Shop::new();
    shop.configure("[templates.broken]\ncommand = ['sh', '-c', 'echo >> ~/starts; exit 1']\n[templates.absent]\ncommand = ['no-such-agent']");
    for (template, reason) in [
        ("broken", "failed 3 times: it exited with 1"),
        ("absent", "\"no-such-agent\" was not found"),
    ] {
        let id = shop.create("Cart");
        shop.ok(&format!("epic run --template {template}"));
        shop.wait(&id, 9);
        assert_has(&shop.trouble(), reason);
        shop.ok("inbox --dismiss");
    }
    assert_eq!((shop.read("starts"), &shop.json("inbox")["items"]), ("\n\n\n".into(), &json!([])));
    shop.refuses("epic run --template shell", 2, "no agent's template");
}

#[test]
fn a_rate_limit_is_waited_out_and_costs_no_turn() {
    let shop = Shop::new();
    shop.configure("[epics]\nmax_turns = 1\nrate_limit_wait = '200ms'");
    shop.turns("if [ $turn -lt 3 ]; then echo fail; else say completed; fi");
    let id = shop.create("Cart");
    shop.ok("epic run");
    shop.wait(&id, 0);
    assert_eq!(shop.prompts(&id).len(), 3);

    shop.configure("");
    let slow = shop.create("Slow");
    shop.ok("epic run");
    shop.until(&slow, "activity", "waits out a rate limit");
    assert_eq!(shop.prompts(&slow).len(), 1);
}

#[test]
fn sessions_at_once_are_capped_and_questions_are_left_to_the_person() {
    let shop = Shop::new();
    shop.configure("[epics]\nmax_sessions = 1");
    let (a, b) = (shop.create("A"), shop.create("B"));
    shop.ok("epic run -- --trust");
    for id in [&a, &b] {
        assert_eq!(
            shop.wait(id, 3)["items"][0]["activity"],
            format!("waits for an answer in epic-{id}")
        );
        assert!(shop.prompts(id).is_empty());
        assert!(
            *id == b
                || shop.epic(&b)["activity"] == "waits for a free session; epics.max_sessions is 1"
        );
        shop.ok(&format!("session answer epic-{id} 2"));
        shop.wait(id, 0);
    }
}

#[test]
fn a_session_that_is_closed_or_an_epic_that_is_reopened_gets_no_more_prompts() {
    let shop = Shop::new();
    shop.turns("pause gate; say continue");
    let (a, b) = (shop.create("A"), shop.create("B"));
    shop.ok("epic run");
    [&a, &b].into_iter().for_each(|id| shop.until_prompted(id, 1));
    shop.ok(&format!("session close epic-{a}"));
    shop.ok(&format!("epic reopen {b}"));
    assert_eq!(shop.wait(&a, 9)["items"][0]["activity"], "given up: its session was closed");
    shop.write("gate", "");
    eventually("its late result is refused", || {
        shop.has(&format!("shop/.ttypool/worktrees/epic-{b}-b/.ttypool/sessions/rejected"))
    });
    shop.ok(&format!("session wait epic-{b}"));
    assert_eq!(
        (shop.prompts(&a).len(), shop.prompts(&b).len(), &shop.epic(&b)["status"]),
        (1, 1, &json!("open"))
    );
}

#[test]
fn auto_resume_is_opt_in_and_reuses_the_idle_terminal_or_resumes_it() {
    let shop = Shop::new();
    shop.open("a");
    let first = shop.create("First");
    assert_eq!(
        shop.json(&format!("epic assign {first} last"))["item"]["activity"],
        "auto-resume is off"
    );
    let (pid, session) =
        (shop.pool.item("a")["pid"].take(), shop.pool.item("a")["agent"]["session_id"].take());
    shop.ok("epic auto-resume a");
    shop.wait(&first, 0);
    assert_eq!((&shop.pool.item("a")["pid"], &shop.epic(&first)["owner"]), (&pid, &json!("a")));

    // It is assigned by hand, to the agent's own id, and the terminal has ended.
    shop.ok("session close a");
    let second = shop.create("Second");
    shop.write(
        EPICS,
        shop.read(EPICS)
            .replace(r#""open","owner":null"#, &format!(r#""Assigned","owner":{session}"#)),
    );
    eventually("an edit is enough", || !shop.prompts(&second).is_empty());
    shop.wait(&second, 0);
    assert_eq!(shop.pool.item("a")["agent"]["session_id"], session);

    shop.ok("session close a");
    shop.ok("rm a");
    let third = shop.create("Third");
    shop.ok(&format!("epic assign {third} a"));
    let target = shop.wait(&third, 0)["items"][0]["target"].take();
    assert_eq!(shop.pool.item(text(&target))["agent"]["session_id"], session);
    assert_eq!([&first, &second, &third].map(|id| shop.prompts(id).len()), [1, 1, 1]);

    shop.pool.start("plain", "exec sh");
    shop.refuses("epic auto-resume plain", 5, "no agent");
}

#[test]
fn an_epic_that_a_forgotten_draft_holds_up_is_in_the_inbox_and_then_goes_on() {
    let shop = Shop::new();
    shop.open("a");
    shop.ok("epic auto-resume a");
    shop.ok("terminal send a --literal half");
    let id = shop.create("Cart");
    shop.ok(&format!("epic assign {id} a"));
    eventually("it is in the inbox", || shop.ok("inbox").contains("held up"));
    assert_has(&shop.trouble(), "someone has typed into local:a");
    shop.ok("terminal send a --key Ctrl-U");
    shop.wait(&id, 0);
}

#[test]
fn a_released_session_is_left_alone_until_it_is_handed_back() {
    let shop = Shop::new();
    shop.open("a");
    shop.ok("epic auto-resume a");
    shop.ok("session release a");
    let id = shop.create("Cart");
    shop.ok(&format!("epic assign {id} a"));
    let held = &shop.wait(&id, 9)["items"][0];
    assert_eq!(
        (&held["status"], &held["activity"]),
        (&json!("assigned"), &json!("the user holds a"))
    );
    let mut person = Window::open(shop.command("session delegate a"), 80, 24);
    person.press("yes\r");
    assert_eq!(person.exit_code(), 0);
    shop.wait(&id, 0);
}

#[test]
fn a_session_in_an_old_worktree_is_held_until_it_has_the_work_that_it_needs() {
    let shop = Shop::new();
    shop.turns(WORK);
    shop.open("old --worktree");
    let a = shop.create("A");
    let b = shop.create(&format!("B --after {a} --check 'test -e B.txt'"));
    shop.ok(&format!("epic assign {b} old --auto-resume"));
    shop.ok("epic run --land");
    shop.wait(&a, 0);
    shop.ok("worktree remove --merged");
    assert_has(
        text(&shop.wait(&b, 9)["items"][0]["activity"]),
        &format!("lacks the landed work of {a}"),
    );
    shop.sh("git -C .ttypool/worktrees/old merge -q main");
    shop.wait(&b, 0);
    assert_eq!(shop.epic(&b)["branch"], "cc/old");
    assert_has(&shop.prompts(&b)[0], "/old/.ttypool/sessions/old.result.json");
}

#[test]
fn an_epic_that_is_reopened_is_judged_by_the_checkout_that_it_will_have() {
    let shop = Shop::new();
    shop.turns(WORK);
    let b = shop.create("B --check 'pwd >> ~/checked'");
    shop.ok("epic run");
    shop.wait(&b, 0);
    let a = shop.create("A");
    shop.ok(&format!("epic reopen {b}"));
    shop.ok(&format!("epic edit {b} --after {a}"));
    shop.ok("epic run --land");
    assert_has(text(&shop.wait(&b, 9)["items"][0]["activity"]), "lacks the landed work");

    shop.open("main");
    shop.ok(&format!("epic assign {b} main --auto-resume"));
    assert_eq!(shop.wait(&b, 0)["items"][0]["branch"], json!(null));
    assert_eq!(shop.read("checked").lines().last(), shop.root.to_str());
}

#[test]
fn a_clones_epics_run_and_check_nothing_until_the_user_says_so() {
    let shop = Shop::new();
    shop.write(
        EPICS,
        r#"{"id":"theirs","title":"T","check":"touch ~/checked"}
{"id":"given","title":"G","owner":"a","check":"touch ~/checked"}
{"id":"told","title":"D","owner":"x","check":"touch ~/checked"}"#,
    );
    shop.write("shop/.ttypool/sessions/x.result.json", r#"{"epicId":"told","status":"completed"}"#);
    shop.open("a");
    shop.ok("epic auto-resume a");
    shop.refuses("epic run", 5, "project trust");
    shop.refuses("epic status theirs completed", 5, "not trusted");
    let held = shop.wait("given told", 9);
    assert_eq!(
        each(&held, "activity"),
        json!(["waits for `ttypool project trust`", "waits for `ttypool project trust`"])
    );
    let own = shop.create("Own --check true");
    assert_has(&shop.run("epic run").exits(0).stderr, "the epic theirs came with the files");
    shop.wait(&own, 0);

    Ran::of(shop.command("project trust --yes").env("TTYPOOL_CALLER", "codex").spawn().unwrap())
        .exits(8);
    shop.refuses("project trust", 1, "check of theirs: touch ~/checked");
    assert!(!shop.has("checked") && shop.prompts("given").is_empty());
    let mut person = Window::open(shop.command("project trust"), 100, 24);
    person.press("yes\r");
    assert_eq!(person.exit_code(), 0);
    shop.wait("given told", 0);
    assert!(shop.has("checked"));
}

#[test]
fn the_built_in_agent_carries_out_an_epic_and_is_on_the_board() {
    let (shop, model) = (Shop::new(), MockModel::start().unwrap());
    shop.configure(&format!(
        "[agent]\nprovider = 'openai'\nmodel = 'mock-1'\nbase_url = '{}'\nrequire_approval = false",
        model.url()
    ));
    let id = shop.create("Cart --check 'test -e cart'");
    let report = format!(
        r#"touch cart; echo '{{"epicId":"{id}","status":"completed"}}' > .ttypool/sessions/epic-{id}.result.json"#
    );
    let todos = Step::todos(&[("Make it", ttypool_mock_model::TodoStatus::InProgress)]);
    model.on("Cart", [todos, Step::shell(report), Step::reply("It is made.")]);
    shop.ok("epic run --template agent --land");
    shop.wait(&id, 0);
    assert!(shop.has("shop/cart"));
    let card = shop.json("board")["items"][0].take();
    assert_eq!((&card["engine"], &card["summary"]), (&json!("agent"), &json!("It is made.")));
    assert_eq!(
        (&card["todos"], &card["branch"]),
        (
            &json!([{"text": "Make it", "status": "in_progress"}]),
            &json!(format!("tp/epic-{id}-cart"))
        )
    );
    assert_eq!(shop.ok(&format!("board --open {}", text(&card["id"]))), format!("local:epic-{id}"));
    shop.pool.expect(&format!("epic-{id}"), "It is made");
}

#[test]
fn a_session_is_not_closed_while_its_background_work_runs() {
    let shop = Shop::new();
    shop.turns("say completed; echo background");
    let (woken, stopped) = (shop.create("Woken"), shop.create("Stopped"));
    shop.ok("epic run");
    let waiting_session = |id: &str| {
        let session = || shop.json(&format!("terminal list --tag epic={id}"))["items"][0].clone();
        eventually("its agent waits", || session()["agent"]["awaits_background"] == true);
        session()
    };

    let session = waiting_session(&stopped);
    shop.ok(&format!("session interrupt {}", session["name"]));
    shop.until(&stopped, "activity", "given up");
    assert_has(&shop.trouble(), "its background work is still running");
    assert_eq!(shop.pool.item(text(&session["name"]))["state"], "running");

    let session = waiting_session(&woken);
    assert_eq!(shop.epic(&woken)["status"], "in-progress");
    std::fs::write(format!("{}/go", text(&session["cwd"])), "").unwrap();
    shop.wait(&woken, 0);
}
