//! Answering a question. Arrows are checked against the screen, and only one key ever settles it.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use ttypool_protocol::agent::{Choice, Question};
use ttypool_protocol::ops::Answer;
use ttypool_protocol::screen::Row;
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Code, Error, Result};
use ttypool_screen::input;
use ttypool_status::Selection;
use ttypool_status::speech::letters;

use super::keyboard::{AnswerProgress, AnswerStep, Stroke};
use super::scene::Scene;
use super::{Handle, typing};
use crate::record::Record;

/// For a dialog that has been reported to be drawn, and for a key to have its effect.
const DRAWING: Duration = Duration::from_secs(2);
const CLOSING: Duration = Duration::from_secs(3);
/// A dialog may show its choice ticked before it goes, which is no new question.
const LINGERING: Duration = Duration::from_secs(1);
/// Between keys that need not change the screen.
const KEY_GAP: Duration = Duration::from_millis(300);
/// For a screen that is never still for long enough to check it.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Answerer<'a> {
    handle: &'a Handle,
    author: &'a str,
    request_id: &'a str,
    /// Each source's id for the question.
    ids: Vec<String>,
    pub question: Question,
    /// [`Keyboard::answers`](super::keyboard::Keyboard::answers) at the start.
    answers: u64,
    has_pressed: bool,
    /// How far an earlier try of this request got before its daemon died.
    resumes_after: Option<AnswerStep>,
    /// The key that should have settled it has left the dialog as it was.
    pub is_ignored: bool,
    gives_up_at: Instant,
}

fn conflict(message: String) -> Error {
    Error::new(Code::Conflict, message).hint("`ttypool session read` shows what is on the screen")
}

/// The option with that index or label, or the only one whose label starts so or holds it.
fn choose(options: &[Choice], wanted: &str) -> Result<usize> {
    let plain = |text: &str| text.trim().to_lowercase().replace('’', "'");
    let (wanted, labels) = (plain(wanted), options.iter().map(|option| plain(&option.label)));
    let labels: Vec<_> = labels.collect();
    let tests: [&dyn Fn(usize) -> bool; 4] = [
        &|at| wanted.parse() == Ok(at + 1),
        &|at| labels[at] == wanted,
        &|at| labels[at].starts_with(&wanted) && wanted.parse::<i64>().is_err(),
        &|at| wanted.len() > 3 && labels[at].contains(&wanted) && wanted.parse::<i64>().is_err(),
    ];
    let matches =
        |test: &&dyn Fn(usize) -> bool| (0..labels.len()).filter(|at| test(*at)).collect();
    let found: Option<Vec<usize>> =
        tests.iter().map(matches).find(|found: &Vec<_>| !found.is_empty());
    let problem = match found.as_deref() {
        Some([only]) if !wanted.is_empty() => return Ok(*only),
        Some(_) => "fits more than one option",
        None => "is none of the options",
    };
    let listed: Vec<_> = options.iter().map(|o| format!("{} {:?}", o.index, o.label)).collect();
    Err(Error::usage(format!("{wanted:?} {problem}")).hint(match listed.is_empty() {
        true => "no options are known; answer with --text or --keys".to_owned(),
        false => format!("the options are {}", listed.join(", ")),
    }))
}

fn texts(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| row.text().to_owned()).collect()
}

fn fingerprint(question: &Question) -> Fingerprint {
    Fingerprint::of(question.text.as_deref().unwrap_or_default())
}

/// How often the screen shows the start of `text`.
fn times_shown(text: &str, scene: &Scene<'_>) -> usize {
    let clue: String = letters(text).chars().take(20).collect();
    letters(&texts(&scene.snapshot.rows).concat()).matches(&clue).count()
}

impl<'a> Answerer<'a> {
    /// The same as [`Self::new`], but it goes on from where an earlier try of the request stopped.
    pub async fn resume(
        handle: &'a Handle,
        wanted: Option<&str>,
        author: &'a str,
        request_id: &'a str,
    ) -> Result<Self> {
        let keyboard = handle.terminal.read(|record| record.keyboard.clone());
        let Some(progress) = keyboard.partial_answer.filter(|own| own.request_id == request_id)
        else {
            return Self::new(handle, wanted, author, request_id).await;
        };
        let cannot_finish = || {
            let target = handle.terminal.target();
            conflict(format!(
                "a part of the answer was typed into {target}, and then its question changed"
            ))
        };
        let answerer =
            Self::new(handle, None, author, request_id).await.map_err(|_| cannot_finish())?;
        let is_same = progress.step == AnswerStep::Option
            || fingerprint(&answerer.question) == progress.question;
        if keyboard.is_partial_answer_disturbed || !is_same {
            return Err(cannot_finish());
        }
        Ok(Self { has_pressed: true, resumes_after: Some(progress.step), ..answerer })
    }

