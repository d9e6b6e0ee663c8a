//! The stream behind `run`. It is read from history, so a slow client loses nothing and holds up
//! nobody.

use std::io;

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
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<Item> {
        let terminal = call.find(&self.target)?;
        let mut follower = Follower::new(call.pool, terminal);
        let (mut from, with_styles) = (self.from, self.with_styles);
        loop {
            if let Some(Reading { history, ended }) = follower.read().await? {
                let (items, has_ended) = (call.items.clone(), ended.is_some());
                let batch = Batch { history, with_styles, has_ended, items };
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
    with_styles: bool,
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
            Followed { missing_lines: 0, settled: Default::default(), resume: from, screen: None };
        history.read(from, self.with_styles, |Chunk { missing, mut lines }| {
            if lines.end() > settled_end {
                screen.append(&lines.split_off(lines.index_of(settled_end)));
            }
            let (resume, settled) = (lines.end(), lines.content);
            let next = Followed { missing_lines: missing, settled, resume, screen: None };
            let earlier = std::mem::replace(&mut item, next);
            earlier.resume == from || self.items.blocking_send(earlier).is_ok()
        })?;
        if self.has_ended {
            let mut alternate = history.alternate_lines().content;
            alternate.runs.retain(|_| self.with_styles);
            item.settled.push(&alternate);
        }
        item.screen = Some(LiveText {
            lines: screen.numbered().map(|(_, bytes)| screen.content.slice(bytes)).collect(),
            cursor_line: history.mark().position.line.saturating_sub(settled_end.line) as usize,
            cursor_at_line_end: history.snapshot().is_some_and(|s| s.cursor_at_line_end),
            alternate_screen: !self.has_ended && history.on_alternate_screen(),
        });
        let resume = item.resume;
        let _ = self.items.blocking_send(item);
        Ok(resume)
    }
}
