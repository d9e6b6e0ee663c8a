//! Passing one request on, and asking again from where it was if the link drops.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, sleep, timeout_at};
use ttypool_link::{Destination, Link, Stream};
use ttypool_pool::{Boxed, Call};
use ttypool_protocol::ops::{self, Caller, Envelope, Greeting, Note, Operation, Response};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, RequestId, Result, wire};

use super::RemoteEndpoint;

const MAX_LINE_BYTES: u64 = 512 << 20;
/// How long a request that is no wait gives a dropped link to come back.
pub(crate) const RECONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the answer of a wait has to cross the link, after the wait's time-out.
const LATE_ANSWER_GRACE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// How long a request may go unanswered.
#[derive(Clone, Copy, PartialEq)]
pub enum Timeout {
    /// It may take until its own time-out, whatever happens to the link.
    Own,
    /// It may take until the link is found stale.
    UntilStale,
    /// The request goes to all endpoints, and each must begin to answer within this time.
    Within(Duration),
}

impl Timeout {
    pub fn of<Op: Operation>() -> Self {
        if Op::WAITS { Self::Own } else { Self::UntilStale }
    }
}

/// The stream on which an endpoint's daemon answers one request.
pub struct PendingReply<'a> {
    remote: &'a RemoteEndpoint,
    stream: BufReader<Stream>,
}

/// Gives the far pool's own targets this machine's name for it.
fn relabel(value: &mut Value, id: &str, key: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| relabel(item, id, key)),
        Value::Object(fields) if key != "tags" => {
            fields.iter_mut().for_each(|(key, field)| relabel(field, id, key))
        }
        Value::String(text) => match key {
            "endpoint_id" => id.clone_into(text),
            "message" => *text = text.replacen(&format!("{LOCAL}:"), &format!("{id}:"), 1),
            // A sync lists the paths of files under this key.
            "removed" if ttypool_pool::label_of(text) == text => {}
            "target" | "targets" | "already_ended" | "removed" | "held" | "lost" => {
                *text = format!("{id}:{}", ttypool_pool::label_of(text));
            }
            _ => {}
        },
        _ => {}
    }
}

impl PendingReply<'_> {
    /// Reads the next line, or returns `None` if the link or the daemon has gone.
    async fn line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.stream).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await.ok()?;
        line.ends_with(b"\n").then_some(line)
    }

    /// Reads the next response, or returns `None` if the answer breaks off.
    pub async fn next<Op: Operation>(&mut self) -> Option<Response<Op::Item, Op::Reply>> {
        let line = self.line().await?;
        Some(self.remote.read(&line).unwrap_or_else(Response::Error))
    }
}

/// What forwarding needs of a request, so that it is compiled once for all operations.
trait Request: Send + Sync {
    fn envelope(&self, call: &AnyCall, is_retry: bool) -> Vec<u8>;
    fn targets_mut(&mut self) -> &mut [String];
    fn timeout_ms(&mut self) -> Option<&mut u64>;
    fn may_arrive_late(&self) -> bool;
    /// Returns whether a second try can go on after this item, and the work of giving it to the client.
    fn take_item(&mut self, item: &RawValue) -> serde_json::Result<(bool, Boxed<'_, ()>)>;
}

/// A call of no operation in particular.
type AnyCall = Call<ops::Status>;

impl<Op: Operation> Request for (Op, &Call<Op>) {
    fn envelope(&self, call: &AnyCall, is_retry: bool) -> Vec<u8> {
        envelope(Op::NAME, &wire::raw(&self.0), &call.request_id, is_retry, &call.caller)
    }

    fn targets_mut(&mut self) -> &mut [String] {
        self.0.targets_mut()
    }

    fn timeout_ms(&mut self) -> Option<&mut u64> {
        self.0.timeout_ms()
    }

    fn may_arrive_late(&self) -> bool {
        self.0.may_arrive_late()
    }

    fn take_item(&mut self, item: &RawValue) -> serde_json::Result<(bool, Boxed<'_, ()>)> {
        let item = serde_json::from_slice(item.get().as_bytes())?;
        Ok((self.0.resume_after(&item), Box::pin(async { drop(self.1.items.send(item).await) })))
    }
}

fn envelope(
    op: &str,
    args: &RawValue,
    request_id: &RequestId,
    is_retry: bool,
    caller: &Caller,
) -> Vec<u8> {
    let op = op.to_owned();
    let request_id = request_id.to_owned();
    let caller = caller.clone();
    wire::encode(&Envelope {
        op,
        request_id,
        is_retry,
        is_relayed: true,
        ssh_agent: None,
        takes_notes: true,
        terminal: None,
        caller,
        args,
    })
}

impl RemoteEndpoint {
    fn unreadable(&self, cause: serde_json::Error) -> Error {
        Error::failed(format_args!("read the answer of {}", self.id), cause)
            .hint(format!("`ttypool endpoint upgrade {}` gives it this version", self.id))
    }

