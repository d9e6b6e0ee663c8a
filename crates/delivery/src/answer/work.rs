//! Carrying out the steps of an answer, each decided on a fresh look at the screen.

use std::cmp::Ordering;
use std::time::Duration;

use ttypool_protocol::agent::Question;
use ttypool_protocol::{Error, QuestionId, Result};
use ttypool_screen::input;
use ttypool_status::Selection;
use ttypool_status::speech::letters;

use super::plan::fingerprint;
use super::task::{CLOSES_WITHIN, KEY_GAP, Sign, TEXT_SHOWS_WITHIN, Task, linger};
use super::{Answered, Answerer, Asked, conflict};
use crate::keyboard::{AnswerStep, WriteKind};
use crate::typing;
use crate::view::SessionView;
use crate::write::{GuardedWrite, Wait};

/// How long an arrow key may take to move the pointer.
const POINTER_MOVES_WITHIN: Duration = Duration::from_secs(2);
/// An answer is given up after this long, if the screen is never still for long enough to check it.
pub(super) const MAX_DURATION: Duration = Duration::from_secs(30);
/// This many letters tell a text from the rest of a screen.
const DISTINCT_LETTERS: usize = 20;

/// What a look at the screen has done for the first task.
pub(super) enum Progress {
    /// It is done, and these take its place.
    Done(Vec<Task>),
    /// The same, and the question that is meant has this id.
    Found(QuestionId, Vec<Task>),
    Wait(Wait),
    /// It is done once this is typed, and then these take its place.
    Write(GuardedWrite, Vec<Task>),
}

/// What the screen showed before a write.
#[derive(Debug, Clone, Default)]
pub(super) struct ScreenBefore {
    rows: Vec<String>,
    revision: u64,
    cursor_row: u16,
    selection: Option<Selection>,
    /// How often it showed the answer's text.
    text_count: usize,
}

impl ScreenBefore {
    pub fn of(view: &SessionView<'_>, text: &str) -> Self {
        Self {
            rows: view.row_texts(),
            revision: view.snapshot.revision,
            cursor_row: view.snapshot.state.cursor.row,
            selection: Some(view.sighting.selection),
            text_count: times_shown(text, view),
        }
    }
}

/// How often the screen shows the start of `text`.
fn times_shown(text: &str, view: &SessionView<'_>) -> usize {
    let start: String = letters(text).chars().take(DISTINCT_LETTERS).collect();
    letters(&view.row_texts().concat()).matches(&start).count()
}

fn took_no_text() -> Error {
    conflict("the option has been chosen, but it took no text".to_owned())
        .hint("send the text as a prompt, with `ttypool session send`")
}

impl Asked {
    /// The question that stands, if one does.
    fn in_view(view: &SessionView<'_>) -> Option<Self> {
        let tracker = &view.session.tracker;
        Some(Self {
            question: tracker.blocking_question()?.clone(),
            ids: tracker.standing_questions().map(|question| question.id.clone()).collect(),
            answers: view.session.keyboard.answers,
            has_had_key: false,
            found_at: view.context.uptime,
        })
    }

    /// A label may change as it is ticked or typed into, and the id with it. With no key but our own,
    /// it is still the same dialog.
    fn stands_in(&self, view: &SessionView<'_>) -> bool {
        let is_same = |now: &Question| {
            self.ids.contains(&now.id) || (self.has_had_key && now.text == self.question.text)
        };
        view.session.keyboard.answers == self.answers
            && view.session.tracker.blocking_question().is_some_and(is_same)
    }
}

