//! The panes of the tab, the floating one, and previews.

use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Block;
use ttypool_protocol::layout::{Place, Side};
use ttypool_protocol::ops::Tile;
use ttypool_protocol::screen::Size;
use ttypool_protocol::terminal::{Control, LOCAL, State};

use super::canvas::ShownPane;
use super::{Canvas, Hit, after, below, describe, row, span};
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::feeds::Feed;
use crate::pool::{is_agents, is_restorable};
use crate::window::TITLE;

const FLOAT: Place = Place { left: 0.1, top: 0.1, width: 0.8, height: 0.8 };

fn cells(place: Place, area: Rect) -> Rect {
    let [left, right] = [Side::Left, Side::Right]
        .map(|side| (place.edge(side) * f64::from(area.width)).round() as u16);
    let [top, bottom] = [Side::Up, Side::Down]
        .map(|side| (place.edge(side) * f64::from(area.height)).round() as u16);
    Rect::new(area.x + left, area.y + top, right.saturating_sub(left), bottom.saturating_sub(top))
}

pub fn draw(canvas: &mut Canvas, bench: &Bench) {
    let (theme, border) = (&bench.settings.theme, bench.settings.glyphs.border);
    for (target, place) in bench.view.tab(&bench.layout).map(|tab| tab.shown()).unwrap_or_default()
    {
        let whole = cells(place, canvas.tab_area);
        let area = after(whole, u16::from(place.left > 0.0));
        let edge = Rect { width: whole.width - area.width, ..whole };
        canvas.fill(edge, border.vertical_left, theme.border);
        canvas.hits.push((edge, Hit::Edge(target.to_owned(), Side::Left)));
        let title_rows = usize::from(area.height > 1);
        title(canvas, Rect { height: title_rows as u16, ..area }, target, bench);
        pane(canvas, below(area, title_rows), target, bench);
    }
    if let Some(target) = bench.view.shown_float(&bench.layout) {
        let area = cells(FLOAT, canvas.tab_area);
        canvas.cover(area, Hit::Show(target.to_owned()));
        let style = Style { add_modifier: Default::default(), ..theme.accent };
        canvas.widget(area, Block::bordered().border_set(border).border_style(style));
        title(canvas, row(area.inner(Margin::new(1, 0)), 0), target, bench);
        pane(canvas, area.inner(Margin::new(1, 1)), target, bench);
    }
}

/// What the person can do about a terminal in its state.
fn offer(tile: &Tile) -> Option<(Action, &'static str)> {
    match tile.item.state {
        _ if tile.is_stale => None,
        _ if is_restorable(tile) => Some((Action::Restore, "Restore")),
        _ if tile.can_resume => Some((Action::Resume, "Resume")),
        State::Exited | State::Lost => Some((Action::Restart, "Restart")),
        _ if tile.item.control == Control::User => Some((Action::Delegate, "Hand back")),
        _ => is_agents(tile).then_some((Action::Release, "Disconnect AI")),
    }
}

fn title(canvas: &mut Canvas, area: Rect, target: &str, bench: &Bench) {
    let (settings, is_focused) = (&bench.settings, bench.view.focus(&bench.layout) == Some(target));
    let line = if is_focused {
        Style { add_modifier: Default::default(), ..settings.theme.accent }
    } else {
        settings.theme.border
    };
    canvas.clear(area);
    canvas.hits.push((area, Hit::Edge(target.to_owned(), Side::Up)));
    let rule = if is_focused { "═" } else { settings.glyphs.border.horizontal_top };
    let mut spans = vec![span(rule, line), " ".into()];
    let tile = bench.pool.tiles.get(target);
    if let Some(tile) = tile {
        let standing = describe::standing(tile, settings);
        spans.extend(describe::name(
            tile,
            if is_focused { settings.theme.accent } else { Style::new().bold() },
            settings,
        ));
        if tile.is_stale || tile.item.agent.is_some() || tile.item.state != State::Running {
            spans.extend([" ".into(), span(&standing.words, standing.style)]);
            spans.extend(describe::failure_reason(tile, settings));
        }
    } else {
        spans.push(span(target, Style::new()));
    }
    let is_zoomed = bench.view.tab_of(&bench.layout, target).is_some_and(|tab| tab.is_zoomed);
    spans.extend(is_zoomed.then(|| span(" (zoomed)", settings.theme.faint)));
    let rest = canvas.text(area, spans);
    let rest = after(rest, 1);
    canvas.fill(rest, rule, line);
    let Some((action, label)) = tile.and_then(offer) else { return };
    let key = settings.keymap.hint(&[Scene::Prefix], action).filter(|_| is_focused);
    let texts = key
        .map(|key| format!(" {label}: {} {key} ", settings.prefix))
        .into_iter()
        .chain([format!(" {label} ")]);
    if let Some(text) = texts.into_iter().find(|text| text.len() + 2 <= usize::from(rest.width)) {
        let button =
            Rect { x: rest.right() - text.len() as u16 - 1, width: text.len() as u16, ..rest };
        canvas.clear(button);
        canvas.text(button, [span(&text, settings.theme.key)]);
        canvas.hits.push((
            button,
            if action == Action::Restore {
                Hit::Action(action)
            } else {
                Hit::ActionOn(action, target.to_owned())
            },
        ));
    }
}

