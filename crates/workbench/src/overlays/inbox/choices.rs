//! The dialog in which the person answers all the questions of an agent's form.

use std::collections::BTreeSet;

use ratatui::style::Style;
use ttypool_protocol::QuestionId;
use ttypool_protocol::form::{FormAnswer, FormQuestion};
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::{Answer, Tile};
use ttypool_protocol::session::Verdict;
use ttypool_protocol::text::visible;
use ttypool_screen::keys::Key;

use super::page::wrap;
use crate::canvas::{Canvas, ClickTarget, after, row, span};
use crate::commands::{Action, KeyContext, Way};
use crate::overlays::field::Field;
use crate::overlays::{Event, Next, Overlay, Pointer};
use crate::state::Workbench;

const WIDTH: u16 = 90;
/// The columns that the mark of an option takes.
const MARK_WIDTH: u16 = 6;

pub struct Choices {
    title: String,
    /// The request, which lacks only the answers.
    answer: Answer,
    questions: Vec<Asked>,
    places: Vec<Place>,
    selected: usize,
    top: usize,
    is_sent: bool,
}

struct Asked {
    question: FormQuestion,
    chosen: BTreeSet<usize>,
    own_words: Field,
}

/// What can be selected. The numbers are those of a question and of its option, from 0.
#[derive(Clone, Copy)]
enum Place {
    Option(usize, usize),
    OwnWords(usize),
    Send,
}

enum Line {
    Heading(String),
    /// The selection's index for it, its mark, and its text.
    Place(usize, &'static str, String),
}

impl Asked {
    fn answer(&self) -> Option<FormAnswer> {
        let text = Some(self.own_words.text()).filter(|text| !text.trim().is_empty());
        let options = Vec::from_iter(self.chosen.iter().map(|index| (index + 1).to_string()));
        (text.is_some() || !options.is_empty()).then_some(FormAnswer { options, text })
    }

    fn choose(&mut self, option: usize) {
        if !self.question.multiple {
            (self.chosen, self.own_words) = ([option].into(), Field::new(""));
        } else if !self.chosen.remove(&option) {
            self.chosen.insert(option);
        }
    }

    fn mark(&self, is_chosen: bool) -> &'static str {
        [["( )", "(*)"], ["[ ]", "[x]"]][usize::from(self.question.multiple)]
            [usize::from(is_chosen)]
    }
}

impl Choices {
    pub fn new(tile: &Tile, id: &QuestionId, form: &[FormQuestion]) -> Self {
        let places = form.iter().enumerate().flat_map(|(number, question)| {
            let options = (0..question.options.len()).map(move |own| Place::Option(number, own));
            options.chain([Place::OwnWords(number)])
        });
        let asked = |question: &FormQuestion| Asked {
            question: question.clone(),
            chosen: BTreeSet::new(),
            own_words: Field::new(""),
        };
        Self {
            title: format!("Answer {}", tile.item.name),
            answer: Answer {
                target: tile.lasting_target(),
                question: Some(id.clone()),
                ..Answer::default()
            },
            questions: form.iter().map(asked).collect(),
            places: places.chain([Place::Send]).collect(),
            selected: 0,
            top: 0,
            is_sent: false,
        }
    }

    fn lines(&self, width: u16) -> Vec<Line> {
        let rows = |text: &str, width| {
            Vec::from_iter(text.lines().flat_map(|line| wrap(&visible(line), width)))
        };
        let mut lines = Vec::new();
        for (index, place) in self.places.iter().enumerate() {
            let follows_question =
                index == 0 || matches!(self.places[index - 1], Place::OwnWords(_));
            lines.extend((follows_question && index > 0).then(|| Line::Heading(String::new())));
            let (Place::Option(number, _) | Place::OwnWords(number)) = *place else {
                let label = if self.is_sent { "Sending…" } else { "Send the answers" };
                lines.push(Line::Place(index, "", label.to_owned()));
                continue;
            };
            let asked = &self.questions[number];
            if follows_question {
                lines.extend(rows(&asked.question.heading(), width).into_iter().map(Line::Heading));
            }
            let Place::Option(_, option) = *place else {
                let has_words = !asked.own_words.text().is_empty();
                lines.push(Line::Place(index, asked.mark(has_words), String::new()));
                continue;
            };
            let mut mark = asked.mark(asked.chosen.contains(&option));
            for text in
                rows(&asked.question.options[option].in_full(), width.saturating_sub(MARK_WIDTH))
            {
                lines.push(Line::Place(index, std::mem::take(&mut mark), text));
            }
        }
        lines
    }

