//! Prompts that wait behind a turn: seeing them, cancelling them, and the person's interrupt.

use serde_json::json;

use crate::each;
use crate::support::{Pool, Ran, Window};

impl Pool {
    fn as_the_person(&self, line: &str) -> i32 {
        Window::open(self.command(line), 80, 24).exit_code()
    }

    fn with_queue() -> Self {
        let pool = Self::with_session("");
        pool.session(0, "send a work --id first");
        for id in ["second", "third"] {
            pool.session(0, &format!("send a 'the {id}' --id {id}"));
        }
        pool
    }
}

#[test]
fn queued_prompts_are_listed_and_one_that_is_cancelled_is_never_sent() {
    let pool = Pool::with_queue();
    assert_eq!(each(&pool.session(0, "queue a"), "text"), json!(["the second", "the third"]));
    assert_eq!(pool.item("a")["queued_prompts"], 2);
    assert!(pool.ok("ls").contains("2 queued"));
    let waiting = pool.spawn("session wait a --id second");
    for _ in 0..2 {
        assert_eq!(pool.session(0, "cancel a second")["cancelled"], json!(["second"]));
    }
    assert!(Ran::of(waiting).exits(5).stderr.contains("cancelled by script"));
    pool.session(5, "cancel a first");
    pool.session(4, "cancel a never");

    assert_eq!(pool.as_the_person("session send a mine --id mine"), 0);
    pool.session(8, "cancel a mine");
    assert_eq!(each(&pool.session(0, "cancel a --all"), "id"), json!(["mine"]));
    pool.end_work();
    pool.session(0, "wait a --id mine");
    assert_eq!(pool.logged("a", "prompt"), json!(["work", "mine"]));
}

#[test]
fn the_persons_interrupt_holds_the_queue_until_they_let_it_go_on() {
    let pool = Pool::with_queue();
    let mut window = Window::open(pool.command("attach a"), 80, 24);
    window.expect("esc to interrupt");
    window.press("\x1b");
    assert_eq!(pool.session(9, "wait a --id first")["outcome"], "interrupted");
    pool.kill_daemon();
    assert_eq!(pool.session(7, "wait a --id second --timeout 1500ms")["prompt"]["held"], true);
    assert_eq!(pool.item("a")["held_prompts"], 2);
    pool.session(8, "continue a");

    assert_eq!(pool.as_the_person("session send a instead --wait"), 0);
    assert_eq!(pool.as_the_person("session cancel a third"), 0);
    assert_eq!(pool.logged("a", "prompt"), json!(["work", "instead"]));
    assert_eq!(pool.as_the_person("session continue a"), 0);
    assert_eq!(pool.ok("session wait a --id second"), "re: the second\n");
}

#[test]
fn an_agents_interrupt_holds_nothing() {
    let pool = Pool::with_queue();
    pool.session(0, "interrupt a");
    assert_eq!(pool.ok("session wait a --id third"), "re: the third\n");
}

#[test]
fn the_persons_ctrl_c_in_a_shell_holds_its_queue() {
    let pool = Pool::new();
    pool.session(0, "open . --name s --prompt 'echo begun; sleep 300' -- bash");
    pool.session(0, "send s 'echo next' --id next");
    pool.expect("s", "^begun");
    assert_eq!(pool.as_the_person("session interrupt s"), 0);
    assert_eq!(each(&pool.session(0, "queue s"), "held"), json!([true]));
    pool.session(0, "close s");
    assert_eq!(pool.session(9, "wait s --id next")["prompt"]["delivery"], "not-sent");
}

#[test]
fn the_same_text_is_a_new_prompt_once_the_one_that_timed_out_has_ended() {
    let pool = Pool::with_session("");
    pool.session(0, "send a work");
    pool.session(7, "send a again --wait --timeout 100ms");
    assert_eq!(pool.session(7, "send a again --wait --timeout 100ms")["prompt"]["repeated"], true);
    pool.end_work();
    // Only a wait on that prompt would tell its sender that it has landed.
    pool.session(0, "send a between --id between --wait");
    pool.session(0, "send a again --wait");
    assert_eq!(pool.logged("a", "prompt"), json!(["work", "again", "between", "again"]));
}

#[test]
fn the_log_tells_why_a_prompt_waited_and_how_it_ended_but_not_its_text() {
    let pool = Pool::with_queue();
    pool.session(0, "cancel a third");
    pool.end_work();
    pool.session(0, "wait a --id second");
    let log = pool.ok("daemon logs");
    let has_line = |id: &str, end: &str| {
        let has_spans = |line: &&str| line.contains("local:a") && line.contains(id);
        log.lines().filter(has_spans).any(|line| line.ends_with(end))
    };
    assert!(has_line("first", "it waits, since its turn is under way"), "{log}");
    assert!(has_line("second", r#"it has ended delivery="taken" outcome="completed""#), "{log}");
    assert!(!log.contains("the second"), "{log}");
}
