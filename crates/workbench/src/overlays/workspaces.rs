//! Going to a workspace, or making one.

use ratatui::style::Style;
use ttypool_protocol::layout::{Change, Workspace};

use super::chooser::{Chooser, Fuzzy, ranked};
use super::{Event, Next, Overlay};
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::{Canvas, span};

#[derive(Default)]
pub struct Workspaces {
    chooser: Chooser,
}

impl Workspaces {
    /// Each name, and what there is to say of it.
    fn found(&self, bench: &Bench) -> Vec<(String, String)> {
        let query = self.chooser.query.text();
        let mut fuzzy = Fuzzy::new(query.split_whitespace());
        let describe = |workspace: &Workspace| {
            let here = if workspace.name == bench.view.workspace(&bench.layout).name {
                "here · "
            } else {
                ""
            };
            let tabs = workspace.tabs.len();
            (
                workspace.name.clone(),
                format!("{here}{tabs} tab{}", if tabs == 1 { "" } else { "s" }),
            )
        };
        let mut found = ranked(bench.layout.workspaces().iter().map(describe), |(name, _)| {
            fuzzy.score(&[name])
        });
        if !query.trim().is_empty() && found.iter().all(|(name, _)| name != query.trim()) {
            found.push((query.trim().to_owned(), "new".to_owned()));
        }
        found
    }
}

impl Overlay for Workspaces {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::List]
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
        vec![(Action::Accept, "go"), (Action::Cancel, "close")]
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        let (found, theme) = (self.found(bench), &bench.settings.theme);
        let area = canvas.popup(50, 12, "Workspaces", &bench.settings);
        let area = self.chooser.draw_query(canvas, area, "a name, or a new one", theme);
        self.chooser.draw_rows(canvas, area, found.len(), theme, |canvas, area, index| {
            canvas.text_and(
                area,
                [span(&found[index].0, Style::new())],
                vec![span(&found[index].1, theme.faint)],
            );
        });
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        match (self.chooser.take(event), self.found(bench).into_iter().nth(self.chooser.selected)) {
            (Some(Action::Accept), Some((name, _))) => bench.arrange(Change::Workspace { name }),
            (Some(Action::Cancel), _) => {}
            _ => return Next::Stay,
        }
        Next::Close
    }
}
