//! A program's standard input, when that is a pipe. A terminal would echo the input, cut its long
//! lines and obey its control characters. The keeper holds the pipe, so that the death of the daemon
//! or of a link never looks like the end of the input.

use std::io::{PipeWriter, Write};

use ttypool_protocol::keeper::Reply;
use ttypool_protocol::{Code, Error, Result};

use crate::connection::is_transient;
use crate::{ConnectionId, Keeper};

#[derive(Default)]
pub struct Stdin {
    /// This is `None` if the program reads its terminal, or nothing more can be written.
    pipe: Option<PipeWriter>,
    /// How many bytes of the input have come so far.
    received: u64,
    unwritten: Vec<u8>,
    is_complete: bool,
    /// They are answered once nothing is unwritten.
    requesters: Vec<ConnectionId>,
}

impl Stdin {
    pub fn new(pipe: Option<PipeWriter>) -> Self {
        Self { pipe, ..Self::default() }
    }

    /// Returns the pipe while there is something to write to it.
    pub fn full_pipe(&self) -> Option<&PipeWriter> {
        if self.unwritten.is_empty() { None } else { self.pipe.as_ref() }
    }

    pub fn accept(
        &mut self,
        requester: ConnectionId,
        offset: u64,
        bytes: &[u8],
        is_end: bool,
    ) -> Result<()> {
        if self.pipe.is_none() {
            return Err(not_reading());
        }
        let known = self.received.checked_sub(offset);
        let known = known.ok_or_else(|| Error::usage("a part of the piped input was skipped"))?;
        let new =
            usize::try_from(known).ok().and_then(|known| bytes.get(known..)).unwrap_or_default();
        self.received += new.len() as u64;
        self.unwritten.extend_from_slice(new);
        self.is_complete |= is_end;
        self.requesters.push(requester);
        Ok(())
    }

    /// Writes what the pipe has room for. Returns false if the program has closed its end.
    fn write(&mut self) -> bool {
        while let Some(mut pipe) = self.full_pipe() {
            match pipe.write(&self.unwritten) {
                Ok(count) => drop(self.unwritten.drain(..count)),
                Err(error) => return is_transient(&error),
            }
        }
        true
    }
}

impl Keeper {
    pub fn pump_stdin(&mut self) {
        if self.stdin.requesters.is_empty() {
            return;
        }
        let is_open = self.stdin.write();
        if is_open && !self.stdin.unwritten.is_empty() {
            return;
        }
        self.stdin.unwritten = Vec::new();
        if self.stdin.is_complete || !is_open {
            self.stdin.pipe = None;
        }
        let reply = match is_open {
            true => Reply::Done { journal: self.journal.last_seq() },
            false => Reply::Refused { error: not_reading() },
        };
        for requester in std::mem::take(&mut self.stdin.requesters) {
            self.reply(requester, &reply);
        }
    }
}

fn not_reading() -> Error {
    Error::new(Code::Conflict, "the program takes no more piped input")
}
