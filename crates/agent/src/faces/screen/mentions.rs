//! Completing the path after an `@` at the end of a prompt.

use std::path::Path;

/// A larger project is listed only in part, so that the first `@` stays quick.
const MAX_FILES: usize = 20_000;
const MAX_OFFERED: usize = 50;

/// The files below `directory` that git does not ignore, the nearest first.
pub fn list_files(directory: &Path) -> Vec<String> {
    let entries =
        ignore::WalkBuilder::new(directory).require_git(false).build().flatten().take(MAX_FILES);
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let paths = files
        .filter_map(|file| Some(file.path().strip_prefix(directory).ok()?.to_str()?.to_owned()));
    let mut paths = Vec::from_iter(paths.filter(|path| !path.contains(char::is_control)));
    paths.sort_by_key(|path| (path.matches('/').count(), path.clone()));
    paths
}

/// Returns what comes before the last word and that word without its `@`, if it has one.
pub fn split(typed: &str) -> Option<(&str, &str)> {
    let word = typed.rsplit(char::is_whitespace).next()?;
    Some((&typed[..typed.len() - word.len()], word.strip_prefix('@')?))
}

/// Returns the mentions of the files that have `part`. Those whose name starts with it come first.
pub fn matching(files: &[String], part: &str) -> Vec<String> {
    let part = part.to_lowercase();
    let mut found = Vec::from_iter(files.iter().filter(|path| path.to_lowercase().contains(&part)));
    found.sort_by_key(|path| {
        !path.rsplit('/').next().unwrap_or(path).to_lowercase().starts_with(&part)
    });
    found.into_iter().take(MAX_OFFERED).map(|path| format!("@{path}")).collect()
}
