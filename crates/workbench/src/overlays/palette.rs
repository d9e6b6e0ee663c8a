//! The command palette, which finds a command by its description.

use ratatui::style::Style;

use super::list::{Fuzzy, SelectList, ranked};
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, span};
use crate::commands::{Action, KeyContext};
use crate::settings::Settings;
use crate::state::Workbench;

#[derive(Default)]
pub struct Palette {
    list: SelectList,
}

impl Palette {
    /// Returns each command that matches the query, with its description.
    fn found(&self, settings: &Settings) -> Vec<(Action, String)> {
        let mut fuzzy = Fuzzy::new(self.list.query.text().split_whitespace());
        let mut commands = settings.commands(KeyContext::Prefix);
        commands.retain(|(action, ..)| !matches!(action, Action::Nth(_) | Action::Palette));
        let found = ranked(commands, |(_, name, about)| fuzzy.score(&[about, name]));
        found.into_iter().map(|(action, _, about)| (action, about)).collect()
    }
}

impl Overlay for Palette {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![(Action::Accept, "run"), (Action::Cancel, "close")]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let found = self.found(&workbench.settings);
        let settings = &workbench.settings;
        let theme = &workbench.settings.theme;
        let area = canvas.popup(70, 20, "Commands", settings);
        let area = self.list.draw_query(canvas, area, "what do you want to do?", theme);
        self.list.draw_rows(canvas, area, found.len(), theme, |canvas, area, index| {
            let key = settings.keymap.hint(&[KeyContext::Prefix], found[index].0);
            let key = key.map(|key| span(&format!("{} {key}", settings.prefix), theme.faint));
            canvas.text_and(area, [span(&found[index].1, Style::new())], key.into_iter().collect());
        });
        self.list.draw_no_match(canvas, area, theme);
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        match (self.list.take(event), self.found(&workbench.settings).get(self.list.selected)) {
            (Some(Action::Accept), Some((action, _))) => workbench.perform(*action),
            (Some(Action::Cancel), _) => {}
            _ => return Next::Stay,
        }
        Next::Close
    }
}
