//! Answering all the questions of a form. Most agents show the pointer or the ticks only by colour,
//! or only in part, so the keys follow from what the agent has reported. Each question is awaited on
//! the screen before its keys, and the page that sums them up is checked before it is submitted.

use ttypool_protocol::agent::Choice;
use ttypool_protocol::form::{FormAnswer, FormQuestion};
use ttypool_protocol::{Error, Result};
use ttypool_screen::input;
use ttypool_status::speech::letters;
use ttypool_status::{FormKeys, Rule};

use super::options::choose;
use super::task::{CLOSES_WITHIN, FORM_KEY_GAP, FormTask, Sign, TEXT_SHOWS_WITHIN, Task};
use super::work::{MAX_DURATION, Progress};
use super::{Answered, Answerer, conflict};
use crate::keyboard::AnswerStep;
use crate::typing;
use crate::view::SessionView;

/// A dialog may cut a long text, so only this many of its letters are looked for.
const COMPARED_LETTERS: usize = 12;
/// The keys of a dialog are named this near the end of the screen.
const FOOT_LINES: usize = 8;

/// The indexes, from 0 and in order, of the options that `answer` chooses.
fn chosen(question: &FormQuestion, answer: &FormAnswer) -> Result<Vec<usize>> {
    let options = Choice::numbered(question.options.iter().map(|option| option.label.clone()));
    let indexes = answer.options.iter().map(|wanted| choose(&options, wanted));
    let mut indexes = indexes.collect::<Result<Vec<_>>>()?;
    indexes.sort_unstable();
    indexes.dedup();
    let problem = match indexes.len() + answer.text.iter().len() {
        0 => "has no answer",
        2.. if !question.multiple => "takes one option, or else your own words",
        _ if answer.text.as_ref().is_some_and(|text| text.contains('\n')) => "takes one line",
        _ => return Ok(indexes),
    };
    Err(Error::usage(format!("{:?} {problem}", question.text)))
}

/// A label such as `10:30` or `a, b` has been read as several parts, but means its own option.
fn as_whole_label(question: &FormQuestion, answer: &FormAnswer) -> Option<FormAnswer> {
    let mut labels = question.options.iter().map(|option| &option.label);
    let index =
        labels.position(|own| own.contains([',', ':']) && own.parse().as_ref() == Ok(answer))?;
    Some(FormAnswer { options: vec![(index + 1).to_string()], text: None })
}

fn plan_question(
    question: &FormQuestion,
    chosen: &[usize],
    text: Option<String>,
    keys: &FormKeys,
) -> Vec<FormTask> {
    let press = |key: &str| FormTask::Press(key.to_owned());
    let mut pointer = 0;
    let mut go_to = |row: usize| vec![press("Down"); row - std::mem::replace(&mut pointer, row)];
    let mut tasks = vec![FormTask::Expect(question.text.clone())];
    for index in chosen {
        tasks.extend(go_to(*index));
        tasks.extend(question.multiple.then(|| press(&keys.tick)));
    }
    let gap = if question.multiple { keys.rows_after_options } else { 0 };
    let text_row = question.options.len() + gap;
    if let Some(text) = text {
        tasks.extend(go_to(text_row));
        tasks.extend(keys.enter_opens_text.then(|| press("Enter")));
        tasks.push(FormTask::Type(text));
        tasks.extend((keys.enter_opens_text && question.multiple).then(|| press("Enter")));
        if keys.text_ends_question && question.multiple {
            return tasks;
        }
    }
    if question.multiple && keys.next_has_row {
        tasks.extend(go_to(text_row + 1));
    }
    tasks.push(press(if question.multiple { &keys.next } else { "Enter" }));
    tasks
}

pub(super) fn plan(
    form: &[FormQuestion],
    answers: &[FormAnswer],
    keys: &FormKeys,
) -> Result<Vec<Task>> {
    if form.is_empty() || !keys.dialog.is_set() {
        let message = "this question is no form, or a key has been typed into it";
        return Err(conflict(message.to_owned()).hint("answer what is on its screen"));
    }
    if form.len() != answers.len() {
        return Err(Error::usage(format!("the form needs {} answers", form.len()))
            .hint("give one --each for each question"));
    }
    let (mut tasks, mut labels) = (Vec::new(), Vec::new());
    for (question, answer) in form.iter().zip(answers) {
        let whole = as_whole_label(question, answer);
        let answer = whole.as_ref().unwrap_or(answer);
        let chosen = chosen(question, answer)?;
        if question.multiple && (keys.tick.is_empty() || keys.next.is_empty()) {
            return Err(Error::usage(
                "the agent's file does not say how to choose several options",
            )
            .hint("answer with --keys"));
        }
        let text = answer.text.as_deref().map(typing::clean).transpose()?;
        labels.extend(chosen.iter().map(|index| question.options[*index].label.clone()));
        tasks.extend(plan_question(question, &chosen, text, keys));
    }
    let tasks = tasks.into_iter().map(Task::Form);
    let review = Task::Await(Sign::FormTakenOrReviewed, CLOSES_WITHIN);
    Ok(tasks.chain([review, Task::Form(FormTask::Submit(labels))]).collect())
}

