//! A question to the person, before something that cannot be taken back.

use ratatui::style::Style;
use ratatui::widgets::{Paragraph, Wrap};

use super::{Event, Next, Overlay};
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::{Canvas, below, span};

const WIDTH: u16 = 60;

type Deed = Box<dyn FnOnce(&mut Bench)>;

struct Confirm {
    question: String,
    deed: Option<Deed>,
}

pub fn ask(bench: &mut Bench, question: String, deed: impl FnOnce(&mut Bench) + 'static) {
    bench.open(Confirm { question, deed: Some(Box::new(deed)) });
}

impl Overlay for Confirm {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::Confirm]
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
        vec![(Action::Accept, "yes"), (Action::Cancel, "no")]
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        let key = |action| bench.settings.keymap.hint(self.scenes(), action).unwrap_or_default();
        let text = span(
            &format!("{} ({}/{})", self.question, key(Action::Accept), key(Action::Cancel)),
            Style::new(),
        );
        let rows = (text.width() / usize::from(WIDTH - 12) + 1).min(100) as u16;
        let area = canvas.popup(WIDTH, rows + 4, "Confirm", &bench.settings);
        canvas.widget(below(area, 1), Paragraph::new(text).wrap(Wrap { trim: true }));
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        match event {
            Event::Action(Action::Accept) => {
                self.deed.take().into_iter().for_each(|deed| deed(bench))
            }
            Event::Action(Action::Cancel) => {}
            _ => return Next::Stay,
        }
        Next::Close
    }
}
