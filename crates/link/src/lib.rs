//! A link is one connection to another machine's pool. OpenSSH or any exec program carries it, and
//! does all of the networking and authentication. After a line of greeting it is yamux, and each of
//! its streams begins with a line that says where it leads.

#![warn(missing_docs)]

mod bridge;
mod diagnosis;
mod dial;
pub mod install;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};
use ttypool_protocol::TerminalUid;

pub use crate::bridge::{join, serve};
pub use crate::diagnosis::Failure;
pub use crate::dial::Link;

/// These arguments make ttypool serve a link on its standard input and output.
pub const ARGUMENTS: [&str; 2] = ["endpoint", "serve"];
const PROTOCOL: u32 = 1;
/// The greeting follows this. Whatever comes before was printed by the login.
const MARKER: &str = "TTYPOOL-LINK ";
const MAX_STREAMS: usize = 4096;

/// One of the many byte streams that a link carries.
pub type Stream = Compat<yamux::Stream>;

#[derive(Serialize, Deserialize)]
struct Greeting {
    version: String,
    /// The oldest and the newest protocol that it speaks.
    protocols: (u32, u32),
}

/// What a new stream is joined to on the endpoint.
#[derive(Serialize, Deserialize)]
#[serde(tag = "to", rename_all = "snake_case")]
pub enum Destination {
    /// The stream leads to the endpoint's daemon, which is started if need be.
    Daemon,
    /// The stream leads to one terminal's keeper, for a viewer.
    Keeper {
        /// This is the terminal's uid on the endpoint.
        uid: TerminalUid,
    },
    /// The stream leads to a TCP port, for a forward.
    Port {
        /// The port is on the endpoint's loopback address.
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
