//! Sending a request, and sending it again to the next daemon. This is compiled once, for requests of
//! every operation.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::ops::{self, Envelope, Greeting, Operation};
use ttypool_protocol::wire::{self, LineBuffer};
use ttypool_protocol::{Error, RequestId, Result};

use crate::Client;
use crate::connect::{connect, unreachable};
use crate::start::connect_or_start;

/// How long a daemon may take to greet, or to answer after a request's own time-out.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// A call fails after this many daemons in a row have died within `QUICK_DEATH`.
const MAX_QUICK_DEATHS: u32 = 20;
const QUICK_DEATH: Duration = Duration::from_millis(200);
/// A request of this size fits any socket's buffer, so writing it cannot wait on a daemon that is
/// stopped.
const SMALL_REQUEST_BYTES: usize = 8 << 10;

/// The parts of [`Operation`] that sending needs.
pub trait AnyRequest {
    fn name(&self) -> &'static str;
    fn arguments(&self) -> Box<RawValue>;
    fn timeout(&mut self) -> Option<&mut u64>;
    fn is_harmless_late(&self) -> bool;
}

impl<Op: Operation> AnyRequest for Op {
    fn name(&self) -> &'static str {
        Op::NAME
    }

    fn arguments(&self) -> Box<RawValue> {
        wire::raw(self)
    }

    fn timeout(&mut self) -> Option<&mut u64> {
        self.timeout_ms()
    }

    fn is_harmless_late(&self) -> bool {
        self.may_arrive_late()
    }
}

struct Connection {
    stream: UnixStream,
    incoming: LineBuffer,
    opened_at: Instant,
}

impl Connection {
    /// Returns `None` if the daemon goes before it has greeted, and so before it has read the
    /// request. A failure to write shows at the next read, as a refusal or as the daemon's death.
    fn send_request(stream: UnixStream, request: &[u8]) -> Result<Option<Self>> {
        let mut this = Self { stream, incoming: LineBuffer::default(), opened_at: Instant::now() };
        // Sending before the greeting saves a round trip. The daemon drops the request of a client
        // that it cannot greet.
        let is_small = request.len() <= SMALL_REQUEST_BYTES;
        let (at_once, after_greeting) = request.split_at(if is_small { request.len() } else { 0 });
        let _ = this.stream.write_all(at_once);
        ttypool_os::socket::set_read_timeout(&this.stream, ANSWER_TIMEOUT).map_err(unreachable)?;
        while this.receive()? {
            if let Some(line) = this.incoming.next_line() {
                serde_json::from_slice::<Greeting>(line).map_err(unreachable)?;
                let _ = this.stream.write_all(after_greeting);
                return Ok(Some(this));
            }
        }
        Ok(None)
    }

    /// The request is made once there is a daemon, since starting one uses up part of a time-out.
    fn open(client: &Client, request: &mut dyn FnMut() -> Vec<u8>) -> Result<Self> {
        for _ in 0..MAX_QUICK_DEATHS {
            let stream = connect_or_start(&client.places)?;
            let asked = stream.map(|stream| Self::send_request(stream, &request())).transpose()?;
            if let Some(connection) = asked.flatten() {
                return Ok(connection);
            }
        }
        Err(unreachable("it ends as soon as it starts").hint("`ttypool daemon run` shows why"))
    }

    /// Reads once. Returns false when the daemon has gone.
    fn receive(&mut self) -> Result<bool> {
        match self.incoming.fill(&mut self.stream) {
            Ok(count) => Ok(count > 0),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(self.no_answer_error()),
            Err(error) => Ok(error.kind() == io::ErrorKind::Interrupted),
        }
    }

    fn no_answer_error(&self) -> Error {
        let pid = ttypool_os::socket::trusted_peer(&self.stream).map_or(0, |peer| peer.pid);
        unreachable(format_args!("process {pid} does not answer")).hint(format!(
            "`kill -9 {pid}` ends it and no terminal; the next command starts another"
        ))
    }
}

/// Whether an earlier daemon may have got the same request.
/// Whether a request with this id has been sent before.
#[derive(Clone, Copy, PartialEq)]
pub enum Attempt {
    /// No daemon has had it.
    First,
    /// A daemon may have carried out some or all of it.
    Retry,
}

fn envelope(
    client: &Client,
    request: &dyn AnyRequest,
    id: &RequestId,
    attempt: Attempt,
) -> Vec<u8> {
    wire::encode(&Envelope {
        op: request.name().to_owned(),
        request_id: id.to_owned(),
        is_retry: attempt == Attempt::Retry,
        is_relayed: false,
        ssh_agent: std::env::var("SSH_AUTH_SOCK").ok(),
        takes_notes: true,
        terminal: crate::caller::own_terminal(),
        caller: client.caller.clone(),
        args: request.arguments(),
    })
}

