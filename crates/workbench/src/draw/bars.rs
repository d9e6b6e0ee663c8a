//! The tabs above, the hints below, and the toast.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Canvas, Hit, after, row, span};
use crate::attention::Tone;
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::input::Mode;
use ttypool_protocol::layout::Side;

const MAX_TAB_NAME_CHARS: usize = 20;

/// Draws something to click on, and returns the room after it.
fn button(canvas: &mut Canvas, area: Rect, spans: &[(&str, Style)], hit: Hit) -> Rect {
    let rest = canvas.text(area, spans.iter().map(|(text, style)| span(text, *style)));
    canvas.hits.push((Rect { width: area.width - rest.width, ..area }, hit));
    rest
}

pub fn tabs(canvas: &mut Canvas, area: Rect, bench: &Bench) {
    let (theme, workspace) = (&bench.settings.theme, bench.view.workspace(&bench.layout));
    canvas.fill(area, " ", theme.bar);
    let notice = match (&bench.pool.outage, bench.pool.inbox_count()) {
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
        button(canvas, after(area, room.width), &[(&text, style)], Hit::Action(Action::Inbox));
    }
    room = button(
        canvas,
        room,
        &[(&format!(" {} ", workspace.name), theme.accent)],
        Hit::Action(Action::Workspaces),
    );
    let active = bench.view.tab_index(workspace);
    let labels = workspace.tabs.iter().enumerate().map(|(index, tab)| {
        let tab = bench.view.viewed(tab);
        let name = if tab.name.is_empty() { bench.pool.name(tab.focus) } else { tab.name };
        let needs = |(target, _): &(&str, _)| {
            bench.pool.tiles.get(*target).is_some_and(|tile| tile.need.is_some())
        };
        let mark =
            if tab.root.places().iter().any(needs) { bench.settings.glyphs.waiting } else { "" };
        let name: String = name.chars().take(MAX_TAB_NAME_CHARS).collect();
        format!(" {} ", format!("{} {name} {mark}", index + 1).trim_end())
    });
    let labels: Vec<_> = labels.collect();
    let width_from = |first: usize| {
        labels[first..=active]
            .iter()
            .map(|label| ttypool_screen::cluster::width(label))
            .sum::<usize>()
    };
    let first =
        (0..active).find(|first| width_from(*first) <= usize::from(room.width)).unwrap_or(active);
    for (index, label) in labels.iter().enumerate().skip(first) {
        let style = if index == active { theme.selected } else { Style::new() };
        room = button(canvas, room, &[(label, style)], Hit::Action(Action::Nth(index)));
    }
    if room.width >= 3 {
        button(canvas, room, &[(" + ", theme.key)], Hit::Action(Action::Create));
    }
}

fn main_hints(bench: &Bench) -> Vec<(Action, &'static str)> {
    let mut hints = Vec::new();
    hints.extend((bench.pool.lost() > 0).then_some((Action::Restore, "restore")));
    hints.extend((!bench.pool.needy().is_empty()).then_some((Action::Attend, "next waiting")));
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

/// The last two hints say how to get out or get help, so others go first for lack of room.
pub fn hints(canvas: &mut Canvas, area: Rect, bench: &Bench) {
    let (settings, theme) = (&bench.settings, &bench.settings.theme);
    canvas.fill(area, " ", theme.bar);
    let is_prefixed = bench.typing.mode == Mode::Prefixed;
    let overlay = bench.overlays.last().filter(|_| !is_prefixed);
    let problem = bench
        .pool
        .outage
        .as_ref()
        .filter(|cause| !cause.is_empty())
        .or(bench.config_problem.as_ref());
    if let Some(problem) = problem.filter(|_| overlay.is_none() && !is_prefixed) {
        canvas.text(after(area, 1), [span(problem, theme.failed)]);
        return;
    }
    let (scenes, hints) = overlay.map_or_else(
        || (&[Scene::Prefix][..], main_hints(bench)),
        |overlay| (overlay.scenes(), overlay.hints(bench)),
    );
    let mut room = after(area, 1);
    if overlay.is_none() {
        let (prefix, style) =
            (settings.prefix.to_string(), if is_prefixed { theme.selected } else { theme.accent });
        room = canvas.text(room, [span(&prefix, style), span(" then  ", Style::new())]);
    }
    let keyed = |(action, label)| {
        Some((settings.keymap.hint(scenes, action)?, format!(" {label}  "), action))
    };
    let mut hints: Vec<_> = hints.into_iter().filter_map(keyed).collect();
    let width = |hints: &[(String, String, Action)]| {
        hints.iter().map(|(key, label, _)| key.len() + label.len()).sum::<usize>()
    };
    while width(&hints) > usize::from(room.width) + 2 && !hints.is_empty() {
        hints.remove(hints.len().saturating_sub(3));
    }
    for (key, label, action) in hints {
        let hit = if overlay.is_some() { Hit::OverlayAction(action) } else { Hit::Action(action) };
        room = after(
            button(canvas, room, &[(&key, theme.key), (label.trim_end(), Style::new())], hit),
            2,
        );
    }
}

pub fn toast(canvas: &mut Canvas, bench: &Bench) {
    let (Some(toast), settings) = (&bench.attention.toast, &bench.settings) else { return };
    let style = match toast.tone {
        Tone::Plain => settings.theme.selected,
        Tone::Waiting => settings.theme.waiting,
        Tone::Failed => settings.theme.failed.reversed(),
    };
    let key =
        settings.keymap.hint(&[Scene::Prefix], Action::Attend).filter(|_| toast.target.is_some());
    let text = span(&format!(" {} ", toast.text), style);
    let way = key.map(|key| span(&format!("({} {key}) ", settings.prefix), style));
    let line = row(canvas.body, usize::from(canvas.body.height).saturating_sub(1));
    let width = text.width() + way.as_ref().map_or(0, |way| way.width() + 1);
    let area = after(line, usize::from(line.width).saturating_sub(width) as u16);
    canvas.cover(area, toast.target.clone().map_or(Hit::Sidebar, Hit::Show));
    canvas.fill(area, " ", style);
    canvas.text_and(area, [text], way.into_iter().collect());
}
