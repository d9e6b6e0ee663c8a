//! `ttypool skill`.

use std::path::PathBuf;

use serde_json::json;
use ttypool_protocol::Error;

use crate::output::{Outcome, Output, lines};
use crate::skills::{self, SKILLS};

/// Teach coding agents to use the pool
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool skill install")]
pub enum Command {
    /// Put the bundled skills in .claude/skills, and link to them from .agents/skills
    #[command(after_help = "\
Examples:
  ttypool skill install --project ../shop
  ttypool skill install ttypool-session --user")]
    Install {
        /// The skill to install [default: both]
        #[arg(value_parser = SKILLS.map(|skill| skill.name))]
        name: Option<String>,
        /// The project to install it in
        #[arg(long, value_name = "DIR", default_value = ".")]
        project: PathBuf,
        /// Install it in your home directory, for every project
        #[arg(long, conflicts_with = "project")]
        user: bool,
        /// Overwrite a copy that differs
        #[arg(long)]
        force: bool,
    },
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let Self::Install { name, project, user, force } = self;
        let root = if user { skills::home()? } else { project };
        let root = root.canonicalize().map_err(|error| {
            Error::usage(format!("cannot install in {}: {error}", root.display()))
                .hint("name a directory that exists")
        })?;
        let chosen =
            SKILLS.iter().filter(|skill| name.as_ref().is_none_or(|name| name == skill.name));
        let copies: Vec<_> = chosen.map(|skill| skill.under(&root)).collect();
        copies.iter().try_for_each(|copy| copy.check_way_is_clear(force))?;
        let (mut items, mut report) = (Vec::new(), Vec::new());
        for copy in &copies {
            copy.install()?;
            let (path, link) = (copy.directory.to_string_lossy(), copy.link.to_string_lossy());
            report.extend([format!("installed {path}"), format!("linked    {link}")]);
            items.push(json!({"name": copy.skill.name, "path": path, "link": link}));
        }
        let mut fields = items.first().cloned().unwrap_or_default();
        fields["items"] = items.into();
        out.result("skill_installed", fields, || lines(report))
    }
}
