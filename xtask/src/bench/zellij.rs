//! Zellij with one pane of 120x40, and nobody attached.

use std::io::Read;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use ttypool_os::pty::Pty;
use ttypool_protocol::screen::Size;

use super::peers::cleared;
use crate::{Result, output};

/// Zellij reads far ahead of its parser, so the end is when it has answered a query after the file.
const PANE: &str = r#"stty -icanon -echo; echo > done
while read file < gate; do cat "$file"; printf '\033[6n'; read -d R _; echo > done; done"#;
const CONFIG: &str = "pane_frames false\nshow_startup_tips false\nshow_release_notes false\n\
    session_serialization false\nscroll_buffer_size 2000\ndefault_layout \"layout.kdl\"\n";
const LAYOUT: &str = r#"layout { pane borderless=true command="bash" { args "pane"; }; }"#;

pub struct Zellij {
    binary: PathBuf,
    home: TempDir,
}

impl Zellij {
    pub fn start(binary: &Path) -> Result<Self> {
        let zellij = Self { binary: binary.to_owned(), home: TempDir::new()? };
        let home = zellij.home.path();
        for (name, text) in [("pane", PANE), ("config.kdl", CONFIG), ("layout.kdl", LAYOUT)] {
            std::fs::write(home.join(name), text)?;
        }
        output(cleared("mkfifo".as_ref(), home).args(["gate", "done"]).current_dir(home))?;
        // A session takes its size from its first client.
        let mut pty = Pty::open(Size { cols: 120, rows: 40 })?;
        let mut client = pty.spawn(
            zellij.command(&["--config", "config.kdl", "--session", "bench"]),
            &Default::default(),
        )?;
        pty.release_slave();
        std::thread::spawn(
            move || while pty.master().read(&mut [0; 4096]).is_ok_and(|count| count > 0) {},
        );
        std::fs::read(home.join("done"))?;
        client.kill().and_then(|()| client.wait())?;
        Ok(zellij)
    }

    fn command(&self, arguments: &[&str]) -> std::process::Command {
        let (mut command, home) = (cleared(&self.binary, self.home.path()), self.home.path());
        command.args(arguments).current_dir(home).env("TERM", "xterm-256color").env("TMPDIR", home);
        command
    }

    pub fn print(&self, file: &Path) -> Result<()> {
        std::fs::write(self.home.path().join("gate"), format!("{}\n", file.display()))?;
        Ok(std::fs::read(self.home.path().join("done")).map(drop)?)
    }
}

impl Drop for Zellij {
    fn drop(&mut self) {
        let _ = output(&mut self.command(&["kill-session", "bench"]));
    }
}
