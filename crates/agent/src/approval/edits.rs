//! Tells which files "any edit" covers.

use std::path::Path;

use ttypool_policy::is_setting;

/// Whether `real` is in the project at `root`, and is none of the settings that later run commands.
pub fn is_ordinary(root: &Path, real: &Path) -> bool {
    let Ok(inside) = real.strip_prefix(root) else { return false };
    // An epic's prompt asks for a report there, under a new name each time.
    let is_report = inside.parent() == Some(Path::new(".ttypool/sessions"))
        && inside.to_string_lossy().ends_with(".result.json");
    // Settings at the top may be a link to a folder with another name.
    let is_linked = std::fs::read_dir(root).into_iter().flatten().flatten().any(|entry| {
        is_setting(&entry.file_name())
            && entry.path().canonicalize().is_ok_and(|target| real.starts_with(target))
    });
    is_report || !(is_linked || inside.iter().any(is_setting))
}
