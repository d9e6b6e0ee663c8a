//! One recording through the emulator and the status machine, on a simulated clock.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::Agent;
use ttypool_protocol::journal::{Entry, Fact, Foreground};
use ttypool_protocol::screen::{Row, Size};
use ttypool_screen::input::InputDecoder;
use ttypool_screen::{Notice, Screen};
use ttypool_status::{Agents, Observation, PAUSE_IN_A_TURN, Tracker, adapter};

use crate::Result;

/// As often as the daemon looks at a screen that keeps changing.
pub const TICK: f64 = 0.05;
const LONGEST_REDRAW: f64 = 0.15;

#[derive(Serialize, Deserialize)]
pub struct Label {
    pub t: f64,
    pub state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

#[derive(Deserialize)]
struct Header {
    width: u16,
    height: u16,
}

#[derive(Deserialize)]
struct RecordedHook {
    t: f64,
    event: String,
    /// `user` for a stand-in for the user's own hook.
    source: Option<String>,
    #[serde(default)]
    payload: serde_json::Value,
}

pub struct Sample {
    pub t: f64,
    pub agent: Option<Agent>,
    pub screen: String,
}

impl Sample {
    pub fn of(t: f64, tracker: &Tracker, rows: &[Row]) -> Self {
        let texts = Vec::from_iter(rows.iter().map(Row::text).filter(|text| !text.is_empty()));
        Self { t, agent: tracker.agent().cloned(), screen: texts.join("\n") }
    }
}

/// Whether the daemon would read the screen again, `seconds` after it last did.
pub fn is_look_due(tracker: &Tracker, seconds: f64, now: Timestamp) -> bool {
    !tracker.is_working_steadily(now) || seconds >= PAUSE_IN_A_TURN.as_secs_f64() + TICK / 2.0
}

/// Reads the file, or the same with `.zst`.
pub fn read(path: &Path) -> Result<String> {
    match std::fs::File::open(path.with_added_extension("zst")) {
        Ok(file) => Ok(String::from_utf8(zstd::decode_all(file)?)?),
        Err(_) => {
            Ok(std::fs::read_to_string(path).map_err(|e| format!("{}: {e}", path.display()))?)
        }
    }
}

/// `cast` is asciicast v2, and `hooks` JSON lines on its clock. Of the labels, only a death is fed
/// in: the keeper would have seen it.
pub fn replay(
    agents: &Agents,
    program: &str,
    cast: &str,
    hooks: &str,
    labels: &[Label],
) -> Result<Vec<Sample>> {
    agents.require(program)?;
    let mut lines = cast.lines();
    let header: Header = serde_json::from_str(lines.next().ok_or("an empty recording")?)?;
    let mut events = lines
        .map(serde_json::from_str)
        .collect::<serde_json::Result<Vec<(f64, String, String)>>>()?;
    for line in hooks.lines() {
        let RecordedHook { t, event, source, payload } = serde_json::from_str(line)?;
        if source.as_deref() != Some("user") && !event.starts_with("user-own:") {
            events.push((t, adapter::hook_source(program, &event), payload.to_string()));
        }
    }
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    let last = labels.last().ok_or("no labels")?;
    let end = if last.state == "exited" {
        last.t
    } else {
        events.last().map_or(0.0, |e| e.0).max(last.t) + 1.0
    };

    let mut screen = Screen::new(Size { cols: header.width, rows: header.height }, ());
    let mut tracker = Tracker::default();
    let observe = |tracker: &mut Tracker, at, fact| {
        tracker.apply(agents, Observation::Entry(&Entry { seq: 0, at, merged: None, fact }), at)
    };
    let foreground = Foreground { pid: 1, program: program.to_owned(), script: None, cwd: None };
    observe(&mut tracker, Timestamp::UNIX_EPOCH, Fact::Foreground(foreground));
    let (mut events, mut samples, mut looked_at) = (events.into_iter().peekable(), Vec::new(), 0.0);
    for t in (0..).map(|tick| f64::from(tick) * TICK).take_while(|t| *t < end) {
        let at = Timestamp::from_millisecond((t * 1000.0) as i64)?;
        while let Some((_, kind, data)) = events.next_if(|event| event.0 <= t) {
            let facts = match kind.as_str() {
                "r" => {
                    let (cols, rows) = data.split_once('x').ok_or("a resize with no size")?;
                    screen.resize(Size { cols: cols.parse()?, rows: rows.parse()? });
                    Vec::new()
                }
                "i" => {
                    let keys = InputDecoder::default().keys_in(data.as_bytes());
                    vec![Fact::Write { id: None, author: "user".to_owned(), keys }]
                }
                "o" => screen.feed(data.as_bytes(), 0).into_iter().filter_map(fact_of).collect(),
                _ => vec![Fact::Hook { source: kind, payload: data, ancestors: vec![2, 1] }],
            };
            // A keeper takes nothing in after its program's end.
            for fact in facts.into_iter().filter(|_| last.state != "died" || t < last.t) {
                observe(&mut tracker, at, fact);
            }
        }
        let rows = screen.rows();
        if last.state == "died" && t >= last.t {
            observe(&mut tracker, at, Fact::Exit { code: 137, signal: Some(9) });
        } else if is_look_due(&tracker, t - looked_at, at)
            && (!screen.modes().synchronized || t - looked_at >= LONGEST_REDRAW)
        {
            tracker.apply(agents, Observation::Screen(&rows), at);
            looked_at = t;
        }
        samples.push(Sample::of(t, &tracker, &rows));
    }
    Ok(samples)
}

fn fact_of(notice: Notice) -> Option<Fact> {
    match notice {
        Notice::Osc { code, body } => Some(Fact::Osc { code, body }),
        Notice::Title(text) => Some(Fact::Title { text }),
        _ => None,
    }
}
