use ttypool_client::Client;
use ttypool_protocol::Code;
use ttypool_protocol::ops::{Capture, Until, Wait};
use ttypool_protocol::terminal::{State, unpinned};

use super::{capture, describe};
use crate::commands::workbench;
use crate::output::{Failure, Outcome, Output};
use crate::view::{self, ViewEnd, ViewMode};

/// How long the daemon has to learn what the viewer already knows: that the program has ended.
const END_TIMEOUT_MS: u64 = 2000;

/// Show a terminal in this window, and type into it
///
/// Ctrl-Q d detaches, Ctrl-Q [ opens its history in your pager, and Ctrl-Q Ctrl-Q sends Ctrl-Q.
/// The terminal takes the size of the first window attached, and then of the last typed in.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool attach server
  ttypool terminal attach local:tests --read-only")]
pub struct Args {
    /// A terminal's id or name, with or without `local:` [default: open the workbench]
    target: Option<String>,
    /// Only watch: send no keys, and never change its size
    #[arg(short, long, requires = "target")]
    read_only: bool,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Some(target) = self.target else { return workbench::run(None, out) };
        attach(client, out, &target, if self.read_only { ViewMode::Watch } else { ViewMode::Type })
    }
}

fn attach(client: &Client, out: &Output, target: &str, view_mode: ViewMode) -> Outcome {
    let located = view::locate(client, target)?;
    match view::view(client, out, &located, view_mode)? {
        ViewEnd::Ended => report_end(client, out, &located.pinned_target()),
        ViewEnd::Signalled { status } => Ok(status),
        ViewEnd::Detached | ViewEnd::AtMainScreen => {
            out.note(format!("[detached from {}]", unpinned(target)));
            Ok(0)
        }
    }
}

/// Attaches to a terminal that was just created. A quick program may have ended already, and then
/// its output is shown.
pub fn attach_to_new(client: &Client, out: &Output, target: &str) -> Outcome {
    match attach(client, out, target, ViewMode::Type) {
        Err(Failure::Error(error)) if error.code == Code::Conflict => {
            report_end(client, out, target)
        }
        outcome => outcome,
    }
}

/// Says how the program ended. It prints the last screen again, since that went with the view.
fn report_end(client: &Client, out: &Output, target: &str) -> Outcome {
    let targets = vec![target.to_owned()];
    let until = Until::State(State::Exited);
    let wait = Wait { targets, until, any: false, timeout_ms: Some(END_TIMEOUT_MS) };
    let ended = client.call(wait)?.decisive;
    if !ended.done {
        out.note(format!("[{} was restarted]", ended.target));
        return Ok(0);
    }
    if !out.is_json() {
        let target = target.to_owned();
        let ansi = out.has_color();
        capture::print(
            client,
            out,
            "",
            Capture { target, lines: None, live: true, since: None, command: None, ansi },
        )?;
    }
    out.note(format!("[{} {}]", ended.target, describe::state(ended.state, ended.exit_code).0));
    Ok(0)
}
