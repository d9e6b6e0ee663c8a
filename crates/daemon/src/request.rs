//! One request, from its arrival to its reply. All of them pass through here, so this is where names
//! are resolved, where the person's hold cuts in, and where a reply waits for the disk.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc;
use ttypool_pool::{Boxed, Call, Pool, Terminal, hold};
use ttypool_protocol::ops::{Caller, Envelope, Note, Response};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{EndpointId, Error, Result, wire};
use ttypool_remote::Endpoints;

use crate::features::Features;
use crate::operation::{AnyCall, Items, Message, Request, Traits};

/// One client's connection.
pub struct Client {
    pub reader: BufReader<OwnedReadHalf>,
    pub writer: OwnedWriteHalf,
}

impl Client {
    pub fn new(stream: UnixStream) -> Self {
        let (reader, writer) = stream.into_split();
        Self { reader: BufReader::new(reader), writer }
    }

    /// Sends one line. It returns false if the client has gone, which also shows at the next read.
    pub async fn send(&mut self, message: impl Serialize) -> bool {
        self.writer.write_all(&wire::encode(&message)).await.is_ok()
    }

    pub async fn refuse(&mut self, error: Error) {
        self.send(Response::<(), ()>::Error(error)).await;
    }

    pub async fn perform(
        &mut self,
        features: &Arc<Features>,
        mut request: Box<dyn Request>,
        envelope: Envelope<&RawValue>,
    ) {
        let traits = request.traits();
        let Features { pool, endpoints, .. } = &**features;
        let Envelope { caller, request_id, is_retry, is_relayed, ssh_agent, takes_notes, .. } =
            envelope;
        endpoints.note_ssh_agent(ssh_agent);
        if traits.awaits_starts {
            wait_for_starting_terminals(pool).await;
        }
        let mut earlier = None;
        if is_relayed && !traits.may_arrive_late {
            earlier = Some(endpoints.earlier_tries.of(traits.name, &request_id).await);
        }
        if let Some(earlier) = &earlier {
            if let Some(reply) = &earlier.reply {
                self.send(Response::<(), _>::Reply(reply)).await;
                return;
            }
            earlier.notes.iter().for_each(|note| note.apply_to(request.targets_mut()));
        }

        let (notes, noted) = mpsc::channel(2);
        let call = Call {
            pool: Arc::clone(pool),
            caller,
            request_id,
            is_retry,
            is_relayed,
            items: mpsc::channel(1).0,
            notes: Some(notes),
        };
        let Resolved { notes, terminals } = match resolve_names(&mut *request, &call, endpoints) {
            Ok(resolved) => resolved,
            Err(error) => return self.refuse(error).await,
        };
        if takes_notes {
            for note in &notes {
                self.send(Response::<(), ()>::Note(note.clone())).await;
            }
        }
        if let Some(earlier) = &mut earlier {
            earlier.notes.extend(notes);
        }
        if traits.ends_with_client {
            // The link may not have noticed that this try's client has gone, and the next try
            // must not wait for it.
            earlier = None;
        }

        let caller = call.caller.clone();
        let (work, streamed) = request.start(features, call);
        let stream = ResponseStream { streamed, noted, takes_notes, terminals };
        let Some(result) = self.carry_out(pool, &caller, traits, work, stream).await else {
            return;
        };
        if let (Some(mut earlier), Ok(reply)) = (earlier, &result) {
            earlier.reply = Some(reply.clone());
        }
        let stops = traits.stops_daemon && result.is_ok();
        self.send(result.map_or_else(Response::<(), _>::Error, Response::Reply)).await;
        if stops {
            pool.stop();
        }
    }

