//! `cargo xtask`: the packages, the benchmarks, and the tests that need other programs.

/// Fails the scenario with a message, unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+).into());
        }
    };
}

mod accuracy;
mod bench;
mod dist;
mod live;
mod picture;
mod programs;
mod simulate;
mod soak;
mod window;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const TESTED_WITH: [&str; 20] = [
    "gh",
    "git-lfs",
    "faketime",
    "vim",
    "less",
    "htop",
    "zsh",
    "fish",
    "dash",
    "dbus-daemon",
    "tmux",
    "ssh",
    ttypool_test_sshd::PROGRAM,
    "node",
    "python3",
    "chromium",
    "curl",
    "openssl",
    "ip",
    "/usr/sbin/nginx",
];

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Replay recordings of real agents, and score their status against the labels
    Accuracy(accuracy::Options),
    /// Run ttypool, tmux and a bare PTY reader side by side, and print the ratios
    Bench(bench::Options),
    /// Make the tarballs, wheels, npm packages, Debian packages and install.sh in target/dist
    Dist(dist::Options),
    /// Run the real agent CLIs against a scripted model, with no network
    Live(live::Options),
    /// The part of `bench agent` that runs inside an agent's sandbox
    #[command(hide = true)]
    Launches(bench::agent::Launches),
    /// Another part of `bench agent` that runs inside an agent's sandbox
    #[command(hide = true)]
    Working(bench::status_cost::Working),
    /// Replay a file from `ttypool session report`, and print each change of status
    Replay(accuracy::report::Options),
    /// Check the promises about prompts under seeded faults, on a simulated clock
    Simulate(simulate::Options),
    /// Work in 50 terminals while the daemon and its clients are killed and stopped
    Soak(soak::Options),
    /// Test with real editors, shells, a message bus, OpenSSH and Chromium
    Programs {
        /// Install what is missing, with apt-get
        #[arg(long)]
        install: bool,
    },
}

fn main() -> ExitCode {
    let done = match Task::parse() {
        Task::Accuracy(options) => accuracy::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Dist(options) => dist::run(&options),
        Task::Launches(launches) => launches.measure(),
        Task::Working(working) => working.measure(),
        Task::Live(options) => live::run(&options),
        Task::Replay(options) => accuracy::report::run(&options),
        Task::Simulate(options) => simulate::run(&options),
        Task::Soak(options) => soak::run(options),
        Task::Programs { install } => programs::require(&TESTED_WITH, install).and_then(|()| {
            succeed(
                Command::new("npm").args(["ci", "--no-audit", "--no-fund"]).current_dir(root()),
            )?;
            let suite = ["--all-features", "--test", "programs", "--test", "remote"];
            succeed(cargo().args(["test", "--workspace"]).args(suite))?;
            // These share the helpers of the main suite, which skips them.
            let with_gh = ["--test", "pool", "--", "--ignored", "planning::pull_requests"];
            succeed(cargo().args(["test", "--workspace"]).args(with_gh))
        }),
    };
    done.inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(root());
    command
}

/// The binary that `--binary` names, or else the workspace's, built with that profile.
fn ttypool(named: Option<&Path>, profile: &str) -> Result<PathBuf> {
    if let Some(path) = named {
        return Ok(path.canonicalize().map_err(|error| {
            format!("--binary {}: {error}; build it, or leave the flag out", path.display())
        })?);
    }
    let build = ["build", "-p", "ttypool", "--message-format=json-render-diagnostics"];
    let messages =
        output(cargo().args(build).args(["--profile", profile]).stderr(Stdio::inherit()))?;
    (messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()))
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .ok_or("cargo built no ttypool; name one with --binary".into())
}

fn succeed(command: &mut Command) -> Result<()> {
    match command.status().map_err(|error| format!("cannot run {command:?}: {error}"))? {
        status if status.success() => Ok(()),
        status => Err(format!("{command:?} ended with {status}").into()),
    }
}

/// Its standard output, if it succeeds.
fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
