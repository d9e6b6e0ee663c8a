//! Draws the dock, which is the rows at the bottom: tasks, the spinner, and the input box or a
//! dialog. The pool reads them by the rules in `crates/status/agents/agent/agent.toml`.

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Widget};
use ttypool_protocol::screen::Row;
use ttypool_protocol::text::{Style, visible};
use ttypool_screen::cluster;

use super::app::App;
use super::canvas::{self, Canvas};
use super::dialog::Dialog;
use crate::event::TodoStatus;
use crate::hooks::OWN_WORDS;
use crate::text;

/// How long the spinner shows each of its characters.
pub const SPINNER_INTERVAL: Duration = Duration::from_millis(120);
const SPINNER: [char; 8] = ['⠋', '⠙', '⠸', '⢰', '⣠', '⣄', '⡆', '⠇'];
const MAX_INPUT_ROWS: usize = 8;
const MAX_LISTED: usize = 6;

/// The cursor's row and column, or `None` if it is hidden.
type Cursor = Option<(usize, usize)>;

#[derive(Default)]
struct Parts {
    above: Vec<Line<'static>>,
    boxed: Vec<Line<'static>>,
    below: Vec<Line<'static>>,
    /// The cursor's position, counted from the start of `boxed`.
    cursor: Cursor,
}

fn safe(text: &str) -> Span<'static> {
    Span::raw(visible(text).into_owned())
}

pub fn render(app: &App, width: usize, height: usize) -> (Vec<Row>, Cursor) {
    let Parts { mut above, boxed, mut below, cursor } = match &app.dialog {
        Some(dialog) => ask(dialog, width),
        None => input(app, width, height),
    };
    // In a short window the box comes first.
    below.truncate(height.saturating_sub(boxed.len() + 2));
    above.drain(
        ..(above.len() + boxed.len() + 2 + below.len()).saturating_sub(height).min(above.len()),
    );
    let heights = [above.len(), boxed.len() + 2, below.len()].map(|rows| rows as u16);
    let mut buffer = Buffer::empty(Rect::new(0, 0, width as u16, heights.iter().sum()));
    let areas: [Rect; 3] = ratatui::layout::Layout::vertical(heights).areas(buffer.area);
    let rules = Block::new().borders(Borders::TOP | Borders::BOTTOM).border_style(Modifier::DIM);
    let widgets =
        [Paragraph::new(above), Paragraph::new(boxed).block(rules), Paragraph::new(below)];
    widgets.into_iter().zip(areas).for_each(|(widget, area)| widget.render(area, &mut buffer));
    let rows = (0..buffer.area.height).take(height).map(|y| row_of(&buffer, y)).collect();
    (rows, cursor.map(|(row, column)| (usize::from(heights[0]) + 1 + row, column)))
}

fn row_of(buffer: &Buffer, y: u16) -> Row {
    let mut row = Row::default();
    let mut x = 0;
    while let Some(cell) = buffer.cell((x, y)) {
        let mut style = match cell.fg {
            Color::Cyan => canvas::colored(canvas::CYAN),
            Color::Yellow => canvas::colored(canvas::YELLOW),
            _ => Style::default(),
        };
        for (modifier, attribute) in [(Modifier::BOLD, Style::BOLD), (Modifier::DIM, Style::DIM)] {
            style.attrs |= if cell.modifier.contains(modifier) { attribute } else { 0 };
        }
        canvas::append(&mut row, cell.symbol(), style);
        x += cluster::width(cell.symbol()).max(1) as u16;
    }
    Row { content: row.content.slice(0..row.text().len()), ..row }
}

fn input(app: &App, width: usize, height: usize) -> Parts {
    let (rows, (row, column)) =
        app.editor.view(width.saturating_sub(2).max(2), (height / 3).clamp(1, MAX_INPUT_ROWS));
    let signed = |(index, row): (usize, &String)| {
        Line::from(vec![if index == 0 { "❯ " } else { "  " }.cyan(), safe(row)])
    };
    let boxed = rows.iter().enumerate().map(signed).collect();
    Parts { above: progress(app), boxed, below: hints(app, width), cursor: Some((row, column + 2)) }
}

