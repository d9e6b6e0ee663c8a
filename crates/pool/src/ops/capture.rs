//! `capture`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use ttypool_history::{History, Lines};
use ttypool_protocol::gap::{self, Gap};
use ttypool_protocol::ops::{Capture, Captured, Source};
use ttypool_protocol::text::{Fingerprint, Mark, Position};
use ttypool_protocol::{Error, Result};
use ttypool_status::shell::Command;

use super::commands;
use crate::cursor::Cursor;
use crate::registry::Terminal;
use crate::{Call, Perform, Pool, blocking, output};

const FLOW_PAUSE: Duration = Duration::from_millis(10);

impl Perform<Pool> for Capture {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Captured> {
        let terminal = call.find(&self.target)?;
        if call.caller.is_person {
            // This runs in a task of its own, since the capture is dropped if its client goes.
            let pool = Arc::clone(pool);
            let seen = Arc::clone(&terminal);
            let _ = tokio::spawn(async move { pool.mark_seen(&seen).await }).await;
        }
        capture(pool, terminal, self, call.items).await
    }
}

async fn capture(
    pool: &Pool,
    terminal: Arc<Terminal>,
    request: Capture,
    parts: mpsc::Sender<String>,
) -> Result<Captured> {
    let since =
        request.since.as_ref().map(|text| Cursor::decode(text, &terminal.uid)).transpose()?;
    let command = match &request.command {
        Some(_) if request.live || since.is_some() => {
            return Err(Error::usage("`command` cannot be combined with `live` or `since`"));
        }
        Some(wanted) => Some(commands::find(pool, &terminal, wanted).await?),
        None => None,
    };
    let mut history = if request.live {
        output::history_with_rows(pool, &terminal).await?
    } else {
        output::history(pool, &terminal).await?
    };
    let mut is_flowing = false;
    if !request.live && may_be_mid_line(&history) {
        tokio::time::sleep(FLOW_PAUSE).await;
        let earlier = history.mark().position.line;
        history = output::history(pool, &terminal).await?;
        is_flowing = history.mark().position.line > earlier && may_be_mid_line(&history);
    }
    let mut sink = Sink { parts, ansi: request.ansi, owes_newline: false };
    let target = terminal.target();
    let uid = terminal.uid.clone();
    let captured = blocking(move || {
        let mut sent = if request.live {
            sink.send(&screen_rows(&history), u64::MAX);
            Sent { start: None, end: history.mark(), omitted_lines: 0, gaps: Vec::new() }
        } else if let Some(command) = command {
            send_command(&history, &command, request.lines, &mut sink)
                .map_err(output::unreadable)?
        } else {
            send_lines(&history, since, request.lines, is_flowing, &mut sink)
                .map_err(output::unreadable)?
        };
        if request.live && history.snapshot().is_none() {
            // The screen's own file is gone, which only its numbered lines can tell.
            sent.gaps = history.gaps().map_err(output::unreadable)?.pop().into_iter().collect();
        } else {
            sent.gaps.extend(history.gap_at_end());
        }
        Ok(Captured {
            target,
            source: if request.live { Source::Live } else { Source::History },
            cursor: Cursor::after_reading(&uid, &history, sent.end).encode(),
            first_line: sent.start.map(|start| start.line),
            continues: sent.start.is_some_and(|start| start.offset > 0),
            omitted_lines: sent.omitted_lines,
            truncated: sent.omitted_lines > 0 || !sent.gaps.is_empty(),
            missing_lines: gap::count_missing(&sent.gaps),
            gaps: sent.gaps,
        })
    })
    .await?;
    if !captured.gaps.is_empty() {
        output::require_not_removed(&terminal).await?;
    }
    Ok(captured)
}

impl Pool {
    /// Captures `terminal` as one text, whatever target `request` names.
    pub async fn capture(
        &self,
        terminal: &Arc<Terminal>,
        request: Capture,
    ) -> Result<(String, Captured)> {
        let (items, mut parts) = mpsc::channel::<String>(2);
        let mut text = String::new();
        let join = async {
            while let Some(part) = parts.recv().await {
                text += &part;
            }
        };
        let (captured, ()) =
            tokio::join!(capture(self, Arc::clone(terminal), request, items), join);
        Ok((text, captured?))
    }
}

/// The kernel hands output over in pieces that end anywhere, so a line that is unfinished this
/// soon after output may be no prompt, but half of a line in a stream.
fn may_be_mid_line(history: &History) -> bool {
    let printed_at = history.snapshot().and_then(|snapshot| snapshot.last_output_at);
    let age = |at| ttypool_protocol::now().duration_since(at).unsigned_abs();
    history.mark().seen.len > 0 && printed_at.is_some_and(|at| age(at) < FLOW_PAUSE)
}

