//! The things measured, each in a directory of its own and with a cleared environment.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use ttypool_os::process;
use ttypool_os::pty::Pty;
use ttypool_protocol::screen::Size;

use crate::{Result, output};

/// The line that a held terminal prints after its file.
pub const DONE: &str = "all-printed";

pub trait Multiplexer {
    fn command(&self, arguments: &[&str]) -> Command;

    /// Prints the file in a new terminal, and returns once all of it has been taken in.
    fn print(&self, name: &str, file: &Path) -> Result<()>;

    /// The same, but the terminal stays, and reads its input.
    fn print_and_hold(&self, name: &str, file: &Path) -> Result<()>;

    /// Its own processes, without those of the programs in it.
    fn pids(&self) -> Result<Vec<u32>>;

    fn run(&self, arguments: &[&str]) -> Result<String> {
        output(&mut self.command(arguments))
    }
}

pub fn cleared(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", home).env("LANG", "C.UTF-8").env("SHELL", "/bin/sh").stdin(Stdio::null());
    // With none, notifications would go to the desktop of whoever runs this.
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/bus", home.display()));
    command
}

/// Finds the processes of `binary` that [`cleared`] has given this home.
pub fn processes_of(binary: &Path, home: &Path) -> Vec<u32> {
    let home = format!("HOME={}", home.display());
    let is_its = |pid: &u32| {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        std::fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|own| own == binary)
            && environment.split(|byte| *byte == 0).any(|variable| variable == home.as_bytes())
    };
    process::pids().into_iter().filter(is_its).collect()
}

pub struct Ttypool {
    binary: PathBuf,
    home: TempDir,
}

impl Ttypool {
    pub fn start(binary: &Path) -> Result<Self> {
        let pool = Self { binary: binary.to_owned(), home: TempDir::new()? };
        pool.run(&["terminal", "run", "--", "true"])?;
        Ok(pool)
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Starts a terminal that only waits, and returns its environment.
    pub fn hold_terminal(&self, name: &str) -> Result<Vec<(String, String)>> {
        self.run(&["new", "--name", name, "--", "sh", "-c", "env; echo ready; exec cat"])?;
        self.run(&["terminal", "wait", name, "--match", "^ready"])?;
        let printed = self.run(&["terminal", "capture", name])?;
        Ok(printed
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect())
    }
}

impl Multiplexer for Ttypool {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = cleared(&self.binary, self.home.path());
        command.env("TTYPOOL_HOME", self.home.path()).args(arguments);
        command
    }

    fn print(&self, name: &str, file: &Path) -> Result<()> {
        output(self.command(&["new", "--name", name, "--", "cat"]).arg(file))?;
        self.run(&["terminal", "wait", name, "--exit-status"]).map(drop)
    }

    fn print_and_hold(&self, name: &str, file: &Path) -> Result<()> {
        let script = format!("cat \"$0\"; echo {DONE}; exec cat > /dev/null");
        output(self.command(&["new", "--name", name, "--", "sh", "-c", &script]).arg(file))?;
        self.run(&["terminal", "wait", name, "--match", DONE]).map(drop)
    }

    fn pids(&self) -> Result<Vec<u32>> {
        let status: Value = serde_json::from_str(&self.run(&["daemon", "status", "--json"])?)?;
        let daemon = status["pid"].as_u64().ok_or("the daemon has stopped")? as u32;
        let is_ours = |candidate: &process::Process| {
            candidate.is_pool_service() && process::lineage(candidate.pid).any(|p| p.pid == daemon)
        };
        Ok(process::all().filter(is_ours).map(|process| process.pid).collect())
    }
}

impl Drop for Ttypool {
    fn drop(&mut self) {
        let _ = self.run(&["daemon", "stop", "--kill-terminals"]);
    }
}

pub struct Tmux {
    binary: PathBuf,
    home: TempDir,
}

impl Tmux {
    pub fn start(binary: &Path, history_limit: u32) -> Result<Self> {
        let tmux = Self { binary: binary.to_owned(), home: TempDir::new()? };
        let config = format!(
            "set -g history-limit {history_limit}\nset -g status off\nset -s exit-empty off\n"
        );
        std::fs::write(tmux.home.path().join("config"), config)?;
        output(tmux.command(&["-f"]).arg(tmux.home.path().join("config")).arg("start-server"))?;
        Ok(tmux)
    }

    fn print_then(&self, name: &str, file: &Path, then: &str) -> Result<()> {
        let script = format!("cat \"$0\"; \"$1\" wait-for -S {name}; {then}");
        let create =
            ["new-session", "-d", "-s", name, "-x", "120", "-y", "40", "sh", "-c", &script];
        output(self.command(&create).args([file, &self.binary]))?;
        self.run(&["wait-for", name]).map(drop)
    }
}

impl Multiplexer for Tmux {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = cleared(&self.binary, self.home.path());
        command.arg("-S").arg(self.home.path().join("socket")).args(arguments);
        command
    }

    fn print(&self, name: &str, file: &Path) -> Result<()> {
        self.print_then(name, file, "")
    }

    fn print_and_hold(&self, name: &str, file: &Path) -> Result<()> {
        self.print_then(name, file, &format!("echo {DONE}; exec cat > /dev/null"))
    }

    fn pids(&self) -> Result<Vec<u32>> {
        Ok(vec![self.run(&["display-message", "-p", "#{pid}"])?.trim().parse()?])
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.run(&["kill-server"]);
    }
}

/// Prints the file on a PTY whose output is read and thrown away: the most that the kernel allows.
pub fn print_on_bare_pty(file: &Path) -> Result<()> {
    let mut pty = Pty::open(Size { cols: 120, rows: 40 })?;
    let mut cat = Command::new("cat");
    cat.arg(file);
    let mut child = pty.spawn(cat, &Default::default())?;
    pty.release_slave();
    let mut buffer = [0; 64 << 10];
    while pty.master().read(&mut buffer).is_ok_and(|count| count > 0) {}
    Ok(child.wait().map(drop)?)
}
