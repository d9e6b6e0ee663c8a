//! Turns a terminal's changing lines into one stream of output.
//!
//! A line is printed as soon as the program has moved past it, though the program may go back and
//! change it. On a terminal it is then redrawn in place. In a pipe it is printed again.

use std::collections::VecDeque;
use std::fmt::Write;
use std::time::{Duration, Instant};

use ttypool_protocol::ops::{Followed, LiveText};
use ttypool_protocol::screen::Size;
use ttypool_protocol::text::StyledText;
use ttypool_screen::cluster;

/// A pipe gets an unfinished line once it has stood this long: a prompt does, a spinner does not.
const PROMPT_DELAY: Duration = Duration::from_millis(400);

pub struct Printer {
    can_redraw: bool,
    newline: &'static str,
    /// What has been printed of the lines that are not yet final. Each ends with its newline,
    /// except perhaps the last.
    shown: VecDeque<StyledText>,
    /// Final text of the first such line has been printed already.
    first_is_continued: bool,
    at_line_start: bool,
    /// An unfinished line that a pipe has not been given, its index, and when it will be.
    waiting: Option<(usize, StyledText, Instant)>,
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
        let settled_bytes = item.settled.text.len();
        let mut all = item.settled;
        let unfinished = item.screen.as_ref().and_then(|screen| self.add_screen(screen, &mut all));
        let mut end = 0;
        let slice = |line: &str| {
            end += line.len();
            all.slice(end - line.len()..end)
        };
        let lines: Vec<StyledText> = all.text.split_inclusive('\n').map(slice).collect();

        let mut page = String::new();
        if self.can_redraw {
            self.erase_changed(&lines, item.screen.is_some(), window, &mut page);
        }
        lines.into_iter().enumerate().for_each(|(index, line)| self.put(index, line, &mut page));
        let (settled, on_screen) = all.text.split_at(settled_bytes);
        self.forget(settled);
        if let Some(screen) = &item.screen {
            self.shown.truncate(screen.lines.len().max(1));
        }

        let earlier = self.waiting.take().filter(|(_, line, _)| Some(line) == unfinished);
        let due = earlier.map_or_else(|| Instant::now() + PROMPT_DELAY, |(_, _, due)| due);
        self.waiting = unfinished.map(|line| (on_screen.matches('\n').count(), line.clone(), due));
        page
    }

    /// Adds what can be printed at once, and returns the cursor's line if it may be a prompt that
    /// must wait.
    fn add_screen<'a>(&self, screen: &'a LiveText, all: &mut StyledText) -> Option<&'a StyledText> {
        let LiveText { lines, cursor_line, .. } = screen;
        let last = lines.len().saturating_sub(1);
        let complete = if self.can_redraw { last.max(*cursor_line) } else { *cursor_line };
        for line in lines.iter().take(complete) {
            all.push(line);
            all.text.push('\n');
        }
        let unfinished = lines.get(complete)?;
        if self.can_redraw {
            all.push(unfinished);
        }
        (!self.can_redraw && screen.cursor_at_line_end && !unfinished.text.is_empty())
            .then_some(unfinished)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.waiting.as_ref().map(|(_, _, due)| *due)
    }

    pub fn show_waiting_line(&mut self) -> String {
        let mut page = String::new();
        if let Some((index, line, _)) = self.waiting.take_if(|(_, _, due)| *due <= Instant::now()) {
            self.put(index, line, &mut page);
        }
        page
    }

    pub fn finish(self) -> &'static str {
        if self.at_line_start { "" } else { self.newline }
    }

    /// Sees to it that the line at `index` has been printed as `line`.
    fn put(&mut self, index: usize, line: StyledText, page: &mut String) {
        // Lines that scroll under a fixed heading pass it, and are not new for that.
        let mut later = self.shown.iter().skip(index);
        let moved =
            if line.text.ends_with('\n') { later.position(|shown| *shown == line) } else { None };
        if let Some(shown) = moved.and_then(|offset| self.shown.remove(index + offset)) {
            return self.shown.insert(index, shown);
        }
        let is_open = index + 1 >= self.shown.len() && !self.at_line_start;
        let printed = match self.shown.get(index) {
            Some(shown) if shown.starts_with(&line) => return,
            Some(shown) => (is_open && line.starts_with(shown)).then_some(shown.text.len()),
            None => (index == 0).then_some(0),
        };
        if printed.is_none() && !self.at_line_start {
            page.push_str(self.newline);
        }
        let without_newline = line.text.trim_end_matches('\n').len();
        line.write_ansi(printed.unwrap_or(0)..without_newline, page);
        self.at_line_start = without_newline < line.text.len();
        page.push_str(if self.at_line_start { self.newline } else { "" });
        let both_whole = |shown: &StyledText| self.at_line_start && shown.text.ends_with('\n');
        match self.shown.get_mut(index).filter(|shown| !both_whole(shown)) {
            Some(shown) => *shown = line,
            None => self.shown.insert(index.min(self.shown.len()), line),
        }
    }

    /// Takes back everything from the first line that no longer reads as shown, if that is still
    /// in the window.
    fn erase_changed(
        &mut self,
        lines: &[StyledText],
        is_all: bool,
        window: Option<Size>,
        page: &mut String,
    ) {
        let has_changed = |(index, shown): &(usize, &StyledText)| match lines.get(*index) {
            Some(line) => !line.starts_with(shown) && (is_all || !shown.starts_with(line)),
            None => is_all,
        };
        let Some((first, _)) = self.shown.iter().enumerate().find(has_changed) else { return };
        let Some(Size { cols, rows }) = window else { return };
        let height = |line: &StyledText| printed_width(&line.text).div_ceil(cols.into()).max(1);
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
            if shown.text.len() > piece.len() && shown.text.starts_with(piece) {
                self.shown.push_front(shown.slice(piece.len()..shown.text.len()));
            }
        }
    }
}

