//! Fetches lines for copy mode. Keys are held back meanwhile, so that each acts on what the
//! previous one found.

use ttypool_client::Client;
use ttypool_protocol::ops::{FindLine, ListCommands, MAX_PAGE_LINES, Page, ReadPage};
use ttypool_protocol::{Error, Result};

use super::CopyMode;
use super::selection::Selection;
use super::viewport::TextPosition;
use crate::commands::Way;
use crate::overlays::Next;
use crate::state::Workbench;

const MAX_COPIED_BYTES: usize = 1 << 20;
/// How an agent shows a prompt that it was given, and how a shell that sends no marks tends to.
const LOOKS_LIKE_PROMPT: &str = r"^\s?[>❯›] \S|^\S*[$#%](?: |$)";

/// Where the cursor goes once the lines have come.
pub enum Goal {
    /// It goes to this very place. The cursor's own only gets more lines around it.
    Position(TextPosition),
    Line(u64),
    /// It goes to the nearest matching line, starting at `from` and wrapping round.
    Match {
        pattern: String,
        from: u64,
        way: Way,
    },
    /// It goes to the blank line beyond the text that is at or next to this line.
    Paragraph(u64, Way),
    /// It goes to the nearest prompt beyond this line. A shell's marks say where those are.
    Prompt {
        from: u64,
        way: Way,
        has_marks: bool,
    },
}

/// A goal that has been found, with the lines around it.
pub struct Fetched {
    goal: Goal,
    line: u64,
    page: Page,
}

/// The number that stands for the last line or the first.
pub fn far_end(way: Way) -> u64 {
    if way == Way::Forward { u64::MAX } else { 1 }
}

impl Goal {
    fn line(&self, client: &Client, target: &str) -> Result<u64> {
        let find = |pattern: &str, from, way| {
            let (target, pattern) = (target.to_owned(), pattern.to_owned());
            client.call(FindLine { target, pattern, from, backward: way == Way::Backward })
        };
        Ok(match *self {
            Self::Position(position) => position.line,
            Self::Line(line) => line,
            Self::Match { ref pattern, from, way } => match find(pattern, from, way)? {
                None => find(pattern, far_end(way.turned(Way::Backward)), way)?,
                found => found,
            }
            .ok_or_else(|| Error::usage("no line matches"))?,
            Self::Paragraph(from, way) => {
                let blank = find(r"\S", from, way)?.map(|text| find(r"^\s*$", text, way));
                blank.transpose()?.flatten().unwrap_or(far_end(way))
            }
            Self::Prompt { from, way, has_marks } => {
                let list = || client.call(ListCommands { target: target.to_owned(), last: None });
                let commands = if has_marks { list()?.items } else { Vec::new() };
                let mut prompts =
                    commands.iter().map(|command| command.first_line.saturating_sub(1));
                match way {
                    _ if commands.is_empty() => {
                        find(LOOKS_LIKE_PROMPT, from.saturating_add_signed(way.sign().into()), way)?
                    }
                    Way::Forward => prompts.find(|line| *line > from),
                    Way::Backward => prompts.rfind(|line| *line < from),
                }
                .or((way == Way::Forward).then_some(u64::MAX))
                .ok_or_else(|| Error::usage("there is no earlier prompt"))?
            }
        })
    }
}

impl CopyMode {
    /// Returns the work of finding a goal, for another thread.
    pub(super) fn finding(&self, goal: Goal) -> impl FnOnce(&Client) -> Result<Fetched> + use<> {
        let target = self.target.clone();
        let reach = (self.viewport.margin() * 2).clamp(200, MAX_PAGE_LINES / 2);
        move |client| {
            let line = goal.line(client, &target)?;
            let from = Some(line.saturating_sub(reach));
            Ok(Fetched {
                goal,
                line,
                page: client.call(ReadPage { target, from, count: 2 * reach })?,
            })
        }
    }

    pub(super) fn fetch(&self, goal: Goal, workbench: &mut Workbench) {
        workbench.work_before_keys(self.finding(goal), |workbench, fetched| {
            let fetched = workbench.ok_or_show_error(fetched);
            workbench.with_overlay(|copy: &mut Self, workbench| {
                match fetched {
                    Some(fetched) => copy.arrive(fetched),
                    None => copy.pending = None,
                }
                copy.go_on(workbench);
                if copy.is_loaded { Next::Stay } else { Next::Close }
            });
        });
    }

    pub(super) fn arrive(&mut self, Fetched { goal, line, page }: Fetched) {
        let viewport = &mut self.viewport;
        let was_loaded = std::mem::replace(&mut self.is_loaded, true);
        let was_in_sight = was_loaded && viewport.shown().iter().any(|(shown, _)| *shown == line);
        viewport.page = page;
        let starts = self.match_starts(line);
        let byte = match goal {
            Goal::Position(position) if position == self.viewport.cursor => return,
            Goal::Position(position) => Some(position.byte),
            Goal::Match { way: Way::Backward, .. } if was_loaded => starts.last().copied(),
            Goal::Match { .. } => starts.first().copied(),
            _ => starts.first().copied().filter(|_| !was_loaded),
        };
        let viewport = &mut self.viewport;
        viewport.put(TextPosition { line, byte: byte.unwrap_or(0) });
        if !was_in_sight {
            viewport.centre();
        }
        if !was_loaded && self.first_scroll != 0 {
            viewport.scroll(self.first_scroll);
        }
    }

    /// Copies a selection, after `start`. It fetches any lines that are not loaded.
    pub(super) fn copy(&self, selection: Selection, start: String, workbench: &mut Workbench) {
        let target = self.target.clone();
        let mut page = self.viewport.page.clone();
        let gather = move |client: &Client| {
            let mut copied = start;
            for line in selection.lines() {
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
                copied += &text[selection.bytes_of(line, text)];
                copied.extend((line < *selection.lines().end()).then_some('\n'));
                if copied.len() > MAX_COPIED_BYTES {
                    return Err(Error::usage(
                        "the selection is larger than 1 MiB; `ttypool history export` gives it all",
                    ));
                }
            }
            Ok(copied)
        };
        workbench.work_before_keys(gather, |workbench, copied| {
            match workbench.ok_or_show_error(copied) {
                // An empty text would only wipe the clipboard.
                Some(copied) if copied.is_empty() => {
                    workbench.show_notice("there is nothing to copy")
                }
                Some(copied) => workbench.copy(copied),
                None => {}
            }
        });
    }
}