    fn step(&mut self, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).min(self.places.len() - 1);
    }

    fn send(&mut self, workbench: &mut Workbench) {
        let Some(answers) = self.questions.iter().map(Asked::answer).collect() else {
            return workbench.show_error("each question needs an answer");
        };
        self.is_sent = true;
        workbench.calls.call(Answer { answers, ..self.answer.clone() }, |workbench, answered| {
            let result = workbench.ok_or_show_error(answered).map(|session| session.result);
            if result == Some(Verdict::Question) {
                workbench.show_error("the agent has not said that it has the answers");
            }
            workbench.with_overlay(|choices: &mut Self, _| {
                let was_sent = std::mem::take(&mut choices.is_sent);
                if was_sent && result.is_some() { Next::Close } else { Next::Stay }
            });
        });
    }

    fn accept(&mut self, workbench: &mut Workbench) {
        match self.places[self.selected] {
            Place::Option(number, option) => {
                let asked = &mut self.questions[number];
                asked.choose(option);
                if !asked.question.multiple {
                    self.selected += asked.question.options.len() - option + 1;
                }
            }
            Place::OwnWords(_) => self.step(1),
            Place::Send => self.send(workbench),
        }
    }
}

impl Overlay for Choices {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Form]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        let accept = match self.places[self.selected] {
            Place::Option(..) => "choose",
            Place::OwnWords(_) => "go on",
            Place::Send => "send",
        };
        vec![(Action::Accept, accept), (Action::Go(Side::Down), "next"), (Action::Cancel, "cancel")]
    }

    fn has_unsent_text(&self) -> bool {
        true
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let theme = &workbench.settings.theme;
        let area = canvas.popup(WIDTH, u16::MAX, &self.title, &workbench.settings);
        let (lines, height) = (self.lines(area.width), usize::from(area.height));
        let is_selected =
            |line: &Line| matches!(line, Line::Place(own, ..) if *own == self.selected);
        let first = lines.iter().position(is_selected).unwrap_or(0);
        let last = lines.iter().rposition(is_selected).unwrap_or(0);
        let heading = lines[..first].iter().rev().take_while(|own| matches!(own, Line::Heading(_)));
        self.top =
            self.top.min(first - heading.count()).max((last + 1).saturating_sub(height)).min(first);
        for (offset, line) in lines.iter().skip(self.top).take(height).enumerate() {
            let room = row(area, offset);
            let (index, mark, text) = match line {
                Line::Place(index, mark, text) => (*index, mark, text),
                Line::Heading(text) => {
                    canvas.text(room, [span(text, Style::new().bold())]);
                    continue;
                }
            };
            canvas.click_targets.push((room, ClickTarget::Row(index)));
            canvas.text(after(room, 2), [span(mark, theme.accent)]);
            let rest = after(room, MARK_WIDTH);
            match self.places[index] {
                Place::OwnWords(number) if index == self.selected => self.questions[number]
                    .own_words
                    .draw_focused(canvas, rest, "your own words", theme.faint),
                Place::OwnWords(number) => self.questions[number].own_words.draw(
                    canvas,
                    rest,
                    "your own words",
                    theme.faint,
                ),
                _ => {
                    canvas.text(rest, [span(text, Style::new())]);
                    if index == self.selected {
                        canvas.highlight(room, theme.selected);
                    }
                }
            }
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        match (event, self.places[self.selected]) {
            (Event::Action(Action::Cancel), _) => return Next::Close,
            _ if self.is_sent => {}
            (Event::Action(Action::Go(Side::Up) | Action::Field(Way::Backward)), _) => {
                self.step(-1)
            }
            (Event::Action(Action::Go(Side::Down) | Action::Field(Way::Forward)), _) => {
                self.step(1)
            }
            (Event::Mouse(Pointer::Wheel(lines), _), _) => self.step(lines.signum() as isize),
            (Event::Action(Action::Accept), _) => self.accept(workbench),
            (Event::Click(index), _) => {
                self.selected = index;
                if !matches!(self.places[index], Place::OwnWords(_)) {
                    self.accept(workbench);
                }
            }
            (event, Place::OwnWords(number)) => {
                let asked = &mut self.questions[number];
                if asked.own_words.take(&event) && !asked.question.multiple {
                    asked.chosen.clear();
                }
            }
            (Event::Key(key), Place::Option(..)) if key == Key::char(' ', 0) => {
                self.accept(workbench)
            }
            _ => {}
        }
        Next::Stay
    }
}
