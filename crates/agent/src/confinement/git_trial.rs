//! Tells from a confined `git status` whether git gives true answers under a confinement. It calls a
//! tracked file that it cannot read changed, and goes on without a config that it cannot read.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Output;

use crate::project::Project;

pub const LINE: &str = "git status --porcelain -z --no-renames";

/// `output` is that of [`LINE`]. The error says why git should not run confined.
pub fn judge(output: &Output, project: &Project, hidden: &[PathBuf]) -> Result<(), String> {
    if !output.status.success() || !output.stderr.is_empty() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(format!("git fails that way, with {:?}", errors.lines().next().unwrap_or("")));
    }
    for record in output.stdout.split(|byte| *byte == 0) {
        // The second letter compares the file with the index.
        let [_, b'M' | b'T' | b'D', b' ', name @ ..] = record else { continue };
        let changed = project.root.join(OsStr::from_bytes(name));
        // What has changed may be a submodule, with a hidden file in it.
        if let Some(path) =
            hidden.iter().find(|own| changed.starts_with(own) || own.starts_with(&changed))
        {
            return Err(format!("git would read {}, which is private", project.name_of(path)));
        }
    }
    Ok(())
}