/// The tries to get one request answered.
pub struct Attempts<'a> {
    client: &'a Client,
    request_id: RequestId,
    deadline: Option<Instant>,
    /// Whether the request may be sent to another daemon.
    pub can_retry: bool,
    connection: Connection,
    quick_deaths: u32,
}

impl<'a> Attempts<'a> {
    pub fn begin(client: &'a Client, request: &mut dyn AnyRequest) -> Result<Self> {
        let id = RequestId::random()?;
        let connection =
            Connection::open(client, &mut || envelope(client, request, &id, Attempt::First))?;
        Ok(Self::over(connection, client, request, id))
    }

    pub fn begin_if_running(
        client: &'a Client,
        request: &mut dyn AnyRequest,
        own: Option<(RequestId, Attempt)>,
    ) -> Result<Option<Self>> {
        let Some(stream) = connect(&client.places)? else { return Ok(None) };
        let (id, attempt) = match own {
            Some(own) => own,
            None => (RequestId::random()?, Attempt::First),
        };
        let connection =
            Connection::send_request(stream, &envelope(client, request, &id, attempt))?;
        Ok(connection
            .map(|open| Self { can_retry: false, ..Self::over(open, client, request, id) }))
    }

    fn over(
        connection: Connection,
        client: &'a Client,
        request: &mut dyn AnyRequest,
        request_id: RequestId,
    ) -> Self {
        let timeout = request.timeout().map(|millis| Duration::from_millis(*millis));
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let this =
            Self { client, request_id, deadline, can_retry: true, connection, quick_deaths: 0 };
        this.set_read_timeout();
        this
    }

    fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    fn set_read_timeout(&self) {
        let limit = self.time_left().map(|left| left + ANSWER_TIMEOUT);
        let _ = self.connection.stream.set_read_timeout(limit);
    }

    pub fn next_line(&mut self) -> Option<&[u8]> {
        self.connection.incoming.next_line()
    }

    pub fn receive(&mut self, request: &mut dyn AnyRequest) -> Result<()> {
        self.receive_or_ask_again(request).map_err(|error| mark_effect_unknown(request, error))
    }

    fn receive_or_ask_again(&mut self, request: &mut dyn AnyRequest) -> Result<()> {
        if self.connection.receive()? {
            return Ok(());
        }
        let was_quick = self.connection.opened_at.elapsed() < QUICK_DEATH;
        self.quick_deaths = if was_quick { self.quick_deaths + 1 } else { 0 };
        if !self.can_retry || self.quick_deaths > MAX_QUICK_DEATHS {
            return Err(unreachable("it went away in the middle of its answer")
                .hint("run the command again; `ttypool daemon logs` may say why"));
        }
        self.start_over(request)
    }

    /// Returns false once `stop` is readable or closed.
    pub fn receive_unless(
        &mut self,
        request: &mut dyn AnyRequest,
        stop: BorrowedFd<'_>,
    ) -> Result<bool> {
        let limit = self.deadline.and_then(|deadline| deadline.checked_add(ANSWER_TIMEOUT));
        let mut polled = [PollFd::new(&stop, PollFlags::IN), PollFd::new(self, PollFlags::IN)];
        tty::poll(&mut polled, limit).map_err(unreachable)?;
        match polled.map(|descriptor| !descriptor.revents().is_empty()) {
            [true, _] => Ok(false),
            [_, true] => self.receive(request).map(|()| true),
            _ if limit.is_some_and(|limit| limit <= Instant::now()) => {
                Err(mark_effect_unknown(request, self.connection.no_answer_error()))
            }
            _ => Ok(true),
        }
    }

    pub fn start_over(&mut self, request: &mut dyn AnyRequest) -> Result<()> {
        self.connection = Connection::open(self.client, &mut || {
            if let (Some(left), Some(timeout)) = (self.time_left(), request.timeout()) {
                *timeout = ops::millis(left) + 1;
            }
            envelope(self.client, request, &self.request_id, Attempt::Retry)
        })?;
        self.set_read_timeout();
        Ok(())
    }
}

/// After the daemon has greeted it may have read the request, so a failure does not mean that nothing
/// has changed.
fn mark_effect_unknown(request: &dyn AnyRequest, error: Error) -> Error {
    if request.is_harmless_late() { error } else { error.of_unknown_effect() }
}

impl AsFd for Attempts<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.connection.stream.as_fd()
    }
}
