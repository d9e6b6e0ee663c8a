//! Finding the fake agent's binary, which cargo does not build for another package's tests.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

/// Link to it as `claude`, and ttypool takes it for Claude Code.
pub fn binary() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--message-format=json-render-diagnostics"]);
        let built = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output();
        let messages =
            String::from_utf8(built.expect("cargo runs").stdout).expect("it prints JSON");
        let executable =
            |line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
        messages.lines().find_map(executable).expect("the fake agent builds")
    });
    &BUILT
}
