//! Installing Node and the agents from npm and PyPI, into a directory of our own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{isolation, xtask_dir};
use crate::{Result, output};

/// Their install scripts put the native binary in place. OpenCode's also runs it.
const NATIVE_AGENTS: [&str; 3] = ["@anthropic-ai/claude-code", "bun", "opencode-ai"];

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
        self.update_from_npm()?;
        let python: BTreeMap<String, String> =
            serde_json::from_str(include_str!("../../live/python.json"))?;
        // The other agents can be run with an older Python.
        for (program, pinned) in &python {
            self.update_from_pypi(program, pinned).unwrap_or_else(|error| eprintln!("{error}"));
        }
        Ok(())
    }

    /// Each has an environment of its own, since they pin different versions of the same libraries.
    fn update_from_pypi(&self, program: &str, pinned: &str) -> Result<()> {
        let package = pinned.split_once("==").map_or(pinned, |(package, _)| package);
        let venv = self.dir.join("python").join(package);
        let stamp = venv.join("installed.txt");
        if self.latest || !fs::read_to_string(&stamp).is_ok_and(|installed| installed == pinned) {
            let wanted = if self.latest { package } else { pinned };
            eprintln!("installing into {}: {wanted}", venv.display());
            let explain = |error| format!("{error}{package} needs `python3` to be 3.12 or 3.13");
            output(Command::new("python3").args(["-m", "venv"]).arg(&venv)).map_err(explain)?;
            // A wheel runs no code as it is installed.
            let install = ["install", "--upgrade", "--only-binary=:all:", wanted];
            output(Command::new(venv.join("bin/pip")).args(install)).map_err(explain)?;
            fs::write(stamp, wanted)?;
        }
        let link = self.programs().join(program);
        if !link.is_symlink() {
            std::os::unix::fs::symlink(venv.join("bin").join(program), link)?;
        }
        Ok(())
    }

    fn update_from_npm(&self) -> Result<()> {
        let (manifest, stamp) = (self.manifest()?, self.dir.join("installed.json"));
        if fs::read_to_string(&stamp).is_ok_and(|installed| installed == manifest) {
            return Ok(());
        }
        eprintln!("installing into {}: {manifest}", self.dir.display());
        fs::write(&stamp, "")?;
        fs::write(self.dir.join("package.json"), &manifest)?;
        // Bun's install script moves its binary out of this package, and so cannot run twice.
        let bun = self.dir.join("node_modules/@oven");
        if bun.exists() {
            fs::remove_dir_all(bun)?;
        }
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
