//! The stream behind `run`. It is read from history, so a slow client loses nothing and holds up
//! nobody.

use std::io;
use std::ops::Range;

use tokio::sync::mpsc;
use ttypool_history::{Chunk, History, Lines};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{Follow, Followed, LiveText};
use ttypool_protocol::terminal::Item;
use ttypool_protocol::text::Position;

use super::{Call, Perform};
use crate::blocking;
use crate::output::{self, Follower, Reading};

impl Perform for Follow {
    const ONLY_READS: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<Item> {
        let terminal = call.find(&self.target)?;
        let mut follower = Follower::new(call.pool, terminal);
        let (mut from, ansi) = (self.from, self.ansi);
        loop {
            if let Some(Reading { history, ended }) = follower.read().await? {
                let (items, has_ended) = (call.items.clone(), ended.is_some());
                let batch = Batch { history, ansi, has_ended, items };
                from = blocking(move || batch.send(from).map_err(output::unreadable)).await?;
                if let Some(record) = ended {
                    return Ok(record.item());
                }
            }
            follower.changed().await;
        }
    }
}

struct Batch {
    history: History,
    ansi: bool,
    has_ended: bool,
    items: mpsc::Sender<Followed>,
}

impl Batch {
    /// Returns where the next batch starts.
    fn send(&self, from: Position) -> io::Result<Position> {
        let history = &self.history;
        let settled_end = if self.has_ended { history.end() } else { history.settled_end() };
        let mut screen = Lines::starting_at(settled_end);
        // Each item is held until the next is known, so that the last can carry the screen.
        let mut item =
            Followed { missing_lines: 0, settled: String::new(), resume: from, screen: None };
        history.read(from, self.ansi, |Chunk { missing, mut lines }| {
            if lines.end() > settled_end {
                screen.append(&lines.split_off(lines.index_of(settled_end)));
            }
            let settled = self.render(&lines, 0..lines.text().len());
            let next =
                Followed { missing_lines: missing, settled, resume: lines.end(), screen: None };
            let earlier = std::mem::replace(&mut item, next);
            earlier.resume == from || self.items.blocking_send(earlier).is_ok()
        })?;
        if self.has_ended {
            let alternate = history.alternate_lines();
            item.settled += &self.render(&alternate, 0..alternate.text().len());
        }
        item.screen = Some(LiveText {
            lines: screen.numbered().map(|(_, bytes)| self.render(&screen, bytes)).collect(),
            cursor_line: history.mark().position.line.saturating_sub(settled_end.line) as usize,
            cursor_at_line_end: history.snapshot().is_some_and(|s| s.cursor_at_line_end),
            alternate_screen: !self.has_ended && history.on_alternate_screen(),
        });
        let resume = item.resume;
        let _ = self.items.blocking_send(item);
        Ok(resume)
    }

    fn render(&self, lines: &Lines, bytes: Range<usize>) -> String {
        if !self.ansi {
            return lines.text()[bytes].to_owned();
        }
        let mut text = String::new();
        lines.content.write_ansi(bytes, &mut text);
        text
    }
}
