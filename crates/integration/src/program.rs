//! Asking the agent's program on this process's `PATH` about itself.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use ttypool_status::Definition;

/// Some agents load all of themselves before they read their arguments.
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_OUTPUT_BYTES: u64 = 256 << 10;

/// Returns the agent's version, or `None` if its program is not there or names none in time.
pub fn version(agent: &Definition) -> Option<String> {
    first_version_in(&answer(agent.command.first()?, "--version")?).map(str::to_owned)
}

/// Returns what the program prints for `--help`, or `None` if that fails.
pub fn help(program: &str) -> Option<String> {
    answer(program, "--help")
}

fn answer(program: &str, flag: &str) -> Option<String> {
    // A pipe would have no end if the program left a process behind.
    let mut printed = tempfile::tempfile().ok()?;
    let mut command = Command::new(program);
    command.arg(flag).stdin(Stdio::null()).stdout(printed.try_clone().ok()?).stderr(Stdio::null());
    ttypool_os::child::run_within(command, None, TIMEOUT).ok()?.filter(|end| end.success())?;
    let mut bytes = Vec::new();
    printed.rewind().and_then(|()| printed.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn first_version_in(text: &str) -> Option<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !".-+".contains(c));
    words
        .map(|word| word.trim_start_matches('v').trim_end_matches('.'))
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_version_is_found_among_other_words() {
        for (printed, version) in [
            ("2.1.358 (Claude Code)\n", Some("2.1.358")),
            ("codex-cli 0.177.3-alpha.1\n", Some("0.177.3-alpha.1")),
            ("GitHub Copilot CLI 1.0.102.\nRun 'copilot update'.", Some("1.0.102")),
            ("Hermes Agent v0.19.0 (2026.7.20)", Some("0.19.0")),
            ("omp/18.2.3", Some("18.2.3")),
            ("unknown option 2", None),
        ] {
            assert_eq!(super::first_version_in(printed), version);
        }
    }
}
