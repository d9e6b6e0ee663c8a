//! `STATE/state.json`: every project's epics, for others to read.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{EpicId, Result};

use crate::epics::EpicFile;
use crate::{Project, files};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot<'a> {
    version: u32,
    updated_at: Timestamp,
    projects: Vec<Plan<'a>>,
}

#[derive(Serialize)]
struct Plan<'a> {
    name: &'a str,
    path: String,
    epics: Vec<Entry<'a>>,
    problems: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    id: &'a str,
    title: &'a str,
    status: Lane,
    owner: Option<&'a str>,
    body: &'a str,
    created_at: Option<Timestamp>,
    after: &'a [EpicId],
    check: Option<&'a str>,
    summary: Option<&'a str>,
    branch: Option<&'a str>,
}

fn entry(epic: &Epic) -> Entry<'_> {
    Entry {
        id: &epic.id,
        title: &epic.title,
        status: epic.status,
        owner: epic.owner.as_deref(),
        body: &epic.body,
        created_at: epic.created_at,
        after: &epic.after,
        check: epic.check.as_deref(),
        summary: epic.summary.as_deref(),
        branch: epic.branch.as_deref(),
    }
}

/// Replaces the snapshot at `path`. A plan that could not be read is listed with its error as its
/// one problem.
pub fn write<'a>(
    path: &Path,
    plans: impl Iterator<Item = (&'a Project, Result<&'a EpicFile>)>,
) -> Result<()> {
    let plan = |(project, epic_file): (&'a Project, Result<&'a EpicFile>)| Plan {
        name: &project.name,
        path: files::text_of(&project.root),
        epics: epic_file.iter().flat_map(|epic_file| epic_file.epics()).map(entry).collect(),
        problems: epic_file.map_or_else(|error| vec![error.message], EpicFile::problems),
    };
    let projects = plans.map(plan).collect();
    files::write_json(
        path,
        &Snapshot { version: 1, updated_at: ttypool_protocol::now(), projects },
        0o400,
    )
}
