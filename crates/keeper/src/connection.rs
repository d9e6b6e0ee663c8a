//! One client of the keeper: its buffers, and the requests that it has left open.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use jiff::Timestamp;
use ttypool_os::socket;
use ttypool_protocol::keeper::{Reply, Request};
use ttypool_protocol::wire::{self, LineBuffer, MAX_REQUEST_BYTES};
use ttypool_protocol::{Error, Result};

use crate::viewers::ViewerState;

/// This is more than one frame of the largest screen.
const MAX_VIEWER_BACKLOG: usize = 128 << 20;

pub struct Connection {
    stream: UnixStream,
    pub peer_pid: u32,
    incoming: LineBuffer,
    outgoing: Vec<u8>,
    sent: usize,
    is_closing: bool,
    pub awaits_journal_after: Option<u64>,
    pub told_output_at: Option<Timestamp>,
    pub awaits_change_from: Option<u64>,
    pub viewer: Option<ViewerState>,
}

impl Connection {
    pub fn accept(stream: UnixStream) -> Option<Self> {
        let peer = socket::trusted_peer(&stream)?;
        stream.set_nonblocking(true).ok()?;
        Some(Self {
            stream,
            peer_pid: peer.pid,
            incoming: LineBuffer::default(),
            outgoing: Vec::new(),
            sent: 0,
            is_closing: false,
            awaits_journal_after: None,
            told_output_at: None,
            awaits_change_from: None,
            viewer: None,
        })
    }

    pub fn stream(&self) -> &UnixStream {
        &self.stream
    }

    /// Reads once, and returns the requests that are now complete.
    pub fn receive(&mut self) -> Vec<Result<Request>> {
        match self.incoming.fill(&mut self.stream) {
            Ok(1..) => {}
            Err(error) if is_transient(&error) => {}
            _ => self.is_closing = true,
        }
        let mut requests = Vec::new();
        while let Some(line) = self.incoming.next_line() {
            requests.push(serde_json::from_slice(line).map_err(|error| {
                Error::usage(format!("this keeper cannot take the request: {error}"))
                    .hint("it may be older than this ttypool: `ttypool terminal restart` renews it")
            }));
        }
        self.incoming.compact();
        if self.incoming.buffered() > MAX_REQUEST_BYTES {
            requests.push(Err(Error::usage("the request is larger than 32 MiB")));
            self.is_closing = true;
        }
        requests
    }

    pub fn send(&mut self, reply: &Reply) {
        wire::encode_into(&mut self.outgoing, reply);
    }

    pub fn has_output(&self) -> bool {
        self.sent < self.outgoing.len()
    }

    /// A client that does not read its replies is not read from, which bounds them. A viewer gets
    /// more room, since it may be sending a paste and unable to take its frame until that is
    /// through.
    pub fn may_ask_more(&self) -> bool {
        self.outgoing.len() <= if self.viewer.is_some() { MAX_VIEWER_BACKLOG } else { 0 }
    }

    /// Sends what the socket will take, and returns whether the connection is still of use.
    pub fn flush(&mut self) -> bool {
        while self.has_output() {
            match self.stream.write(&self.outgoing[self.sent..]) {
                Ok(count) => self.sent += count,
                Err(error) => return is_transient(&error) && !self.is_closing,
            }
        }
        self.outgoing = Vec::new();
        self.sent = 0;
        !self.is_closing
    }
}

pub fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
}
