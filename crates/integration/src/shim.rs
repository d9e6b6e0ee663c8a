//! What makes a terminal's programs take this binary for tmux.

use std::path::{Path, PathBuf};

use ttypool_config::Places;
use ttypool_os::files;
use ttypool_protocol::launch::{CLI_BIN, Context};
use ttypool_protocol::{Bytes, Error, Result};

use crate::wrapper::{search_path, set_search_path};

/// When ttypool is started under this name, it acts as the shim.
pub const NAME: &str = "tmux";
/// A lead seems to be in a tmux server and a session of this name.
pub const LEAD_SERVER_NAME: &str = "ttypool";
const DIRECTORY: &str = "TTYPOOL_TMUX_SHIM";
/// This variable carries a teammate's socket and pane from its request to its start.
const PANE_OF_TEAMMATE: &str = "TTYPOOL_TMUX_SEAT";
const CLAUDE_TEAMS: &str = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS";

/// Returns the path that stands for a server in `TMUX`. Nothing listens there, so the real tmux
/// cannot act on a team.
pub fn socket(places: &Places, server: &str) -> String {
    format!("{}/tmux/{server}", places.run().display()).replace(',', "_")
}

fn text<'a>(context: &'a Context, name: &str) -> Option<&'a str> {
    context.var(name)?.as_os_str().to_str().filter(|value| !value.is_empty())
}

/// Returns the socket that the `TMUX` variable of `context` names, if it is set.
pub fn socket_in(context: &Context) -> Option<String> {
    text(context, "TMUX")?.split(',').next().map(str::to_owned)
}

/// Notes in `context` which pane a new teammate is, for [`prepare`] to read.
pub fn set_teammate_pane(context: &mut Context, socket: &str, pane: u32) {
    context.set_var(PANE_OF_TEAMMATE, format!("{pane} {socket}").as_str());
}

/// Moves the shim to the head of `PATH`, since start-up files may have put the real tmux ahead of
/// it.
pub fn put_first(context: &mut Context) {
    if let Some(directory) = text(context, DIRECTORY).map(PathBuf::from) {
        let others = search_path(context).into_iter().filter(|entry| *entry != directory);
        set_search_path(context, [directory.clone()].into_iter().chain(others).collect());
    }
}

/// Whether this process's terminal has the shim.
pub fn is_present() -> bool {
    std::env::var_os(DIRECTORY).is_some()
}

/// Returns the directory for `PATH` in which `tmux` is a link to ttypool.
pub fn directory(places: &Places) -> PathBuf {
    places.wrappers().join(".teams")
}

/// Gives a new terminal the shim or, with teams off, takes out what its caller had of it.
pub fn prepare(context: &mut Context, places: &Places, is_on: bool) -> Result<()> {
    let own_pane = text(context, PANE_OF_TEAMMATE)
        .and_then(|own_pane| own_pane.split_once(' '))
        .map(|(pane, socket)| (pane.to_owned(), socket.to_owned()));
    if let Some(inherited) = text(context, DIRECTORY).map(PathBuf::from) {
        set_search_path(
            context,
            search_path(context).into_iter().filter(|entry| *entry != inherited).collect(),
        );
        context.env.retain(|(name, _)| {
            ![DIRECTORY, PANE_OF_TEAMMATE, CLAUDE_TEAMS].iter().any(|own| own.as_bytes() == name.0)
        });
    }
    if !is_on && own_pane.is_none() {
        return Ok(());
    }
    let directory = directory(places);
    let binary = context.var(CLI_BIN).map(Bytes::as_os_str).unwrap_or_default();
    std::fs::create_dir_all(&directory)
        .and_then(|()| files::point_link(&directory.join(NAME), Path::new(binary)))
        .map_err(|error| {
            Error::failed(format_args!("link tmux in {}", directory.display()), error)
        })?;
    let (pane, socket) =
        own_pane.unwrap_or_else(|| ("0".to_owned(), socket(places, LEAD_SERVER_NAME)));
    context.set_var("TMUX", format!("{socket},{},0", std::process::id()).as_str());
    context.set_var("TMUX_PANE", format!("%{pane}").as_str());
    context.set_var(CLAUDE_TEAMS, "1");
    context.set_var(DIRECTORY, directory.into_os_string());
    put_first(context);
    Ok(())
}
