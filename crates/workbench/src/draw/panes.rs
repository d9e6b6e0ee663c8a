//! Draws the tab's panes, the floating pane and previews.

use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::Block;
use ttypool_protocol::layout::{Place, Side};
use ttypool_protocol::ops::{OutputWatch, Tile};
use ttypool_protocol::screen::Size;
use ttypool_protocol::terminal::{Control, LOCAL, State};

use super::describe;
use crate::canvas::{Canvas, ClickTarget, ShownPane, after, below, row, span};
use crate::commands::{Action, KeyContext};
use crate::pool::{is_opened_by_agent, is_restorable, is_running};
use crate::state::{LiveScreen, Workbench};
use crate::window::TITLE;

/// No pane makes its terminal smaller than this. bash crashes in one of two cells.
pub const MIN_SIZE: Size = Size { cols: 8, rows: 1 };
const FLOAT: Place = Place { left: 0.1, top: 0.1, width: 0.8, height: 0.8 };

fn cells(place: Place, area: Rect) -> Rect {
    let [left, right] = [Side::Left, Side::Right]
        .map(|side| (place.edge(side) * f64::from(area.width)).round() as u16);
    let [top, bottom] = [Side::Up, Side::Down]
        .map(|side| (place.edge(side) * f64::from(area.height)).round() as u16);
    Rect::new(area.x + left, area.y + top, right.saturating_sub(left), bottom.saturating_sub(top))
}

pub fn draw_tab(canvas: &mut Canvas, workbench: &Workbench) {
    let theme = &workbench.settings.theme;
    let border = workbench.settings.glyphs.border;
    for (target, place) in
        workbench.view.tab(&workbench.layout).map(|tab| tab.shown()).unwrap_or_default()
    {
        let whole = cells(place, canvas.tab_area);
        let area = after(whole, u16::from(place.left > 0.0));
        let edge = Rect { width: whole.width - area.width, ..whole };
        canvas.fill(edge, border.vertical_left, theme.border);
        canvas.click_targets.push((edge, ClickTarget::Edge(target.to_owned(), Side::Left)));
        let title_rows = usize::from(area.height > 1);
        title(canvas, Rect { height: title_rows as u16, ..area }, target, workbench);
        pane(canvas, below(area, title_rows), target, workbench);
    }
}

pub fn draw_float(canvas: &mut Canvas, workbench: &Workbench) {
    let theme = &workbench.settings.theme;
    let border = workbench.settings.glyphs.border;
    if let Some(target) = workbench.view.shown_float(&workbench.layout) {
        let area = cells(FLOAT, canvas.tab_area);
        canvas.cover(area, ClickTarget::Show(target.to_owned()));
        let style = Style { add_modifier: Default::default(), ..theme.accent };
        canvas.widget(area, Block::bordered().border_set(border).border_style(style));
        title(canvas, row(area.inner(Margin::new(1, 0)), 0), target, workbench);
        pane(canvas, area.inner(Margin::new(1, 1)), target, workbench);
    }
}

/// Returns the action to offer in a terminal's title, with its label.
fn offer(tile: &Tile) -> Option<(Action, &'static str)> {
    match tile.item.state {
        _ if tile.is_stale => None,
        _ if is_restorable(tile) => Some((Action::Restore, "Restore")),
        _ if tile.can_resume => Some((Action::Resume, "Resume")),
        State::Exited | State::Lost => Some((Action::Restart, "Restart")),
        _ if tile.item.control == Control::User => Some((Action::Delegate, "Hand back")),
        _ => is_opened_by_agent(tile).then_some((Action::Release, "Disconnect AI")),
    }
}

fn title(canvas: &mut Canvas, area: Rect, target: &str, workbench: &Workbench) {
    let settings = &workbench.settings;
    let is_focused = workbench.view.focus(&workbench.layout) == Some(target);
    let line = if is_focused {
        Style { add_modifier: Default::default(), ..settings.theme.accent }
    } else {
        settings.theme.border
    };
    canvas.clear(area);
    canvas.click_targets.push((area, ClickTarget::Edge(target.to_owned(), Side::Up)));
    let rule = if is_focused { "═" } else { settings.glyphs.border.horizontal_top };
    let mut spans = vec![span(rule, line), " ".into()];
    let tile = workbench.pool.tiles.get(target);
    if let Some(tile) = tile {
        let label = describe::status_label(tile, settings);
        spans.extend(describe::name(
            tile,
            if is_focused { settings.theme.accent } else { Style::new().bold() },
            settings,
        ));
        if tile.is_stale || tile.item.agent.is_some() || tile.item.state != State::Running {
            spans.extend([" ".into(), span(&label.words, label.style)]);
            spans.extend(describe::failure_reason(tile, settings));
        }
    } else {
        spans.push(span(target, Style::new()));
    }
    let is_zoomed =
        workbench.view.tab_of(&workbench.layout, target).is_some_and(|tab| tab.is_zoomed);
    let is_watched = tile.is_some_and(|tile| tile.watch != OutputWatch::default());
    let notes = [
        (workbench.typing.together.contains(target), "(typing in all)", settings.theme.waiting),
        (workbench.marked.as_deref() == Some(target), "(marked)", settings.theme.accent),
        (is_zoomed, "(zoomed)", settings.theme.faint),
        (is_watched, "(watched)", settings.theme.faint),
    ];
    let notes = notes.into_iter().filter(|note| note.0);
    spans.extend(notes.flat_map(|(_, words, style)| [" ".into(), span(words, style)]));
    // This leaves room for the offer at the title's end.
    let room = usize::from(area.width).saturating_sub(spans.iter().map(Span::width).sum());
    if let Some(doing) = tile.and_then(describe::doing).filter(|_| room >= 20) {
        spans.push(span(
            &format!(" · {}", describe::shortened(&doing, room / 2)),
            settings.theme.faint,
        ));
    }
    let rest = canvas.text(area, spans);
    let rest = after(rest, 1);
    canvas.fill(rest, rule, line);
    let is_popup = workbench.view.popup() == Some(target);
    if is_popup && tile.is_some_and(|tile| !is_running(tile)) {
        canvas.text_and(rest, [], vec![span(" Esc closes it ", settings.theme.key)]);
        return;
    }
    let Some((action, label)) = tile.and_then(offer) else { return };
    let key = if is_focused { settings.keymap.hint(&[KeyContext::Prefix], action) } else { None };
    let texts = key
        .map(|key| format!(" {label}: {} {key} ", settings.prefix))
        .into_iter()
        .chain([format!(" {label} ")]);
    if let Some(text) = texts.into_iter().find(|text| text.len() + 2 <= usize::from(rest.width)) {
        let button =
            Rect { x: rest.right() - text.len() as u16 - 1, width: text.len() as u16, ..rest };
        canvas.clear(button);
        canvas.text(button, [span(&text, settings.theme.key)]);
        canvas.click_targets.push((
            button,
            if action == Action::Restore {
                ClickTarget::Action(action)
            } else {
                ClickTarget::ActionOn(action, target.to_owned())
            },
        ));
    }
}

