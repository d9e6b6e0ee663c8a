//! A project's plan as files, which are the truth: people edit them, and git merges them. All of it
//! blocks, and none of it knows of the pool.

pub mod activity;
pub mod board;
pub mod checkout;
pub mod epics;
pub mod files;
pub mod git;
pub mod guides;
pub mod inbox;
mod members;
pub mod projects;
pub mod results;
pub mod snapshot;
pub mod worktrees;

pub use crate::projects::Project;

/// In a project's root.
pub const FOLDER: &str = ".ttypool";

/// The start of `text`, on one line.
pub fn brief(text: &str, max_chars: usize) -> String {
    let spaced = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut characters = spaced.skip(1);
    let start: String = characters.by_ref().take(max_chars).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

/// `text` as a part of a file's or a branch's name.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    slug.truncate(40);
    slug.trim_end_matches('-').to_owned()
}
