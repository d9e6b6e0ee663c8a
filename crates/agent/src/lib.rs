//! The built-in coding agent. One engine does the work and reports it in events, and a face shows
//! those events. The agent is a client of the pool, and starts no daemon until a tool needs one.
//!
//! # Layers
//!
//! A module imports only from the layers that are listed after its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `faces` | They show events and take input, as plain lines, the REPL or the TUI. |
//! | `acp` | It stands in for the engine, with another agent that speaks the Agent Client Protocol. |
//! | `engine` | It runs turns, subagents, compaction and slash commands. |
//! | `tools` | They run the model's calls, and see only a `ToolContext` of the engine. |
//! | `approval`, `hooks`, `slash_commands` | They ask the user, report to the pool, and list the commands. |
//! | `confinement` | It works out what a command may reach when nobody is asked. |
//! | `instructions`, `log`, `model` | They write the system prompt and a turn's log, and ask a provider. |
//! | `event`, `images`, `store`, `skills`, `workspace` | They hold what a face is told, and what is kept on disk. |
//! | `conversation` | It holds the messages. |
//! | `environment`, `json_file`, `options`, `project`, `prompt`, `secrets`, `signals`, `text` | They import nothing from this crate. |

#![warn(missing_docs)]

mod acp;
mod approval;
mod confinement;
mod conversation;
mod engine;
mod environment;
mod event;
mod faces;
mod hooks;
mod images;
mod instructions;
mod json_file;
mod log;
mod model;
mod options;
mod project;
mod prompt;
mod secrets;
mod signals;
mod skills;
mod slash_commands;
mod store;
mod text;
mod tools;
pub mod workspace;

use std::io::{self, IsTerminal};

use futures_util::FutureExt;
use tokio::signal::unix::SignalKind;
use ttypool_config::Places;

use ttypool_protocol::ops::Origin;
use ttypool_protocol::{Error, Result};

use crate::acp::AcpEngine;
use crate::engine::Engine;
use crate::environment::boolean_variable;
pub use crate::event::Turn;
pub use crate::faces::Finished;
use crate::faces::screen::ScreenOptions;
pub use crate::options::{Face, Options};
pub use crate::prompt::MAX_PROMPT_BYTES;
use crate::signals::listen;

fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_current_thread().enable_all().build();
    built.map_err(|error| Error::failed("start the runtime", error))
}

/// Asks the provider's server which models it has.
pub fn models(options: &Options, places: &Places) -> Result<Vec<String>> {
    let provider = model::Provider::choose(&options.read_config(places)?.agent, None)?;
    let model = model::Model::new(provider, 0)?;
    runtime()?.block_on(model.models()).map_err(|failure| failure.error)
}

/// Runs the agent until its face is done. `origin` gives the environment and directory that the
/// agent's new terminals start with.
pub fn start(
    face: Face,
    mut options: Options,
    places: Places,
    origin: fn() -> Origin,
) -> Result<Finished> {
    options.ignore_approval |= boolean_variable("IGNORE_APPROVAL")?.unwrap_or(false);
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
        prompt::check_prompt(prompt)?;
    }
    let runtime = runtime()?;
    let finished = runtime.block_on(async {
        let config = options.read_config(&places)?;
        let alternate_screen = config.agent.alternate_screen;
        let (serving, mut handle) = if options.acp_command.is_empty() {
            let (engine, handle) = Engine::new(&options, config, places, origin())?;
            (engine.serve().boxed_local(), handle)
        } else {
            // Such an agent takes seconds to start, and no prompt may be typed before that.
            hooks::HookReporter::new(&face, &options).inspect(|own| own.tell_of_launch(&[]));
            let (engine, handle) = AcpEngine::new(&options, places).await?;
            (engine.serve().boxed_local(), handle)
        };
        handle.report_to_pool(&face, &options);
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        let shown = async {
            match face {
                Face::Run { prompt, prints_answer } => {
                    faces::lines::run_once(handle, prompt, prints_answer).await
                }
                _ if !has_terminal => faces::lines::converse(handle).await,
                Face::Repl => faces::screen::converse(handle, ScreenOptions::repl()?).await,
                Face::Tui => {
                    faces::screen::converse(handle, ScreenOptions::tui(alternate_screen)?).await
                }
            }
        };
        let mut term = listen(SignalKind::terminate())?;
        let mut hangup = listen(SignalKind::hangup())?;
        // Dropping the face and the engine ends any running command, and restores the terminal.
        tokio::select! {
            biased;
            _ = term.recv() => Ok(Finished { code: 128 + 15, turn: None }),
            _ = hangup.recv() => Ok(Finished { code: 128 + 1, turn: None }),
            finished = shown => finished,
            never = serving => match never {},
        }
    });
    runtime.shutdown_background();
    finished
}
