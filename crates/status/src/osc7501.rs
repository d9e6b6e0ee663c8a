//! OSC 7501, with which a program reports its own state: `state=S:app=A:kind=K:id=I:progress=N`,
//! and `msg` and `title` in base64. A report with an `id` is about a part of the program, such as
//! a subagent or a dialog at start-up.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use ttypool_protocol::agent::{Outcome, Progress, QuestionKind, Source};

use crate::report::{Asked, Change, Report, bounded};

/// `None` for a state that is not known.
pub fn parse(body: &str, pid: Option<u32>) -> Option<Report> {
    let field =
        |name: &str| body.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let plain = |name: &str| bounded(field(name).map(str::to_owned));
    let decoded = |name: &str| {
        let bytes = STANDARD_NO_PAD.decode(field(name)?.trim_end_matches('=')).ok()?;
        bounded(String::from_utf8(bytes).ok())
    };
    let (state, id) = (field("state")?, plain("id"));
    let text = decoded("msg").or_else(|| decoded("title"));
    let kind = match field("kind") {
        Some("permission") => QuestionKind::Approval,
        Some("question") => QuestionKind::Question,
        Some("auth") => QuestionKind::Auth,
        _ => QuestionKind::GenericInput,
    };
    let change = match state {
        "idle" | "done" | "error" => Change::Idle,
        "working" => Change::Run,
        "blocked" => Change::Ask(Asked { kind, text: text.clone(), options: Vec::new() }),
        "clear" if id.is_some() => Change::End,
        "clear" => Change::EndAll,
        _ => return None,
    };
    let is_rate_limit = |text: &String| {
        text.contains("429") || text.to_lowercase().replace('_', " ").contains("rate limit")
    };
    let outcome = match state {
        "done" => Some(Outcome::Completed),
        "error" if text.as_ref().is_some_and(is_rate_limit) => Some(Outcome::RateLimited),
        "error" => Some(Outcome::Failed),
        _ => None,
    };
    let percent = field("progress").and_then(|number| number.parse::<u64>().ok());
    Some(Report {
        source: Source::Osc7501,
        reason: format!("state={state}"),
        change,
        name: plain("app"),
        is_subagent: id.is_some(),
        session_id: id,
        pid,
        text,
        progress: percent.map(|done| Progress { done: done.min(100), total: 100 }),
        artifact: None,
        outcome,
    })
}
