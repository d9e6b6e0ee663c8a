//! The number by which a prompt is known in its terminal.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A prompt's place among those of its terminal, from 1. It is never used again there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PromptNumber(pub u64);

impl fmt::Display for PromptNumber {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
