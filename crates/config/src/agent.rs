//! The built-in agent's settings: `[agent]`, and `[agent.mcp.NAME]`.

use std::collections::BTreeMap;

use toml_edit::Item;

use crate::templates;
use crate::value::{normalize, word};

/// The settings of `ttypool agent`. Each field has the name of its key.
#[derive(Debug, Clone, PartialEq)]
pub struct AgentSettings {
    /// Whose API the agent calls. If it is empty, that is the first provider whose key is set.
    pub provider: String,
    /// If this is empty, the provider's default model is used.
    pub model: String,
    /// If this is empty, the provider's own address is used.
    pub base_url: String,
    /// The variable that holds the API key. If it is empty, the provider's usual one is read.
    pub api_key_env: String,
    /// The variables with keys that the agent's commands may inherit. Commas or spaces separate the
    /// names.
    pub pass_env: String,
    /// Whether the agent asks before it does anything but read inside the project.
    pub require_approval: bool,
    /// Whether commands are confined where the system can do it, so that fewer need approval.
    pub confine: bool,
    /// A conversation starts in this mode, unless the user chooses another.
    pub default_mode: Mode,
    /// How many tokens the model can take in. Zero means the provider's usual number.
    pub context_window: u32,
    /// The most tokens in one answer. Zero means the model's own limit.
    pub max_tokens: u32,
    /// How often a request is tried again after a temporary failure.
    pub max_retries: u8,
    /// This text replaces the built-in instructions. `@PATH` stands for a file's text.
    pub system_prompt_override: String,
    /// This text follows all other instructions. `@PATH` stands for a file's text.
    pub system_prompt_append: String,
    /// Whether z.ai is made to call a tool in a conversation's first answer.
    pub zai_tool_choice_first_turn: bool,
    /// Whether the agent draws on the alternate screen, and not in the scrollback.
    pub alternate_screen: bool,
    /// The agent gets the tools of these servers. Each key is the NAME of `[agent.mcp.NAME]`.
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
            confine: true,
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

/// The kind of work that the built-in agent does, which decides its instructions and tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// The agent may edit files and run commands.
    GeneralPurpose,
    /// The agent reads the project and proposes a plan.
    Plan,
    /// The agent reads the project to answer a question.
    Explore,
}

impl Mode {
    /// This lists every mode, with the default first.
    pub const ALL: [Self; 3] = [Self::GeneralPurpose, Self::Plan, Self::Explore];

    /// Returns the mode as the user writes it in settings and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::GeneralPurpose => "general-purpose",
            Self::Plan => "plan",
            Self::Explore => "explore",
        }
    }

    /// Reads a mode's name in any spelling. `general` and `code` also mean `general-purpose`.
    pub fn parse(text: &str) -> Result<Self, String> {
        match normalize(text).as_str() {
            "general_purpose" | "general" | "code" => Ok(Self::GeneralPurpose),
            "plan" => Ok(Self::Plan),
            "explore" => Ok(Self::Explore),
            _ => Err(format!("{text:?} is not general-purpose, plan or explore")),
        }
    }
}

/// How to reach one MCP server. It has a command or a URL, and never both.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct McpServer {
    /// The program and arguments of a server that speaks on its standard input and output.
    pub command: Vec<String>,
    /// The address of a server that speaks HTTP.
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

/// Returns the standard name of a provider, such as `anthropic` for `claude`.
pub fn provider(text: &str) -> Result<String, String> {
    const NAMES: [&str; 8] =
        ["anthropic", "openai", "gemini", "openrouter", "z.ai", "ollama", "llama.cpp", "custom"];
    match text.trim().to_lowercase().as_str() {
        "claude" => Ok("anthropic".to_owned()),
        "google" => Ok("gemini".to_owned()),
        "zai" => Ok("z.ai".to_owned()),
        "llamacpp" => Ok("llama.cpp".to_owned()),
        name if name.is_empty() || NAMES.contains(&name) => Ok(name.to_owned()),
        _ => Err(format!(
            "{text:?} is not one of {}; custom is any server in OpenAI's shape",
            NAMES.join(", ")
        )),
    }
}

/// Reads the name of an environment variable. The error does not quote the text, which may be the
/// secret itself.
pub(crate) fn variable(text: &str) -> Result<String, String> {
    let name = text.trim().trim_start_matches('$');
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        Ok(name.to_owned())
    } else {
        Err("it takes the name of an environment variable, not the secret itself".to_owned())
    }
}
