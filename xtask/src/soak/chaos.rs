//! The blows, and running a command under them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::Result;
use crate::bench::peers::{Multiplexer, Ttypool};

const UNREACHABLE: i32 = 6;
const MAX_TRIES: usize = 100;

pub struct Storm<'a> {
    pub pool: &'a Ttypool,
    /// None of them has been reaped, so each pid is still ours.
    clients: Mutex<BTreeSet<u32>>,
    blows: Mutex<BTreeMap<&'static str, u32>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Storm<'a> {
    pub fn over(pool: &'a Ttypool) -> Self {
        Self { pool, clients: Mutex::default(), blows: Mutex::default() }
    }

    /// A command that is cut short is run again, as a script would. Gives its exit code and result.
    pub fn run(&self, arguments: &[&str]) -> Result<(i32, Value)> {
        for _ in 0..MAX_TRIES {
            let mut command = self.pool.command(&["--json"]);
            command
                .args(arguments)
                .current_dir(self.pool.home())
                .stdout(Stdio::piped())
                .stderr(Stdio::null());
            let (mut child, mut printed) = (command.spawn()?, Vec::new());
            locked(&self.clients).insert(child.id());
            child.stdout.take().ok_or("no pipe")?.read_to_end(&mut printed)?;
            locked(&self.clients).remove(&child.id());
            let _ = process::signal(child.id(), Signal::CONT);
            if let Some(code) = child.wait()?.code().filter(|code| *code != UNREACHABLE) {
                return Ok((code, serde_json::from_slice(&printed)?));
            }
        }
        Err(format!("{arguments:?} never got through").into())
    }

    /// With the result of one of the `allowed` exit codes.
    pub fn expect(&self, allowed: &[i32], arguments: &[&str]) -> Result<Value> {
        match self.run(arguments)? {
            (code, result) if allowed.contains(&code) => Ok(result),
            (code, result) => Err(format!("{arguments:?} exited {code}: {result}").into()),
        }
    }

    fn daemon(&self) -> Option<u32> {
        let status: Value =
            serde_json::from_str(&self.pool.run(&["daemon", "status", "--json"]).ok()?).ok()?;
        Some(status["pid"].as_u64()? as u32)
    }

    fn strike(&self, blow: &'static str, pid: Option<u32>, signal: Signal) {
        if pid.is_some_and(|pid| process::signal(pid, signal).is_ok()) {
            *locked(&self.blows).entry(blow).or_default() += 1;
        }
    }

    pub fn rage(&self, span: Duration, kills_daemon: bool, rng: &mut Rng) {
        let end = Instant::now() + span;
        while Instant::now() < end {
            let (pause, choice) = (Duration::from_millis(rng.u64(..300)), rng.usize(..));
            let strike_client = |blow, signal| {
                let clients = locked(&self.clients);
                self.strike(
                    blow,
                    clients.iter().nth(choice % clients.len().max(1)).copied(),
                    signal,
                );
            };
            let mut stopped = None;
            match rng.u8(..8) {
                0 | 1 if kills_daemon => self.strike("daemon kills", self.daemon(), Signal::KILL),
                2 => {
                    stopped = self.daemon();
                    self.strike("daemon stops", stopped, Signal::STOP);
                }
                3 | 4 => strike_client("client stops", Signal::STOP),
                _ => strike_client("client kills", Signal::KILL),
            }
            sleep(pause);
            for pid in locked(&self.clients).iter().chain(&stopped) {
                let _ = process::signal(*pid, Signal::CONT);
            }
        }
    }

    pub fn tally(&self) -> String {
        locked(&self.blows)
            .iter()
            .map(|(blow, count)| format!("{count} {blow}"))
            .collect::<Vec<_>>()
            .join(", ")
    }
}
