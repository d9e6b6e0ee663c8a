//! The terminal operations that need more than passing on.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::Deserialize;
use ttypool_protocol::keeper::WriteOutcome;
use ttypool_protocol::ops::{
    Affected, Capture, Create, Created, InputPart, InputSent, Kill, Killed, Match, Remove, Restart,
    Restarted, Search, Selection, SendInput, Until, Wait, Waited,
};
use ttypool_protocol::terminal::State;
use ttypool_protocol::{Error, Result};

use crate::daemon_client::{DaemonClient, cancelled};
use crate::results::{Advised, CapturedText, DEFAULT_LINES, Matches};

/// A result is cut at this size, since it is held whole, and over HTTP in the daemon's own memory.
const MAX_COLLECTED_BYTES: usize = 8 << 20;
/// About what a match takes in memory beyond its text.
const MATCH_BYTES: usize = 1 << 10;
const TYPING_TIMEOUT_MS: u64 = 10_000;

pub fn create(daemon: &DaemonClient, request: Create) -> Result<Created> {
    let (cwd, origin) = daemon.starting_point(&request.cwd, request.endpoint.as_deref())?;
    let request = Create { cwd, origin, ..request };
    daemon.open(request, Created::pinned_target)
}

pub fn restart(daemon: &DaemonClient, request: Restart) -> Result<Restarted> {
    daemon.call(Restart { origin: daemon.origin()?, ..request })
}

pub fn kill(daemon: &DaemonClient, request: Kill) -> Result<Killed> {
    require_some(&request.selection).and_then(|()| daemon.call(request))
}

pub fn remove(daemon: &DaemonClient, request: Remove) -> Result<Affected> {
    require_some(&request.selection).and_then(|()| daemon.call(request))
}

/// Refuses an empty selection, which the daemon would take for all terminals.
fn require_some(selection: &Selection) -> Result<()> {
    if selection.is_everything() {
        return Err(
            Error::usage("no terminal is named").hint("give targets, or a filter such as tags")
        );
    }
    Ok(())
}

/// Waits until terminals end or, with `match`, print a line. Read `exit_code` for how they ended.
#[derive(Deserialize, JsonSchema)]
pub struct WaitTerminals {
    targets: Vec<String>,
    /// The state to wait for, by default `exited`.
    #[schemars(with = "Option<String>", extend("enum" = State::ALL))]
    state: Option<State>,
    /// A regular expression for a line to wait for. Lines already printed count.
    #[serde(rename = "match")]
    pattern: Option<String>,
    /// Match only lines after this `cursor`. A cursor from typing also skips the echo.
    since: Option<String>,
    /// Return when the first is done.
    #[serde(default)]
    any: bool,
    timeout_ms: Option<u64>,
}

pub fn wait(daemon: &DaemonClient, request: WaitTerminals) -> Result<Advised<Waited>> {
    let WaitTerminals { targets, state, pattern, since, any, timeout_ms } = request;
    let until = match (pattern, state, since) {
        (Some(pattern), None, since) => Until::Match { pattern, since },
        (None, state, None) => Until::State(state.unwrap_or(State::Exited)),
        (Some(_), Some(_), _) => return Err(Error::usage("give match or state, not both")),
        (None, _, Some(_)) => return Err(Error::usage("since needs match")),
    };
    let waited = daemon.call(Wait { targets, until, any, timeout_ms })?;
    Ok(Advised::when(waited.timed_out, "still running; wait again", waited))
}

/// Types text, then keys, then Enter, whatever is on the screen. Prompt an agent with `send_input`.
#[derive(Deserialize, JsonSchema)]
pub struct TypeIn {
    target: String,
    /// The text to type.
    text: Option<String>,
    /// Send the text as a paste.
    #[serde(default)]
    paste: bool,
    /// Such as `Up`, `Escape` or `Ctrl-C`.
    #[serde(default)]
    keys: Vec<String>,
    /// Press Enter at the end.
    #[serde(default)]
    enter: bool,
}

pub fn type_in(daemon: &DaemonClient, request: TypeIn) -> Result<Advised<InputSent>> {
    let TypeIn { target, text, paste, keys, enter } = request;
    let as_part = if paste { InputPart::Paste } else { InputPart::Text };
    let keys = keys.into_iter().chain(enter.then(|| "Enter".to_owned())).map(InputPart::Key);
    let parts: Vec<_> = text.iter().map(|text| as_part(text.as_str().into())).chain(keys).collect();
    if parts.is_empty() {
        return Err(Error::usage("there is nothing to send").hint("give text, keys or enter"));
    }
    let sent = daemon.call(SendInput { target, parts, patience_ms: TYPING_TIMEOUT_MS })?;
    let advice = "the program did not read it all; `bytes` were sent, and `outcome` says why";
    Ok(Advised::when(sent.outcome != WriteOutcome::Complete, advice, sent))
}

pub fn capture(daemon: &DaemonClient, mut request: Capture) -> Result<Advised<CapturedText>> {
    let has_own_limit = request.lines.is_some();
    request.lines = request.lines.or(request.since.is_none().then_some(DEFAULT_LINES));
    let mut text = String::new();
    let mut is_cut = false;
    let mut cut_lines = 0;
    let mut keep_end = |text: &mut String, above: usize| {
        if text.len() > above {
            let cut = text.drain(..text.ceil_char_boundary(text.len() - MAX_COLLECTED_BYTES));
            cut_lines += cut.as_str().matches('\n').count() as u64;
            is_cut = true;
        }
    };
    let captured = daemon.stream(request, |part| {
        text += &part;
        keep_end(&mut text, 2 * MAX_COLLECTED_BYTES);
        ControlFlow::Continue(())
    });
    let mut captured = captured?.ok_or_else(cancelled)?;
    keep_end(&mut text, MAX_COLLECTED_BYTES);
    captured.truncated |= is_cut;
    if is_cut {
        captured.first_line = None;
    }
    let mut advice = captured.omissions();
    if !has_own_limit {
        advice.extend(captured.default_limit_note().map(|note| note + "; `lines` asks for more"));
    }
    captured.omitted_lines += cut_lines;
    if is_cut {
        advice.push(format!(
            "only the last 8 MiB are given, without {cut_lines} earlier lines; `ttypool history export` has all"
        ));
    }
    Ok(Advised { advice: advice.join("; "), reply: CapturedText { captured, text } })
}

pub fn search(daemon: &DaemonClient, request: Search) -> Result<Advised<Matches>> {
    let mut items = Vec::new();
    let mut bytes = 0;
    let searched = daemon.stream(request, |batch: Vec<Match>| {
        batch.into_iter().try_for_each(|found| {
            if bytes > MAX_COLLECTED_BYTES {
                return ControlFlow::Break(());
            }
            let lines = found.before.iter().chain(&found.after).chain([&found.text]);
            bytes += MATCH_BYTES + lines.map(|line| size_of::<Match>() + line.len()).sum::<usize>();
            items.push(found);
            ControlFlow::Continue(())
        })
    })?;
    let truncated = searched.is_none();
    let searched = searched.unwrap_or_default();
    let mut advice = searched.omissions();
    if truncated {
        advice.push("there are more matches; narrow the pattern or the terminals".to_owned());
    }
    Ok(Advised { advice: advice.join("; "), reply: Matches { items, searched, truncated } })
}
