//! The table of operations as tools for an agent in this process.

use std::sync::Arc;

use serde_json::{Map, Value};
use ttypool_config::Places;
use ttypool_protocol::ops::{Caller, Origin};
use ttypool_protocol::{Error, Result};

use crate::line::{Asker, Door, Last, Line};
use crate::operations::{Entry, TABLE};

pub struct Pool {
    door: Arc<Door>,
    asker: Asker,
}

#[derive(Clone, Copy)]
pub struct Tool(&'static Entry);

impl Tool {
    pub fn named(name: &str) -> Option<Self> {
        TABLE.iter().find(|entry| entry.name == name).map(Self)
    }

    pub fn description(self) -> &'static str {
        &self.0.parameters.description
    }

    pub fn schema(self) -> Value {
        self.0.parameters.schema()
    }

    pub fn only_reads(self) -> bool {
        self.0.only_reads
    }

    /// `given` as it will be understood, whichever spellings it has.
    pub fn understand(self, given: Map<String, Value>) -> Result<Map<String, Value>> {
        self.0.parameters.read(given).map(|arguments| arguments.0)
    }
}

impl Pool {
    pub fn new(places: Places, origin: Origin, caller: Caller) -> Self {
        let asker = Asker { caller, last: Last::Connection(Arc::default()) };
        Self { door: Arc::new(Door { places, origin: Some(origin) }), asker }
    }

    /// The same caller, whose new terminals start with `origin`.
    pub fn with_origin(&self, origin: Origin) -> Self {
        let door = Door { places: self.door.places.clone(), origin: Some(origin) };
        Self { door: Arc::new(door), asker: self.asker.clone() }
    }

    /// Dropping the future ends the call.
    pub async fn call(&self, tool: Tool, given: Map<String, Value>) -> Result<Value, Error> {
        let arguments = tool.0.parameters.read(given)?;
        let work = move |line: &Line| tool.0.perform(line, arguments);
        Line::run(Arc::clone(&self.door), self.asker.clone(), work).await
    }
}
