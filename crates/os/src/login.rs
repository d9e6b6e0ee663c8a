//! What a fresh login shell would pass on, for a terminal that has no local caller.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Signal, getrlimit};
use ttypool_protocol::launch::{Context, Limit};
use ttypool_protocol::{Bytes, Code, Error, Result};

use crate::tty::{self, PollFd, PollFlags};

/// What a login sets before any shell runs. The rest of our environment is that of whichever
/// command started us, and may hold its keys.
const FROM_LOGIN: [&str; 8] = [
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
];
const PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
const UMASK: u16 = 0o022;
const OPEN_FILES: u64 = 1024;
const SHELL_TIMEOUT: Duration = Duration::from_secs(10);
/// Start-up files print things of their own, so the answer stands between NULs. Only builtins and
/// syntax that fish has too are used.
const PRINT_CONTEXT: &str = r"printf '\000\000\000'; umask; /usr/bin/env -0; printf '\000'";

/// Runs the user's shell as a login shell, and returns the environment and umask that its start-up
/// files set.
pub fn context() -> Result<Context> {
    context_with_first_on_path(None)
}

/// Works like [`context`], but the shell begins with `first` at the head of its `PATH`.
pub fn context_with_first_on_path(first: Option<&std::path::Path>) -> Result<Context> {
    let path = first.map_or(PATH.to_owned(), |first| format!("{}:{PATH}", first.display()));
    let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty());
    let shell = shell.unwrap_or_else(|| "/bin/sh".into());
    // Many people set PATH in a file that only an interactive shell reads. Some start tmux there.
    let asked =
        ask(&shell, &["-l", "-i", "-c"], &path).or_else(|_| ask(&shell, &["-l", "-c"], &path));
    asked.map_err(|cause| {
        let shell = shell.display();
        Error::new(Code::Failed, format!("the login shell {shell} gave no environment: {cause}"))
            .hint(format!("see that `{shell} -l -c env` works, and asks nothing"))
    })
}

fn ask(shell: &OsStr, flags: &[&str], path: &str) -> io::Result<Context> {
    let hard = getrlimit(Resource::Nofile).maximum;
    let soft = Some(hard.map_or(OPEN_FILES, |hard| hard.min(OPEN_FILES)));
    let limits = vec![Limit { resource: "nofile".to_owned(), soft, hard }];
    let inherited = FROM_LOGIN.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new(shell);
    command.args(flags).arg(PRINT_CONTEXT).env_clear().envs(inherited).env("PATH", path);
    command.current_dir(std::env::home_dir().filter(|home| home.is_dir()).unwrap_or("/".into()));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // SAFETY: the closure makes system calls only: it takes no lock and does not allocate.
    unsafe {
        command.pre_exec(|| {
            // An interactive shell would take over the terminal of a daemon in the foreground.
            rustix::process::setsid()?;
            crate::limits::apply(&[], Some(UMASK));
            Ok(())
        });
    }
    let mut child = command.spawn()?;
    let answer = read_answer(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
    if answer.is_err() {
        let _ = crate::process::signal_group(child.id(), Signal::KILL);
    }
    let _ = child.kill();
    child.wait()?;
    Ok(Context { limits, ..answer? })
}

/// Reads until the answer is whole. It does not wait for the pipe's end, which something that a
/// profile started may hold open.
fn read_answer(mut output: std::process::ChildStdout) -> io::Result<Context> {
    let deadline = Instant::now() + SHELL_TIMEOUT;
    let mut printed = Vec::new();
    let mut chunk = [0; 16 << 10];
    while Instant::now() < deadline && printed.len() < 4 << 20 {
        let mut polled = [PollFd::new(&output, PollFlags::IN)];
        tty::poll(&mut polled, Some(deadline))?;
        if polled[0].revents().is_empty() {
            continue;
        }
        match output.read(&mut chunk)? {
            0 => return Err(io::Error::other("it ended first")),
            count => printed.extend_from_slice(&chunk[..count]),
        }
        if let Some(context) = parse(&printed) {
            return Ok(context);
        }
    }
    Err(io::Error::other("its start-up files do not finish"))
}

/// Returns `None` until the whole answer is there.
fn parse(printed: &[u8]) -> Option<Context> {
    fn split<'a>(bytes: &'a [u8], at: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
        let index = bytes.windows(at.len()).position(|window| window == at)?;
        Some((&bytes[..index], &bytes[index + at.len()..]))
    }
    let (umask, rest) = split(split(printed, b"\0\0\0")?.1, b"\n")?;
    let variables = split(rest, b"\0\0")?.0.split(|byte| *byte == 0);
    let env = (variables.filter_map(|variable| split(variable, b"=")))
        .filter(|(name, _)| !matches!(*name, b"_" | b"SHLVL" | b"OLDPWD"))
        .map(|(name, value)| (Bytes(name.to_vec()), Bytes(value.to_vec())));
    let umask = str::from_utf8(umask).ok().and_then(|octal| u16::from_str_radix(octal, 8).ok());
    Some(Context { env: env.collect(), limits: Vec::new(), umask: umask.or(Some(UMASK)) })
}
