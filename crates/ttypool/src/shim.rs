//! This binary under the name `tmux`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::process::ExitCode;

use ttypool_client::Client;
use ttypool_protocol::launch::TERMINAL_ID;
use ttypool_protocol::ops::{MAX_BUFFER_BYTES, Tmux, TmuxOutput};
use ttypool_protocol::{Bytes, wire};
use ttypool_tmux::command::Line;
use ttypool_tmux::{VERSION, secrets};

use crate::arguments::stdin_up_to;

const TRACE_PATH: &str = "TTYPOOL_TMUX_COMPAT_TRACE_PATH";

pub fn run(words: &[OsString]) -> ExitCode {
    let arguments: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let output = ask(&arguments)
        .unwrap_or_else(|failure| TmuxOutput { failure: Some(failure), ..Default::default() });
    let _ = io::stdout().write_all(&output.stdout.0).and_then(|()| io::stdout().flush());
    let stderr = output
        .failure
        .as_ref()
        .map(|failure| format!("{}\n", crate::output::visible(failure)))
        .unwrap_or_default();
    let _ = io::stderr().write_all(stderr.as_bytes());
    if let Some(path) = std::env::var_os(TRACE_PATH).filter(|path| !path.is_empty())
        && let Err(error) = trace(path.as_ref(), &arguments, &output.stdout.0, stderr)
    {
        let _ = writeln!(io::stderr(), "cannot write {TRACE_PATH}: {error}");
    }
    ExitCode::from(u8::from(output.failure.is_some()))
}

fn ask(arguments: &[String]) -> Result<TmuxOutput, String> {
    let line = Line::parse(arguments)?;
    if line.flags.has('V') {
        return Ok(TmuxOutput {
            stdout: format!("tmux {VERSION}\n").as_str().into(),
            failure: None,
        });
    }
    let terminal = ttypool_client::caller::own_terminal()
        .ok_or("this is ttypool's tmux shim, which works only in a pool terminal")?;
    let stdin = match line.reads_stdin() {
        true => stdin_up_to(MAX_BUFFER_BYTES).map_err(|error| error.message)?,
        false => Vec::new(),
    };
    let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into()).to_string_lossy().into_owned();
    let request = Tmux {
        arguments: arguments.to_vec(),
        terminal,
        cwd,
        stdin: Bytes(stdin),
        origin: ttypool_client::origin(),
    };
    Client::from_env().and_then(|client| client.call(request)).map_err(|error| error.message)
}

/// Appends a call to the trace file. It makes one write, so that the lines of calls that overlap
/// stay whole.
fn trace(path: &Path, arguments: &[String], stdout: &[u8], stderr: String) -> io::Result<()> {
    let lossy = |text: OsString| text.to_string_lossy().into_owned();
    let known =
        secrets::known(std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))));
    let printed =
        secrets::mask_words(&[String::from_utf8_lossy(stdout).into_owned(), stderr], &known);
    let entry = serde_json::json!({
        "schema_version": 1,
        "timestamp": ttypool_protocol::now(),
        "terminal_id": std::env::var(TERMINAL_ID).ok(),
        "pane_id": std::env::var("TMUX_PANE").ok(),
        "subcommand": Line::parse(arguments).ok().and_then(|line| Some(line.commands.first()?.name)),
        "arguments": secrets::mask_words(arguments, &known),
        "exit_code": u8::from(!printed[1].is_empty()),
        "stdout": printed[0],
        "stderr": printed[1],
    });
    let mut file = std::fs::File::options().create(true).append(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(std::fs::Permissions::from_mode(0o600))?;
    }
    file.write_all(&wire::encode(&entry))
}
