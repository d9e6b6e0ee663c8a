//! Claude Code's dialog for several questions, or several choices.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::Agent;
use crate::keys::Key;

impl Agent {
    pub fn ask_form(&mut self, questions: &Value) {
        let call = json!({"tool_name": "AskUserQuestion", "tool_input": {"questions": questions}});
        self.hook("PreToolUse", call.clone());
        let questions = questions.as_array().unwrap();
        let answers = Vec::from_iter(questions.iter().map(|question| self.ask_one(question)));
        if questions.len() > 1 || questions[0]["multiSelect"] == true {
            self.draw(&format!(" {}\n ❯ 1. Submit answers\n   2. Cancel", answers.join("\n ")));
            while self.keys.next(None) != Some(Key::Byte(b'\r')) {}
        }
        self.note(json!({"answer": answers}));
        self.draw_box("✻ Working… (esc to interrupt)");
        self.hook("PostToolUse", call);
    }

    fn ask_one(&mut self, question: &Value) -> String {
        let options = question["options"].as_array().unwrap().iter();
        let mut labels =
            Vec::from_iter(options.map(|own| own["label"].as_str().unwrap().to_owned()));
        labels.push("Type something else".to_owned());
        let (is_multiple, own_words) = (question["multiSelect"] == true, labels.len() - 1);
        let (mut at, mut ticked) = (0, BTreeSet::new());
        loop {
            let mut menu = format!(" {}\n", question["question"].as_str().unwrap());
            for (index, label) in labels.iter().enumerate() {
                let tick = ["", "[ ] ", "[✔] "]
                    [usize::from(is_multiple) + usize::from(ticked.contains(&index))];
                menu += &format!(
                    " {} {}. {tick}{label}\n",
                    if index == at { '❯' } else { ' ' },
                    index + 1
                );
            }
            self.draw(&format!("{menu}\n Esc to cancel"));
            match self.keys.next(None) {
                Some(Key::Down) => at = (at + 1).min(own_words + usize::from(is_multiple)),
                Some(Key::Up) => at = at.saturating_sub(1),
                Some(Key::Paste(words)) if at == own_words => {
                    labels[at] = words;
                    ticked.extend(is_multiple.then_some(at));
                }
                Some(Key::Byte(b'\r')) if !is_multiple => return labels[at].clone(),
                Some(Key::Byte(b'\r')) if at > own_words => {
                    return Vec::from_iter(ticked.iter().map(|index| labels[*index].as_str()))
                        .join(", ");
                }
                Some(Key::Byte(b'\r' | b' ')) if is_multiple && at <= own_words => {
                    ticked = &ticked ^ &[at].into();
                }
                stray => self.note(json!({"in_dialog": format!("{stray:?}")})),
            }
        }
    }
}
