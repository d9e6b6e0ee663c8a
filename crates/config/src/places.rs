//! The directories and files of one pool.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use ttypool_os::files;
use ttypool_protocol::{Code, Error, Result};

const HOME: &str = "TTYPOOL_HOME";
const STATE_DIR: &str = "TTYPOOL_STATE_DIR";
const CONFIG_FILE: &str = "TTYPOOL_CONFIG_FILE";
/// The variables that choose a pool.
pub const STATE_VARIABLES: [&str; 3] = [HOME, STATE_DIR, CONFIG_FILE];

/// A socket's path ends at 104 bytes on macOS, and the longest name in `run` takes 22.
const MAX_RUN_PATH_BYTES: usize = 78;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Places {
    pub config: PathBuf,
    pub state: PathBuf,
}

impl Places {
    pub fn from_env() -> Result<Self> {
        let path = |name: &str| {
            let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
            std::path::absolute(value).ok()
        };
        if let Some(home) = path(HOME) {
            return Ok(Self::in_directory(&home));
        }
        if let (Some(state), Some(config)) = (path(STATE_DIR), path(CONFIG_FILE)) {
            return Ok(Self { config, state });
        }
        let xdg = etcetera::base_strategy::Xdg::new().map_err(|error| {
            Error::new(Code::Config, format!("cannot place the pool: {error}"))
                .hint("set HOME or TTYPOOL_HOME")
        })?;
        Ok(Self {
            config: xdg.config_dir().join("ttypool/config.toml"),
            state: xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("ttypool"),
        })
    }

    pub fn in_directory(home: &Path) -> Self {
        Self { config: home.join("config.toml"), state: home.to_owned() }
    }

    /// The variables with which another process finds this pool, whatever its directory and HOME.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        if *self == Self::in_directory(&self.state) {
            return vec![(HOME, self.state.clone().into())];
        }
        vec![(STATE_DIR, self.state.clone().into()), (CONFIG_FILE, self.config.clone().into())]
    }

    pub fn create_directories(&self) -> Result<()> {
        [self.state.clone(), self.run(), self.terminals()].iter().try_for_each(|path| private(path))
    }

    pub fn registry(&self) -> PathBuf {
        self.state.join("registry.sqlite")
    }

    /// The user's own agent definitions, a folder each.
    pub fn agents(&self) -> PathBuf {
        self.config.with_file_name("agents")
    }

    /// All that the built-in agent keeps.
    pub fn built_in_agent(&self) -> PathBuf {
        self.state.join("agent")
    }

    /// A directory for each of the built-in agent's turns.
    pub fn agent_logs(&self) -> PathBuf {
        self.built_in_agent().join("tasks")
    }

    /// The built-in agent's saved conversations.
    pub fn conversations(&self) -> PathBuf {
        self.built_in_agent().join("tui-sessions")
    }

    /// The worktrees of the built-in agent's subagents.
    pub fn agent_worktrees(&self) -> PathBuf {
        self.built_in_agent().join("worktrees")
    }

    /// The worktrees of every project. They are the user's work, and no state of the pool's.
    pub fn worktrees(&self) -> PathBuf {
        self.state.join("worktrees")
    }

    /// The files that give an agent hooks for one launch.
    pub fn hooks(&self) -> PathBuf {
        self.state.join("hooks")
    }

    pub fn wrappers(&self) -> PathBuf {
        self.state.join("wrappers")
    }

    pub fn colors(&self) -> PathBuf {
        self.state.join("colors.json")
    }

    /// Where the HTTP server listens, while it does.
    pub fn api_address(&self) -> PathBuf {
        self.state.join("control-api.json")
    }

    pub fn api_token(&self) -> PathBuf {
        self.state.join("api-token")
    }

    /// The address, certificate and push key of the page for phones.
    pub fn remote(&self) -> PathBuf {
        self.state.join("remote")
    }

    /// The command with which a service manager starts the daemon, once one does.
    pub fn service_record(&self) -> PathBuf {
        self.state.join("service.json")
    }

    /// The directories that `setup` has made, so that it can take them away again.
    pub fn setup_record(&self) -> PathBuf {
        self.state.join("setup.json")
    }

    pub fn projects(&self) -> PathBuf {
        self.state.join("projects.json")
    }

    /// Where anyone may drop an action on an epic.
    pub fn epic_inbox(&self) -> PathBuf {
        self.state.join("inbox")
    }

    /// Every project's epics, for others to read.
    pub fn epic_snapshot(&self) -> PathBuf {
        self.state.join("state.json")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    pub fn terminals(&self) -> PathBuf {
        self.state.join("terminals")
    }

    /// Named by the terminal's random id: a name that a user chose never becomes a path.
    pub fn terminal(&self, uid: &str) -> PathBuf {
        self.terminals().join(uid)
    }

    pub fn run(&self) -> PathBuf {
        self.state.join("run")
    }

    pub fn daemon_lock(&self) -> PathBuf {
        self.run().join("daemon.lock")
    }

    /// Held by the one command that is starting the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.run().join("start.lock")
    }

    pub fn keeper_lock(&self, uid: &str) -> PathBuf {
        self.run().join(format!("{uid}.lock"))
    }

    pub fn daemon_socket(&self) -> Result<PathBuf> {
        Ok(self.short_run()?.join("daemon.sock"))
    }

    pub fn keeper_socket(&self, uid: &str) -> Result<PathBuf> {
        Ok(self.short_run()?.join(format!("{uid}.sock")))
    }

    /// Points the terminal's `SSH_AUTH_SOCK` at `agent`, and returns the value of that variable.
    pub fn link_ssh_agent(&self, uid: &str, agent: &Path) -> Result<PathBuf> {
        let link = self.short_run()?.join(format!("{uid}.ssh"));
        // In a pool terminal `agent` is such a link itself, which goes when that terminal does.
        let is_ours = agent.extension().is_some_and(|extension| extension == "ssh");
        let resolved = std::fs::read_link(agent).ok().filter(|_| is_ours);
        files::point_link(&link, resolved.as_deref().unwrap_or(agent))
            .map_err(|error| Error::failed(format_args!("link {}", link.display()), error))?;
        Ok(link)
    }

    /// Removes the lock, socket and link of a keeper that has gone.
    pub fn remove_keeper_files(&self, uid: &str) {
        for extension in ["sock", "ssh", "lock"] {
            let _ = std::fs::remove_file(self.run().join(format!("{uid}.{extension}")));
        }
    }

    /// A path to `run` that is short enough for sockets. A link under `/tmp` may have been
    /// cleaned away, so it is made again at each use.
    fn short_run(&self) -> Result<PathBuf> {
        let run = self.run();
        let bytes = run.as_os_str().as_bytes();
        if bytes.len() <= MAX_RUN_PATH_BYTES {
            return Ok(run);
        }
        let links = PathBuf::from(format!("/tmp/ttypool-{}", files::user_id()));
        private(&links)?;
        let link = links.join(format!("{:016x}", fnv1a(bytes)));
        files::point_link(&link, &run)
            .map_err(|error| Error::failed(format_args!("link {}", link.display()), error))?;
        Ok(link)
    }
}

pub(crate) fn private(path: &Path) -> Result<()> {
    files::ensure_private_directory(path).map_err(|error| {
        Error::failed(format_args!("use {} as a private directory", path.display()), error)
            .hint("correct that, or set TTYPOOL_HOME to a directory of your own")
    })
}

/// A hash that is the same in every build, as the standard library's need not be.
pub fn fnv1a(bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}
