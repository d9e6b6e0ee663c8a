//! What copy mode asks of the daemon. Keys are held meanwhile, so each acts on what the last found.

use ttypool_client::Client;
use ttypool_protocol::ops::{FindLine, MAX_PAGE_LINES, Page, ReadPage};
use ttypool_protocol::{Error, Result};

use super::sheet::Spot;
use super::{CopyMode, Needle};
use crate::bench::Bench;
use crate::overlays::Next;

const MAX_COPIED_BYTES: usize = 1 << 20;

pub enum Goal {
    /// More lines around the cursor.
    Refill,
    Line(u64),
    /// The nearest line from this one on that matches the pattern, wrapping round.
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
    pub(super) fn fetch(&self, goal: Goal, bench: &mut Bench) {
        let (target, cursor) = (self.target.clone(), self.sheet.cursor.line);
        let reach = (self.sheet.margin() * 2).clamp(200, MAX_PAGE_LINES / 2);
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
        bench.work_before_keys(work, |bench, fetched| {
            let fetched = bench.or_complain(fetched);
            bench.with_overlay(|copy: &mut Self, _| {
                fetched.into_iter().for_each(|(goal, line, page)| copy.arrive(&goal, line, page));
                if copy.is_loaded { Next::Stay } else { Next::Close }
            });
        });
    }

    fn arrive(&mut self, goal: &Goal, line: u64, page: Page) {
        let (sheet, was_loaded) = (&mut self.sheet, std::mem::replace(&mut self.is_loaded, true));
        let was_in_sight = was_loaded && sheet.shown().iter().any(|(shown, _)| *shown == line);
        sheet.page = page;
        let starts = self.match_starts(line);
        let spot = match goal {
            Goal::Refill => self.sheet.cursor,
            Goal::Line(_) if was_loaded => Spot::line(line),
            Goal::Match { backward: true, .. } if was_loaded => {
                Spot { line, byte: starts.last().copied().unwrap_or(0) }
            }
            _ => Spot { line, byte: starts.first().copied().unwrap_or(0) },
        };
        let sheet = &mut self.sheet;
        sheet.put(spot);
        if !was_in_sight {
            sheet.centre();
        }
        if self.is_by_wheel && !was_loaded {
            sheet.scroll(-3);
        }
    }

    fn match_starts(&self, line: u64) -> Vec<usize> {
        let found = self.needle.iter().flat_map(|needle| needle.matches(self.sheet.text(line)));
        found.map(|bytes| bytes.start).collect()
    }

    pub(super) fn find_next(&mut self, needle: &Needle, backward: bool, bench: &mut Bench) {
        let Spot { line, byte } = self.sheet.cursor;
        let starts = self.match_starts(line);
        let in_line = if backward {
            starts.iter().rfind(|start| **start < byte)
        } else {
            starts.iter().find(|start| **start > byte)
        };
        match in_line {
            Some(&byte) => self.sheet.put(Spot { line, byte }),
            None => {
                let from = if backward { line.saturating_sub(1) } else { line + 1 };
                self.fetch(
                    Goal::Match { pattern: needle.pattern().to_owned(), from, backward },
                    bench,
                );
            }
        }
    }

    /// `end` is past the last byte. The selection may reach far beyond the page at hand.
    pub(super) fn copy(&self, start: Spot, end: Spot, bench: &mut Bench) {
        let (target, mut page) = (self.target.clone(), self.sheet.page.clone());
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
                let [from, to] = [(start, 0), (end, usize::MAX)].map(|(spot, whole)| {
                    text.ceil_char_boundary(
                        if spot.line == line { spot.byte } else { whole }.min(text.len()),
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
        bench.work_before_keys(gather, |bench, copied| {
            if let Some(copied) = bench.or_complain(copied) {
                bench.window.copy(&copied);
                bench.tell(&match copied.lines().count() {
                    lines @ 2.. => format!("copied {lines} lines"),
                    _ => format!("copied {} characters", copied.chars().count()),
                });
                bench.clipboard = copied;
            }
        });
    }
}
