//! Forwarded ports. The listener is the daemon's own, so it stays while the link comes and goes.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use ttypool_link::Destination;
use ttypool_pool::locked;
use ttypool_protocol::endpoint::Forward;
use ttypool_protocol::{Code, Error, Result};

use super::RemoteEndpoint;

/// Each port may have this many connections at once, so that the link has streams left for other
/// uses.
const MAX_CONNECTIONS: usize = 256;

impl RemoteEndpoint {
    pub(crate) async fn listen(
        self: &Arc<Self>,
        Forward { remote_port, local_port }: Forward,
    ) -> Result<()> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, local_port)).await.map_err(|error| {
                Error::new(
                    Code::Conflict,
                    format!("cannot listen on port {local_port} for {}: {error}", self.id),
                )
                .hint(format!("choose another local port, as in {remote_port}:8080"))
            })?;
        let remote = Arc::clone(self);
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                tokio::select! {
                    accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                        Ok((socket, _)) => drop(connections.spawn(Arc::clone(&remote).forward_connection(socket, remote_port))),
                        Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
                    },
                    Some(_) = connections.join_next() => {}
                }
            }
        });
        locked(&self.tasks).insert(local_port, task.abort_handle());
        Ok(())
    }

    async fn forward_connection(self: Arc<Self>, mut socket: TcpStream, port: u16) -> Option<()> {
        let link =
            tokio::time::timeout(Duration::from_secs(30), self.until_back()).await.ok()?.ok()?;
        let mut stream = link.open(&Destination::Port { port }, &[]).await?;
        socket.set_nodelay(true).ok()?;
        tokio::io::copy_bidirectional(&mut socket, &mut stream).await.ok().map(drop)
    }
}
