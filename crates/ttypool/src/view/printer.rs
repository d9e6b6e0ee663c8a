//! Turns a terminal's changing lines into one stream of output.
//!
//! A line is printed as soon as the program has moved past it, though the program may go back and
//! change it. On a terminal it is then redrawn in place. In a pipe it is printed again.

use std::collections::VecDeque;
use std::fmt::Write;
use std::time::{Duration, Instant};

use ttypool_protocol::ops::Followed;
use ttypool_protocol::screen::Size;
use ttypool_screen::cluster;

/// A pipe gets an unfinished line once it has stood this long: a prompt does, a spinner does not.
const PROMPT_DELAY: Duration = Duration::from_millis(400);

pub struct Printer {
    can_redraw: bool,
    newline: &'static str,
    /// What has been printed of the lines that are not yet final. Each ends with its newline,
    /// except perhaps the last.
    shown: VecDeque<String>,
    /// Final text of the first such line has been printed already.
    first_is_continued: bool,
    at_line_start: bool,
    /// An unfinished line that a pipe has not been given, its index, and when it will be.
    waiting: Option<(usize, String, Instant)>,
}

impl Printer {
    pub fn new(can_redraw: bool, is_raw: bool) -> Self {
        Self {
            can_redraw,
            newline: if is_raw { "\r\n" } else { "\n" },
            shown: VecDeque::new(),
            first_is_continued: false,
            at_line_start: true,
            waiting: None,
        }
    }

    /// Returns what to print.
    pub fn update(&mut self, item: Followed, window: Option<Size>) -> String {
        let settled_bytes = item.settled.len();
        let mut text = item.settled;
        let mut unfinished = None;
        if let Some(screen) = &item.screen {
            let complete = if self.can_redraw {
                screen.lines.len() - usize::from(screen.cursor_line < screen.lines.len())
            } else {
                screen.cursor_line
            };
            for line in screen.lines.iter().take(complete) {
                text.extend([line, "\n"]);
            }
            match screen.lines.get(complete) {
                Some(line) if self.can_redraw => text += line,
                Some(line) if screen.cursor_at_line_end && !line.is_empty() => {
                    unfinished = Some(line)
                }
                _ => {}
            }
        }

        let mut page = String::new();
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        if self.can_redraw {
            self.erase_changed(&lines, item.screen.is_some(), window, &mut page);
        }
        lines.iter().enumerate().for_each(|(index, line)| self.put(index, line, &mut page));
        self.forget(&text[..settled_bytes]);

        let index = text[settled_bytes..].matches('\n').count();
        let earlier = self.waiting.take().filter(|(_, line, _)| Some(line) == unfinished);
        let due = earlier.map_or_else(|| Instant::now() + PROMPT_DELAY, |(_, _, due)| due);
        self.waiting = unfinished.map(|line| (index, line.clone(), due));
        page
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.waiting.as_ref().map(|(_, _, due)| *due)
    }

    pub fn show_waiting_line(&mut self) -> String {
        let mut page = String::new();
        if let Some((index, line, _)) = self.waiting.take_if(|(_, _, due)| *due <= Instant::now()) {
            self.put(index, &line, &mut page);
        }
        page
    }

