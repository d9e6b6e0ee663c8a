//! `ttypool epic compare`.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use ttypool_client::Client;
use ttypool_protocol::ops::{DiffWorktree, Many, One, Scope, ShowEpic};
use ttypool_protocol::plan::TryItem;
use ttypool_protocol::pull_request::PullRequest;
use ttypool_protocol::review::{ChangedFile, changes_in_words};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error};

use super::many;
use crate::output::{Outcome, Output, Tint};
use crate::table::Table;

/// A longer text would push the next try off the screen.
const MAX_CELL_CHARS: usize = 40;

#[derive(Serialize)]
struct Compared {
    #[serde(flatten)]
    item: TryItem,
    files: Vec<ChangedFile>,
}

pub fn run(client: &Client, scope: Scope, id: String, out: &Output) -> Outcome {
    let One { item, .. } = client.call(ShowEpic { scope: scope.clone(), id })?;
    if item.tries.is_empty() {
        let id = &item.epic.id;
        return Err(Error::new(Code::NotFound, format!("{id} has no tries"))
            .hint(format!("`ttypool epic run {id} --try claude-code,codex` starts some"))
            .into());
    }
    let mut compared = Many { items: Vec::new(), warnings: Vec::new() };
    for item in item.tries {
        let diff = client.call(DiffWorktree {
            scope: scope.clone(),
            name: item.worktree.clone(),
            stat: true,
        });
        // A try that is queued has no worktree yet.
        let problem = diff.as_ref().err().filter(|error| error.code != Code::NotFound);
        compared.warnings.extend(problem.map(Error::with_next_step));
        compared
            .items
            .push(Compared { item, files: diff.map(|diff| diff.files).unwrap_or_default() });
    }
    let code = many(out, "epic_tries", &compared, "", table)?;
    let first = compared.items.first().filter(|_| !out.is_json());
    first.inspect(|own| {
        out.note(format!("`ttypool worktree land {}` lands the first", own.item.worktree))
    });
    Ok(code)
}

/// Makes a column for each try, and a row for each file.
fn table(tries: &[Compared]) -> Table {
    let mut table = Table::default();
    let mut row = |label: &str, cells: Vec<String>| {
        let cells = cells.iter().map(|cell| (brief(cell, MAX_CELL_CHARS), Tint::Plain));
        table.push([(label.to_owned(), Tint::Dim)].into_iter().chain(cells));
    };
    let each = |cell: fn(&Compared) -> String| tries.iter().map(cell).collect();
    row("try", each(|own| own.item.name.clone()));
    row("now", each(|own| own.item.activity.clone()));
    row(
        "check",
        each(|own| {
            own.item
                .has_passed_check
                .map_or("-", |has| if has { "passed" } else { "failed" })
                .to_owned()
        }),
    );
    if tries.iter().any(|own| own.item.pull_request.is_some()) {
        row(
            "pull request",
            each(|own| {
                own.item.pull_request.as_ref().map_or("-".to_owned(), PullRequest::in_words)
            }),
        );
    }
    row("summary", each(|own| own.item.summary.clone().unwrap_or("-".to_owned())));
    row("changes", each(|own| changes_in_words(&own.files)));
    let counts = |own: &Compared| -> HashMap<_, _> {
        own.files
            .iter()
            .map(|file| (file.path.clone(), format!("+{} -{}", file.added, file.removed)))
            .collect()
    };
    let counts = Vec::from_iter(tries.iter().map(counts));
    for path in counts.iter().flat_map(HashMap::keys).collect::<BTreeSet<_>>() {
        row(
            &format!("  {path}"),
            counts.iter().map(|own| own.get(path).map_or("-", String::as_str).to_owned()).collect(),
        );
    }
    table
}
