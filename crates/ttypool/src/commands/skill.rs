//! `ttypool skill`.

use std::path::PathBuf;

use serde_json::json;
use ttypool_config::Places;
use ttypool_plan::projects::Projects;
use ttypool_protocol::Error;
use ttypool_protocol::plan::GuideKind;

use super::planning::{ProjectFlag, guide};
use crate::output::{Outcome, Output, lines};
use crate::skills::{self, SKILLS};

/// Manage a project's skills, and teach coding agents to use the pool
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool skill install")]
pub enum Command {
    /// List the skills in .ttypool/skills
    #[command(after_help = "Example:\n  ttypool skill list --project shop")]
    List(ProjectFlag),
    /// Copy a skill's folder into .ttypool/skills, and mirror it
    #[command(after_help = "Example:\n  ttypool skill import ~/skills/release-notes")]
    Import {
        /// A folder that has a SKILL.md
        #[arg(value_name = "DIR")]
        path: String,
        /// The skill's name in the project [default: the folder's]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        place: ProjectFlag,
    },
    /// Open a skill in your editor, and then mirror it. One that is missing is made
    #[command(after_help = "Example:\n  ttypool skill edit release-notes")]
    Edit {
        /// The skill's name
        name: String,
        /// Take its new text from standard input, in place of the editor
        #[arg(long)]
        stdin: bool,
        #[command(flatten)]
        place: ProjectFlag,
    },
    /// Put the bundled skills in .claude/skills, and link to them from .agents/skills
    #[command(after_help = "\
Examples:
  ttypool skill install --project ../shop
  ttypool skill install ttypool-session --user")]
    Install {
        /// The skill to install [default: both]
        #[arg(value_parser = SKILLS.map(|skill| skill.name))]
        name: Option<String>,
        /// The directory to install it in, or a project's name
        #[arg(long, value_name = "PROJECT", default_value = ".")]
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
        match self {
            Self::List(place) => guide::list(GuideKind::Skill, place.scope(), out),
            Self::Import { path, name, place } => guide::import(path, name, place.scope(), out),
            Self::Edit { name, stdin, place } => {
                guide::edit(GuideKind::Skill, name, stdin, place.scope(), out)
            }
            Self::Install { name, user: true, force, .. } => {
                install(name, skills::home()?, force, out)
            }
            Self::Install { name, project, force, .. } => {
                let named = Projects::read(&Places::from_env()?)?.named(&project.to_string_lossy());
                install(name, named.map_or(project, |named| named.root), force, out)
            }
        }
    }
}

fn install(name: Option<String>, root: PathBuf, force: bool, out: &Output) -> Outcome {
    let root = root.canonicalize().map_err(|error| {
        Error::usage(format!("cannot install in {}: {error}", root.display()))
            .hint("name a directory that exists")
    })?;
    let chosen = SKILLS.iter().filter(|skill| name.as_ref().is_none_or(|name| name == skill.name));
    let copies: Vec<_> = chosen.map(|skill| skill.under(&root)).collect();
    copies.iter().try_for_each(|copy| copy.check_way_is_clear(force))?;
    let mut items = Vec::new();
    let mut report = Vec::new();
    for copy in &copies {
        copy.install(force)?;
        let path = copy.directory.to_string_lossy();
        let link = copy.link.to_string_lossy();
        report.extend([format!("installed {path}"), format!("linked    {link}")]);
        items.push(json!({"name": copy.skill.name, "path": path, "link": link}));
    }
    let mut fields = items.first().cloned().unwrap_or_default();
    fields["items"] = items.into();
    out.result("skill_installed", fields, || lines(report))
}
