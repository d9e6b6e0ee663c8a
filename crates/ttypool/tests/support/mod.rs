//! A pool of its own for each test, driven through the real binary with a cleared environment.

mod window;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use ttypool_os::process;
use ttypool_os::signals::Signal;
pub use window::Window;

pub const BINARY: &str = env!("CARGO_BIN_EXE_ttypool");
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Pool {
    pub home: PathBuf,
    /// The directory of every command. Its `bin` is first on PATH.
    pub work: PathBuf,
    _root: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let value: Value =
            serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"));
        assert_eq!(value["schema_version"], 1);
        value
    }
}

impl Pool {
    pub fn new() -> Self {
        Self::at("home")
    }

    pub fn at(name: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let base = root.path().canonicalize().unwrap();
        std::fs::create_dir_all(base.join("work/bin")).unwrap();
        std::os::unix::fs::symlink(BINARY, base.join("work/bin/ttypool")).unwrap();
        Self { home: base.join(name), work: base.join("work"), _root: root }
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}/bin:{}", self.work.display(), std::env::var("PATH").unwrap());
        command.env_clear().env("PATH", path).env("HOME", &self.work).env("LANG", "C.UTF-8");
        // With none, notifications would go to the desktop of whoever runs the tests.
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/bus", self.work.display()));
        command.env("TTYPOOL_HOME", &self.home).current_dir(&self.work);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.spawn(line))
    }

    pub fn feed(&self, line: &str, input: &[u8]) -> Ran {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        Ran::of(child)
    }

    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.program("sh").args(["-ec", script]).spawn().unwrap())
    }

    /// With a terminal for its input, as when the person types it.
    pub fn as_person(&self, line: &str) -> Ran {
        let kept = tempfile::tempdir().unwrap();
        let mut command = self.program("sh");
        command.args(["-c", r#"exec "$@" > "$0/out" 2> "$0/err""#]).arg(kept.path()).arg(BINARY);
        command.args(shlex::split(line).unwrap());
        let code = Window::open(command, 80, 24).exit_code();
        let read = |name| std::fs::read_to_string(kept.path().join(name)).unwrap();
        Ran { code, stdout: read("out"), stderr: read("err") }
    }

    /// Makes a pairing, which only the person can.
    #[track_caller]
    pub fn create_pairing(&self, flags: &str) -> Value {
        self.as_person(&format!("--json pair create {flags}")).exits(0).json()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).exits(0).stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).exits(0).json()
    }

    /// Runs `script` with sh in a new terminal. `name` may be followed by flags.
    #[track_caller]
    pub fn start(&self, name: &str, script: &str) {
        Ran::of(self.command(&format!("new --name {name} -- sh -c")).arg(script).spawn().unwrap())
            .exits(0);
    }

    /// Runs `script` to its end, and returns all of its lines.
    #[track_caller]
    pub fn finish(&self, name: &str, script: &str) -> String {
        self.start(name, script);
        let name = name.split(' ').next().unwrap();
        self.wait(name);
        self.all(name)
    }

    #[track_caller]
    pub fn wait(&self, name: &str) -> Value {
        self.json(&format!("terminal wait {name} --timeout {}", PATIENCE.as_secs()))
    }

    /// Waits for a line that matches, and returns it.
    #[track_caller]
    pub fn expect(&self, name: &str, pattern: &str) -> String {
        let line = format!("terminal wait {name} --timeout {} --match", PATIENCE.as_secs());
        let ran = Ran::of(self.command(&line).arg(pattern).spawn().unwrap());
        assert_eq!(ran.code, 0, "{ran:?}\n{}", self.ok(&format!("terminal capture {name}")));
        ran.stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn all(&self, name: &str) -> String {
        self.ok(&format!("terminal capture {name} --all"))
    }

    #[track_caller]
    pub fn item(&self, name: &str) -> Value {
        self.json(&format!("terminal show {name}"))["item"].take()
    }

    pub fn script(&self, name: &str, body: &str) {
        // Written by a child: a file that this process has open for writing cannot be run while
        // another test's fork holds a copy of the descriptor.
        let write = "printf '#!/bin/sh\\n%s\\n' \"$2\" > \"bin/$1\"; chmod +x \"bin/$1\"";
        Ran::of(self.program("sh").args(["-c", write, "sh", name, body]).spawn().unwrap()).exits(0);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        const STOP: &str = "daemon stop --kill-terminals";
        if self.spawn(STOP).wait().is_ok_and(|status| status.code() == Some(8)) {
            // Only the person can kill what has been released to them.
            let _ = Window::open(self.command(STOP), 80, 24).child.wait();
        }
    }
}

/// For what no event announces.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn is_alive(pid: u32) -> bool {
    process::process(pid).is_some_and(|process| !process.zombie)
}

pub fn end_process(pid: u32, signal: Signal) {
    process::signal(pid, signal).unwrap();
    eventually("the process has gone", || !is_alive(pid));
}
