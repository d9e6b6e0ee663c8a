//! `ttypool terminal`.

pub mod attach;
pub mod capture;
pub mod create;
pub mod describe;
mod events;
pub mod kill;
pub mod list;
mod piped_input;
pub mod remove;
mod rename;
mod resize;
mod restart;
mod run;
mod send;
mod show;
mod tag;
mod wait;
mod watch;

use ttypool_client::Client;

use crate::output::{Outcome, Output};

/// Start, watch, feed and end terminals
#[derive(clap::Subcommand)]
#[command(after_help = "\
Example:
  ttypool terminal create --name tests -- cargo test
  ttypool terminal wait tests --exit-status
  ttypool terminal capture tests --lines 50")]
pub enum Command {
    Create(create::Args),
    Run(run::Args),
    List(list::Args),
    Show(show::Args),
    Wait(wait::Args),
    Capture(capture::Args),
    Send(send::Args),
    Events(events::Args),
    Attach(attach::Args),
    Kill(kill::Args),
    Remove(remove::Args),
    Restart(restart::Args),
    Rename(rename::Args),
    Tag(tag::Args),
    Watch(watch::Args),
    Resize(resize::Args),
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = &Client::from_env()?;
        match self {
            Self::Create(args) => args.run(client, out),
            Self::Run(args) => args.run(client, out),
            Self::List(args) => args.run(client, out),
            Self::Show(args) => args.run(client, out),
            Self::Wait(args) => args.run(client, out),
            Self::Capture(args) => args.run(client, out),
            Self::Send(args) => args.run(client, out),
            Self::Events(args) => args.run(client, out),
            Self::Attach(args) => args.run(client, out),
            Self::Kill(args) => args.run(client, out),
            Self::Remove(args) => args.run(client, out),
            Self::Restart(args) => args.run(client, out),
            Self::Rename(args) => args.run(client, out),
            Self::Tag(args) => args.run(client, out),
            Self::Watch(args) => args.run(client, out),
            Self::Resize(args) => args.run(client, out),
        }
    }
}
