//! Whether ttypool's entries are in one of an agent's files.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Installed,
    /// Some are there, but not all that this release has.
    Outdated,
    NotInstalled,
    /// The user has one of their own under our name, which is left alone.
    UsersOwn,
}
