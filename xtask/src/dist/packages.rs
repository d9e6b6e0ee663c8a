//! One target's tarball, Debian package and npm package.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use ttypool_protocol::VERSION;

use super::{DESCRIPTION, LICENSES, Target, packaging, write};
use crate::{Result, output, root};

/// Each shell, and where it looks for completions below a prefix.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/ttypool"),
    ("fish", "share/fish/vendor_completions.d/ttypool.fish"),
    ("zsh", "share/zsh/site-functions/_ttypool"),
];

/// `runnable` is a ttypool that runs on this machine.
pub(super) fn make(target: &Target, binary: &Path, runnable: &Path, out: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let prefix = scratch.path().join(target.name());
    write(&prefix.join("bin/ttypool"), fs::read(binary)?, 0o755)?;
    output(Command::new(runnable).arg("man").arg(prefix.join("share/man/man1")))?;
    for (shell, path) in COMPLETIONS {
        write(
            &prefix.join(path),
            output(Command::new(runnable).args(["completions", shell]))?,
            0o644,
        )?;
    }
    copy_licenses(&prefix.join("share/doc/ttypool"))?;
    output(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&prefix))?;

    let mut tar = Command::new("tar");
    tar.args(["--use-compress-program=gzip -9n", "--numeric-owner", "-cf"])
        .arg(out.join(target.tarball()));
    output(tar.arg(target.name()).current_dir(&scratch))?;

    let [os, cpu] = target.npm;
    let mut fields =
        json!({"name": target.npm_name(), "os": [os], "cpu": [cpu], "preferUnplugged": true});
    if target.is_linux() {
        fields["libc"] = json!(["glibc"]);
    }
    npm_package(fields, &fs::read(binary)?, out)?;
    target.debian.map_or(Ok(()), |architecture| debian_package(architecture, &prefix, out))
}

fn copy_licenses(directory: &Path) -> Result<()> {
    LICENSES
        .iter()
        .try_for_each(|name| write(&directory.join(name), fs::read(root().join(name))?, 0o644))
}

/// Makes a package whose `bin/ttypool` is `program`.
pub(super) fn npm_package(mut fields: Value, program: &[u8], out: &Path) -> Result<()> {
    let package = tempfile::tempdir()?;
    fields["version"] = VERSION.into();
    fields["description"] = DESCRIPTION.into();
    fields["license"] = env!("CARGO_PKG_LICENSE").into();
    write(&package.path().join("package.json"), serde_json::to_string_pretty(&fields)?, 0o644)?;
    write(&package.path().join("bin/ttypool"), program, 0o755)?;
    copy_licenses(package.path())?;
    output(Command::new("npm").args(["pack", "--pack-destination"]).arg(out).current_dir(&package))
        .map(drop)
}

/// It moves `prefix` away.
fn debian_package(architecture: &str, prefix: &Path, out: &Path) -> Result<()> {
    let package = prefix.with_file_name("package");
    let control =
        packaging("control")?.replace("@VERSION@", VERSION).replace("@ARCHITECTURE@", architecture);
    write(&package.join("DEBIAN/control"), control, 0o644)?;
    fs::rename(prefix, package.join("usr"))?;
    let share = package.join("usr/share");
    // Debian's zsh looks for the completions of packages here.
    fs::rename(share.join("zsh/site-functions"), share.join("zsh/vendor-completions"))?;
    output(Command::new("gzip").arg("-9nr").arg(share.join("man")))?;
    output(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&package))?;
    // An older dpkg reads xz, and no zstd.
    output(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "-Zxz", "--build"])
            .arg(package)
            .arg(out),
    )
    .map(drop)
}