fn printed_width(line: &str) -> usize {
    let pieces = line.trim_end_matches('\n').split_inclusive('\t');
    pieces.fold(0, |col, piece| match piece.strip_suffix('\t') {
        Some(text) => (col + cluster::width(text) + 1).next_multiple_of(8),
        None => col + cluster::width(piece),
    })
}

#[cfg(test)]
mod tests {
    use ttypool_protocol::text::Position;

    use super::*;

    /// The cursor is in the last line of `screen`.
    fn update(printer: &mut Printer, settled: &str, screen: &str) -> String {
        let cursor_line = screen.matches('\n').count();
        let plain = |text: &str| StyledText { text: text.to_owned(), runs: Vec::new() };
        let lines = screen.lines().map(plain).collect();
        let screen = Some(LiveText {
            lines,
            cursor_line,
            cursor_at_line_end: true,
            alternate_screen: false,
        });
        let item = Followed {
            missing_lines: 0,
            gaps: Vec::new(),
            settled: plain(settled),
            resume: Position::START,
            screen,
        };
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
    fn lines_that_scroll_under_a_heading_are_printed_once() {
        let mut printer = Printer::new(false, false);
        assert_eq!(update(&mut printer, "", "head\n1\n2\n"), "head\n1\n2\n");
        assert_eq!(update(&mut printer, "1\n", "head\n2\n3\n"), "3\n");
        assert_eq!(update(&mut printer, "2\n3\n4\n", "head\n5\n6\n"), "4\n5\n6\n");
    }

    #[test]
    fn a_terminal_is_redrawn_from_the_first_change() {
        let mut printer = Printer::new(true, true);
        assert_eq!(update(&mut printer, "", "a\nwider than ten\n1%"), "a\r\nwider than ten\r\n1%");
        assert_eq!(update(&mut printer, "", "a\nwider than ten\n2%"), "\r\x1b[J2%");
        assert_eq!(update(&mut printer, "a\n", "done\n"), "\x1b[2A\r\x1b[Jdone\r\n");
    }
}
