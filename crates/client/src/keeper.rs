//! A connection straight to a keeper, for viewers and hooks. It needs no daemon.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use ttypool_protocol::keeper::{Reply, Request};
use ttypool_protocol::ops::{Envelope, Located, Operation, Relay};
use ttypool_protocol::wire::{self, LineBuffer};

use crate::Client;

pub struct KeeperConnection {
    stream: UnixStream,
    incoming: LineBuffer,
    unsent: Vec<u8>,
}

impl KeeperConnection {
    pub fn connect(socket: &Path) -> io::Result<Self> {
        UnixStream::connect(socket).map(Self::over)
    }

    fn over(stream: UnixStream) -> Self {
        Self { stream, incoming: LineBuffer::default(), unsent: Vec::new() }
    }

    /// To a terminal of any machine. It does not wait: another's goes through the daemon, and shows
    /// that it cannot be reached by ending.
    pub fn view(client: &Client, terminal: &Located) -> io::Result<Self> {
        let (places, uid) = (&client.places, terminal.uid.clone());
        let Some(endpoint) = terminal.far_endpoint().map(str::to_owned) else {
            return Self::connect(&places.keeper_socket(&uid).map_err(io::Error::other)?);
        };
        let mut stream = crate::connect::connect(places)
            .map_err(io::Error::other)?
            .ok_or(io::ErrorKind::NotFound)?;
        let (op, caller, args) =
            (Relay::NAME.to_owned(), client.caller.clone(), Relay { endpoint, uid });
        let envelope = Envelope {
            op,
            request_id: String::new(),
            is_retry: false,
            is_relayed: false,
            ssh_agent: None,
            takes_notes: false,
            terminal: crate::caller::own_terminal(),
            caller,
            args,
        };
        stream.write_all(&wire::encode(&envelope)).map(|()| Self::over(stream))
    }

    /// One request and its reply, with no step taking longer than `patience`.
    pub fn ask_once(socket: &Path, request: &Request, patience: Duration) -> io::Result<Reply> {
        let mut keeper = Self::connect(socket)?;
        keeper.stream.set_write_timeout(Some(patience))?;
        keeper.stream.set_read_timeout(Some(patience))?;
        keeper.send(request)?;
        while keeper.receive() {
            if let Some(reply) = keeper.take() {
                return Ok(reply);
            }
        }
        Err(io::Error::other("it does not answer"))
    }

    pub fn send(&mut self, request: &Request) -> io::Result<()> {
        self.stream.write_all(&wire::encode(request))
    }

    /// From now on use [`Self::post`], so that a keeper that has been stopped holds nothing up.
    pub fn without_blocking(self) -> io::Result<Self> {
        self.stream.set_nonblocking(true).map(|()| self)
    }

    /// Returns false, and drops the request, if too much is unsent.
    pub fn post(&mut self, request: &Request) -> bool {
        let has_room = self.queue(request);
        self.flush();
        has_room
    }

    /// The same, but it leaves with the next flush.
    pub fn queue(&mut self, request: &Request) -> bool {
        let has_room = self.unsent.len() < wire::MAX_REQUEST_BYTES;
        if has_room {
            wire::encode_into(&mut self.unsent, request);
        }
        has_room
    }

    /// A keeper that has gone shows at the next read.
    pub fn flush(&mut self) {
        if self.has_unsent() {
            let written = self.stream.write(&self.unsent).unwrap_or(0);
            self.unsent.drain(..written);
        }
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Reads once. False when the keeper has gone.
    pub fn receive(&mut self) -> bool {
        match self.incoming.fill(&mut self.stream) {
            Ok(count) => count > 0,
            Err(error) => error.kind() == io::ErrorKind::Interrupted,
        }
    }

    /// The next reply that has already arrived. Kinds that this build does not know are skipped.
    pub fn take(&mut self) -> Option<Reply> {
        loop {
            if let Ok(reply) = serde_json::from_slice(self.incoming.next_line()?) {
                return Some(reply);
            }
        }
    }
}

impl AsFd for KeeperConnection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}
