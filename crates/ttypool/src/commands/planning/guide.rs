//! Listing and editing skills, agents and instructions, and mirroring them.

use ttypool_client::Client;
use ttypool_protocol::ops::{EditGuide, ImportSkill, ListGuides, Scope, SyncProject};
use ttypool_protocol::plan::{Guide, GuideKind};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error};

use super::{ProjectFlag, many, one, read_stdin, warn};
use crate::output::{Outcome, Output, Tint, lines};
use crate::table::Table;

#[derive(clap::Args)]
pub struct Args {
    /// Open this one in your editor; one that is missing is made
    #[arg(long, value_name = "NAME")]
    edit: Option<String>,
    /// Take its new text from standard input, in place of the editor
    #[arg(long, requires = "edit")]
    stdin: bool,
    #[command(flatten)]
    place: ProjectFlag,
}

impl Args {
    pub fn run(self, kind: GuideKind, out: &Output) -> Outcome {
        match self.edit {
            Some(name) => edit(kind, name, self.stdin, self.place.scope(), out),
            None => list(kind, self.place.scope(), out),
        }
    }
}

pub fn list(kind: GuideKind, scope: Scope, out: &Output) -> Outcome {
    let listed = Client::from_env()?.call(ListGuides { scope, kind: Some(kind) })?;
    let table = |guides: &[Guide]| {
        let mut table = Table::default();
        table.heading(["NAME", "DESCRIPTION"]);
        guides.iter().for_each(|guide| {
            table.push([&guide.name, &guide.description].map(|cell| (cell, Tint::Plain)))
        });
        table
    };
    many(out, &format!("{}_list", kind.name()), &listed, "the project has none", table)
}

pub fn edit(
    kind: GuideKind,
    name: String,
    from_stdin: bool,
    scope: Scope,
    out: &Output,
) -> Outcome {
    if scope.endpoint.as_ref().is_some_and(|id| id != LOCAL) && !from_stdin {
        return Err(Error::usage("your editor cannot open a file of another machine")
            .hint("give the text with --stdin, or edit it from the board")
            .into());
    }
    let client = Client::from_env()?;
    let text = from_stdin.then(read_stdin).transpose()?;
    let mut edited =
        client.call(EditGuide { scope: scope.clone(), kind, name: name.clone(), text })?;
    if !from_stdin {
        let [program, arguments @ ..] = ttypool_client::editor(&edited.item.path);
        let ran = std::process::Command::new(program).args(arguments).status();
        match ran.map_err(|error| Error::failed("start the editor", error))? {
            status if status.success() => {
                edited = client.call(EditGuide { scope: scope.clone(), kind, name, text: None })?
            }
            status => {
                return Err(Error::failed("edit it", format!("the editor ended with {status}"))
                    .hint("set EDITOR, or use --stdin")
                    .into());
            }
        }
    }
    if kind != GuideKind::Instructions {
        warn(out, &client.call(SyncProject { scope })?.clashes);
    }
    out.result(kind.name(), &edited, || lines([&edited.item.path]))
}

pub fn import(path: String, name: Option<String>, scope: Scope, out: &Output) -> Outcome {
    let client = Client::from_env()?;
    let mut imported = client.call(ImportSkill { scope: scope.clone(), path, name })?;
    imported.warnings = client.call(SyncProject { scope })?.clashes;
    one(out, "skill", &imported, |skill| lines([&skill.path]))
}

pub fn sync(scope: Scope, out: &Output) -> Outcome {
    let synced = Client::from_env()?.call(SyncProject { scope })?;
    let report = [("wrote  ", &synced.written), ("removed", &synced.removed)];
    let report = report
        .iter()
        .flat_map(|(verb, paths)| paths.iter().map(move |path| format!("{verb} {path}")));
    out.result("project_synced", &synced, || lines(report))?;
    synced.clashes.iter().for_each(|clash| out.note(format!("left alone: {clash}")));
    Ok(if synced.clashes.is_empty() { 0 } else { Code::Conflict.exit_code() })
}
