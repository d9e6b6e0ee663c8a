//! A network namespace with only loopback, so that no agent can reach a real service.

use std::ffi::OsStr;
use std::process::Command;

use crate::{Result, output};

/// Runs `program` in a new namespace.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("unshare");
    if ttypool_os::files::user_id() != 0 {
        command.args(["--user", "--map-root-user"]);
    }
    command.args(["--net", "--"]).arg(program);
    command
}

pub fn check_available() -> Result<()> {
    let needed = [("unshare", "util-linux"), ("ip", "iproute2"), ("git", "git")];
    for (program, package) in needed {
        Command::new(program).arg("--version").output().map_err(|error| {
            format!("cannot run {program}: {error}; install {package}, and put it on PATH")
        })?;
    }
    output(&mut command("true")).map(drop).map_err(|error| {
        format!("no network namespace: {error}Run as root, or allow user namespaces.").into()
    })
}

/// Fails unless this is a new namespace, in which nothing is up yet.
pub fn bring_up_loopback() -> Result<()> {
    if !output(Command::new("ip").args(["link", "show", "up"]))?.is_empty() {
        let variable = super::ISOLATED_BINARY;
        return Err(format!("this is no new network namespace; unset {variable}").into());
    }
    output(Command::new("ip").args(["link", "set", "lo", "up"])).map(drop)
}
