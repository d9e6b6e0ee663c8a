//! Passing one request on, and asking again from where it was if the link drops.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, sleep, timeout_at};
use ttypool_link::{Destination, Link, Stream};
use ttypool_pool::Call;
use ttypool_protocol::ops::{self, Caller, Envelope, Greeting, Note, Operation, Response};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, RequestId, Result, wire};

use super::RemoteEndpoint;

const MAX_LINE_BYTES: u64 = 512 << 20;
/// For a link to come back, when the request is no wait.
pub(crate) const RECONNECTION: Duration = Duration::from_secs(10);
/// For the answer of a wait to cross the link, after its time-out.
const LATE_ANSWER: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// How long a request may go unanswered.
#[derive(Clone, Copy, PartialEq)]
pub enum Timeout {
    /// Until its own time-out, whatever happens to the link.
    Own,
    /// Until the link is found stale.
    UntilStale,
    /// As one of all endpoints, it must begin to answer within this time.
    Within(Duration),
}

impl Timeout {
    pub fn of<Op: Operation>() -> Self {
        if Op::WAITS { Self::Own } else { Self::UntilStale }
    }
}

/// A request that the far daemon has.
pub struct Asked<'a> {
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
            "target" | "targets" | "already_ended" | "removed" | "held" | "lost" => {
                *text = format!("{id}:{}", ttypool_pool::label_of(text));
            }
            _ => {}
        },
        _ => {}
    }
}

impl Asked<'_> {
    /// `None` if the link or the daemon has gone.
    async fn line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.stream).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await.ok()?;
        line.ends_with(b"\n").then_some(line)
    }

    fn read<T: DeserializeOwned>(&self, line: &[u8]) -> Result<T> {
        let relabelled = serde_json::from_slice(line).and_then(|mut value| {
            relabel(&mut value, &self.remote.id, "");
            serde_json::from_value(value)
        });
        relabelled.map_err(|error| {
            Error::failed(format_args!("read the answer of {}", self.remote.id), error)
                .hint("install the same version on both machines")
        })
    }

    /// `None` if it breaks off.
    pub async fn next<Op: Operation>(&mut self) -> Option<Response<Op::Item, Op::Reply>> {
        let line = self.line().await?;
        Some(self.read(&line).unwrap_or_else(Response::Error))
    }
}

fn envelope<Op: Operation>(
    request: &Op,
    request_id: &RequestId,
    is_retry: bool,
    caller: &Caller,
) -> Vec<u8> {
    let (op, request_id, caller) = (Op::NAME.to_owned(), request_id.to_owned(), caller.clone());
    wire::encode(&Envelope {
        op,
        request_id,
        is_retry,
        is_relayed: true,
        ssh_agent: None,
        takes_notes: true,
        terminal: None,
        caller,
        args: request,
    })
}

