//! Claude Code's transcripts, in which each of the model's messages has its tokens.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;
use ttypool_protocol::usage::LimitWindow;

use crate::Agent;
use crate::transcript::{Tokens, Transcript};

static USAGE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("\"usage\":"));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(borrow)]
    message: Option<Message<'a>>,
    timestamp: Option<Timestamp>,
    #[serde(borrow, default)]
    session_id: Cow<'a, str>,
    #[serde(borrow, default)]
    cwd: Cow<'a, str>,
    #[serde(borrow, default)]
    uuid: Cow<'a, str>,
    #[serde(default)]
    is_sidechain: bool,
    quota_limits: Option<Quota>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<&'a str>,
    model: Option<&'a str>,
    #[serde(borrow)]
    usage: Option<Usage<'a>>,
}

#[derive(Deserialize)]
struct Usage<'a> {
    input_tokens: u32,
    output_tokens: u32,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_creation: Option<CacheWrites>,
    speed: Option<&'a str>,
}

#[derive(Deserialize)]
struct CacheWrites {
    ephemeral_1h_input_tokens: Option<u32>,
}

/// It comes with a request that a limit has refused.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Quota {
    status: Option<String>,
    rate_limit_type: Option<String>,
    resets_at: Option<i64>,
}

impl Quota {
    fn window(self, reported_at: Timestamp) -> Option<LimitWindow> {
        let name = self.rate_limit_type.filter(|_| self.status.as_deref() == Some("rejected"))?;
        Some(LimitWindow {
            agent: Agent::Claude.name().to_owned(),
            window: name.replace("five_hour", "5h").replace("seven_day", "7d"),
            used_percent: 100.0,
            resets_at: Timestamp::from_second(self.resets_at?).ok()?,
            reported_at,
        })
    }
}

pub fn read_line(transcript: &mut Transcript, bytes: &[u8]) -> serde_json::Result<()> {
    // Most of a transcript is the output of tools, which need not be parsed.
    if USAGE.find(bytes).is_none() {
        return Ok(());
    }
    let line: Line<'_> = serde_json::from_slice(bytes)?;
    let Some(Message { id, model, usage: Some(usage) }) = line.message else { return Ok(()) };
    let at = line.timestamp.ok_or_else(|| serde::de::Error::missing_field("timestamp"))?;
    // A fork starts with its parent's lines, and ends with its own.
    if transcript.session != line.session_id {
        transcript.session = line.session_id.into_owned();
        transcript.directory = line.cwd.into_owned();
    }
    if let Some(limit) = line.quota_limits.and_then(|quota| quota.window(at)) {
        transcript.set_limit(limit);
    }
    let cache_write = usage.cache_creation_input_tokens.unwrap_or(0);
    let for_an_hour = usage.cache_creation.and_then(|own| own.ephemeral_1h_input_tokens);
    let tokens = Tokens {
        input: usage.input_tokens,
        output: usage.output_tokens,
        cache_read: usage.cache_read_input_tokens.unwrap_or(0),
        cache_write,
        cache_write_1h: for_an_hour.unwrap_or(0).min(cache_write),
    };
    let mut model = Cow::from(model.unwrap_or("unknown"));
    if usage.speed == Some("fast") {
        model += "-fast";
    }
    transcript.add(id.unwrap_or(&line.uuid), at, &model, tokens, line.is_sidechain);
    Ok(())
}
