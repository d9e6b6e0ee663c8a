//! `ttypool daemon install` and `uninstall`.

use std::process::{Command, Stdio};

use serde_json::json;
use ttypool_client::Client;
use ttypool_client::service::ServiceRecord;
use ttypool_config::{PRIVATE, keep_copy, read_text, write};
use ttypool_protocol::ops::{Status, Stop};
use ttypool_protocol::{Code, Error};

use crate::output::{Outcome, Output, lines};
use crate::service::{Manager, Service};
use crate::stop::stop_daemon;

#[derive(clap::Args)]
pub struct Args {
    /// The kind of service [default: this system's]
    #[arg(long)]
    manager: Option<Manager>,
}

fn succeeds(words: &[String]) -> bool {
    let run =
        |(program, rest)| Command::new(program).args(rest).stdout(Stdio::null()).status().ok();
    words.split_first().and_then(run).is_some_and(|status| status.success())
}

impl Args {
    pub fn install(self, client: &Client, out: &Output) -> Outcome {
        let Service { path, text, enable, start, disable } =
            Service::of(self.manager, &client.places)?;
        let was_installed = path.exists();
        let ours = ServiceRecord::read(&client.places).and_then(|record| record.text);
        match (read_text(&path)?.filter(|old| *old != text), ours) {
            (Some(old), Some(ours)) if old != ours => {
                let message = format!("{} has been edited since it was installed", path.display());
                return Err(Error::new(Code::Conflict, message)
                    .hint("move it away, install again, and then put your changes back")
                    .into());
            }
            // Earlier versions kept no record of what they wrote.
            (Some(_), None) => out.note_backup(&keep_copy(&path)?),
            _ => {}
        }
        write(&path, text.as_bytes(), PRIVATE)?;
        let halted = stop_daemon(client, Stop { kill_terminals: false })?;
        // launchd reads a file only as it loads it, and refuses to load one twice.
        if was_installed {
            succeeds(&disable);
        }
        let failed: Vec<_> = enable
            .iter()
            .chain([&start])
            .filter(|words| !succeeds(words))
            .map(|words| words.join(" "))
            .collect();
        let record = json!(ServiceRecord { format: 1, start, text: Some(text) }).to_string();
        write(&client.places.service_record(), record.as_bytes(), PRIVATE)?;
        drop(halted);
        let running = client.call(Status {})?.running;
        failed.iter().for_each(|line| {
            out.note(format!("this did not work, and is left for you to run: {line}"))
        });
        if running > 0 {
            out.note("terminals that run already stay in the login session that they began in");
        }
        let path = path.to_string_lossy();
        out.result(
            "daemon_installed",
            json!({"path": path, "active": failed.is_empty(), "left_to_run": failed}),
            || lines([&path]),
        )
    }

    pub fn uninstall(self, client: &Client, out: &Output) -> Outcome {
        let Service { path, text, disable, .. } = Service::of(self.manager, &client.places)?;
        let ours = ServiceRecord::read(&client.places).and_then(|record| record.text);
        if path.exists() && read_text(&path).ok().flatten() != ours.or(Some(text)) {
            out.note_backup(&keep_copy(&path)?);
        }
        let _ = std::fs::remove_file(client.places.service_record());
        let was_installed = path.exists();
        if was_installed {
            succeeds(&disable);
            std::fs::remove_file(&path)
                .and_then(|()| ttypool_os::files::sync_parent(&path))
                .map_err(|error| Error::failed(format_args!("remove {}", path.display()), error))?;
        }
        let path = path.to_string_lossy();
        out.result("daemon_uninstalled", json!({"path": path, "changed": was_installed}), || {
            lines(was_installed.then_some(&path))
        })
    }
}
