//! Every command, found by its words.

use ratatui::style::Style;

use super::chooser::{Chooser, Fuzzy, ranked};
use super::{Event, Next, Overlay};
use crate::bench::Bench;
use crate::commands::{Action, Command, Scene};
use crate::draw::{Canvas, span};

#[derive(Default)]
pub struct Palette {
    chooser: Chooser,
}

impl Palette {
    fn found(&self) -> Vec<&'static Command> {
        let mut fuzzy = Fuzzy::new(self.chooser.query.text().split_whitespace());
        let commands = Scene::Prefix
            .commands()
            .filter(|c| !matches!(c.action, Action::Nth(_) | Action::Palette));
        ranked(commands, |command| fuzzy.score(&[command.about, command.name]))
    }
}

impl Overlay for Palette {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::List]
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
        vec![(Action::Accept, "run"), (Action::Cancel, "close")]
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        let (found, settings, theme) = (self.found(), &bench.settings, &bench.settings.theme);
        let area = canvas.popup(70, 20, "Commands", settings);
        let area = self.chooser.draw_query(canvas, area, "what do you want to do?", theme);
        self.chooser.draw_rows(canvas, area, found.len(), theme, |canvas, area, index| {
            let key = settings.keymap.hint(&[Scene::Prefix], found[index].action);
            let key = key.map(|key| span(&format!("{} {key}", settings.prefix), theme.faint));
            canvas.text_and(
                area,
                [span(found[index].about, Style::new())],
                key.into_iter().collect(),
            );
        });
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        match (self.chooser.take(event), self.found().get(self.chooser.selected)) {
            (Some(Action::Accept), Some(command)) => bench.perform(command.action),
            (Some(Action::Cancel), _) => {}
            _ => return Next::Stay,
        }
        Next::Close
    }
}
