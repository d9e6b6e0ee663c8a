//! `capture-pane`.

use ttypool_history::History;
use ttypool_pool::{blocking, output};
use ttypool_protocol::screen::Row;
use ttypool_protocol::text::{Position, StyledText};
use ttypool_screen::cluster;
use ttypool_tmux::command::Flags;
use ttypool_tmux::server::PanePosition;

use super::{CommandRun, TmuxResult};

const MAX_HISTORY_ROWS: u64 = 50_000;

impl CommandRun<'_> {
    pub(super) async fn capture(&self, position: PanePosition) -> TmuxResult<String> {
        let terminal = self.terminal(position)?;
        let flags = self.command.flags.clone();
        let history = output::history_with_rows(&self.call.pool, &terminal)
            .await
            .map_err(|error| error.message)?;
        blocking(move || text(&history, &flags).map_err(output::unreadable))
            .await
            .map_err(|error| error.message)
    }
}

/// Rows are numbered from 0 at the screen's top, and history's are negative.
fn text(history: &History, flags: &Flags) -> std::io::Result<String> {
    let Some(snapshot) = history.snapshot() else { return Ok(String::new()) };
    let cols = usize::from(snapshot.state.size.cols);
    let last = i64::from(snapshot.state.size.rows) - 1;
    let number = |flag, dash: i64, default: i64| {
        flags.get(flag).map_or(default, |text| {
            if text == "-" { dash } else { text.parse().unwrap_or(default) }
        })
    };
    let (start, end) = (number('S', i64::MIN, 0).min(last), number('E', last, last).min(last));
    let wanted = start.min(end).min(0).unsigned_abs().min(MAX_HISTORY_ROWS);
    let screen_line = snapshot.screen_start.line;
    let mut rows = Vec::new();
    if wanted > 0 {
        history.read(
            Position::line(screen_line.saturating_sub(wanted).max(1)),
            flags.has('e'),
            |chunk| {
                for (_, bytes) in
                    chunk.lines.numbered().take_while(|(number, _)| *number < screen_line)
                {
                    wrap(&chunk.lines.content.slice(bytes), cols, &mut rows);
                }
                chunk.lines.end().line < screen_line
            },
        )?;
    }
    let above = rows.len() as i64;
    rows.extend_from_slice(&snapshot.rows);
    let [first, end] =
        [start.min(end), start.max(end)].map(|number| number.saturating_add(above).max(0) as usize);
    let mut text = String::new();
    for row in rows.iter().take(end + 1).skip(first) {
        let goes_on = row.wrapped && flags.has('J');
        let bytes =
            0..if goes_on || flags.has('N') { row.content.text.len() } else { row.text().len() };
        if flags.has('e') {
            row.content.write_ansi(bytes, &mut text)
        } else {
            text += &row.content.text[bytes]
        }
        text.extend((!goes_on).then_some('\n'));
    }
    Ok(text)
}

fn wrap(line: &StyledText, cols: usize, rows: &mut Vec<Row>) {
    let mut start = 0;
    let mut used = 0;
    for (bytes, width) in cluster::cells(&line.text) {
        if used + width > cols {
            rows.push(Row {
                content: line.slice(start..bytes.start),
                wrapped: true,
                links: Vec::new(),
            });
            start = bytes.start;
            used = 0;
        }
        used += width;
    }
    rows.push(Row { content: line.slice(start..line.text.len()), ..Row::default() });
}
