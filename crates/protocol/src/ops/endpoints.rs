//! Operations on the list of other machines.

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::endpoint::{Forward, Route};
use crate::{EndpointId, TerminalUid};

/// Adds an endpoint, without dialling it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddEndpoint {
    /// The name that will stand before the colon in its targets.
    pub id: EndpointId,
    /// How it is reached.
    pub route: Route,
    /// The caller's environment is kept in memory, to run the route's command in.
    pub origin: Origin,
}

/// Forgets an endpoint and closes its panes. Its terminals keep running.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoveEndpoint {
    /// The endpoint to forget.
    pub id: EndpointId,
}

/// Lists the endpoints, with the state of each one's link.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListEndpoints {}

/// Asks an endpoint's daemon for its status, and dials it if need be.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TestEndpoint {
    /// The endpoint to ask.
    pub id: EndpointId,
    /// The caller's environment is used for this dial and for later ones.
    pub origin: Origin,
}

/// What an endpoint has answered to a test.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tested {
    /// The version of its daemon.
    pub version: String,
    /// How many terminals its pool has.
    pub terminals: usize,
    /// How long a request takes once the link is up.
    pub round_trip_ms: f64,
}

/// Starts or stops forwarding a port.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetForward {
    /// The endpoint to which the port leads.
    pub id: EndpointId,
    /// The ports at the two ends.
    pub forward: Forward,
    /// It is false to stop forwarding.
    pub is_on: bool,
}

/// Makes the rest of this connection one to a keeper of another machine. It ends when the link
/// does. If the keeper has gone, a `refused` reply says so first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Relay {
    /// The machine that the keeper is on.
    pub endpoint: EndpointId,
    /// The terminal whose keeper is wanted.
    pub uid: TerminalUid,
}
