//! Who is asking: the person, or which program.

use std::io::IsTerminal;
use std::path::Path;

use ttypool_os::process::{self, Process};
use ttypool_protocol::TerminalUid;
use ttypool_protocol::launch::{CALLER, KEEPER_SOCKET, TERMINAL_ID};
use ttypool_protocol::ops::Caller;
use ttypool_protocol::terminal::LOCAL;

const SCRIPT: &str = "script";

/// The name of each agent's program or script, and the agent's own name.
const AGENTS: [(&str, &str); 19] = [
    ("claude", "claude-code"),
    ("cline", "cline"),
    ("codex", "codex"),
    ("copilot", "copilot"),
    ("cursor-agent", "cursor"),
    ("droid", "droid"),
    ("gemini", "gemini"),
    ("grok", "grok"),
    ("grok-native", "grok"),
    ("hermes", "hermes"),
    ("kilo", "kilo"),
    ("kilocode", "kilo"),
    ("kimi", "kimi"),
    ("omp", "omp"),
    ("opencode", "opencode"),
    ("pi", "pi"),
    ("qwen", "qwen"),
    ("vibe", "vibe"),
    ("vibe-rs", "vibe"),
];

/// Finds out who runs this command. It is the person only if standard input is a terminal and no
/// agent is among this process's ancestors.
pub fn identify() -> Caller {
    let agent = std::cell::LazyCell::new(nearest_agent);
    if std::io::stdin().is_terminal() && agent.is_none() {
        return Caller::person();
    }
    named_by_environment().unwrap_or_else(|| program(agent.unwrap_or(SCRIPT)))
}

/// Returns the caller that [`identify`] would give a command into which the person pipes.
pub fn caller_when_piped() -> Caller {
    named_by_environment().unwrap_or_else(|| program(SCRIPT))
}

/// Returns the caller that `TTYPOOL_CALLER` names, or else the pool terminal that this runs in.
pub fn named_by_environment() -> Option<Caller> {
    let var = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let name = var(CALLER).or_else(|| var(TERMINAL_ID).map(|id| format!("{LOCAL}:{id}")))?;
    Some(program(&name))
}

/// Returns the uid of the pool terminal that this runs in.
pub fn own_terminal() -> Option<TerminalUid> {
    Some(Path::new(&std::env::var_os(KEEPER_SOCKET)?).file_stem()?.to_str()?.into())
}

/// Makes a caller that is not the person, and so does not get the person's name.
pub fn program(name: &str) -> Caller {
    let prefix = if name.eq_ignore_ascii_case(&Caller::person().name) { "client:" } else { "" };
    Caller { name: format!("{prefix}{name}"), is_person: false }
}

fn nearest_agent() -> Option<&'static str> {
    // Whoever happened to start the daemon is no ancestor of what runs in its terminals.
    let ancestors = process::lineage(std::os::unix::process::parent_id());
    ancestors.take_while(|ancestor| !ancestor.is_pool_service()).find_map(|a| agent_name(&a))
}

fn agent_name(process: &Process) -> Option<&'static str> {
    let named = |word: &str| {
        let stem = Path::new(word).file_stem()?;
        AGENTS.iter().find(|(program, _)| stem == *program).map(|(_, agent)| *agent)
    };
    named(&process.name).or_else(|| {
        let (program, script) = process::program_and_script(process, |word| named(word).is_some());
        named(&program).or_else(|| named(&script?))
    })
}

#[cfg(test)]
mod tests {
    /// The list is a copy, since every command asks, and must not parse the agents' files to do so.
    #[test]
    fn the_agents_are_the_bundled_ones() {
        let agents = ttypool_status::Agents::bundled();
        let pairs = agents.all().flat_map(|a| a.programs.iter().map(|p| (p.as_str(), &*a.name)));
        assert_eq!(pairs.collect::<Vec<_>>(), super::AGENTS);
    }
}
