//! `ttypool skill`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;
use ttypool_protocol::{Code, Error, Result};

use crate::output::{Outcome, Output, lines};

const NAME: &str = "ttypool-terminal";
const FILES: [(&str, &str); 3] = [
    ("SKILL.md", include_str!("../../skill/SKILL.md")),
    ("references/commands.md", include_str!("../../skill/references/commands.md")),
    ("references/interactive.md", include_str!("../../skill/references/interactive.md")),
];

/// Teach coding agents to use the pool
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool skill install")]
pub enum Command {
    /// Put a bundled skill in .claude/skills, and link to it from .agents/skills
    #[command(after_help = "\
Examples:
  ttypool skill install --project ../shop
  ttypool skill install --user")]
    Install {
        /// The skill to install
        #[arg(default_value = NAME, value_parser = [NAME])]
        name: String,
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
        let home =
            || std::env::home_dir().ok_or_else(|| Error::usage("there is no home directory"));
        let root = if user { home()? } else { project };
        let root = root.canonicalize().map_err(|error| {
            Error::usage(format!("cannot install in {}: {error}", root.display()))
                .hint("name a directory that exists")
        })?;
        let directory = root.join(".claude/skills").join(&name);
        let link = root.join(".agents/skills").join(&name);
        check_way_is_clear(&directory, &link, force)?;
        install(&directory, &link)
            .map_err(|error| Error::failed(format_args!("install in {}", root.display()), error))?;
        let (path, link) = (directory.to_string_lossy(), link.to_string_lossy());
        out.result("skill_installed", json!({"name": name, "path": path, "link": link}), || {
            lines([format!("installed {path}"), format!("linked    {link}")])
        })
    }
}

fn leads_to(link: &Path, directory: &Path) -> bool {
    link.canonicalize().is_ok_and(|end| directory.canonicalize().is_ok_and(|real| real == end))
}

fn check_way_is_clear(directory: &Path, link: &Path, force: bool) -> Result<()> {
    let in_the_way = |path: &Path, hint: &str| {
        let message = format!("{} exists, and is not what this ttypool installs", path.display());
        Err(Error::new(Code::Conflict, message).hint(hint))
    };
    for (name, text) in FILES {
        let path = directory.join(name);
        // A checkout may have changed the line endings.
        if !force && fs::read_to_string(&path).is_ok_and(|old| !old.lines().eq(text.lines())) {
            return in_the_way(&path, "--force overwrites it");
        }
    }
    if link.exists() && !leads_to(link, directory) {
        return in_the_way(link, "move it away first");
    }
    Ok(())
}

fn install(directory: &Path, link: &Path) -> io::Result<()> {
    for (name, text) in FILES {
        let path = directory.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, text)?;
    }
    link.parent().map(fs::create_dir_all).transpose()?;
    // A relative link survives a clone. It cannot work if `.agents` is itself a link elsewhere.
    for target in [&Path::new("../../.claude/skills").join(NAME), directory] {
        if !leads_to(link, directory) {
            ttypool_os::files::point_link(link, target)?;
        }
    }
    Ok(())
}
