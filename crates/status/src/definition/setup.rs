//! How an agent is given our hooks, for one launch or in its own settings, and our MCP server.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Definition;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    /// One event's hook, as JSON or TOML, with `{event}`, `{command}` and a `{name}` of its own.
    entry: String,
    /// What to tell the user after an install.
    pub note: String,
    pub inject: Option<Inject>,
    /// The first whose file exists is used, or else the last.
    pub install: Vec<Install>,
    /// Where it keeps MCP servers, chosen likewise. `{command}` stands for our program.
    pub mcp: Vec<Install>,
    #[serde(skip)]
    pub(super) plugin: &'static str,
}

/// `{dir}` stands for the directory of `files`, and `{url}` for the same as a URL.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Inject {
    pub files: BTreeMap<String, String>,
    /// Alternatives. The first whose flag the user has not given is used, or else the last.
    pub args: Vec<Vec<String>>,
    /// JSON, which is merged with what the variable holds.
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Install {
    /// May start with `~` or `${VARIABLE:-default}`.
    pub file: String,
    pub content: String,
    /// Files that a plugin needs in its directory, such as a manifest, by name.
    #[serde(default)]
    pub beside: BTreeMap<String, String>,
}

impl Definition {
    /// The content of a hooks file, with `{events}` and `{plugin}` filled in.
    pub fn hooks_text(&self, template: &str) -> String {
        let mut events: Vec<_> = self.hooks.on.iter().flat_map(|rule| &rule.events).collect();
        events.sort();
        events.dedup();
        let is_json = self.setup.entry.starts_with('{');
        let entry = |event: &&String| {
            // It is the same in every release, because Codex asks again about a changed one. An
            // installed hook also runs outside the pool, where it must do nothing.
            let command = format!(
                r#"test -z "$TTYPOOL_CLI_BIN" || "$TTYPOOL_CLI_BIN" ipc agent-event --adapter={} {event} || true"#,
                self.name
            );
            let name = serde_json::json!(format!("ttypool-{event}")).to_string();
            let (event, command) = (serde_json::json!(event), serde_json::json!(command));
            let entry =
                self.setup.entry.replace("{event}", &event.to_string()).replace("{name}", &name);
            let entry = entry.replace("{command}", &command.to_string());
            if is_json { format!("{event}:[{entry}]") } else { entry }
        };
        let entries: Vec<_> = events.iter().map(entry).collect();
        let events = if is_json { format!("{{{}}}", entries.join(",")) } else { entries.concat() };
        // A fork of an agent shares its plugin.
        let plugin = self.setup.plugin.replace("{agent}", &self.name);
        template.replace("{events}", &events).replace("{plugin}", &plugin)
    }
}
