//! Draws the tab bar, the hint bar and the toast.

use std::ops::RangeInclusive;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::layout::{Side, Tab};
use ttypool_protocol::text::visible;
use ttypool_screen::cluster;

use super::describe;
use crate::canvas::{Canvas, ClickTarget, after, below, row, span, wrapped_at_words};
use crate::commands::{Action, KeyContext, Way};
use crate::state::{Mode, Tone, Workbench};

/// A tab's name is cut to one of these widths.
const TAB_NAME_WIDTHS: RangeInclusive<usize> = 12..=30;
/// The room for a count of the tabs that do not fit on one side.
const MORE_WIDTH: usize = 5;
const MAX_TOAST_ROWS: usize = 4;

/// Draws something to click on, and returns the room after it.
fn button(canvas: &mut Canvas, area: Rect, spans: &[(&str, Style)], hit: ClickTarget) -> Rect {
    let rest = canvas.text(area, spans.iter().map(|(text, style)| span(text, *style)));
    canvas.click_targets.push((Rect { width: area.width - rest.width, ..area }, hit));
    rest
}

pub fn tabs(canvas: &mut Canvas, area: Rect, workbench: &Workbench) {
    let theme = &workbench.settings.theme;
    let workspace = workbench.view.workspace(&workbench.layout);
    canvas.fill(area, " ", theme.bar);
    let notice = match (&workbench.pool.outage, workbench.pool.inbox_count()) {
        (Some(_), _) => Some((" reconnecting… ".to_owned(), theme.waiting)),
        (None, 0) => None,
        (None, count) => Some((
            format!(" {count} {} you ", if count == 1 { "needs" } else { "need" }),
            theme.waiting,
        )),
    };
    let mut room = area;
    if let Some((text, style)) = notice {
        room.width = area.width.saturating_sub(text.chars().count() as u16);
        button(
            canvas,
            after(area, room.width),
            &[(&text, style)],
            ClickTarget::Action(Action::Inbox),
        );
    }
    room = button(
        canvas,
        room,
        &[(&format!(" {} ", workspace.name), theme.accent)],
        ClickTarget::Action(Action::Workspaces),
    );
    let active = workbench.view.tab_index(workspace);
    let labels = tab_labels(workbench, room.width.into());
    let widths: Vec<_> = labels.iter().map(|label| cluster::width(label)).collect();
    let width = |tabs: RangeInclusive<usize>| widths[tabs].iter().sum::<usize>();
    let is_crowded = widths.iter().sum::<usize>() > usize::from(room.width);
    let room_for_tabs =
        usize::from(room.width).saturating_sub(if is_crowded { 2 * MORE_WIDTH } else { 0 });
    let fitting = (0..active).rev().take_while(|first| width(*first..=active) <= room_for_tabs);
    let first = fitting.last().unwrap_or(active);
    let fitting =
        (active + 1..labels.len()).take_while(|last| width(first..=*last) <= room_for_tabs);
    let end = (active + 1 + fitting.count()).min(labels.len());
    let more = |canvas: &mut Canvas, room, sign: &str, hidden: &[Tab]| {
        if hidden.is_empty() {
            return room;
        }
        let is_flagged = hidden.iter().any(|tab| workbench.pool.is_flagged(tab));
        let flag = if is_flagged { workbench.settings.glyphs.waiting } else { "" };
        let text = format!("{sign}{}{flag}", hidden.len());
        button(
            canvas,
            room,
            &[(&text, if is_flagged { theme.waiting } else { theme.faint })],
            ClickTarget::Action(Action::Tabs),
        )
    };
    room = more(canvas, room, "‹", &workspace.tabs[..first]);
    for (index, label) in labels.iter().enumerate().take(end).skip(first) {
        let style = if index == active { theme.selected } else { Style::new() };
        room = button(canvas, room, &[(label, style)], ClickTarget::Action(Action::Nth(index)));
    }
    room = more(canvas, room, "›", &workspace.tabs[end..]);
    if room.width >= 3 {
        button(canvas, room, &[(" + ", theme.key)], ClickTarget::Action(Action::Create));
    }
}

/// Returns each tab's label, with the names cut as far as helps all of them to fit in `room`.
fn tab_labels(workbench: &Workbench, room: usize) -> Vec<String> {
    let tabs = &workbench.view.workspace(&workbench.layout).tabs;
    let name = |tab| describe::tab(workbench.view.viewed(tab), &workbench.pool);
    let names: Vec<_> = tabs.iter().map(name).collect();
    let widths: Vec<_> = names.iter().map(|name| cluster::width(name)).collect();
    // The number, the flag and the blanks take about five columns.
    let fits = |limit: &usize| widths.iter().map(|own| own.min(limit) + 5).sum::<usize>() <= room;
    let limit = TAB_NAME_WIDTHS.rev().find(fits).unwrap_or(*TAB_NAME_WIDTHS.start());
    let numbered = (workbench.settings.first_tab_number()..).zip(tabs.iter().zip(names));
    let label = |(number, (tab, name)): (usize, (&Tab, String))| {
        let flag =
            if workbench.pool.is_flagged(tab) { workbench.settings.glyphs.waiting } else { "" };
        format!(" {} ", format!("{number} {} {flag}", describe::shortened(&name, limit)).trim_end())
    };
    numbered.map(label).collect()
}

