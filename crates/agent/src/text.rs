//! Makes text safe to show, and short enough to send.

use ttypool_protocol::text::visible_with_tabs;

/// Keeps the line feeds and tabs of `text`, and disarms every other control character.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").split('\n').map(visible_with_tabs).collect::<Vec<_>>().join("\n")
}

/// Returns at most `max` characters of the first line, and an ellipsis if there is more.
pub fn headline(text: &str, max: usize) -> String {
    let text = text.trim();
    let start: String = text.lines().next().unwrap_or_default().chars().take(max).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

/// Shortens `text` to about `max` bytes. It keeps the start, and also the end, where a build's
/// errors and a test run's verdict are.
pub fn without_middle(text: &str, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(max / 2);
    let tail = text.ceil_char_boundary(text.len() - max / 2);
    format!("{}{}{}", &text[..head], gap(tail - head), &text[tail..])
}

pub fn gap(bytes: usize) -> String {
    format!("\n[… {bytes} bytes are left out …]\n")
}