fn screen_rows(history: &History) -> Lines {
    let mut lines = Lines::starting_at(Position::START);
    for row in history.rows() {
        lines.content.push(&row.content);
        lines.content.text.push('\n');
    }
    lines
}

struct Sent {
    start: Option<Position>,
    end: Mark,
    omitted_lines: u64,
    gaps: Vec<Gap>,
}

/// Sends the lines after `since`. While output `is_flowing`, the cursor's line is left for the next
/// capture.
fn send_lines(
    history: &History,
    since: Option<Cursor>,
    limit: Option<u64>,
    is_flowing: bool,
    sink: &mut Sink,
) -> io::Result<Sent> {
    let limit = limit.unwrap_or(u64::MAX);
    let mut alternate = history.alternate_lines();
    let alternate_count = alternate.end().line - 1;
    alternate.drop_before(Position::line(alternate_count.saturating_sub(limit) + 1));

    let mut end = history.mark();
    let mut last = history.last_text_line()?;
    if is_flowing && last == end.position.line {
        last -= 1;
    }
    let unseen = since.map_or(Ok(Position::START), |cursor| cursor.first_change(history))?;
    // Lines after `last`, blank ones too, have not been given, so the cursor stays before them.
    if end.position.line > last {
        end = Mark { position: Position::line(last + 1).max(unseen), seen: Fingerprint::default() };
    }
    let within_limit =
        Position::line(last.saturating_sub(limit.saturating_sub(alternate_count)) + 1);
    let omitted_lines =
        within_limit.line.saturating_sub(unseen.line) + alternate_count.saturating_sub(limit);
    let mut sent = Sent { start: None, end, omitted_lines, gaps: Vec::new() };
    history.read(unseen.max(within_limit), sink.ansi, |chunk| {
        sent.gaps.extend(history.gaps_before(&chunk));
        let lines = chunk.lines;
        sent.start = sent.start.or((lines.start.line <= last).then_some(lines.start));
        sink.send(&lines, last)
    })?;
    sink.send(&alternate, u64::MAX);
    Ok(sent)
}

/// The output of a command that still runs goes on to the end.
fn send_command(
    history: &History,
    command: &Command,
    limit: Option<u64>,
    sink: &mut Sink,
) -> io::Result<Sent> {
    let last = command.record.last_line.map_or_else(|| history.last_text_line(), Ok)?;
    let end = command.end.unwrap_or(Position::line(last + 1));
    let within_limit = Position::line(last.saturating_sub(limit.unwrap_or(u64::MAX)) + 1);
    let mut sent = Sent {
        start: None,
        end: Mark { position: end.max(command.start), seen: Fingerprint::default() },
        omitted_lines: within_limit.line.saturating_sub(command.start.line),
        gaps: Vec::new(),
    };
    history.read(command.start.max(within_limit), sink.ansi, |chunk| {
        let gaps = history.gaps_before(&chunk).into_iter();
        sent.gaps.extend(gaps.filter_map(|gap| gap.up_to(last)));
        let mut lines = chunk.lines;
        let goes_on = lines.end() < end;
        lines.split_off(lines.index_of(end));
        sent.start = sent.start.or((lines.start.line <= last).then_some(lines.start));
        sink.send(&lines, last) && goes_on
    })?;
    Ok(sent)
}

/// Sends text whose lines have no trailing blanks, and whose end has no newline.
struct Sink {
    parts: mpsc::Sender<String>,
    ansi: bool,
    owes_newline: bool,
}

impl Sink {
    /// Sends the lines numbered up to `last`, and returns whether the client is still there.
    fn send(&mut self, lines: &Lines, last: u64) -> bool {
        let text = lines.text();
        let mut part = String::with_capacity(text.len());
        for (_, mut bytes) in lines.numbered().take_while(|(number, _)| *number <= last) {
            let is_whole = bytes.end < text.len();
            if is_whole {
                bytes.end = bytes.start + text[bytes.clone()].trim_end_matches([' ', '\t']).len();
            }
            part.extend(self.owes_newline.then_some('\n'));
            self.owes_newline = is_whole;
            match self.ansi {
                true => lines.content.write_ansi(bytes, &mut part),
                false => part.push_str(&text[bytes]),
            }
        }
        part.is_empty() || self.parts.blocking_send(part).is_ok()
    }
}
