//! Other machines' pools.

use serde::{Deserialize, Serialize};

use crate::EndpointId;

/// How to run ttypool there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Route {
    Ssh {
        host: String,
        port: Option<u16>,
        user: Option<String>,
        identity: Option<String>,
        /// For `ssh -o`.
        options: Vec<String>,
        /// For the far shell, in place of `ttypool`.
        remote_command: Option<String>,
    },
    Exec {
        command: Vec<String>,
        remote_command: Option<String>,
    },
}

/// From a port on this machine's loopback to one on the far machine's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Forward {
    pub remote_port: u16,
    pub local_port: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// It has not been needed yet.
    Unused,
    Connecting,
    Reachable,
    /// Connected, but it has stopped answering.
    Stale,
    Unreachable,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub id: EndpointId,
    #[serde(flatten)]
    pub route: Route,
    pub state: Reach,
    pub problem: Option<String>,
    pub forwards: Vec<Forward>,
}
