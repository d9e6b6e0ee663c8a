//! The faces. Each turns events into output, and input into orders.

pub mod lines;
pub mod screen;

use std::io::{self, Write};

/// Fails when nobody reads it any more.
fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}
