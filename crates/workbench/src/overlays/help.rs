//! The help page, which lists every key as it is bound now.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use ttypool_protocol::layout::Side;

use super::{Event, Next, Overlay, Pointer};
use crate::canvas::{Canvas, after, row, span};
use crate::commands::{Action, KeyContext};
use crate::settings::Settings;
use crate::state::Workbench;

const COLUMN: u16 = 58;

#[derive(Default)]
pub struct Help {
    offset: usize,
    page: isize,
}

fn lines(settings: &Settings) -> Vec<Vec<Span<'static>>> {
    let Settings { keymap, theme, glyphs, prefix, copy_contexts, .. } = settings;
    let line = |keys: &str, about: &str| {
        vec![span(&format!("{keys:<14} "), theme.key), span(about, Style::new())]
    };
    let mut lines = Vec::new();
    for (context, _, heading) in KeyContext::ALL {
        if matches!(context, KeyContext::Copy | KeyContext::CopyEmacs)
            && !copy_contexts.contains(&context)
        {
            continue;
        }
        let commands = settings.commands(context).into_iter();
        let keyed = commands.map(|(action, _, about)| (keymap.spelled(context, action), about));
        let mut own: Vec<_> = keyed
            .filter(|(keys, _)| !keys.is_empty())
            .map(|(keys, about)| line(&keys, &about))
            .collect();
        let heading = heading.replace("the prefix", &prefix.to_string());
        own.extend(
            (context == KeyContext::Prefix)
                .then(|| line(&prefix.to_string(), "Send that key to the program")),
        );
        if !own.is_empty() {
            lines.extend(
                [vec![span(&heading, theme.accent)]].into_iter().chain(own).chain([Vec::new()]),
            );
        }
    }
    lines.push(vec![span("Marks", theme.accent)]);
    lines.extend([
        line(glyphs.waiting, "Needs input"),
        line(
            &format!("{} {}", glyphs.running, glyphs.idle),
            "Running; idle, or a shell at its prompt",
        ),
        line(&format!("{} {}", glyphs.done, glyphs.failed), "Ended well; failed or lost"),
        line(glyphs.unseen, "Not seen since it finished"),
        line(&format!("[{}]", glyphs.ai), "Opened by an agent"),
        line(&format!("[{}]", glyphs.held), "Disconnected from agents"),
    ]);
    lines
}

impl Overlay for Help {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Sidebar, KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![(Action::PageDown, "more"), (Action::PageUp, "back"), (Action::Cancel, "close")]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let lines = lines(&workbench.settings);
        let area = canvas.popup(u16::MAX, u16::MAX, "Help", &workbench.settings);
        let height = usize::from(area.height).max(1);
        let columns = (area.width / COLUMN).max(1);
        self.page = (height * usize::from(columns)).cast_signed();
        self.offset = self.offset.min(lines.len().saturating_add_signed(-self.page));
        for (index, spans) in
            lines.into_iter().skip(self.offset).take(self.page.unsigned_abs()).enumerate()
        {
            let line =
                row(after(area, (index / height) as u16 * (area.width / columns)), index % height);
            canvas.text(Rect { width: area.width / columns, ..line }, spans);
        }
    }

    fn take(&mut self, event: Event, _: &mut Workbench) -> Next {
        self.offset = self.offset.saturating_add_signed(match event {
            Event::Action(Action::Go(Side::Up)) => -1,
            Event::Action(Action::Go(_)) => 1,
            Event::Action(Action::PageUp) => -self.page,
            Event::Action(Action::PageDown) => self.page,
            Event::Key(key) if key.text() == Some(' ') => self.page,
            Event::Mouse(Pointer::Wheel(lines), _) => lines as isize,
            Event::Action(_) => return Next::Close,
            _ => 0,
        });
        Next::Stay
    }
}
