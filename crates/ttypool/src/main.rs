//! The `ttypool` binary: arguments in, text or JSON out.

mod arguments;
mod cli;
mod commands;
mod help;
mod long_json;
mod output;
mod service;
mod shim;
mod skills;
mod stop;
mod table;
mod view;
mod wrap;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command};
use crate::output::{Failure, Outcome, Output};

fn main() -> ExitCode {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let name = words.first().and_then(|word| std::path::Path::new(word).file_name());
    if name.is_some_and(|name| name == ttypool_integration::shim::NAME) {
        return shim::run(&words[1..]);
    }
    if words.get(1).is_some_and(|word| word == ttypool_daemon::SPAWNER_ARGUMENT) {
        return ttypool_keeper::run_spawner().map_or_else(
            |error| {
                eprintln!("keeper: {error}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        );
    }
    if words.get(1).is_some_and(|word| word == ttypool_integration::wrapper::ARGUMENT) {
        return wrap::become_agent(&words[2..]);
    }
    if let Some(hook) = commands::ipc::AgentEvent::from_hook_line(&words[1..]) {
        return ExitCode::from(hook.run().unwrap_or(0));
    }
    // An upgrade may move the binary while a daemon or a workbench runs.
    let _ = ttypool_os::process::installed_executable();
    let out = Output::new(arguments::take_json_flag(&mut words));
    arguments::bind_literals(&mut words);
    let outcome = match Command::parse_if_frequent(&words) {
        Some(command) => command.run(&out),
        None => match Cli::try_parse_from(&words) {
            Ok(cli) => cli.run(&out),
            Err(refusal) => explain(&refusal, &words, &out),
        },
    };
    ExitCode::from(match outcome {
        Ok(code) => code,
        Err(Failure::ClosedPipe) => 0,
        Err(Failure::Error(error)) => out.fail(&error),
    })
}

/// Prints help, the version, or what is wrong with the command line.
fn explain(refusal: &clap::Error, words: &[OsString], out: &Output) -> Outcome {
    let missing_group = || arguments::missing_group(refusal, words, Cli::command);
    if let Some(error) = arguments::missing_separator(refusal).or_else(missing_group) {
        return Err(error.into());
    }
    if out.is_json() && refusal.use_stderr() {
        return Err(arguments::usage_error(refusal).into());
    }
    if refusal.kind() == clap::error::ErrorKind::DisplayHelp {
        // Grouping the commands takes time, so it is done only once help has been asked for.
        let grouped = help::grouped(Cli::command()).try_get_matches_from(words).err();
        let _ = grouped.as_ref().unwrap_or(refusal).print();
        return Ok(0);
    }
    let _ = refusal.print();
    Ok(if refusal.use_stderr() { 2 } else { 0 })
}
