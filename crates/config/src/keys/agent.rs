//! The keys of `[agent]`.

use super::Key;
use crate::agent::{Mode, provider, variable};
use crate::value::{Value, boolean, integer, word};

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
pub(super) static KEYS: [Key; 15] = [
    key!(provider: Text, provider,
        "anthropic, openai, z.ai, gemini, openrouter, ollama, llama.cpp or custom; empty for the first with a key."),
    key!(model: Text, word, "Empty for the provider's default."),
    key!(base_url: Text, word, "Empty for the provider's own."),
    key!(api_key_env: Text, variable, "The variable that holds the key; empty for the provider's usual one."),
    key!(pass_env: Text, any_text, "The keys that the agent's commands may inherit, as a list of variables' names, or with commas between."),
    key!(require_approval: Boolean, boolean, "Ask before anything but reading inside the project."),
    key!(confine: Boolean, boolean, "Run commands confined where the system can, so that fewer are asked for."),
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
