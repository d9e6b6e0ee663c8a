//! `ttypool daemon`.

use serde_json::json;
use ttypool_client::Client;
use ttypool_daemon::{run_detached, run_in_foreground};
use ttypool_gateway::results::Running;
use ttypool_gateway::{http, phone};
use ttypool_os::lock;
use ttypool_protocol::ops::{DaemonInfo, Status, Stop};
use ttypool_protocol::{Error, VERSION};

use super::terminal::kill::report_survivors;
use crate::output::{Outcome, Output, counted, lines};

/// Look after the daemon, which any command starts when it needs one
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool daemon status")]
pub enum Command {
    /// Say whether the daemon runs, without starting it
    #[command(after_help = "Example:\n  ttypool daemon status --json")]
    Status,
    /// Start the daemon, unless it runs
    #[command(after_help = "Example:\n  ttypool daemon start")]
    Start,
    /// Stop the daemon; terminals keep running
    #[command(after_help = "Example:\n  ttypool daemon stop --kill-terminals")]
    Stop {
        /// Kill every running terminal too
        #[arg(long)]
        kill_terminals: bool,
    },
    /// Stop the daemon and start this binary's; terminals keep running
    #[command(after_help = "Example:\n  ttypool daemon restart")]
    Restart,
    /// Print the end of the daemon's log
    #[command(after_help = "Example:\n  ttypool daemon logs -n 20")]
    Logs {
        /// How many lines to print
        #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
        lines: usize,
    },
    /// Have systemd or launchd run the daemon, so that terminals outlive a logout
    #[command(after_help = "Example:\n  ttypool daemon install")]
    Install(super::install::Args),
    /// Take that service away again; terminals keep running
    #[command(after_help = "Example:\n  ttypool daemon uninstall")]
    Uninstall(super::install::Args),
    /// Be the daemon, in the foreground, with the log on standard error
    #[command(after_help = "Example:\n  ttypool daemon run")]
    Run {
        #[arg(long, hide = true)]
        detach: bool,
    },
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = &Client::from_env()?;
        match self {
            Self::Status => report(client.call_if_running(Status {})?, out),
            Self::Start | Self::Restart => {
                ttypool_config::load(&client.places.config)?;
                if matches!(self, Self::Restart) {
                    stop(client, out, Stop { kill_terminals: false })?;
                }
                report(Some(client.call(Status {})?), out)
            }
            Self::Stop { kill_terminals } => {
                let code = stop(client, out, Stop { kill_terminals })?;
                report(None, out).map(|_| code)
            }
            Self::Install(args) => args.install(client, out),
            Self::Uninstall(args) => args.uninstall(client, out),
            Self::Logs { lines } => logs(client, out, lines),
            Self::Run { detach } => {
                let run = if detach { run_detached } else { run_in_foreground };
                Ok(run(client.places.clone(), &[http::start_if_enabled, phone::start_if_enabled])
                    .map(|()| 0)?)
            }
        }
    }
}

fn report(info: Option<DaemonInfo>, out: &Output) -> Outcome {
    let Some(info) = info else {
        let fields = json!({"state": "stopped", "pid": null, "version": VERSION});
        return out.result("daemon_status", fields, || "stopped\n".to_owned());
    };
    out.result("daemon_status", Running::from(info.clone()), || {
        let DaemonInfo { pid, version, running, .. } = &info;
        let terminals = counted(info.terminals, "terminal");
        format!("running: pid {pid}, version {version}, {terminals} ({running} running)\n")
    })
}

fn stop(client: &Client, out: &Output, request: Stop) -> Outcome {
    let places = &client.places;
    // Terminals may run with no daemon, and killing them takes one.
    if request.kill_terminals && places.registry().exists() {
        client.call(Status {})?;
    }
    if !lock::is_held(&places.daemon_lock()) {
        return Ok(0);
    }
    let (killed, _no_starts) = crate::stop::stop_daemon(client, request)?;
    Ok(killed.map_or(0, |killed| report_survivors(&killed, out)))
}

fn logs(client: &Client, out: &Output, count: usize) -> Outcome {
    let path = client.places.log();
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => {
            read.map_err(|error| Error::failed(format_args!("read {}", path.display()), error))?
        }
    };
    let text = String::from_utf8_lossy(&bytes);
    let all: Vec<&str> = text.lines().collect();
    let last = &all[all.len().saturating_sub(count)..];
    out.result("daemon_logs", json!({"path": path.to_string_lossy(), "lines": last}), || {
        lines(last)
    })
}
