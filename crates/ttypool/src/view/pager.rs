//! A terminal's history in the person's pager.

use std::io::Write;
use std::process::{Command, Stdio};

use ttypool_client::Client;
use ttypool_protocol::ops::Capture;
use ttypool_protocol::{Error, Result};

const LINES: u64 = 100_000;
const NOT_FOUND: i32 = 127;

/// Returns what the person should know of lines that are missing.
pub fn show_history(client: &Client, target: &str) -> Result<String> {
    let chosen = std::env::var("PAGER").ok().filter(|pager| !pager.is_empty() && pager != "less");
    // Only less is known to take colours.
    let ansi = chosen.is_none();
    let pager = chosen.unwrap_or_else(|| "less -R -+F +G".to_owned());
    let failed = |cause: &dyn std::fmt::Display| Error::failed(format_args!("run {pager}"), cause);
    let child = Command::new("/bin/sh").args(["-c", &pager]).stdin(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| failed(&error))?;
    let request = Capture {
        target: target.to_owned(),
        lines: Some(LINES),
        live: false,
        since: None,
        command: None,
        ansi,
    };
    let mut input = child.stdin.take();
    let captured = client.stream(request, |part| {
        // The person may quit before the pager has read it all.
        input.take_if(|pipe| pipe.write_all(part.as_bytes()).is_err());
        Ok::<(), Error>(())
    });
    let omissions = captured.map(|captured| {
        let mut omissions = captured.omissions();
        if captured.truncated && captured.gaps.is_empty() {
            let earlier = captured.first_line.unwrap_or(1) - 1;
            omissions.push(format!(
                "{earlier} earlier lines are left out; `ttypool history export` has all"
            ));
        }
        omissions.join("; ")
    });
    if let (Some(pipe), Ok(omissions)) = (&mut input, &omissions)
        && !omissions.is_empty()
    {
        let _ = write!(pipe, "\n[{omissions}]");
    }
    drop(input);
    match child.wait().map_err(|error| failed(&error))?.code() {
        Some(NOT_FOUND) => Err(failed(&"it was not found; set PAGER")),
        _ => omissions,
    }
}
