//! A keeper is one small process for each terminal, which owns its PTY, screen, history and
//! journal. It knows no agent, has one thread, and outlives the daemon that started it.

#![warn(missing_docs)]

mod connection;
mod event_loop;
mod journal;
mod kill;
mod life;
mod line_mode;
mod output;
mod panics;
mod reader;
mod requests;
mod sleep;
mod spawner;
mod stdin;
mod viewers;
mod writes;

use std::collections::BTreeMap;
use std::os::unix::net::UnixListener;
use std::time::Instant;

use ttypool_os::pty::Pty;
use ttypool_os::signals::Signals;
use ttypool_protocol::journal::{Foreground, LineDiscipline};
use ttypool_protocol::launch::Launch;

use crate::connection::Connection;
pub use crate::spawner::run_spawner;

type ConnectionId = u64;

struct Keeper {
    /// This is closed once the program has ended.
    pty: Option<Pty>,
    child: u32,
    /// What the program was started with.
    launch: Launch,
    /// This is set from the moment that the program is told to end for a sleep.
    sleep: Option<sleep::Sleep>,
    phase: life::Phase,
    kill: Option<kill::Kill>,
    output: output::Output,
    journal: journal::Journal,
    writes: writes::Queue,
    stdin: stdin::Stdin,
    listener: UnixListener,
    signals: Signals,
    connections: BTreeMap<ConnectionId, Connection>,
    /// The viewer whose window sets the size.
    size_owner: Option<ConnectionId>,
    /// This is the value in the journal's last entry of the kind.
    watched_until: Option<jiff::Timestamp>,
    /// This and the next are also as the journal last had them.
    foreground: Foreground,
    line_discipline: LineDiscipline,
    recording_error: Option<String>,
    timers: Timers,
}

/// All of these are unset while the terminal is idle.
#[derive(Default)]
struct Timers {
    /// The screen is then saved or, if it has not changed, memory is given back.
    save_or_rest: Option<Instant>,
    /// The foreground process and the tty's modes are then looked at.
    probe: Option<Instant>,
    /// The program is then told of a new size.
    resize: Option<Instant>,
    /// The keeper then stops waiting for the end of a redraw.
    redraw: Option<Instant>,
}
