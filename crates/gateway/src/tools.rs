//! The table of operations as tools for an agent in this process.

use std::sync::Arc;

use serde_json::{Map, Value};
use ttypool_config::Places;
use ttypool_protocol::ops::{Caller, Origin};
use ttypool_protocol::{Error, Result};

use crate::daemon_client::{DaemonClient, LastTarget, PoolAccess, Requester};
use crate::operations::{Entry, TABLE};

/// The pool as one caller's tools reach it.
pub struct Pool {
    access: Arc<PoolAccess>,
    requester: Requester,
}

/// One of the MCP server's tools.
#[derive(Clone, Copy)]
pub struct Tool(&'static Entry);

impl Tool {
    /// Looks a tool up by its name, such as `create_terminal`.
    pub fn named(name: &str) -> Option<Self> {
        TABLE.iter().find(|entry| entry.name == name).map(Self)
    }

    /// Returns what a model is told that the tool does.
    pub fn description(self) -> &'static str {
        &self.0.parameters.description
    }

    /// Returns the JSON schema of its arguments.
    pub fn schema(self) -> Value {
        self.0.parameters.schema()
    }

    /// Returns whether it changes nothing in the pool.
    pub fn only_reads(self) -> bool {
        self.0.only_reads
    }

    /// Returns the arguments as the tool will take them, with other spellings translated.
    pub fn understand(self, given: Map<String, Value>) -> Result<Map<String, Value>> {
        self.0.parameters.read(given).map(|arguments| arguments.0)
    }
}

impl Pool {
    /// Makes the access for `caller`, whose new terminals start with `origin`.
    pub fn new(places: Places, origin: Origin, caller: Caller) -> Self {
        let requester = Requester { caller, last: LastTarget::Connection(Arc::default()) };
        Self { access: Arc::new(PoolAccess { places, origin: Some(origin) }), requester }
    }

    /// Returns the access for the same caller, whose new terminals start with another `origin`.
    pub fn with_origin(&self, origin: Origin) -> Self {
        let access = PoolAccess { places: self.access.places.clone(), origin: Some(origin) };
        Self { access: Arc::new(access), requester: self.requester.clone() }
    }

    /// Calls a tool, and returns its JSON result. Dropping the future ends the call.
    pub async fn call(&self, tool: Tool, given: Map<String, Value>) -> Result<Value, Error> {
        let arguments = tool.0.parameters.read(given)?;
        let work = move |daemon: &DaemonClient| tool.0.perform(daemon, arguments);
        DaemonClient::run(Arc::clone(&self.access), self.requester.clone(), work).await
    }
}
