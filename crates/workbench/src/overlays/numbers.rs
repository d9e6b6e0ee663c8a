//! Shows a number on each pane of the tab, and goes to the one whose number is pressed.

use ratatui::layout::{Constraint, Rect};
use ratatui::style::Style;

use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, ClickTarget, row, span};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

pub struct Numbers;

/// Returns each pane in sight with its key. Letters follow the digits.
fn labelled(canvas: &Canvas, workbench: &Workbench) -> Vec<(char, String, Rect)> {
    let keys = ('0'..='9').chain('a'..='z').skip(workbench.settings.first_tab_number());
    keys.zip(&canvas.panes).map(|(key, pane)| (key, pane.target.clone(), pane.area)).collect()
}

impl Overlay for Numbers {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![(Action::Cancel, "stay here, or press a pane's number")]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        for (key, target, area) in labelled(canvas, workbench) {
            let label = area.centered(Constraint::Length(7), Constraint::Length(3));
            canvas.cover(label, ClickTarget::Show(target));
            canvas.text(
                row(label, usize::from(label.height / 2)),
                [span(&format!("  [{key}]"), Style::new())],
            );
            canvas.highlight(label, workbench.settings.theme.waiting);
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        if let Event::Key(pressed) = event {
            let mut panes = labelled(&workbench.canvas, workbench).into_iter();
            if let Some((_, target, _)) = panes.find(|(key, ..)| Some(*key) == pressed.text()) {
                workbench.go_to(&target);
            }
        }
        Next::Close
    }
}