fn progress(app: &App) -> Vec<Line<'static>> {
    let first_open =
        app.todos.iter().position(|todo| todo.status != TodoStatus::Completed).unwrap_or(0);
    let skipped = first_open.saturating_sub(1).min(app.todos.len().saturating_sub(MAX_LISTED));
    let todos = app.todos.iter().skip(skipped).take(MAX_LISTED).map(|todo| match todo.status {
        TodoStatus::Completed => safe(&format!("  [x] {}", todo.content)).dim(),
        TodoStatus::InProgress => safe(&format!("  [~] {}", todo.content)).bold(),
        TodoStatus::Pending => safe(&format!("  [ ] {}", todo.content)),
    });
    let queued = app
        .queue
        .iter()
        .take(MAX_LISTED)
        .map(|line| safe(&format!("  queued: {}", text::headline(line, 200))).dim());
    let mut lines: Vec<_> = todos.chain(queued).map(Line::from).collect();
    if let Some((activity, since)) = &app.activity {
        let frame = SPINNER
            [(since.elapsed().as_millis() / SPINNER_INTERVAL.as_millis()) as usize % SPINNER.len()];
        let rest = format!(" {}s · esc to interrupt", since.elapsed().as_secs());
        lines.push(Line::from(vec![safe(&format!("{frame} {activity}…")).yellow(), rest.dim()]));
    }
    lines
}

fn hints(app: &App, width: usize) -> Vec<Line<'static>> {
    let completions = app.completions();
    let chosen = app.chosen.unwrap_or(0);
    if !completions.is_empty() {
        let offer = |(index, (line, about)): (usize, (String, &'static str))| {
            let name = Span::raw(format!("  {line:<10}  "));
            Line::from(vec![if index == chosen { name.cyan().bold() } else { name }, about.dim()])
        };
        let offers =
            completions.into_iter().enumerate().skip((chosen + 1).saturating_sub(MAX_LISTED));
        return offers.take(MAX_LISTED).map(offer).collect();
    }
    let Some(info) = &app.info else { return vec![Line::default()] };
    let approval = if info.asks_approval { "" } else { " · no approval" };
    let state = format!(
        "  {} · {} · {}% full{approval}",
        info.mode_name(),
        info.model,
        info.context_percent
    );
    let hint = "? for shortcuts";
    let line = match width.checked_sub(cluster::width(&state) + hint.len() + 1) {
        _ if app.may_quit => "  Press Ctrl-C again to quit".yellow(),
        _ if app.transcript.is_scrolled() => "  Scrolled up · PgDn for the end".yellow(),
        Some(gap @ 2..) => safe(&format!("{state}{}{hint}", " ".repeat(gap))).dim(),
        _ => safe(&state).dim(),
    };
    vec![line.into()]
}

fn ask(dialog: &Dialog, width: usize) -> Parts {
    let question = &dialog.question;
    let mut wrapped = Canvas::new(width);
    wrapped.write(
        &canvas::line(" ", Style::default()),
        question.text.lines().take(1).map(|line| (line, Style::default())),
    );
    let mut boxed: Vec<_> = wrapped
        .rows
        .iter()
        .take(MAX_LISTED)
        .map(|row| Line::from(safe(row.text()).bold()))
        .collect();
    let own_words = (!question.is_approval && !question.options.is_empty()).then_some(OWN_WORDS);
    for (index, label) in question.options.iter().map(String::as_str).chain(own_words).enumerate() {
        let option = |sign| safe(&format!(" {sign} {}. {label}", index + 1));
        boxed.push(if index == dialog.pointer { option('❯').cyan() } else { option(' ') }.into());
    }
    let mut cursor = None;
    if dialog.takes_words() {
        let (rows, (row, column)) = dialog.words.view(width.saturating_sub(3).max(2), 3);
        cursor = Some((boxed.len() + row, column + 3));
        boxed.extend(rows.iter().map(|row| Line::from(safe(&format!(" : {row}")))));
    }
    let keys = if question.is_approval {
        " enter to confirm · esc to deny"
    } else {
        " enter to confirm · esc to skip"
    };
    Parts { boxed, below: vec![keys.dim().into()], cursor, ..Parts::default() }
}
