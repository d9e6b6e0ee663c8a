//! Hooks for one launch, beside the user's own.

use std::os::unix::ffi::OsStrExt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use ttypool_config::Places;
use ttypool_protocol::{Error, Result};
use ttypool_status::Definition;

use crate::settings::{Entries, Presence};
use crate::{ensure_file, jsonc};

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-');

/// What to add to an agent's command so that it runs ttypool's hooks this once.
#[derive(Default)]
pub struct Injection {
    /// These go before the user's own arguments.
    pub args: Vec<String>,
    /// These variables are to be set. Each already includes any value that the user gave it.
    pub env: Vec<(String, String)>,
}

/// Writes the files that give an agent hooks, and returns what points the agent to them. The result
/// is empty if the agent cannot take hooks that way, or has them installed.
pub fn prepare(agent: &Definition, args: &[String], places: &Places) -> Result<Injection> {
    let is_set = |name: String| std::env::var_os(name).is_some_and(|value| value == "1");
    let is_switched_off = agent.programs.iter().chain([&agent.name]).any(|name| {
        is_set(format!("TTYPOOL_{}_HOOKS_DISABLED", name.to_uppercase().replace('-', "_")))
    });
    let is_installed = || {
        Entries::hooks_of(agent).and_then(|entries| entries.presence()) == Ok(Presence::Installed)
    };
    let Some(inject) = &agent.setup.inject else { return Ok(Injection::default()) };
    if is_switched_off || is_installed() {
        return Ok(Injection::default());
    }
    let directory = places.hooks().join(&agent.name);
    for (name, template) in &inject.files {
        ensure_file(&directory.join(name), &agent.hooks_text(template))?;
    }
    let url = format!("file://{}", percent_encode(directory.as_os_str().as_bytes(), NOT_IN_A_PATH));
    let fill =
        |text: &String| text.replace("{url}", &url).replace("{dir}", &directory.to_string_lossy());
    let is_free = |ours: &&Vec<String>| {
        !args.iter().any(|arg| arg.split('=').next() == ours.first().map(String::as_str))
    };
    let chosen = inject.args.iter().find(is_free).or(inject.args.last());
    let merged = |(name, ours): (&String, &String)| {
        let theirs = std::env::var(name).ok();
        let ours = serde_json::from_str(&fill(ours)).map_err(|error| (1, error.to_string()));
        let value = ours.and_then(|ours| jsonc::add(theirs.as_deref(), &ours));
        let value = value.map_err(|(_, cause)| Error::failed(format_args!("add to {name}"), cause));
        Ok((name.clone(), value?))
    };
    Ok(Injection {
        args: chosen.into_iter().flatten().map(fill).collect(),
        env: inject.env.iter().map(merged).collect::<Result<_>>()?,
    })
}
