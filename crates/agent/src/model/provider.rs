//! Chooses one server, model and key from the settings and the environment.

use std::cell::Cell;

use reqwest::Url;
use ttypool_config::agent::AgentSettings;
use ttypool_protocol::Result;

use super::apis::Api;
use super::server::{self, Server, refusal};
use crate::environment::{agent_variable, boolean_variable, from_environment, invalid_variable};
use crate::secrets::Secrets;

/// When the model is made to call a tool, through the request's `tool_choice`.
#[derive(Clone, Copy, PartialEq)]
pub enum ToolChoicePolicy {
    /// `tool_choice` is not sent.
    Unset,
    Auto,
    FirstAnswer,
    Always,
}

pub struct Provider {
    pub name: &'static str,
    /// The root of the server's API, which ends in a slash.
    pub base_url: Url,
    pub model: String,
    /// How many tokens the model takes in. A local server may have less than is wanted.
    pub window: Cell<u64>,
    pub(super) wanted_window: u64,
    /// The settings give the window.
    pub(super) is_window_set: bool,
    pub(super) api: Api,
    pub key_variable: String,
    pub secrets: Secrets,
    pub(super) key: Option<String>,
    pub(super) tool_choice: ToolChoicePolicy,
}

impl Provider {
    pub fn choose(settings: &AgentSettings, model: Option<&str>) -> Result<Self> {
        let Server { known, base_url, api, key_variable, key } =
            server::choose(settings, from_environment)?;
        let name = known.name;
        let configured = Some(settings.model.clone()).filter(|model| !model.is_empty());
        let model = model.map(str::to_owned).or(agent_variable("MODEL")).or(configured);
        let model = model.unwrap_or_else(|| known.model.to_owned());
        let is_window_set = settings.context_window > 0;
        let wanted_window =
            if is_window_set { settings.context_window } else { known.window }.into();
        Ok(Self {
            name,
            base_url,
            api,
            model,
            window: Cell::new(wanted_window),
            wanted_window,
            is_window_set,
            secrets: Secrets::new(settings, &key_variable, from_environment),
            key_variable,
            key,
            tool_choice: if name == "z.ai" {
                zai_tool_choice(settings)?
            } else {
                ToolChoicePolicy::Unset
            },
        })
    }

    /// OpenAI and Gemini refuse more tools than this, and so may any server that passes requests on.
    pub fn max_tools(&self) -> usize {
        if matches!(self.api, Api::Anthropic | Api::Ollama) { usize::MAX } else { 128 }
    }

    pub fn require_model(&self) -> Result<()> {
        if self.model.trim().is_empty() {
            let hint =
                "`ttypool agent models` lists them; give one with --model, or set agent.model";
            return Err(refusal(format!("the provider {} has no default model", self.name), hint));
        }
        Ok(())
    }

    /// Returns the server's URL without any password or query, so that it is safe to show.
    pub fn address(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_url.path())
    }
}

fn zai_tool_choice(settings: &AgentSettings) -> Result<ToolChoicePolicy> {
    let first = boolean_variable("ZAI_TOOL_CHOICE_FIRST_TURN")?
        .unwrap_or(settings.zai_tool_choice_first_turn);
    match agent_variable("ZAI_TOOL_CHOICE").map(|value| value.to_lowercase()).as_deref() {
        None if first => Ok(ToolChoicePolicy::FirstAnswer),
        None | Some("auto") => Ok(ToolChoicePolicy::Auto),
        Some("required") => Ok(ToolChoicePolicy::Always),
        Some(other) => {
            Err(invalid_variable("ZAI_TOOL_CHOICE", format!("{other:?} is not auto or required")))
        }
    }
}
