//! The files and folders whose writer can have a command run, or get more rights.

use std::ffi::OsStr;

/// Git, ttypool, an agent, an editor or a shell acts on what these say.
const SETTINGS: &str = ".agents .claude .cline .clinerules .codex .copilot .cursor .envrc .factory \
    .gemini .git .githooks .grok .hermes .husky .idea .kilo .kilocode .kimi .kimi-code .mcp.json .omp \
    .opencode .pi .qwen .ttypool .vibe .vscode kilo.json kilo.jsonc opencode.json opencode.jsonc";

/// Whether a file or folder of this name holds such settings, wherever it is.
pub fn is_setting(name: &OsStr) -> bool {
    SETTINGS.split(' ').any(|own| name.eq_ignore_ascii_case(own))
}