    /// Returns a line of the endpoint's with this machine's names for its terminals.
    fn relabelled(&self, line: &[u8]) -> Result<Vec<u8>> {
        let mut value = serde_json::from_slice(line).map_err(|error| self.unreadable(error))?;
        relabel(&mut value, &self.id, "");
        Ok(wire::encode(&value))
    }

    fn read<T: DeserializeOwned>(&self, line: &[u8]) -> Result<T> {
        serde_json::from_slice(&self.relabelled(line)?).map_err(|error| self.unreadable(error))
    }

    /// Opens a stream and sends `envelope`. It returns once the endpoint's daemon has greeted.
    async fn ask(&self, link: &Link, envelope: &[u8]) -> Result<Option<PendingReply<'_>>> {
        let Some(stream) = link.open(&Destination::Daemon, envelope).await else { return Ok(None) };
        let mut pending = PendingReply { remote: self, stream: BufReader::new(stream) };
        let Some(line) = pending.line().await else { return Ok(None) };
        match self.read::<Greeting>(&line) {
            Ok(_) => Ok(Some(pending)),
            Err(unreadable) => Err(match self.read::<Response<(), ()>>(&line) {
                Ok(Response::Error(error)) => self.with_endpoint_named(error),
                _ => unreadable,
            }),
        }
    }

    /// Makes a request of this daemon's own. It asks as the person, whose workbench and phone show
    /// what it learns. What the person holds is hidden from others on its way out of this daemon.
    pub(crate) async fn ask_as_daemon<Op: Operation>(
        &self,
        link: &Link,
        request: Op,
    ) -> Result<Option<PendingReply<'_>>> {
        let caller = Caller { name: "link".to_owned(), is_person: true };
        self.ask(
            link,
            &envelope(Op::NAME, &wire::raw(&request), &RequestId::default(), false, &caller),
        )
        .await
    }

    pub(crate) async fn forward<Op: Operation>(
        &self,
        request: Op,
        call: &Call<Op>,
        allowed: Timeout,
    ) -> Result<Op::Reply> {
        let (mut request, call) = ((request, call), call.for_part());
        let work: Boxed<'_, _> = Box::pin(self.forward_any(&mut request, &call, allowed));
        serde_json::from_slice(work.await?.get().as_bytes()).map_err(|error| self.unreadable(error))
    }

    async fn forward_any(
        &self,
        request: &mut dyn Request,
        call: &AnyCall,
        allowed: Timeout,
    ) -> Result<Box<RawValue>> {
        let is_one_of_all = matches!(allowed, Timeout::Within(_));
        if is_one_of_all && let Some(refusal) = self.refusal() {
            return Err(refusal);
        }
        let start = Instant::now();
        let deadline = request
            .timeout_ms()
            .and_then(|millis| start.checked_add(Duration::from_millis(*millis)));
        let broke_at =
            (call.is_retry || (!is_one_of_all && self.has_just_dropped())).then_some(start);
        ForwardedRequest {
            remote: self,
            request,
            call,
            allowed,
            start,
            deadline,
            broke_at,
            was_sent: false,
        }
        .run()
        .await
    }

    fn relabel_note(&self, note: Note) -> Note {
        let relabel = |target: &str| format!("{}:{}", self.id, ttypool_pool::label_of(target));
        match note {
            Note::Resolved { given, pinned } => {
                Note::Resolved { given: relabel(&given), pinned: relabel(&pinned) }
            }
            Note::PassedOn => note,
        }
    }

    /// Adds the endpoint's id to an error that would otherwise be taken for this machine's.
    fn with_endpoint_named(&self, error: Error) -> Error {
        Error { message: format!("on {}: {error}", self.id), ..error }
    }

    async fn unless_unresponsive<T>(
        &self,
        work: impl Future<Output = T>,
        limit: Option<Instant>,
        allowed: Timeout,
    ) -> Result<T> {
        let limited = async {
            match limit {
                Some(limit) => timeout_at(limit, work).await.ok(),
                None => Some(work.await),
            }
        };
        let done = tokio::select! {
            biased;
            () = self.until_stale(), if allowed != Timeout::Own => None,
            done = limited => done,
        };
        done.ok_or_else(|| self.problem())
    }
}

