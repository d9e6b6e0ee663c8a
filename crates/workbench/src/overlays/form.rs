//! A form with fields to fill in. It stays open and keeps what was typed until its request has
//! succeeded.

use ratatui::style::Style;
use ratatui::widgets::{Paragraph, Wrap};
use ttypool_client::Client;
use ttypool_protocol::Result;
use ttypool_protocol::layout::Side;
use ttypool_screen::keys::KeyCode;

use super::field::Field;
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, ClickTarget, after, below, row, span};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

pub struct Form {
    title: String,
    /// A line to show above the fields.
    pub preface: String,
    inputs: Vec<Input>,
    focused: usize,
    problem: Option<String>,
    is_sent: bool,
    submit: Box<Submit>,
}

/// What Enter does. It gets each input's text, and either finishes at once or calls [`Form::send`].
type Submit = dyn Fn(&[String], &mut Workbench) -> Result<Next>;

pub struct Input {
    label: &'static str,
    placeholder: &'static str,
    field: Field,
    /// The values to choose from, each with a description. If there are none, the input is free
    /// text.
    choices: Vec<(String, String)>,
    chosen: usize,
}

impl Input {
    pub fn text(label: &'static str, text: &str, placeholder: &'static str) -> Self {
        Self { label, placeholder, field: Field::new(text), choices: Vec::new(), chosen: 0 }
    }

    pub fn choice(label: &'static str, choices: Vec<(String, String)>) -> Self {
        Self { choices, ..Self::text(label, "", "") }
    }

    fn value(&self) -> String {
        self.choices.get(self.chosen).map_or_else(|| self.field.text(), |(name, _)| name.clone())
    }

    /// Left and Right step through the choices, and a letter goes to the next that starts with it.
    fn take(&mut self, event: &Event) {
        let (Event::Key(key), count @ 1..) = (event, self.choices.len()) else {
            self.field.take(event);
            return;
        };
        let mut others = (1..=count).map(|step| (self.chosen + step) % count);
        let next = match key.code {
            KeyCode::Letter('C') | KeyCode::Char(' ') => others.next(),
            KeyCode::Letter('D') => Some((self.chosen + count - 1) % count),
            KeyCode::Char(letter) => {
                others.find(|index| self.choices[*index].0.starts_with(letter))
            }
            _ => None,
        };
        self.chosen = next.unwrap_or(self.chosen);
    }
}

impl Form {
    pub fn new(
        title: &str,
        inputs: Vec<Input>,
        submit: impl Fn(&[String], &mut Workbench) -> Result<Next> + 'static,
    ) -> Self {
        let title = title.to_owned();
        let submit = Box::new(submit);
        Self {
            title,
            preface: String::new(),
            inputs,
            focused: 0,
            problem: None,
            is_sent: false,
            submit,
        }
    }

    /// Runs the form's request. The form closes if it succeeds, and otherwise shows the error.
    pub fn send<T: Send + 'static>(
        workbench: &mut Workbench,
        work: impl FnOnce(&Client) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Workbench, T) + Send + 'static,
    ) -> Result<Next> {
        workbench.work_before_keys(work, |workbench, result| {
            let mut problem = result.as_ref().err().map(|error| error.message.clone());
            workbench.with_overlay(|form: &mut Self, _| {
                if !std::mem::take(&mut form.is_sent) {
                    return Next::Stay;
                }
                form.problem = problem.take();
                if form.problem.is_some() { Next::Stay } else { Next::Close }
            });
            problem.inspect(|problem| workbench.show_error(problem));
            if let Ok(value) = result {
                then(workbench, value);
            }
        });
        Ok(Next::Stay)
    }
}

impl Overlay for Form {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Form]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        let next = (self.inputs.len() > 1).then_some((Action::Go(Side::Down), "next field"));
        next.into_iter().chain([(Action::Accept, "submit"), (Action::Cancel, "cancel")]).collect()
    }

    fn has_unsent_text(&self) -> bool {
        true
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let theme = &workbench.settings.theme;
        let preface_rows = usize::from(!self.preface.is_empty());
        let height = preface_rows + self.inputs.len() + 5;
        let inside = canvas.popup(84, height as u16, &self.title, &workbench.settings);
        canvas.text(row(inside, 1), [span(&self.preface, Style::new())]);
        let area = below(inside, preface_rows + 1);
        let label_width =
            self.inputs.iter().map(|input| input.label.len() as u16 + 2).max().unwrap_or(0);
        for (index, input) in self.inputs.iter_mut().enumerate() {
            let line = row(area, index);
            let is_focused = index == self.focused;
            canvas.click_targets.push((line, ClickTarget::Row(index)));
            canvas.text(
                line,
                [span(input.label, if is_focused { theme.accent } else { Style::new() })],
            );
            let room = after(line, label_width);
            match input.choices.get(input.chosen) {
                Some((name, about)) => {
                    let style = if is_focused { theme.selected } else { Style::new() };
                    canvas.text(
                        room,
                        [
                            span(&format!("← {name} →"), style),
                            span(&format!("  {about}"), theme.faint),
                        ],
                    );
                }
                None if is_focused => {
                    input.field.draw_focused(canvas, room, input.placeholder, theme.faint)
                }
                None => input.field.draw(canvas, room, input.placeholder, theme.faint),
            }
        }
        let foot = below(area, self.inputs.len());
        let problem = span(self.problem.as_deref().unwrap_or_default(), theme.failed);
        canvas.widget(foot, Paragraph::new(problem).wrap(Wrap { trim: true }));
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let count = self.inputs.len();
        match event {
            Event::Action(Action::Cancel) => return Next::Close,
            _ if self.is_sent => {}
            Event::Action(Action::Go(side)) => {
                self.focused = (self.focused + if side.is_start() { count - 1 } else { 1 }) % count
            }
            Event::Click(index) => self.focused = index,
            Event::Action(Action::Accept) => {
                match (self.submit)(
                    &self.inputs.iter().map(Input::value).collect::<Vec<_>>(),
                    workbench,
                ) {
                    Ok(Next::Close) => return Next::Close,
                    Ok(Next::Stay) => {
                        self.is_sent = true;
                        self.problem = None;
                    }
                    Err(error) => self.problem = Some(error.message),
                }
            }
            _ => self.inputs[self.focused].take(&event),
        }
        Next::Stay
    }
}
