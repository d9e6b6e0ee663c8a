//! `history search`.

use std::collections::VecDeque;
use std::sync::Arc;

use ttypool_delivery::Utterance;
use ttypool_history::search::{self, Pattern, Query};
use ttypool_history::{History, Lines};
use ttypool_pool::{Call, Perform, blocking, output};
use ttypool_protocol::gap::{self, Gap};
use ttypool_protocol::ops::{MAX_CONTEXT_LINES, Match, Search, Searched, TerminalGap};
use ttypool_protocol::text::{Position, StyledText};
use ttypool_protocol::{Error, Result};
use ttypool_sessions::SessionHandle;

use crate::Views;

const BATCH_BYTES: usize = 64 << 10;
/// So many keepers are asked at once, so that the waits for those that do not answer overlap.
const FETCHED_AHEAD: usize = 16;

impl Perform<Views> for Search {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<Searched> {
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
        let selected = call.pool.registry().select_and_note_held(&self.selection, &call.caller)?;
        let mut searched = Searched { held: selected.held_targets(), ..Searched::default() };
        let mut fetches = selected.terminals.into_iter().map(|terminal| {
            let handle = views.sessions.handle(terminal);
            tokio::spawn(async move {
                let history = output::history(&handle.pool, &handle.terminal).await;
                (handle, history)
            })
        });
        let mut ahead: VecDeque<_> = fetches.by_ref().take(FETCHED_AHEAD).collect();
        while let Some(fetch) = ahead.pop_front() {
            ahead.extend(fetches.next());
            let (handle, history) = fetch.await.map_err(|error| Error::failed("search", error))?;
            let gaps = search_one(&handle, history?, query.clone(), &call).await?;
            let target = handle.terminal.target();
            if handle.terminal.admit(&call.caller).is_err() {
                searched.held.push(target);
            } else if !gaps.is_empty() {
                match output::require_not_removed(&handle.terminal).await {
                    Ok(()) => {
                        let of_terminal = |gap| TerminalGap { target: target.clone(), gap };
                        searched.gaps.extend(gaps.into_iter().map(of_terminal));
                    }
                    // A search of all terminals leaves out one that was removed meanwhile.
                    Err(_) if self.selection.targets.is_empty() => {}
                    Err(error) => return Err(error),
                }
            }
        }
        searched.missing_lines = gap::count_missing(searched.gaps.iter().map(|own| &own.gap));
        Ok(searched)
    }
}

/// Sends the matches in one terminal, and returns the lines that were not there to be searched.
async fn search_one(
    handle: &SessionHandle,
    history: History,
    query: Query,
    call: &Call<Search>,
) -> Result<Vec<Gap>> {
    let conversation = conversation(handle).await?;
    let terminal = Arc::clone(&handle.terminal);
    let caller = call.caller.clone();
    let items = call.items.clone();
    blocking(move || {
        // The person may take the terminal at any moment of a long search.
        let send = |batch| terminal.admit(&caller).is_ok() && items.blocking_send(batch).is_ok();
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut pass_on = |found| {
            bytes += size_in_memory(&found);
            batch.push(found);
            if bytes < BATCH_BYTES {
                return true;
            }
            bytes = 0;
            send(std::mem::take(&mut batch))
        };
        let gaps =
            search::search(&history, &conversation, &terminal.target(), &query, &mut pass_on);
        if !batch.is_empty() {
            send(batch);
        }
        gaps.map_err(output::unreadable)
    })
    .await
}

async fn conversation(handle: &SessionHandle) -> Result<Vec<Lines>> {
    let said = handle.whole_conversation().await?;
    let lines = |Utterance { at, text, .. }| Lines {
        start: Position::START,
        content: StyledText { text: text + "\n", runs: Vec::new() },
        times: vec![(Position::START.line, at.as_second())],
    };
    Ok(said.into_iter().map(lines).collect())
}

fn size_in_memory(found: &Match) -> usize {
    let lines = found.before.iter().chain(&found.after).chain([&found.text]);
    lines.map(|line| size_of::<String>() + line.len()).sum::<usize>() + size_of::<Match>()
}
