//! `history search`.

use ttypool_history::Lines;
use ttypool_history::search::{self, Pattern, Query};
use ttypool_protocol::ops::{MAX_CONTEXT_LINES, Match, Search, Searched};
use ttypool_protocol::text::{Position, StyledText};
use ttypool_protocol::{Error, Result};

use super::{Call, Perform};
use crate::session::Handle;
use crate::store::Utterance;
use crate::{blocking, output};

const BATCH_BYTES: usize = 64 << 10;

impl Perform for Search {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<Searched> {
        if self.before.max(self.after) > MAX_CONTEXT_LINES {
            return Err(Error::usage(format!(
                "context may be {MAX_CONTEXT_LINES} lines on each side"
            ))
            .hint("`ttypool history export` gives all of a terminal's lines"));
        }
        let query = Query {
            pattern: Pattern::new(&self.pattern, self.fixed_strings, self.ignore_case)?,
            before: self.before,
            after: self.after,
            max_count: self.max_count.unwrap_or(u64::MAX),
        };
        let mut missing_lines = 0;
        let selected = call.pool.registry.select_and_note_held(&self.selection, &call.caller)?;
        let mut held = selected.held_targets();
        for terminal in selected.terminals {
            let history = output::history(&call.pool, &terminal, false).await?;
            let conversation =
                conversation(Handle { pool: call.pool.clone(), terminal: terminal.clone() })
                    .await?;
            let (query, items) = (query.clone(), call.items.clone());
            let caller = call.caller.clone();
            let searched = terminal.clone();
            missing_lines += blocking(move || {
                let (mut batch, mut bytes) = (Vec::new(), 0);
                // The person may take the terminal at any moment of a long search.
                let send =
                    |batch| terminal.admit(&caller).is_ok() && items.blocking_send(batch).is_ok();
                let mut pass_on = |found| {
                    bytes += weight(&found);
                    batch.push(found);
                    if bytes < BATCH_BYTES {
                        return true;
                    }
                    bytes = 0;
                    send(std::mem::take(&mut batch))
                };
                let target = terminal.target();
                let missing =
                    search::search(&history, &conversation, &target, &query, &mut pass_on);
                if !batch.is_empty() {
                    send(batch);
                }
                missing.map_err(output::unreadable)
            })
            .await?;
            if searched.admit(&call.caller).is_err() {
                held.push(searched.target());
            }
        }
        Ok(Searched { missing_lines, unreachable: Vec::new(), held })
    }
}

impl Handle {
    /// Empty unless an agent has drawn on the alternate screen.
    pub(super) async fn whole_conversation(&self) -> Result<Vec<Utterance>> {
        if !self.terminal.read(|record| record.log.is_full_screen) {
            return Ok(Vec::new());
        }
        self.catch_up_with_transcript().await;
        self.pool.registry.conversation(&self.terminal.uid, 0..u64::MAX >> 1, None).await
    }
}

async fn conversation(handle: Handle) -> Result<Vec<Lines>> {
    let said = handle.whole_conversation().await?;
    let lines = |Utterance { at, text, .. }| Lines {
        start: Position::START,
        content: StyledText { text: text + "\n", runs: Vec::new() },
        times: vec![(Position::START.line, at.as_second())],
    };
    Ok(said.into_iter().map(lines).collect())
}

fn weight(found: &Match) -> usize {
    let lines = found.before.iter().chain(&found.after).chain([&found.text]);
    lines.map(|line| size_of::<String>() + line.len()).sum::<usize>() + size_of::<Match>()
}
