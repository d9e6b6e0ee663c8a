//! What the commands on a project have in common.

pub mod board;
pub mod epic;
pub mod guide;
pub mod project;
pub mod worktree;

use std::io::Read;

use serde::Serialize;
use ttypool_protocol::ops::{Many, One, Scope};
use ttypool_protocol::{Error, Result};

use crate::output::{Outcome, Output};
use crate::table::Table;

const MAX_STDIN_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Place {
    /// A project's name or path [default: the one around the current directory]
    #[arg(long, short, value_name = "PROJECT")]
    project: Option<String>,
}

impl Place {
    pub fn scope(self) -> Scope {
        ttypool_client::scope(self.project)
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

/// `none` is said in place of an empty table.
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
    out.result(kind, reply, || fitted(&table(&reply.items), out))
}

fn fitted(table: &Table, out: &Output) -> String {
    table.render_within(out, ttypool_os::tty::window_size().map(|size| size.cols.into()))
}

fn warn(out: &Output, warnings: &[String]) {
    warnings.iter().for_each(|warning| out.note(format!("warning: {warning}")));
}

fn age(at: jiff::Timestamp) -> String {
    ttypool_config::duration::format_roughly(
        ttypool_protocol::now().duration_since(at).try_into().unwrap_or_default(),
    )
}

fn read_stdin() -> Result<String> {
    let mut text = String::new();
    match std::io::stdin().take(MAX_STDIN_BYTES + 1).read_to_string(&mut text) {
        Ok(length) if length as u64 <= MAX_STDIN_BYTES => {
            Ok(text.trim_start_matches('\u{feff}').to_owned())
        }
        Ok(_) => Err(Error::usage("the text is larger than 1 MiB")),
        Err(error) => Err(Error::usage(format!("cannot read standard input: {error}"))
            .hint("give UTF-8 text of up to 1 MiB")),
    }
}
