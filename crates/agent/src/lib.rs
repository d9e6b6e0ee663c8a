//! The built-in coding agent: one engine, which tells of its work in events, and the faces that
//! show them. It is a client of the pool, and starts no daemon until a tool needs one.

mod approval;
mod conversation;
mod engine;
mod event;
mod faces;
mod instructions;
mod log;
mod model;
mod project;
mod report;
mod secrets;
mod skills;
mod store;
mod text;
mod tools;
pub mod workspace;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use tokio::signal::unix::{Signal, SignalKind};
use ttypool_config::Places;
use ttypool_config::agent::Mode;
use ttypool_protocol::ops::Origin;
use ttypool_protocol::{Error, Result};

use crate::engine::Engine;
pub use crate::event::Turn;
use crate::faces::screen::Layout;

pub const MAX_PROMPT_BYTES: usize = 1 << 20;
/// The exit code for a turn that did not complete.
const INCOMPLETE: u8 = 9;

pub enum Face {
    Run { prompt: String, prints_answer: bool },
    Repl,
    Tui,
}

pub struct Options {
    pub directory: Option<PathBuf>,
    pub mode: Option<Mode>,
    pub model: Option<String>,
    pub resume: Option<String>,
    pub ignore_approval: bool,
    pub debug: bool,
    pub config: Option<PathBuf>,
}

pub struct Finished {
    pub code: u8,
    /// That of [`Face::Run`].
    pub turn: Option<Turn>,
}

/// Runs until the face is done. `origin` gives what the agent's new terminals start with.
pub fn start(
    face: Face,
    mut options: Options,
    places: Places,
    origin: fn() -> Origin,
) -> Result<Finished> {
    options.ignore_approval |= switch("IGNORE_APPROVAL")?.unwrap_or(false);
    let is_verbose = |level: String| ["info", "debug", "trace"].contains(&level.as_str());
    options.debug |= std::env::var("RUST_LOG").is_ok_and(is_verbose);
    options.config = options.config.and_then(|path| std::path::absolute(path).ok());
    if let Some(directory) = &options.directory {
        std::env::set_current_dir(directory).map_err(|error| {
            Error::usage(format!("cannot work in {}: {error}", directory.display()))
                .hint("give -C a directory that exists")
        })?;
    }
    if let Face::Run { prompt, .. } = &face {
        engine::check_prompt(prompt)?;
    }
    let runtime = (tokio::runtime::Builder::new_current_thread().enable_all().build())
        .map_err(|error| Error::failed("start the runtime", error))?;
    let finished = runtime.block_on(async {
        let (engine, mut link) = Engine::new(&options, places, origin())?;
        link.report_to_pool(&face, &options);
        let alternate_screen = engine.settings().alternate_screen;
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        let shown = async {
            match face {
                Face::Run { prompt, prints_answer } => {
                    faces::lines::run_once(link, prompt, prints_answer).await
                }
                _ if !has_terminal => faces::lines::converse(link).await,
                Face::Repl => faces::screen::converse(link, Layout::repl()?).await,
                Face::Tui => faces::screen::converse(link, Layout::tui(alternate_screen)?).await,
            }
        };
        let (mut term, mut hangup) =
            (listen(SignalKind::terminate())?, listen(SignalKind::hangup())?);
        // Dropping the two ends any command that runs, and gives the terminal back.
        tokio::select! {
            biased;
            _ = term.recv() => Ok(Finished { code: 128 + 15, turn: None }),
            _ = hangup.recv() => Ok(Finished { code: 128 + 1, turn: None }),
            finished = shown => finished,
            never = engine.serve() => match never {},
        }
    });
    runtime.shutdown_background();
    finished
}

fn listen(kind: SignalKind) -> Result<Signal> {
    tokio::signal::unix::signal(kind).map_err(|error| Error::failed("listen for signals", error))
}

/// A variable's value, unless it is blank.
fn from_environment(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// `TTYPOOL_AGENT_NAME`, unless it is blank.
fn variable(name: &str) -> Option<String> {
    from_environment(&format!("TTYPOOL_AGENT_{name}"))
}

fn bad_variable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("TTYPOOL_AGENT_{name}: {cause}")).hint("correct it, or unset it")
}

fn switch(name: &str) -> Result<Option<bool>> {
    let read = variable(name).map(|value| ttypool_config::boolean(&value));
    read.transpose().map_err(|cause| bad_variable(name, cause))
}