    pub fn finish(self) -> &'static str {
        if self.at_line_start { "" } else { self.newline }
    }

    /// Sees to it that the line at `index` has been printed as `line`.
    fn put(&mut self, index: usize, line: &str, page: &mut String) {
        let is_last = index + 1 >= self.shown.len();
        let fresh = match self.shown.get(index) {
            Some(shown) if shown.starts_with(line) => return,
            Some(shown) if is_last && !self.at_line_start => line.strip_prefix(shown.as_str()),
            None if index == 0 => Some(line),
            _ => None,
        };
        if fresh.is_none() && !self.at_line_start {
            page.push_str(self.newline);
        }
        let fresh = fresh.unwrap_or(line);
        self.at_line_start = fresh.ends_with('\n');
        page.push_str(fresh.trim_end_matches('\n'));
        page.push_str(if self.at_line_start { self.newline } else { "" });
        match self.shown.get_mut(index) {
            Some(shown) => line.clone_into(shown),
            None => self.shown.push_back(line.to_owned()),
        }
    }

    /// Takes back everything from the first line that no longer reads as shown, if that is still
    /// in the window.
    fn erase_changed(
        &mut self,
        lines: &[&str],
        is_all: bool,
        window: Option<Size>,
        page: &mut String,
    ) {
        let has_changed = |(index, shown): &(usize, &String)| match lines.get(*index) {
            Some(line) => !line.starts_with(shown.as_str()) && (is_all || !shown.starts_with(line)),
            None => is_all,
        };
        let Some((first, _)) = self.shown.iter().enumerate().find(has_changed) else { return };
        let Some(Size { cols, rows }) = window else { return };
        let height = |line: &String| printed_width(line).div_ceil(cols.into()).max(1);
        let up =
            self.shown.range(first..).map(height).sum::<usize>() - usize::from(!self.at_line_start);
        if up >= usize::from(rows) || (first == 0 && self.first_is_continued) {
            return;
        }
        if up > 0 {
            let _ = write!(page, "\x1b[{up}A");
        }
        page.push_str("\r\x1b[J");
        self.shown.truncate(first);
        self.at_line_start = true;
    }

    fn forget(&mut self, settled: &str) {
        for piece in settled.split_inclusive('\n') {
            let Some(shown) = self.shown.pop_front() else { break };
            self.first_is_continued = !piece.ends_with('\n');
            if let Some(rest) = shown.strip_prefix(piece).filter(|rest| !rest.is_empty()) {
                self.shown.push_front(rest.to_owned());
            }
        }
    }
}

/// The only escapes in a line are SGR sequences.
fn printed_width(line: &str) -> usize {
    let mut parts = line.trim_end_matches('\n').split('\x1b');
    let first = parts.next();
    let texts = first.into_iter().chain(parts.filter_map(|part| Some(part.split_once('m')?.1)));
    let pieces = texts.flat_map(|text| text.split_inclusive('\t'));
    pieces.fold(0, |col, piece| match piece.strip_suffix('\t') {
        Some(text) => (col + cluster::width(text) + 1).next_multiple_of(8),
        None => col + cluster::width(piece),
    })
}

#[cfg(test)]
mod tests {
    use ttypool_protocol::ops::LiveText;
    use ttypool_protocol::text::Position;

    use super::*;

    /// The cursor is in the last line of `screen`.
    fn update(printer: &mut Printer, settled: &str, screen: &str) -> String {
        let cursor_line = screen.matches('\n').count();
        let lines = screen.lines().map(str::to_owned).collect();
        let screen = Some(LiveText {
            lines,
            cursor_line,
            cursor_at_line_end: true,
            alternate_screen: false,
        });
        let item =
            Followed { missing_lines: 0, settled: settled.into(), resume: Position::START, screen };
        printer.update(item, Some(Size { cols: 10, rows: 5 }))
    }

    #[test]
    fn a_pipe_gets_each_line_once_and_no_progress_bar() {
        let mut printer = Printer::new(false, false);
        assert_eq!(update(&mut printer, "", "a\nb\n10%"), "a\nb\n");
        assert_eq!(update(&mut printer, "a\n", "b\n90%"), "");
        assert_eq!(update(&mut printer, "b\nlong", "er\nc\n"), "longer\nc\n");
        assert_eq!(update(&mut printer, "er\nc\n", ""), "");
        assert_eq!(printer.finish(), "");
    }

    #[test]
    fn a_pipe_gets_a_rewritten_line_again() {
        let mut printer = Printer::new(false, false);
        assert_eq!(update(&mut printer, "", "a: wait\nb: wait\n"), "a: wait\nb: wait\n");
        assert_eq!(update(&mut printer, "", "a: done\nb: wait\n"), "a: done\n");
    }

    #[test]
    fn a_terminal_is_redrawn_from_the_first_change() {
        let mut printer = Printer::new(true, true);
        assert_eq!(update(&mut printer, "", "a\nwider than ten\n1%"), "a\r\nwider than ten\r\n1%");
        assert_eq!(update(&mut printer, "", "a\nwider than ten\n2%"), "\r\x1b[J2%");
        assert_eq!(update(&mut printer, "a\n", "done\n"), "\x1b[2A\r\x1b[Jdone\r\n");
    }
}
