//! Why a link did not come up, from what its program said.

use ttypool_protocol::endpoint::Route;
use ttypool_protocol::{Code, Error};

const MAX_QUOTED_CHARS: usize = 300;

/// Why a link did not come up.
#[derive(Clone)]
pub struct Failure {
    /// This names the cause and the remedy, and quotes the end of what the program printed.
    pub error: Error,
    /// Trying again unasked would not help, and might get the user locked out.
    pub is_permanent: bool,
    pub(crate) lacks_ttypool: bool,
}

/// `printed` is from both of the program's outputs. `code` is `None` while it runs.
pub fn diagnose(id: &str, route: &Route, printed: &str, code: Option<i32>) -> Failure {
    let says = |signs: &[&str]| signs.iter().any(|sign| printed.contains(sign));
    let host = if let Route::Ssh { host, .. } = route { host.as_str() } else { "HOST" };
    let lacks_ttypool = matches!(code, Some(126 | 127)) || says(&["executable file not found"]);
    let (is_permanent, cause, hint) = match code {
        _ if says(&[
            "REMOTE HOST IDENTIFICATION HAS CHANGED",
            "has changed and you have requested",
        ]) =>
        {
            (
                true,
                "its host key has changed",
                format!(
                    "if you know why, `ssh {host}` says how to remove the old key; if not, do not connect"
                ),
            )
        }
        _ if says(&["Host key verification failed"]) => (
            true,
            "its host key is not known yet",
            format!("run `ssh {host}` once, and check the key that it shows"),
        ),
        Some(255) if says(&["Permission denied", "Too many authentication failures"]) => (
            true,
            "it refused your key",
            format!(
                "see that `ssh -o BatchMode=yes {host} true` works; ttypool cannot ask for a password, so use `ssh-add`"
            ),
        ),
        Some(2) if says(&["unrecognized subcommand"]) => {
            (true, "its ttypool is too old", format!("run `ttypool endpoint upgrade {id}`"))
        }
        _ if lacks_ttypool => (
            false,
            "ttypool was not found there",
            format!(
                "`ttypool endpoint upgrade {id}` installs it; or add the endpoint with --remote-command"
            ),
        ),
        Some(255) if matches!(route, Route::Ssh { .. }) => {
            (false, "ssh could not connect", format!("see that `ssh {host}` works"))
        }
        Some(_) => (
            false,
            "it ended with no handshake",
            "run its command by hand; `ttypool endpoint list` shows it".to_owned(),
        ),
        None => (
            false,
            "it gave no handshake in time",
            "see that it asks nothing, and that its command keeps standard input open".to_owned(),
        ),
    };
    let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    let start = words.char_indices().rev().nth(MAX_QUOTED_CHARS).map_or(0, |(at, _)| at);
    let quote =
        if words.is_empty() { String::new() } else { format!("; it said {:?}", &words[start..]) };
    Failure {
        error: Error::new(Code::Unreachable, format!("cannot reach {id}: {cause}{quote}"))
            .hint(hint),
        is_permanent,
        lacks_ttypool,
    }
}
