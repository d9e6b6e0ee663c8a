//! Guards the keys in the agent's environment, so that none is shown, stored, sent to the model or
//! handed to a command.

use std::process::Command;

use ttypool_config::agent::AgentSettings;
use ttypool_protocol::launch::{GIT_REPOSITORY_VARIABLES, MODEL_KEYS};

/// A shorter key is a placeholder, and hiding it would spoil ordinary words.
const MIN_SECRET_BYTES: usize = 8;

struct Key {
    value: String,
    /// The text that the model and the user see in place of the key.
    mask: String,
}

pub struct Secrets {
    keys: Vec<Key>,
    /// The variables that the model's commands do not inherit.
    withheld: Vec<String>,
}

impl Secrets {
    /// `own` is the variable with the provider's key, and `read` gives a variable's value.
    pub fn new(settings: &AgentSettings, own: &str, read: impl Fn(&str) -> Option<String>) -> Self {
        let tokens = settings.mcp_servers.values().map(|server| server.token_env.as_str());
        let names = [own, &settings.api_key_env].into_iter().chain(MODEL_KEYS).chain(tokens);
        let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        let mut keys = Vec::new();
        for name in &names {
            let mask = if *name == own {
                "[the API key]".to_owned()
            } else {
                format!("[the key in {name}]")
            };
            let value = read(name).filter(|value| value.len() >= MIN_SECRET_BYTES);
            keys.extend(value.map(|value| Key { value, mask }));
        }
        let passed: Vec<_> = settings.pass_env.split([',', ' ']).collect();
        // CDPATH would make an approved `cd` lead elsewhere.
        let withheld = names.into_iter().chain(GIT_REPOSITORY_VARIABLES).chain(["CDPATH"]);
        let withheld = withheld.filter(|name| !passed.contains(name)).map(str::to_owned).collect();
        Self { keys, withheld }
    }

    /// Replaces each key in `text` with its mask. Everything that is shown, logged, saved or sent
    /// goes through this, because a command's output or a file may hold a key.
    pub fn hide(&self, text: &str) -> String {
        self.keys.iter().fold(text.to_owned(), |text, key| text.replace(&key.value, &key.mask))
    }

    /// Returns the mask of a key, if `text` contains one.
    pub fn mask_in(&self, text: &str) -> Option<&str> {
        self.keys.iter().map(|key| key.mask.as_str()).find(|mask| text.contains(mask))
    }

    /// Puts keys back in place of their masks in `text`, which the model wrote for a file that now
    /// holds `file`. Only that file's own keys are put back, so the model cannot copy a key to
    /// another file.
    pub fn restore(&self, text: &str, file: &str) -> Result<String, String> {
        let mut text = text.to_owned();
        for Key { value, mask } in self.keys.iter().filter(|key| file.contains(&key.value)) {
            if text.contains(mask) && file.contains(mask) {
                return Err(format!(
                    "The file has both a hidden key and the text {mask}, so it is unclear which \
                     you mean. Use Edit on text that has neither."
                ));
            }
            text = text.replace(mask, value);
        }
        Ok(text)
    }

    pub fn is_withheld(&self, name: &[u8]) -> bool {
        self.withheld.iter().any(|own| own.as_bytes() == name)
    }

    pub fn withhold_from(&self, command: &mut Command) {
        for name in &self.withheld {
            command.env_remove(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_comes_back_only_into_a_file_that_had_it() {
        let read = |name: &str| Some(format!("value-of-{}", name.to_lowercase()));
        let secrets = Secrets::new(&AgentSettings::default(), "OPENAI_API_KEY", read);
        let file = "A=value-of-openai_api_key\nB=value-of-zai_api_key\n";
        let seen = secrets.hide(file);
        assert_eq!(seen, "A=[the API key]\nB=[the key in ZAI_API_KEY]\n");
        assert_eq!(secrets.restore(&seen, file).unwrap(), file);
        assert_eq!(secrets.restore(&seen, "another file").unwrap(), seen);
        assert!(secrets.restore(&seen, &format!("{file}# [the API key]")).is_err());
    }
}
