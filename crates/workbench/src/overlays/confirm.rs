//! A question to the person, before something that cannot be taken back.

use ratatui::style::Style;
use ratatui::widgets::{Paragraph, Wrap};

use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, below, span};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

const WIDTH: u16 = 60;

type Callback = Box<dyn FnOnce(&mut Workbench)>;

struct Confirm {
    question: String,
    callback: Option<Callback>,
}

pub fn ask(
    workbench: &mut Workbench,
    question: String,
    callback: impl FnOnce(&mut Workbench) + 'static,
) {
    workbench.open(Confirm { question, callback: Some(Box::new(callback)) });
}

impl Overlay for Confirm {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Confirm]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![(Action::Accept, "yes"), (Action::Cancel, "no")]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let key =
            |action| workbench.settings.keymap.hint(self.contexts(), action).unwrap_or_default();
        let text = span(
            &format!("{} ({}/{})", self.question, key(Action::Accept), key(Action::Cancel)),
            Style::new(),
        );
        let rows = (text.width() / usize::from(WIDTH - 12) + 1).min(100) as u16;
        let area = canvas.popup(WIDTH, rows + 4, "Confirm", &workbench.settings);
        canvas.widget(below(area, 1), Paragraph::new(text).wrap(Wrap { trim: true }));
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        match event {
            Event::Action(Action::Accept) => {
                self.callback.take().into_iter().for_each(|callback| callback(workbench))
            }
            Event::Action(Action::Cancel) => {}
            _ => return Next::Stay,
        }
        Next::Close
    }
}
