//! The built-in agent's saved conversations, each of which is one JSON object.

use std::io;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use ttypool_config::prices::Price;

use crate::prices;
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
    #[serde(default)]
    cache_write_tokens: u32,
    output_tokens: u32,
}

fn tokens(counts: Counts) -> Tokens {
    let input = counts
        .input_tokens
        .saturating_sub(counts.cached_tokens)
        .saturating_sub(counts.cache_write_tokens);
    Tokens {
        input,
        cache_read: counts.cached_tokens,
        cache_write: counts.cache_write_tokens,
        output: counts.output_tokens,
        ..Tokens::default()
    }
}

/// Returns the dollars for one request of the built-in agent, if its model has a price. The counts
/// are of all its input, of what was read from the cache and written to it, and of its output.
pub fn cost_of_request(model: &str, counts: [u64; 4], users: &[Price]) -> Option<f64> {
    let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] =
        counts.map(|count| count.try_into().unwrap_or(u32::MAX));
    let counts = Counts { input_tokens, cached_tokens, cache_write_tokens, output_tokens };
    prices::cost(prices::find(model, users)?, tokens(counts))
}

pub fn read(path: &Path) -> io::Result<Transcript> {
    let Saved { id, directory, usage: mut rest, requests } =
        serde_json::from_slice(&std::fs::read(path)?)?;
    let mut transcript = Transcript::default();
    for SavedRequest { usage, .. } in &requests {
        rest.input_tokens = rest.input_tokens.saturating_sub(usage.input_tokens);
        rest.cached_tokens = rest.cached_tokens.saturating_sub(usage.cached_tokens);
        rest.cache_write_tokens = rest.cache_write_tokens.saturating_sub(usage.cache_write_tokens);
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
