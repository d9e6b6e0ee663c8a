//! One stretch of viewing: frames from the keeper to the window, and keys the other way.

use std::io;

use ttypool_client::KeeperConnection;
use ttypool_config::Places;
use ttypool_os::signals::{Signal, Signals};
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::Bytes;
use ttypool_protocol::keeper::{Reply, Request, Viewer};
use ttypool_protocol::ops::Caller;
use ttypool_protocol::screen::{Colors, Rgb};
use ttypool_screen::input::Input;

use super::keyboard::{Action, Keyboard};
use super::window::Window;
use super::{Left, Manner, failed, status_after, window};
use crate::output::Failure;

pub struct Session<'a> {
    keeper: KeeperConnection,
    window: Window<'a>,
    keyboard: Keyboard,
    manner: Manner,
    places: &'a Places,
    foreground: Option<Rgb>,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.keyboard.window.discard_answers();
    }
}

impl<'a> Session<'a> {
    pub fn new(
        keeper: KeeperConnection,
        window: Window<'a>,
        manner: Manner,
        places: &'a Places,
    ) -> Self {
        Self { keeper, window, keyboard: Keyboard::new(places), manner, places, foreground: None }
    }

    /// `None` when the person asks for the history.
    pub fn run(mut self, signals: &mut Signals) -> Result<Option<Left>, Failure> {
        self.declare();
        self.send(&Request::Frame);
        loop {
            let stdin = io::stdin();
            let mut polled = [
                PollFd::new(signals, PollFlags::IN),
                PollFd::new(&self.keeper, PollFlags::IN),
                PollFd::new(&stdin, PollFlags::IN),
            ];
            tty::poll(&mut polled, self.keyboard.window.deadline()).map_err(failed)?;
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
                None if was_prefixed => self.window.show_notice("")?,
                None => {
                    let prefix = self.keyboard.prefix;
                    self.window
                        .show_notice(&format!("d detach   [ history   {prefix} send {prefix}"))?;
                }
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
        let pressed_key = inputs.iter().any(Input::is_deliberate);
        let focus = inputs.iter().rev().find_map(|input| match input {
            Input::Focus { gained } => Some(*gained),
            _ => input.is_deliberate().then_some(true),
        });
        let is_watching = self.manner == Manner::Watch;
        let has_report = inputs.iter().any(|input| matches!(input, Input::Focus { .. }));
        if !is_watching {
            self.type_in(inputs)?;
        }
        if let Some(has_focus) = focus.filter(|_| is_watching || has_report) {
            self.send(&Request::Presence { has_focus, pressed_key });
        }
        Ok(())
    }

    fn type_in(&mut self, inputs: Vec<Input>) -> Result<(), Failure> {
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