    fn part(&self, step: AnswerStep) -> Stroke {
        let request_id = self.request_id.to_owned();
        Stroke::AnswerPart(AnswerProgress {
            request_id,
            question: fingerprint(&self.question),
            step,
        })
    }

    /// For the question that stands, which must be `wanted` if that is given.
    pub async fn new(
        handle: &'a Handle,
        wanted: Option<&str>,
        author: &'a str,
        request_id: &'a str,
    ) -> Result<Self> {
        handle.scene().await?;
        handle.until_question_is_drawn().await;
        let (record, target) = (handle.terminal.record(), handle.terminal.target());
        let ids: Vec<_> = record.tracker.standing_questions().map(|q| q.id.clone()).collect();
        match (record.tracker.blocking_question(), wanted) {
            (_, Some(id)) if !ids.iter().any(|standing| standing == id) => {
                Err(conflict(format!("question {id} is no longer open in {target}")))
            }
            (None, _) => Err(conflict(format!("{target} has no question on its screen"))),
            (Some(question), _) => {
                let (question, gives_up_at) = (question.clone(), Instant::now() + PATIENCE);
                let (answers, has_pressed) = (record.keyboard.answers, false);
                Ok(Self {
                    resumes_after: None,
                    handle,
                    author,
                    request_id,
                    ids,
                    question,
                    answers,
                    has_pressed,
                    is_ignored: false,
                    gives_up_at,
                })
            }
        }
    }

    pub async fn answer(&mut self, answer: &Answer) -> Result<()> {
        let text = answer.text.as_deref().map(typing::clean).transpose()?;
        let scene = self.scene().await?;
        scene.until_dialog_listens().await;
        match (self.resumes_after, &text) {
            (Some(AnswerStep::Text), _) => return self.settle("Enter").await,
            (Some(AnswerStep::TextAtOption), Some(text)) => {
                let has_shown = self.watch(DRAWING / 2, |scene| times_shown(text, scene) > 0).await;
                return self.finish_option(text, has_shown).await;
            }
            (Some(AnswerStep::Option), Some(text)) => return self.give_asked_text(text).await,
            _ => {}
        }
        let mut option = answer.option.clone();
        if option.is_none() && text.is_some() {
            option = self.question.text_option().map(|own_words| own_words.index.to_string());
        }
        match (&option, text) {
            (Some(option), text) => {
                let index = choose(&self.question.options, option)?;
                if text.is_none()
                    && scene.rules.typing.escape_option.holds(&self.question.options[index].label)
                {
                    return self.settle("Escape").await;
                }
                self.select(index, text.as_deref()).await
            }
            (None, Some(text)) => {
                let scene = self.scene().await?;
                if matches!(
                    scene.sighting.selection,
                    Selection::Pointer { .. } | Selection::Row { .. }
                ) {
                    return Err(Error::usage(
                        "this question is a menu, and Enter would choose from it",
                    )
                    .hint("name the option that takes the text too"));
                }
                if !scene.snapshot.state.modes.bracketed_paste && text.contains('\n') {
                    return Err(Error::usage(
                        "the answer has more than one line, and the program reads one",
                    )
                    .hint("give it as one line"));
                }
                // A line editor's echo would change the very row that is the question.
                let asks = scene.record.tracker.program_asks.as_ref();
                if scene.snapshot.line_discipline.canonical
                    || asks.is_some_and(|asks| !asks.takes_keys) && !text.contains(char::is_control)
                    || scene.sighting.selection == Selection::Initial
                {
                    return self.enter_line(&text).await;
                }
                self.type_text(&text, AnswerStep::Text).await?;
                self.settle("Enter").await
            }
            (None, None) => self.press_all(&answer.keys).await,
        }
    }

    fn stands_in(&self, scene: &Scene<'_>) -> bool {
        let Record { tracker, keyboard, .. } = &scene.record;
        // A label may change as it is ticked or typed into, and the id with it. With no key but our
        // own, it is still the same dialog.
        let is_undisturbed = keyboard.answers == self.answers;
        tracker.blocking_question().is_some_and(|now| {
            is_undisturbed
                && (self.ids.contains(&now.id)
                    || (self.has_pressed && now.text == self.question.text))
        })
    }

