//! One stretch of viewing: frames from the keeper to the window, and keys the other way.

use std::io;
use std::time::{Duration, Instant};

use ttypool_client::{Client, Exchange, KeeperConnection};
use ttypool_os::signals::{Signal, Signals};
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::Bytes;
use ttypool_protocol::keeper::{Reply, Request, Viewer};
use ttypool_protocol::ops::{Caller, Events, Located};
use ttypool_protocol::screen::{Colors, Rgb};
use ttypool_screen::input::Input;

use super::keyboard::{Action, Keyboard};
use super::window::Window;
use super::{ViewEnd, ViewMode, failed, status_after, window};
use crate::output::Failure;

const RECONNECT_PAUSE: Duration = Duration::from_millis(300);

pub struct Session<'a> {
    /// This is `None` while the link to the terminal's machine is down.
    keeper: Option<KeeperConnection>,
    reconnect_at: Option<Instant>,
    is_disconnected: bool,
    located: &'a Located,
    window: Window<'a>,
    keyboard: Keyboard,
    view_mode: ViewMode,
    client: &'a Client,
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
        view_mode: ViewMode,
        client: &'a Client,
        located: &'a Located,
    ) -> Self {
        let keeper = Some(keeper);
        let keyboard = Keyboard::new(&client.places);
        Self {
            keeper,
            reconnect_at: None,
            is_disconnected: false,
            located,
            window,
            keyboard,
            view_mode,
            client,
            foreground: None,
        }
    }

    /// Shows the terminal until the view ends. It returns `None` when the person asks for the
    /// history.
    pub fn run(
        mut self,
        signals: &mut Signals,
        mut hold: Option<Exchange<'_, Events>>,
    ) -> Result<Option<ViewEnd>, Failure> {
        self.announce_viewer();
        self.send(&Request::Frame);
        loop {
            if let Some(hold) = &mut hold {
                while hold.take()?.is_some() {}
            }
            let stdin = io::stdin();
            let mut polled =
                vec![PollFd::new(signals, PollFlags::IN), PollFd::new(&stdin, PollFlags::IN)];
            polled.extend(self.keeper.as_ref().map(|keeper| PollFd::new(keeper, PollFlags::IN)));
            polled.extend(hold.as_ref().map(|hold| PollFd::new(hold, PollFlags::IN)));
            let deadline =
                self.keyboard.window.deadline().into_iter().chain(self.reconnect_at).min();
            tty::poll(&mut polled, deadline).map_err(failed)?;
            let mut ready = polled.iter().map(|fd| !fd.revents().is_empty());
            let mut next_is_ready = || ready.next().unwrap_or(false);
            let signalled = next_is_ready();
            let has_keys = next_is_ready();
            let has_frames = self.keeper.is_some() && next_is_ready();
            if next_is_ready()
                && let Some(hold) = &mut hold
            {
                hold.receive()?;
                continue;
            }
            if self.reconnect_at.take_if(|at| *at <= Instant::now()).is_some() {
                self.reconnect();
            }
            for signal in if signalled { signals.take() } else { Vec::new() } {
                if signal != Signal::WINCH {
                    return Ok(Some(ViewEnd::Signalled { status: status_after(signal) }));
                }
                self.window.resize(window()?)?;
                self.announce_viewer();
            }
            if has_frames && let Some(left) = self.show_frames()? {
                return Ok(Some(left));
            }
            let was_prefixed = self.keyboard.awaits_command();
            let (inputs, action) = self.keyboard.read(has_keys);
            self.forward(inputs)?;
            match action {
                Some(Action::Detach) => return Ok(Some(ViewEnd::Detached)),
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
        let _ = self.keeper.as_mut().map(|keeper| keeper.send(request));
    }

    fn reconnect(&mut self) {
        let _ = ttypool_client::connect_or_start(&self.client.places);
        self.keeper = KeeperConnection::view(self.client, self.located).ok();
        self.reconnect_at = self.keeper.is_none().then(|| Instant::now() + RECONNECT_PAUSE);
        self.announce_viewer();
        self.send(&Request::Frame);
    }

    fn announce_viewer(&mut self) {
        let size = (self.view_mode != ViewMode::Watch).then(|| self.window.size());
        self.send(&Request::View(Viewer { author: Caller::person().name, size }));
    }

    /// Tells the keeper the window's colours. The window reports its foreground first, so both are
    /// known by now.
    fn share_colors(&mut self, background: Rgb) {
        let Some(foreground) = self.foreground.take() else { return };
        let colors = Colors { foreground, background };
        self.send(&Request::Colors(colors));
        ttypool_config::colors::remember(&self.client.places, colors);
    }

    fn show_frames(&mut self) -> Result<Option<ViewEnd>, Failure> {
        let is_open = self.keeper.as_mut().is_some_and(KeeperConnection::receive);
        while let Some(reply) = self.keeper.as_mut().and_then(KeeperConnection::take) {
            let frame = match reply {
                Reply::Frame(frame) => frame,
                Reply::Refused { .. } if self.is_disconnected || !self.window.has_screen() => {
                    return Ok(Some(ViewEnd::Ended));
                }
                _ => continue,
            };
            if std::mem::take(&mut self.is_disconnected) {
                self.window.show_notice("")?;
            }
            if self.view_mode == ViewMode::TypeWhileFullScreen
                && !frame.state.modes.alternate_screen
            {
                return Ok(Some(ViewEnd::AtMainScreen));
            }
            let ended = frame.ended;
            self.window.show(frame, self.view_mode != ViewMode::Watch)?;
            if ended {
                return Ok(Some(ViewEnd::Ended));
            }
            self.send(&Request::Frame);
        }
        if !is_open && let Some(endpoint) = self.located.far_endpoint() {
            self.keeper = None;
            self.reconnect_at = Some(Instant::now() + RECONNECT_PAUSE);
            self.is_disconnected = true;
            return self
                .window
                .show_notice(&format!("reconnecting to {endpoint}; keys are not sent"))
                .map(|()| None);
        }
        Ok((!is_open).then_some(ViewEnd::Ended))
    }

    fn forward(&mut self, inputs: Vec<Input>) -> Result<(), Failure> {
        let pressed_key = inputs.iter().any(Input::is_deliberate);
        let focus = inputs.iter().rev().find_map(|input| match input {
            Input::Focus { gained } => Some(*gained),
            _ => input.is_deliberate().then_some(true),
        });
        let is_watching = self.view_mode == ViewMode::Watch;
        let has_report = inputs.iter().any(|input| matches!(input, Input::Focus { .. }));
        if !is_watching && !self.is_disconnected {
            self.type_in(inputs)?;
        }
        if (is_watching || has_report)
            && let Some(has_focus) = focus
        {
            self.send(&Request::Presence { has_focus, pressed_key });
        }
        Ok(())
    }

    fn type_in(&mut self, inputs: Vec<Input>) -> Result<(), Failure> {
        let mut bytes = Vec::new();
        let mut typed = false;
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
