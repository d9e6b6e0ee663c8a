//! Measuring what the pool stores, and listing what of it could go. Every call here blocks.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use ttypool_config::Places;
use ttypool_history::journal;
use ttypool_history::trim::{self, OldSegment};
use ttypool_os::{files, lock};

use super::choice::{self, Candidate, RECENT, RESUMABLE, Rank};
use crate::record::Record;
use crate::registry::Terminal;
use crate::store::log_of;

pub enum Part {
    Terminal(Arc<Terminal>),
    Segment(Arc<Terminal>, OldSegment),
    /// A journal can be large, since it holds the hooks' payloads.
    Journal(Arc<Terminal>),
    /// The directory with the log of one turn of the built-in agent.
    AgentLog(PathBuf),
    Conversation(PathBuf),
}

fn size_of(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => files::disk_use(path),
        metadata => metadata.map_or(0, |metadata| metadata.blocks() * 512),
    }
}

/// All that grows with use. Worktrees are the user's work, so they are neither counted nor dropped.
pub fn used(places: &Places) -> u64 {
    let registry = places.registry();
    [places.terminals(), log_of(&registry), registry, places.agent_logs(), places.conversations()]
        .iter()
        .map(|path| size_of(path))
        .sum()
}

/// `rows` has the bytes that each terminal takes in the registry, by its uid.
pub fn candidates(
    places: &Places,
    terminals: &[Arc<Terminal>],
    rows: &HashMap<String, u64>,
) -> Vec<Candidate<Part>> {
    let now = ttypool_protocol::now();
    let mut all = Vec::new();
    for terminal in terminals {
        let in_registry = rows.get(terminal.uid.as_str()).copied().unwrap_or(0);
        all.extend(parts_of(terminal, &places.terminal(&terminal.uid), in_registry, now));
    }
    for (path, since) in entries(&places.agent_logs()).filter(|(path, _)| path.is_dir()) {
        let written = entries(&path).map(|(_, modified)| modified).max().unwrap_or(since);
        if now.duration_since(written) > RECENT {
            let bytes = size_of(&path);
            all.push(Candidate { rank: Rank::Finished, since, bytes, what: Part::AgentLog(path) });
        }
    }
    let session_id = |record: &Record| record.tracker().conversation()?.session_id.clone();
    let resumable: Vec<_> = terminals.iter().filter_map(|own| own.read(session_id)).collect();
    for (path, since) in entries(&places.conversations()) {
        let id = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"));
        if id.is_some_and(|id| !resumable.iter().any(|own| own == id))
            && now.duration_since(since) > RESUMABLE
            && !lock::is_held(&path.with_extension("lock"))
        {
            let rank = Rank::Resumable;
            let bytes = size_of(&path);
            all.push(Candidate { rank, since, bytes, what: Part::Conversation(path) });
        }
    }
    all
}

/// Lists a directory's entries, each with the time of its last change.
fn entries(directory: &Path) -> impl Iterator<Item = (PathBuf, Timestamp)> + use<> {
    std::fs::read_dir(directory).into_iter().flatten().flatten().filter_map(|entry| {
        Some((entry.path(), entry.metadata().ok()?.modified().ok()?.try_into().ok()?))
    })
}

fn parts_of(
    terminal: &Arc<Terminal>,
    directory: &Path,
    in_registry: u64,
    now: Timestamp,
) -> Vec<Candidate<Part>> {
    let (state, control, ended, has_keeper) =
        terminal.read(|record| (record.state, record.control, record.exited_at, record.has_keeper));
    let ranks = choice::ranks(state, control, now.duration_since(ended.unwrap_or(now)));
    let mut parts = Vec::new();
    if let Some(rank) = ranks.output {
        if !has_keeper
            && let bytes @ 1.. = journal::paths(directory).iter().map(|it| size_of(it)).sum()
        {
            let what = Part::Journal(Arc::clone(terminal));
            parts.push(Candidate { rank, since: ended.unwrap_or(now), bytes, what });
        }
        let mut written = Timestamp::MIN;
        for segment in trim::old_segments(directory) {
            // A clock that was set back must not put a later segment before an earlier one.
            written = written.max(segment.modified.try_into().unwrap_or(now));
            let bytes = segment.bytes;
            let what = Part::Segment(Arc::clone(terminal), segment);
            parts.push(Candidate { rank, since: ended.unwrap_or(written), bytes, what });
        }
    }
    if let Some(rank) = ranks.whole {
        let counted = parts.iter().map(|part| part.bytes).sum();
        let bytes = size_of(directory).saturating_sub(counted) + in_registry;
        let what = Part::Terminal(Arc::clone(terminal));
        parts.push(Candidate { rank, since: ended.unwrap_or(now), bytes, what });
    }
    parts
}
