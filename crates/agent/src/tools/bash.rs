//! The `Bash` tool, which runs a command with no input and no terminal.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;

use super::Output;
use super::bash_start::{self, Started};
use super::context::ToolContext;
use super::process_tree::ProcessTree;
use crate::confinement::{Access, NewSettings, notes};
use crate::text;

const DEFAULT_TIMEOUT_MS: u64 = 120_000;
const MAX_TIMEOUT_MS: u64 = 3_600_000;
/// How long to wait for the pipes to close. A process that has left the session may hold them open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);
/// How much is kept of the start, and of the end, of each output stream.
const KEPT_BYTES: usize = 12 << 10;

#[derive(Deserialize)]
pub struct BashArguments {
    pub command: String,
    #[serde(alias = "timeout")]
    pub timeout_ms: Option<u64>,
    #[serde(default)]
    pub access: Access,
}

/// The start and the end of a stream of any length.
#[derive(Default)]
struct HeadAndTail {
    bytes: Vec<u8>,
    left_out: usize,
}

impl HeadAndTail {
    async fn fill(&mut self, stream: Option<impl AsyncRead + Unpin>) {
        let Some(mut stream) = stream else { return };
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            self.bytes.extend(&buffer[..count]);
            if self.bytes.len() > 2 * KEPT_BYTES {
                self.left_out += self.bytes.drain(KEPT_BYTES..self.bytes.len() - KEPT_BYTES).len();
            }
        }
    }

    fn text(&self) -> String {
        if self.left_out == 0 {
            return String::from_utf8_lossy(&self.bytes).trim_end().to_owned();
        }
        let [head, tail] =
            <[_; 2]>::from(self.bytes.split_at(KEPT_BYTES)).map(String::from_utf8_lossy);
        format!("{head}{}{}", text::gap(self.left_out), tail.trim_end())
    }
}

pub async fn run(
    context: &ToolContext<'_>,
    BashArguments { command, timeout_ms, access }: BashArguments,
) -> Output {
    let limit = timeout_ms.filter(|ms| *ms > 0).unwrap_or(DEFAULT_TIMEOUT_MS);
    if limit > MAX_TIMEOUT_MS {
        return Err(format!(
            "timeout_ms is at most {MAX_TIMEOUT_MS}. Use create_terminal for longer work."
        ));
    }
    let secrets = context.secrets;
    if let Some(mask) = secrets.mask_in(&command) {
        return Err(format!(
            "{mask} stands for a key that is hidden from you, and a command would write it in the \
             key's place. Use Edit or FileWrite, which keep the key."
        ));
    }
    // `new_settings` is bound before `tree`, so that it is dropped after the command has been ended.
    let Started { mut child, access, hidden, mut new_settings } =
        bash_start::start(context, &command, access).await?;
    let is_confined = access != Access::Full;
    let leader = child.id().ok_or("bash ended at once.")?;
    let mut tree = ProcessTree { leader, is_reaped: false, is_confined };
    let mut out = HeadAndTail::default();
    let mut err = HeadAndTail::default();
    let status = {
        let pipes = futures_util::future::join(
            out.fill(child.stdout.take()),
            err.fill(child.stderr.take()),
        );
        let mut pipes = std::pin::pin!(futures_util::future::maybe_done(pipes));
        let status = tokio::select! {
            status = timeout(Duration::from_millis(limit), child.wait()) => status,
            never = async { pipes.as_mut().await; std::future::pending().await } => never,
        };
        tree.is_reaped = status.is_ok();
        drop(tree);
        let _ = timeout(DRAIN_TIMEOUT, pipes).await;
        status
    };
    let out = out.text();
    let err = err.text();
    let mut parts = Vec::from_iter((!out.is_empty()).then_some(out));
    parts.extend((!err.is_empty()).then(|| format!("stderr:\n{err}")));
    let code = match status {
        Ok(Ok(status)) => status.code().or(status.signal().map(|signal| 128 + signal)),
        Ok(Err(error)) => return Err(format!("Cannot wait for bash: {error}.")),
        Err(_) => None,
    };
    // A command that has succeeded may well have printed a text about permissions.
    let errors = if code == Some(0) && !command.contains("2>&1") { err } else { parts.join("\n") };
    let hint = notes::hint(&errors, access == Access::Write).filter(|_| is_confined);
    parts.extend(hint.map(str::to_owned));
    parts.extend(new_settings.iter_mut().flat_map(NewSettings::set_aside));
    let mut end = match code {
        Some(code) => format!("exit_code: {code}"),
        None => format!(
            "It timed out after {limit} ms, and was ended. Use create_terminal for long work."
        ),
    };
    if is_confined {
        end += &format!(" ({})", notes::what_was_hidden(context.project, &hidden));
    }
    parts.push(end);
    if code == Some(0) { Ok(parts.join("\n")) } else { Err(parts.join("\n")) }
}
