//! The directories and files of one pool.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use ttypool_os::files;
use ttypool_protocol::{Code, Error, Result, TerminalUid};

const HOME: &str = "TTYPOOL_HOME";
const STATE_DIR: &str = "TTYPOOL_STATE_DIR";
const CONFIG_FILE: &str = "TTYPOOL_CONFIG_FILE";
/// The variables that choose a pool.
pub const STATE_VARIABLES: [&str; 3] = [HOME, STATE_DIR, CONFIG_FILE];

/// A socket's path ends at 104 bytes on macOS, and the longest name in `run` takes 22.
const MAX_RUN_PATH_BYTES: usize = 78;

/// The paths of one pool. All of them follow from its settings file and its state directory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Places {
    /// The path of `config.toml`, which need not exist.
    pub config: PathBuf,
    /// The directory that holds the registry, the histories and the sockets.
    pub state: PathBuf,
}

impl Places {
    /// Finds the pool that [`STATE_VARIABLES`] name, or else the one in the XDG directories.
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

    /// Returns the pool that has its settings and its state in one directory, as with
    /// `TTYPOOL_HOME`.
    pub fn in_directory(home: &Path) -> Self {
        Self { config: home.join("config.toml"), state: home.to_owned() }
    }

    /// Returns the variables with which another process finds this pool, whatever its directory and
    /// `HOME` are.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        if *self == Self::in_directory(&self.state) {
            return vec![(HOME, self.state.clone().into())];
        }
        vec![(STATE_DIR, self.state.clone().into()), (CONFIG_FILE, self.config.clone().into())]
    }

    /// Makes the directories that a daemon needs, so that only the user can enter them.
    pub fn create_directories(&self) -> Result<()> {
        [self.state.clone(), self.run(), self.terminals()]
            .iter()
            .try_for_each(|path| make_private_directory(path))
    }

    /// The daemon's database has a record of each terminal.
    pub fn registry(&self) -> PathBuf {
        self.state.join("registry.sqlite")
    }

    /// This directory has a folder for each of the user's own agent files.
    pub fn agents(&self) -> PathBuf {
        self.config.with_file_name("agents")
    }

    /// The built-in agent keeps everything below this directory.
    pub fn built_in_agent(&self) -> PathBuf {
        self.state.join("agent")
    }

    /// This holds a directory for each of the built-in agent's turns.
    pub fn agent_logs(&self) -> PathBuf {
        self.built_in_agent().join("tasks")
    }

    /// The built-in agent saves its conversations here.
    pub fn conversations(&self) -> PathBuf {
        self.built_in_agent().join("tui-sessions")
    }

    /// The built-in agent's subagents get their worktrees here.
    pub fn agent_worktrees(&self) -> PathBuf {
        self.built_in_agent().join("worktrees")
    }

    /// Every project's worktrees are made here. They are the user's work, and not the pool's state.
    pub fn worktrees(&self) -> PathBuf {
        self.state.join("worktrees")
    }

    /// This directory has a file for each session, with its turns and the comments on them.
    pub fn reviews(&self) -> PathBuf {
        self.state.join("reviews")
    }

    /// The log of the answers to agents' requests for approval.
    pub fn approvals(&self) -> PathBuf {
        self.state.join("approvals.jsonl")
    }

    /// The files of sessions that are on their way to or from another machine.
    pub fn moves(&self) -> PathBuf {
        self.state.join("moves")
    }

    /// This holds the files that give an agent hooks for one launch.
    pub fn hooks(&self) -> PathBuf {
        self.state.join("hooks")
    }

    /// This directory goes on each terminal's `PATH`, so that agents start through their wrappers.
    pub fn wrappers(&self) -> PathBuf {
        self.state.join("wrappers")
    }

    /// This file has the colours of the last window that attached.
    pub fn colors(&self) -> PathBuf {
        self.state.join("colors.json")
    }

    /// This file says where the HTTP server listens, while it does.
    pub fn api_address(&self) -> PathBuf {
        self.state.join("control-api.json")
    }

    /// This file has the secret that a client of the HTTP server must send.
    pub fn api_token(&self) -> PathBuf {
        self.state.join("api-token")
    }

    /// This holds the address, certificate and push key of the page for phones.
    pub fn remote(&self) -> PathBuf {
        self.state.join("remote")
    }

    /// This file has the command with which a service manager starts the daemon, once one does.
    pub fn service_record(&self) -> PathBuf {
        self.state.join("service.json")
    }

    /// This file lists the directories that `setup` has made, so that it can remove them again.
    pub fn setup_record(&self) -> PathBuf {
        self.state.join("setup.json")
    }

    /// This file maps each project's name to its directory.
    pub fn projects(&self) -> PathBuf {
        self.state.join("projects.json")
    }

    /// This is the inbox folder, where any program may drop changes to a plan.
    pub fn epic_inbox(&self) -> PathBuf {
        self.state.join("inbox")
    }

    /// This file shows every project's epics to programs that cannot reach the pool.
    pub fn epic_snapshot(&self) -> PathBuf {
        self.state.join("state.json")
    }

    /// The daemon writes here what `ttypool daemon logs` shows.
    pub fn log(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    /// This holds a directory for each terminal, with its history and journal.
    pub fn terminals(&self) -> PathBuf {
        self.state.join("terminals")
    }

    /// A terminal's directory is named by its uid, so a name that a user chose never becomes a
    /// path.
    pub fn terminal(&self, uid: &TerminalUid) -> PathBuf {
        self.terminals().join(uid.as_str())
    }

    /// This holds the sockets and locks of the daemon and the keepers.
    pub fn run(&self) -> PathBuf {
        self.state.join("run")
    }

    /// The daemon holds this lock while it runs, so that a pool has only one.
    pub fn daemon_lock(&self) -> PathBuf {
        self.run().join("daemon.lock")
    }

    /// The one command that is starting the daemon holds this lock.
    pub fn start_lock(&self) -> PathBuf {
        self.run().join("start.lock")
    }

    /// A keeper holds this lock while it runs, which is how others know that it is alive.
    pub fn keeper_lock(&self, uid: &TerminalUid) -> PathBuf {
        self.run().join(format!("{uid}.lock"))
    }

    /// Commands connect to the daemon here. If the path would be too long, it goes through a link.
    pub fn daemon_socket(&self) -> Result<PathBuf> {
        Ok(self.short_run()?.join("daemon.sock"))
    }

    /// A terminal's keeper listens here. If the path would be too long, it goes through a link.
    pub fn keeper_socket(&self, uid: &TerminalUid) -> Result<PathBuf> {
        Ok(self.short_run()?.join(format!("{uid}.sock")))
    }

    /// Points the terminal's `SSH_AUTH_SOCK` at `agent`, and returns the value of that variable.
    pub fn link_ssh_agent(&self, uid: &TerminalUid, agent: &Path) -> Result<PathBuf> {
        let link = self.short_run()?.join(format!("{uid}.ssh"));
        // In a pool terminal `agent` is such a link itself, which goes when that terminal does.
        let is_ours = agent.extension().is_some_and(|extension| extension == "ssh");
        let resolved = if is_ours { std::fs::read_link(agent).ok() } else { None };
        files::point_link(&link, resolved.as_deref().unwrap_or(agent))
            .map_err(|error| Error::failed(format_args!("link {}", link.display()), error))?;
        Ok(link)
    }

    /// Removes the lock, socket and link of a keeper that has gone.
    pub fn remove_keeper_files(&self, uid: &TerminalUid) {
        for extension in ["sock", "ssh", "lock"] {
            let _ = std::fs::remove_file(self.run().join(format!("{uid}.{extension}")));
        }
    }

    /// Returns a path to `run` that is short enough for sockets. A link under `/tmp` may have been
    /// cleaned away, so it is made again at each use.
    fn short_run(&self) -> Result<PathBuf> {
        let run = self.run();
        let bytes = run.as_os_str().as_bytes();
        if bytes.len() <= MAX_RUN_PATH_BYTES {
            return Ok(run);
        }
        let links = PathBuf::from(format!("/tmp/ttypool-{}", files::user_id()));
        make_private_directory(&links)?;
        let link = links.join(format!("{:016x}", fnv1a(bytes)));
        files::point_link(&link, &run)
            .map_err(|error| Error::failed(format_args!("link {}", link.display()), error))?;
        Ok(link)
    }
}

pub(crate) fn make_private_directory(path: &Path) -> Result<()> {
    files::ensure_private_directory(path).map_err(|error| {
        Error::failed(format_args!("use {} as a private directory", path.display()), error)
            .hint("correct that, or set TTYPOOL_HOME to a directory of your own")
    })
}

/// Returns a hash that is the same in every build, which the standard library's need not be.
pub fn fnv1a(bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}
