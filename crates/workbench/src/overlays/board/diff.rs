//! A worktree's diff, to scroll through.

use ratatui::style::Style;
use ttypool_protocol::layout::Side;

use crate::canvas::{Canvas, span};
use crate::commands::{Action, KeyContext};
use crate::overlays::list::SelectList;
use crate::overlays::{Event, Next, Overlay};
use crate::state::Workbench;

pub struct DiffReader {
    title: String,
    lines: Vec<String>,
    list: SelectList,
}

impl DiffReader {
    pub fn new(title: String, text: &str) -> Self {
        let lines =
            text.lines().map(|line| line[..line.floor_char_boundary(1000)].replace('\t', "    "));
        Self { title, lines: lines.collect(), list: SelectList::default() }
    }
}

impl Overlay for DiffReader {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Board, KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Go(Side::Down), "down"),
            (Action::PageDown, "a page down"),
            (Action::Cancel, "close"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let area = canvas.popup(u16::MAX, u16::MAX, &self.title, &workbench.settings);
        let theme = &workbench.settings.theme;
        self.list.draw_rows(canvas, area, self.lines.len(), theme, |canvas, row, index| {
            let style = match self.lines[index].bytes().next() {
                Some(b'+') => theme.ai,
                Some(b'-') => theme.failed,
                Some(b' ') => Style::new(),
                _ => theme.faint,
            };
            canvas.text(row, [span(&self.lines[index], style)]);
        });
    }

    fn take(&mut self, event: Event, _: &mut Workbench) -> Next {
        match self.list.navigate(event) {
            Some(Event::Action(Action::Cancel)) => Next::Close,
            _ => Next::Stay,
        }
    }
}