fn main_hints(workbench: &Workbench) -> Vec<(Action, &'static str)> {
    let mut hints = Vec::new();
    hints.extend((workbench.pool.lost() > 0).then_some((Action::Restore, "restore")));
    hints.extend(
        (!workbench.pool.needing_attention().is_empty())
            .then_some((Action::NextInInbox, "next waiting")),
    );
    hints.extend(workbench.jumps.was_called().then_some((Action::Jump(Way::Backward), "back")));
    hints.extend([
        (Action::Inbox, "inbox"),
        (Action::Create, "new"),
        (Action::Picker, "find"),
        (Action::Sidebar, "sidebar"),
        (Action::Split(Side::Right), "split"),
        (Action::Copy, "scroll"),
        (Action::Palette, "commands"),
        (Action::Detach, "detach"),
        (Action::Help, "help"),
    ]);
    hints
}

/// Draws the hint bar. The last two hints say how to leave or get help, so if room is short the
/// others are dropped first.
pub fn hints(canvas: &mut Canvas, area: Rect, workbench: &Workbench) {
    let settings = &workbench.settings;
    let theme = &workbench.settings.theme;
    canvas.fill(area, " ", theme.bar);
    let is_prefixed = workbench.typing.mode == Mode::Prefixed;
    let overlay = if is_prefixed { None } else { workbench.overlays.last() };
    let problem = workbench
        .pool
        .outage
        .as_ref()
        .filter(|cause| !cause.is_empty())
        .or(workbench.config_problem.as_ref());
    if overlay.is_none()
        && !is_prefixed
        && let Some(problem) = problem
    {
        canvas.text(after(area, 1), [span(problem, theme.failed)]);
        return;
    }
    let (contexts, hints) = overlay.map_or_else(
        || (&[KeyContext::Prefix][..], main_hints(workbench)),
        |overlay| (overlay.contexts(), overlay.hints(workbench)),
    );
    let mut room = after(area, 1);
    if overlay.is_none() {
        let prefix = settings.prefix.to_string();
        let style = if is_prefixed { theme.selected } else { theme.accent };
        room = canvas.text(room, [span(&prefix, style), span(" then  ", Style::new())]);
    }
    let keyed = |(action, label)| {
        Some((settings.keymap.hint(contexts, action)?, format!(" {label}  "), action))
    };
    let mut hints: Vec<_> = hints.into_iter().filter_map(keyed).collect();
    let width = |hints: &[(String, String, Action)]| {
        hints.iter().map(|(key, label, _)| key.len() + label.len()).sum::<usize>()
    };
    while width(&hints) > usize::from(room.width) + 2 && !hints.is_empty() {
        hints.remove(hints.len().saturating_sub(3));
    }
    for (key, label, action) in hints {
        let hit = if overlay.is_some() {
            ClickTarget::OverlayAction(action)
        } else {
            ClickTarget::Action(action)
        };
        room = after(
            button(canvas, room, &[(&key, theme.key), (label.trim_end(), Style::new())], hit),
            2,
        );
    }
}

pub fn toast(canvas: &mut Canvas, workbench: &Workbench) {
    let Some(toast) = &workbench.attention.toast else { return };
    let settings = &workbench.settings;
    let style = match toast.tone {
        Tone::Plain => settings.theme.selected,
        Tone::Waiting => settings.theme.waiting,
        Tone::Failed => settings.theme.failed.reversed(),
    };
    let key =
        toast.target.as_ref().and(settings.keymap.hint(&[KeyContext::Prefix], Action::NextInInbox));
    let key_hint = key.map(|key| span(&format!("({} {key}) ", settings.prefix), style));
    // It covers no prompt, since it takes the hint bar unless an overlay needs that.
    let has_bar = workbench.overlays.is_empty() && workbench.typing.mode != Mode::Prefixed;
    let room = if has_bar { canvas.buffer.area } else { canvas.body };
    let text = visible(&toast.text);
    // The end of an error says what to do next, so it gets more rows.
    let mut rows = wrapped_at_words(&text, room.width.saturating_sub(2));
    rows.truncate(if toast.target.is_none() { MAX_TOAST_ROWS } else { 1 });
    let hint_width = key_hint.as_ref().map_or(0, |key_hint| key_hint.width() + 1);
    let width = cluster::width(&text) + 2 + hint_width;
    let area = below(room, usize::from(room.height).saturating_sub(rows.len()));
    let area = after(area, usize::from(room.width).saturating_sub(width) as u16);
    canvas.cover(area, toast.target.clone().map_or(ClickTarget::Sidebar, ClickTarget::Show));
    canvas.fill(area, " ", style);
    for (index, bytes) in rows.iter().enumerate() {
        let end = if index + 1 == rows.len() { text.len() } else { bytes.end };
        let words = span(&format!(" {}", &text[bytes.start..end]), style);
        canvas.text_and(row(area, index), [words], Vec::from_iter(key_hint.clone()));
    }
}
