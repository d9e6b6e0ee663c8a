//! Ending the program and everything below it: HUP, then TERM, then KILL.

use std::time::{Duration, Instant};

use ttypool_os::process;
use ttypool_os::signals::Signal;
use ttypool_protocol::keeper::{Reply, Survivor};

use crate::Keeper;
use crate::connection::ConnectionId;

/// Only the death of a direct child is signalled.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// What is still there this long after KILL is stuck in the kernel, or not ours to signal.
const SURVIVAL: Duration = Duration::from_secs(2);
const MAX_GRACE: Duration = Duration::from_secs(86_400);

pub struct Kill {
    began: Instant,
    grace: Duration,
    last_sent: Option<Signal>,
    look_at: Instant,
    askers: Vec<ConnectionId>,
}

impl Kill {
    pub fn deadline(&self) -> Instant {
        self.look_at
    }

    pub fn look_again(&mut self) {
        self.look_at = Instant::now();
    }

    fn signal_due(&self, now: Instant) -> Signal {
        match now - self.began {
            waited if waited >= self.grace => Signal::KILL,
            waited if waited >= self.grace / 4 => Signal::TERM,
            _ => Signal::HUP,
        }
    }
}

impl Keeper {
    pub fn begin_kill(&mut self, asker: ConnectionId, grace: Duration) {
        if self.kill.is_none() && self.has_ended() {
            // A natural exit kills nothing more. This only sends away a keeper that cannot save.
            self.give_up_saving();
            return self.reply(asker, &Reply::Killed { survivors: Vec::new() });
        }
        let began = Instant::now();
        let new = Kill { began, grace: MAX_GRACE, last_sent: None, look_at: began, askers: vec![] };
        let kill = self.kill.get_or_insert(new);
        kill.grace = kill.grace.min(grace);
        kill.askers.push(asker);
    }

    pub fn advance_kill(&mut self, now: Instant) {
        let has_ended = self.has_ended();
        let is_due = |kill: &&mut Kill| kill.look_at <= now;
        let Some(kill) = self.kill.as_mut().filter(is_due) else { return };
        let alive = process::descendants(std::process::id());
        if (alive.is_empty() && has_ended) || now >= kill.began + kill.grace + SURVIVAL {
            let survivors = alive.into_iter().map(|p| Survivor { pid: p.pid, name: p.name });
            let reply = Reply::Killed { survivors: survivors.collect() };
            let askers = std::mem::take(&mut kill.askers);
            self.kill = None;
            return askers.into_iter().for_each(|asker| self.reply(asker, &reply));
        }
        // The first two are sent once, so that a handler can start what it needs to clean up.
        let signal = kill.signal_due(now);
        if kill.last_sent.replace(signal) != Some(signal) || signal == Signal::KILL {
            for process in &alive {
                let _ = process::signal(process.pid, signal);
                let _ = process::signal(process.pid, Signal::CONT);
            }
        }
        kill.look_at = now + LOOK_INTERVAL;
    }
}
