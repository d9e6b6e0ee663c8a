//! cmux-tui's server, with nobody attached. Its terminals have 80x24.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use super::peers::{DONE, Multiplexer, cleared, processes_of};
use crate::{Result, output};

pub struct Cmux {
    binary: PathBuf,
    home: TempDir,
    server: Option<Child>,
    /// Each terminal's id, by the name that the benchmark has for it.
    ids: RefCell<HashMap<String, String>>,
}

impl Cmux {
    pub fn start(binary: &Path) -> Result<Self> {
        let mut cmux = Self {
            binary: binary.canonicalize()?,
            home: TempDir::new()?,
            server: None,
            ids: RefCell::default(),
        };
        let mut server = cmux.command(&["server", "start", "--headless"]);
        cmux.server = Some(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        for _ in 0..100 {
            if cmux.run(&["workspace", "create"]).is_ok() {
                return Ok(cmux);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Err("cmux-tui's server has not started".into())
    }

    pub fn id(&self, name: &str) -> String {
        self.ids.borrow().get(name).cloned().unwrap_or_default()
    }
}

impl Multiplexer for Cmux {
    fn command(&self, arguments: &[&str]) -> Command {
        let (mut command, home) = (cleared(&self.binary, self.home.path()), self.home.path());
        command
            .env("XDG_RUNTIME_DIR", home)
            .env("TMPDIR", home)
            .args(["--session", "bench"])
            .args(arguments);
        command
    }

    fn print(&self, name: &str, file: &Path) -> Result<()> {
        self.print_and_hold(name, file)
    }

    fn print_and_hold(&self, name: &str, file: &Path) -> Result<()> {
        let script = format!("cat \"$0\"; echo {DONE}; exec cat > /dev/null");
        let made = output(
            self.command(&["--json", "workspace", "current", "run", "--", "sh", "-c", &script])
                .arg(file),
        )?;
        let made: Value = serde_json::from_str(&made)?;
        let id = made["value"]["terminal_id"].as_str().ok_or("cmux-tui names no terminal")?;
        self.ids.borrow_mut().insert(name.to_owned(), id.to_owned());
        let waited = self.run(&[
            "--json",
            "terminal",
            id,
            "screen",
            "wait",
            "--pattern",
            DONE,
            "--timeout-ms",
            "300000",
        ])?;
        if waited.contains(DONE) {
            Ok(())
        } else {
            Err(format!("cmux-tui has not printed it all: {waited}").into())
        }
    }

    /// The processes of its terminals outlive its server, so they are known by their home.
    fn pids(&self) -> Result<Vec<u32>> {
        Ok(processes_of(&self.binary, self.home.path()))
    }
}

impl Drop for Cmux {
    fn drop(&mut self) {
        self.pids()
            .unwrap_or_default()
            .into_iter()
            .for_each(|pid| _ = process::signal(pid, Signal::KILL));
        let _ = self.server.as_mut().map(Child::wait);
    }
}
