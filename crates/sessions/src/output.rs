//! Reading the output that is the reply of a program with no other way to give one.

use std::collections::VecDeque;
use std::io;

use ttypool_delivery::{Lacking, OutputLines, OutputRange, Utterance};
use ttypool_history::History;
use ttypool_pool::cursor::Cursor;
use ttypool_pool::{blocking, output};
use ttypool_protocol::Result;
use ttypool_protocol::text::Mark;

use super::SessionHandle;

/// If the output is longer than this, only its end is the reply.
const MAX_REPLY_BYTES: usize = 1 << 20;

impl SessionHandle {
    pub(super) async fn read_output(&self, range: OutputRange) -> Result<OutputLines> {
        let history = output::history(&self.pool, &self.terminal).await?;
        let start = Mark { position: range.start, seen: Default::default() };
        let cursor = Cursor::new(&self.terminal.uid, start).encode();
        blocking(move || {
            let (lines, lacking) = last_lines(&history, range).map_err(output::unreadable)?;
            Ok(OutputLines { lines, lacking, cursor, history_end: history.end() })
        })
        .await
    }
}

/// The last lines of `range`, as many as a reply has room for.
fn last_lines(history: &History, range: OutputRange) -> io::Result<(Vec<String>, Lacking)> {
    let end = range.end.unwrap_or(history.end());
    let mut kept = VecDeque::new();
    let mut bytes = 0;
    let mut lacking = Lacking::default();
    history.read(range.start, false, |mut chunk| {
        let goes_on = chunk.lines.end() < end;
        let gaps = history.gaps_before(&chunk).into_iter();
        lacking.gaps.extend(gaps.filter_map(|gap| gap.up_to(end.line)));
        chunk.lines.split_off(chunk.lines.index_of(end));
        for line in chunk.lines.text().lines() {
            bytes += line.len() + 1;
            kept.push_back(line.to_owned());
            while bytes > MAX_REPLY_BYTES
                && let Some(oldest) = kept.pop_front()
            {
                bytes -= oldest.len() + 1;
                lacking.omitted_lines += 1;
            }
        }
        goes_on
    })?;
    lacking.gaps.extend(history.gap_at_end());
    Ok((kept.into(), lacking))
}

impl SessionHandle {
    /// All that was said in the session. It is empty unless an agent has drawn on the alternate screen.
    pub async fn whole_conversation(&self) -> Result<Vec<Utterance>> {
        if !self.terminal.read(|record| record.session.log().is_full_screen) {
            return Ok(Vec::new());
        }
        self.catch_up_with_transcript().await;
        self.pool.registry().conversation(&self.terminal.uid, 0..u64::MAX >> 1, None).await
    }
}
