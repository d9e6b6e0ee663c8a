//! The built-in agent's saved conversations, each of which is one JSON object.

use std::io;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;

use crate::transcript::{Tokens, Transcript};

#[derive(Deserialize)]
struct Saved {
    id: String,
    directory: String,
    #[serde(default)]
    usage: Counts,
    #[serde(default)]
    requests: Vec<SavedRequest>,
}

#[derive(Deserialize)]
struct SavedRequest {
    at: Timestamp,
    model: String,
    usage: Counts,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Counts {
    /// This count includes the cached tokens.
    input_tokens: u32,
    cached_tokens: u32,
    output_tokens: u32,
}

fn tokens(counts: Counts) -> Tokens {
    let input = counts.input_tokens.saturating_sub(counts.cached_tokens);
    Tokens {
        input,
        cache_read: counts.cached_tokens,
        output: counts.output_tokens,
        ..Tokens::default()
    }
}

pub fn read(path: &Path) -> io::Result<Transcript> {
    let Saved { id, directory, usage: mut rest, requests } =
        serde_json::from_slice(&std::fs::read(path)?)?;
    let mut transcript = Transcript::default();
    for SavedRequest { usage, .. } in &requests {
        rest.input_tokens = rest.input_tokens.saturating_sub(usage.input_tokens);
        rest.cached_tokens = rest.cached_tokens.saturating_sub(usage.cached_tokens);
        rest.output_tokens = rest.output_tokens.saturating_sub(usage.output_tokens);
    }
    // An earlier release has stored only the total.
    let saved_at = path.metadata()?.modified()?.try_into().map_err(io::Error::other)?;
    transcript.add(
        &id,
        requests.first().map_or(saved_at, |first| first.at),
        "unknown",
        tokens(rest),
        false,
    );
    for (index, SavedRequest { at, model, usage }) in requests.into_iter().enumerate() {
        transcript.add((&id, index), at, &model, tokens(usage), false);
    }
    (transcript.session, transcript.directory) = (id, directory);
    Ok(transcript)
}
