//! Showing a terminal in the window that this process runs in.

pub mod follow;
mod keyboard;
mod pager;
mod printer;
mod session;
mod window;

use std::io::{self, IsTerminal};
use std::path::Path;

use ttypool_client::{Client, Exchange, KeeperConnection};
use ttypool_os::signals::{Signal, Signals};
use ttypool_os::tty;
use ttypool_protocol::event::EventType;
use ttypool_protocol::ops::{Events, Locate, Located};
use ttypool_protocol::screen::Size;
use ttypool_protocol::{Code, Error, Result};

use self::session::Session;
use self::window::Window;
use crate::output::{Failure, Output};

/// The signals at which the window is put back as it was, and the process exits.
const FATAL: [Signal; 4] = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT];

#[derive(Clone, Copy, PartialEq)]
pub enum ViewMode {
    Watch,
    Type,
    /// The person types for as long as the program stays on the alternate screen.
    TypeWhileFullScreen,
}

pub enum ViewEnd {
    Detached,
    Ended,
    AtMainScreen,
    Signalled { status: u8 },
}

/// The size of this process's window, which a view must have.
pub fn window() -> Result<Size> {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Err(Error::usage("attaching needs a terminal on standard input and output")
            .hint("a program can use `ttypool terminal capture` and `send`"));
    }
    Ok(tty::window_size().unwrap_or(Size { cols: 80, rows: 24 }))
}

fn status_after(signal: Signal) -> u8 {
    128 + signal.as_raw() as u8
}

fn failed(cause: io::Error) -> Error {
    Error::failed("use this terminal", cause)
}

/// Finds a running terminal, and marks it as seen.
pub fn locate(client: &Client, target: &str) -> Result<Located> {
    client.call(Locate { target: target.to_owned(), is_peek: false })
}

/// A view talks to the keeper, which knows nothing of the person's hold. So anyone else also follows
/// the terminal's events, which the daemon refuses once the person has taken it.
fn watch_for_hold<'a>(
    client: &'a Client,
    located: &Located,
) -> Result<Option<Exchange<'a, Events>>> {
    if client.caller.is_person {
        return Ok(None);
    }
    let types = vec![EventType::Removed.name().to_owned()];
    let events = Events { target: Some(located.pinned_target()), types, ..Events::default() };
    Exchange::begin(client, events).map(Some)
}

pub fn view(
    client: &Client,
    out: &Output,
    located: &Located,
    view_mode: ViewMode,
) -> Result<ViewEnd, Failure> {
    window()?;
    if ttypool_client::caller::own_terminal().as_ref() == Some(&located.uid) {
        return Err(Error::new(Code::Usage, format!("this is {} already", located.target))
            .hint("a terminal cannot be shown inside itself")
            .into());
    }
    if let Some(agent) = std::env::var_os("SSH_AUTH_SOCK").filter(|a| {
        !a.is_empty() && view_mode != ViewMode::Watch && located.far_endpoint().is_none()
    }) {
        // On a full disk the person should still get in.
        let _ = client.places.link_ssh_agent(&located.uid, Path::new(&agent));
    }
    let mut signals = Signals::new(&[&FATAL[..], &[Signal::WINCH]].concat()).map_err(failed)?;
    let limit = if view_mode == ViewMode::Watch { "read-only: " } else { "" };
    let mut notice = format!("{limit}{} d detaches", keyboard::prefix(&client.places));
    loop {
        let Ok(keeper) = KeeperConnection::view(client, located) else { return Ok(ViewEnd::Ended) };
        let hold = watch_for_hold(client, located)?;
        let window = Window::open(out, notice)?;
        let session = Session::new(keeper, window, view_mode, client, located);
        if let Some(left) = session.run(&mut signals, hold)? {
            return Ok(left);
        }
        notice = pager::show_history(client, &located.pinned_target())
            .unwrap_or_else(|error| error.message);
        // Ctrl-C in the pager was meant for the pager.
        let fatal = |signal: &Signal| [Signal::TERM, Signal::HUP].contains(signal);
        if let Some(signal) = signals.take().into_iter().find(fatal) {
            return Ok(ViewEnd::Signalled { status: status_after(signal) });
        }
    }
}
