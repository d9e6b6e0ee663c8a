//! The endpoint's side of a link, which joins each stream to a socket of its own machine.

use std::future::poll_fn;
use std::io;

use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter,
};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::compat::FuturesAsyncReadCompatExt;
use ttypool_config::Places;
use ttypool_protocol::keeper::Reply;
use ttypool_protocol::ops::Response;
use ttypool_protocol::{Error, Result, VERSION, wire};

use crate::{Destination, Greeting, MARKER, PROTOCOL, Stream, multiplex};

/// Serves a link on standard input and output, until standard input ends.
pub fn serve(places: &Places) -> Result<()> {
    let failed = |error| Error::failed("serve a link", error);
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let served = runtime.block_on(async {
        let mut io = tokio::io::join(
            BufReader::with_capacity(64 << 10, tokio::io::stdin()),
            BufWriter::with_capacity(64 << 10, tokio::io::stdout()),
        );
        let greeting = wire::encode(&Greeting {
            version: VERSION.to_owned(),
            protocols: (PROTOCOL, PROTOCOL),
        });
        io.write_all(&[b"\n", MARKER.as_bytes(), &greeting].concat()).await?;
        io.flush().await?;
        let mut connection = multiplex(io, yamux::Mode::Server);
        while let Some(Ok(stream)) = poll_fn(|context| connection.poll_next_inbound(context)).await
        {
            tokio::spawn(connect(BufReader::new(stream.compat()), places.clone()));
        }
        Ok(())
    });
    runtime.shutdown_background();
    served.map_err(failed)
}

async fn connect(mut stream: BufReader<Stream>, places: Places) -> io::Result<()> {
    let mut line = Vec::new();
    (&mut stream).take(4096).read_until(b'\n', &mut line).await?;
    match serde_json::from_slice(&line)? {
        Destination::Daemon => {
            match tokio::task::spawn_blocking(move || ttypool_client::connect_or_start(&places))
                .await?
            {
                Ok(Some(socket)) => {
                    socket.set_nonblocking(true)?;
                    join(stream, UnixStream::from_std(socket)?).await
                }
                Ok(None) => Ok(()),
                Err(error) => refuse(stream, Response::<(), ()>::Error(error)).await,
            }
        }
        Destination::Keeper { uid } => {
            let path = places
                .keeper_socket(&uid.replace(['/', '.'], "").into())
                .map_err(io::Error::other)?;
            match UnixStream::connect(path).await {
                Ok(socket) => join(stream, socket).await,
                Err(cause) => {
                    refuse(
                        stream,
                        Reply::Refused { error: Error::failed("reach the keeper", cause) },
                    )
                    .await
                }
            }
        }
        Destination::Port { port } => {
            let mut socket = TcpStream::connect(("localhost", port)).await?;
            socket.set_nodelay(true)?;
            tokio::io::copy_bidirectional(&mut stream, &mut socket).await.map(drop)
        }
    }
}

async fn refuse(mut stream: BufReader<Stream>, refusal: impl serde::Serialize) -> io::Result<()> {
    stream.write_all(&wire::encode(&refusal)).await?;
    stream.shutdown().await
}

/// Copies bytes both ways until either end has gone. The pool's own protocols have no use for half
/// a connection.
pub async fn join(
    one: impl AsyncRead + AsyncWrite,
    other: impl AsyncRead + AsyncWrite,
) -> io::Result<()> {
    let (mut from_one, mut to_one) = tokio::io::split(one);
    let (mut from_other, mut to_other) = tokio::io::split(other);
    // If `other` takes no more, what it has sent is still read.
    let forth = async {
        if tokio::io::copy(&mut from_one, &mut to_other).await.is_err() {
            tokio::io::copy(&mut from_one, &mut tokio::io::sink()).await?;
        }
        Ok(0)
    };
    tokio::select! {
        ended = forth => ended,
        ended = tokio::io::copy(&mut from_other, &mut to_one) => ended,
    }?;
    to_one.shutdown().await
}
