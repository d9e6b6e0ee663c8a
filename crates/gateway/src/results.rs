//! The JSON that the CLI, MCP and HTTP all give, where it is more than the daemon's reply.

use schemars::JsonSchema;
use serde::Serialize;
use ttypool_protocol::ops::{Captured, DaemonInfo, Match, Searched};

pub(crate) const SCHEMA_VERSION: u32 = 1;
/// How many lines a capture gives if it names no number and no cursor.
pub const DEFAULT_LINES: u64 = 200;

/// A result as callers get it: `schema_version` and `kind`, and then its own fields.
#[derive(Serialize)]
pub struct Document<'a, T> {
    schema_version: u32,
    kind: &'a str,
    #[serde(flatten)]
    fields: T,
}

impl<'a, T> Document<'a, T> {
    /// Wraps `fields`, which must serialize as an object.
    pub fn new(kind: &'a str, fields: T) -> Self {
        Self { schema_version: SCHEMA_VERSION, kind, fields }
    }
}

pub(crate) fn document(kind: &str, fields: impl Serialize) -> serde_json::Value {
    serde_json::json!(Document::new(kind, fields))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct CapturedText {
    #[serde(flatten)]
    pub captured: Captured,
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Matches {
    pub items: Vec<Match>,
    #[serde(flatten)]
    pub searched: Searched,
    /// There are more matches than these.
    pub truncated: bool,
}

/// A daemon that is running.
#[derive(Serialize, JsonSchema)]
pub struct Running {
    state: &'static str,
    #[serde(flatten)]
    info: DaemonInfo,
}

impl From<DaemonInfo> for Running {
    fn from(info: DaemonInfo) -> Self {
        Self { state: "running", info }
    }
}

/// A reply, with what the CLI would say on standard error.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Advised<T> {
    #[serde(flatten)]
    pub reply: T,
    /// What to do next. It is absent when all went well.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub advice: String,
}

impl<T> Advised<T> {
    pub fn when(is_needed: bool, advice: &str, reply: T) -> Self {
        Self { reply, advice: if is_needed { advice.to_owned() } else { String::new() } }
    }
}
