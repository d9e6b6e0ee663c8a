//! One recording through the emulator and the status machine, on a simulated clock.

use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use ttypool_protocol::agent::Agent;
use ttypool_protocol::journal::{Entry, Fact, Foreground};
use ttypool_protocol::screen::Size;
use ttypool_screen::input::InputDecoder;
use ttypool_screen::{Notice, Screen};
use ttypool_status::{Agents, Tracker};

use crate::Result;

/// As often as the daemon looks at a screen that keeps changing.
pub const TICK: f64 = 0.05;
const LONGEST_REDRAW: f64 = 0.15;

#[derive(Deserialize)]
pub struct Label {
    pub t: f64,
    pub state: String,
}

#[derive(Deserialize)]
struct Header {
    width: u16,
    height: u16,
}

pub struct Sample {
    pub t: f64,
    pub agent: Option<Agent>,
    pub screen: String,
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

/// `cast` is asciicast v2. Of the labels, only a death is fed in: the keeper would have seen it.
pub fn replay(agents: &Agents, program: &str, cast: &str, labels: &[Label]) -> Result<Vec<Sample>> {
    let mut lines = cast.lines();
    let header: Header = serde_json::from_str(lines.next().ok_or("an empty recording")?)?;
    let events = lines
        .map(serde_json::from_str)
        .collect::<serde_json::Result<Vec<(f64, String, String)>>>()?;
    let last = labels.last().ok_or("no labels")?;
    let end = if last.state == "exited" {
        last.t
    } else {
        events.last().map_or(0.0, |e| e.0).max(last.t) + 1.0
    };

    let mut screen = Screen::new(Size { cols: header.width, rows: header.height }, ());
    let mut tracker = Tracker::default();
    let observe = |tracker: &mut Tracker, at, fact| {
        tracker.observe(&Entry { seq: 0, at, merged: None, fact })
    };
    let foreground = Foreground { pid: 1, program: program.to_owned(), script: None, cwd: None };
    observe(&mut tracker, Timestamp::UNIX_EPOCH, Fact::Foreground(foreground));
    let (mut events, mut samples, mut looked_at) = (events.into_iter().peekable(), Vec::new(), 0.0);
    for t in (0..).map(|tick| f64::from(tick) * TICK).take_while(|t| *t < end) {
        let at = Timestamp::from_millisecond((t * 1000.0) as i64)?;
        while let Some((_, kind, data)) = events.next_if(|event| event.0 <= t) {
            if let ("r", Some((cols, rows))) = (kind.as_str(), data.split_once('x')) {
                screen.resize(Size { cols: cols.parse()?, rows: rows.parse()? });
            }
            if kind == "i" {
                let keys = InputDecoder::default().keys_in(data.as_bytes());
                observe(
                    &mut tracker,
                    at,
                    Fact::Write { id: None, author: "user".to_owned(), keys },
                );
            }
            for notice in if kind == "o" { screen.feed(data.as_bytes(), 0) } else { Vec::new() } {
                if let Notice::Osc { code, body } = notice {
                    observe(&mut tracker, at, Fact::Osc { code, body });
                }
            }
        }
        let rows = screen.rows();
        if last.state == "died" && t >= last.t {
            observe(&mut tracker, at, Fact::Exit { code: 137, signal: Some(9) });
        } else if !screen.modes().synchronized || t - looked_at >= LONGEST_REDRAW {
            let definition = tracker.agent_on_screen(agents).and_then(|name| agents.named(&name));
            let definition = definition.ok_or_else(|| format!("no agent runs as {program}"))?;
            tracker.see(agents, definition.look(&rows, &screen.state().title), at);
            looked_at = t;
        }
        tracker.advance(at);
        let texts: Vec<_> =
            rows.iter().map(|row| row.text()).filter(|text| !text.is_empty()).collect();
        samples.push(Sample { t, agent: tracker.agent().cloned(), screen: texts.join("\n") });
    }
    Ok(samples)
}
