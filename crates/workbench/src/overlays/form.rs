//! A form with fields to fill in. It stays open and keeps what was typed until its request has
//! succeeded.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{Paragraph, Wrap};
use ttypool_client::Client;
use ttypool_protocol::Result;
use ttypool_screen::keys::KeyCode;

use super::directories::Directories;
use super::field::Field;
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, ClickTarget, after, below, row, span};
use crate::commands::{Action, KeyContext, Way};
use crate::state::Workbench;

const ROWS_OF_PROMPT: usize = 5;
const ROWS_OF_SUGGESTIONS: usize = 4;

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
    directories: Option<Directories>,
}

impl Input {
    pub fn text(label: &'static str, text: &str, placeholder: &'static str) -> Self {
        Self {
            label,
            placeholder,
            field: Field::new(text),
            choices: Vec::new(),
            chosen: 0,
            directories: None,
        }
    }

    pub fn lines(label: &'static str, placeholder: &'static str) -> Self {
        Self { field: Field::of_lines(), ..Self::text(label, "", placeholder) }
    }

    pub fn directory(label: &'static str, text: &str, directories: Directories) -> Self {
        Self {
            directories: Some(directories),
            ..Self::text(label, text, "a path, or a part of a recent one")
        }
    }

    fn rows(&self) -> usize {
        if self.field.has_lines() { ROWS_OF_PROMPT } else { 1 }
    }

    /// Completes a directory, and returns false if there is nothing to complete.
    fn complete(&mut self) -> bool {
        let Some(directories) = &mut self.directories else { return false };
        let Some(whole) = directories.complete(&self.field.text()) else { return false };
        directories.look_for(&whole);
        self.field = Field::new(&whole);
        true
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
            match (event, self.field.take(event), &mut self.directories) {
                (_, true, Some(directories)) => directories.look_for(&self.field.text()),
                (Event::Action(Action::Suggestion(way)), _, Some(directories)) => {
                    directories.take(*way).inspect(|path| self.field = Field::new(path));
                }
                _ => {}
            }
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
        let input = &self.inputs[self.focused];
        let mut hints = Vec::new();
        hints
            .extend((self.inputs.len() > 1).then_some((Action::Field(Way::Forward), "next field")));
        hints.extend(
            input.directories.as_ref().map(|_| (Action::Suggestion(Way::Forward), "suggestion")),
        );
        hints.extend(input.field.has_lines().then_some((Action::NewLine, "new line")));
        hints.extend([(Action::Accept, "submit"), (Action::Cancel, "cancel")]);
        hints
    }

    fn has_unsent_text(&self) -> bool {
        true
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let theme = &workbench.settings.theme;
        let preface_rows = usize::from(!self.preface.is_empty());
        let has_suggestions = self.inputs.iter().any(|input| input.directories.is_some());
        let foot_rows = if has_suggestions { ROWS_OF_SUGGESTIONS } else { 2 };
        let height =
            preface_rows + self.inputs.iter().map(Input::rows).sum::<usize>() + foot_rows + 3;
        let inside = canvas.popup(84, height as u16, &self.title, &workbench.settings);
        canvas.text(row(inside, 1), [span(&self.preface, Style::new())]);
        let mut area = below(inside, preface_rows + 1);
        let label_width =
            self.inputs.iter().map(|input| input.label.len() as u16 + 2).max().unwrap_or(0);
        // In a low window the first fields make room for the focused one, and for an error below it.
        let fits = |first: &usize| {
            self.inputs[*first..=self.focused].iter().map(Input::rows).sum::<usize>()
                < usize::from(area.height)
        };
        let first = (0..self.focused).find(fits).unwrap_or(self.focused);
        for (index, input) in self.inputs.iter_mut().enumerate().skip(first) {
            let line = Rect { height: area.height.min(input.rows() as u16), ..area };
            area = below(area, input.rows());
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
        if let Some(problem) = &self.problem {
            let last_row = below(inside, usize::from(inside.height).saturating_sub(1));
            let foot = if area.is_empty() { last_row } else { area };
            canvas.clear(foot);
            canvas.widget(
                foot,
                Paragraph::new(span(problem, theme.failed)).wrap(Wrap { trim: true }),
            );
        } else if let Some(Directories { found, taken, .. }) =
            &self.inputs[self.focused].directories
        {
            let first = taken.map_or(0, |taken| (taken + 1).saturating_sub(area.height.into()));
            for (index, path) in found.iter().enumerate().skip(first).take(area.height.into()) {
                let style = if Some(index) == *taken { theme.selected } else { theme.faint };
                canvas.text(after(row(area, index - first), label_width), [span(path, style)]);
            }
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let near = |way: Way| way.around(self.focused, self.inputs.len()).next().unwrap_or(0);
        let [next, previous] = [Way::Forward, Way::Backward].map(near);
        let input = &mut self.inputs[self.focused];
        match event {
            Event::Action(Action::Cancel) => return Next::Close,
            _ if self.is_sent => {}
            Event::Action(Action::Field(Way::Forward)) if input.complete() => self.problem = None,
            Event::Action(Action::Field(Way::Forward)) => self.focused = next,
            Event::Action(Action::Field(Way::Backward)) => self.focused = previous,
            Event::Action(Action::Go(side)) if input.field.step(side) => {}
            Event::Action(Action::Go(side)) => {
                self.focused = if side.is_start() { previous } else { next }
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
            _ => {
                input.take(&event);
                self.problem = None;
            }
        }
        Next::Stay
    }
}
