//! A file from `session report` through today's rules, on a simulated clock.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use ttypool_protocol::agent::Status;
use ttypool_protocol::journal::{Entry, Fact};
use ttypool_status::recording::{FORMAT, Line, RecordedScreen};
use ttypool_status::{Agents, Observation, Tracker, adapter};

use super::replay::{Sample, TICK, is_look_due, read};
use crate::Result;

#[derive(clap::Args)]
pub struct Options {
    file: PathBuf,
    /// Leave out the agent's hooks
    #[arg(long)]
    no_hooks: bool,
}

pub fn parse(recording: &str) -> Result<Vec<Line>> {
    let parse_line = |(index, line): (usize, &str)| {
        serde_json::from_str(line).map_err(|error| format!("line {}: {error}", index + 1))
    };
    let lines = recording.trim_start_matches('\u{feff}').lines().enumerate();
    let lines = lines.filter(|(_, line)| !line.trim().is_empty()).map(parse_line);
    let lines = lines.collect::<std::result::Result<Vec<_>, _>>()?;
    let is_known = matches!(lines.first(), Some(Line::Header(own)) if own.format == FORMAT);
    ensure!(is_known, "this is no report of format {FORMAT}");
    Ok(lines)
}

fn time_of(line: &Line) -> Option<Timestamp> {
    match line {
        Line::Header(_) => None,
        Line::Entry(Entry { at, .. }) | Line::Screen { at, .. } | Line::Status { at, .. } => {
            Some(*at)
        }
    }
}

/// The time of the first screen, from which samples and labels count their seconds.
pub fn start(lines: &[Line]) -> Result<Timestamp> {
    let first = lines.iter().find(|line| matches!(line, Line::Screen { .. }));
    Ok(first.and_then(time_of).ok_or("the report has no screen")?)
}

/// With no `end`, it goes on to the last line.
pub fn replay(
    agents: &Agents,
    lines: &[Line],
    has_hooks: bool,
    end: Option<f64>,
) -> Result<Vec<Sample>> {
    let start = start(lines)?;
    let last = lines.iter().filter_map(time_of).max().unwrap_or(start);
    let end = end.unwrap_or(last.duration_since(start).as_secs_f64() + TICK);
    let (mut tracker, mut screen) = (Tracker::default(), RecordedScreen::default());
    let mut lines = Vec::from_iter(lines);
    lines.sort_by_key(|line| time_of(line));
    let (mut lines, mut samples) = (lines.into_iter().peekable(), Vec::new());
    let mut looked_at = 0.0;
    for t in (0..).map(|tick| f64::from(tick) * TICK).take_while(|t| *t < end) {
        let now = start + SignedDuration::from_secs_f64(t);
        while let Some(line) = lines.next_if(|line| time_of(line).is_none_or(|at| at <= now)) {
            match line {
                Line::Entry(Entry { fact: Fact::Hook { source, .. }, .. })
                    if !has_hooks && adapter::parse_source(source).is_some() => {}
                Line::Entry(entry) => drop(tracker.apply(agents, Observation::Entry(entry), now)),
                Line::Screen { at, size, rows } => {
                    screen.apply(*size, rows.clone());
                    if !tracker.is_working_steadily(*at) {
                        tracker.apply(agents, Observation::Screen(&screen.0), *at);
                    }
                }
                Line::Header(_) | Line::Status { .. } => {}
            }
        }
        if is_look_due(&tracker, t - looked_at, now) {
            tracker.apply(agents, Observation::Screen(&screen.0), now);
            looked_at = t;
        }
        samples.push(Sample::of(t, &tracker, &screen.0));
    }
    Ok(samples)
}

/// Prints each change of status with its screen, and beside it what the user's pool had said.
pub fn run(options: &Options) -> Result<()> {
    let lines = parse(&read(&options.file)?)?;
    let start = start(&lines)?;
    let words = |status: Option<Status>| status.map_or("nothing", Status::words);
    let mut events = Vec::new();
    for line in &lines {
        match line {
            Line::Header(header) => println!("{}", serde_json::json!(header)),
            Line::Status { at, status, evidence } => {
                let reason = evidence.iter().find(|own| own.won).map_or("", |own| &own.reason);
                let said = format!("the pool said {}: {reason}", words(*status));
                events.push((at.duration_since(start).as_secs_f64(), said));
            }
            _ => {}
        }
    }
    let samples = replay(&Agents::bundled(), &lines, !options.no_hooks, None)?;
    let status = |sample: &Sample| sample.agent.as_ref().map(|agent| agent.status);
    for first in samples.chunk_by(|a, b| status(a) == status(b)).map(|stretch| &stretch[0]) {
        events.push((first.t, format!("the rules say {}\n{}", words(status(first)), first.screen)));
    }
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (t, text) in events {
        let lines = Vec::from_iter(text.lines().map(ttypool_protocol::text::visible));
        println!("{t:.2} s: {}", lines.join("\n    "));
    }
    Ok(())
}
