//! Putting an agent to sleep, and waking it.

use serde_json::json;

use crate::support::{Pool, Window, eventually, is_alive};

/// The session `a`, which has had one turn, and is asleep.
fn asleep() -> Pool {
    let pool = Pool::with_fake_agent();
    pool.session(0, "open . --name a --template claude-code --env MARK=secret -- --guard 1");
    pool.session(0, "send a one --wait");
    let pid = pool.item("a")["pid"].as_u64().unwrap() as u32;
    assert_eq!(pool.session(0, "sleep a")["asleep"], true);
    assert!(!is_alive(pid));
    pool
}

#[test]
fn it_keeps_its_place_and_wakes_with_its_conversation_arguments_and_environment() {
    let pool = asleep();
    pool.kill_daemon();
    let item = pool.item("a");
    assert_eq!(
        [&item["asleep"], &item["state"], &item["pid"], &item["agent"]["status"]],
        [&json!(true), &json!("running"), &json!(null), &json!("idle")]
    );
    assert!(pool.ok("session read a").contains("re: one"));
    assert_eq!(pool.json("inbox")["items"][0]["status"], "idle");
    pool.session(0, "sleep a");
    pool.shell("grep -r secret $TTYPOOL_HOME").exits(1);

    for prompt in ["two", "three"] {
        assert_eq!(
            pool.session(0, &format!("send a {prompt} --wait"))["reply"],
            format!("re: {prompt}")
        );
        pool.session(0, "sleep a");
    }
    assert_eq!(pool.session(0, "wake a")["asleep"], false);
    let id = pool.logged("a", "session")[0].take();
    assert_eq!(pool.logged("a", "start")[3], json!(["--guard", "1", "--resume", id]));
    assert_eq!(pool.logged("a", "mark"), json!(vec!["secret"; 4]));
    assert_eq!(pool.logged("a", "prompt"), json!(["one", "two", "three"]));
}

#[test]
fn prompts_that_race_with_sleep_and_dying_daemons_land_once() {
    let pool = asleep();
    for round in 0..6 {
        let others = ["sleep a", "wake a"].map(|line| pool.spawn(&format!("session {line}")));
        let send = pool.spawn(&format!("session send a p{round} --wait"));
        if round % 2 == 0 {
            pool.kill_daemon();
        }
        assert_eq!(crate::support::Ran::of(send).exits(0).stdout, format!("re: p{round}\n"));
        others.into_iter().for_each(|other| drop(crate::support::Ran::of(other)));
        pool.session(0, "wake a");
        if round % 3 > 0 {
            pool.session(0, "sleep a");
        }
    }
    assert_eq!(pool.logged("a", "prompt"), json!(["one", "p0", "p1", "p2", "p3", "p4", "p5"]));
}

#[test]
fn a_key_wakes_it_with_no_daemon_and_enter_goes_no_further() {
    let pool = asleep();
    let mut window = Window::open(pool.command("attach a"), 120, 40);
    window.expect("re: one");
    pool.ok("daemon stop");
    window.press("hi");
    window.expect("❯ hi");
    window.press("\r");
    window.expect("re: hi");
    eventually("it falls asleep", || pool.run("session sleep a").code == 0);
    window.press("\r");
    eventually("it is awake", || pool.item("a")["asleep"] == false);
    pool.session(0, "send a last --wait");
    assert_eq!(pool.logged("a", "prompt"), json!(["one", "hi", "last"]));
}

#[test]
fn it_stays_awake_if_anything_would_be_lost() {
    let pool = Pool::with_session("");
    let refusal = |name: &str| pool.run(&format!("session sleep {name}")).exits(5).stderr;
    pool.session(0, "send a work");
    assert!(refusal("a").contains("is not idle"));
    pool.end_work();
    pool.session(3, "send a ask --wait");
    assert!(refusal("a").contains("has a question"));
    pool.session(0, "answer a Yes");
    pool.session(0, "wait a");
    pool.ok("terminal send a draft");
    eventually("the draft shows", || refusal("a").contains("has a draft"));

    pool.session(0, "open . --name b --template claude-code --prompt serve");
    eventually("its task shows", || refusal("b").contains("in the background"));
    pool.session(0, "open . --name c -- sh -c 'claude; echo after'");
    eventually("its agent is up", || refusal("c").contains("a shell or a script"));
    pool.start("d", "cat");
    assert!(refusal("d").contains("has no agent"));
}

#[test]
fn a_wake_that_fails_keeps_the_prompt_and_comes_to_the_inbox() {
    let pool = asleep();
    std::fs::write(pool.work.join("broken"), "").unwrap();
    let failed = pool.session(9, "send a two --wait");
    assert_eq!(failed["prompt"]["delivery"], "queued");
    assert!(crate::text(&failed["screen"]).contains("No conversation found"));
    pool.kill_daemon();
    assert!(pool.ok("inbox").contains("as it was woken"));
    pool.session(9, "resume a");
    assert_eq!(pool.json("session queue a")["items"][0]["text"], "two");

    std::fs::remove_file(pool.work.join("broken")).unwrap();
    pool.session(0, "resume a");
    assert_eq!(pool.ok("session wait a"), "re: two\n");
    assert_eq!(pool.logged("a", "prompt"), json!(["one", "two"]));
}

#[test]
fn a_wake_in_a_directory_that_has_gone_says_so() {
    let pool = Pool::with_fake_agent();
    pool.shell("mkdir in").exits(0);
    pool.session(0, "open in --name a --template claude-code");
    pool.session(0, "sleep a");
    pool.shell("rm -r in").exits(0);
    assert!(crate::text(&pool.session(9, "wake a")["screen"]).contains("cannot run"));
}

#[test]
fn a_sleeping_session_can_be_closed_and_then_resumed() {
    let pool = asleep();
    let closed = pool.session(0, "close a");
    assert_eq!([&closed["state"], &closed["asleep"]], [&json!("exited"), &json!(false)]);
    pool.session(0, "resume a");
    assert_eq!(pool.ok("session send a two --wait"), "re: two\n");
}

#[test]
fn sleep_after_applies_to_an_agent_that_is_idle_already_but_not_to_one_that_the_person_holds() {
    let pool = Pool::with_session("");
    pool.session(0, "release a");
    pool.session(0, "open . --name b --template claude-code");
    pool.ok("config set sessions.sleep_after 200ms");
    for prompt in ["one", "two"] {
        eventually("it falls asleep", || pool.item("b")["asleep"] == true);
        assert_eq!(pool.session(0, &format!("send b {prompt} --wait"))["outcome"], "completed");
    }
    assert_eq!(pool.as_person("terminal show a --json").json()["item"]["asleep"], false);
}

#[test]
fn typed_input_waits_until_a_woken_agent_is_ready() {
    let pool = Pool::with_session("");
    pool.session(0, "send a one --wait");
    pool.session(0, "sleep a");
    pool.ok("terminal send a two --enter");
    eventually("it has the prompt", || pool.logged("a", "prompt") == json!(["one", "two"]));
}
