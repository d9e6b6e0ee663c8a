//! Showing a terminal in the window that this process runs in.

pub mod follow;
mod keyboard;
mod pager;
mod printer;
mod window;

use std::io::{self, IsTerminal};
use std::path::Path;

use ttypool_client::{Client, KeeperConnection};
use ttypool_config::Places;
use ttypool_os::signals::{Signal, Signals};
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::keeper::{Reply, Request, Viewer};
use ttypool_protocol::launch::KEEPER_SOCKET;
use ttypool_protocol::ops::{Caller, Locate};
use ttypool_protocol::screen::{Colors, Rgb, Size};
use ttypool_protocol::{Bytes, Code, Error, Result};
use ttypool_screen::input::Input;

use self::keyboard::{Action, Keyboard};
use self::window::Window;
use crate::output::{Failure, Output};

/// The signals at which the window is put back as it was, and the process exits.
const FATAL: [Signal; 4] = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT];
const COMMANDS_HINT: &str = "d detach   [ history   Ctrl-Q send Ctrl-Q";

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Watch,
    Type,
    /// For as long as the program stays on the alternate screen.
    TypeWhileFullScreen,
}

pub enum Left {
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

pub fn view(client: &Client, out: &Output, target: &str, manner: Manner) -> Result<Left, Failure> {
    let located = client.call(Locate { target: target.to_owned() })?;
    window()?;
    let socket = client.places.keeper_socket(&located.uid)?;
    let own_socket = std::env::var_os(KEEPER_SOCKET).unwrap_or_default();
    if Path::new(&own_socket).file_name() == socket.file_name() {
        return Err(Error::new(Code::Usage, format!("this is {} already", located.target))
            .hint("a terminal cannot be shown inside itself")
            .into());
    }
    if let Some(agent) =
        std::env::var_os("SSH_AUTH_SOCK").filter(|a| !a.is_empty() && manner != Manner::Watch)
    {
        // On a full disk the person should still get in.
        let _ = client.places.link_ssh_agent(&located.uid, Path::new(&agent));
    }
    let mut signals = Signals::new(&[&FATAL[..], &[Signal::WINCH]].concat()).map_err(failed)?;
    let mut notice = match manner {
        Manner::Watch => "read-only: Ctrl-Q d detaches".to_owned(),
        _ => "Ctrl-Q d detaches".to_owned(),
    };
    loop {
        let Ok(keeper) = KeeperConnection::connect(&socket) else { return Ok(Left::Ended) };
        let window = Window::open(out, notice)?;
        let (keyboard, places) = (Keyboard::default(), &client.places);
        let session = Session { keeper, window, keyboard, manner, places, foreground: None };
        if let Some(left) = session.run(&mut signals)? {
            return Ok(left);
        }
        notice = pager::show_history(client, &located.target)
            .err()
            .map(|e| e.message)
            .unwrap_or_default();
        // Ctrl-C in the pager was meant for the pager.
        let fatal = |signal: &Signal| [Signal::TERM, Signal::HUP].contains(signal);
        if let Some(signal) = signals.take().into_iter().find(fatal) {
            return Ok(Left::Signalled { status: status_after(signal) });
        }
    }
}

struct Session<'a> {
    keeper: KeeperConnection,
    window: Window<'a>,
    keyboard: Keyboard,
    manner: Manner,
    places: &'a Places,
    foreground: Option<Rgb>,
}

impl Session<'_> {
    /// `None` when the person asks for the history.
    fn run(mut self, signals: &mut Signals) -> Result<Option<Left>, Failure> {
        self.declare();
        self.send(&Request::Frame);
        loop {
            let stdin = io::stdin();
            let mut polled = [
                PollFd::new(signals, PollFlags::IN),
                PollFd::new(&self.keeper, PollFlags::IN),
                PollFd::new(&stdin, PollFlags::IN),
            ];
            tty::poll(&mut polled, self.keyboard.deadline()).map_err(failed)?;
            let [signalled, has_frames, has_keys] = polled.map(|fd| !fd.revents().is_empty());
            for signal in if signalled { signals.take() } else { Vec::new() } {
                if signal != Signal::WINCH {
                    return Ok(Some(Left::Signalled { status: status_after(signal) }));
                }
                self.window.resize(window()?)?;
                self.declare();
            }
            if has_frames && let Some(left) = self.show_frames()? {
                return Ok(Some(left));
            }
            let was_prefixed = self.keyboard.awaits_command();
            let (inputs, action) = self.keyboard.read(has_keys);
            self.forward(inputs)?;
            match action {
                Some(Action::Detach) => return Ok(Some(Left::Detached)),
                Some(Action::History) => return Ok(None),
                None if was_prefixed == self.keyboard.awaits_command() => {}
                None => self.window.show_notice(if was_prefixed { "" } else { COMMANDS_HINT })?,
            }
        }
    }

    /// A keeper that has gone shows at the next read.
    fn send(&mut self, request: &Request) {
        let _ = self.keeper.send(request);
    }

    fn declare(&mut self) {
        let size = (self.manner != Manner::Watch).then(|| self.window.size());
        self.send(&Request::View(Viewer { author: Caller::person().name, size }));
    }

    /// The window answers for the foreground first.
    fn share_colors(&mut self, background: Rgb) {
        let Some(foreground) = self.foreground.take() else { return };
        let colors = Colors { foreground, background };
        self.send(&Request::Colors(colors));
        ttypool_config::colors::remember(self.places, colors);
    }

    fn show_frames(&mut self) -> Result<Option<Left>, Failure> {
        let is_open = self.keeper.receive();
        while let Some(reply) = self.keeper.take() {
            let Reply::Frame(frame) = reply else { continue };
            if self.manner == Manner::TypeWhileFullScreen && !frame.state.modes.alternate_screen {
                return Ok(Some(Left::AtMainScreen));
            }
            let ended = frame.ended;
            self.window.show(frame, self.manner != Manner::Watch)?;
            if ended {
                return Ok(Some(Left::Ended));
            }
            self.send(&Request::Frame);
        }
        Ok((!is_open).then_some(Left::Ended))
    }

    fn forward(&mut self, inputs: Vec<Input>) -> Result<(), Failure> {
        if self.manner == Manner::Watch {
            return Ok(());
        }
        let (mut bytes, mut typed) = (Vec::new(), false);
        for mut input in inputs {
            match &mut input {
                &mut Input::Color { is_background: false, color } => self.foreground = Some(color),
                &mut Input::Color { color, .. } => self.share_colors(color),
                Input::Mode { mode: 1007, is_set: true } => self.window.control_wheel()?,
                Input::Mouse(mouse) => self.window.to_screen(mouse),
                _ => {}
            }
            typed |= input.is_deliberate();
            input.encode(&self.window.modes(), &mut bytes);
        }
        if !bytes.is_empty() {
            self.send(&Request::Input { bytes: Bytes(bytes), typed });
        }
        if typed && !self.keyboard.awaits_command() {
            self.window.show_notice("")?;
        }
        Ok(())
    }
}
