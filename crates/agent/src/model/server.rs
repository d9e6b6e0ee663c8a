//! Decides which server is asked, and with which key. A key goes only to the server that it was set
//! for, so settings that leave this in doubt are refused.

use reqwest::Url;
use ttypool_config::agent::AgentSettings;
use ttypool_protocol::{Code, Error, Result};

use super::apis::Api;
use crate::environment::invalid_variable;

const HOW_TO_START: &str = "set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, \
    OPENROUTER_API_KEY or ZAI_API_KEY; or, for a local \
    model, run `ttypool config set agent.provider ollama` and `ttypool config set agent.model NAME`";

/// A provider that `agent.provider` can name, with its defaults.
pub struct KnownProvider {
    pub name: &'static str,
    /// A URL that ends in `/responses` turns Chat Completions into that API.
    api: Api,
    base_url: &'static str,
    /// The variable that usually holds the key. It is empty for a server that needs none.
    key_variable: &'static str,
    /// The variables with which the provider's own tools are pointed at a gateway. If one is set,
    /// the key belongs to that gateway.
    url_variables: &'static [&'static str],
    pub model: &'static str,
    pub window: u32,
}

#[rustfmt::skip]
static KNOWN: [KnownProvider; 8] = [
    KnownProvider { name: "anthropic", api: Api::Anthropic, base_url: "https://api.anthropic.com/v1", key_variable: "ANTHROPIC_API_KEY", url_variables: &["ANTHROPIC_BASE_URL"], model: "claude-sonnet-5-5", window: 200_000 },
    KnownProvider { name: "openai", api: Api::Chat, base_url: "https://api.openai.com/v1", key_variable: "OPENAI_API_KEY", url_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"], model: "gpt-6.2-sol", window: 256_000 },
    KnownProvider { name: "z.ai", api: Api::Chat, base_url: "https://api.z.ai/api/coding/paas/v4", key_variable: "ZAI_API_KEY", url_variables: &["ZAI_BASE_URL"], model: "glm-5", window: 128_000 },
    KnownProvider { name: "gemini", api: Api::Gemini, base_url: "https://generativelanguage.googleapis.com", key_variable: "GEMINI_API_KEY", url_variables: &["GOOGLE_GEMINI_BASE_URL"], model: "gemini-flash-latest", window: 1_000_000 },
    KnownProvider { name: "openrouter", api: Api::Chat, base_url: "https://openrouter.ai/api/v1", key_variable: "OPENROUTER_API_KEY", url_variables: &["OPENROUTER_BASE_URL"], model: "", window: 128_000 },
    KnownProvider { name: "ollama", api: Api::Ollama, base_url: "http://localhost:11434", key_variable: "", url_variables: &[], model: "", window: 32_000 },
    KnownProvider { name: "llama.cpp", api: Api::Chat, base_url: "http://localhost:8080/v1", key_variable: "", url_variables: &[], model: "default", window: 32_000 },
    KnownProvider { name: "custom", api: Api::Chat, base_url: "", key_variable: "", url_variables: &[], model: "", window: 128_000 },
];

pub struct Server {
    pub known: &'static KnownProvider,
    /// The root of the server's API, which ends in a slash.
    pub base_url: Url,
    pub api: Api,
    pub key_variable: String,
    pub key: Option<String>,
}

pub fn refusal(message: String, hint: &str) -> Error {
    Error::new(Code::Config, message).hint(hint)
}

fn unless_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// Chooses the server and its key. `read` gives a variable's value, unless it is blank.
pub fn choose(settings: &AgentSettings, read: impl Fn(&str) -> Option<String>) -> Result<Server> {
    let chosen = read("TTYPOOL_AGENT_PROVIDER").map(|name| ttypool_config::agent::provider(&name));
    let chosen = chosen.transpose().map_err(|cause| invalid_variable("PROVIDER", cause))?;
    // The config's server and key belong to the config's provider.
    let configured = unless_empty(&settings.provider);
    let is_other = chosen.as_deref().zip(configured).is_some_and(|(chosen, own)| chosen != own);
    let [own_url, own_variable] = [&settings.base_url, &settings.api_key_env]
        .map(|text| if is_other { None } else { unless_empty(text) });
    let own_url = read("TTYPOOL_AGENT_BASE_URL").or(own_url.map(str::to_owned));
    let named = chosen.as_deref().or(configured).or(own_url.as_ref().map(|_| "custom"));
    let known = find_provider(named, own_variable, &read)?;
    let name = known.name;
    let key_variable = own_variable.unwrap_or(known.key_variable);
    let key = read(key_variable);

    let root = |text: &str, source: &str| api_root(text, known.api, source);
    let gateway =
        known.url_variables.iter().find_map(|variable| Some((*variable, read(variable)?)));
    let is_default = own_url.is_none() && gateway.is_none();
    let (base_url, api) = match (own_url, gateway) {
        (Some(own), Some((variable, gateway))) if own_variable.is_none() && key.is_some() => {
            let own = root(&own, "agent.base_url")?;
            if own.0.origin() != root(&gateway, variable)?.0.origin() {
                let message = format!(
                    "{key_variable} is for the server in {variable}, and agent.base_url names another"
                );
                return Err(refusal(
                    message,
                    "unset one, or name that server's key in agent.api_key_env",
                ));
            }
            own
        }
        (Some(own), _) => root(&own, "agent.base_url")?,
        (None, Some((variable, _))) if key_variable != known.key_variable => {
            let message = format!("{key_variable} may not be the key for the server in {variable}");
            return Err(refusal(message, "name that key's server in agent.base_url"));
        }
        (None, Some((variable, gateway))) => root(&gateway, variable)?,
        (None, None) => root(known.base_url, "agent.base_url")?,
    };
    if key.is_none() && (own_variable.is_some() || (is_default && !key_variable.is_empty())) {
        let hint = "export it, or name another variable in agent.api_key_env";
        return Err(refusal(format!("{key_variable} does not hold the key for {name}"), hint));
    }
    if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        let message = format!("{key_variable} holds a character that no key has");
        return Err(refusal(message, "copy the key again"));
    }
    Ok(Server { known, base_url, api, key_variable: key_variable.to_owned(), key })
}

