//! This crate writes the files through which agents and shells work with the pool: the wrappers on
//! `PATH`, hooks for one launch, shell marks, and entries in an agent's own settings.

#![warn(missing_docs)]

pub mod inject;
pub mod jsonc;
mod presence;
pub mod program;
mod server;
pub mod settings;
pub mod shell;
pub mod shim;
mod toml;
pub mod undo_notes;
pub mod wrapper;

use std::path::Path;

use ttypool_config::{PRIVATE, Places};
use ttypool_protocol::{Error, Result};
use ttypool_status::Agents;

/// Returns the bundled agents and the user's own, and an error for each of the user's files that is
/// wrong.
pub fn load_agents(places: &Places) -> (Agents, Vec<Error>) {
    let mut agents = Agents::bundled();
    let folders = std::fs::read_dir(places.agents()).into_iter().flatten().flatten();
    let add = |folder: std::fs::DirEntry| {
        let path = folder.path().join("agent.toml");
        let name = folder.file_name().to_string_lossy().into_owned();
        if !folder.path().is_dir() {
            return None;
        }
        let text = ttypool_config::read_text(&path).transpose()?;
        text.and_then(|text| agents.add(&name, &text, &path)).err()
    };
    let problems = folders.filter_map(add).collect();
    (agents, problems)
}

/// Returns whether the file had to be written.
fn ensure_file(path: &Path, text: &str) -> Result<bool> {
    if std::fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(false);
    }
    ttypool_config::write(path, text.as_bytes(), PRIVATE).map(|()| true)
}
