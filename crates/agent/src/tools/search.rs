//! The `Glob` and `Grep` tools, which search the project's files.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::context::ToolContext;
use super::files::{next_line, open_text};
use super::{Output, off_thread};
use crate::{project, text};

const MAX_FILES: usize = 100;
const MAX_LINES: usize = 800;
const MAX_SEARCHED_LINE_BYTES: usize = 1 << 20;
const MAX_SHOWN_CHARS: usize = 300;

#[derive(Deserialize)]
pub struct SearchArguments {
    pattern: String,
    #[serde(default)]
    path: String,
    glob: Option<String>,
}

/// Lists the files that match `pattern`, in order of name. Links are not followed, so all of the
/// files are below `root`.
fn files(
    root: &Path,
    pattern: &str,
    token: &CancellationToken,
) -> Result<impl Iterator<Item = PathBuf> + use<>, String> {
    let root = root.to_owned();
    let token = token.clone();
    let pattern = match pattern
        .strip_prefix(&format!("{}/", root.display()))
        .or(pattern.strip_prefix("./"))
    {
        Some(from_root) => from_root.to_owned(),
        None if pattern.contains('/') => pattern.to_owned(),
        None => format!("**/{pattern}"),
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let glob = glob.map_err(|error| format!("The pattern is wrong: {error}."))?.compile_matcher();
    root.metadata().map_err(|error| format!("Cannot search {}: {error}.", root.display()))?;
    let walk = project::walk(&root)
        .filter_entry(|entry| entry.file_name() != ".git")
        .sort_by_file_name(Ord::cmp)
        .build();
    Ok((walk.flatten().take_while(move |_| !token.is_cancelled()))
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path)
        .filter(move |path| {
            *path == root || path.strip_prefix(&root).is_ok_and(|rest| glob.is_match(rest))
        }))
}

fn listing(found: impl Iterator<Item = String>, max: usize) -> String {
    let mut lines: Vec<_> = found.take(max + 1).collect();
    if let Some(extra) = lines.get_mut(max) {
        *extra = format!("[There are more than {max}. Narrow the pattern or the path.]");
    }
    if lines.is_empty() { "Nothing matches.".to_owned() } else { lines.join("\n") }
}

pub async fn glob(
    context: &ToolContext<'_>,
    SearchArguments { pattern, path, .. }: SearchArguments,
) -> Output {
    let root = context.approver.readable(&path).await?;
    let project = context.project.clone();
    off_thread(move |token| {
        Ok(listing(files(&root, &pattern, token)?.map(|path| project.name_of(&path)), MAX_FILES))
    })
    .await
}

pub async fn grep(
    context: &ToolContext<'_>,
    SearchArguments { pattern, path, glob }: SearchArguments,
) -> Output {
    let regex =
        regex::Regex::new(&pattern).map_err(|error| format!("The pattern is wrong: {error}"))?;
    let root = context.approver.readable(&path).await?;
    let project = context.project.clone();
    off_thread(move |token| {
        let matches_in = |path: PathBuf| {
            let mut reader = open_text(&path).ok()?.0;
            let name = project.name_of(&path);
            let lines =
                std::iter::from_fn(move || next_line(&mut reader, MAX_SEARCHED_LINE_BYTES).ok()?);
            let found = (1u64..)
                .zip(lines)
                .take_while(|_| !token.is_cancelled())
                .filter(|(_, line)| regex.is_match(line));
            Some(found.map(move |(number, line)| {
                format!("{name}:{number}:{}", text::headline(&line, MAX_SHOWN_CHARS))
            }))
        };
        let files = files(&root, glob.as_deref().unwrap_or("*"), token)?;
        let files = files.filter(|path| *path == root || !project::is_env_file(path));
        Ok(listing(files.filter_map(matches_in).flatten(), MAX_LINES))
    })
    .await
}
