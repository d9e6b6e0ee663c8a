//! `cargo xtask live`: the real agent CLIs against a scripted model, with no network.

mod handle;
mod install;
mod isolation;
mod recipe;
mod releases;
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

use self::install::{Install, Package};
use crate::Result;

/// Each is the name of a template, and of its recipe's directory.
const AGENTS: [&str; 15] = [
    "claude", "codex", "gemini", "opencode", "pi", "copilot", "kimi", "qwen", "omp", "cline",
    "grok", "vibe", "hermes", "kilo", "agent",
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
    /// Score status on each agent's releases of one, three and six months ago, and the newest
    #[arg(long, conflicts_with_all = ["scenarios", "release", "record"])]
    versions: bool,
    /// Use this release of the one agent that is named, in place of the pinned one
    #[arg(long, global = true, value_name = "VERSION")]
    release: Option<String>,
    /// Keep the labelled recordings of the `status` scenario here, for `cargo xtask accuracy`
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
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
    /// These hold Node and the agents. Another release comes before the pinned one.
    programs: Vec<PathBuf>,
    release: Option<String>,
    recordings: Option<PathBuf>,
    /// Set by a signal, which would otherwise end us before the pool is stopped.
    interrupted: Arc<AtomicBool>,
}

pub fn run(options: &Options) -> Result<()> {
    let pinned = Install::pinned()?;
    let named = match &options.mode {
        Some(Mode::Shell { agent, .. }) => std::slice::from_ref(agent),
        _ => &options.agents,
    };
    let other = match (&options.release, named) {
        (None, _) => None,
        (Some(version), [agent]) => Some(Install::release(Package::of(agent)?, version)?),
        _ => return Err("--release needs one agent; name it with --agent".into()),
    };
    let installs = || other.iter().chain([&pinned]);
    let Some(ttypool) = std::env::var_os(ISOLATED_BINARY) else {
        isolation::check_available()?;
        installs().try_for_each(Install::update)?;
        let ttypool = crate::ttypool(options.binary.as_deref(), "dev")?;
        if options.versions {
            return releases::score_each(options, &ttypool);
        }
        let mut again = isolation::command(std::env::current_exe()?);
        again.args(std::env::args_os().skip(1)).env(ISOLATED_BINARY, ttypool);
        return Err(std::os::unix::process::CommandExt::exec(&mut again).into());
    };
    isolation::bring_up_loopback()?;
    let setup = Setup {
        ttypool: ttypool.into(),
        programs: installs().map(Install::programs).collect(),
        release: options.release.clone(),
        recordings: options.record.clone(),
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
