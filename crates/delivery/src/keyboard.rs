//! Who has typed what into a terminal, as far as its journal tells.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::RequestId;
use ttypool_protocol::journal::KeysSent;
use ttypool_protocol::text::Fingerprint;

use crate::number::PromptNumber;

/// What one of the daemon's own writes is for. The write's id holds it, so the journal alone tells
/// the next daemon how far this one got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum WriteKind {
    /// The text of this prompt.
    Paste(PromptNumber),
    /// The Enter that submits this prompt. For a shell, the text comes with it.
    Enter(PromptNumber),
    /// A key that takes our own text out of the input box.
    Clear,
    /// Any key that settles nothing, such as an arrow.
    Key,
    /// A part of an answer that must not be typed twice.
    AnswerPart(AnswerProgress),
    /// The key that settles the answer of the request with this id.
    Answer(RequestId),
}

/// How far an answer of several writes has got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AnswerProgress {
    pub(crate) request_id: RequestId,
    /// That of the question's text. The question's id changes as an option is ticked or typed into.
    pub(crate) question: Fingerprint,
    pub(crate) step: AnswerStep,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum AnswerStep {
    /// This many of its keys have been pressed.
    Keys(usize),
    /// Its text has been typed, and Enter is still to come.
    Text,
    /// Its text has been offered to an option, which may have ignored it.
    TextAtOption,
    /// Its option has been chosen, and will now ask for the text.
    Option,
    /// Some of the keys for a form have been pressed.
    Form,
}

impl WriteKind {
    /// The id for a write of this kind. `unique` has no blank, and no other write has it.
    pub fn write_id(&self, unique: &str) -> String {
        format!("{unique} {}", serde_json::json!(self))
    }

    /// `None` for the id of someone else's write.
    pub(crate) fn of(write_id: Option<&str>) -> Option<Self> {
        serde_json::from_str(write_id?.split_once(' ')?.1).ok()
    }
}

/// What has been typed into a terminal, and by whom.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Keyboard {
    /// The journal entry of the latest write that was not the daemon's own.
    foreign: u64,
    /// The time of the latest such write, or of our own Escape.
    pub(crate) key_at: Option<Timestamp>,
    /// The time of the latest write, whoever made it.
    pub(crate) written_at: Option<Timestamp>,
    /// Someone has typed, and has not pressed Enter or Ctrl-C since.
    pub(crate) is_line_open: bool,
    /// The journal entry of the latest prompt's paste.
    pasted: u64,
    /// The letters of that prompt.
    pub(crate) pasted_letters: Fingerprint,
    /// Since that paste, someone has typed at a question, which may have closed before it read that.
    pub(crate) has_stray_keys: bool,
    /// That paste may still be in the input box.
    pub(crate) has_leftover: bool,
    pub(crate) entered_at: Timestamp,
    /// Since then, someone has pressed a key or given an answer that may have stopped a turn.
    pub(crate) may_have_stopped_turn: bool,
    /// Someone has submitted a prompt, and no turn has been seen to begin since.
    pub(crate) has_unseen_prompt: bool,
    /// Counts the writes that may have answered a question.
    pub(crate) answers: u64,
    /// The latest request that has answered a question.
    pub(crate) answered_by: RequestId,
    /// The latest answer that has been typed in part.
    pub(crate) partial_answer: Option<AnswerProgress>,
    /// Someone else has typed since that part.
    pub(crate) is_partial_answer_disturbed: bool,
    pub(crate) has_agent_left: bool,
}

/// A write, as its journal entry tells of it.
#[derive(Clone, Copy)]
pub(crate) struct JournalledWrite<'a> {
    /// `None` if it is not the daemon's own.
    pub kind: Option<&'a WriteKind>,
    pub keys: KeysSent,
    pub entry: u64,
    pub at: Timestamp,
    pub is_at_question: bool,
}

impl Keyboard {
    /// Whether keys that are no request's answer may have answered a question since `earlier`.
    pub fn has_typed_answer_since(&self, earlier: &Self) -> bool {
        self.answers > earlier.answers && self.answered_by == earlier.answered_by
    }

    /// That of a program which has started `at` that time.
    pub(crate) fn new(at: Timestamp) -> Self {
        Self { entered_at: at, ..Self::default() }
    }

