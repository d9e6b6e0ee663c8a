//! The wrapper: it tells the keeper what is being started, adds our hooks, and becomes the agent.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use ttypool_config::Places;
use ttypool_integration::inject::{self, Injection};
use ttypool_integration::{load_agents, program, settings, shim, wrapper};
use ttypool_os::process;
use ttypool_protocol::Result;
use ttypool_protocol::launch::{Context, KEEPER_SOCKET};
use ttypool_status::launch_event::{HOOK_SOURCE, LaunchEvent};

use crate::commands::ipc;
use crate::output::Output;

/// Returns only if the program cannot be run.
pub fn become_agent(words: &[OsString]) -> ExitCode {
    let out = Output::new(false);
    let Some((program, arguments)) = words.split_first() else { return ExitCode::from(2) };
    let injection = announce(words).unwrap_or_else(|error| {
        out.note(format!("ttypool: starting {} with no hooks: {error}", program.display()));
        Injection::default()
    });
    let env = std::env::vars_os().map(|(name, value)| (name.into(), value.into())).collect();
    let mut context = Context { env, ..Context::default() };
    wrapper::remove_from(&mut context);
    shim::put_first(&mut context);
    let env = context.env.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()));
    let mut command = Command::new(program);
    command.env_clear().envs(env).envs(injection.env).args(injection.args).args(arguments);
    let error = command.exec();
    out.note(format!("ttypool: cannot run {}: {error}", program.display()));
    ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 })
}

fn announce(words: &[OsString]) -> Result<Injection> {
    let command: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let places = Places::from_env()?;
    let agents = load_agents(&places).0;
    if std::env::var_os(KEEPER_SOCKET).is_none() {
        return Ok(Injection::default());
    }
    let Some(agent) = agents.run_as(&command[0]) else {
        return Ok(Injection::default());
    };
    let is_other = |word: &String| {
        agent.other_commands.contains(word) || ["--help", "-h", "--version"].contains(&&**word)
    };
    if command.get(1).is_some_and(is_other) {
        return Ok(Injection::default());
    }
    let is_interactive = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let mut injection = inject::prepare(agent, &command[1..], &places);
    let may_be_subcommand = command.get(1).is_some_and(|word| agent.may_be_subcommand(word));
    if let Ok(injection) = &mut injection {
        if may_be_subcommand {
            injection.args.clear();
        } else if is_interactive {
            let help = || program::help(&command[0]);
            injection.args.extend(agent.start_args(&command[1..], shim::is_present(), help));
            let unset = agent.start_env().iter().filter(|own| std::env::var_os(own.0).is_none());
            injection.env.extend(unset.map(|(name, value)| (name.clone(), value.clone())));
        }
    }
    // In a shell, a subcommand must not take the place of the conversation that ran before it.
    let is_terminals_own =
        process::lineage(std::process::id()).nth(1).is_some_and(|parent| parent.is_pool_service());
    if is_interactive && (is_terminals_own || !may_be_subcommand) {
        let variable = |name: &str| (name.to_owned(), std::env::var(name).ok());
        let text = |path: PathBuf| path.into_os_string().into_string().ok();
        let event = LaunchEvent {
            agent: agent.name.clone(),
            pid: std::process::id(),
            command,
            cwd: std::env::current_dir().ok().and_then(text),
            transcript_root: settings::expand(&agent.transcript.root).ok().and_then(text),
            directories: agent.directory_variables().into_iter().map(variable).collect(),
        };
        // An agent must start even if the keeper does not answer.
        let _ = ipc::tell_keeper(HOOK_SOURCE.to_owned(), serde_json::json!(event).to_string());
    }
    injection
}
