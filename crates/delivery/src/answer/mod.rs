//! Answering a question. Each arrow is checked against the screen, and only one key ever settles it.
//!
//! An answer is a list of tasks. `plan` says which tasks an answer takes, and `work` carries out
//! the first of them, which may put others in its place.

mod form;
mod options;
mod plan;
mod task;
mod work;

use std::collections::VecDeque;
use std::time::Duration;

use ttypool_protocol::agent::Question;
use ttypool_protocol::form::{FormAnswer, FormQuestion};
use ttypool_protocol::keeper::WriteOutcome;
use ttypool_protocol::ops::Answer;
use ttypool_protocol::{Code, Error, QuestionId, RequestId, Result};
use ttypool_screen::keys::Key;

pub use self::options::choose;
use self::task::Task;
use self::work::{Progress, ScreenBefore};
use crate::context::Context;
use crate::keyboard::WriteKind;
use crate::typing;
use crate::view::SessionView;
use crate::write::{GuardedWrite, Wait, was_typed};

/// What the daemon must do next for an [`Answerer`]. After all but the last, it takes another look.
#[derive(Debug, Clone)]
pub enum AnswerAction {
    /// Tell the client that this is the id of the question, so that a second try of its request
    /// cannot answer the next one.
    Announce(QuestionId),
    /// Have the keeper do this write, and give its result to [`Answerer::note_written`].
    Write(GuardedWrite),
    /// Do nothing until the wait ends.
    Wait(Wait),
    /// The answer has been typed.
    Finish(Answered),
}

/// What the dialog has made of an answer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Answered {
    /// It has closed, or nothing shows that it has not.
    Taken,
    /// The key that should have settled it has left it as it was.
    Ignored,
}

/// Types one answer. A terminal has at most one at a time, which is never stored.
#[derive(Debug, Clone)]
pub struct Answerer {
    answer: Answer,
    /// The questions that the answer's `answers` are for.
    form: Vec<FormQuestion>,
    author: String,
    request_id: RequestId,
    /// `None` until the first task has found it.
    asked: Option<Asked>,
    tasks: VecDeque<Task>,
    /// The uptime at which the first task began to wait.
    waiting_since: Option<Duration>,
    /// Whether what the latest wait was for came in time.
    has_seen_sign: bool,
    /// The screen before the latest write that was typed.
    before: ScreenBefore,
    writing: Option<Writing>,
    /// The key that settles the question has been typed.
    has_settled: bool,
    result: Answered,
}

/// The question that is being answered.
#[derive(Debug, Clone)]
struct Asked {
    question: Question,
    /// Each source of evidence has its own id for it.
    ids: Vec<QuestionId>,
    /// How many writes that may answer a question the terminal had had when it was found.
    answers: u64,
    /// A key of this answer has reached it.
    has_had_key: bool,
    /// The uptime at which it was found.
    found_at: Duration,
}

/// A write whose result has not come yet.
#[derive(Debug, Clone)]
struct Writing {
    before: ScreenBefore,
    settles: bool,
    /// The tasks that take the place of the first, if it is typed.
    then: Vec<Task>,
}

fn conflict(message: String) -> Error {
    Error::new(Code::Conflict, message).hint("`ttypool session read` shows what is on the screen")
}

impl Answerer {
    /// If the request with that id was tried before, this goes on from where that try stopped.
    pub fn new(mut answer: Answer, author: &str, request_id: &RequestId) -> Result<Self> {
        let is_choice = answer.option.is_some() || answer.text.is_some();
        let ways = [is_choice, !answer.keys.is_empty(), !answer.answers.is_empty()];
        if ways.iter().filter(|is_used| **is_used).count() != 1 {
            return Err(Error::usage(
                "an answer is an option or a text, or else keys, or else a form's answers",
            ));
        }
        answer.keys.iter().try_for_each(|key| key.trim().parse::<Key>().map(drop))?;
        answer.text = answer.text.as_deref().map(typing::clean).transpose()?;
        Ok(Self {
            answer,
            form: Vec::new(),
            author: author.to_owned(),
            request_id: request_id.to_owned(),
            asked: None,
            tasks: VecDeque::from([Task::FindQuestion]),
            waiting_since: None,
            has_seen_sign: false,
            before: ScreenBefore::default(),
            writing: None,
            has_settled: false,
            result: Answered::Taken,
        })
    }

    /// Gives it the form that the agent has reported, if it has.
    pub fn with_form(mut self, form: &[FormQuestion]) -> Self {
        let Answer { option, text, keys, answers, .. } = &mut self.answer;
        // Enter would only tick the option.
        if form.first().is_some_and(|first| first.multiple) && keys.is_empty() && answers.is_empty()
        {
            answers.push(FormAnswer { options: Vec::from_iter(option.take()), text: text.take() });
        }
        Self { form: form.to_vec(), ..self }
    }

    /// Says what to do next, given a fresh look at the terminal.
    pub fn step(&mut self, view: &SessionView<'_>) -> Result<AnswerAction> {
        while let Some(task) = self.tasks.front().cloned() {
            match self.work_on(task, view)? {
                Progress::Done(then) => self.replace_first_task(then),
                Progress::Found(id, then) => {
                    self.replace_first_task(then);
                    return Ok(AnswerAction::Announce(id));
                }
                Progress::Wait(wait) => return Ok(AnswerAction::Wait(wait)),
                Progress::Write(write, then) => {
                    let before = ScreenBefore::of(view, self.text());
                    let settles = matches!(write.kind, WriteKind::Answer(_));
                    self.writing = Some(Writing { before, settles, then });
                    return Ok(AnswerAction::Write(write));
                }
            }
        }
        Ok(AnswerAction::Finish(self.result))
    }

    /// Takes in what the keeper has said of the latest write. One that its guard has stopped is
    /// decided anew.
    pub fn note_written(&mut self, outcome: WriteOutcome, context: &Context<'_>) -> Result<()> {
        let Some(writing) = self.writing.take() else { return Ok(()) };
        if was_typed(outcome, context)? {
            self.before = writing.before;
            self.has_settled |= writing.settles;
            self.asked.iter_mut().for_each(|asked| asked.has_had_key = true);
            self.replace_first_task(writing.then);
        }
        Ok(())
    }

    /// Whether the answer counts as given though no more can be seen, as when it has ended the
    /// program. `session` says so too if an earlier try of the request has given it.
    pub fn is_given(&self, session: &crate::SessionState) -> bool {
        self.has_settled || session.keyboard.answered_by == self.request_id
    }

    fn text(&self) -> &str {
        self.answer.text.as_deref().unwrap_or_default()
    }

    fn replace_first_task(&mut self, tasks: Vec<Task>) {
        self.waiting_since = None;
        self.tasks.pop_front();
        tasks.into_iter().rev().for_each(|task| self.tasks.push_front(task));
    }
}
