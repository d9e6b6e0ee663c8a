//! Codex's transcripts. Newer ones have a record of each request, and older ones a running total.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;
use ttypool_protocol::usage::LimitWindow;

use crate::Agent;
use crate::transcript::{Tokens, Transcript};

/// A line's type, and that of its payload, are within this many bytes of its start.
const HEAD_BYTES: usize = 160;
static WANTED: LazyLock<[Finder<'static>; 3]> =
    LazyLock::new(|| ["\"token_", "\"turn_context\"", "\"session_meta\""].map(Finder::new));

/// What earlier lines have said, which later ones need.
#[derive(Default)]
pub struct Progress {
    model: String,
    /// The latest turn or, in a transcript that names none, conversation. A fork copies both.
    scope: String,
    total: Option<Counts>,
    has_records: bool,
    is_subagent: bool,
}

#[derive(Deserialize)]
struct Line {
    timestamp: Timestamp,
    #[serde(rename = "type")]
    kind: String,
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    id: Option<String>,
    session_id: Option<String>,
    turn_id: Option<String>,
    response_id: Option<String>,
    cwd: Option<String>,
    model: Option<String>,
    usage: Option<Counts>,
    info: Option<Totals>,
    rate_limits: Option<Limits>,
}

#[derive(Clone, Copy, PartialEq, Hash, Deserialize)]
struct Counts {
    /// This count includes the cached tokens.
    input_tokens: u64,
    output_tokens: u64,
    #[serde(default)]
    cached_input_tokens: u64,
    #[serde(default)]
    cache_write_input_tokens: u64,
}

#[derive(Deserialize)]
struct Totals {
    total_token_usage: Counts,
    last_token_usage: Counts,
    model_context_window: Option<u64>,
}

#[derive(Deserialize)]
struct Limits {
    primary: Option<Window>,
    secondary: Option<Window>,
}

#[derive(Deserialize)]
struct Window {
    used_percent: f64,
    window_minutes: Option<u32>,
    resets_at: Option<i64>,
}

impl Counts {
    fn tokens(self) -> Tokens {
        let cached = self.cached_input_tokens.saturating_add(self.cache_write_input_tokens);
        let [input, output, cache_read, cache_write] = [
            self.input_tokens.saturating_sub(cached),
            self.output_tokens,
            self.cached_input_tokens,
            self.cache_write_input_tokens,
        ]
        .map(|count| count.try_into().unwrap_or(u32::MAX));
        Tokens { input, output, cache_read, cache_write, cache_write_1h: 0 }
    }
}

impl Window {
    fn reported(self, reported_at: Timestamp) -> Option<LimitWindow> {
        Some(LimitWindow {
            agent: Agent::Codex.name().to_owned(),
            window: ttypool_config::duration::format(Duration::from_mins(
                self.window_minutes?.into(),
            )),
            used_percent: self.used_percent,
            resets_at: Timestamp::from_second(self.resets_at?).ok()?,
            reported_at,
        })
    }
}

pub fn read_line(transcript: &mut Transcript, bytes: &[u8]) -> serde_json::Result<()> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    if WANTED.iter().all(|wanted| wanted.find(head).is_none()) {
        return Ok(());
    }
    let Line { timestamp: at, kind, payload } = serde_json::from_slice(bytes)?;
    let progress = &mut transcript.codex;
    progress.model = payload.model.unwrap_or(std::mem::take(&mut progress.model));
    let mut request = None;
    match (kind.as_str(), payload.id) {
        ("session_meta", Some(id)) => {
            // A fork has its parent's after its own.
            if transcript.session.is_empty() {
                transcript.session = payload.session_id.unwrap_or(id.clone());
                transcript.directory = payload.cwd.unwrap_or_default();
                progress.is_subagent = transcript.session != id;
            }
            progress.scope = id;
        }
        ("turn_context", _) => progress.scope = payload.turn_id.unwrap_or(progress.scope.clone()),
        ("token_usage_record", _) => {
            let counts = payload.usage.ok_or_else(|| serde::de::Error::missing_field("usage"))?;
            progress.has_records = true;
            let id = payload.response_id.unwrap_or_else(|| at.to_string());
            request = Some(((id, None), counts));
        }
        _ => {}
    }
    if let Some(Totals { total_token_usage: total, last_token_usage, model_context_window }) =
        payload.info
    {
        transcript.context_window = model_context_window.or(transcript.context_window);
        // The same total comes again with each report of the limits.
        if progress.total.replace(total) != Some(total) && !progress.has_records {
            request = Some(((progress.scope.clone(), Some(total)), last_token_usage));
        }
    }
    if let Some((id, counts)) = request {
        let model = Some(progress.model.clone()).filter(|own| !own.is_empty());
        let is_subagent = progress.is_subagent;
        transcript.add(id, at, model.as_deref().unwrap_or("unknown"), counts.tokens(), is_subagent);
    }
    let windows =
        payload.rate_limits.into_iter().flat_map(|own| [own.primary, own.secondary]).flatten();
    windows.filter_map(|window| window.reported(at)).for_each(|limit| transcript.set_limit(limit));
    Ok(())
}
