//! Other machines' pools.

use serde::{Deserialize, Serialize};

use crate::EndpointId;

/// How to run ttypool on another machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Route {
    /// The machine is reached with `ssh`.
    Ssh {
        /// A host's name, or an alias from the user's SSH config.
        host: String,
        /// The port, if it is not the one that `ssh` would choose.
        port: Option<u16>,
        /// The user, if it is not the one that `ssh` would choose.
        user: Option<String>,
        /// The key file for `ssh -i`.
        identity: Option<String>,
        /// Each of these is passed to `ssh -o`.
        options: Vec<String>,
        /// What the other machine's shell runs in place of `ttypool`.
        remote_command: Option<String>,
    },
    /// The machine is reached with a command such as `docker exec -i NAME`.
    Exec {
        /// The program and its arguments. The command to run there is added after them.
        command: Vec<String>,
        /// What is run there in place of `ttypool`.
        remote_command: Option<String>,
    },
}

impl Route {
    /// What is run on the other machine in place of `ttypool`, if anything is.
    pub fn remote_command(&self) -> Option<&str> {
        let (Self::Ssh { remote_command, .. } | Self::Exec { remote_command, .. }) = self;
        remote_command.as_deref()
    }
}

/// A port on this machine's loopback that leads to one on an endpoint's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Forward {
    /// The port that is connected to on the endpoint.
    pub remote_port: u16,
    /// The port on which this daemon listens.
    pub local_port: u16,
}

/// The state of the link to an endpoint.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// It has not been needed yet.
    Unused,
    /// The daemon is dialling it.
    Connecting,
    /// The link is up, and the endpoint answers.
    Reachable,
    /// The link is up, but the endpoint has stopped answering.
    Stale,
    /// The link has dropped, or the last dial has failed.
    Unreachable,
}

/// Another machine's pool, as `endpoint list` shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    /// The name that stands before the colon in its targets.
    pub id: EndpointId,
    /// How it is reached.
    #[serde(flatten)]
    pub route: Route,
    /// Whether it answers now.
    pub state: Reach,
    /// Why it does not answer.
    pub problem: Option<String>,
    /// The ports that are forwarded to it.
    pub forwards: Vec<Forward>,
}
