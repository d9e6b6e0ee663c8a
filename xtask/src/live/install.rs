//! Installing Node and the agents from npm and PyPI, into directories of our own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{isolation, xtask_dir};
use crate::{Result, output};

const NPM_PINS: &str = include_str!("../../live/package.json");
/// It has each agent's program, with its package and version.
const PYPI_PINS: &str = include_str!("../../live/python.json");
const NPM_PACKAGES: [(&str, &str); 12] = [
    ("claude", "@anthropic-ai/claude-code"),
    ("cline", "cline"),
    ("codex", "@openai/codex"),
    ("copilot", "@github/copilot"),
    ("gemini", "@google/gemini-cli"),
    ("grok", "@xai-official/grok"),
    ("kilo", "@kilocode/cli"),
    ("kimi", "@moonshot-ai/kimi-code"),
    ("omp", "@oh-my-pi/pi-coding-agent"),
    ("opencode", "opencode-ai"),
    ("pi", "@earendil-works/pi-coding-agent"),
    ("qwen", "@qwen-code/qwen-code"),
];
/// It is older than any release that is tried, and some of those fail on the pinned one.
const OLDER_NODE: &str = "24.11.0";
/// Their install scripts put the native binary in place. OpenCode's also runs it.
const NATIVE_AGENTS: [&str; 3] = ["@anthropic-ai/claude-code", "bun", "opencode-ai"];

/// Where an agent comes from.
pub struct Package {
    pub agent: String,
    pub name: String,
    pub pinned: String,
    pub is_on_pypi: bool,
}

impl Package {
    pub fn of(agent: &str) -> Result<Self> {
        let (npm, pypi): (Value, Value) =
            (serde_json::from_str(NPM_PINS)?, serde_json::from_str(PYPI_PINS)?);
        let from_pypi = pypi[agent].as_str().and_then(|pin| pin.split_once("=="));
        let from_npm = || {
            let (_, name) = NPM_PACKAGES.iter().find(|(own, _)| *own == agent)?;
            Some((*name, npm["dependencies"][name].as_str()?))
        };
        let (name, pinned) =
            from_pypi.or_else(from_npm).ok_or(format!("{agent} has no package; name another"))?;
        let is_on_pypi = from_pypi.is_some();
        Ok(Self { agent: agent.into(), name: name.into(), pinned: pinned.into(), is_on_pypi })
    }

    /// Returns when each release that the registry still has came out.
    pub fn release_times(&self) -> Result<BTreeMap<String, Timestamp>> {
        let timed =
            |version: &str, time: &Value| Some((version.into(), time.as_str()?.parse().ok()?));
        if self.is_on_pypi {
            let url = format!("https://pypi.org/pypi/{}/json", self.name);
            let listed: Value =
                serde_json::from_str(&output(Command::new("curl").args(["-fsSL", &url]))?)?;
            let releases = listed["releases"].as_object().into_iter().flatten();
            let first_upload = |(version, files): (&String, &Value)| {
                timed(version, &files[0]["upload_time_iso_8601"])
            };
            return Ok(releases.filter_map(first_upload).collect());
        }
        let view = ["view", "--json", &self.name, "time", "versions"];
        let listed: Value = serde_json::from_str(&output(Command::new("npm").args(view))?)?;
        let versions =
            listed["versions"].as_array().into_iter().flatten().filter_map(Value::as_str);
        Ok(versions.filter_map(|version| timed(version, &listed["time"][version])).collect())
    }
}

/// It holds the installs, and the recordings of `--versions`.
pub fn root() -> Result<PathBuf> {
    let root = std::env::var_os("TTYPOOL_LIVE_DIR")
        .map_or_else(|| xtask_dir().with_file_name("target/live"), PathBuf::from);
    Ok(std::path::absolute(root)?)
}

pub struct Install {
    dir: PathBuf,
    /// The text of its `package.json`.
    npm: Option<String>,
    /// It has the shape of [`PYPI_PINS`].
    pypi: BTreeMap<String, String>,
    /// The package and its version, if this is one release.
    release: Option<(Package, String)>,
}

