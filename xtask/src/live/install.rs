//! Installing Node and the agents from npm, into a directory of our own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{isolation, xtask_dir};
use crate::{Result, output};

/// Their install scripts put the native binary in place. OpenCode's also runs it.
const NATIVE_AGENTS: [&str; 2] = ["@anthropic-ai/claude-code", "opencode-ai"];

pub struct Install {
    dir: PathBuf,
    latest: bool,
}

impl Install {
    pub fn locate(latest: bool) -> Result<Self> {
        let root = std::env::var_os("TTYPOOL_LIVE_DIR")
            .map_or_else(|| xtask_dir().with_file_name("target/live"), PathBuf::from);
        let dir = std::path::absolute(root)?.join(if latest { "latest" } else { "pinned" });
        Ok(Self { dir, latest })
    }

    pub fn programs(&self) -> PathBuf {
        self.dir.join("node_modules/.bin")
    }

    /// Does nothing if the wanted versions are there.
    pub fn update(&self) -> Result<()> {
        Command::new("npm").arg("--version").output().map_err(|error| {
            format!("cannot run npm, which installs the agents: {error}; install Node.js and npm")
        })?;
        fs::create_dir_all(&self.dir).map_err(|error| {
            format!("cannot create {}: {error}; set TTYPOOL_LIVE_DIR", self.dir.display())
        })?;
        let lock = File::create(self.dir.join("lock"))?;
        lock.lock()?;
        let (manifest, stamp) = (self.manifest()?, self.dir.join("installed.json"));
        if fs::read_to_string(&stamp).is_ok_and(|installed| installed == manifest) {
            return Ok(());
        }
        eprintln!("installing into {}: {manifest}", self.dir.display());
        fs::write(&stamp, "")?;
        fs::write(self.dir.join("package.json"), &manifest)?;
        let npm = |args: &[&str]| output(Command::new("npm").args(args).current_dir(&self.dir));
        npm(&["install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"])?;
        npm(&["rebuild", "node"])?;
        let home = tempfile::tempdir()?;
        output(
            (isolation::command("npm").arg("rebuild").args(NATIVE_AGENTS).current_dir(&self.dir))
                .env_clear()
                .env("HOME", home.path())
                .env("PATH", std::env::var_os("PATH").unwrap_or_default()),
        )?;
        Ok(fs::write(stamp, manifest)?)
    }

    fn manifest(&self) -> Result<String> {
        let mut manifest: Value = serde_json::from_str(include_str!("../../live/package.json"))?;
        let packages = manifest["dependencies"].as_object_mut().into_iter().flatten();
        for (package, version) in packages.filter(|(name, _)| self.latest && *name != "node") {
            *version =
                output(Command::new("npm").args(["view", package, "version"]))?.trim().into();
        }
        manifest.sort_all_objects();
        Ok(serde_json::to_string_pretty(&manifest)?)
    }
}
