//! Draws the page that is shown while no pane is open.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::canvas::{Canvas, ClickTarget, after, below, row, span};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

const WIDTH: u16 = 56;

pub fn draw(canvas: &mut Canvas, workbench: &Workbench) {
    let settings = &workbench.settings;
    let theme = &workbench.settings.theme;
    let count = workbench.pool.tiles.len();
    let offers = [
        (workbench.pool.lost() > 0, Action::Restore, "restore what the reboot ended"),
        (workbench.pool.inbox_count() > 0, Action::Inbox, "answer what is waiting for you"),
        (count > 0, Action::Picker, "open a terminal from the pool"),
        (true, Action::NewTab, "start a shell"),
        (true, Action::Create, "start an agent or a command"),
        (true, Action::Help, "see every key"),
        (true, Action::Detach, "leave; everything keeps running"),
    ];
    let keyed = offers.iter().filter(|offer| offer.0).filter_map(|(_, action, label)| {
        Some((
            vec![
                span(
                    &format!("  {:<3}", settings.keymap.hint(&[KeyContext::Prefix], *action)?),
                    theme.key,
                ),
                (*label).into(),
            ],
            Some(*action),
        ))
    });
    let plain = |text: &str, style| (vec![span(text, style)], None);
    let heading =
        if count == 0 { "The pool is empty. Press:" } else { "No pane is open here. Press:" };
    let mut lines = vec![plain(heading, theme.accent), plain("", Style::new())];
    lines.extend(keyed);
    let prefix = format!("Once a pane is open, press {} before these keys.", settings.prefix);
    let notes = [
        "",
        &prefix,
        "",
        "From any shell, or for your agents:",
        "  ttypool new --name tests -- cargo test",
        "  ttypool setup",
    ];
    lines.extend(notes.map(|text| plain(text, theme.faint)));

    let room = canvas.tab_area;
    let area = below(
        after(room, room.width.saturating_sub(WIDTH) / 2),
        usize::from(room.height).saturating_sub(lines.len()) / 3,
    );
    for (index, (spans, action)) in lines.into_iter().enumerate() {
        let line = Rect { width: area.width.min(WIDTH), ..row(area, index) };
        canvas.text(line, spans);
        canvas.click_targets.extend(action.map(|action| (line, ClickTarget::Action(action))));
    }
}
