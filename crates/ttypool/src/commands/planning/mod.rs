//! What the commands on a project have in common.

pub mod board;
mod compare;
pub mod epic;
pub mod guide;
pub mod project;
mod pull_request;
pub mod worktree;

use serde::Serialize;
use ttypool_protocol::ops::{Many, One, Scope};
use ttypool_protocol::{EndpointId, Error, Result};

use crate::arguments::stdin_up_to;
use crate::output::{Outcome, Output};
use crate::table::Table;

const MAX_STDIN_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub struct ProjectFlag {
    /// A project's name or path [default: the one around the current directory]
    #[arg(long, short, value_name = "PROJECT")]
    project: Option<String>,
    /// The machine that the project is on [default: this one]
    #[arg(long, value_name = "ID")]
    endpoint: Option<EndpointId>,
}

impl ProjectFlag {
    pub fn scope(self) -> Scope {
        Scope { endpoint: self.endpoint, ..ttypool_client::scope(self.project) }
    }
}

pub fn one<T: Serialize>(
    out: &Output,
    kind: &str,
    reply: &One<T>,
    for_people: impl FnOnce(&T) -> String,
) -> Outcome {
    warn(out, &reply.warnings);
    out.result(kind, reply, || for_people(&reply.item))
}

/// Prints a list and its warnings. If the list is empty, a person is told `none` in place of a
/// table.
pub fn many<T: Serialize>(
    out: &Output,
    kind: &str,
    reply: &Many<T>,
    none: &str,
    table: impl FnOnce(&[T]) -> Table,
) -> Outcome {
    warn(out, &reply.warnings);
    if reply.items.is_empty() && !out.is_json() {
        out.note(none);
        return Ok(0);
    }
    out.result(kind, reply, || table(&reply.items).render_to_fit(out))
}

pub fn warn(out: &Output, warnings: &[String]) {
    warnings.iter().for_each(|warning| out.note(format!("warning: {warning}")));
}

/// Returns the text of an option, or standard input if that is `-`.
fn text_or_stdin(given: Option<String>) -> Result<Option<String>> {
    given.map(|text| if text == "-" { read_stdin() } else { Ok(text) }).transpose()
}

fn read_stdin() -> Result<String> {
    let bytes = stdin_up_to(MAX_STDIN_BYTES)?;
    if bytes.len() > MAX_STDIN_BYTES {
        return Err(Error::usage("the text is larger than 1 MiB"));
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        Error::usage(format!("the text is not UTF-8: {error}")).hint("save it as UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