fn find_provider(
    named: Option<&str>,
    own_variable: Option<&str>,
    read: impl Fn(&str) -> Option<String>,
) -> Result<&'static KnownProvider> {
    let found = KNOWN.iter().find(|known| match (named, own_variable) {
        (Some(name), _) => known.name == name,
        (None, Some(variable)) => known.key_variable == variable,
        (None, None) => read(known.key_variable).is_some(),
    });
    found.ok_or_else(|| match own_variable {
        Some(variable) => refusal(
            format!("nothing says which server the key in {variable} is for"),
            "set agent.provider or agent.base_url",
        ),
        None => refusal("the agent has no model to talk to".into(), HOW_TO_START),
    })
}

/// Finds the API's root in a URL. People paste a bare host, the root, or the whole endpoint.
/// `source` names where the URL was set, for the error.
fn api_root(text: &str, api: Api, source: &str) -> Result<(Url, Api)> {
    let parsed = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = parsed.ok_or_else(|| {
        let hint = "set it to the like of http://localhost:8080/v1";
        refusal(format!("{source} is no http or https URL"), hint)
    })?;
    let path = url.path().trim_end_matches('/');
    // OpenAI's current models take tools only through Responses, while a gateway may lack that.
    let has_responses = path.ends_with("/responses") || url.host_str() == Some("api.openai.com");
    let api = if api == Api::Chat && has_responses { Api::Responses } else { api };
    let endpoints = ["/chat/completions", "/responses", "/messages", "/api/chat"];
    let root = endpoints.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path);
    let root = match api {
        Api::Anthropic => format!("{}/v1/", root.trim_end_matches("/v1")),
        Api::Gemini => format!("{}/v1beta/", root.trim_end_matches("/v1beta")),
        Api::Ollama => format!("{}/", root.trim_end_matches("/v1")),
        Api::Chat | Api::Responses if path.is_empty() => "/v1/".to_owned(),
        Api::Chat | Api::Responses => format!("{root}/"),
    };
    url.set_path(&root);
    Ok((url, api))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_taken_as_people_paste_it() {
        for (given, api, root) in [
            ("http://h:1", Api::Chat, "http://h:1/v1/"),
            ("http://h/v1/", Api::Chat, "http://h/v1/"),
            ("https://h/paas/v4/chat/completions", Api::Chat, "https://h/paas/v4/"),
            ("https://h/api/anthropic", Api::Anthropic, "https://h/api/anthropic/v1/"),
            ("http://h:1/v1", Api::Ollama, "http://h:1/"),
            ("http://h", Api::Gemini, "http://h/v1beta/"),
            ("https://h/v1/messages", Api::Anthropic, "https://h/v1/"),
        ] {
            assert_eq!(api_root(given, api, "").unwrap().0.as_str(), root);
        }
        let urls = ["https://api.openai.com/v1", "http://gate/v1/responses", "http://gate/v1"];
        let apis = urls.map(|url| api_root(url, Api::Chat, "").unwrap().1);
        assert_eq!(apis, [Api::Responses, Api::Responses, Api::Chat]);
        assert!(api_root("localhost:8080", Api::Chat, "").is_err());
    }

    #[test]
    fn a_key_goes_only_to_the_server_that_it_was_set_for() {
        // The config's provider, base_url and api_key_env; the environment; the key and its host.
        #[rustfmt::skip]
        let cases = [
            (["", "", ""], "OPENAI_API_KEY=o", Some("o api.openai.com")),
            (["", "", ""], "OPENAI_API_KEY=o OPENAI_BASE_URL=http://gate", Some("o gate")),
            (["", "", ""], "OPENAI_API_KEY=o OPENAI_API_BASE=http://gate", Some("o gate")),
            (["", "", ""], "ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=http://gate OPENAI_BASE_URL=http://x", Some("a gate")),
            (["", "", ""], "ZAI_API_KEY=z ZAI_BASE_URL=http://gate", Some("z gate")),
            (["", "", ""], "OPENAI_API_KEY=o OPENAI_BASE_URL=gate", None),
            (["", "http://own", ""], "OPENAI_API_KEY=o OPENAI_BASE_URL=http://gate", Some(" own")),
            (["openai", "http://own", ""], "OPENAI_API_KEY=o", Some("o own")),
            (["openai", "http://own", ""], "OPENAI_API_KEY=o OPENAI_BASE_URL=http://gate", None),
            (["openai", "http://own", "K"], "K=k OPENAI_API_KEY=o OPENAI_BASE_URL=http://gate", Some("k own")),
            (["openai", "", "K"], "K=k OPENAI_BASE_URL=http://gate", None),
            (["", "", "K"], "K=k OPENAI_API_KEY=o", None),
            (["", "", "OPENAI_API_KEY"], "ANTHROPIC_API_KEY=a OPENAI_API_KEY=o", Some("o api.openai.com")),
            (["openai", "http://own", ""], "TTYPOOL_AGENT_PROVIDER=claude ANTHROPIC_API_KEY=a", Some("a api.anthropic.com")),
            (["openai", "", "K"], "TTYPOOL_AGENT_PROVIDER=claude K=k", None),
        ];
        for (config, variables, expected) in cases {
            let [provider, base_url, api_key_env] = config.map(str::to_owned);
            let settings = AgentSettings { provider, base_url, api_key_env, ..Default::default() };
            let read = |name: &str| {
                let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
                pairs.find(|(own, _)| *own == name).map(|(_, value)| value.to_owned())
            };
            let chosen = choose(&settings, read).ok().map(|Server { key, base_url, .. }| {
                format!("{} {}", key.unwrap_or_default(), base_url.host_str().unwrap())
            });
            assert_eq!(chosen.as_deref(), expected, "{config:?} {variables}");
        }
    }
}