impl Install {
    pub fn pinned() -> Result<Self> {
        let (npm, pypi) = (Some(NPM_PINS.to_owned()), serde_json::from_str(PYPI_PINS)?);
        Ok(Self { dir: root()?.join("pinned"), npm, pypi, release: None })
    }

    /// It has that one package and a Node, and uses the Bun of the pinned install.
    pub fn release(package: Package, version: &str) -> Result<Self> {
        let Package { agent, name, is_on_pypi, .. } = &package;
        let is_plain = version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
        ensure!(is_plain, "{version:?} is no version; write one such as 1.2.3");
        let npm = json!({"private": true, "dependencies": {name: version, "node": OLDER_NODE}})
            .to_string();
        let pypi = is_on_pypi.then(|| (agent.clone(), format!("{name}=={version}")));
        Ok(Self {
            dir: root()?.join(format!("{agent}-{version}")),
            npm: pypi.is_none().then_some(npm),
            pypi: pypi.into_iter().collect(),
            release: Some((package, version.to_owned())),
        })
    }

    pub fn programs(&self) -> PathBuf {
        self.dir.join("node_modules/.bin")
    }

    /// Does nothing if the wanted versions are there.
    pub fn update(&self) -> Result<()> {
        fs::create_dir_all(self.programs()).map_err(|error| {
            format!("cannot create {}: {error}; set TTYPOOL_LIVE_DIR", self.dir.display())
        })?;
        let lock = File::create(self.dir.join("lock"))?;
        lock.lock()?;
        if let Some(manifest) = &self.npm {
            self.update_from_npm(manifest)?;
        }
        for (program, wanted) in &self.pypi {
            match self.update_from_pypi(program, wanted) {
                // The other agents can be run with an older Python.
                Err(error) if self.npm.is_some() => eprintln!("{error}"),
                updated => updated?,
            }
        }
        Ok(())
    }

    /// Each has an environment of its own, since they pin different versions of the same libraries.
    fn update_from_pypi(&self, program: &str, wanted: &str) -> Result<()> {
        let package = wanted.split_once("==").map_or(wanted, |(package, _)| package);
        let venv = self.dir.join("python").join(package);
        let stamp = venv.join("installed.txt");
        if !fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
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

    /// An old release may not run with today's releases of what it depends on.
    fn day_after_release(&self) -> Result<Option<Timestamp>> {
        let Some((package, version)) = &self.release else { return Ok(None) };
        let name = &package.name;
        let at = (package.release_times()?.remove(version)).ok_or(format!(
            "{name} has no release {version}; `npm view {name} versions` lists them"
        ))?;
        Ok(Some(at + SignedDuration::from_hours(24)))
    }

    fn update_from_npm(&self, manifest: &str) -> Result<()> {
        let stamp = self.dir.join("installed.json");
        if fs::read_to_string(&stamp).is_ok_and(|installed| installed == manifest) {
            return Ok(());
        }
        Command::new("npm").arg("--version").output().map_err(|error| {
            format!("cannot run npm, which installs the agents: {error}; install Node.js and npm")
        })?;
        eprintln!("installing into {}: {}", self.dir.display(), manifest.trim());
        fs::write(&stamp, "")?;
        fs::write(self.dir.join("package.json"), manifest)?;
        // Bun's install script moves its binary out of this package, and so cannot run twice.
        let bun = self.dir.join("node_modules/@oven");
        if bun.exists() {
            fs::remove_dir_all(bun)?;
        }
        let npm = |args: &[&str]| {
            output(Command::new("npm").args(args).arg("--loglevel=error").current_dir(&self.dir))
        };
        let install =
            ["install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"];
        let before = self.day_after_release()?.map(|day| format!("--before={day}"));
        npm(&Vec::from_iter(install.into_iter().chain(before.as_deref())))?;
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
}

#[cfg(test)]
mod tests {
    use ttypool_status::Agents;

    use super::*;

    #[test]
    fn each_agents_file_names_the_release_that_is_tested() {
        let agents = Agents::bundled();
        for agent in crate::live::AGENTS.into_iter().filter(|agent| *agent != "agent") {
            let pinned = Package::of(agent).unwrap().pinned;
            assert_eq!(agents.named(agent).unwrap().tested, Some(pinned), "{agent}");
        }
    }
}
