//! The list of slash commands, which feeds help and completion. The engine runs them.

use ttypool_config::agent::Mode;

use crate::instructions;

/// Each command's name, its argument, and what it does.
pub const ALL: [(&str, &str, &str); 13] = [
    ("/help", "", "list the commands"),
    ("/agents", "", "list the agents"),
    ("/tools", "", "list this agent's tools"),
    ("/context", "", "show how full the window is"),
    ("/cost", "", "show the tokens used, and their price"),
    ("/compact", "[FOCUS]", "summarise the past, to make room"),
    ("/mode", "[AGENT]", "show or change the agent"),
    ("/model", "[NAME]", "list the models, or change the model"),
    ("/session", "[list|ID]", "resume a conversation, by default the last"),
    ("/clear", "", "begin a new conversation"),
    ("/status", "", "show the model, the project and the files"),
    ("/export", "[PATH]", "write the conversation to a new file"),
    ("/exit", "", "leave"),
];

/// Tells a slash command from a prompt. A line that starts with a path, such as `/etc/hosts is
/// wrong`, is a prompt.
pub fn is_command(line: &str) -> bool {
    let name = line.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| !name.contains('/'))
}

/// Returns the lines that `typed` can be completed to, each with what it does.
pub fn completions(typed: &str) -> Vec<(String, &'static str)> {
    let all: Vec<_> = match typed.split_once(' ') {
        None if typed.starts_with('/') => {
            ALL.map(|(name, _, about)| (name.to_owned(), about)).into()
        }
        Some(("/mode", _)) => Mode::ALL
            .map(|mode| (format!("/mode {}", mode.name()), instructions::purpose(mode)))
            .into(),
        Some(("/session", _)) => vec![("/session list".to_owned(), "list the saved conversations")],
        _ => Vec::new(),
    };
    all.into_iter().filter(|(line, _)| line.starts_with(typed)).collect()
}
