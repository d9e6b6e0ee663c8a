//! A session of zellij with panes of 120x40, and no bars or frames.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use tempfile::TempDir;
use ttypool_os::pty::Pty;

use super::peers::{Multiplexer, cleared, processes_of};
use super::workbench::SIZE;
use crate::{Result, output};

/// Zellij reads far ahead of its parser, so the end is when it has answered a query after the file.
const PRINT: &str = r#"cat "$file"; printf '\033[6n'; read -d R _; echo > ~/done"#;
const CONFIG: &str = "pane_frames false\nshow_startup_tips false\nshow_release_notes false\n\
    session_serialization false\ndefault_layout \"layout.kdl\"\n";

pub struct Zellij {
    binary: PathBuf,
    home: TempDir,
    client: Option<Child>,
}

impl Zellij {
    /// Prepares a session whose panes stand side by side, and run these scripts. The last has the focus.
    pub fn with_panes(binary: &Path, history_limit: u32, scripts: &[&str]) -> Result<Self> {
        let zellij = Self { binary: binary.to_owned(), home: TempDir::new()?, client: None };
        let home = zellij.home.path();
        std::fs::write(
            home.join("config.kdl"),
            format!("{CONFIG}scroll_buffer_size {history_limit}"),
        )?;
        zellij.write_layout(scripts)?;
        output(cleared("mkfifo".as_ref(), home).args(["gate", "done"]).current_dir(home))?;
        Ok(zellij)
    }

    fn write_layout(&self, scripts: &[&str]) -> Result<()> {
        let pane = |(index, script): (usize, &&str)| {
            let focus = index + 1 == scripts.len();
            format!(
                r#"pane borderless=true focus={focus} command="bash" {{ args "-c" {script:?}; }};"#
            )
        };
        let panes = String::from_iter(scripts.iter().enumerate().map(pane));
        let layout = format!(r#"layout {{ pane split_direction="vertical" {{ {panes} }}; }}"#);
        Ok(std::fs::write(self.home.path().join("layout.kdl"), layout)?)
    }

    /// The command that starts the session, and shows it.
    pub fn client(&self) -> Command {
        self.command(&["--config", "config.kdl"])
    }

    /// Starts a session with a client, without which zellij takes no action and has no size.
    pub fn start(binary: &Path, history_limit: u32) -> Result<Self> {
        let script =
            format!("stty -icanon -echo; echo > done; while read file < gate; do {PRINT}; done");
        let mut zellij = Self::with_panes(binary, history_limit, &[&script])?;
        let mut pty = Pty::open(SIZE)?;
        zellij.client = Some(pty.spawn(zellij.client(), &Default::default())?);
        pty.release_slave();
        std::thread::spawn(
            move || while pty.master().read(&mut [0; 4096]).is_ok_and(|count| count > 0) {},
        );
        zellij.wait_until_printed().map(|()| zellij)
    }

    pub fn detach(&mut self) -> Result<()> {
        let Some(mut client) = self.client.take() else { return Ok(()) };
        Ok(client.kill().and_then(|()| client.wait()).map(drop)?)
    }

    fn wait_until_printed(&self) -> Result<()> {
        Ok(std::fs::read(self.home.path().join("done")).map(drop)?)
    }
}

impl Multiplexer for Zellij {
    fn command(&self, arguments: &[&str]) -> Command {
        let (mut command, home) = (cleared(&self.binary, self.home.path()), self.home.path());
        command.args(["--session", "bench"]).args(arguments).current_dir(home);
        command.env("TERM", "xterm-256color").env("TMPDIR", home);
        command
    }

    /// A new pane needs a client, so this prints in the first.
    fn print(&self, _: &str, file: &Path) -> Result<()> {
        std::fs::write(self.home.path().join("gate"), format!("{}\n", file.display()))?;
        self.wait_until_printed()
    }

    fn print_and_hold(&self, _: &str, file: &Path) -> Result<()> {
        let script =
            format!("stty -icanon -echo; file={file:?}; {PRINT}; stty sane; exec cat > /dev/null");
        self.write_layout(&[&script])?;
        self.run(&["action", "new-tab", "--layout", "./layout.kdl"])?;
        self.wait_until_printed()
    }

    fn pids(&self) -> Result<Vec<u32>> {
        let mut pids = processes_of(&self.binary.canonicalize()?, self.home.path());
        pids.retain(|pid| Some(*pid) != self.client.as_ref().map(Child::id));
        Ok(pids)
    }
}

impl Drop for Zellij {
    fn drop(&mut self) {
        let _ = (self.run(&["kill-session", "bench"]), self.detach());
    }
}
