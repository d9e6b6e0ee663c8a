//! Draws each entry of a transcript. Only an entry's sign is ever in the first column, so that
//! nothing the model says can be mistaken for the dock.

use ttypool_protocol::screen::Row;
use ttypool_protocol::text::Style;

use super::canvas::{CYAN, Canvas, GREEN, RED, YELLOW, colored, line, with};
use super::markdown;
use crate::event::Entry;

const FOLDED_LINES: usize = 4;
const MAX_DIFF_LINES: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub struct RenderOptions {
    pub width: usize,
    pub has_links: bool,
    /// Whether a tool's output is cut to its first lines.
    pub is_folded: bool,
}

/// Tells whether an entry belongs to the one above it, so that no blank row comes between them.
pub fn is_attached(entry: &Entry) -> bool {
    matches!(
        entry,
        Entry::Output { .. } | Entry::Proposal { .. } | Entry::Call { is_nested: true, .. }
    )
}

pub fn render(entry: &Entry, render_options: RenderOptions) -> Vec<Row> {
    let plain = Style::default();
    let dim = with(Style::DIM);
    let (text, sign, sign_style, style) = match entry {
        Entry::Reply(markdown) => {
            return markdown::render(markdown, render_options.width, render_options.has_links);
        }
        Entry::Prompt(text) => (text, "» ", colored(CYAN), with(Style::BOLD)),
        Entry::Call { title, is_nested: false } => (title, "• ", colored(GREEN), plain),
        Entry::Call { title, is_nested: true } => (title, "  • ", dim, dim),
        Entry::Output { text, is_error } => {
            (text, "  └ ", dim, if *is_error { colored(RED) } else { dim })
        }
        Entry::Proposal { text, .. } => (text, "    ", plain, plain),
        Entry::Report(text) => return report(text, render_options.width),
        Entry::Notice(text) => (text, "  ", plain, colored(YELLOW)),
        Entry::Failure(_) => (&entry.text(), "  ", plain, colored(RED)),
    };
    let is_diff = matches!(entry, Entry::Proposal { is_diff: true, .. });
    let is_folded = render_options.is_folded && matches!(entry, Entry::Output { .. });
    let style_of = |line: &str| match line.chars().next() {
        _ if !is_diff => style,
        Some('+') => colored(GREEN),
        Some('-') => colored(RED),
        Some('@') => dim,
        _ => style,
    };
    let max_lines = if is_folded {
        FOLDED_LINES
    } else if is_diff {
        MAX_DIFF_LINES
    } else {
        usize::MAX
    };
    let mut canvas = Canvas::new(render_options.width);
    canvas.write(
        &line(sign, sign_style),
        text.lines().take(max_lines).map(|line| (line, style_of(line))),
    );
    let mut hidden = text.lines().count().saturating_sub(max_lines);
    if is_folded {
        hidden += canvas.rows.drain(canvas.rows.len().min(FOLDED_LINES)..).len();
    }
    if hidden > 0 {
        canvas.rows.push(line(&format!("    … {hidden} more"), dim));
    }
    canvas.rows
}

/// Draws a slash command's output. Text after two spaces is a second column, and wraps within that
/// column where there is room.
fn report(text: &str, width: usize) -> Vec<Row> {
    let mut canvas = Canvas::new(width);
    let plain = Style::default();
    for row in text.lines() {
        let second = row.split_once("  ").map(|(_, rest)| row.len() - rest.trim_start().len());
        let (name, rest) = row.split_at(second.filter(|column| *column < width / 2).unwrap_or(0));
        canvas.write(&line(&format!("  {name}"), plain), [(rest, plain)]);
    }
    canvas.rows
}
