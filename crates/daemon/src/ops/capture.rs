//! `capture`.

use std::io;

use tokio::sync::mpsc;
use ttypool_history::{History, Lines};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{Capture, Captured, Source};
use ttypool_protocol::text::Position;

use super::{Call, Perform};
use crate::cursor::Cursor;
use crate::{blocking, output};

impl Perform for Capture {
    const ONLY_READS: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<Captured> {
        let terminal = call.find(&self.target)?;
        let since =
            self.since.as_ref().map(|text| Cursor::decode(text, &terminal.uid)).transpose()?;
        let history = output::history(&call.pool, &terminal, self.live).await?;
        let mut captured = Captured {
            target: terminal.target(),
            source: if self.live { Source::Live } else { Source::History },
            cursor: Cursor::new(&terminal.uid, history.mark()).encode(),
            truncated: false,
            missing_lines: 0,
        };
        let mut sink = Sink { parts: call.items, ansi: self.ansi, owes_newline: false };
        blocking(move || {
            if self.live {
                sink.send(&screen_rows(&history), u64::MAX);
            } else {
                send_lines(&history, since, self.lines, &mut sink, &mut captured)
                    .map_err(output::unreadable)?;
            }
            Ok(captured)
        })
        .await
    }
}

fn screen_rows(history: &History) -> Lines {
    let mut lines = Lines::starting_at(Position::START);
    for row in history.rows() {
        lines.content.push(&row.content);
        lines.content.text.push('\n');
    }
    lines
}

fn send_lines(
    history: &History,
    since: Option<Cursor>,
    limit: Option<u64>,
    sink: &mut Sink,
    captured: &mut Captured,
) -> io::Result<()> {
    let limit = limit.unwrap_or(u64::MAX);
    let mut alternate = history.alternate_lines();
    let alternate_count = alternate.end().line - 1;
    alternate.drop_before(Position::line(alternate_count.saturating_sub(limit) + 1));

    let last = history.last_text_line()?;
    let unseen = since.map_or(Ok(Position::START), |cursor| cursor.unseen_start(history))?;
    let within_limit =
        Position::line(last.saturating_sub(limit.saturating_sub(alternate_count)) + 1);
    history.read(unseen.max(within_limit), sink.ansi, |chunk| {
        captured.missing_lines += chunk.missing;
        sink.send(&chunk.lines, last)
    })?;
    sink.send(&alternate, u64::MAX);
    captured.truncated =
        within_limit > unseen || alternate_count > limit || captured.missing_lines > 0;
    Ok(())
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
