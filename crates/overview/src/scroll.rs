//! A terminal's scroll, a page at a time, for copy mode.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use ttypool_history::search::Pattern;
use ttypool_history::{History, Lines};
use ttypool_pool::{Call, Perform, Terminal, blocking, output};
use ttypool_protocol::Result;
use ttypool_protocol::keeper::Frame;
use ttypool_protocol::ops::{FindLine, LastFrame, MAX_PAGE_LINES, Page, ReadPage};
use ttypool_protocol::text::{Position, Style, StyledText};

use crate::Views;

/// The rest of a longer line is not shown, and a mark says so.
const MAX_LINE_BYTES: usize = 64 << 10;
const FIRST_STRIDE: u64 = 2000;
const CUT: &str = "[cut here; `ttypool terminal capture --all` has all of this line]";
const MISSING: &str = "[this line is missing from history]";

/// Styles words of ttypool's own, so that they stand out from the terminal's.
fn mark(words: &str) -> StyledText {
    let mut mark = StyledText { text: words.to_owned(), runs: Vec::new() };
    mark.paint(0..words.len(), Style { attrs: Style::INVERSE, ..Style::default() });
    mark
}

struct Scroll {
    history: History,
    /// What follows the numbered lines.
    rest: Lines,
}

impl Views {
    async fn scroll(&self, terminal: Arc<Terminal>) -> Result<Scroll> {
        let handle = self.sessions.handle(terminal);
        let history = output::history(&handle.pool, &handle.terminal).await?;
        let said = handle.whole_conversation().await?;
        blocking(move || {
            let last = history.last_text_line().map_err(output::unreadable)?;
            let mut rest = Lines::starting_at(Position::line(last + 1));
            for utterance in said {
                let start = rest.text().len();
                rest.content.text += if utterance.is_prompt { "> " } else { "" };
                rest.content.text += &utterance.text;
                let attrs = if utterance.is_prompt { Style::BOLD } else { 0 };
                rest.content.paint(start..rest.text().len(), Style { attrs, ..Style::default() });
                rest.content.text += "\n\n";
            }
            rest.content.push(&history.alternate_lines().content);
            Ok(Scroll { history, rest })
        })
        .await
    }
}

impl Scroll {
    fn last(&self) -> u64 {
        self.rest.end().line - 1
    }

    fn first(&self) -> io::Result<u64> {
        let mut first = self.rest.start.line;
        self.history.read(Position::START, false, |chunk| {
            first = first.min(chunk.lines.start.line);
            false
        })?;
        Ok(first)
    }

    /// Gives `visit` each line within `numbers` of the stretches that are `wanted`, until it returns false.
    fn read(
        &self,
        numbers: Range<u64>,
        with_styles: bool,
        wanted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(u64, &StyledText, Range<usize>) -> bool,
    ) -> io::Result<()> {
        let mut goes_on = true;
        let mut give = |lines: &Lines, end: u64| {
            if goes_on && wanted(lines.text()) {
                let mut within = lines.numbered().filter(|(n, _)| (numbers.start..end).contains(n));
                goes_on = within.all(|(number, bytes)| visit(number, &lines.content, bytes));
            }
            goes_on && lines.start.line < end
        };
        let end = numbers.end.min(self.rest.start.line);
        self.history
            .read(Position::line(numbers.start), with_styles, |chunk| give(&chunk.lines, end))?;
        give(&self.rest, numbers.end);
        Ok(())
    }

    fn page(&self, from: Option<u64>, count: u64) -> io::Result<Page> {
        let first = self.first()?;
        let last = self.last();
        let count = count.min(MAX_PAGE_LINES);
        let from = from.unwrap_or(u64::MAX).min((last + 1).saturating_sub(count)).max(first);
        let end = (from + count).min(last + 1);
        let mut lines = Vec::new();
        self.read(
            from..end,
            true,
            |_| true,
            |number, content, bytes| {
                let index = (number - from) as usize;
                // An overlong line comes in pieces, and a line lost to damage not at all.
                if index >= lines.len() {
                    let cut = content
                        .text
                        .floor_char_boundary(bytes.end.min(bytes.start + MAX_LINE_BYTES));
                    lines.resize(index, mark(MISSING));
                    let mut line = content.slice(bytes.start..cut);
                    if cut < bytes.end {
                        line.push(&mark(CUT));
                    }
                    lines.push(line);
                } else if let Some(line) = lines.last_mut().filter(|line| !line.text.ends_with(CUT))
                {
                    line.push(&mark(CUT));
                }
                true
            },
        )?;
        lines.resize((end - from) as usize, mark(MISSING));
        let screen_from = match self.history.snapshot() {
            Some(snapshot) if !self.history.on_alternate_screen() => snapshot.screen_start.line,
            _ => last + 2 - self.history.alternate_lines().end().line,
        };
        Ok(Page { from, lines, first, last, screen_from })
    }

    fn find(&self, pattern: &Pattern, from: u64, backward: bool) -> io::Result<Option<u64>> {
        let mut found = None;
        let mut end = from.min(self.last()) + 1;
        let mut stride = FIRST_STRIDE;
        while found.is_none() && end > 1 {
            let start = if backward { end.saturating_sub(stride) } else { from }.max(1);
            let numbers = start..if backward { end } else { u64::MAX };
            self.read(
                numbers,
                false,
                |text| pattern.may_match_in(text),
                |number, content, bytes| {
                    found =
                        pattern.regex().is_match(&content.text[bytes]).then_some(number).or(found);
                    backward || found.is_none()
                },
            )?;
            end = if backward { start } else { 0 };
            stride *= 2;
        }
        Ok(found)
    }
}

impl Perform<Views> for ReadPage {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<Page> {
        let scroll = views.scroll(call.find(&self.target)?).await?;
        blocking(move || scroll.page(self.from, self.count).map_err(output::unreadable)).await
    }
}

impl Perform<Views> for FindLine {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<Option<u64>> {
        let pattern = Pattern::new(&self.pattern, false, false)?;
        let scroll = views.scroll(call.find(&self.target)?).await?;
        blocking(move || {
            scroll.find(&pattern, self.from, self.backward).map_err(output::unreadable)
        })
        .await
    }
}

impl Perform<Views> for LastFrame {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, _: &Arc<Views>, call: Call<Self>) -> Result<Option<Frame>> {
        let history = output::history_with_rows(&call.pool, &*call.find(&self.target)?).await?;
        Ok(history.snapshot().map(|snapshot| Frame {
            state: snapshot.state.clone(),
            changed_rows: (0..).zip(snapshot.rows.iter().cloned()).collect(),
            bell: false,
            clipboard: None,
            ended: !history.is_live(),
        }))
    }
}
