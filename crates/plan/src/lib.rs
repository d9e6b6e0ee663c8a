//! This crate keeps a project's plan, worktrees, skills and board. The files are the truth: people
//! edit them, and git merges them. Every function blocks, and none knows of the pool's terminals.

#![warn(missing_docs)]

pub mod activity;
pub mod board;
pub mod checkout;
pub mod epics;
pub mod files;
pub mod forge;
pub mod git;
pub mod guides;
pub mod inbox;
mod members;
pub mod ports;
mod private_index;
pub mod projects;
pub mod results;
pub mod snapshot;
pub mod turn_snapshots;
pub mod worktrees;

pub use crate::projects::Project;

/// A project keeps its plan, settings and skills in this folder of its root.
pub const FOLDER: &str = ".ttypool";

/// Makes `text` fit for a file's or a branch's name: up to 40 lower-case letters, digits and
/// dashes.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    slug.truncate(40);
    slug.trim_end_matches('-').to_owned()
}
