//! Operations on the list of other machines.

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::endpoint::{Forward, Route};
use crate::{EndpointId, TerminalUid};

/// It does not dial. The caller's environment is kept in memory, for running the route.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddEndpoint {
    pub id: EndpointId,
    pub route: Route,
    pub origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoveEndpoint {
    pub id: EndpointId,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListEndpoints {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TestEndpoint {
    pub id: EndpointId,
    pub origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tested {
    /// That of its daemon.
    pub version: String,
    pub terminals: usize,
    pub round_trip_ms: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetForward {
    pub id: EndpointId,
    pub forward: Forward,
    pub is_on: bool,
}

/// Makes the rest of this connection one to a keeper of another machine. It ends when the link
/// does. If the keeper has gone, a `refused` reply says so first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Relay {
    pub endpoint: EndpointId,
    pub uid: TerminalUid,
}
