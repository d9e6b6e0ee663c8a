//! Which tasks an answer takes, given what the question looks like.

use ttypool_protocol::agent::Question;
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Error, Result};
use ttypool_status::Selection;

use super::options::choose;
use super::task::{CLOSES_WITHIN, KEY_GAP, Sign, TEXT_SHOWS_WITHIN, Task, linger};
use super::{Answerer, conflict, form};
use crate::keyboard::{AnswerProgress, AnswerStep, WriteKind};
use crate::view::SessionView;

pub(super) fn fingerprint(question: &Question) -> Fingerprint {
    Fingerprint::of(question.text.as_deref().unwrap_or_default())
}

impl Answerer {
    /// The kind of a write that settles the question.
    pub(super) fn last_key(&self) -> WriteKind {
        WriteKind::Answer(self.request_id.clone())
    }

    /// The kind of a write after which a second try must go on from `step`.
    pub(super) fn part(&self, step: AnswerStep, question: &Question) -> WriteKind {
        let request_id = self.request_id.clone();
        WriteKind::AnswerPart(AnswerProgress { request_id, question: fingerprint(question), step })
    }

    pub(super) fn settle_with(&self, key: &str) -> Vec<Task> {
        close_with(self.last_key(), key)
    }

    /// `done` is how far an earlier try of the request has got.
    pub(super) fn plan(
        &self,
        question: &Question,
        done: Option<AnswerStep>,
        view: &SessionView<'_>,
    ) -> Result<Vec<Task>> {
        if !self.answer.answers.is_empty() && done.is_none() {
            let is_untouched = |entry: &u64| view.session.tracker.is_form_untouched(*entry);
            let is_fresh = view.session.tracker.request_entries().iter().any(is_untouched);
            let form = if is_fresh { &self.form[..] } else { &[] };
            return form::plan(form, &self.answer.answers, &view.rules.form);
        }
        let text = self.answer.text.as_deref();
        let own_words = text.and(question.text_option()).map(|option| option.index.to_string());
        match (done, self.answer.option.clone().or(own_words), text) {
            (Some(AnswerStep::Form), ..) => Err(conflict(format!(
                "only a part of the form in {} was filled in",
                view.context.target
            ))),
            (Some(AnswerStep::Text), ..) => Ok(self.settle_with("Enter")),
            (Some(AnswerStep::TextAtOption), ..) => {
                Ok(vec![Task::Await(Sign::TextShown, TEXT_SHOWS_WITHIN), Task::ChooseWithText])
            }
            (Some(AnswerStep::Option), ..) => Ok(vec![Task::FindTextQuestion]),
            (Some(AnswerStep::Keys(pressed)), ..) => Ok(self.plan_keys(question, pressed)),
            (None, Some(option), _) => {
                let index = choose(&question.options, &option)?;
                let is_escape =
                    view.rules.typing.escape_option.holds(&question.options[index].label);
                if is_escape && text.is_none() {
                    return Ok(self.settle_with("Escape"));
                }
                Ok(vec![Task::PointAt(index)])
            }
            (None, None, Some(text)) => self.plan_text(text, view),
            (None, None, None) => Ok(self.plan_keys(question, 0)),
        }
    }

    fn plan_text(&self, text: &str, view: &SessionView<'_>) -> Result<Vec<Task>> {
        let selection = view.sighting.selection;
        if matches!(selection, Selection::Pointer { .. } | Selection::Row { .. }) {
            return Err(Error::usage("this question is a menu, and Enter would choose from it")
                .hint("name the option that takes the text too"));
        }
        if !view.modes().bracketed_paste && text.contains('\n') {
            return Err(Error::usage(
                "the answer has more than one line, and the program reads one",
            )
            .hint("give it as one line"));
        }
        // A line editor's echo would change the very row that is the question.
        let asks = view.session.tracker.program_asks.as_ref();
        let is_edited =
            asks.is_some_and(|asks| !asks.takes_keys) && !text.contains(char::is_control);
        if view.snapshot.line_discipline.canonical || is_edited || selection == Selection::Initial {
            return Ok(vec![Task::EnterLine(text.to_owned())]);
        }
        Ok([vec![Task::TypeText(AnswerStep::Text)], self.settle_with("Enter")].concat())
    }

    fn plan_keys(&self, question: &Question, already_pressed: usize) -> Vec<Task> {
        let Some((last, others)) = self.answer.keys.split_last() else { return Vec::new() };
        let mut tasks = Vec::new();
        for (count, key) in (1..).zip(others).skip(already_pressed) {
            tasks.push(Task::Press(self.part(AnswerStep::Keys(count), question), key.clone()));
            tasks.push(Task::Await(Sign::RowsChanged, KEY_GAP));
        }
        let closes = ["enter", "return", "escape", "esc"].contains(&&*last.trim().to_lowercase());
        tasks.push(Task::Press(self.last_key(), last.clone()));
        tasks.push(Task::Await(Sign::DialogClosed, if closes { CLOSES_WITHIN } else { KEY_GAP }));
        tasks
    }

    /// The pointer has been moved as near to the option as it goes.
    pub(super) fn plan_choice(
        &self,
        question: &Question,
        index: usize,
        view: &SessionView<'_>,
    ) -> Result<Vec<Task>> {
        let has_text = self.answer.text.is_some();
        let name = match view.sighting.selection {
            Selection::Pointer { at, .. } | Selection::Row { at } if at == index => {
                // Some options take text where they stand, and others ask for it once chosen.
                return Ok(match (has_text, view.modes().bracketed_paste) {
                    (true, true) => {
                        vec![Task::TypeText(AnswerStep::TextAtOption), Task::ChooseWithText]
                    }
                    (true, false) => self.choose_and_give_text(question),
                    (false, _) => self.settle_with("Enter"),
                });
            }
            Selection::Number | Selection::Pointer { is_numbered: true, .. } if !has_text => {
                (index + 1).to_string()
            }
            Selection::Initial if !has_text => question.options[index].label.to_lowercase(),
            _ => {
                let message =
                    format!("the screen does not show how to choose option {}", index + 1);
                return Err(
                    conflict(message).hint("`ttypool session read` shows it; answer with --keys")
                );
            }
        };
        let is_spelled_out =
            question.text.as_ref().is_some_and(|text| text.to_lowercase().contains("yes/no"));
        let takes_initial = view.sighting.selection == Selection::Initial && !is_spelled_out;
        let typed = if takes_initial { name.chars().take(1).collect() } else { name };
        if view.snapshot.line_discipline.canonical || typed.len() > 1 {
            return Ok(vec![Task::EnterLine(typed)]);
        }
        // Most programs act on the key. One that echoes it wants Enter too.
        Ok(vec![
            Task::Press(self.last_key(), typed.clone()),
            Task::Await(Sign::RowsChanged, CLOSES_WITHIN),
            Task::Await(Sign::CursorMoved, KEY_GAP),
            Task::EnterIfEchoed(typed),
            linger(),
        ])
    }

    pub(super) fn choose_and_give_text(&self, question: &Question) -> Vec<Task> {
        let mut tasks = close_with(self.part(AnswerStep::Option, question), "Enter");
        tasks.push(Task::FindTextQuestion);
        tasks
    }
}

fn close_with(kind: WriteKind, key: &str) -> Vec<Task> {
    vec![
        Task::Press(kind, key.to_owned()),
        Task::Await(Sign::DialogClosed, CLOSES_WITHIN),
        Task::CheckClosed,
    ]
}
