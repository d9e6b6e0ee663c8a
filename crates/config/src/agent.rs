//! The built-in agent's settings: `[agent]`, and `[agent.mcp.NAME]`.

use std::collections::BTreeMap;

use toml_edit::Item;

use crate::settings::{Key, Value, boolean, integer, normalize, word};
use crate::templates;

#[derive(Debug, Clone, PartialEq)]
pub struct AgentSettings {
    pub provider: String,
    pub model: String,
    pub base_url: String,
    pub api_key_env: String,
    pub pass_env: String,
    pub require_approval: bool,
    pub default_mode: Mode,
    /// 0 for the model's usual one.
    pub context_window: u32,
    /// 0 for the provider's default.
    pub max_tokens: u32,
    pub max_retries: u8,
    pub system_prompt_override: String,
    pub system_prompt_append: String,
    pub zai_tool_choice_first_turn: bool,
    pub alternate_screen: bool,
    pub mcp_servers: BTreeMap<String, McpServer>,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self {
            provider: String::new(),
            model: String::new(),
            base_url: String::new(),
            api_key_env: String::new(),
            pass_env: String::new(),
            require_approval: true,
            default_mode: Mode::GeneralPurpose,
            context_window: 0,
            max_tokens: 0,
            max_retries: 3,
            system_prompt_override: String::new(),
            system_prompt_append: String::new(),
            zai_tool_choice_first_turn: false,
            alternate_screen: true,
            mcp_servers: BTreeMap::new(),
        }
    }
}

/// Which of the agents does the work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    GeneralPurpose,
    Plan,
    Explore,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::GeneralPurpose, Self::Plan, Self::Explore];

    pub fn name(self) -> &'static str {
        match self {
            Self::GeneralPurpose => "general-purpose",
            Self::Plan => "plan",
            Self::Explore => "explore",
        }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        match normalize(text).as_str() {
            "general_purpose" | "general" | "code" => Ok(Self::GeneralPurpose),
            "plan" => Ok(Self::Plan),
            "explore" => Ok(Self::Explore),
            _ => Err(format!("{text:?} is not general-purpose, plan or explore")),
        }
    }
}

/// It has a command or a URL, and never both.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct McpServer {
    pub command: Vec<String>,
    pub url: String,
    /// The variable that holds the bearer token for `url`, or one more that `command` inherits.
    pub token_env: String,
    /// Variables to set for `command`. They may hold keys, so they are never printed.
    #[serde(skip)]
    pub env: BTreeMap<String, String>,
    /// The variables that `command` inherits, beside the base ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pass_env: Vec<String>,
}

pub(crate) const MCP_SHAPE: &str =
    r#"write it as [agent.mcp.NAME] with command = ["program", "argument"], or with url"#;

pub(crate) fn read_mcp_server(item: &Item) -> Result<McpServer, String> {
    let mut server = McpServer::default();
    for (key, item) in item.as_table_like().ok_or(MCP_SHAPE)?.iter() {
        match (normalize(key).as_str(), item.as_str()) {
            ("command", _) => server.command = templates::command(item)?,
            ("url", Some(text)) => server.url = word(text)?,
            ("token_env", Some(text)) => server.token_env = variable(text)?,
            ("env", _) => server.env = read_variables(item)?,
            ("pass_env", _) => {
                let names = templates::command(item).map_err(|_| "write pass_env = [\"NAME\"]")?;
                server.pass_env =
                    names.iter().map(|name| variable(name)).collect::<Result<_, _>>()?;
            }
            _ => {
                return Err(format!(
                    "{key} is not understood; {MCP_SHAPE}; it may have token_env, env and pass_env"
                ));
            }
        }
    }
    if server.command.is_empty() == server.url.is_empty() {
        return Err(format!("it needs either a command or a url; {MCP_SHAPE}"));
    }
    Ok(server)
}

fn read_variables(item: &Item) -> Result<BTreeMap<String, String>, String> {
    const SHAPE: &str = r#"write env = { NAME = "value" }, or pass_env = ["NAME"] to inherit one"#;
    let read = |(name, value): (&str, &Item)| {
        Ok((variable(name)?, value.as_str().ok_or(SHAPE)?.to_owned()))
    };
    item.as_table_like().ok_or(SHAPE)?.iter().map(read).collect()
}

/// A provider's own name, for any that people give it.
pub fn provider(text: &str) -> Result<String, String> {
    const NAMES: [&str; 6] = ["anthropic", "openai", "z.ai", "ollama", "llama.cpp", "custom"];
    match text.trim().to_lowercase().as_str() {
        "claude" => Ok("anthropic".to_owned()),
        "zai" => Ok("z.ai".to_owned()),
        "llamacpp" => Ok("llama.cpp".to_owned()),
        name if name.is_empty() || NAMES.contains(&name) => Ok(name.to_owned()),
        _ => Err(format!(
            "{text:?} is not one of {}; custom is any server in OpenAI's shape",
            NAMES.join(", ")
        )),
    }
}

/// The refusal does not quote the text, which may be the key itself.
fn variable(text: &str) -> Result<String, String> {
    let name = text.trim().trim_start_matches('$');
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        Ok(name.to_owned())
    } else {
        Err("it takes the name of an environment variable, not the secret itself".to_owned())
    }
}

macro_rules! key {
    ($field:ident: $kind:ident, $read:expr, $about:literal) => {
        Key {
            name: concat!("agent.", stringify!($field)),
            about: $about,
            get: |config| Value::$kind(config.agent.$field.to_owned().into()),
            set: |config, text| $read(text).map(|value| config.agent.$field = value),
        }
    };
}

fn any_text(text: &str) -> Result<String, String> {
    Ok(text.to_owned())
}

#[rustfmt::skip]
pub(crate) static KEYS: [Key; 14] = [
    key!(provider: Text, provider,
        "anthropic, openai, z.ai, ollama, llama.cpp or custom; empty for the first that has its key set."),
    key!(model: Text, word, "Empty for the provider's default."),
    key!(base_url: Text, word, "Empty for the provider's own."),
    key!(api_key_env: Text, variable, "The variable that holds the key; empty for the provider's usual one."),
    key!(pass_env: Text, any_text, "The keys that the agent's commands may inherit, as a list of variables' names, or with commas between."),
    key!(require_approval: Boolean, boolean, "Ask before anything but reading inside the project."),
    Key {
        name: "agent.default_mode",
        about: "general-purpose, plan or explore.",
        get: |config| Value::Text(config.agent.default_mode.name().to_owned()),
        set: |config, text| Mode::parse(text).map(|mode| config.agent.default_mode = mode),
    },
    key!(context_window: Integer, |text| integer(text, 0..=100_000_000),
        "The model's window in tokens; 0 for the provider's usual one."),
    key!(max_tokens: Integer, |text| integer(text, 0..=10_000_000),
        "The most tokens in one answer; 0 for the model's own limit."),
    key!(max_retries: Integer, |text| integer(text, 0..=20),
        "How often a request is tried again after a passing failure."),
    key!(system_prompt_override: Text, any_text, "Replaces the built-in instructions; @PATH reads a file."),
    key!(system_prompt_append: Text, any_text, "Follows all other instructions; @PATH reads a file."),
    key!(zai_tool_choice_first_turn: Boolean, boolean, "Make z.ai call a tool in a conversation's first answer."),
    key!(alternate_screen: Boolean, boolean, "Draw the TUI on the alternate screen, and not in the scrollback."),
];
