//! A terminal with no program, which keeps its screen and can start one again.
//!
//! The keeper stays for this, since an environment may hold keys and is never written to disk.

use std::time::Duration;

use ttypool_protocol::journal::Fact;
use ttypool_protocol::keeper::Guard;
use ttypool_protocol::{Code, Error, Result};

use crate::life::Phase;
use crate::{ConnectionId, Keeper};

/// A shell gives this for a command that it cannot run.
const CANNOT_RUN: i32 = 127;
const MAX_TYPED_BYTES: usize = 1024;

pub struct Sleep {
    command: Vec<String>,
    cwd: String,
    /// What has been asked for while the old program was still ending.
    next: Option<Next>,
    /// What the person has typed since it fell asleep.
    typed: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Next {
    Wake,
    End,
}

impl Keeper {
    pub fn fall_asleep(
        &mut self,
        requester: ConnectionId,
        guard: &Guard,
        grace: Duration,
        (command, cwd): (Vec<String>, String),
    ) -> Result<()> {
        self.catch_up();
        let is_at_rest = matches!(self.phase, Phase::Running) && self.kill.is_none();
        if !is_at_rest || !self.writes.is_empty() || self.check(guard).is_some() {
            return Err(Error::new(Code::Conflict, "something has just happened in the terminal")
                .hint("it stays awake; try again once it is idle"));
        }
        self.sleep = Some(Sleep { command, cwd, next: None, typed: Vec::new() });
        self.journal.record(Fact::Asleep);
        self.begin_kill(requester, grace);
        Ok(())
    }

    /// Text is kept for the new program. Any other key only wakes it, since it could answer a dialog
    /// that the person has not seen.
    pub fn wake_for_keys(&mut self, keys: &[u8]) {
        if let Some(sleep) = &mut self.sleep
            && !keys.iter().any(u8::is_ascii_control)
            && sleep.typed.len() + keys.len() <= MAX_TYPED_BYTES
        {
            sleep.typed.extend(keys);
        }
        self.end_sleep(Some(Next::Wake));
    }

    /// Does what comes `next`, or was asked for before, as soon as the old program has gone.
    pub fn end_sleep(&mut self, next: Option<Next>) {
        let has_gone = matches!(self.phase, Phase::Asleep) && self.kill.is_none();
        let Some(sleep) = &mut self.sleep else { return };
        if next > sleep.next {
            sleep.next = next;
        }
        let Some(sleep) = self.sleep.take_if(|own| has_gone && own.next.is_some()) else { return };
        if sleep.next == Some(Next::End) {
            return self.end_with(Fact::Exit { code: 0, signal: None });
        }
        self.output.recover();
        (self.launch.command, self.launch.cwd) = (sleep.command, sleep.cwd);
        self.launch.size = self.output.screen().size();
        match self.start_program() {
            Ok(()) => self.type_ahead(sleep.typed),
            Err(error) => {
                let message = ttypool_protocol::text::visible(&error.message).into_owned();
                self.output.feed(format!("ttypool: {message}\r\n").as_bytes());
                self.end_with(Fact::Exit { code: CANNOT_RUN, signal: None });
            }
        }
    }

    fn type_ahead(&mut self, text: Vec<u8>) {
        if !text.is_empty() {
            let author = ttypool_protocol::ops::Caller::person().name;
            self.journal.record(Fact::Write { id: None, author, keys: Default::default() });
            self.writes.push_input(text);
        }
    }
}
