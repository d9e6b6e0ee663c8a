//! The daemon's socket: one operation for each connection.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};
use tokio::net::UnixListener;
use tokio::time::Instant;
use ttypool_os::socket;
use ttypool_pool::{log, open_files};
use ttypool_protocol::ops::{self, Envelope, Greeting, Operation};
use ttypool_protocol::wire::MAX_REQUEST_BYTES;
use ttypool_protocol::{Error, VERSION};

use crate::features::Features;
use crate::operation;
use crate::request::Client;

/// Another machine sends a change as soon as it has our greeting. One that takes longer than this
/// has lain in a stalled link, and its caller may have given up.
const MAX_LINK_DELAY: Duration = Duration::from_secs(3);

const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(100);

pub async fn accept_for_ever(features: &Arc<Features>, listener: &UnixListener) {
    // A spare file is kept open. When every other is in use, closing it makes room to tell a client
    // so.
    let open_spare = || File::open("/dev/null").ok();
    let mut spare = open_spare();
    let mut is_failing = false;
    loop {
        match listener.accept().await {
            Ok((stream, _)) if socket::trusted_peer(&stream).is_some() => {
                is_failing = false;
                spare = spare.or_else(open_spare);
                let is_out_of_files = spare.is_none();
                tokio::spawn(serve(Client::new(stream), Arc::clone(features), is_out_of_files));
            }
            Ok(_) => log("refused a connection from another user"),
            Err(_) if spare.take().is_some() => {}
            Err(error) => {
                if !std::mem::replace(&mut is_failing, true) {
                    log(format_args!("cannot accept a connection: {error}"));
                }
                tokio::time::sleep(ACCEPT_RETRY_PAUSE).await;
            }
        }
    }
}

async fn serve(mut client: Client, features: Arc<Features>, is_out_of_files: bool) {
    let greeting =
        Greeting { ttypool: VERSION.to_owned(), protocol: ops::PROTOCOL, pid: std::process::id() };
    // A client that has given up has been told no, so what it had asked must not be done.
    if !client.send(greeting).await {
        return;
    }
    let greeted_at = Instant::now();
    let _ = client.reader.fill_buf().await;
    let is_late = greeted_at.elapsed() > MAX_LINK_DELAY;
    let mut line = Vec::new();
    let mut limited = (&mut client.reader).take(MAX_REQUEST_BYTES as u64);
    let _ = limited.read_until(b'\n', &mut line).await;
    if line.len() == MAX_REQUEST_BYTES {
        return client.refuse(Error::usage("the request is larger than 32 MiB")).await;
    }
    let mut envelope: Envelope<&RawValue> = match serde_json::from_slice(&line) {
        Ok(envelope) => envelope,
        Err(error) => return client.refuse(unreadable(&error)).await,
    };
    if is_late && envelope.is_relayed {
        // To a caller that is still there this is a dropped link, and it asks again.
        return;
    }
    if is_out_of_files && ![ops::Status::NAME, ops::Stop::NAME].contains(&envelope.op.as_str()) {
        return client.refuse(open_files::exhausted()).await;
    }
    envelope.caller =
        features.pool.verified_caller(envelope.caller, envelope.terminal.as_ref()).await;
    macro_rules! dispatch {
        (@read Relay) => { return Box::pin(relay(client, features, envelope)).await };
        (@read $operation:ident) => { operation::read::<ops::$operation, _>(envelope.args) };
        ($($operation:ident $name:literal -> $reply:ty { $($keys:tt)* })*) => {
            match envelope.op.as_str() {
                $($name => dispatch!(@read $operation),)*
                unknown => return client.refuse(too_old(format!("has no operation {unknown:?}"))).await,
            }
        };
    }
    match ttypool_protocol::with_operations!(dispatch) {
        Ok(request) => client.perform(&features, request, envelope).await,
        Err(error) => client.refuse(unreadable(&error)).await,
    }
}

/// Carries out `endpoint.relay`, which takes over the connection.
async fn relay(mut client: Client, features: Arc<Features>, envelope: Envelope<&RawValue>) {
    match serde_json::from_str(envelope.args.get()) {
        Ok(request) => {
            let viewer = tokio::io::join(client.reader, client.writer);
            ttypool_remote::relay(&features.endpoints, envelope.caller, request, viewer).await;
        }
        Err(error) => client.refuse(unreadable(&error)).await,
    }
}

fn unreadable(cause: &serde_json::Error) -> Error {
    too_old(format!("cannot read the request: {cause}"))
}

fn too_old(problem: String) -> Error {
    Error::usage(format!("the daemon, version {VERSION}, {problem}"))
        .hint("after an upgrade, run `ttypool daemon restart`; terminals keep running")
}
