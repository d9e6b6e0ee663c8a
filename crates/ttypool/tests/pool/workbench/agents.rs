//! Seeing which agent needs the person, answering it, and taking it over.

use serde_json::json;
use ttypool_protocol::text::Color;
use ttypool_screen::Notice;

use crate::support::{Pool, Ran, eventually};

#[test]
fn a_question_gets_attention_and_is_answered_in_one_key() {
    let pool = Pool::with_session("");
    pool.session(0, "open . --name b --template claude");
    pool.ok("pane split --name mine -- cat");
    let mut window = pool.workbench(120, 40);
    pool.session(3, "send a ask --wait");
    window.expect("a needs input: Do you want to proceed?");
    window.expect("needs input · approval");
    assert!(window.notices.contains(&Notice::Bell));
    assert_eq!(window.screen.state().title, "ttypool workbench (1): mine");

    pool.session(3, "send b ask --wait");
    window.expect("2 need you");
    window.command("i");
    ["Esc to cancel", "1-9 answer"].iter().for_each(|text| window.expect(text));
    // The second key must not answer the question that is next in the list.
    window.press("22");
    ["finished its turn", "a's screen"].iter().for_each(|text| window.expect(text));
    window.press("j");
    window.expect("1-9 answer");
    assert_eq!(
        (pool.logged("a", "answer"), pool.logged("b", "answer")),
        (json!(["2. No"]), json!([]))
    );
    window.click(" 1  Yes");
    window.until(|window| window.text().matches("finished its turn").count() == 2);
    assert_eq!(pool.logged("b", "answer"), json!(["1. Yes"]));
    window.press("thello\r");
    eventually("the prompt has landed", || {
        ["a", "b"].iter().any(|name| pool.logged(name, "prompt")[1] == "hello")
    });
}

#[test]
fn one_key_goes_through_all_that_need_the_person_and_finished_ones_then_fold_away() {
    let pool = Pool::with_session("");
    pool.session(3, "send a ask --wait");
    pool.finish("tests --tag kind=task", "echo BROKEN; exit 1");
    let mut window = pool.workbench(120, 40);
    window.expect("●");
    window.press("a");
    window.expect("❯ 1. Yes");
    window.command("a");
    window.expect("BROKEN");
    window.expect_gone("●");
    assert_eq!(crate::each(&pool.json("inbox"), "target"), json!(["local:a"]));
    window.command("x");
    window.expect_gone("tests");
    window.click("+ 1 finished");
    window.expect("× tests");
}

#[test]
fn an_agents_session_is_marked_and_can_be_taken_and_handed_back() {
    let pool = Pool::with_fake_agent();
    let as_lead =
        |line: &str| Ran::of(pool.command(line).env("TTYPOOL_CALLER", "lead").spawn().unwrap());
    as_lead("session open . --name worker --template claude").exits(0);
    let mut window = pool.workbench(120, 40);
    let (_, row) = window.find("[AI] worker");
    let drawn = &window.screen.rows()[row - 1];
    let start = drawn.text().find("worker").unwrap();
    assert_eq!(drawn.content.spans(start..start + 1).next().unwrap().1.fg, Color::basic(2));
    as_lead("session focus worker").exits(0);
    window.click("Disconnect AI");
    window.expect("[YOURS] worker");
    as_lead("session send worker hello").exits(8);
    window.command("G");
    window.expect("Let agents type into worker again?");
    window.press("y");
    window.expect("[AI] worker");
    as_lead("session send worker hello").exits(0);
}

#[test]
fn the_sidebar_groups_by_repository_and_follows_the_branch() {
    let pool = Pool::new();
    pool.shell(
        "mkdir -p shop/.git/worktrees/w shop/src tree; echo 'ref: refs/heads/main' > shop/.git/HEAD
        echo 'ref: refs/heads/cc/fix' > shop/.git/worktrees/w/HEAD; echo ../.. > shop/.git/worktrees/w/commondir
        echo 'gitdir: ../shop/.git/worktrees/w' > tree/.git",
    )
    .exits(0);
    pool.start("one --cwd shop/src", "cat");
    let event = r#"{"version":1,"event":"task.progress","agent":{"name":"mine"},"progress":{"done":3,"total":7}}"#;
    pool.start(
        "two --cwd tree",
        &format!(
            "echo '{}' | ttypool ipc agent-event; echo '{event}' | ttypool ipc agent-event; cat",
            event.replace("task.progress", "agent.running")
        ),
    );
    let mut window = pool.workbench(120, 40);
    ["running · main", "running 3/7", "mine · cc/fix"].iter().for_each(|text| window.expect(text));
    assert_eq!(
        (window.text().matches(" shop").count(), window.text().contains("tree")),
        (1, false)
    );
}

#[test]
fn queued_prompts_are_counted_and_can_be_read_cancelled_and_let_go_on() {
    let pool = Pool::with_session("");
    for prompt in ["work", "'unwanted\nsecond line'", "wanted"] {
        pool.session(0, &format!("send a {prompt}"));
    }
    pool.ok("pane focus a");
    let mut window = pool.workbench(80, 24);
    ["2 queued", "Working"].iter().for_each(|text| window.expect(text));
    window.escape();
    window.expect("interrupted · 2 held");
    window.command("Q");
    super::snapshots::check(&mut window, "queue", "second line", &[]);
    window.press("x");
    window.expect("Queue of a · 1");
    // The fake agent has put the stopped prompt back into its box.
    pool.ok("terminal send a --key Ctrl-C");
    window.press("xc");
    eventually("the other has landed", || pool.logged("a", "prompt") == json!(["work", "wanted"]));
}
