//! A checkout's files, and what has happened to them.

use std::path::Path;

use jiff::Timestamp;
use ttypool_protocol::Result;
use ttypool_protocol::plan::Commit;

use crate::files::text_of;
use crate::git::Git;

/// A list of files or of changes is cut at this length.
pub const MAX_FILES: usize = 5000;

/// Lists the files that git does not ignore, each directory before what is in it. If there are too
/// many, the shallow ones are kept, and the second value is true.
pub fn file_tree(root: &Path) -> (Vec<String>, bool) {
    let mut tree = Vec::new();
    for depth in 1.. {
        let mut walk = ignore::WalkBuilder::new(root);
        walk.hidden(false).max_depth(Some(depth)).sort_by_file_name(Ord::cmp);
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
        let named = entries.skip(1).take(MAX_FILES + 1).filter_map(|entry| {
            let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
            Some(text_of(entry.path().strip_prefix(root).ok()?) + slash)
        });
        let mut deeper: Vec<_> = named.collect();
        if deeper.len() > MAX_FILES {
            deeper.truncate(MAX_FILES);
            return (if tree.is_empty() { deeper } else { tree }, true);
        }
        if std::mem::replace(&mut tree, deeper).len() == tree.len() {
            break;
        }
    }
    (tree, false)
}

/// Returns the lines of `git status --porcelain` for what is below `root`.
pub fn changes(git: &Git, root: &Path) -> Result<Vec<String>> {
    let status = git.at(root, &["status", "--porcelain", "--", "."]).text()?;
    Ok(status.lines().take(MAX_FILES).map(str::to_owned).collect())
}

/// Returns the last 20 commits, the latest first.
pub fn commits(git: &Git, root: &Path) -> Result<Vec<Commit>> {
    if git.commit_of(root, "HEAD")?.is_none() {
        return Ok(Vec::new());
    }
    let log = git
        .at(root, &["log", "-20", "--no-show-signature", "--format=%h%x00%an%x00%ct%x00%s"])
        .text()?;
    let commit = |line: &str| {
        let [id, author, seconds, subject] = line.split('\0').collect::<Vec<_>>()[..] else {
            return None;
        };
        let at = Timestamp::from_second(seconds.parse().ok()?).ok()?;
        Some(Commit {
            id: id.to_owned(),
            author: author.to_owned(),
            at,
            subject: subject.to_owned(),
        })
    };
    Ok(log.lines().filter_map(commit).collect())
}
