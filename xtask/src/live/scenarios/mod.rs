//! The scenarios. Each runs with every agent, at every size.

mod first_prompt;

use super::handle::Live;
use crate::Result;

pub struct Scenario {
    pub name: &'static str,
    pub run: fn(&Live) -> Result<()>,
}

pub const ALL: &[Scenario] = &[Scenario { name: "first-prompt", run: first_prompt::run }];
