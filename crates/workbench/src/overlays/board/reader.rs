//! A worktree's diff, to scroll through.

use ratatui::style::Style;
use ttypool_protocol::layout::Side;

use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::{Canvas, span};
use crate::overlays::chooser::Chooser;
use crate::overlays::{Event, Next, Overlay};

pub struct Reader {
    title: String,
    lines: Vec<String>,
    chooser: Chooser,
}

impl Reader {
    pub fn new(title: String, text: &str) -> Self {
        let lines =
            text.lines().map(|line| line[..line.floor_char_boundary(1000)].replace('\t', "    "));
        Self { title, lines: lines.collect(), chooser: Chooser::default() }
    }
}

impl Overlay for Reader {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::Board, Scene::List]
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Go(Side::Down), "down"),
            (Action::PageDown, "a page down"),
            (Action::Cancel, "close"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        let (area, theme) =
            (canvas.popup(u16::MAX, u16::MAX, &self.title, &bench.settings), &bench.settings.theme);
        self.chooser.draw_rows(canvas, area, self.lines.len(), theme, |canvas, row, index| {
            let style = match self.lines[index].bytes().next() {
                Some(b'+') => theme.ai,
                Some(b'-') => theme.failed,
                Some(b' ') => Style::new(),
                _ => theme.faint,
            };
            canvas.text(row, [span(&self.lines[index], style)]);
        });
    }

    fn take(&mut self, event: Event, _: &mut Bench) -> Next {
        match self.chooser.navigate(event) {
            Some(Event::Action(Action::Cancel)) => Next::Close,
            _ => Next::Stay,
        }
    }
}
