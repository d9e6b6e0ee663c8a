//! The user's own workspace, which holds instructions for every project and the list of recent
//! projects.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_config::Places;
use ttypool_protocol::Result;

use crate::json_file;

const MAX_PROJECTS: usize = 200;

/// A directory in which the agent has worked.
#[derive(Serialize, Deserialize)]
pub struct RecentProject {
    /// The absolute path of the directory.
    pub path: String,
    /// When the agent last started there.
    pub last_seen: Timestamp,
}

#[derive(Default, Serialize, Deserialize)]
struct Index {
    projects: Vec<RecentProject>,
}

pub(crate) fn directory(places: &Places) -> PathBuf {
    places.built_in_agent().join("workspace")
}

fn index(places: &Places) -> PathBuf {
    directory(places).join("projects/index.json")
}

/// Lists the directories in which the agent has worked, the latest first.
pub fn recent_projects(places: &Places) -> Result<Vec<RecentProject>> {
    Ok(json_file::read::<Index>(&index(places))?.unwrap_or_default().projects)
}

pub(crate) fn note_project(places: &Places, directory: &Path) -> Result<()> {
    let path = directory.to_string_lossy().into_owned();
    json_file::update(&index(places), |Index { projects }| {
        projects.retain(|project| project.path != path);
        projects.insert(0, RecentProject { path, last_seen: ttypool_protocol::now() });
        projects.truncate(MAX_PROJECTS);
    })
}
