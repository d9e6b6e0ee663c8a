//! Lines that a terminal printed, and that cannot be read.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A range of lines that a history no longer has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    /// The number of the first line that is missing.
    pub first_line: u64,
    /// How many are missing. Null if the gap is at the end and its size cannot be known.
    pub lines: Option<u64>,
    /// Why they are missing.
    pub cause: GapCause,
}

/// Why lines are missing from a history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GapCause {
    /// They were dropped to keep the history within its size limit.
    Quota,
    /// Writing them failed, as it does on a full disk.
    NotWritten,
    /// Their file is damaged or was deleted.
    Damaged,
    /// The keeper was killed before it had saved them.
    KeeperKilled,
    /// The keeper does not answer, and may have more than its files do.
    KeeperSilent,
    /// An earlier version of ttypool recorded them, and kept no cause.
    #[serde(other)]
    Unknown,
}

impl Gap {
    /// Returns the part of the gap that is not after line `last`.
    pub fn up_to(self, last: u64) -> Option<Self> {
        let most = last.checked_sub(self.first_line)?.saturating_add(1);
        Some(Self { lines: self.lines.map(|lines| lines.min(most)), ..self })
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.first_line;
        match self.lines {
            Some(1) => write!(f, "line {first} is no longer in history")?,
            Some(count) => write!(f, "{count} lines are no longer in history, from line {first}")?,
            None => write!(f, "an unknown number of lines may be missing, from line {first}")?,
        }
        f.write_str(match self.cause {
            GapCause::Quota => {
                ": the history reached its quota, history.max_size_mb or history.max_pool_size_mb"
            }
            GapCause::NotWritten => ": writing failed, as it does on a full disk",
            GapCause::Damaged => ": a file of the terminal's history is damaged or was deleted",
            GapCause::KeeperKilled => ": the keeper was killed before it had saved its last output",
            GapCause::KeeperSilent => ": the keeper does not answer, so only its files were read",
            GapCause::Unknown => ": the cause is the quota, a full disk or damage",
        })
    }
}

/// How many lines are known to be missing.
pub fn count_missing<'a>(gaps: impl IntoIterator<Item = &'a Gap>) -> u64 {
    gaps.into_iter().filter_map(|gap| gap.lines).sum()
}

/// A sentence for each gap. An endpoint with an earlier version gives only `missing_lines`.
pub fn describe(gaps: &[impl fmt::Display], missing_lines: u64) -> Vec<String> {
    if gaps.is_empty() && missing_lines > 0 {
        return vec![format!("{missing_lines} lines are no longer in history")];
    }
    gaps.iter().map(ToString::to_string).collect()
}
