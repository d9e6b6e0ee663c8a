//! What a conversation is about, in words by which a person can find it.

use serde::{Deserialize, Serialize};
use ttypool_protocol::text::brief;

const MAX_TITLE_CHARS: usize = 80;
const MAX_PROMPT_CHARS: usize = 300;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Topic {
    /// What the agent has called the conversation, in the terminal's title.
    own_title: Option<String>,
    first_prompt: Option<String>,
    latest_prompt: Option<String>,
}

/// The start of `text` on one line, or `None` if it is blank.
fn opening(text: &str, max_chars: usize) -> Option<String> {
    Some(brief(text, max_chars)).filter(|line| !line.is_empty())
}

impl Topic {
    pub fn title(&self) -> Option<String> {
        opening(self.own_title.as_ref().or(self.first_prompt.as_ref())?, MAX_TITLE_CHARS)
    }

    /// The start of the first prompt, and that of the latest if there has been another.
    pub fn prompts(&self) -> Vec<String> {
        self.first_prompt.iter().chain(&self.latest_prompt).cloned().collect()
    }

    pub(super) fn note_title(&mut self, title: &str) {
        self.own_title = opening(title, MAX_PROMPT_CHARS).or(self.own_title.take());
    }

    pub(super) fn note_prompt(&mut self, prompt: &str) {
        let prompt = opening(prompt, MAX_PROMPT_CHARS);
        if self.first_prompt.is_none() {
            self.first_prompt = prompt;
        } else if prompt.is_some() && prompt != self.first_prompt {
            self.latest_prompt = prompt;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Agents;

    #[test]
    fn the_title_is_the_first_prompt_until_the_agent_gives_one() {
        let mut topic = Topic::default();
        for prompt in [" \n", "Fix\n  the login", "Now test it"] {
            topic.note_prompt(prompt);
        }
        assert_eq!(topic.title().unwrap(), "Fix the login");
        assert_eq!(topic.prompts(), ["Fix the login", "Now test it"]);
        topic.note_title(&"é".repeat(500));
        assert_eq!(topic.title().unwrap(), "é".repeat(80) + "…");
    }

    #[test]
    fn each_agents_rule_finds_the_topic_in_its_recorded_titles() {
        let agents = Agents::bundled();
        for (agent, title, topic) in [
            ("claude-code", "✳ Claude Code", None),
            ("claude-code", "Claude Code", None),
            ("claude-code", "◑ Shop work", Some("Shop work")),
            ("claude-code", "Shop work", Some("Shop work")),
            ("codex", "⠴ shop", None),
            ("codex", "[ ! ] Action Required | shop", None),
            ("codex", "⠇ Shop work | shop", Some("Shop work")),
            ("codex", "[ . ] Action Required | Shop work | shop", Some("Shop work")),
            ("copilot", "GitHub Copilot", None),
            ("copilot", "make a file - GitHub Copilot", Some("make a file")),
            ("opencode", "OpenCode", None),
            ("opencode", "OC | Shop task", Some("Shop task")),
            ("gemini", "◇  Ready (shop)", None),
        ] {
            assert_eq!(agents.named(agent).unwrap().title_topic.first_group(title), topic);
        }
    }
}
