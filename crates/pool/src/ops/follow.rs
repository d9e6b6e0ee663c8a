//! The stream behind `run`. It is read from history, so a slow client loses nothing and holds up
//! nobody.

use std::io;
use std::sync::Arc;

use tokio::sync::mpsc;
use ttypool_history::{Chunk, History, Lines};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{Follow, Followed, LiveText};
use ttypool_protocol::terminal::Item;
use ttypool_protocol::text::Position;

use crate::output::{self, Follower, Reading};
use crate::{Call, Perform, Pool, blocking};

impl Perform<Pool> for Follow {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Item> {
        let terminal = call.find(&self.target)?;
        let mut follower = Follower::new(Arc::clone(pool), Arc::clone(&terminal));
        let mut from = self.from;
        let with_styles = self.with_styles;
        loop {
            if let Some(Reading { history, ended }) = follower.read().await? {
                let items = call.items.clone();
                let has_ended = ended.is_some();
                let batch = Batch { history, with_styles, has_ended, items };
                let sent = blocking(move || batch.send(from).map_err(output::unreadable)).await?;
                from = sent.resume;
                if sent.has_gaps {
                    output::require_not_removed(&terminal).await?;
                }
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

struct Sent {
    /// Where the next batch starts.
    resume: Position,
    has_gaps: bool,
}

impl Batch {
    fn send(&self, from: Position) -> io::Result<Sent> {
        let mut has_gaps = false;
        let history = &self.history;
        let final_lines_end =
            if self.has_ended { history.end() } else { history.final_lines_end() };
        let mut screen = Lines::starting_at(final_lines_end);
        // Each item is held until the next is known, so that the last can carry the screen.
        let mut item = Followed {
            missing_lines: 0,
            gaps: Vec::new(),
            settled: Default::default(),
            resume: from,
            screen: None,
        };
        history.read(from, self.with_styles, |chunk| {
            let gaps = history.gaps_before(&chunk);
            has_gaps |= !gaps.is_empty();
            let Chunk { missing, mut lines } = chunk;
            if lines.end() > final_lines_end {
                screen.append(&lines.split_off(lines.index_of(final_lines_end)));
            }
            let resume = lines.end();
            let settled = lines.content;
            let next = Followed { missing_lines: missing, gaps, settled, resume, screen: None };
            let earlier = std::mem::replace(&mut item, next);
            earlier.resume == from || self.items.blocking_send(earlier).is_ok()
        })?;
        if self.has_ended {
            let mut alternate = history.alternate_lines().content;
            if !self.with_styles {
                alternate.runs.clear();
            }
            item.settled.push(&alternate);
            item.gaps.extend(history.gap_at_end());
            has_gaps |= !item.gaps.is_empty();
        }
        item.screen = Some(LiveText {
            lines: screen.numbered().map(|(_, bytes)| screen.content.slice(bytes)).collect(),
            cursor_line: history.mark().position.line.saturating_sub(final_lines_end.line) as usize,
            cursor_at_line_end: history.snapshot().is_some_and(|s| s.cursor_at_line_end),
            alternate_screen: !self.has_ended && history.on_alternate_screen(),
        });
        let resume = item.resume;
        let _ = self.items.blocking_send(item);
        Ok(Sent { resume, has_gaps })
    }
}