/// The first row to show, when the screen is taller than its room.
pub fn top_row(feed: &Feed, area: Rect) -> u16 {
    let last_text = feed.rows.iter().rposition(|row| !row.text().is_empty()).unwrap_or(0) as u16;
    let cursor = feed.state.as_ref().map(|state| state.cursor).unwrap_or_default();
    let top_for = |bottom: u16| (bottom + 1).saturating_sub(area.height);
    // An agent may park its hidden cursor far below its dialog.
    match cursor.visible && feed.can_type() {
        true => top_for(last_text.max(cursor.row)).min(cursor.row),
        false => top_for(last_text),
    }
}

pub fn cursor(feed: &Feed, area: Rect, top: u16) -> Option<Position> {
    let cursor = feed
        .state
        .as_ref()
        .map(|state| state.cursor)
        .filter(|cursor| cursor.visible && feed.can_type())?;
    Some(Position::new(area.x + cursor.col, area.y + cursor.row.checked_sub(top)?))
        .filter(|at| area.contains(*at))
}

fn pane(canvas: &mut Canvas, area: Rect, target: &str, bench: &Bench) {
    canvas.hits.push((area, Hit::Pane(target.to_owned())));
    let size = Size { cols: area.width, rows: area.height }.clamped();
    let feed = screen(canvas, area, target, Some(size), bench);
    let top = feed.map_or(0, |feed| top_row(feed, area));
    if bench.view.focus(&bench.layout) == Some(target) {
        canvas.cursor = feed.and_then(|feed| cursor(feed, area, top));
    }
    canvas.panes.push(ShownPane { target: target.to_owned(), area, top, is_bare: feed.is_some() });
}

/// It neither resizes the terminal nor marks it as seen.
pub fn preview(canvas: &mut Canvas, area: Rect, target: &str, bench: &Bench) {
    screen(canvas, area, target, None, bench);
}

fn screen<'a>(
    canvas: &mut Canvas,
    area: Rect,
    target: &str,
    size: Option<Size>,
    bench: &'a Bench,
) -> Option<&'a Feed> {
    let (tile, feed) = (bench.pool.tiles.get(target), bench.feeds.get(target));
    let is_workbench = |title: &str| bench.host.is_some() && title.starts_with(TITLE);
    let titles = [
        tile.and_then(|tile| tile.item.title.as_deref()),
        feed.and_then(|feed| Some(&*feed.state.as_ref()?.title)),
    ];
    let absence = match tile {
        None if bench.typing.deadline().is_some() => Some(""),
        None if !target.starts_with(LOCAL) => Some("Waiting for its machine to answer."),
        None => Some("This terminal is not in the pool."),
        Some(tile) if bench.host.as_ref() == Some(&tile.uid) => {
            Some("This workbench runs in this terminal, so it cannot show it.")
        }
        // That one might be showing ours.
        _ if titles.into_iter().flatten().any(is_workbench) => {
            Some("Another workbench runs in this terminal.")
        }
        _ => None,
    };
    if let Some(why) = absence {
        canvas.text(after(area, 1), [span(why, bench.settings.theme.faint)]);
        return None;
    }
    let wanted = canvas.wanted.entry(target.to_owned()).or_default();
    *wanted = wanted.or(size);
    let feed = feed?;
    for (index, shown) in
        feed.rows.iter().skip(top_row(feed, area).into()).take(area.height.into()).enumerate()
    {
        canvas.output(row(area, index), &shown.content, 0..shown.content.text.len(), &shown.links);
    }
    Some(feed)
}
