//! One operation, from its request to its reply, however often the daemon dies on the way.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use ttypool_os::signals::InterruptWarning;
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::ops::{self, Envelope, Greeting, Note, Operation, Response};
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

/// One part of the daemon's answer.
pub enum Step<Op: Operation> {
    /// A streaming operation sends any number of these before its reply.
    Item(Op::Item),
    /// This is the last part, and ends the exchange.
    Reply(Op::Reply),
}

/// One operation in flight. If the daemon dies, the next one is asked to go on from the last item.
pub struct Exchange<'a, Op> {
    client: &'a Client,
    request: Op,
    request_id: RequestId,
    deadline: Option<Instant>,
    /// Whether the request may be sent to another daemon.
    can_retry: bool,
    connection: Connection,
    quick_deaths: u32,
    /// This is set once the request has left for another machine.
    interrupt_warning: Option<InterruptWarning>,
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
#[derive(PartialEq)]
enum Attempt {
    First,
    Retry,
}

fn envelope<Op: Operation>(
    client: &Client,
    request: &Op,
    id: &RequestId,
    attempt: Attempt,
) -> Vec<u8> {
    envelope_of(client, Op::NAME, &wire::raw(request), id, attempt)
}

fn envelope_of(
    client: &Client,
    op: &str,
    args: &RawValue,
    id: &RequestId,
    attempt: Attempt,
) -> Vec<u8> {
    wire::encode(&Envelope {
        op: op.to_owned(),
        request_id: id.to_owned(),
        is_retry: attempt == Attempt::Retry,
        is_relayed: false,
        ssh_agent: std::env::var("SSH_AUTH_SOCK").ok(),
        takes_notes: true,
        terminal: crate::caller::own_terminal(),
        caller: client.caller.clone(),
        args,
    })
}

impl<'a, Op: Operation> Exchange<'a, Op> {
    /// Sends the request, and starts a daemon first if there is none.
    pub fn begin(client: &'a Client, request: Op) -> Result<Self> {
        let id = RequestId::random()?;
        let connection =
            Connection::open(client, &mut || envelope(client, &request, &id, Attempt::First))?;
        Ok(Self::over(connection, client, request, id))
    }

    /// Sends the request only if a daemon is running, and never to a second one. A caller that asks
    /// again with the same `request_id` does not have it done twice.
    pub fn begin_if_running(
        client: &'a Client,
        request: Op,
        request_id: Option<RequestId>,
    ) -> Result<Option<Self>> {
        let Some(stream) = connect(&client.places)? else { return Ok(None) };
        let id = request_id.map_or_else(RequestId::random, Ok)?;
        let connection =
            Connection::send_request(stream, &envelope(client, &request, &id, Attempt::First))?;
        Ok(connection
            .map(|open| Self { can_retry: false, ..Self::over(open, client, request, id) }))
    }

    fn over(
        connection: Connection,
        client: &'a Client,
        mut request: Op,
        request_id: RequestId,
    ) -> Self {
        let timeout = request.timeout_ms().map(|millis| Duration::from_millis(*millis));
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let this = Self {
            client,
            request,
            request_id,
            deadline,
            can_retry: true,
            connection,
            quick_deaths: 0,
            interrupt_warning: None,
        };
        this.set_read_timeout();
        this
    }

    fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    fn set_read_timeout(&self) {
        let _ = self
            .connection
            .stream
            .set_read_timeout(self.time_left().map(|left| left + ANSWER_TIMEOUT));
    }

    /// Returns the next step that has already arrived, without waiting.
    pub fn take(&mut self) -> Result<Option<Step<Op>>> {
        while let Some(line) = self.connection.incoming.next_line() {
            let response = serde_json::from_slice(line).map_err(|error| {
                Error::failed("read the daemon's answer", error)
                    .hint("after an upgrade, run `ttypool daemon restart`; terminals keep running")
            })?;
            match response {
                Response::Note(Note::PassedOn) => {
                    self.interrupt_warning.get_or_insert_with(InterruptWarning::install);
                }
                Response::Note(note) => note.apply_to(self.request.targets_mut()),
                Response::Item(item) => {
                    self.can_retry &= self.request.resume_after(&item);
                    return Ok(Some(Step::Item(item)));
                }
                Response::Reply(reply) => return Ok(Some(Step::Reply(reply))),
                Response::Error(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Waits for more to arrive. If the daemon has gone, asks the next one.
    pub fn receive(&mut self) -> Result<()> {
        self.receive_or_ask_again().map_err(|error| self.mark_effect_unknown(error))
    }

    /// After the daemon has greeted it may have read the request, so a failure does not mean that
    /// nothing has changed.
    fn mark_effect_unknown(&self, error: Error) -> Error {
        if self.request.may_arrive_late() { error } else { error.of_unknown_effect() }
    }

    fn receive_or_ask_again(&mut self) -> Result<()> {
        if self.connection.receive()? {
            return Ok(());
        }
        let was_quick = self.connection.opened_at.elapsed() < QUICK_DEATH;
        self.quick_deaths = if was_quick { self.quick_deaths + 1 } else { 0 };
        if !self.can_retry || self.quick_deaths > MAX_QUICK_DEATHS {
            return Err(unreachable("it went away in the middle of its answer")
                .hint("run the command again; `ttypool daemon logs` may say why"));
        }
        self.start_over()
    }

    /// Waits for the next step. Returns `None` once `stop` is readable or closed.
    pub fn next_unless(&mut self, stop: &impl AsFd) -> Result<Option<Step<Op>>> {
        loop {
            if let Some(step) = self.take()? {
                return Ok(Some(step));
            }
            let limit = self.deadline.and_then(|deadline| deadline.checked_add(ANSWER_TIMEOUT));
            let mut polled = [PollFd::new(stop, PollFlags::IN), PollFd::new(self, PollFlags::IN)];
            tty::poll(&mut polled, limit).map_err(unreachable)?;
            match polled.map(|descriptor| !descriptor.revents().is_empty()) {
                [true, _] => return Ok(None),
                [_, true] => self.receive()?,
                _ if limit.is_some_and(|limit| limit <= Instant::now()) => {
                    return Err(self.mark_effect_unknown(self.connection.no_answer_error()));
                }
                _ => {}
            }
        }
    }

    /// Asks again from the last item taken, and drops any that came after it.
    pub fn start_over(&mut self) -> Result<()> {
        self.connection = Connection::open(self.client, &mut || {
            if let (Some(left), Some(timeout)) = (self.time_left(), self.request.timeout_ms()) {
                *timeout = ops::millis(left) + 1;
            }
            envelope(self.client, &self.request, &self.request_id, Attempt::Retry)
        })?;
        self.set_read_timeout();
        Ok(())
    }

    /// Gives each item to `on_item` until the reply comes, and returns that.
    pub fn finish<E: From<Error>>(
        mut self,
        mut on_item: impl FnMut(Op::Item) -> Result<(), E>,
    ) -> Result<Op::Reply, E> {
        loop {
            match self.take()? {
                Some(Step::Item(item)) => on_item(item)?,
                Some(Step::Reply(reply)) => return Ok(reply),
                None => self.receive()?,
            }
        }
    }
}

impl<Op> AsFd for Exchange<'_, Op> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.connection.stream.as_fd()
    }
}
