//! The faces. Each one shows the engine's events, and gives it what the user types.

pub mod lines;
pub mod screen;

use std::io::{self, Write};

use crate::event::Turn;

/// How a run of the agent ended.
pub struct Finished {
    /// The code that the process should exit with.
    pub code: u8,
    /// The turn that [`Face::Run`](crate::Face::Run) ran. The other faces give none.
    pub turn: Option<Turn>,
}

/// Writes to standard output at once. It fails if nobody reads that any more.
fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}
