//! Joining a viewer to a keeper of another machine.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;
use ttypool_link::Destination;
use ttypool_pool::Call;
use ttypool_protocol::keeper::Reply;
use ttypool_protocol::ops::{Caller, Locate, Relay};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, RequestId, wire};

use super::forward::{RECONNECT_TIMEOUT, Timeout};
use crate::Endpoints;

/// Joins `viewer` to a keeper on an endpoint, until either side closes. It never dials, since a
/// viewer tries again by itself.
pub async fn relay(
    endpoints: &Endpoints,
    caller: Caller,
    Relay { endpoint, uid }: Relay,
    mut viewer: impl AsyncRead + AsyncWrite + Unpin,
) -> Option<()> {
    let remote = endpoints.named(&endpoint).ok()?;
    let link = timeout(RECONNECT_TIMEOUT, remote.until_back()).await.ok()?.ok()?;
    if !caller.is_person {
        // A keeper knows nothing of the person's hold, so its daemon is asked.
        let locate = Locate { target: format!("{LOCAL}:{uid}"), is_peek: true };
        let call = Call::without_client(Arc::clone(&endpoints.pool), caller, RequestId::default());
        match remote.forward(locate, &call, Timeout::UntilStale).await {
            Ok(_) => {}
            Err(error) if error.code == Code::Unreachable => return None,
            Err(error) => {
                return viewer.write_all(&wire::encode(&Reply::Refused { error })).await.ok();
            }
        }
    }
    ttypool_link::join(viewer, link.open(&Destination::Keeper { uid }, &[]).await?).await.ok()
}
