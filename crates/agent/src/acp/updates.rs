//! Turns what an ACP agent reports into the events and questions that the faces know.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, PermissionOption, PermissionOptionKind, PlanEntry, PlanEntryStatus,
    SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::Value;

use crate::event::{Entry, Event, Question, Subject, Todo, TodoStatus};
use crate::text;

const MAX_TITLE_CHARS: usize = 200;
const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// A command with any other argument may run elsewhere or otherwise, so its line is not all of it.
const PLAIN_ARGUMENTS: [&str; 3] = ["command", "description", "timeout"];

/// What the agent has reported in one turn.
#[derive(Default)]
pub struct Report {
    /// The answer so far, which is the reply unless a call follows it.
    answer: String,
    open_calls: HashMap<ToolCallId, ToolCall>,
    pub context_percent: Option<u64>,
}

fn words(block: &ContentBlock) -> &str {
    match block {
        ContentBlock::Text(own) => &own.text,
        ContentBlock::ResourceLink(link) => &link.uri,
        _ => "[content that is no text]",
    }
}

fn todo(entry: PlanEntry) -> Todo {
    let status = match entry.status {
        PlanEntryStatus::Completed => TodoStatus::Completed,
        PlanEntryStatus::InProgress => TodoStatus::InProgress,
        _ => TodoStatus::Pending,
    };
    Todo { content: entry.content, status }
}

fn content_of(call: &ToolCall) -> String {
    let parts = call.content.iter().filter_map(|content| match content {
        ToolCallContent::Content(own) => Some(words(&own.content).to_owned()),
        ToolCallContent::Diff(own) => {
            let diff = ttypool_protocol::diff::unified(
                own.old_text.as_deref().unwrap_or_default(),
                &own.new_text,
            );
            Some(format!("+++ {}\n{diff}", own.path.display()))
        }
        _ => None,
    });
    Vec::from_iter(parts).join("\n")
}

impl Report {
    pub fn has_open_call(&self) -> bool {
        !self.open_calls.is_empty()
    }

    pub fn into_reply(self) -> String {
        self.answer
    }

    /// A later report of a call has only the fields that have changed.
    fn merge(&mut self, update: ToolCallUpdate) -> ToolCall {
        self.answer.clear();
        let id = update.tool_call_id;
        let call = self.open_calls.entry(id.clone()).or_insert_with(|| ToolCall::new(id, "A tool"));
        call.update(update.fields);
        call.clone()
    }

    pub fn take(&mut self, update: SessionUpdate) -> Vec<Event> {
        let call = match update {
            SessionUpdate::UserMessageChunk(chunk) => {
                return vec![Event::Show(Entry::Prompt(words(&chunk.content).to_owned()))];
            }
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.answer += words(&chunk.content);
                return vec![Event::Text(words(&chunk.content).to_owned())];
            }
            SessionUpdate::AgentThoughtChunk(_) => {
                return vec![Event::Activity("Thinking".to_owned())];
            }
            SessionUpdate::Plan(plan) => {
                return vec![Event::Todos(plan.entries.into_iter().map(todo).collect())];
            }
            SessionUpdate::UsageUpdate(usage) => {
                self.context_percent = usage.used.saturating_mul(100).checked_div(usage.size);
                return Vec::new();
            }
            SessionUpdate::ToolCall(call) => self.merge(call.into()),
            SessionUpdate::ToolCallUpdate(update) => self.merge(update),
            _ => return Vec::new(),
        };
        let title = text::headline(&call.title, MAX_TITLE_CHARS);
        let is_error = call.status == ToolCallStatus::Failed;
        if !is_error && call.status != ToolCallStatus::Completed {
            return vec![Event::Activity(title)];
        }
        // Its title is shown last, since agents begin with only the tool's name.
        self.open_calls.remove(&call.tool_call_id);
        let text = text::without_middle(&content_of(&call), MAX_OUTPUT_BYTES);
        [Entry::Call { title, is_nested: false }, Entry::Output { text, is_error }]
            .map(Event::Show)
            .into()
    }

    /// Puts `options` in the order of the question's, in which the first allows it once.
    pub fn question(
        &mut self,
        update: ToolCallUpdate,
        options: &mut [PermissionOption],
    ) -> Question {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
        let call = self.merge(update);
        options.sort_by_key(|own| {
            [AllowOnce, AllowAlways, RejectAlways, RejectOnce]
                .iter()
                .position(|kind| *kind == own.kind)
                .unwrap_or(2)
        });
        let input =
            call.raw_input.as_ref().and_then(Value::as_object).filter(|input| !input.is_empty());
        let is_plain = input
            .is_some_and(|input| input.keys().all(|key| PLAIN_ARGUMENTS.contains(&key.as_str())));
        let command = input.and_then(|input| input.get("command")?.as_str()).filter(|_| is_plain);
        let (text, subject) = match (call.kind, command, &call.content[..]) {
            (ToolKind::Execute, Some(command), _) => (command.to_owned(), Some(Subject::Command)),
            (ToolKind::Edit, _, [ToolCallContent::Diff(diff)]) => {
                (content_of(&call), Some(Subject::File(diff.path.clone())))
            }
            _ => {
                let input = input.map(|input| format!("{:#}", Value::from(input.clone())));
                let parts = [call.title.clone(), content_of(&call), input.unwrap_or_default()];
                (Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n"), None)
            }
        };
        let label = |option: &PermissionOption| match option.kind {
            AllowOnce => "Yes, once".to_owned(),
            RejectOnce => "No".to_owned(),
            _ => text::headline(&option.name, MAX_TITLE_CHARS),
        };
        Question {
            text: format!("Allow {}?", text::headline(&call.title, MAX_TITLE_CHARS)),
            options: options.iter().map(label).collect(),
            is_approval: true,
            proposal: Some(Entry::Proposal {
                text,
                is_diff: matches!(subject, Some(Subject::File(_))),
            }),
            // The pool's policy must not give more than a yes for once.
            subject: subject
                .filter(|_| options.first().is_some_and(|first| first.kind == AllowOnce)),
        }
    }
}

/// Turns the updates with which an agent replays a conversation into a transcript.
pub fn replayed(updates: Vec<SessionUpdate>) -> Vec<Entry> {
    let (mut report, mut entries) = (Report::default(), Vec::new());
    for event in updates.into_iter().flat_map(|update| report.take(update)) {
        match (event, entries.last_mut()) {
            (Event::Text(more), Some(Entry::Reply(text))) => *text += &more,
            (Event::Text(text), _) => entries.push(Entry::Reply(text)),
            (Event::Show(entry), _) => entries.push(entry),
            _ => {}
        }
    }
    entries
}
