//! `STATE/state.json`: every project's epics, for others to read.

use std::path::Path;

use serde_json::{Value, json};
use ttypool_protocol::Result;
use ttypool_protocol::plan::Epic;

use crate::epics::Book;
use crate::{Project, files};

fn epic(epic: &Epic) -> Value {
    json!({
        "id": epic.id, "title": epic.title, "status": epic.status, "owner": epic.owner,
        "body": epic.body, "createdAt": epic.created_at, "after": epic.after, "check": epic.check,
        "summary": epic.summary, "branch": epic.branch,
    })
}

pub fn write<'a>(
    path: &Path,
    plans: impl Iterator<Item = (&'a Project, Result<&'a Book>)>,
) -> Result<()> {
    let project = |(project, book): (&Project, Result<&Book>)| {
        let epics: Vec<_> = book.iter().flat_map(|book| book.epics()).map(epic).collect();
        let problems = book.map_or_else(|error| vec![error.message], Book::problems);
        json!({"name": project.name, "path": files::text_of(&project.root), "epics": epics, "problems": problems})
    };
    let projects: Vec<_> = plans.map(project).collect();
    let snapshot =
        json!({"version": 1, "updatedAt": ttypool_protocol::now(), "projects": projects});
    files::write_json(path, &snapshot, 0o400)
}
