//! The list in which the person goes to a workspace or makes one.

use ratatui::style::Style;
use ttypool_protocol::layout::{Change, Workspace};

use super::list::{Fuzzy, SelectList, ranked};
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, span};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

#[derive(Default)]
pub struct Workspaces {
    list: SelectList,
}

impl Workspaces {
    /// Returns the name and description of each workspace that matches the query.
    fn found(&self, workbench: &Workbench) -> Vec<(String, String)> {
        let query = self.list.query.text();
        let mut fuzzy = Fuzzy::new(query.split_whitespace());
        let describe = |workspace: &Workspace| {
            let here = if workspace.name == workbench.view.workspace(&workbench.layout).name {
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
        let mut found = ranked(workbench.layout.workspaces().iter().map(describe), |(name, _)| {
            fuzzy.score(&[name])
        });
        if !query.trim().is_empty() && found.iter().all(|(name, _)| name != query.trim()) {
            found.push((query.trim().to_owned(), "new".to_owned()));
        }
        found
    }
}

impl Overlay for Workspaces {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![(Action::Accept, "go"), (Action::Cancel, "close")]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let found = self.found(workbench);
        let theme = &workbench.settings.theme;
        let area = canvas.popup(50, 12, "Workspaces", &workbench.settings);
        let area = self.list.draw_query(canvas, area, "a name, or a new one", theme);
        self.list.draw_rows(canvas, area, found.len(), theme, |canvas, area, index| {
            canvas.text_and(
                area,
                [span(&found[index].0, Style::new())],
                vec![span(&found[index].1, theme.faint)],
            );
        });
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        match (self.list.take(event), self.found(workbench).into_iter().nth(self.list.selected)) {
            (Some(Action::Accept), Some((name, _))) => {
                workbench.arrange(Change::Workspace { name })
            }
            (Some(Action::Cancel), _) => {}
            _ => return Next::Stay,
        }
        Next::Close
    }
}