    /// When the program started or, since then, a line was last submitted.
    pub fn entered_at(&self) -> Timestamp {
        self.entered_at
    }

    /// When the latest key was typed, if it has left a line open.
    pub fn open_line_written_at(&self) -> Option<Timestamp> {
        self.written_at.filter(|_| self.is_line_open)
    }

    /// Whether an agent has gone, and nothing has been entered at the shell that it left.
    pub fn has_agent_left(&self) -> bool {
        self.has_agent_left
    }

    /// Whether nobody else has typed outside a dialog since the latest paste.
    pub fn is_ours(&self) -> bool {
        self.pasted > self.foreign
    }

    pub(crate) fn note(&mut self, write: JournalledWrite<'_>) {
        let JournalledWrite { kind, keys, entry, at, is_at_question } = write;
        self.written_at = Some(at);
        if keys.escape || kind.is_none() {
            self.key_at = Some(at);
        }
        if !matches!(kind, Some(WriteKind::Key | WriteKind::AnswerPart(_))) {
            self.answers += 1;
            self.is_partial_answer_disturbed = true;
        }
        self.may_have_stopped_turn |= keys.escape || keys.interrupt || is_at_question;
        match kind {
            Some(WriteKind::Paste(_)) => {
                self.pasted = entry;
                // If the clock has been set back, the last Enter would seem to follow this paste.
                self.entered_at = self.entered_at.min(at);
                self.has_leftover = true;
                self.has_stray_keys = false;
            }
            Some(WriteKind::Enter(_)) => self.submit(at),
            Some(WriteKind::Clear) => {
                self.has_leftover = false;
                self.has_stray_keys = false;
            }
            Some(WriteKind::Answer(request)) => self.answered_by.clone_from(request),
            Some(WriteKind::AnswerPart(progress)) => {
                self.partial_answer = Some(progress.clone());
                self.is_partial_answer_disturbed = false;
            }
            Some(WriteKind::Key) => {}
            None if is_at_question => self.has_stray_keys |= keys == KeysSent::default(),
            None => {
                self.foreign = entry;
                self.is_line_open = !keys.interrupt && (self.is_line_open || !keys.escape);
                if keys.enter {
                    self.submit(at);
                }
            }
        }
    }

    fn submit(&mut self, at: Timestamp) {
        self.entered_at = at;
        self.may_have_stopped_turn = false;
        self.is_line_open = false;
        self.has_leftover = false;
        self.has_agent_left = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: KeysSent = KeysSent { enter: false, escape: false, interrupt: false };
    const ESCAPE: KeysSent = KeysSent { escape: true, ..TEXT };
    const CTRL_C: KeysSent = KeysSent { interrupt: true, ..TEXT };

    /// The keyboard after these writes of the person's.
    fn after(writes: &[KeysSent], is_at_question: bool) -> Keyboard {
        let mut keyboard = Keyboard::default();
        for (entry, &keys) in (1..).zip(writes) {
            let at = Timestamp::UNIX_EPOCH;
            keyboard.note(JournalledWrite { kind: None, keys, entry, at, is_at_question });
        }
        keyboard
    }

    #[test]
    fn a_keyboard_is_not_ours_before_the_first_paste() {
        assert!(!Keyboard::default().is_ours());
    }

    #[test]
    fn text_opens_a_line_and_ctrl_c_closes_it_but_escape_does_neither() {
        assert!(after(&[TEXT], false).is_line_open);
        assert!(after(&[TEXT, ESCAPE], false).is_line_open);
        assert!(!after(&[ESCAPE], false).is_line_open);
        assert!(!after(&[TEXT, CTRL_C], false).is_line_open);
    }

    #[test]
    fn text_at_a_question_may_answer_it_or_go_astray() {
        let keyboard = after(&[TEXT], true);
        assert!(keyboard.has_stray_keys && !keyboard.is_line_open);
        assert_eq!(keyboard.answers, 1);
        assert!(!after(&[ESCAPE], true).has_stray_keys);
    }

    #[test]
    fn escape_ctrl_c_and_any_answer_may_stop_a_turn() {
        assert!(after(&[ESCAPE], false).may_have_stopped_turn);
        assert!(after(&[CTRL_C], false).may_have_stopped_turn);
        assert!(after(&[TEXT], true).may_have_stopped_turn);
        assert!(!after(&[TEXT], false).may_have_stopped_turn);
    }
}
