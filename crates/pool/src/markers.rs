//! The variables with which an agent, a multiplexer or a terminal marks the programs inside it.
//!
//! A pool terminal is not inside whatever opened it. A program that saw these would take itself for
//! a nested agent, write to its opener's session, or talk to a terminal that is not there. The
//! user's own settings, such as `CLAUDE_CONFIG_DIR` or a key, are no markers.

use ttypool_config::STATE_VARIABLES;
use ttypool_protocol::launch::{CALLER, Context, PORT};

/// A name that ends in `*` stands for all that start so.
#[rustfmt::skip]
const MARKERS: &[&str] = &[
    CALLER, PORT, "AI_AGENT",
    // Claude Code
    "CLAUDECODE", "CLAUDE_PID", "CLAUDE_ENV_FILE", "CLAUDE_JOB_DIR", "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_BRIDGE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_HOST_SESSION_ID", "CLAUDE_CODE_MESSAGING_*",
    "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_KIND",
    "CLAUDE_CODE_SSE_PORT",
    // Codex
    "CODEX_CI", "CODEX_INTERNAL_ORIGINATOR_OVERRIDE", "CODEX_SANDBOX*", "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    // Copilot
    "COPILOT_AGENT_SESSION_ID", "COPILOT_CLI", "COPILOT_LOADER_PID", "COPILOT_PROJECT_DIR",
    // Cursor
    "CURSOR_AGENT", "CURSOR_CONVERSATION_ID",
    // Gemini
    "GEMINI_CLI", "GEMINI_CLI_IDE_*", "GEMINI_PROJECT_DIR", "GEMINI_SESSION_ID",
    // OpenCode and Kilo
    "OPENCODE", "OPENCODE_PID", "KILO_PID",
    // Pi
    "PI_CODING_AGENT", "PI_SESSION_FILE", "PI_SESSION_ID",
    // Multiplexers
    "STY", "TMUX", "TMUX_PANE", "WINDOW", "ZELLIJ", "ZELLIJ_PANE_ID", "ZELLIJ_SESSION_NAME",
    // Terminals
    "COLUMNS", "LINES", "TERMCAP", "ALACRITTY_WINDOW_ID", "ITERM_SESSION_ID", "KITTY_WINDOW_ID",
    "LC_TERMINAL", "TERM_SESSION_ID", "VTE_VERSION", "WEZTERM_PANE", "WT_SESSION",
];

/// An agent sets these too, but so might the user. They go only along with that agent's marker.
const BESIDE_A_MARKER: [(&str, &[&str]); 4] = [
    ("CLAUDECODE", &["CLAUDE_EFFORT"]),
    ("GEMINI_CLI", &["GEMINI_CLI_NO_RELAUNCH"]),
    ("OPENCODE", &["AGENT"]),
    ("PI_CODING_AGENT", &["PI_MODEL", "PI_PROVIDER", "PI_REASONING_LEVEL"]),
];

pub fn remove(context: &mut Context) {
    let mut patterns = [MARKERS, &STATE_VARIABLES].concat();
    for (marker, others) in BESIDE_A_MARKER {
        if context.var(marker).is_some() {
            patterns.extend(others);
        }
    }
    let matches = |pattern: &str, name: &[u8]| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start.as_bytes()),
        None => name == pattern.as_bytes(),
    };
    context.env.retain(|(name, _)| !patterns.iter().any(|pattern| matches(pattern, &name.0)));
}
