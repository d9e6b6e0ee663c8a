//! Ending the program and everything below it: HUP, then TERM, then KILL.

use std::time::{Duration, Instant};

use ttypool_os::process::{self, ADOPTS_ORPHANS, Process};
use ttypool_os::signals::Signal;
use ttypool_protocol::keeper::{Reply, Survivor};

use crate::life::Phase;
use crate::{ConnectionId, Keeper};

/// The keeper has to poll, since only the death of a direct child is signalled.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// What is still there this long after KILL is stuck in the kernel, or not ours to signal.
const SURVIVOR_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_GRACE: Duration = Duration::from_secs(86_400);

pub struct Kill {
    began: Instant,
    grace: Duration,
    hung_up_group: Option<u32>,
    /// This signal was last sent to all descendants.
    last_sent: Option<Signal>,
    /// These were alive at the last look. Where no orphan is adopted, nothing else leads to one.
    known: Vec<u32>,
    check_at: Instant,
    requesters: Vec<ConnectionId>,
}

impl Kill {
    pub fn deadline(&self) -> Instant {
        self.check_at
    }

    pub fn check_now(&mut self) {
        self.check_at = Instant::now();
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
    pub fn begin_kill(&mut self, requester: ConnectionId, grace: Duration) {
        if self.kill.is_none() && self.has_ended() {
            // After a natural exit nothing more is killed. This only ends a keeper that stays
            // because it cannot save.
            self.give_up_saving();
            return self.reply(requester, &Reply::Killed { survivors: Vec::new() });
        }
        let began = Instant::now();
        let new = Kill {
            began,
            grace: MAX_GRACE,
            hung_up_group: None,
            last_sent: None,
            known: Vec::new(),
            check_at: began,
            requesters: vec![],
        };
        let kill = self.kill.get_or_insert(new);
        kill.grace = kill.grace.min(grace);
        kill.requesters.push(requester);
    }

    /// Walking the descendants reads every process of the machine, and many keepers may be
    /// killing at once. So the program's own group is tried first, which is usually all of them.
    pub fn advance_kill(&mut self, now: Instant) {
        let has_ended = self.has_ended() || matches!(self.phase, Phase::Asleep);
        let program = self.unreaped_program();
        let Some(kill) = self.kill.as_mut().filter(|kill| kill.check_at <= now) else { return };
        kill.check_at = now + POLL_INTERVAL;
        if let (true, None, None, Some(group)) =
            (ADOPTS_ORPHANS, kill.last_sent, kill.hung_up_group, program)
        {
            kill.hung_up_group = Some(group);
            return send_and_continue(Signal::HUP, |signal| process::signal_group(group, signal));
        }
        if ADOPTS_ORPHANS && !process::has_children() {
            if has_ended {
                self.finish_kill(Vec::new());
            }
            return;
        }
        // HUP and TERM are sent once, so that a handler can start what it needs to clean up.
        let signal = kill.signal_due(now);
        let must_send = kill.last_sent.replace(signal) != Some(signal) || signal == Signal::KILL;
        if ADOPTS_ORPHANS && !must_send && !has_ended {
            return;
        }
        let mut alive = if ADOPTS_ORPHANS {
            process::descendants(std::process::id())
        } else {
            process::descendants_and_orphans(std::process::id(), &kill.known, program)
        };
        kill.known = alive.iter().map(|process| process.pid).collect();
        // The program is not spared even if it is a pool's daemon.
        alive.extend(program.and_then(process::process).filter(Process::is_pool_service));
        if (alive.is_empty() && has_ended) || now >= kill.began + kill.grace + SURVIVOR_TIMEOUT {
            return self.finish_kill(alive);
        }
        let has_had_it =
            |p: &&Process| signal == Signal::HUP && Some(p.group) == kill.hung_up_group;
        for process in alive.iter().filter(|process| must_send && !has_had_it(process)) {
            send_and_continue(signal, |signal| process::signal(process.pid, signal));
        }
    }

    fn finish_kill(&mut self, alive: Vec<Process>) {
        let survivors = alive.into_iter().map(|p| Survivor { pid: p.pid, name: p.name });
        let reply = Reply::Killed { survivors: survivors.collect() };
        let requesters = self.kill.take().into_iter().flat_map(|kill| kill.requesters);
        requesters.for_each(|requester| self.reply(requester, &reply));
        self.end_sleep(None);
    }
}

/// A stopped process takes a signal only once it is continued.
fn send_and_continue(signal: Signal, send: impl Fn(Signal) -> std::io::Result<()>) {
    let _ = send(signal).and_then(|()| send(Signal::CONT));
}
