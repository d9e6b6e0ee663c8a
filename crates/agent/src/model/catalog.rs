//! What a server says of its models: which there are, and how much each takes in.

use serde_json::{Value, json};
use ttypool_protocol::text::brief;

use super::apis::Api;
use super::{Failure, Model};

const MAX_LISTED_CHARS: usize = 1000;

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

    /// Asks a local server for the model's largest window, which it may not say.
    async fn ask_for_window(&self) -> Result<Option<u64>, Failure> {
        let provider = &self.provider;
        if provider.api == Api::Ollama {
            let shown = self.fetch("api/show", Some(&json!({"model": provider.model}))).await?;
            let facts = &shown["model_info"];
            let architecture = facts["general.architecture"].as_str();
            Ok(architecture.and_then(|name| facts[format!("{name}.context_length")].as_u64()))
        } else if provider.name == "llama.cpp" {
            let settings = self.fetch("../props", None).await?;
            Ok(settings["default_generation_settings"]["n_ctx"].as_u64())
        } else {
            Ok(None)
        }
    }

    /// Sets the window to the model's real one. A server that has answered is not asked again about
    /// that model. If it does not answer, its first request tells why.
    pub async fn learn_window(&self) {
        let provider = &self.provider;
        let is_known = self.known_windows.borrow().contains_key(&provider.model);
        if !is_known && let Ok(most) = self.ask_for_window().await {
            self.known_windows.borrow_mut().insert(provider.model.clone(), most);
        }
        let most = self.known_windows.borrow().get(&provider.model).copied().flatten();
        // Ollama takes memory for all that it is asked for, while llama.cpp has taken its own.
        let may_grow = provider.api != Api::Ollama && !provider.is_window_set;
        let most = most.filter(|most| *most > 0);
        let window =
            most.map(|most| if may_grow { most } else { most.min(provider.wanted_window) });
        provider.window.set(window.unwrap_or(provider.wanted_window));
    }
}
