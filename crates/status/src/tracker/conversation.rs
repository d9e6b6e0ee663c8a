//! What it takes to read the terminal's latest agent's conversation, and to bring it back.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use ttypool_protocol::launch::Context;

use super::Tracker;
use super::topic::Topic;
use crate::adapter::HookEvent;
use crate::launch_event::LaunchEvent;
use crate::speech::{Role, Said};
use crate::{Agents, Definition};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    pub agent: String,
    pub session_id: Option<String>,
    pub transcript: Option<String>,
    /// No hook has named `transcript`, which was found by what it says.
    pub is_found: bool,
    /// Where the agent's environment puts its transcripts, if the wrapper started it.
    pub transcript_root: Option<String>,
    /// The variables that named its directories, with no value for one that was unset.
    pub directories: BTreeMap<String, Option<String>>,
    /// Empty unless the wrapper started it. A prompt is taken out once the agent has had it.
    pub command: Vec<String>,
    pub cwd: Option<String>,
    /// A prompt has been heard of.
    pub has_prompt: bool,
    pub topic: Topic,
    /// A turn has begun.
    pub has_turn: bool,
    /// The process that the wrapper became, while it lives.
    pub(super) pid: Option<u32>,
    /// The foreground process when the wrapper ran.
    pub(super) foreground: u32,
    /// It ended while the terminal went on.
    pub has_left: bool,
    /// It has been resumed, and has not begun to load what was said.
    pub(super) is_unloaded: bool,
}

impl Conversation {
    /// Whether `command` has this conversation's id, as one that resumes it does.
    pub fn is_named_in(&self, command: &[String]) -> bool {
        let is_named = |id: &String| command.iter().any(|word| word.ends_with(id.as_str()));
        self.session_id.as_ref().is_some_and(is_named)
    }

    /// Points `context` at the directories that the agent had. With others it would not find the
    /// conversation, or would use another account.
    pub fn restore_directories(&self, context: &mut Context) {
        for (name, value) in &self.directories {
            match value {
                Some(value) => context.set_var(name, value.as_str()),
                None => context.env.retain(|(own, _)| own.0 != name.as_bytes()),
            }
        }
    }
}

impl Tracker {
    pub fn conversation(&self) -> Option<&Conversation> {
        self.conversation.as_ref()
    }

    /// The agent lives, but its shell has the keyboard, as after Ctrl-Z.
    pub fn is_suspended(&self) -> bool {
        let is_shells = Some(self.foreground.pid) == self.program_pid;
        let has_lost_it =
            |c: &Conversation| c.pid == Some(c.foreground) && c.pid != self.program_pid;
        is_shells && self.conversation.as_ref().is_some_and(has_lost_it)
    }

    pub(super) fn launched(&mut self, agents: &Agents, event: LaunchEvent) {
        let LaunchEvent { agent, pid, command, cwd, transcript_root, directories } = event;
        let is_resumed =
            |earlier: &Conversation| earlier.agent == agent && earlier.is_named_in(&command);
        let earlier = self.conversation.take().filter(is_resumed).unwrap_or_default();
        let (pid, foreground, has_left) = (Some(pid), self.foreground.pid, false);
        let is_unloaded = agents.named(&agent).is_some_and(|agent| agent.loads_late(&command));
        self.conversation = Some(Conversation {
            agent,
            command,
            cwd,
            transcript_root,
            directories,
            pid,
            foreground,
            has_left,
            is_unloaded,
            ..earlier
        });
    }

    fn current_conversation(&mut self, agent: &Definition) -> &mut Conversation {
        let current = self.conversation.take().filter(|c| c.agent == agent.name && !c.has_left);
        self.conversation.insert(current.unwrap_or_else(|| Conversation {
            agent: agent.name.clone(),
            cwd: self.foreground.cwd.clone(),
            ..Conversation::default()
        }))
    }

    pub(super) fn remember(&mut self, agent: &Definition, event: &HookEvent) {
        let conversation = self.current_conversation(agent);
        if event.session_id.is_some() && event.session_id != conversation.session_id {
            if conversation.session_id.is_some() {
                conversation.has_turn = false;
                conversation.topic = Topic::default();
            }
            (conversation.session_id, conversation.transcript) = (event.session_id.clone(), None);
        }
        if event.transcript.is_some() {
            (conversation.transcript, conversation.is_found) = (event.transcript.clone(), false);
        }
    }

    /// An agent that started without the wrapper, and has no hooks, is known from its first turn.
    pub(super) fn note_turn(&mut self, agents: &Agents) {
        let agent = self.agent_on_screen(agents).and_then(|name| agents.named(&name));
        if let Some(agent) = agent.filter(|_| self.turn.is_open) {
            self.current_conversation(agent).has_turn = true;
        }
    }

    pub(super) fn found_transcript(&mut self, path: &str, session_id: Option<&str>, at: Timestamp) {
        let Some(conversation) = &mut self.conversation else { return };
        conversation.transcript = Some(path.to_owned());
        conversation.is_found = true;
        conversation.session_id = session_id.map(str::to_owned).or(conversation.session_id.take());
        self.judge(at);
    }

    /// A prompt that was given as an argument must not be given again at a resume.
    pub(super) fn note_prompts(&mut self, said: &Said) {
        let Some(conversation) = &mut self.conversation else { return };
        for (_, prompt) in said.words.iter().filter(|(role, _)| *role == Role::Prompt) {
            if !said.is_wake_up {
                conversation.topic.note_prompt(prompt);
            }
            let is_first = !std::mem::replace(&mut conversation.has_prompt, true);
            let position =
                conversation.command.iter().rposition(|word| word.trim() == prompt.trim());
            // A later prompt of one word is more likely to be a flag's value by chance.
            let is_argument = |at: &usize| *at > 0 && (is_first || prompt.contains(' '));
            position.filter(is_argument).map(|at| conversation.command.remove(at));
        }
    }
}