/// Returns the first row to show, for a screen that is taller than its pane.
pub fn top_row(screen: &LiveScreen, area: Rect) -> u16 {
    let last_text = screen.rows.iter().rposition(|row| !row.text().is_empty()).unwrap_or(0) as u16;
    let cursor = screen.state.as_ref().map(|state| state.cursor).unwrap_or_default();
    let top_for = |bottom: u16| (bottom + 1).saturating_sub(area.height);
    // An agent may park its hidden cursor far below its dialog.
    match cursor.visible && screen.can_type() {
        true => top_for(last_text.max(cursor.row)).min(cursor.row),
        false => top_for(last_text),
    }
}

pub fn cursor(screen: &LiveScreen, area: Rect, top: u16) -> Option<Position> {
    let cursor = screen
        .state
        .as_ref()
        .map(|state| state.cursor)
        .filter(|cursor| cursor.visible && screen.can_type())?;
    Some(Position::new(area.x + cursor.col, area.y + cursor.row.checked_sub(top)?))
        .filter(|at| area.contains(*at))
}

fn pane(canvas: &mut Canvas, area: Rect, target: &str, workbench: &Workbench) {
    canvas.click_targets.push((area, ClickTarget::Pane(target.to_owned())));
    let size = Size { cols: area.width.max(MIN_SIZE.cols), rows: area.height.max(MIN_SIZE.rows) }
        .clamped();
    let screen = draw_screen(canvas, area, target, Some(size), workbench);
    let top = screen.map_or(0, |screen| top_row(screen, area));
    if workbench.view.focus(&workbench.layout) == Some(target) {
        canvas.cursor = screen.and_then(|screen| cursor(screen, area, top));
    }
    canvas.panes.push(ShownPane {
        target: target.to_owned(),
        area,
        top,
        is_uncovered: screen.is_some(),
    });
}

/// Draws a terminal without resizing it or marking it as seen.
pub fn preview(canvas: &mut Canvas, area: Rect, target: &str, workbench: &Workbench) {
    draw_screen(canvas, area, target, None, workbench);
}

fn draw_screen<'a>(
    canvas: &mut Canvas,
    area: Rect,
    target: &str,
    size: Option<Size>,
    workbench: &'a Workbench,
) -> Option<&'a LiveScreen> {
    let tile = workbench.pool.tiles.get(target);
    let screen = workbench.screens.get(target);
    let is_workbench = |title: &str| workbench.host.is_some() && title.starts_with(TITLE);
    let titles = [
        tile.and_then(|tile| tile.item.title.as_deref()),
        screen.and_then(|screen| Some(&*screen.state.as_ref()?.title)),
    ];
    let absence = match tile {
        None if workbench.typing.deadline().is_some() => Some(""),
        None if !target.starts_with(LOCAL) => Some("Waiting for its machine to answer."),
        None => Some("This terminal is not in the pool."),
        Some(tile) if workbench.host.as_ref() == Some(&tile.uid) => {
            Some("This workbench runs in this terminal, so it cannot show it.")
        }
        // The other workbench might be showing this one, and the two would redraw each other for
        // ever.
        _ if titles.into_iter().flatten().any(is_workbench) => {
            Some("Another workbench runs in this terminal.")
        }
        _ => None,
    };
    if let Some(why) = absence {
        canvas.text(after(area, 1), [span(why, workbench.settings.theme.faint)]);
        return None;
    }
    let wanted = canvas.wanted.entry(target.to_owned()).or_default();
    *wanted = wanted.or(size);
    let screen = screen?;
    for (index, shown) in
        screen.rows.iter().skip(top_row(screen, area).into()).take(area.height.into()).enumerate()
    {
        canvas.output(row(area, index), &shown.content, 0..shown.content.text.len(), &shown.links);
    }
    Some(screen)
}
