//! Connections from the network, which may be anyone's: each is counted, and must speak in time.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use super::tls::Certificate;

/// The handshake, a request's head and its body each have this long to arrive.
pub const READ_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_CONNECTIONS: usize = 512;
const MAX_FROM_ONE_ADDRESS: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Peer(IpAddr);

pub async fn serve(
    listener: std::net::TcpListener,
    mut certificate: Option<Certificate>,
    routes: Router,
) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    // Each open connection holds a copy of its peer's token.
    let mut open = HashMap::<Peer, Arc<()>>::new();
    let count = |token: &Arc<()>| Arc::strong_count(token) - 1;
    loop {
        let Ok((socket, address)) = listener.accept().await else {
            sleep(Duration::from_secs(1)).await;
            continue;
        };
        open.retain(|_, token| count(token) > 0);
        let peer = Peer(address.ip());
        let total = open.values().map(count).sum::<usize>();
        let token = Arc::clone(open.entry(peer).or_default());
        if total >= MAX_CONNECTIONS || count(&token) > MAX_FROM_ONE_ADDRESS {
            continue;
        }
        let _ = socket.set_nodelay(true);
        let acceptor = certificate.as_mut().map(Certificate::acceptor);
        let routes = routes.clone().layer(Extension(peer));
        tokio::spawn(async move {
            let _held = token;
            let Some(acceptor) = acceptor else { return serve_http(socket, routes).await };
            if let Ok(Ok(stream)) = timeout(READ_TIMEOUT, acceptor.accept(socket)).await {
                serve_http(stream, routes).await;
            }
        });
    }
}

async fn serve_http(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, routes: Router) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(64 << 10);
    let _ = builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)).await;
}
