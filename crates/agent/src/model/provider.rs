//! From the settings and the environment to one server, model and key.

use reqwest::Url;
use ttypool_config::agent::AgentSettings;
use ttypool_protocol::{Code, Error, Result};

use crate::{bad_variable, switch, variable};

const HOW_TO_START: &str = "set ANTHROPIC_API_KEY, OPENAI_API_KEY or ZAI_API_KEY; or, for a local \
    model, run `ttypool config set agent.provider ollama` and `ttypool config set agent.model NAME`";
/// A shorter key is a placeholder, and hiding it would spoil ordinary words.
const MIN_SECRET_BYTES: usize = 8;

struct Known {
    name: &'static str,
    base_url: &'static str,
    /// Empty for a server that needs no key.
    key_variable: &'static str,
    model: &'static str,
    window: u32,
}

#[rustfmt::skip]
const KNOWN: [Known; 6] = [
    Known { name: "anthropic", base_url: "https://api.anthropic.com/v1", key_variable: "ANTHROPIC_API_KEY", model: "claude-sonnet-5", window: 200_000 },
    Known { name: "openai", base_url: "https://api.openai.com/v1", key_variable: "OPENAI_API_KEY", model: "gpt-5", window: 256_000 },
    Known { name: "z.ai", base_url: "https://api.z.ai/api/coding/paas/v4", key_variable: "ZAI_API_KEY", model: "glm-5", window: 128_000 },
    Known { name: "ollama", base_url: "http://localhost:11434/v1", key_variable: "", model: "", window: 32_000 },
    Known { name: "llama.cpp", base_url: "http://localhost:8080/v1", key_variable: "", model: "default", window: 32_000 },
    Known { name: "custom", base_url: "", key_variable: "", model: "", window: 128_000 },
];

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
    pub(super) key: Option<String>,
    pub(super) forcing: Forcing,
}

fn secret(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|key| !key.is_empty())
}

fn refusal(message: String, hint: &str) -> Error {
    Error::new(Code::Config, message).hint(hint)
}

impl Provider {
    pub fn choose(settings: &AgentSettings, model: Option<&str>) -> Result<Self> {
        let set =
            |name, value: &str| variable(name).or(Some(value.to_owned())).filter(|v| !v.is_empty());
        let base_url = set("BASE_URL", &settings.base_url);
        let named =
            set("PROVIDER", &settings.provider).or(base_url.as_ref().map(|_| "custom".into()));
        let named = named.map(|name| ttypool_config::agent::provider(&name)).transpose();
        let named = named.map_err(|cause| bad_variable("PROVIDER", cause))?;
        let known = match KNOWN.iter().find(|known| named.as_deref() == Some(known.name)) {
            Some(known) => known,
            None => (KNOWN.iter().find(|known| secret(known.key_variable).is_some()))
                .ok_or_else(|| refusal("the agent has no model to talk to".into(), HOW_TO_START))?,
        };
        let name = known.name;
        let has_own_variable = !settings.api_key_env.is_empty();
        let key_variable =
            if has_own_variable { &settings.api_key_env } else { known.key_variable };
        let key = secret(key_variable);
        if key.is_none() && (has_own_variable || (base_url.is_none() && !key_variable.is_empty())) {
            let hint = "export it, or name another variable in agent.api_key_env";
            return Err(refusal(format!("{key_variable} does not hold the key for {name}"), hint));
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            let message = format!("{key_variable} holds a character that no key has");
            return Err(refusal(message, "copy the key again"));
        }
        let model = model.map(str::to_owned).or(set("MODEL", &settings.model));
        let model = model.unwrap_or_else(|| known.model.to_owned());
        if model.trim().is_empty() {
            let hint = "give --model, or run `ttypool config set agent.model NAME`";
            return Err(refusal(format!("the provider {name} has no default model"), hint));
        }
        Ok(Self {
            name,
            base_url: api_root(base_url.as_deref().unwrap_or(known.base_url), name == "anthropic")?,
            model,
            window: if settings.context_window > 0 {
                settings.context_window
            } else {
                known.window
            }
            .into(),
            key_variable: key_variable.to_owned(),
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

    /// For all that is shown, logged or saved: a command or a server may repeat the key.
    pub fn without_key(&self, text: &str) -> String {
        match self.key.as_ref().filter(|key| key.len() >= MIN_SECRET_BYTES) {
            Some(key) => text.replace(key, "[the API key]"),
            None => text.to_owned(),
        }
    }
}

/// People paste a bare host, the API's root, or the whole endpoint.
fn api_root(text: &str, is_anthropic: bool) -> Result<Url> {
    let parsed = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = parsed.ok_or_else(|| {
        let hint = "set it to the like of http://localhost:8080/v1";
        refusal("agent.base_url is no http or https URL".into(), hint)
    })?;
    let path = url.path().trim_end_matches('/');
    let root = path.trim_end_matches("/chat/completions").trim_end_matches("/messages");
    let lacks_version = if is_anthropic { !root.ends_with("/v1") } else { path.is_empty() };
    url.set_path(&format!("{root}{}/", if lacks_version { "/v1" } else { "" }));
    Ok(url)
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_is_taken_as_people_paste_it() {
        for (given, is_anthropic, root) in [
            ("http://h:1", false, "http://h:1/v1/"),
            ("http://h/v1/", false, "http://h/v1/"),
            ("https://h/paas/v4/chat/completions", false, "https://h/paas/v4/"),
            ("https://h/api/anthropic", true, "https://h/api/anthropic/v1/"),
            ("https://h/v1/messages", true, "https://h/v1/"),
        ] {
            assert_eq!(super::api_root(given, is_anthropic).unwrap().as_str(), root);
        }
        assert!(super::api_root("localhost:8080", false).is_err());
    }
}
