//! The conversation that is kept as history.

use super::*;

fn conversation(t: &Terminal) -> Vec<String> {
    let describe = |row: &Row| match row {
        Row::Said(said) => Some(format!("{} {} {}", said.start, said.is_prompt, said.text)),
        Row::Unsaid(from) => Some(format!("take back from {from}")),
        _ => None,
    };
    t.rows.iter().filter_map(describe).collect()
}

#[test]
fn hooks_stand_in_for_the_transcript_only_until_it_speaks() {
    let mut t = Terminal::claude();
    t.hook("UserPromptSubmit", json!({"prompt": "go"}));
    t.write_down(Role::Prompt, "go on");
    t.read_transcript();
    t.hook("Stop", json!({"last_assistant_message": "Done."}));
    assert_eq!(t.session.log().lags_since(), Some(t.now()));
    t.write_down(Role::Reply, "Done.\n");
    t.read_transcript();
    assert_eq!(t.session.log().lags_since(), None);
    assert_eq!(
        conversation(&t),
        ["0 true go", "take back from 0", "0 true go on", "5 false Done."]
    );
}

#[test]
fn lines_that_another_reader_has_taken_in_count_once() {
    let mut t = Terminal::claude();
    t.write_down(Role::Prompt, "go");
    let (earlier, lines) = (t.session.log().transcript.clone(), t.transcript.clone());
    t.read_transcript();
    t.apply(Input::Transcript { earlier: &earlier, path: "/transcript", offset: 1, lines: &lines });
    assert_eq!(conversation(&t), ["0 true go"]);
}

#[test]
fn a_conversation_is_history_once_an_agent_has_spoken_on_the_alternate_screen() {
    let is_history = |mut t: Terminal, is_full_screen, has_spoken| {
        t.snapshot.state.modes.alternate_screen = is_full_screen;
        t.look();
        t.snapshot.state.modes.alternate_screen = false;
        if has_spoken {
            t.hook("UserPromptSubmit", json!({"prompt": "go"}));
        }
        t.look();
        t.session.log().is_history()
    };
    assert!(is_history(Terminal::claude(), true, true));
    assert!(!is_history(Terminal::claude(), true, false));
    assert!(!is_history(Terminal::claude(), false, true));
    assert!(!is_history(Terminal::bash(), true, true));
}

#[test]
fn hooks_stand_in_for_a_transcript_that_has_been_read_and_is_empty() {
    let mut t = Terminal::claude();
    t.read_transcript();
    t.hook("UserPromptSubmit", json!({"prompt": "go"}));
    assert_eq!(conversation(&t), ["0 true go"]);
}

#[test]
fn a_prompt_in_a_hook_or_in_the_transcript_shows_that_the_agent_names_prompts() {
    for is_in_hook in [true, false] {
        let mut t = Terminal::claude();
        t.stop_hook("Done.");
        t.write_down(Role::Reply, "Done.");
        t.read_transcript();
        assert!(!t.session.log().names_prompts());
        if is_in_hook {
            t.hook("UserPromptSubmit", json!({"prompt": "go"}));
        } else {
            t.write_down(Role::Prompt, "go");
            t.read_transcript();
        }
        assert!(t.session.log().names_prompts());
    }
}

#[test]
fn a_second_copy_of_the_last_turns_hook_is_not_the_next_prompts_reply() {
    for (reply, expected) in [("First.", None), ("Second.", Some("Second."))] {
        let mut t = Terminal::claude();
        t.stop_hook("First.");
        t.enter("go");
        t.stop_hook(reply);
        assert_eq!(t.prompt(1).reply.as_deref(), expected);
    }
}

#[test]
fn an_utterance_is_cut_at_eight_megabytes() {
    let mut t = Terminal::claude();
    t.write_down(Role::Tool, &"x".repeat(9 << 20));
    t.read_transcript();
    assert_eq!(t.session.log().end, 8 << 20);
}
