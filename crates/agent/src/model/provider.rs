//! From the settings and the environment to one server, model and key.

use reqwest::Url;
use ttypool_config::agent::AgentSettings;
use ttypool_protocol::Result;

use super::server::{self, Server, refusal};
use crate::environment::{bad_variable, from_environment, switch, variable};
use crate::secrets::Secrets;

#[derive(Clone, Copy, PartialEq)]
pub enum Forcing {
    /// `tool_choice` is not sent.
    Unset,
    Auto,
    FirstAnswer,
    Always,
}

pub struct Provider {
    pub name: &'static str,
    /// Ends in a slash.
    pub base_url: Url,
    pub model: String,
    pub window: u64,
    pub key_variable: String,
    pub secrets: Secrets,
    pub(super) key: Option<String>,
    pub(super) forcing: Forcing,
}

impl Provider {
    pub fn choose(settings: &AgentSettings, model: Option<&str>) -> Result<Self> {
        let Server { known, base_url, key_variable, key } =
            server::choose(settings, from_environment)?;
        let name = known.name;
        let configured = Some(settings.model.clone()).filter(|model| !model.is_empty());
        let model = model.map(str::to_owned).or(variable("MODEL")).or(configured);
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
            forcing: if name == "z.ai" { zai_forcing(settings)? } else { Forcing::Unset },
        })
    }

    pub fn is_anthropic(&self) -> bool {
        self.name == "anthropic"
    }

    /// The server, less any password or query in its URL.
    pub fn address(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_url.path())
    }
}

fn zai_forcing(settings: &AgentSettings) -> Result<Forcing> {
    let first =
        switch("ZAI_TOOL_CHOICE_FIRST_TURN")?.unwrap_or(settings.zai_tool_choice_first_turn);
    match variable("ZAI_TOOL_CHOICE").map(|value| value.to_lowercase()).as_deref() {
        None if first => Ok(Forcing::FirstAnswer),
        None | Some("auto") => Ok(Forcing::Auto),
        Some("required") => Ok(Forcing::Always),
        Some(other) => {
            Err(bad_variable("ZAI_TOOL_CHOICE", format!("{other:?} is not auto or required")))
        }
    }
}
