//! A release of an agent whose screen the rules do not know.

use serde_json::json;
use ttypool_protocol::agent::Outcome::{Completed, Failed, Interrupted};
use ttypool_protocol::agent::Status::{Idle, Running, Starting, Unknown};
use ttypool_status::Agents;

use crate::{Terminal, claude_screen};

fn with_prompt_entered() -> Terminal {
    let mut t = Terminal::running("claude");
    assert_eq!(t.show(&claude_screen("", "").replace("❯ ", "❯ go")), Some(Idle));
    assert_eq!(t.press("Enter"), Some(Running));
    t
}

#[test]
fn an_input_box_that_is_never_found_makes_it_unknown_with_hooks_or_without() {
    for has_hooks in [false, true] {
        let mut t = Terminal::running("codex");
        if has_hooks {
            t.hook("SessionStart", json!({"session_id": "own"}));
        }
        t.show("a new look\n» ");
        assert_eq!((t.wait(590), t.tracker.unfit_rule()), (Some(Starting), None));
        assert_eq!((t.wait(20), t.tracker.unfit_rule()), (Some(Unknown), Some("ready")));
        assert_eq!(t.tracker.deadline(), None);
        t.show("› Ask\n  model · ~/shop");
        assert_eq!((t.wait(10), t.tracker.unfit_rule()), (Some(Idle), None));
    }
}

#[test]
fn a_page_over_an_input_box_that_was_seen_blames_no_rule() {
    let mut t = Terminal::running("claude");
    t.show(&claude_screen("", ""));
    t.show("Help\nAll the commands");
    assert_eq!((t.wait(1000), t.tracker.unfit_rule()), (Some(Unknown), None));
}

#[test]
fn work_that_no_rule_knows_is_never_idle() {
    let mut t = with_prompt_entered();
    for second in 0..60 {
        t.show(&claude_screen(&format!("a new spinner, {second} s"), ""));
        assert_eq!(t.wait(9), Some(if second < 2 { Running } else { Unknown }), "{second}");
    }
    t.show("Go on?\n❯ 1. Yes\n  2. No\nEsc to cancel");
    t.press("Enter");
    for frame in 0..60 {
        assert_ne!(t.show(&claude_screen(&format!("a new spinner, {frame}"), "")), Some(Idle));
    }
    assert!(t.tracker.may_be_at_work());
    assert_eq!((t.wait(20), t.tracker.unfit_rule()), (Some(Idle), Some("running")));
    assert!(!t.tracker.may_be_at_work());
    t.show(&claude_screen("✻ Musing…", ""));
    assert_eq!(t.tracker.unfit_rule(), None);
}

#[test]
fn a_quick_reply_and_the_persons_next_words_blame_no_rule() {
    let mut t = with_prompt_entered();
    t.show(&claude_screen("Done.", ""));
    for length in 1..60 {
        t.show(&claude_screen("Done.", "").replace("❯ ", &format!("❯ {}", "a".repeat(length))));
    }
    assert_eq!((t.status(), t.tracker.unfit_rule()), (Some(Idle), None));
}

#[test]
fn a_turn_goes_on_while_words_come_but_not_for_a_clock() {
    let mut t = with_prompt_entered();
    t.show(&claude_screen("✻ Musing…", ""));
    for length in 1..50 {
        assert_eq!(t.show(&claude_screen(&"word ".repeat(length), "")), Some(Running));
    }
    assert_eq!(t.wait(15), Some(Running));
    for tick in 0..10 {
        t.show(&claude_screen(&"word ".repeat(49), &format!("12:00:{tick:02}")));
    }
    assert_eq!((t.status(), t.tracker.turn().number), (Some(Idle), 1));
}

#[test]
fn its_screen_is_read_less_often_only_in_the_middle_of_a_long_turn() {
    let mut t = Terminal::in_a_turn();
    t.show(&claude_screen("✻ Musing…", ""));
    assert!(!t.tracker.is_working_steadily(t.now()));
    t.wait(30);
    assert!(t.tracker.is_working_steadily(t.now()));
    t.press("Esc");
    assert!(!t.tracker.is_working_steadily(t.now()));
}

#[test]
fn a_release_of_pi_that_never_says_that_it_has_settled_ends_its_turn() {
    let rule = "─".repeat(20);
    for (reason, outcome) in [("stop", Completed), ("aborted", Interrupted), ("error", Failed)] {
        let mut t = Terminal::running("pi");
        t.hook("agent_start", json!({}));
        t.show(&format!(" ⠙ Working...\n{rule}\n{rule}"));
        t.hook("agent_end", json!({"stopReason": reason}));
        assert_eq!(t.wait(20), Some(Running));
        t.show(&format!("{rule}\n{rule}"));
        assert_eq!((t.wait(5), t.tracker.turn().outcome()), (Some(Idle), Some(outcome)));
    }
}

#[test]
fn a_fork_has_the_rules_and_the_plugin_of_what_it_is_like_but_not_its_files() {
    let mut agents = Agents::bundled();
    agents.add("mine", "like = 'OpenCode'\ntyping.pause_ms = 7", "agent.toml".as_ref()).unwrap();
    agents.add("kilo", "typing.pause_ms = 9", "agent.toml".as_ref()).unwrap();
    let [mine, kilo] = ["mine", "kilo"].map(|name| agents.named(name).unwrap());
    assert_eq!((mine.typing.pause_ms, kilo.typing.pause_ms), (7, 9));
    assert_eq!((&mine.programs, &mine.tested), (&vec!["mine".to_owned()], &None));
    assert!(mine.setup.install.is_empty() && kilo.setup.install[0].file.contains("/kilo/"));
    for fork in [mine, kilo] {
        assert_eq!(fork.typing.interrupt, ["Escape", "Escape"]);
        assert!(fork.hooks_text("{plugin}").contains(&format!("--adapter={}", fork.name)));
    }
    let refused = agents.add("mine", "\nlike = 'nobody'", "agent.toml".as_ref()).unwrap_err();
    assert!(refused.message.starts_with("agent.toml:2: `like` takes"), "{refused}");
}
