//! Passing one request on, and asking again from where it was if the link drops.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use ttypool_link::{Destination, Link, Stream};
use ttypool_protocol::ops::{self, Caller, Envelope, Greeting, Operation, Relay, Response};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, Result, wire};

use super::Far;
use crate::Pool;
use crate::ops::{Call, Perform};

const MAX_LINE_BYTES: u64 = 512 << 20;
/// For a link to come back, when the request is no wait.
const RECONNECTION: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// How long a request may go unanswered.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// Until its own time-out, whatever happens to the link.
    Wait,
    /// Until the link is found stale.
    Short,
    /// As one of all endpoints, it must begin to answer within this time.
    Within(Duration),
}

/// A request that the far daemon has.
pub struct Asked<'a> {
    far: &'a Far,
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
            "target" | "targets" | "already_ended" | "removed" => {
                *text = format!("{id}:{}", crate::registry::label_of(text));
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
            relabel(&mut value, &self.far.id, "");
            serde_json::from_value(value)
        });
        relabelled.map_err(|error| {
            Error::failed(format_args!("read the answer of {}", self.far.id), error)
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
    request_id: &str,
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
        caller,
        args: request,
    })
}

impl Far {
    /// Returns once the far daemon has greeted.
    async fn ask(&self, link: &Link, envelope: &[u8]) -> Result<Option<Asked<'_>>> {
        let Some(stream) = link.open(&Destination::Daemon, envelope).await else { return Ok(None) };
        let mut asked = Asked { far: self, stream: BufReader::new(stream) };
        let Some(line) = asked.line().await else { return Ok(None) };
        match asked.read::<Greeting>(&line) {
            Ok(_) => Ok(Some(asked)),
            Err(unreadable) => Err(match asked.read::<Response<(), ()>>(&line) {
                Ok(Response::Error(error)) => {
                    Error { message: format!("on {}: {error}", self.id), ..error }
                }
                _ => unreadable,
            }),
        }
    }

    /// For the daemon's own requests.
    pub(super) async fn ask_own<Op: Operation>(
        &self,
        link: &Link,
        request: Op,
    ) -> Result<Option<Asked<'_>>> {
        let caller = Caller { name: "link".to_owned(), is_person: false };
        self.ask(link, &envelope(&request, "", false, &caller)).await
    }

    pub(super) async fn forward<Op: Perform>(
        &self,
        mut request: Op,
        call: &Call<Op>,
        patience: Patience,
    ) -> Result<Op::Reply> {
        let start = Instant::now();
        let deadline = request
            .timeout_ms()
            .and_then(|millis| start.checked_add(Duration::from_millis(*millis)));
        let (mut is_retry, mut can_retry) = (call.is_retry, true);
        let gives_up_at = |from: Instant| match patience {
            Patience::Wait => deadline.map(|deadline| deadline + Duration::from_secs(5)),
            Patience::Short => Some(from + RECONNECTION),
            Patience::Within(limit) => Some(start + limit),
        };
        let is_one_of_all = matches!(patience, Patience::Within(_));
        if let Some(refusal) = self.refusal().filter(|_| is_one_of_all) {
            return Err(refusal);
        }
        let mut broke_at =
            (is_retry || (!is_one_of_all && self.has_just_dropped())).then_some(start);
        // A change that lay in a stalled link would be made long after its caller was told no.
        let awaits_greeting = !Op::ENDS_WITH_CLIENT && !is_one_of_all;
        let mut was_sent = false;
        let unsure = |error: Error, was_sent: bool| match was_sent && awaits_greeting {
            true => error.hint(
                "the request may have been carried out, or may yet be; look before you repeat it",
            ),
            false => error,
        };
        loop {
            let begin = async {
                let link = if broke_at.is_some() {
                    self.want();
                    self.until_back().await?
                } else {
                    self.link().await?
                };
                if let (Some(millis), Some(deadline)) = (request.timeout_ms(), deadline) {
                    *millis = ops::millis(deadline.saturating_duration_since(Instant::now()));
                }
                let envelope = envelope(&request, &call.request_id, is_retry, &call.caller);
                let (first, then) =
                    envelope.split_at(if awaits_greeting { 0 } else { envelope.len() });
                let Some(mut asked) = self.ask(&link, first).await? else { return Ok(None) };
                was_sent = true;
                Ok::<_, Error>(asked.stream.write_all(then).await.ok().map(|()| asked))
            };
            // A first dial has a time-out of its own, and a better message.
            let limit = gives_up_at(broke_at.unwrap_or(start))
                .filter(|_| broke_at.is_some() || patience != Patience::Short);
            let begun = self.unless_silent(begin, limit, patience).await.flatten();
            let Some(mut asked) = begun.map_err(|error| unsure(error, was_sent))? else {
                (is_retry, broke_at) = (true, broke_at.or(Some(Instant::now())));
                sleep(RETRY_PAUSE).await;
                continue;
            };
            let finish = async {
                loop {
                    match asked.next::<Op>().await? {
                        Response::Item(item) => {
                            can_retry &= request.resume_after(&item);
                            let _ = call.items.send(item).await;
                        }
                        Response::Reply(reply) => return Some(Ok(reply)),
                        Response::Error(error) if error.code == Code::Config => {
                            return Some(Err(Error {
                                message: format!("on {}: {error}", self.id),
                                ..error
                            }));
                        }
                        Response::Error(error) => return Some(Err(error)),
                    }
                }
            };
            let limit = gives_up_at(start).filter(|_| patience == Patience::Wait);
            match self
                .unless_silent(finish, limit, patience)
                .await
                .map_err(|error| unsure(error, true))?
            {
                Some(result) => return result,
                None if can_retry => (is_retry, broke_at) = (true, Some(Instant::now())),
                None => {
                    let message =
                        format!("the link to {} dropped in the middle of the answer", self.id);
                    return Err(
                        Error::new(Code::Unreachable, message).hint("run the command again")
                    );
                }
            }
        }
    }

    async fn unless_silent<T>(
        &self,
        work: impl Future<Output = T>,
        limit: Option<Instant>,
        patience: Patience,
    ) -> Result<T> {
        let limited = async {
            match limit {
                Some(limit) => timeout_at(limit, work).await.ok(),
                None => Some(work.await),
            }
        };
        let done = tokio::select! {
            biased;
            () = self.until_stale(), if patience != Patience::Wait => None,
            done = limited => done,
        };
        done.ok_or_else(|| self.problem())
    }
}

/// A viewer tries again by itself, so this never dials.
pub async fn relay(
    pool: &Pool,
    Relay { endpoint, uid }: Relay,
    viewer: impl AsyncRead + AsyncWrite,
) -> Option<()> {
    let link = timeout(RECONNECTION, pool.endpoints.named(&endpoint).ok()?.until_back())
        .await
        .ok()?
        .ok()?;
    ttypool_link::join(viewer, link.open(&Destination::Keeper { uid }, &[]).await?).await.ok()
}
