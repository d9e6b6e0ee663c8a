//! The daemon's socket: one operation for each connection.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use ttypool_os::socket;
use ttypool_protocol::ops::{self, Envelope, Greeting, Operation, Response};
use ttypool_protocol::wire::{self, MAX_REQUEST_BYTES};
use ttypool_protocol::{Error, VERSION};

use crate::ops::Call;
use crate::remote::{self, Routed};
use crate::{Pool, log};

pub async fn accept_for_ever(pool: &Arc<Pool>, listener: &UnixListener) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) if socket::trusted_peer(&stream).is_some() => {
                tokio::spawn(Client::new(stream).serve(Arc::clone(pool)));
            }
            Ok(_) => log("refused a connection from another user"),
            Err(error) => {
                log(format_args!("cannot accept a connection: {error}"));
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

struct Client {
    reader: BufReader<OwnedReadHalf>,
    writer: OwnedWriteHalf,
}

impl Client {
    fn new(stream: UnixStream) -> Self {
        let (reader, writer) = stream.into_split();
        Self { reader: BufReader::new(reader), writer }
    }

    async fn serve(mut self, pool: Arc<Pool>) {
        let (ttypool, pid) = (VERSION.to_owned(), std::process::id());
        let greeting = Greeting { ttypool, protocol: ops::PROTOCOL, pid };
        // A client that has given up has been told no, so what it had asked must not be done.
        if !send(&mut self.writer, greeting).await {
            return;
        }
        let mut line = Vec::new();
        let mut limited = (&mut self.reader).take(MAX_REQUEST_BYTES as u64);
        let _ = limited.read_until(b'\n', &mut line).await;
        if line.len() == MAX_REQUEST_BYTES {
            return self.refuse(Error::usage("the request is larger than 32 MiB")).await;
        }
        let envelope: Envelope<&RawValue> = match serde_json::from_slice(&line) {
            Ok(envelope) => envelope,
            Err(error) => return self.refuse(unreadable(&error)).await,
        };
        macro_rules! dispatch {
            ($($operation:ident)*) => {
                match envelope.op.as_str() {
                    $(ops::$operation::NAME => {
                        Box::pin(self.perform::<ops::$operation>(pool, envelope)).await;
                    })*
                    ops::Relay::NAME => self.relay(&pool, envelope.args).await,
                    unknown => self.refuse(too_old(format!("has no operation {unknown:?}"))).await,
                }
            };
        }
        dispatch!(
            Capture Create Events Examine Explain Follow Inbox Interrupt Kill List Locate Prune Remove Rename
            Resize Restart Search SendInput Show Status Stop Tag Wait
            Answer Close Delegate Focus InterruptTurn ListSessions ListTemplates OpenSession PlanRestore
            ReadSession Release Resume SendPrompt WaitSessions
            Arrange FindLine LastFrame ReadPage Tmux Watch Gist
            AddEndpoint ListEndpoints RemoveEndpoint SetForward TestEndpoint
            Admit CreatePairing ListDevices Redeem Revoke SetPush UntilRevoked
            AddProject ListProjects RemoveProject ShowProject SyncProject TrustProject
            EditGuide ImportSkill ListGuides AwaitPlans OpenCard SetAutoResume ShowBoard
            AssignEpic CreateEpic EditEpic ListEpics ReopenEpic RunEpics SetEpicStatus ShowEpic WaitEpics
            CreateWorktree DiffWorktree LandWorktree ListWorktrees RemoveWorktrees
        );
    }

    async fn relay(self, pool: &Pool, args: &RawValue) {
        if let Ok(request) = serde_json::from_str(args.get()) {
            remote::relay(pool, request, tokio::io::join(self.reader, self.writer)).await;
        }
    }

    async fn refuse(&mut self, error: Error) {
        send(&mut self.writer, Response::<(), ()>::Error(error)).await;
    }

    async fn perform<Op: Routed>(&mut self, pool: Arc<Pool>, envelope: Envelope<&RawValue>) {
        let request: Op = match serde_json::from_str(envelope.args.get()) {
            Ok(request) => request,
            Err(error) => return self.refuse(unreadable(&error)).await,
        };
        let (items, mut streamed) = mpsc::channel(2);
        let Envelope { caller, request_id, is_retry, is_relayed, ssh_agent, .. } = envelope;
        pool.endpoints.note_ssh_agent(ssh_agent);
        if [ops::List::NAME, ops::Show::NAME, ops::Tag::NAME, ops::Rename::NAME].contains(&Op::NAME)
        {
            outwait_starts(&pool).await;
        }
        let call = Call { pool: Arc::clone(&pool), caller, request_id, is_retry, items };
        let work = async {
            if is_relayed { request.arrive(call).await } else { request.route(call).await }
        };
        let forward = async {
            while let Some(item) = streamed.recv().await {
                send(&mut self.writer, Response::<_, ()>::Item(item)).await;
            }
        };
        // A client says nothing after its request, so the next read is its departure.
        let (result, ()) = tokio::select! {
            finished = async { tokio::join!(work, forward) } => finished,
            _ = self.reader.fill_buf(), if Op::ENDS_WITH_CLIENT => return,
        };
        let stops = Op::STOPS_DAEMON && result.is_ok();
        let response = result.map_or_else(Response::<(), _>::Error, Response::Reply);
        send(&mut self.writer, response).await;
        if stops {
            pool.stop.notify_one();
        }
    }
}

/// A program may ask about its own terminal before its start has been recorded.
async fn outwait_starts(pool: &Pool) {
    let started = async {
        for terminal in pool.registry.unstarted() {
            terminal.until(|record| record.launching.is_none()).await;
        }
    };
    let _ = tokio::time::timeout(Duration::from_secs(1), started).await;
}

/// False if the client has gone, which also shows at the next read.
async fn send(writer: &mut OwnedWriteHalf, message: impl Serialize) -> bool {
    writer.write_all(&wire::encode(&message)).await.is_ok()
}

fn unreadable(cause: &serde_json::Error) -> Error {
    too_old(format!("cannot read the request: {cause}"))
}

fn too_old(problem: String) -> Error {
    Error::usage(format!("the daemon, version {VERSION}, {problem}"))
        .hint("after an upgrade, run `ttypool daemon restart`; terminals keep running")
}
