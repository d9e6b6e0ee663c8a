//! `cargo xtask live`: the real agent CLIs against a scripted model, with no network.

mod handle;
mod install;
mod isolation;
mod recipe;
mod runner;
mod sandbox;
mod scenarios;
mod screenshot;
mod session;
mod shell;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::builder::PossibleValuesParser;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::Result;

/// Each is the name of a template, and of its recipe's directory.
const AGENTS: [&str; 14] = [
    "claude", "codex", "gemini", "opencode", "pi", "copilot", "kimi", "qwen", "omp", "cline",
    "grok", "vibe", "hermes", "agent",
];

/// Set for the second run of this program, the one inside the namespace.
const ISOLATED_BINARY: &str = "TTYPOOL_LIVE_ISOLATED_BINARY";

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// Only this agent; repeat for more
    #[arg(long = "agent", value_name = "NAME", value_parser = AGENTS)]
    agents: Vec<String>,
    /// Only this scenario; repeat for more
    #[arg(long = "scenario", value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(scenarios::ALL.iter().map(|each| each.name)))]
    scenarios: Vec<String>,
    /// Only at this width
    #[arg(long, value_name = "COLS")]
    cols: Option<u16>,
    /// Run `ttypool setup` first, so that every agent has its hooks
    #[arg(long)]
    hooks: bool,
    /// Turn agent teams on, so that every agent takes the pool for tmux
    #[arg(long)]
    teams: bool,
    /// Keep the home and the pool's files of a run that fails
    #[arg(long)]
    keep: bool,
    /// Use today's releases of the agents, in place of the pinned ones
    #[arg(long, global = true)]
    latest: bool,
    /// The ttypool to test [default: build the workspace's]
    #[arg(long, global = true, value_name = "PATH")]
    binary: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Mode {
    /// Run a command in one agent's sandbox, where the model answers to keywords
    Shell {
        #[arg(value_parser = AGENTS)]
        agent: String,
        /// The program and its arguments
        #[arg(last = true, value_name = "CMD", default_value = "sh")]
        command: Vec<OsString>,
    },
    /// Draw the workbench as SVG, with Claude Code and Codex at work in it
    Screenshot(screenshot::Options),
}

/// What every sandbox of one run shares.
struct Setup {
    ttypool: PathBuf,
    /// Holds Node and the agents.
    programs: PathBuf,
    /// Set by a signal, which would otherwise end us before the pool is stopped.
    interrupted: Arc<AtomicBool>,
}

pub fn run(options: &Options) -> Result<()> {
    let install = install::Install::locate(options.latest)?;
    let Some(ttypool) = std::env::var_os(ISOLATED_BINARY) else {
        isolation::check_available()?;
        install.update()?;
        let ttypool = crate::ttypool(options.binary.as_deref(), "dev")?;
        let mut again = isolation::command(std::env::current_exe()?);
        again.args(std::env::args_os().skip(1)).env(ISOLATED_BINARY, ttypool);
        return Err(std::os::unix::process::CommandExt::exec(&mut again).into());
    };
    isolation::bring_up_loopback()?;
    let setup = Setup {
        ttypool: ttypool.into(),
        programs: install.programs(),
        interrupted: Arc::default(),
    };
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&setup.interrupted))?;
    }
    match &options.mode {
        Some(Mode::Shell { agent, command }) => {
            std::process::exit(shell::run(&setup, agent, command)?)
        }
        Some(Mode::Screenshot(options)) => screenshot::run(&setup, options),
        None => runner::run(&setup, options),
    }
}

fn xtask_dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
