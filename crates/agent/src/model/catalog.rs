//! What a server says of its models: which there are, and what each can do.

use serde_json::{Value, json};
use ttypool_protocol::text::brief;

use super::apis::Api;
use super::{Failure, Model};
use crate::event::{Entry, Events};

const MAX_LISTED_CHARS: usize = 1000;
const NO_TOOL_CALLS: &str = "llama.cpp says that this model's chat template has no tool calls, so \
    the agent can only talk. Load another model, or give llama-server a template that has them, \
    with --chat-template-file.";

/// What a local server has said of a model.
#[derive(Clone, Copy, Default)]
pub(super) struct Abilities {
    largest_window: Option<u64>,
    /// The server then passes a call on as text, and reports no error.
    lacks_tool_calls: bool,
}

impl Model {
    async fn fetch(&self, path: &str, body: Option<&Value>) -> Result<Value, Failure> {
        let bytes = self.within_limit(self.send(path, body).await?.bytes()).await?;
        serde_json::from_slice(&bytes).map_err(|error| {
            Failure::permanent(
                format!("the server's answer is no JSON: {error}"),
                "check agent.base_url",
            )
        })
    }

    pub async fn models(&self) -> Result<Vec<String>, Failure> {
        let api = self.provider.api.speaker();
        let mut names = api.model_names(&self.fetch(api.models_path(), None).await?);
        names.sort();
        Ok(names)
    }

    /// Has the failure of a model that is gone say which there are.
    pub(super) async fn with_models(&self, mut failure: Failure) -> Failure {
        if let Ok(names @ [_, ..]) = self.models().await.as_deref() {
            let names = brief(&names.join(", "), MAX_LISTED_CHARS);
            failure.error.hint =
                format!("choose another with --model or agent.model; the server has {names}");
        }
        failure
    }

    async fn ask_for_abilities(&self) -> Result<Abilities, Failure> {
        let provider = &self.provider;
        if provider.api == Api::Ollama {
            let shown = self.fetch("api/show", Some(&json!({"model": provider.model}))).await?;
            let facts = &shown["model_info"];
            let architecture = facts["general.architecture"].as_str();
            let largest_window =
                architecture.and_then(|name| facts[format!("{name}.context_length")].as_u64());
            Ok(Abilities { largest_window, ..Abilities::default() })
        } else if provider.name == "llama.cpp" {
            let settings = self.fetch("../props", None).await?;
            Ok(Abilities {
                largest_window: settings["default_generation_settings"]["n_ctx"].as_u64(),
                lacks_tool_calls: settings["chat_template_caps"]["supports_tool_calls"] == false,
            })
        } else {
            Ok(Abilities::default())
        }
    }

    /// Sets the window to the model's real one, and tells the user if it cannot call tools. A server
    /// that has answered is not asked again about that model. If it does not answer, its first
    /// request tells why.
    pub async fn learn_abilities(&self, events: &Events) {
        let provider = &self.provider;
        let is_known = self.abilities.borrow().contains_key(&provider.model);
        if !is_known && let Ok(abilities) = self.ask_for_abilities().await {
            self.abilities.borrow_mut().insert(provider.model.clone(), abilities);
            if abilities.lacks_tool_calls {
                events.show(Entry::Notice(NO_TOOL_CALLS.to_owned()));
            }
        }
        let most = self.abilities.borrow().get(&provider.model).and_then(|own| own.largest_window);
        // Ollama takes memory for all that it is asked for, while llama.cpp has taken its own.
        let may_grow = provider.api != Api::Ollama && !provider.is_window_set;
        let most = most.filter(|most| *most > 0);
        let window =
            most.map(|most| if may_grow { most } else { most.min(provider.wanted_window) });
        provider.window.set(window.unwrap_or(provider.wanted_window));
    }
}