    async fn scene(&self) -> Result<Scene<'a>> {
        let (scene, target) = (self.handle.scene().await?, self.handle.terminal.target());
        match self.stands_in(&scene) {
            true if Instant::now() < self.gives_up_at => Ok(scene),
            true => Err(conflict(format!("the screen of {target} never holds still"))),
            false => Err(conflict(format!("the question in {target} went before it was answered"))),
        }
    }

    /// Returns whether `holds` came true in time.
    async fn watch(&self, patience: Duration, holds: impl Fn(&Scene<'_>) -> bool) -> bool {
        let deadline = Instant::now() + patience;
        while let Ok(scene) = self.handle.scene().await {
            if holds(&scene) || Instant::now() >= deadline {
                return holds(&scene);
            }
            scene.changed(deadline - Instant::now()).await;
        }
        true
    }

    /// Returns the rows as they were before the key.
    async fn press(&mut self, stroke: Stroke, key: &str) -> Result<Vec<String>> {
        loop {
            let mut scene = self.scene().await?;
            if scene.press(stroke.clone(), self.author, key).await? {
                self.has_pressed = true;
                return Ok(texts(&scene.snapshot.rows));
            }
        }
    }

    async fn settle(&mut self, key: &str) -> Result<()> {
        self.close_with(Stroke::Answer(self.request_id.to_owned()), key).await
    }

    async fn close_with(&mut self, stroke: Stroke, key: &str) -> Result<()> {
        let before = self.press(stroke, key).await?;
        if self.until_closed(&before, CLOSING).await {
            self.outwait_lingering().await;
        } else {
            self.is_ignored = self.handle.terminal.read(|r| self.is_asked_in(r)) == Some(true);
        }
        Ok(())
    }

    /// Whether the question that stands has this one's words. `None` if none stands.
    fn is_asked_in(&self, record: &Record) -> Option<bool> {
        record.tracker.blocking_question().map(|now| now.text == self.question.text)
    }

    async fn outwait_lingering(&self) {
        self.watch(LINGERING, |scene| {
            scene.sighting.dialog().is_none() || self.is_asked_in(&scene.record) == Some(false)
        })
        .await;
    }

    /// Returns whether it closed in time.
    async fn until_closed(&self, before: &[String], patience: Duration) -> bool {
        self.watch(patience, |scene| {
            let mut standing = scene.record.tracker.standing_questions();
            texts(&scene.snapshot.rows) != before && !standing.any(|q| self.ids.contains(&q.id))
        })
        .await
    }

    async fn select(&mut self, index: usize, text: Option<&str>) -> Result<()> {
        let typed = match self.point_at(index).await? {
            Selection::Pointer { at, .. } | Selection::Row { at } if at == index => {
                return match text {
                    Some(text) => self.select_with_text(text).await,
                    None => self.settle("Enter").await,
                };
            }
            _ if text.is_some() => None,
            Selection::Number | Selection::Pointer { is_numbered: true, .. } => {
                Some((index + 1).to_string())
            }
            Selection::Initial => Some(self.question.options[index].label.to_lowercase()),
            _ => None,
        };
        let Some(typed) = typed else {
            return Err(conflict(format!(
                "the screen does not show how to choose option {}",
                index + 1
            ))
            .hint("`ttypool session read` shows it; answer with --keys"));
        };
        let scene = self.scene().await?;
        let is_spelled_out =
            self.question.text.as_ref().is_some_and(|t| t.to_lowercase().contains("yes/no"));
        let typed = if is_spelled_out || index > 8 { &*typed } else { &typed[..1] };
        if scene.snapshot.line_discipline.canonical || typed.len() > 1 {
            return self.enter_line(typed).await;
        }
        // Most programs act on the key. One that echoes it wants Enter too.
        self.press(Stroke::Answer(self.request_id.to_owned()), typed).await?;
        let (row, before) =
            (usize::from(scene.snapshot.state.cursor.row), texts(&scene.snapshot.rows));
        self.watch(CLOSING, |scene| texts(&scene.snapshot.rows) != before).await;
        self.watch(KEY_GAP, |now| now.snapshot.state.cursor.row != scene.snapshot.state.cursor.row)
            .await;
        let Ok(mut now) = self.handle.scene().await else { return Ok(()) };
        let mut after = texts(&now.snapshot.rows);
        let unechoed =
            after.get(row).and_then(|line| Some(line.strip_suffix(typed)?.trim_end().to_owned()));
        if let Some(line) =
            unechoed.filter(|_| now.snapshot.state.cursor.row == scene.snapshot.state.cursor.row)
        {
            after[row] = line;
            if after == before && now.press(Stroke::Key, self.author, "Enter").await? {
                self.until_closed(&texts(&now.snapshot.rows), CLOSING).await;
            }
        }
        self.outwait_lingering().await;
        Ok(())
    }

    /// For a program that reads a whole line. Its echo would hide the question from a second check.
    async fn enter_line(&self, text: &str) -> Result<()> {
        loop {
            let mut scene = self.scene().await?;
            let line =
                [text.as_bytes(), &typing::key("Enter", &scene.snapshot.state.modes)?].concat();
            if scene.write(Stroke::Answer(self.request_id.to_owned()), self.author, line).await? {
                self.until_closed(&texts(&scene.snapshot.rows), CLOSING).await;
                return Ok(());
            }
        }
    }

    /// Moves the pointer for as long as it follows, and returns where it is left.
    async fn point_at(&mut self, index: usize) -> Result<Selection> {
        loop {
            let selection = self.scene().await?.sighting.selection;
            let key = match selection {
                Selection::Pointer { at, .. } if at != index => {
                    if at < index {
                        "Down"
                    } else {
                        "Up"
                    }
                }
                Selection::Row { at } if at != index => {
                    if at < index {
                        "Right"
                    } else {
                        "Left"
                    }
                }
                _ => return Ok(selection),
            };
            self.press(Stroke::Key, key).await?;
            if !self.watch(DRAWING, |scene| scene.sighting.selection != selection).await {
                return Ok(selection);
            }
        }
    }

    /// Some options take text where they stand, and others ask for it once they are chosen.
    async fn select_with_text(&mut self, text: &str) -> Result<()> {
        let takes_pastes = self.scene().await?.snapshot.state.modes.bracketed_paste;
        let has_shown = takes_pastes && self.type_text(text, AnswerStep::TextAtOption).await?;
        self.finish_option(text, has_shown).await
    }

    /// Chooses the option that is pointed at, and gives it the text unless it already shows it.
    async fn finish_option(&mut self, text: &str, has_shown: bool) -> Result<()> {
        if has_shown {
            return self.settle("Enter").await;
        }
        self.close_with(self.part(AnswerStep::Option), "Enter").await?;
        self.give_asked_text(text).await
    }

    async fn give_asked_text(&self, text: &str) -> Result<()> {
        let next = Self::new(self.handle, None, self.author, self.request_id).await.ok();
        if let Some(mut next) = next.filter(|next| next.question.options.is_empty())
            && next.type_text(text, AnswerStep::Text).await?
        {
            return next.settle("Enter").await;
        }
        Err(conflict("the option has been chosen, but it took no text".to_owned())
            .hint("send the text as a prompt, with `ttypool session send`"))
    }

    /// Returns whether the screen shows it.
    async fn type_text(&mut self, text: &str, step: AnswerStep) -> Result<bool> {
        loop {
            let mut scene = self.scene().await?;
            let bytes = input::paste(text.as_bytes(), &scene.snapshot.state.modes);
            let before = times_shown(text, &scene);
            if scene.write(self.part(step), self.author, bytes).await? {
                self.has_pressed = true;
                let has_shown =
                    self.watch(DRAWING / 2, |scene| times_shown(text, scene) > before).await;
                // Some take an Enter that comes at once as part of the paste.
                sleep(Duration::from_millis(scene.rules.typing.pause_ms.into())).await;
                return Ok(has_shown);
            }
        }
    }

    async fn press_all(&mut self, keys: &[String]) -> Result<()> {
        let Some((last, others)) = keys.split_last() else { return Ok(()) };
        let already_pressed = match self.resumes_after {
            Some(AnswerStep::Keys(count)) => count,
            _ => 0,
        };
        for (count, key) in (1..).zip(others).skip(already_pressed) {
            let before = self.press(self.part(AnswerStep::Keys(count)), key).await?;
            self.watch(KEY_GAP, |scene| texts(&scene.snapshot.rows) != before).await;
        }
        let before = self.press(Stroke::Answer(self.request_id.to_owned()), last).await?;
        let closes = ["enter", "return", "escape", "esc"].contains(&&*last.trim().to_lowercase());
        self.until_closed(&before, if closes { CLOSING } else { KEY_GAP }).await;
        Ok(())
    }
}
