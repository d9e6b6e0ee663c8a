//! The main thread's loop. It waits for keys, frames and callbacks, and draws after them. While
//! nothing happens, it does not wake.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use ttypool_client::Client;
use ttypool_os::signals::{Signal, Signals};
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::layout::{Change, Layout};
use ttypool_protocol::ops::Arrange;
use ttypool_protocol::{Result, TerminalUid};

use crate::calls::Calls;
use crate::commands::Action;
use crate::keyboard::Keyboard;
use crate::painter::Painter;
use crate::state::{Workbench, window_id};
use crate::subscriptions;
use crate::window::{self, Window, failed};

/// How long to wait at exit for the daemon to accept the last changes to the layout.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Runs the workbench in this terminal until the person leaves it, and returns the exit code. It
/// starts in `workspace`, with a shell if that is empty, or else where the window that was used last is.
pub fn run(client: Client, workspace: Option<String>) -> Result<u8> {
    let host =
        ttypool_client::caller::own_terminal().filter(|uid| client.places.terminal(uid).exists());
    let is_named = workspace.is_some();
    let layout = first_layout(&client, host.is_some(), workspace)?;
    let watched = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT, Signal::WINCH];
    let mut signals = Signals::new(&watched).map_err(failed)?;
    window::with_window(|window| {
        let mut workbench = Workbench::new(client, window, host, layout).map_err(failed)?;
        if is_named && workbench.view.tab(&workbench.layout).is_none() {
            workbench.perform(Action::NewTab);
        }
        let mut keyboard = Keyboard::expecting_answers();
        let code = workbench.serve(&mut keyboard, &mut signals).map_err(failed);
        workbench.finish_arranging();
        keyboard.discard_answers();
        code
    })
}

/// Returns the layout with this window's first view. The daemon hears of that view before anything is
/// drawn, so that a script which sees the window can move its focus.
fn first_layout(client: &Client, is_in_pool: bool, workspace: Option<String>) -> Result<Layout> {
    let stored = client.call(Arrange::default())?;
    let mut layout = if is_in_pool { Layout::default() } else { stored };
    let anothers_popup = layout.view.popup().map(|_| Change::Float { target: None });
    for change in anothers_popup.into_iter().chain(workspace.map(|name| Change::Workspace { name }))
    {
        layout.apply(&change)?;
    }
    if is_in_pool {
        return Ok(layout);
    }
    let window = Some((window_id(), layout.view.clone()));
    // A full disk must not keep the person from their terminals.
    Ok(client.call(Arrange { changes: Vec::new(), window }).unwrap_or(layout))
}

impl Workbench {
    fn new(
        client: Client,
        window: Window,
        host: Option<TerminalUid>,
        layout: Layout,
    ) -> io::Result<Self> {
        let mut workbench = Self {
            window,
            host,
            calls: Calls::new(client, Self::take_arrangement)?,
            needs_redraw: true,
            is_leaving: false,
            config_problem: None,
            reload_at: None,
            colors: None,
            overlays: Vec::new(),
            resting: Default::default(),
            marked: None,
            copies: Vec::new(),
            jumps: Default::default(),
            painter: Default::default(),
            canvas: Default::default(),
            settings: Default::default(),
            pool: Default::default(),
            layout: layout.shared.clone(),
            view: layout.view.clone(),
            daemon_layout: Default::default(),
            screens: Default::default(),
            sidebar: Default::default(),
            typing: Default::default(),
            attention: Default::default(),
        };
        workbench.take_layout(Some(layout));
        workbench.calls.spawn(subscriptions::follow_pool);
        workbench.calls.spawn(subscriptions::follow_focus_requests);
        if let Err(error) = workbench.calls.watch_config(Self::reload_soon) {
            workbench.show_error(&format!("changes to the config will not apply live: {error}"));
        }
        workbench.reload();
        Ok(workbench)
    }

    fn serve(&mut self, keyboard: &mut Keyboard, signals: &mut Signals) -> io::Result<u8> {
        while !self.is_leaving {
            self.draw_if_needed();
            self.window.flush()?;
            let stdin = io::stdin();
            let deadline = self.deadline();
            let own = [signals.as_fd(), self.calls.as_fd(), stdin.as_fd()];
            let mut polled = Vec::from(own.each_ref().map(|fd| PollFd::new(fd, PollFlags::IN)));
            let keepers: Vec<_> = self
                .screens
                .iter()
                .filter_map(|(t, screen)| Some((t, screen.keeper.as_ref()?)))
                .collect();
            polled.extend(keepers.iter().map(|(_, keeper)| {
                PollFd::new(
                    *keeper,
                    if keeper.has_unsent() {
                        PollFlags::IN | PollFlags::OUT
                    } else {
                        PollFlags::IN
                    },
                )
            }));
            tty::poll(&mut polled, deadline.into_iter().chain(keyboard.deadline()).min())?;
            let [is_signalled, has_callbacks, has_keys] =
                [0, 1, 2].map(|at| !polled[at].revents().is_empty());
            let has_frames = |fd: &PollFd<'_>| !fd.revents().difference(PollFlags::OUT).is_empty();
            let ready = keepers.iter().zip(&polled[3..]).filter(|(_, fd)| has_frames(fd));
            let ready: Vec<_> = ready.map(|((target, _), _)| (*target).clone()).collect();

            for signal in if is_signalled { signals.take() } else { Vec::new() } {
                if signal != Signal::WINCH {
                    return Ok(128 + signal.as_raw() as u8);
                }
                self.painter = Painter::default();
                self.needs_redraw = true;
            }
            for callback in if has_callbacks { self.calls.take() } else { Vec::new() } {
                callback(self);
                self.needs_redraw = true;
            }
            if deadline.is_some_and(|at| at <= Instant::now()) {
                self.run_timers();
            }
            let Some(inputs) = keyboard.read(has_keys) else { break };
            self.take_inputs(inputs);
            self.screens
                .values_mut()
                .filter_map(|screen| screen.keeper.as_mut())
                .for_each(|keeper| keeper.flush());
            ready.iter().for_each(|target| self.read_screen(target));
        }
        Ok(0)
    }

    fn deadline(&self) -> Option<Instant> {
        [self.reload_at, self.canvas.redraw_at, self.typing.deadline(), self.attention.deadline()]
            .into_iter()
            .flatten()
            .min()
    }

    fn run_timers(&mut self) {
        if self.reload_at.take_if(|at| *at <= Instant::now()).is_some() {
            self.reload();
        }
        self.raise_alerts();
        self.needs_redraw = true;
    }

    fn finish_arranging(&mut self) {
        let deadline = Instant::now() + EXIT_TIMEOUT;
        while self.daemon_layout.unanswered > 0 && Instant::now() < deadline {
            let _ = tty::poll(&mut [PollFd::new(&self.calls, PollFlags::IN)], Some(deadline));
            self.calls.take().into_iter().for_each(|callback| callback(self));
        }
    }
}