impl Answerer {
    pub(super) fn work_on(&mut self, task: Task, view: &SessionView<'_>) -> Result<Progress> {
        let done = |tasks| Ok(Progress::Done(tasks));
        match task {
            Task::FindQuestion if self.is_given(view.session) => done(Vec::new()),
            Task::FindQuestion | Task::FindTextQuestion
                if let Some(left) = view.session.question_settles_in(&view.context) =>
            {
                Ok(Progress::Wait(view.wait_for_screen(left, "the question is still being drawn")))
            }
            Task::FindQuestion => self.find_question(view),
            Task::FindTextQuestion => {
                let asked = Asked::in_view(view).filter(|own| own.question.options.is_empty());
                self.asked = Some(asked.ok_or_else(took_no_text)?);
                self.result = Answered::Taken;
                let typing = vec![Task::TypeText(AnswerStep::Text), Task::CheckTextShown];
                done([typing, self.settle_with("Enter")].concat())
            }
            Task::Plan(done_before) => {
                let question = self.standing_question(view)?;
                let left = view.dialog_listens_in();
                if !left.is_zero() {
                    return Ok(Progress::Wait(Wait::up_to(left, "a new dialog ignores keys")));
                }
                // An arrow that it has yet to read would move the pointer away from our choice.
                if view.has_not_read(view.session.keyboard.written_at) {
                    let reason = "the agent has not read the last key";
                    return Ok(Progress::Wait(view.wait_for_screen(KEY_GAP, reason)));
                }
                done(self.plan(question, done_before, view)?)
            }
            Task::PointAt(index) => self.point_at(index, view),
            Task::CheckPointer(index) if self.has_seen_sign => done(vec![Task::PointAt(index)]),
            Task::CheckPointer(index) => {
                done(self.plan_choice(self.standing_question(view)?, index, view)?)
            }
            Task::Press(kind, key) => {
                self.standing_question(view)?;
                Ok(Progress::Write(view.press(kind, &self.author, &key)?, Vec::new()))
            }
            Task::EnterLine(text) => {
                self.standing_question(view)?;
                let line = [text.into_bytes(), typing::key("Enter", view.modes())?].concat();
                let write = view.write(self.last_key(), &self.author, line);
                Ok(Progress::Write(write, vec![Task::Await(Sign::DialogClosed, CLOSES_WITHIN)]))
            }
            Task::TypeText(step) => self.type_text(step, view),
            Task::ChooseWithText if self.has_seen_sign => done(self.settle_with("Enter")),
            Task::ChooseWithText => done(self.choose_and_give_text(self.standing_question(view)?)),
            Task::CheckTextShown if self.has_seen_sign => done(Vec::new()),
            Task::CheckTextShown => Err(took_no_text()),
            Task::EnterIfEchoed(key) if self.has_only_echoed(&key, view) => {
                let write = view.press(WriteKind::Key, &self.author, "Enter")?;
                Ok(Progress::Write(write, vec![Task::Await(Sign::DialogClosed, CLOSES_WITHIN)]))
            }
            Task::EnterIfEchoed(_) => done(Vec::new()),
            Task::CheckClosed if self.has_seen_sign => done(vec![linger(), Task::ConfirmRefusal]),
            // A text is meant for that dialog.
            Task::ConfirmRefusal if self.answer.text.is_some() => done(Vec::new()),
            Task::ConfirmRefusal => Ok(match view.confirm_refusal(&self.author)? {
                Some(write) => {
                    Progress::Write(write, vec![Task::Await(Sign::NoConfirmation, CLOSES_WITHIN)])
                }
                None => Progress::Done(Vec::new()),
            }),
            Task::CheckClosed => {
                if self.is_still_asked(view) == Some(true) {
                    self.result = Answered::Ignored;
                }
                done(Vec::new())
            }
            Task::Form(task) => self.work_on_form(task, view),
            Task::Await(sign, limit) => {
                self.has_seen_sign = self.shows(sign, view);
                if self.has_seen_sign { done(Vec::new()) } else { Ok(self.wait_for(limit, view)) }
            }
            Task::Pause(length) => Ok(self.wait_for(length, view)),
        }
    }

    fn find_question(&mut self, view: &SessionView<'_>) -> Result<Progress> {
        let target = view.context.target;
        let keyboard = &view.session.keyboard;
        let earlier_try =
            keyboard.partial_answer.as_ref().filter(|own| own.request_id == self.request_id);
        let asked = match (Asked::in_view(view), earlier_try, &self.answer.question) {
            (Some(asked), Some(progress), _)
                if !keyboard.is_partial_answer_disturbed
                    && (progress.step == AnswerStep::Option
                        || fingerprint(&asked.question) == progress.question) =>
            {
                Ok(Asked { has_had_key: true, ..asked })
            }
            (_, Some(_), _) => Err(format!(
                "a part of the answer was typed into {target}, and then its question changed"
            )),
            (Some(asked), None, wanted)
                if wanted.as_ref().is_none_or(|id| asked.ids.contains(id)) =>
            {
                Ok(asked)
            }
            (_, None, Some(id)) => Err(format!("question {id} is no longer open in {target}")),
            (_, None, None) => Err(format!("{target} has no question on its screen")),
        };
        let id = self.asked.insert(asked.map_err(conflict)?).question.id.clone();
        Ok(Progress::Found(id, vec![Task::Plan(earlier_try.map(|progress| progress.step))]))
    }

