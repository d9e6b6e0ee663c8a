//! One connection to another machine's pool. OpenSSH or any exec program carries it, and does all
//! of the networking and authentication. After a line of greeting it is yamux, and each of its
//! streams begins with a line that says where it leads.

mod bridge;
mod diagnosis;
mod dial;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};

pub use crate::bridge::{join, serve};
pub use crate::diagnosis::Failure;
pub use crate::dial::Link;

/// The words that make this binary the far end.
pub const ARGUMENTS: [&str; 2] = ["endpoint", "serve"];
const PROTOCOL: u32 = 1;
/// The greeting follows it. Whatever comes before is a login's chatter.
const MARKER: &str = "TTYPOOL-LINK ";
const MAX_STREAMS: usize = 4096;

pub type Stream = Compat<yamux::Stream>;

#[derive(Serialize, Deserialize)]
struct Greeting {
    version: String,
    /// The oldest and the newest protocol that it speaks.
    protocols: (u32, u32),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "to", rename_all = "snake_case")]
pub enum Destination {
    /// It is started if need be.
    Daemon,
    Keeper {
        uid: String,
    },
    /// On the far machine's loopback.
    Port {
        port: u16,
    },
}

fn multiplex<Io: AsyncRead + AsyncWrite + Unpin>(
    io: Io,
    mode: yamux::Mode,
) -> yamux::Connection<Compat<Io>> {
    let mut config = yamux::Config::default();
    config.set_max_num_streams(MAX_STREAMS);
    yamux::Connection::new(io.compat(), config, mode)
}
