//! `ttypool history`.

mod commands;
mod export;
mod prune;
mod search;

use ttypool_client::Client;

use crate::output::{Outcome, Output};

/// Search, export and prune what terminals printed, and list a shell's commands
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool history search 'panicked at' --failed -A 3")]
pub enum Command {
    Search(search::Args),
    Commands(commands::Args),
    Export(export::Args),
    Prune(prune::Args),
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = &Client::from_env()?;
        match self {
            Self::Search(args) => args.run(client, out),
            Self::Commands(args) => args.run(client, out),
            Self::Export(args) => args.run(client, out),
            Self::Prune(args) => args.run(client, out),
        }
    }
}
