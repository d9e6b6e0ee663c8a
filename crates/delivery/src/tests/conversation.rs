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
