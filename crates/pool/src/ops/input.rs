//! What reaches a running program from outside: `send`, piped input, `resize` and an interrupt.

use std::sync::Arc;
use std::time::Duration;

use ttypool_os::signals::Signal;
use ttypool_protocol::keeper::{Guard, Reply, Request, Write, WriteOutcome};
use ttypool_protocol::ops::{
    FeedStdin, InputPart, InputSent, Interrupt, MAX_INPUT_BYTES, Resize, Resized, SendInput,
};
use ttypool_protocol::screen::Modes;
use ttypool_protocol::{Bytes, Code, Error, Result};
use ttypool_screen::input;
use ttypool_screen::keys::Key;

use crate::cursor::Cursor;
use crate::registry::Terminal;
use crate::seen_lines::SeenLines;
use crate::{Call, Perform, Pool, Record, echo, keeper};

const WAKE_TIMEOUT: Duration = Duration::from_secs(60);

/// The input is meant for the screen that a sleeping agent has left, so it waits until that is back.
async fn wake_for_input(pool: &Pool, terminal: &Terminal) -> Result<()> {
    if !terminal.read(|record| record.tracker().is_asleep()) {
        return Ok(());
    }
    keeper::wake(pool, terminal).await?;
    let is_settled = |record: &Record| {
        !record.tracker().is_waking() || record.tracker().blocking_question().is_some()
    };
    let _ = tokio::time::timeout(WAKE_TIMEOUT, terminal.until(is_settled)).await;
    if terminal.read(|record| record.tracker().is_waking()) {
        let message = format!("{} has been woken, and is not ready for input", terminal.target());
        return Err(Error::new(Code::Conflict, message)
            .hint("nothing was typed; `ttypool terminal capture` shows its screen"));
    }
    Ok(())
}

impl Perform<Pool> for SendInput {
    const SYNCS: bool = false;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<InputSent> {
        let typed = typed_text(&self.parts)?;
        let terminal = call.find(&self.target)?;
        wake_for_input(pool, &terminal).await?;
        let (written, snapshot) = keeper::while_running(pool, &terminal, async |mut link| {
            let snapshot = link.snapshot(keeper::SnapshotParts::ROWS).await?;
            let write = Write {
                id: call.request_id.to_string(),
                author: call.caller.name.clone(),
                bytes: Bytes(encode(&self.parts, &snapshot.state.modes)?),
                guard: Guard::default(),
                patience_ms: self.patience_ms,
            };
            match link.ask_for_change(&Request::Write(write)).await? {
                Reply::Written(written) => Ok((written, snapshot)),
                _ => Err(link.unexpected()),
            }
        })
        .await?;
        if written.outcome == WriteOutcome::Ended {
            let message =
                format!("{} ended after {} bytes of the input", terminal.target(), written.bytes);
            return Err(Error::new(Code::Conflict, message).hint(terminal.not_running().hint));
        }
        let mut cursor = Cursor::new(&terminal.uid, written.mark);
        cursor.above = SeenLines::of_rows(&snapshot);
        let tty = snapshot.line_discipline;
        // Out of line mode, a program does its own echoing.
        if tty.echo || !tty.canonical {
            cursor.sent = echo::sent_lines(&typed);
        }
        let target = terminal.target();
        let cursor = cursor.encode();
        Ok(InputSent { target, bytes: written.bytes, cursor, outcome: written.outcome })
    }
}

/// The text that could be echoed, with a line break for each key. It also refuses bad input.
fn typed_text(parts: &[InputPart]) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let mut size = 0;
    for part in parts {
        match part {
            InputPart::Text(bytes) | InputPart::Paste(bytes) => {
                size += bytes.0.len();
                text.extend(&bytes.0);
            }
            InputPart::Key(name) => text.push(name.parse::<Key>().map(|_| b'\n')?),
        }
    }
    if size > MAX_INPUT_BYTES {
        return Err(ttypool_protocol::ops::input_too_large());
    }
    Ok(text)
}

fn encode(parts: &[InputPart], modes: &Modes) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for part in parts {
        match part {
            InputPart::Text(text) => bytes.extend(&text.0),
            InputPart::Paste(text) => bytes.extend(input::paste(&text.0, modes)),
            InputPart::Key(name) => bytes.extend(name.parse::<Key>()?.encode(modes).bytes()),
        }
    }
    Ok(bytes)
}

impl Perform<Pool> for FeedStdin {
    const SYNCS: bool = false;
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<()> {
        let Self { target, offset, bytes, is_end } = self;
        let terminal = call.find(&target)?;
        let request = Request::Stdin { offset, bytes, is_end };
        let feed = async |mut link: keeper::KeeperLink| link.ask(&request).await.map(drop);
        keeper::while_running(pool, &terminal, feed).await
    }
}

impl Perform<Pool> for Resize {
    const SYNCS: bool = false;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Resized> {
        let size = self.size.checked()?;
        let terminal = call.find(&self.target)?;
        ask_and_wait_for_record(pool, &terminal, Request::Resize { size }).await?;
        Ok(Resized { target: terminal.target(), size })
    }
}

impl Perform<Pool> for Interrupt {
    const SYNCS: bool = false;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<()> {
        let signal = Signal::INT.as_raw();
        ask_and_wait_for_record(pool, &*call.find(&self.target)?, Request::Signal { signal }).await
    }
}

/// Returns once the record shows the request's effect.
async fn ask_and_wait_for_record(pool: &Pool, terminal: &Terminal, request: Request) -> Result<()> {
    let journal = keeper::while_running(pool, terminal, async |mut link| {
        match link.ask_for_change(&request).await? {
            Reply::Done { journal } => Ok(journal),
            _ => Err(link.unexpected()),
        }
    });
    let journal = journal.await?;
    terminal.until(|record| record.journal >= journal || !record.is_running()).await;
    Ok(())
}
