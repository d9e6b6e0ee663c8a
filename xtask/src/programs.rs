//! Making sure that other programs are there.

use std::process::Command;

use crate::{Result, succeed};

/// The Debian package of each program that is not named as it is.
const PACKAGES: [(&str, &str); 6] = [
    (ttypool_test_sshd::PROGRAM, "openssh-server"),
    ("ssh", "openssh-client"),
    ("node", "nodejs"),
    ("ip", "iproute2"),
    ("/usr/sbin/nginx", "nginx-light"),
    ("rg", "ripgrep"),
];

fn package(program: &str) -> &str {
    PACKAGES.iter().find(|(own, _)| *own == program).map_or(program, |(_, package)| package)
}

pub fn require(programs: &[&str], install: bool) -> Result<()> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_missing = |program: &&str| {
        !std::env::split_paths(&path)
            .any(|dir| ttypool_os::files::is_executable(&dir.join(program)))
    };
    let missing: Vec<&str> = programs.iter().copied().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    if !install {
        let names = missing.join(", ");
        return Err(
            format!("not on PATH: {names}; install them, or add --install to use apt-get").into()
        );
    }
    let apt = || {
        let mut command =
            Command::new(if ttypool_os::files::user_id() == 0 { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-y"]);
        command
    };
    succeed(apt().arg("update"))?;
    succeed(
        apt().args(["install", "--no-install-recommends"]).args(missing.into_iter().map(package)),
    )
}
