//! One agent's temporary home, project, pool and environment.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::Setup;
use super::recipe::Recipe;
use crate::{Result, output};

/// Dropping it stops the pool and deletes the files.
pub struct Sandbox {
    pub root: TempDir,
    pub project: PathBuf,
    environment: Vec<(String, OsString)>,
}

impl Sandbox {
    pub fn new(setup: &Setup, agent: &str, model_url: &str) -> Result<Self> {
        let root = tempfile::Builder::new().prefix("ttypool-live-").tempdir()?;
        // Agents trust a folder by its real path.
        let real_root = root.path().canonicalize()?;
        let [home, project, pool, bin, tmp] =
            ["home", "home/project", "pool", "bin", "tmp"].map(|name| real_root.join(name));
        for dir in [&project, &bin, &tmp] {
            fs::create_dir_all(dir)?;
        }
        // A copy, so that a build meanwhile does not change the binary under a running pool.
        fs::copy(&setup.ttypool, bin.join("ttypool"))?;

        let system = ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from);
        let path = std::env::join_paths([&bin].into_iter().chain(&setup.programs).chain(&system))?;
        let common = [
            // With none, notifications would go to the desktop of whoever runs this.
            ("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/bus", tmp.display()).into()),
            ("HOME", home.into()),
            ("PATH", path),
            ("TMPDIR", tmp.into()),
            ("TTYPOOL_HOME", pool.into()),
            ("LANG", "C.UTF-8".into()),
            ("SHELL", "/bin/bash".into()),
            ("TERM", "xterm-256color".into()),
        ];
        let environment = Vec::from(common.map(|(name, value)| (name.to_owned(), value)));
        let mut sandbox = Self { root, project, environment };
        sandbox.add_agent(agent, model_url)?;
        output(sandbox.command("git").args(["init", "--quiet", "--initial-branch=main"]))?;
        Ok(sandbox)
    }

    /// Adds the files and the variables of that agent's recipe.
    pub fn add_agent(&mut self, agent: &str, model_url: &str) -> Result<()> {
        let recipe = Recipe::new(agent, model_url, &self.project);
        recipe.furnish(&self.root.path().join("home"))?;
        let variables = recipe.environment()?.into_iter();
        self.environment.extend(variables.map(|(name, value)| (name, value.into())));
        Ok(())
    }

    /// Runs in the project, with nothing of our own environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().envs(self.environment.iter().cloned());
        command
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if let Err(error) =
            output(self.command("ttypool").args(["daemon", "stop", "--kill-terminals"]))
        {
            eprintln!("warning: the sandbox's pool may still run: {error}");
        }
    }
}
