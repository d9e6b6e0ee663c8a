//! Building the binary. Maturin does that, with zig as its linker, and checks that it needs no more
//! than glibc 2.17.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Target;
use crate::{Result, output, root, succeed};

const TOOLS: [&str; 2] = ["maturin==1.17.3", "ziglang==0.15.2"];

/// Whether Rust has the target's standard library, or can get it. If not, this says so.
pub(super) fn can_build(target: &Target) -> bool {
    let libraries =
        output(Command::new("rustc").args(["--print=target-libdir", "--target", target.triple]));
    let can = libraries.is_ok_and(|path| Path::new(path.trim()).is_dir())
        || output(Command::new("rustup").args(["target", "add", target.triple])).is_ok();
    if !can {
        eprintln!(
            "warning: {0} is left out, since `rustup target add {0}` has failed",
            target.triple
        );
    }
    can
}

/// Installs the tools in a virtual environment, and returns the directory of its programs.
fn tools(built: &Path) -> Result<PathBuf> {
    let environment = built.join("dist-tools");
    succeed(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    let install = ["install", "--quiet", "--disable-pip-version-check"];
    succeed(Command::new(environment.join("bin/pip")).args(install).args(TOOLS))?;
    Ok(environment.join("bin"))
}

/// Puts the wheel in `out`, and returns the path of its binary.
pub(super) fn binary_and_wheel(target: &Target, built: &Path, out: &Path) -> Result<PathBuf> {
    let tools = tools(built)?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path =
        std::env::join_paths([tools.clone()].into_iter().chain(std::env::split_paths(&path)))?;
    // Cargo would put what it builds for this machine in `target/dist`, among the packages.
    let own = built.join("dist-build");
    let mut maturin = Command::new(tools.join("maturin"));
    maturin.env("PATH", path).current_dir(root().join("crates/ttypool"));
    maturin.args([
        "build",
        "--locked",
        "--profile=dist",
        "--bindings=bin",
        "--target",
        target.triple,
    ]);
    maturin.arg("--target-dir").arg(&own).arg("--out").arg(out);
    succeed(maturin.args(if target.is_linux() {
        &["--zig", "--compatibility=manylinux2014"][..]
    } else {
        &[]
    }))?;
    Ok(own.join(target.triple).join("dist/ttypool"))
}