    /// The question that is being answered, which must still stand for a key to be pressed.
    fn standing_question(&self, view: &SessionView<'_>) -> Result<&Question> {
        let target = view.context.target;
        let Some(asked) = self.asked.as_ref().filter(|asked| asked.stands_in(view)) else {
            return Err(conflict(format!("the question in {target} went before it was answered")));
        };
        if view.context.uptime - asked.found_at >= MAX_DURATION {
            return Err(conflict(format!("the screen of {target} never holds still")));
        }
        Ok(&asked.question)
    }

    fn point_at(&self, index: usize, view: &SessionView<'_>) -> Result<Progress> {
        let question = self.standing_question(view)?;
        let arrow = |at: usize, back, forward| match at.cmp(&index) {
            Ordering::Less => Some(forward),
            Ordering::Greater => Some(back),
            Ordering::Equal => None,
        };
        let key = match view.sighting.selection {
            Selection::Pointer { at, .. } => arrow(at, "Up", "Down"),
            Selection::Row { at } => arrow(at, "Left", "Right"),
            _ => None,
        };
        let Some(key) = key else {
            return Ok(Progress::Done(self.plan_choice(question, index, view)?));
        };
        let then =
            vec![Task::Await(Sign::PointerMoved, POINTER_MOVES_WITHIN), Task::CheckPointer(index)];
        Ok(Progress::Write(view.press(WriteKind::Key, &self.author, key)?, then))
    }

    fn type_text(&self, step: AnswerStep, view: &SessionView<'_>) -> Result<Progress> {
        let kind = self.part(step, self.standing_question(view)?);
        let bytes = input::paste(self.text().as_bytes(), view.modes());
        let then =
            vec![Task::Await(Sign::TextShown, TEXT_SHOWS_WITHIN), Task::pause_after_paste(view)];
        Ok(Progress::Write(view.write(kind, &self.author, bytes), then))
    }

    /// Waits until the first task has waited for `limit` in all.
    pub(super) fn wait_for(&mut self, limit: Duration, view: &SessionView<'_>) -> Progress {
        let uptime = view.context.uptime;
        let left = limit.saturating_sub(uptime - *self.waiting_since.get_or_insert(uptime));
        if left.is_zero() {
            return Progress::Done(Vec::new());
        }
        Progress::Wait(view.wait_for_screen(left, "the last key has not had its effect yet"))
    }

    fn shows(&self, sign: Sign, view: &SessionView<'_>) -> bool {
        let before = &self.before;
        match sign {
            Sign::PointerMoved => Some(view.sighting.selection) != before.selection,
            Sign::RowsChanged => view.row_texts() != before.rows,
            Sign::CursorMoved => view.snapshot.state.cursor.row != before.cursor_row,
            Sign::Redrawn => view.snapshot.revision != before.revision,
            Sign::FormGone => !view.shows_form() || view.session.tracker.has_open_form(),
            Sign::FormTaken => !view.session.tracker.has_open_form(),
            Sign::FormTakenOrReviewed => {
                self.shows(Sign::FormTaken, view) || view.shows_form_page(&view.rules.form.review)
            }
            Sign::NoConfirmation => !view.sighting.asks_to_confirm,
            Sign::TextShown => times_shown(self.text(), view) > before.text_count,
            Sign::DialogClosed => {
                let is_ours = |id| self.asked.as_ref().is_some_and(|own| own.ids.contains(id));
                let mut standing = view.session.tracker.standing_questions();
                view.row_texts() != before.rows && !standing.any(|question| is_ours(&question.id))
            }
            Sign::DialogGone => {
                view.sighting.dialog().is_none() || self.is_still_asked(view) == Some(false)
            }
        }
    }

    /// Whether the question that stands has this one's words. `None` if none stands.
    fn is_still_asked(&self, view: &SessionView<'_>) -> Option<bool> {
        let now = view.session.tracker.blocking_question()?;
        Some(now.text == self.asked.as_ref()?.question.text)
    }

    /// Whether the screen is as it was before `key`, but for that key at the end of the cursor's row.
    fn has_only_echoed(&self, key: &str, view: &SessionView<'_>) -> bool {
        let mut rows = view.row_texts();
        let Some(row) = rows.get_mut(usize::from(self.before.cursor_row)) else { return false };
        let Some(unechoed) = row.strip_suffix(key) else { return false };
        *row = unechoed.trim_end().to_owned();
        rows == self.before.rows && !self.shows(Sign::CursorMoved, view)
    }
}
