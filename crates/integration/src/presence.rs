//! Whether ttypool's entries are in one of an agent's files.

use serde::Serialize;

/// How much of what ttypool would install is in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    /// All of this release's entries are there.
    Installed,
    /// Some are there, but not all that this release has.
    Outdated,
    /// None of the entries is there, or there is no file.
    NotInstalled,
    /// The user has one of their own under our name, which is left alone.
    UsersOwn,
}
