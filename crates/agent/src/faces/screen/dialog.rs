//! A question while it is open.

use tokio::sync::oneshot;

use super::editor::Editor;
use super::keys::Press;
use crate::event::{Answer, Question};

pub struct Dialog {
    pub question: Question,
    pub reply: oneshot::Sender<Answer>,
    /// The index of the highlighted option. The index after the last option stands for the user's
    /// own words.
    pub pointer: usize,
    pub words: Editor,
}

impl Dialog {
    pub fn new(question: Question, reply: oneshot::Sender<Answer>) -> Self {
        Self { question, reply, pointer: 0, words: Editor::default() }
    }

    pub fn takes_words(&self) -> bool {
        self.pointer == self.question.options.len()
    }

    /// Handles a key, and returns the answer if that key gives one.
    pub fn press(&mut self, press: &Press) -> Option<Answer> {
        let Question { options, is_approval, .. } = &self.question;
        let count = options.len() + usize::from(!is_approval);
        match press {
            Press::Up => self.pointer = (self.pointer + count - 1) % count,
            Press::Down | Press::Tab => self.pointer = (self.pointer + 1) % count,
            Press::Escape => return Some(Answer::Declined),
            Press::Enter if !self.takes_words() => return Some(Answer::Option(self.pointer)),
            Press::Enter if !self.words.text().trim().is_empty() => {
                return Some(Answer::Words(self.words.take()));
            }
            _ if self.takes_words() => self.words.press(press),
            Press::Char(digit @ '1'..='9') => match *digit as usize - '1' as usize {
                index if index < options.len() => return Some(Answer::Option(index)),
                index if index < count => self.pointer = index,
                _ => {}
            },
            Press::Char(letter) if *is_approval => return "ypn".find(*letter).map(Answer::Option),
            Press::Char(_) | Press::Paste(_) if !is_approval => {
                self.pointer = options.len();
                self.words.press(press);
            }
            _ => {}
        }
        None
    }
}
