//! The steps that an answer is made of.

use std::time::Duration;

use crate::keyboard::{AnswerStep, WriteKind};
use crate::view::SessionView;

/// How long typed text may take to show.
pub(super) const TEXT_SHOWS_WITHIN: Duration = Duration::from_secs(1);
/// How long a dialog may take to close.
pub(super) const CLOSES_WITHIN: Duration = Duration::from_secs(3);
/// A dialog may show its choice ticked for this long before it goes, which is no new question.
const LINGERS_FOR: Duration = Duration::from_secs(1);
/// The pause between keys that need not change the screen.
pub(super) const KEY_GAP: Duration = Duration::from_millis(300);
/// The pause after a form has drawn the effect of a key.
pub(super) const FORM_KEY_GAP: Duration = Duration::from_millis(60);

#[derive(Debug, Clone)]
pub(super) enum Task {
    /// Find the question that is meant.
    FindQuestion,
    /// Find the question by which the chosen option asks for its text.
    FindTextQuestion,
    /// Wait until the dialog takes keys, and plan the answer, less what an earlier try has done.
    Plan(Option<AnswerStep>),
    /// Move the pointer to the option with this index, and choose that.
    PointAt(usize),
    /// Go on towards that option if the pointer has followed the last arrow.
    CheckPointer(usize),
    Press(WriteKind, String),
    /// Type a whole line with its Enter. Its echo would hide the question from a second check.
    EnterLine(String),
    TypeText(AnswerStep),
    /// Choose the option that is pointed at, and give it the text unless it shows that already.
    ChooseWithText,
    /// Fail unless the text that was typed has shown.
    CheckTextShown,
    /// Press Enter if the program has done no more than echo this key.
    EnterIfEchoed(String),
    /// Note whether the dialog has ignored the key that should have closed it.
    CheckClosed,
    /// Press Enter if the agent now asks to confirm the refusal.
    ConfirmRefusal,
    Form(FormTask),
    /// Wait for a sign, for no longer than this.
    Await(Sign, Duration),
    /// Wait for this long.
    Pause(Duration),
}

#[derive(Debug, Clone)]
pub(super) enum FormTask {
    /// Wait until the question with this text is on the screen.
    Expect(String),
    Press(String),
    Type(String),
    /// If a page sums up the answers, check that it has these labels, and submit it.
    Submit(Vec<String>),
    /// Note whether the agent has said that it has the answers.
    Finish,
}

impl Task {
    /// Some agents take an Enter that comes at once as part of the paste.
    pub fn pause_after_paste(view: &SessionView<'_>) -> Self {
        Self::Pause(Duration::from_millis(view.rules.typing.pause_ms.into()))
    }
}

/// Something that shows that a write has had its effect.
#[derive(Debug, Clone, Copy)]
pub(super) enum Sign {
    PointerMoved,
    RowsChanged,
    CursorMoved,
    /// Anything has changed, if only a colour.
    Redrawn,
    FormTaken,
    FormTakenOrReviewed,
    /// No form is on the screen, or the agent has reported the next.
    FormGone,
    TextShown,
    /// The question no longer stands.
    DialogClosed,
    /// It is no longer on the screen either.
    DialogGone,
    /// No dialog asks to confirm a refusal.
    NoConfirmation,
}

pub(super) fn linger() -> Task {
    Task::Await(Sign::DialogGone, LINGERS_FOR)
}