impl SessionView<'_> {
    fn form_lines(&self) -> Vec<String> {
        let lines = self.row_texts().into_iter().map(|row| row.replace(['│', '┃'], " "));
        lines.map(|line| line.trim_end().to_owned()).filter(|line| !line.is_empty()).collect()
    }

    pub(super) fn shows_form(&self) -> bool {
        let lines = self.form_lines();
        self.rules.form.dialog.holds(&lines[lines.len().saturating_sub(FOOT_LINES)..].join("\n"))
    }

    pub(super) fn shows_form_page(&self, page: &Rule) -> bool {
        self.shows_form() && page.holds(&self.form_lines().join("\n"))
    }

    /// Whether the screen has the start or the end of `text`.
    fn shows_part_of(&self, text: &str) -> bool {
        let (screen, own) =
            (letters(&self.row_texts().concat()), Vec::from_iter(letters(text).chars()));
        let ends = [own.chunks(COMPARED_LETTERS).next(), own.rchunks(COMPARED_LETTERS).next()];
        ends.into_iter().any(|end| screen.contains(&String::from_iter(end.unwrap_or_default())))
    }
}

impl Answerer {
    pub(super) fn work_on_form(
        &mut self,
        task: FormTask,
        view: &SessionView<'_>,
    ) -> Result<Progress> {
        let is_open = view.session.tracker.has_open_form();
        let is_reviewed = view.shows_form_page(&view.rules.form.review);
        if matches!(task, FormTask::Submit(_)) && !is_reviewed || matches!(task, FormTask::Finish) {
            self.result = if is_open { Answered::Ignored } else { Answered::Taken };
            // An agent may report its answers before it has drawn again, which is no new question.
            let gone = (!is_open).then_some(Task::Await(Sign::FormGone, CLOSES_WITHIN));
            return Ok(Progress::Done(Vec::from_iter(gone)));
        }
        let stopped = |why: &str| {
            conflict(format!("the form in {} was not sent, since {why}", view.context.target))
        };
        let asked = self.asked.as_ref().filter(|own| own.answers == view.session.keyboard.answers);
        let asked = asked.ok_or_else(|| stopped("someone else has typed into it"))?;
        if view.context.uptime - asked.found_at >= MAX_DURATION {
            return Err(stopped("its screen never holds still"));
        }
        let kind = self.part(AnswerStep::Form, &asked.question);
        let is_shown = match &task {
            FormTask::Expect(text) => view.shows_part_of(text),
            FormTask::Submit(labels) => labels.iter().all(|label| view.shows_part_of(label)),
            _ => true,
        };
        if !(is_shown && view.shows_form()) {
            return match self.wait_for(CLOSES_WITHIN, view) {
                Progress::Done(_) => Err(stopped("its screen is not as the agent has reported")),
                wait => Ok(wait),
            };
        }
        // A key that comes before the last has been drawn may be taken for the row before.
        let drawn = vec![Task::Await(Sign::Redrawn, TEXT_SHOWS_WITHIN), Task::Pause(FORM_KEY_GAP)];
        Ok(match task {
            FormTask::Expect(_) | FormTask::Finish => Progress::Done(Vec::new()),
            FormTask::Press(key) => Progress::Write(view.press(kind, &self.author, &key)?, drawn),
            FormTask::Type(text) => {
                let bytes = input::paste(text.as_bytes(), view.modes());
                let then = [drawn, vec![Task::pause_after_paste(view)]].concat();
                Progress::Write(view.write(kind, &self.author, bytes), then)
            }
            FormTask::Submit(_) => Progress::Write(
                view.press(self.last_key(), &self.author, "Enter")?,
                vec![Task::Await(Sign::FormTaken, CLOSES_WITHIN), Task::Form(FormTask::Finish)],
            ),
        })
    }
}
