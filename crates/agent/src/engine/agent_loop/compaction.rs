//! Keeps a conversation inside the model's window, by putting a summary in place of its past.

use super::AgentLoop;
use crate::conversation::{Conversation, Message};
use crate::engine::open_conversation::OpenConversation;
use crate::event::{Entry, entries};
use crate::model::{Failure, FailureKind, ModelAnswer, Request};
use crate::text;

pub const THRESHOLD_PERCENT: u64 = 88;
const MAX_TRIES: u32 = 5;
const MAX_OUTPUT_BYTES: usize = 2 << 10;
const MAX_TASK_BYTES: usize = 8 << 10;
const SUMMARISER: &str = "\
Summarise this transcript of a coding agent's work, so that the agent can go on from your summary alone.
Keep: what the user asked for and forbade; decisions and their reasons; the files read and changed; \
commands that matter and their results; what is done, and what is left. Answer with the summary only.";

/// Why a conversation is being compacted.
#[derive(Clone, Copy)]
pub enum Trigger<'a> {
    /// The window has filled during a turn, which goes on afterwards.
    WindowFull,
    /// The user gave `/compact` between turns, perhaps with something for the summary to focus on.
    Command { focus: &'a str },
}

impl AgentLoop<'_> {
    pub(super) fn estimate(&self, conversation: &Conversation) -> u64 {
        self.fixed_tokens() + conversation.window().iter().map(Message::tokens).sum::<u64>()
    }

    pub(super) async fn answer_within_window(
        &self,
        current: &mut OpenConversation,
        step: usize,
    ) -> Result<ModelAnswer, Failure> {
        if current.conversation.context_tokens
            >= self.shared.model.provider.window.get() * THRESHOLD_PERCENT / 100
        {
            self.compact(current, Trigger::WindowFull).await?;
        }
        let is_too_long = |answer: &Result<_, Failure>| {
            answer.as_ref().is_err_and(|f| f.kind == FailureKind::TooLong)
        };
        // The window may be smaller than the settings say.
        let mut answer = self.answer(current, step).await;
        // Another key or account can make it stale too, and nothing here tells of that.
        let is_stale = answer.as_ref().is_err_and(|f| f.kind == FailureKind::StaleThinking);
        if is_stale && current.conversation.forget_thinking() {
            answer = self.answer(current, step).await;
        }
        if is_too_long(&answer) && self.compact(current, Trigger::WindowFull).await? {
            answer = self.answer(current, step).await;
        }
        let conversation = &mut current.conversation;
        // A model that takes no images would refuse every later request too.
        if answer.as_ref().is_err_and(|f| f.kind == FailureKind::Permanent)
            && let Some(Message::User { images, .. }) = conversation.messages.last_mut()
            && !std::mem::take(images).is_empty()
        {
            let notice = "That prompt's images are left out of the conversation.";
            self.shared.events.show(Entry::Notice(notice.to_owned()));
        }
        if is_too_long(&answer)
            && conversation.messages.pop_if(|last| last.prompt().is_some()).is_some()
        {
            conversation.context_tokens = self.estimate(conversation);
            let notice = "That prompt does not fit, so it is left out of the conversation.";
            self.shared.events.show(Entry::Notice(notice.to_owned()));
        }
        answer
    }

    /// Replaces the past with a summary, and returns false if there is nothing to summarise. A
    /// prompt that awaits its first answer is kept whole.
    pub async fn compact(
        &self,
        current: &mut OpenConversation,
        trigger: Trigger<'_>,
    ) -> Result<bool, Failure> {
        let is_in_turn = matches!(trigger, Trigger::WindowFull);
        let focus = match trigger {
            Trigger::WindowFull => "",
            Trigger::Command { focus } => focus,
        };
        let conversation = &mut current.conversation;
        let window = conversation.window();
        let kept = usize::from(is_in_turn && window.last().and_then(Message::prompt).is_some());
        let past = &window[..window.len() - kept];
        if matches!(past, [] | [Message::Summary { .. }]) {
            return Ok(false);
        }
        let mut text = format!(
            "A summary of our conversation so far:\n\n{}",
            self.summarise(past, focus).await?
        );
        let task = conversation.messages.iter().rev().find_map(Message::prompt);
        if is_in_turn
            && kept == 0
            && let Some(task) = task
        {
            text += &format!(
                "\n\nGo on with my latest request:\n\n{}",
                text::without_middle(task, MAX_TASK_BYTES)
            );
        }
        let before = conversation.context_tokens;
        conversation.messages.insert(conversation.messages.len() - kept, Message::Summary { text });
        conversation.context_tokens = self.estimate(conversation);
        let after = conversation.context_tokens;
        self.log.mark("compaction", format!("tokens_before={before} tokens_after={after}"));
        // The model no longer sees the files that it had read.
        self.reads.take();
        current.save()?;
        self.shared
            .events
            .show(Entry::Notice(format!("Compacted the conversation to about {after} tokens.")));
        Ok(true)
    }

    async fn summarise(&self, past: &[Message], focus: &str) -> Result<String, Failure> {
        let brief = |entry: Entry| match &entry {
            Entry::Output { text, .. } => text::without_middle(text, MAX_OUTPUT_BYTES),
            _ => entry.text(),
        };
        let transcript = entries(past).into_iter().map(brief).collect::<Vec<_>>().join("\n\n");
        let system = format!("{SUMMARISER}\n{focus}");
        let model = &self.model;
        let mut room = transcript.len().min(self.shared.model.provider.window.get() as usize * 3);
        let mut tries = 1;
        loop {
            let messages = &[Message::User {
                text: text::without_middle(&transcript, room),
                images: Vec::new(),
            }];
            let request = Request { model, system: system.trim(), messages, tools: &[] };
            match self.ask(&request, 0, "Compacting", None).await {
                Err(failure) if failure.kind == FailureKind::TooLong && tries < MAX_TRIES => {
                    room /= 2;
                    tries += 1;
                }
                Ok(ModelAnswer { cut_off_reason: Some(reason), .. }) => {
                    return Err(Failure::permanent(
                        format!(
                            "the summary was cut off ({reason}), so the conversation is kept whole"
                        ),
                        "raise agent.max_tokens and try /compact again, or /clear",
                    ));
                }
                Ok(answer) if answer.message.text.trim().is_empty() => {
                    return Err(Failure::permanent(
                        "the model gave an empty summary",
                        "try /compact again, or /clear",
                    ));
                }
                answered => return answered.map(|answer| answer.message.text),
            }
        }
    }
}
