//! One thread waits for keys, frames and deeds, and draws after them. Idle, it never wakes.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use ttypool_client::Client;
use ttypool_os::signals::{Signal, Signals};
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::Result;
use ttypool_protocol::ops::Status;

use crate::bench::Bench;
use crate::calls::Calls;
use crate::keyboard::Keyboard;
use crate::surface::Surface;
use crate::window::{self, Window, failed};

/// For the daemon to take the last changes to the layout.
const PARTING: Duration = Duration::from_secs(2);

/// Returns the exit code.
pub fn run(client: Client) -> Result<u8> {
    client.call(Status {})?;
    let watched = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT, Signal::WINCH];
    let mut signals = Signals::new(&watched).map_err(failed)?;
    window::with_window(|window| {
        let mut bench = Bench::new(client, window).map_err(failed)?;
        let mut keyboard = Keyboard::expecting_answers();
        let code = bench.serve(&mut keyboard, &mut signals).map_err(failed);
        bench.finish_arranging();
        keyboard.discard_answers();
        code
    })
}

impl Bench {
    fn new(client: Client, window: Window) -> io::Result<Self> {
        let mut bench = Self {
            window,
            host: ttypool_client::caller::own_terminal()
                .filter(|uid| client.places.terminal(uid).exists()),
            calls: Calls::new(client)?,
            is_stale: true,
            is_leaving: false,
            config_problem: None,
            reload_at: None,
            colors: None,
            overlays: Vec::new(),
            clipboard: String::new(),
            surface: Default::default(),
            canvas: Default::default(),
            settings: Default::default(),
            pool: Default::default(),
            layout: Default::default(),
            view: Default::default(),
            kept: Default::default(),
            feeds: Default::default(),
            sidebar: Default::default(),
            typing: Default::default(),
            attention: Default::default(),
        };
        if let Err(error) = bench.calls.watch_config() {
            bench.complain(&format!("changes to the config will not apply live: {error}"));
        }
        bench.reload();
        Ok(bench)
    }

    fn serve(&mut self, keyboard: &mut Keyboard, signals: &mut Signals) -> io::Result<u8> {
        while !self.is_leaving {
            self.draw_if_stale();
            self.window.flush()?;
            let (stdin, deadline) = (io::stdin(), self.deadline());
            let own = [signals.as_fd(), self.calls.as_fd(), stdin.as_fd()];
            let mut polled = Vec::from(own.each_ref().map(|fd| PollFd::new(fd, PollFlags::IN)));
            let keepers: Vec<_> = self
                .feeds
                .iter()
                .filter_map(|(t, feed)| Some((t, feed.keeper.as_ref()?)))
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
            let [is_signalled, has_deeds, has_keys] =
                [0, 1, 2].map(|at| !polled[at].revents().is_empty());
            let has_frames = |fd: &PollFd<'_>| !fd.revents().difference(PollFlags::OUT).is_empty();
            let ready = keepers.iter().zip(&polled[3..]).filter(|(_, fd)| has_frames(fd));
            let ready: Vec<_> = ready.map(|((target, _), _)| (*target).clone()).collect();

            for signal in if is_signalled { signals.take() } else { Vec::new() } {
                if signal != Signal::WINCH {
                    return Ok(128 + signal.as_raw() as u8);
                }
                (self.surface, self.is_stale) = (Surface::default(), true);
            }
            for deed in if has_deeds { self.calls.take() } else { Vec::new() } {
                deed(self);
                self.is_stale = true;
            }
            if deadline.is_some_and(|at| at <= Instant::now()) {
                self.pass_time();
            }
            let Some(inputs) = keyboard.read(has_keys) else { break };
            self.take_inputs(inputs);
            self.feeds
                .values_mut()
                .filter_map(|feed| feed.keeper.as_mut())
                .for_each(|keeper| keeper.flush());
            ready.iter().for_each(|target| self.read_feed(target));
        }
        Ok(0)
    }

    fn deadline(&self) -> Option<Instant> {
        [self.reload_at, self.canvas.redraw_at, self.typing.deadline(), self.attention.deadline()]
            .into_iter()
            .flatten()
            .min()
    }

    fn pass_time(&mut self) {
        if self.reload_at.take_if(|at| *at <= Instant::now()).is_some() {
            self.reload();
        }
        self.raise_alerts();
        self.is_stale = true;
    }

    fn finish_arranging(&mut self) {
        let deadline = Instant::now() + PARTING;
        while self.kept.unanswered > 0 && Instant::now() < deadline {
            let _ = tty::poll(&mut [PollFd::new(&self.calls, PollFlags::IN)], Some(deadline));
            self.calls.take().into_iter().for_each(|deed| deed(self));
        }
    }
}