    /// Runs the operation, and passes on what it streams. It returns `None` if the operation has
    /// ended with its client.
    async fn carry_out(
        &mut self,
        pool: &Pool,
        caller: &Caller,
        traits: Traits,
        mut work: Boxed<'_, Result<Message>>,
        stream: ResponseStream,
    ) -> Option<Result<Box<RawValue>>> {
        let ResponseStream { mut streamed, mut noted, takes_notes, terminals } = stream;
        let only_reads = traits.only_reads;
        let hiding = (!caller.is_person).then(|| pool.registry());
        let mut result = None;
        let passing_on = async {
            let mut held = std::pin::pin!(hold::until_held(&terminals, caller));
            loop {
                let response = tokio::select! {
                    biased;
                    refusal = &mut held => return Err(Interruption::Held(refusal)),
                    // A client says nothing after its request, so the next read is its departure.
                    _ = self.reader.fill_buf() => return Err(Interruption::ClientGone),
                    Some(note) = noted.recv() => Response::<_, ()>::Note(note),
                    item = poll_fn(&mut streamed) => match item {
                        Some(item) => Response::Item(item),
                        None => return Ok(()),
                    },
                };
                if traits.syncs {
                    pool.sync_urgent().await;
                }
                match response {
                    Response::Item(item) => {
                        _ = self.send(Response::<_, ()>::Item(item(hiding))).await
                    }
                    Response::Note(note) if takes_notes => {
                        _ = self.send(Response::<(), ()>::Note(note)).await
                    }
                    _ => {}
                }
            }
        };
        let working = async {
            result = Some((&mut work).await);
            Ok(())
        };
        let interruption = tokio::try_join!(working, passing_on).err();
        // This ends whatever still streams, and tells a request that has not left for another
        // machine yet that nobody waits for it.
        drop((streamed, noted));
        let result = match (result, interruption) {
            (_, Some(Interruption::ClientGone)) if traits.ends_with_client => return None,
            (_, Some(Interruption::Held(refusal))) if traits.ends_with_client => {
                return Some(Err(refusal));
            }
            (Some(result), _) => result,
            (None, _) => work.await,
        };
        if traits.syncs && !only_reads && result.is_ok() {
            if let Err(error) = pool.sync_all().await {
                return Some(Err(error));
            }
        } else if traits.syncs {
            pool.sync_urgent().await;
        }
        Some(result.and_then(|reply| {
            if let Err(refusal) = terminals.iter().try_for_each(|terminal| terminal.admit(caller)) {
                let message = format!("{refusal}, since just after this request was carried out");
                return Err(if only_reads { refusal } else { Error { message, ..refusal } });
            }
            Ok(reply(hiding))
        }))
    }
}

/// What an operation sends before its reply.
struct ResponseStream {
    streamed: Items,
    noted: mpsc::Receiver<Note>,
    takes_notes: bool,
    /// The answer is cut off if the person takes one of these.
    terminals: Vec<Arc<Terminal>>,
}

/// Why an answer was not passed on to its end.
enum Interruption {
    ClientGone,
    Held(Error),
}

#[derive(Default)]
struct Resolved {
    notes: Vec<Note>,
    /// The terminals of this machine that the request names.
    terminals: Vec<Arc<Terminal>>,
}

/// Pins each name in `request` to the terminal that has it now, and refuses one that the person
/// holds. Another machine does the same for its own terminals. An unknown name is left for the
/// operation to report, since to a second try of `remove` it is no failure.
fn resolve_names(
    request: &mut dyn Request,
    call: &AnyCall,
    endpoints: &Endpoints,
) -> Result<Resolved> {
    let endpoint = request.endpoint_of_targets().filter(|id| *id != LOCAL).map(EndpointId::from);
    let (starts_hold, mut resolved) = (request.traits().starts_hold, Resolved::default());
    for target in request.targets_mut() {
        let elsewhere = if call.is_relayed {
            None
        } else {
            endpoints.far_target(target, endpoint.as_ref(), &call.caller)
        };
        let pinned = if let Some(far_target) = elsewhere {
            far_target
        } else if let Ok(terminal) = call.pool.registry().find_even_if_held(target, &call.caller) {
            let pinned = terminal.pinned_target();
            if !starts_hold {
                terminal.admit(&call.caller)?;
                resolved.terminals.push(terminal);
            }
            pinned
        } else if let Some(error) = call.pool.explain_missing(target)
            && !call.is_retry
        {
            return Err(error);
        } else {
            continue;
        };
        if pinned != *target {
            let given = std::mem::replace(target, pinned.clone());
            resolved.notes.push(Note::Resolved { given, pinned });
        }
    }
    Ok(resolved)
}

async fn wait_for_starting_terminals(pool: &Pool) {
    let started = async {
        for terminal in pool.registry().unstarted() {
            terminal.until(|record| record.launching.is_none()).await;
        }
    };
    let _ = tokio::time::timeout(Duration::from_secs(1), started).await;
}
