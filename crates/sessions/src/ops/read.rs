//! `session read`.

use std::sync::Arc;

use ttypool_delivery::Utterance;
use ttypool_pool::cursor::Cursor;
use ttypool_pool::{Call, Perform};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{Capture, ReadSession};
use ttypool_protocol::session::{Session, Verdict};

use crate::{SessionHandle, Sessions};

const DEFAULT_LINES: u64 = 200;

impl Perform<Sessions> for ReadSession {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        if call.caller.is_person {
            call.pool.mark_seen(&handle.terminal).await;
        }
        // A terminal that has ended can be read all the same.
        let _ = handle.look().await;
        handle.until_question_is_drawn().await;
        let mut session = handle.report(Verdict::Done).await?;
        let reads_history = self.tail || self.since.is_some();
        // All that is new is given, unless the caller sets a limit.
        let limit = self.lines.or((self.tail && self.since.is_none()).then_some(DEFAULT_LINES));
        if reads_history {
            read_history(&handle, self.since, limit, &mut session).await?;
        }
        let excess =
            limit.and_then(|limit| (session.screen.lines().count() as u64).checked_sub(limit));
        if let Some(excess @ 1..) = excess {
            let kept: Vec<_> = session.screen.lines().skip(excess as usize).collect();
            session.screen = kept.join("\n");
            session.truncated = true;
            session.omitted_lines += excess;
        }
        session.result = if session.question.is_some() { Verdict::Question } else { Verdict::Done };
        Ok(session)
    }
}

async fn read_history(
    handle: &SessionHandle,
    since: Option<String>,
    lines: Option<u64>,
    session: &mut Session,
) -> Result<()> {
    let SessionHandle { pool, terminal, .. } = handle;
    handle.catch_up_with_transcript().await;
    let from = since.as_deref().map_or(0, Cursor::conversation_of);
    let capture = Capture {
        target: terminal.target(),
        lines,
        live: false,
        since,
        command: None,
        ansi: false,
    };
    let (text, captured) = pool.capture(terminal, capture).await?;
    let log = terminal.read(|record| record.session.log().clone());
    session.cursor =
        Cursor::decode(&captured.cursor, &terminal.uid)?.encode_with_conversation(log.end);
    session.screen = text;
    session.truncated = captured.truncated;
    session.omitted_lines = captured.omitted_lines;
    session.missing_lines = captured.missing_lines;
    session.gaps = captured.gaps;
    if !log.is_history() {
        return Ok(());
    }
    let said = pool.registry().conversation(&terminal.uid, from..log.end, lines).await?;
    let mut parts: Vec<_> = said.iter().map(Utterance::shown).collect();
    let is_cut = said.first().is_some_and(|first| first.start > from);
    // The alternate screen only shows the conversation's end again.
    if ttypool_pool::output::history(pool, terminal).await?.on_alternate_screen() {
        session.truncated = false;
        session.omitted_lines = 0;
    } else if !session.screen.is_empty() {
        parts.push(std::mem::take(&mut session.screen));
    }
    if let Some(first) = said.first() {
        session.omitted_lines +=
            pool.registry().conversation_lines(&terminal.uid, from..first.start).await?;
    }
    session.screen = parts.join("\n\n");
    session.truncated = session.truncated || is_cut;
    Ok(())
}
