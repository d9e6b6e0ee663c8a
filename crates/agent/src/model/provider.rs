//! Chooses one server, model and key from the settings and the environment.

use reqwest::Url;
use ttypool_config::agent::AgentSettings;
use ttypool_protocol::Result;

use super::server::{self, Api, Server, refusal};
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
    pub window: u64,
    pub key_variable: String,
    pub secrets: Secrets,
    pub(super) key: Option<String>,
    pub(super) tool_choice: ToolChoicePolicy,
}

impl Provider {
    pub fn choose(settings: &AgentSettings, model: Option<&str>) -> Result<Self> {
        let Server { known, base_url, key_variable, key } =
            server::choose(settings, from_environment)?;
        let name = known.name;
        let configured = Some(settings.model.clone()).filter(|model| !model.is_empty());
        let model = model.map(str::to_owned).or(agent_variable("MODEL")).or(configured);
        let model = model.unwrap_or_else(|| known.model.to_owned());
        if model.trim().is_empty() {
            let hint = "give --model, or run `ttypool config set agent.model NAME`";
            return Err(refusal(format!("the provider {name} has no default model"), hint));
        }
        Ok(Self {
            name,
            base_url,
            model,
            window: if settings.context_window > 0 {
                settings.context_window
            } else {
                known.window
            }
            .into(),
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

    pub(super) fn api(&self) -> Api {
        Api::of(self.name)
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
