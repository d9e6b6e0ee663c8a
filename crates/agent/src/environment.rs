//! Reads the environment variables that configure the agent.

use ttypool_protocol::{Error, Result};

/// A variable's value, unless it is blank.
pub fn from_environment(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// `TTYPOOL_AGENT_NAME`, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    from_environment(&format!("TTYPOOL_AGENT_{name}"))
}

pub fn bad_variable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("TTYPOOL_AGENT_{name}: {cause}")).hint("correct it, or unset it")
}

pub fn switch(name: &str) -> Result<Option<bool>> {
    let read = variable(name).map(|value| ttypool_config::boolean(&value));
    read.transpose().map_err(|cause| bad_variable(name, cause))
}
