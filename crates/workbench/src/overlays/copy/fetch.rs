//! Fetches lines for copy mode. Keys are held back meanwhile, so that each acts on what the
//! previous one found.

use ttypool_client::Client;
use ttypool_protocol::ops::{FindLine, MAX_PAGE_LINES, Page, ReadPage};
use ttypool_protocol::{Error, Result};

use super::viewport::TextPosition;
use super::{CopyMode, SearchPattern};
use crate::overlays::Next;
use crate::state::Workbench;

const MAX_COPIED_BYTES: usize = 1 << 20;

/// Where the cursor goes once the lines have come.
pub enum Goal {
    /// It stays, and only needs more lines around it.
    Refill,
    Line(u64),
    /// It goes to the nearest matching line, starting at `from` and wrapping round.
    Match {
        pattern: String,
        from: u64,
        backward: bool,
    },
}

fn page_around(client: &Client, target: &str, line: u64, reach: u64) -> Result<Page> {
    client.call(ReadPage {
        target: target.to_owned(),
        from: Some(line.saturating_sub(reach)),
        count: 2 * reach,
    })
}

fn find(client: &Client, target: &str, pattern: &str, from: u64, backward: bool) -> Result<u64> {
    let ask = |from| {
        client.call(FindLine {
            target: target.to_owned(),
            pattern: pattern.to_owned(),
            from,
            backward,
        })
    };
    let found = match ask(from)? {
        None => ask(if backward { u64::MAX } else { 1 })?,
        found => found,
    };
    found.ok_or_else(|| Error::usage("no line matches"))
}

impl CopyMode {
    pub(super) fn fetch(&self, goal: Goal, workbench: &mut Workbench) {
        let target = self.target.clone();
        let cursor = self.viewport.cursor.line;
        let reach = (self.viewport.margin() * 2).clamp(200, MAX_PAGE_LINES / 2);
        let work = move |client: &Client| {
            let line = match &goal {
                Goal::Refill => cursor,
                Goal::Line(line) => *line,
                Goal::Match { pattern, from, backward } => {
                    find(client, &target, pattern, *from, *backward)?
                }
            };
            Ok((goal, line, page_around(client, &target, line, reach)?))
        };
        workbench.work_before_keys(work, |workbench, fetched| {
            let fetched = workbench.ok_or_show_error(fetched);
            workbench.with_overlay(|copy: &mut Self, _| {
                fetched.into_iter().for_each(|(goal, line, page)| copy.arrive(&goal, line, page));
                if copy.is_loaded { Next::Stay } else { Next::Close }
            });
        });
    }

    fn arrive(&mut self, goal: &Goal, line: u64, page: Page) {
        let viewport = &mut self.viewport;
        let was_loaded = std::mem::replace(&mut self.is_loaded, true);
        let was_in_sight = was_loaded && viewport.shown().iter().any(|(shown, _)| *shown == line);
        viewport.page = page;
        let starts = self.match_starts(line);
        let position = match goal {
            Goal::Refill => self.viewport.cursor,
            Goal::Line(_) if was_loaded => TextPosition::line(line),
            Goal::Match { backward: true, .. } if was_loaded => {
                TextPosition { line, byte: starts.last().copied().unwrap_or(0) }
            }
            _ => TextPosition { line, byte: starts.first().copied().unwrap_or(0) },
        };
        let viewport = &mut self.viewport;
        viewport.put(position);
        if !was_in_sight {
            viewport.centre();
        }
        if self.is_by_wheel && !was_loaded {
            viewport.scroll(-3);
        }
    }

    fn match_starts(&self, line: u64) -> Vec<usize> {
        let found =
            self.pattern.iter().flat_map(|pattern| pattern.matches(self.viewport.text(line)));
        found.map(|bytes| bytes.start).collect()
    }

    pub(super) fn find_next(
        &mut self,
        pattern: &SearchPattern,
        backward: bool,
        workbench: &mut Workbench,
    ) {
        let TextPosition { line, byte } = self.viewport.cursor;
        let starts = self.match_starts(line);
        let in_line = if backward {
            starts.iter().rfind(|start| **start < byte)
        } else {
            starts.iter().find(|start| **start > byte)
        };
        match in_line {
            Some(&byte) => self.viewport.put(TextPosition { line, byte }),
            None => {
                let from = if backward { line.saturating_sub(1) } else { line + 1 };
                self.fetch(
                    Goal::Match { pattern: pattern.as_str().to_owned(), from, backward },
                    workbench,
                );
            }
        }
    }

    /// Copies the text from `start` up to, and not including, `end`. It fetches any lines that are
    /// not loaded.
    pub(super) fn copy(&self, start: TextPosition, end: TextPosition, workbench: &mut Workbench) {
        let target = self.target.clone();
        let mut page = self.viewport.page.clone();
        let gather = move |client: &Client| {
            let mut copied = String::new();
            for line in start.line..=end.line {
                if !(page.from..page.from + page.lines.len() as u64).contains(&line) {
                    page = client.call(ReadPage {
                        target: target.clone(),
                        from: Some(line),
                        count: MAX_PAGE_LINES,
                    })?;
                }
                let content =
                    line.checked_sub(page.from).and_then(|index| page.lines.get(index as usize));
                let text = content.map_or("", |content| content.text.trim_end_matches(' '));
                let [from, to] = [(start, 0), (end, usize::MAX)].map(|(position, whole)| {
                    text.ceil_char_boundary(
                        if position.line == line { position.byte } else { whole }.min(text.len()),
                    )
                });
                copied += &text[from.min(to)..to];
                copied.extend((line < end.line).then_some('\n'));
                if copied.len() > MAX_COPIED_BYTES {
                    return Err(Error::usage(
                        "the selection is larger than 1 MiB; `ttypool history export` gives it all",
                    ));
                }
            }
            Ok(copied)
        };
        workbench.work_before_keys(gather, |workbench, copied| {
            if let Some(copied) = workbench.ok_or_show_error(copied) {
                workbench.window.copy(&copied);
                workbench.show_notice(&match copied.lines().count() {
                    lines @ 2.. => format!("copied {lines} lines"),
                    _ => format!("copied {} characters", copied.chars().count()),
                });
                workbench.clipboard = copied;
            }
        });
    }
}