/// One request, through all of its tries.
struct ForwardedRequest<'a> {
    remote: &'a RemoteEndpoint,
    request: &'a mut dyn Request,
    call: &'a AnyCall,
    allowed: Timeout,
    start: Instant,
    /// When the request's own time-out passes.
    deadline: Option<Instant>,
    /// Since when it has been waiting for the link to come back.
    broke_at: Option<Instant>,
    was_sent: bool,
}

impl<'a> ForwardedRequest<'a> {
    async fn run(mut self) -> Result<Box<RawValue>> {
        let Self { remote, call, allowed, .. } = self;
        loop {
            // A first dial has a time-out of its own, and a better message.
            let is_first_dial = self.broke_at.is_none() && allowed == Timeout::UntilStale;
            let limit = if is_first_dial { None } else { self.gives_up_at() };
            let begun = tokio::select! {
                biased;
                // A change that has not left yet must not be made once its caller has given up.
                () = call.until_client_goes() => return Err(remote.no_answer_error()),
                begun = remote.unless_unresponsive(self.begin(), limit, allowed) => begun.flatten(),
            };
            let Some(pending) = begun.map_err(|error| self.warn_if_sent(error))? else {
                self.broke_at.get_or_insert_with(Instant::now);
                sleep(RETRY_PAUSE).await;
                continue;
            };
            let limit = if allowed == Timeout::Own { self.gives_up_at() } else { None };
            let finished = remote.unless_unresponsive(self.finish(pending), limit, allowed).await;
            match finished.map_err(|error| self.warn_if_sent(error))? {
                Some(result) => return result,
                None => self.broke_at = Some(Instant::now()),
            }
        }
    }

    fn gives_up_at(&self) -> Option<Instant> {
        match self.allowed {
            Timeout::Own => {
                self.deadline.and_then(|deadline| deadline.checked_add(LATE_ANSWER_GRACE))
            }
            Timeout::UntilStale => Some(self.broke_at.unwrap_or(self.start) + RECONNECT_TIMEOUT),
            Timeout::Within(limit) => Some(self.start + limit),
        }
    }

    /// Sends one try of the request. It returns `None` if the link has dropped meanwhile.
    async fn begin(&mut self) -> Result<Option<PendingReply<'a>>> {
        let Self { remote, call, .. } = *self;
        let link = if self.broke_at.is_some() {
            remote.dial_if_down();
            remote.until_back().await?
        } else {
            remote.link().await?
        };
        if let (Some(millis), Some(deadline)) = (self.request.timeout_ms(), self.deadline) {
            *millis = ops::millis(deadline.saturating_duration_since(Instant::now()));
        }
        let is_retry = call.is_retry || self.was_sent;
        let envelope = self.request.envelope(call, is_retry);
        // A change that lay in a stalled link would be made long after its caller was told no.
        let (at_once, after_greeting) =
            envelope.split_at(if self.request.may_arrive_late() { envelope.len() } else { 0 });
        let Some(mut pending) = remote.ask(&link, at_once).await? else { return Ok(None) };
        if !self.was_sent && !self.request.may_arrive_late() {
            call.tell_client(Note::PassedOn).await;
        }
        self.was_sent = true;
        Ok(pending.stream.write_all(after_greeting).await.ok().map(|()| pending))
    }

    /// Passes the answer on to the client. It returns `None` if the answer has broken off, and can
    /// be asked for again.
    async fn finish(&mut self, mut pending: PendingReply<'_>) -> Option<Result<Box<RawValue>>> {
        let mut can_resume = true;
        while let Some(line) = pending.line().await {
            match self
                .remote
                .read::<Response<Box<RawValue>, _>>(&line)
                .unwrap_or_else(Response::Error)
            {
                Response::Note(note) => {
                    note.apply_to(self.request.targets_mut());
                    self.call.tell_client(self.remote.relabel_note(note)).await;
                }
                Response::Item(item) => match self.request.take_item(&item) {
                    Ok((goes_on, passing_on)) => {
                        can_resume &= goes_on;
                        passing_on.await;
                    }
                    Err(error) => return Some(Err(self.remote.unreadable(error))),
                },
                Response::Reply(reply) => return Some(Ok(reply)),
                Response::Error(error) if matches!(error.code, Code::Config | Code::Usage) => {
                    return Some(Err(self.remote.with_endpoint_named(error)));
                }
                Response::Error(error) => return Some(Err(error)),
            }
        }
        (!can_resume).then(|| {
            let message =
                format!("the link to {} dropped in the middle of the answer", self.remote.id);
            Err(Error::new(Code::Unreachable, message).hint("run the command again"))
        })
    }

    /// Adds to `error` that the change may have been made, if it has been sent.
    fn warn_if_sent(&self, error: Error) -> Error {
        if self.was_sent && !self.request.may_arrive_late() {
            error.of_unknown_effect()
        } else {
            error
        }
    }
}
