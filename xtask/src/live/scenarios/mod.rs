//! The scenarios. An agent is slow to start, so each makes several checks on one launch.

mod codex_sandbox;
mod delegation;
mod dialogs;
mod epics;
mod first_prompt;
mod forms;
mod moving;
mod phone;
mod policy;
mod requests;
mod review;
mod setup;
mod sleep;
mod status;
mod stops;
mod team;

use super::AGENTS;
use super::handle::Live;
use crate::Result;

pub struct Scenario {
    pub name: &'static str,
    pub run: fn(&Live) -> Result<()>,
    pub agents: &'static [&'static str],
    pub sizes: &'static [(u16, u16)],
}

/// The default, and a phone's.
const BOTH_SIZES: &[(u16, u16)] = &[(120, 40), (47, 30)];
const DEFAULT_SIZE: &[(u16, u16)] = &[BOTH_SIZES[0]];

/// It is run only if it is named.
pub const BENCHMARK: &str = "sleep-benchmark";

/// It is the one that `--versions` runs.
pub const STATUS: &str = "status";

pub const ALL: &[Scenario] = &[
    Scenario { name: STATUS, run: status::run, agents: &AGENTS, sizes: DEFAULT_SIZE },
    Scenario { name: "first-prompt", run: first_prompt::run, agents: &AGENTS, sizes: BOTH_SIZES },
    Scenario { name: "dialogs", run: dialogs::run, agents: &AGENTS, sizes: BOTH_SIZES },
    Scenario { name: "stops", run: stops::run, agents: &AGENTS, sizes: BOTH_SIZES },
    Scenario {
        name: "forms",
        run: forms::run,
        agents: &[
            "claude", "codex", "gemini", "opencode", "copilot", "kimi", "qwen", "grok", "kilo",
        ],
        sizes: BOTH_SIZES,
    },
    Scenario {
        name: "requests",
        run: requests::run,
        agents: &["opencode", "pi", "kimi", "qwen", "omp", "grok", "hermes", "vibe", "kilo"],
        sizes: DEFAULT_SIZE,
    },
    Scenario { name: "phone", run: phone::run, agents: &["claude", "codex"], sizes: DEFAULT_SIZE },
    Scenario {
        name: "setup",
        run: setup::run,
        agents: &[
            "claude", "codex", "gemini", "opencode", "pi", "copilot", "kimi", "qwen", "omp",
            "cline", "grok", "kilo", "agent",
        ],
        sizes: DEFAULT_SIZE,
    },
    Scenario {
        name: "epics",
        run: epics::run,
        agents: &["claude", "codex", "agent"],
        sizes: DEFAULT_SIZE,
    },
    Scenario {
        name: "review",
        run: review::run,
        agents: &["claude", "codex", "agent"],
        sizes: DEFAULT_SIZE,
    },
    Scenario { name: "sleep", run: sleep::run, agents: &AGENTS, sizes: DEFAULT_SIZE },
    Scenario {
        name: "policy",
        run: policy::run,
        agents: &["claude", "codex", "agent"],
        sizes: DEFAULT_SIZE,
    },
    Scenario { name: "move", run: moving::run, agents: &["claude", "codex"], sizes: DEFAULT_SIZE },
    Scenario { name: BENCHMARK, run: sleep::measure, agents: &["claude"], sizes: DEFAULT_SIZE },
    Scenario { name: "delegation", run: delegation::run, agents: &["claude"], sizes: DEFAULT_SIZE },
    Scenario { name: "team", run: team::run, agents: &["claude"], sizes: DEFAULT_SIZE },
    Scenario {
        name: "codex-sandbox",
        run: codex_sandbox::run,
        agents: &["codex"],
        sizes: DEFAULT_SIZE,
    },
];
