//! Reads the environment variables that configure the agent.

use ttypool_protocol::{Error, Result};

/// Returns a variable's trimmed value, or `None` if it is unset or blank.
pub fn from_environment(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Returns the value of `TTYPOOL_AGENT_{name}`, or `None` if it is unset or blank.
pub fn agent_variable(name: &str) -> Option<String> {
    from_environment(&format!("TTYPOOL_AGENT_{name}"))
}

pub fn invalid_variable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("TTYPOOL_AGENT_{name}: {cause}")).hint("correct it, or unset it")
}

/// Reads `TTYPOOL_AGENT_{name}` as true or false.
pub fn boolean_variable(name: &str) -> Result<Option<bool>> {
    let read = agent_variable(name).map(|value| ttypool_config::boolean(&value));
    read.transpose().map_err(|cause| invalid_variable(name, cause))
}
