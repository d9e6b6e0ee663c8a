//! The scripts, first on a terminal's PATH, through which an agent typed by hand is started.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ttypool_config::Places;
use ttypool_os::files;
use ttypool_protocol::launch::{CLI_BIN, Context};
use ttypool_protocol::shell::is_shell;
use ttypool_protocol::{Bytes, Error, Result};
use ttypool_status::Agents;

use crate::ensure_file;

/// This argument makes ttypool act as a wrapper. The agent's command follows it.
pub const ARGUMENT: &str = "__wrap";
const DIRECTORY: &str = "TTYPOOL_WRAPPERS";

pub(crate) fn search_path(context: &Context) -> Vec<PathBuf> {
    context.var("PATH").iter().flat_map(|path| std::env::split_paths(path.as_os_str())).collect()
}

pub(crate) fn set_search_path(context: &mut Context, directories: Vec<PathBuf>) {
    // A directory with a colon in its name cannot be on PATH.
    if let Ok(path) = std::env::join_paths(directories) {
        context.set_var("PATH", path);
    }
}

/// Whether an executable of that name is on the `PATH` of `context`, which need not be this
/// process's.
pub fn is_on_path(program: &str, context: &Context) -> bool {
    search_path(context).iter().any(|directory| files::is_executable(&directory.join(program)))
}

/// Puts wrappers before the agents on the PATH of `context`, in which `command` is about to run.
/// An agent that is not installed gets none, so that it does not seem to be.
pub fn add_to(
    context: &mut Context,
    command: &mut Vec<String>,
    agents: &Agents,
    places: &Places,
) -> Result<()> {
    let is_plain = |name: &&String| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let programs = agents.all().flat_map(|agent| &agent.programs).filter(is_plain);
    let programs: Vec<_> = programs.filter(|name| is_on_path(name, context)).cloned().collect();
    if programs.is_empty() {
        return Ok(());
    }
    let directory = places.wrappers().join(programs.join("+"));
    let quote = |text: &OsStr| {
        let text = text.to_string_lossy();
        shlex::try_quote(&text).map(String::from).map_err(|e| Error::failed("write a wrapper", e))
    };
    let binary = quote(context.var(CLI_BIN).map(Bytes::as_os_str).unwrap_or_default())?;
    let quoted = quote(directory.as_os_str())?;
    for program in &programs {
        let script =
            format!("#!/bin/sh\n{DIRECTORY}={quoted} exec {binary} {ARGUMENT} {program} \"$@\"\n");
        let path = directory.join(program);
        ensure_file(&path, &script)?;
        std::fs::set_permissions(&path, Permissions::from_mode(0o700))
            .map_err(|error| Error::failed(format_args!("write {}", path.display()), error))?;
    }
    set_search_path(context, [vec![directory.clone()], search_path(context)].concat());
    context.set_var(DIRECTORY, OsString::from(&directory));

    // Most people's start-up files put the directory of the real program first again.
    match command.first().and_then(|shell| Path::new(shell).file_name()?.to_str()) {
        Some("bash") => programs.iter().for_each(|program| {
            let function = format!("() {{ \"${DIRECTORY}\"/{program} \"$@\"\n}}");
            context.set_var(&format!("BASH_FUNC_{program}%%"), function.as_str());
        }),
        Some("zsh") if is_shell(command) => {
            crate::shell::start_zsh_with_our_file(context, command, places)?
        }
        Some("fish") => command.insert(1, format!("--init-command=set -p PATH ${DIRECTORY}")),
        _ => {}
    }
    Ok(())
}

/// Undoes [`add_to`]. What an agent starts is not the terminal's own agent, and a user's script
/// that looks for the next program of its name must not find a wrapper.
pub fn remove_from(context: &mut Context) {
    let Some(directory) = context.var(DIRECTORY).map(|value| PathBuf::from(value.as_os_str()))
    else {
        return;
    };
    let others = search_path(context).into_iter().filter(|entry| *entry != directory).collect();
    set_search_path(context, others);
    context.env.retain(|(name, value)| {
        let is_our_function = name.0.starts_with(b"BASH_FUNC_")
            && value.as_os_str().to_string_lossy().contains(DIRECTORY);
        name.0 != DIRECTORY.as_bytes() && !is_our_function
    });
}