impl RemoteEndpoint {
    /// Returns once the far daemon has greeted.
    async fn ask(&self, link: &Link, envelope: &[u8]) -> Result<Option<Asked<'_>>> {
        let Some(stream) = link.open(&Destination::Daemon, envelope).await else { return Ok(None) };
        let mut asked = Asked { remote: self, stream: BufReader::new(stream) };
        let Some(line) = asked.line().await else { return Ok(None) };
        match asked.read::<Greeting>(&line) {
            Ok(_) => Ok(Some(asked)),
            Err(unreadable) => Err(match asked.read::<Response<(), ()>>(&line) {
                Ok(Response::Error(error)) => self.attribute(error),
                _ => unreadable,
            }),
        }
    }

    /// For the daemon's own requests. It asks as the person, whose workbench and phone show what it
    /// learns. What the person holds is hidden from others on its way out of this daemon.
    pub(crate) async fn ask_own<Op: Operation>(
        &self,
        link: &Link,
        request: Op,
    ) -> Result<Option<Asked<'_>>> {
        let caller = Caller { name: "link".to_owned(), is_person: true };
        self.ask(link, &envelope(&request, &RequestId::default(), false, &caller)).await
    }

    pub(crate) async fn forward<Op: Operation>(
        &self,
        mut request: Op,
        call: &Call<Op>,
        allowed: Timeout,
    ) -> Result<Op::Reply> {
        let is_one_of_all = matches!(allowed, Timeout::Within(_));
        if let Some(refusal) = self.refusal().filter(|_| is_one_of_all) {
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

    /// An error of the far daemon's that would be taken for this machine's.
    fn attribute(&self, error: Error) -> Error {
        Error { message: format!("on {}: {error}", self.id), ..error }
    }

    async fn unless_silent<T>(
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
struct ForwardedRequest<'a, Op: Operation> {
    remote: &'a RemoteEndpoint,
    request: Op,
    call: &'a Call<Op>,
    allowed: Timeout,
    start: Instant,
    /// That of the request's own time-out.
    deadline: Option<Instant>,
    /// Since when it has been waiting for the link to come back.
    broke_at: Option<Instant>,
    was_sent: bool,
}

impl<'a, Op: Operation> ForwardedRequest<'a, Op> {
    async fn run(mut self) -> Result<Op::Reply> {
        let Self { remote, call, allowed, .. } = self;
        loop {
            // A first dial has a time-out of its own, and a better message.
            let limit = self
                .gives_up_at()
                .filter(|_| self.broke_at.is_some() || allowed != Timeout::UntilStale);
            let begun = tokio::select! {
                biased;
                // A change that has not left yet must not be made once its caller has given up.
                () = call.until_client_goes() => return Err(remote.silence()),
                begun = remote.unless_silent(self.begin(), limit, allowed) => begun.flatten(),
            };
            let Some(asked) = begun.map_err(|error| self.unsure(error))? else {
                self.broke_at.get_or_insert_with(Instant::now);
                sleep(RETRY_PAUSE).await;
                continue;
            };
            let limit = self.gives_up_at().filter(|_| allowed == Timeout::Own);
            let finished = remote.unless_silent(self.finish(asked), limit, allowed).await;
            match finished.map_err(|error| self.unsure(error))? {
                Some(result) => return result,
                None => self.broke_at = Some(Instant::now()),
            }
        }
    }

    fn gives_up_at(&self) -> Option<Instant> {
        match self.allowed {
            Timeout::Own => self.deadline.and_then(|deadline| deadline.checked_add(LATE_ANSWER)),
            Timeout::UntilStale => Some(self.broke_at.unwrap_or(self.start) + RECONNECTION),
            Timeout::Within(limit) => Some(self.start + limit),
        }
    }

    /// `None` if the link has dropped meanwhile.
    async fn begin(&mut self) -> Result<Option<Asked<'a>>> {
        let Self { remote, call, .. } = *self;
        let link = if self.broke_at.is_some() {
            remote.want();
            remote.until_back().await?
        } else {
            remote.link().await?
        };
        if let (Some(millis), Some(deadline)) = (self.request.timeout_ms(), self.deadline) {
            *millis = ops::millis(deadline.saturating_duration_since(Instant::now()));
        }
        let is_retry = call.is_retry || self.was_sent;
        let envelope = envelope(&self.request, &call.request_id, is_retry, &call.caller);
        // A change that lay in a stalled link would be made long after its caller was told no.
        let (at_once, after_greeting) =
            envelope.split_at(if self.request.may_arrive_late() { envelope.len() } else { 0 });
        let Some(mut asked) = remote.ask(&link, at_once).await? else { return Ok(None) };
        if !self.was_sent && !self.request.may_arrive_late() {
            call.tell_client(Note::PassedOn).await;
        }
        self.was_sent = true;
        Ok(asked.stream.write_all(after_greeting).await.ok().map(|()| asked))
    }

    /// `None` if the answer has broken off, and can be asked for again.
    async fn finish(&mut self, mut asked: Asked<'_>) -> Option<Result<Op::Reply>> {
        let mut can_resume = true;
        while let Some(response) = asked.next::<Op>().await {
            match response {
                Response::Note(note) => {
                    note.apply_to(&mut self.request);
                    self.call.tell_client(self.remote.relabel_note(note)).await;
                }
                Response::Item(item) => {
                    can_resume &= self.request.resume_after(&item);
                    let _ = self.call.items.send(item).await;
                }
                Response::Reply(reply) => return Some(Ok(reply)),
                Response::Error(error) if matches!(error.code, Code::Config | Code::Usage) => {
                    return Some(Err(self.remote.attribute(error)));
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

    fn unsure(&self, error: Error) -> Error {
        if self.was_sent && !self.request.may_arrive_late() {
            error.of_unknown_effect()
        } else {
            error
        }
    }
}
