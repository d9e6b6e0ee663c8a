//! A connection straight to a keeper, for viewers and hooks. It needs no daemon.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::keeper::{Reply, Request};
use ttypool_protocol::ops::{Envelope, Located, Operation, Relay};
use ttypool_protocol::wire::{self, LineBuffer};
use ttypool_protocol::{EndpointId, RequestId};

use crate::Client;

/// A connection to one terminal's keeper, with buffers for both directions.
pub struct KeeperConnection {
    stream: UnixStream,
    incoming: LineBuffer,
    unsent: Vec<u8>,
}

/// How a wait for a keeper's reply has ended.
pub enum KeeperEvent {
    /// The keeper has replied.
    Reply(Reply),
    /// The deadline has passed.
    Nothing,
    /// The keeper has gone, or whoever wanted its reply has.
    Gone,
}

impl KeeperConnection {
    /// Connects to a keeper of this machine. Reads and writes block until
    /// [`Self::without_blocking`] is called.
    pub fn connect(socket: &Path) -> io::Result<Self> {
        UnixStream::connect(socket).map(Self::over)
    }

    fn over(stream: UnixStream) -> Self {
        Self { stream, incoming: LineBuffer::default(), unsent: Vec::new() }
    }

    /// Connects to a terminal of any machine, without waiting. A connection to an endpoint goes
    /// through the daemon, and ends if the terminal cannot be reached.
    pub fn view(client: &Client, terminal: &Located) -> io::Result<Self> {
        let places = &client.places;
        let uid = terminal.uid.clone();
        let Some(endpoint) = terminal.far_endpoint().map(EndpointId::from) else {
            return Self::connect(&places.keeper_socket(&uid).map_err(io::Error::other)?);
        };
        let mut stream = crate::connect::connect(places)
            .map_err(io::Error::other)?
            .ok_or(io::ErrorKind::NotFound)?;
        let envelope = Envelope {
            op: Relay::NAME.to_owned(),
            request_id: RequestId::default(),
            is_retry: false,
            is_relayed: false,
            ssh_agent: None,
            takes_notes: false,
            terminal: crate::caller::own_terminal(),
            caller: client.caller.clone(),
            args: Relay { endpoint, uid },
        };
        stream.write_all(&wire::encode(&envelope)).map(|()| Self::over(stream))
    }

    /// Sends one request and returns its reply. No read or write takes longer than `timeout`.
    pub fn ask_once(socket: &Path, request: &Request, timeout: Duration) -> io::Result<Reply> {
        let mut keeper = Self::connect(socket)?;
        ttypool_os::socket::set_write_timeout(&keeper.stream, timeout)?;
        ttypool_os::socket::set_read_timeout(&keeper.stream, timeout)?;
        keeper.send(request)?;
        while keeper.receive() {
            if let Some(reply) = keeper.take() {
                return Ok(reply);
            }
        }
        Err(io::Error::other("it does not answer"))
    }

    /// Writes a whole request, and waits for room if it must.
    pub fn send(&mut self, request: &Request) -> io::Result<()> {
        self.stream.write_all(&wire::encode(request))
    }

    /// Stops calls from waiting, so that a keeper that has been stopped holds nothing up. From now
    /// on, send with [`Self::post`].
    pub fn without_blocking(self) -> io::Result<Self> {
        self.stream.set_nonblocking(true).map(|()| self)
    }

    /// Queues a request and writes what fits. Returns false, and drops the request, if too much is
    /// unsent.
    pub fn post(&mut self, request: &Request) -> bool {
        let has_room = self.queue(request);
        self.flush();
        has_room
    }

    /// Works like [`Self::post`], but the request leaves with the next flush.
    pub fn queue(&mut self, request: &Request) -> bool {
        let has_room = self.unsent.len() < wire::MAX_REQUEST_BYTES;
        if has_room {
            wire::encode_into(&mut self.unsent, request);
        }
        has_room
    }

    /// Writes as much of the queue as fits. A keeper that has gone shows at the next read.
    pub fn flush(&mut self) {
        if self.has_unsent() {
            let written = self.stream.write(&self.unsent).unwrap_or(0);
            self.unsent.drain(..written);
        }
    }

    /// Whether the caller should poll for room to write, and then flush.
    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Reads once. Returns false when the keeper has gone.
    pub fn receive(&mut self) -> bool {
        match self.incoming.fill(&mut self.stream) {
            Ok(count) => count > 0,
            Err(error) => error.kind() == io::ErrorKind::Interrupted,
        }
    }

    /// Returns the next reply that has already arrived. Kinds that this build does not know are
    /// skipped.
    pub fn take(&mut self) -> Option<Reply> {
        loop {
            if let Ok(reply) = serde_json::from_slice(self.incoming.next_line()?) {
                return Some(reply);
            }
        }
    }

    /// Waits for the next reply, but only until `deadline`, or until `hangup` can be read.
    pub fn next_reply(
        &mut self,
        hangup: Option<BorrowedFd<'_>>,
        deadline: Option<Instant>,
    ) -> KeeperEvent {
        loop {
            if let Some(reply) = self.take() {
                return KeeperEvent::Reply(reply);
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return KeeperEvent::Nothing;
            }
            let watched = [self.as_fd()].into_iter().chain(hangup);
            let mut polled =
                Vec::from_iter(watched.map(|each| PollFd::from_borrowed_fd(each, PollFlags::IN)));
            let is_ready = |each: &PollFd<'_>| !each.revents().is_empty();
            let has_gone = tty::poll(&mut polled, deadline).is_err()
                || polled[1..].iter().any(is_ready)
                || (is_ready(&polled[0]) && !self.receive());
            if has_gone {
                return KeeperEvent::Gone;
            }
        }
    }
}

impl AsFd for KeeperConnection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}
