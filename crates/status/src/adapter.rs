//! Reading the payload of an agent's own hook by the rules in that agent's file.

use serde_json::Value;
use ttypool_protocol::agent::{BackgroundTask, Choice, Outcome, Progress};
use ttypool_protocol::plan::{Todo, TodoState};
use ttypool_protocol::text::{Fingerprint, brief};

use crate::definition::{BackgroundRule, Definition, HookRule, Meaning, Rule};
use crate::payload::{fill, fits, select};
use crate::report::bounded;
use crate::speech::{self, Role};

const SOURCE_PREFIX: &str = "adapter-1 ";
const MAX_OPTIONS: usize = 64;
const MAX_BACKGROUND_TASKS: usize = 32;
const MAX_TASK_CHARS: usize = 120;
pub(crate) const MAX_TODOS: usize = 50;
const NAMES_FOR_TODO: &str = "content|step|title|description|text";

/// The `source` of such a payload in a keeper's journal. `event` may be empty.
pub fn hook_source(adapter: &str, event: &str) -> String {
    format!("{SOURCE_PREFIX}{event} {adapter}")
}

/// The event and the adapter.
pub fn parse_source(source: &str) -> Option<(&str, &str)> {
    source.strip_prefix(SOURCE_PREFIX)?.split_once(' ')
}

pub(crate) struct HookEvent {
    pub name: String,
    pub means: Meaning,
    pub session_id: Option<String>,
    pub is_subagent: bool,
    pub transcript: Option<String>,
    pub text: Option<String>,
    pub options: Vec<Choice>,
    /// The agent's whole list, if the event has it.
    pub todos: Vec<Todo>,
    pub progress: Option<Progress>,
    /// The words of the task that the event adds.
    pub task: String,
    pub outcome: Option<Outcome>,
    pub words: Vec<(Role, String)>,
    pub is_final: bool,
    /// Tells the request in this event, if it has one, from other requests.
    pub request: Option<Fingerprint>,
    /// `None` if the event does not list background work.
    pub background: Option<Vec<BackgroundTask>>,
}

/// `None` if the event holds no request. An agent may report one request in several events.
fn request_fingerprint(rule: &HookRule, payload: &Value) -> Option<Fingerprint> {
    let identity = match &rule.request {
        Some(request) => select(payload, &request.input).pop()?,
        None => question_text(rule, payload)?,
    };
    Some(Fingerprint::of(&identity))
}

/// The whole text of the question that the event asks, if it asks one.
pub(crate) fn question_text(rule: &HookRule, payload: &Value) -> Option<String> {
    let text = fill(&rule.text, payload);
    (rule.means == Meaning::Question && !text.trim().is_empty()).then_some(text)
}

fn todo_state(status: &str) -> TodoState {
    match status {
        "completed" | "done" | "cancelled" => TodoState::Completed,
        "in_progress" => TodoState::InProgress,
        _ => TodoState::Pending,
    }
}

/// `path` leads to each task's status, and its words are beside that.
fn read_todos(path: &str, payload: &Value) -> Vec<Todo> {
    let Some((items, status)) = path.rsplit_once('.') else { return Vec::new() };
    let todo = |item: &String| {
        let item: Value = serde_json::from_str(item).ok()?;
        let text = brief(&select(&item, NAMES_FOR_TODO).pop()?, MAX_TASK_CHARS);
        Some(Todo { text, status: todo_state(item[status].as_str()?) })
    };
    select(payload, items).iter().filter_map(todo).take(MAX_TODOS).collect()
}

/// `SessionStart`, `session-start` and `session_start` are one name.
fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

impl BackgroundRule {
    fn read(&self, payload: &Value) -> Option<Vec<BackgroundTask>> {
        let is_wanted = |task: &&Value| {
            let matches = |(path, regex): (&String, &Rule)| {
                select(task, path).iter().any(|text| regex.holds(text))
            };
            !self.unless.iter().any(matches)
        };
        let read_task = |task: &Value| {
            let field = |path: &str| {
                select(task, path).first().map(|text| text.chars().take(MAX_TASK_CHARS).collect())
            };
            BackgroundTask {
                id: field(&self.id).unwrap_or_default(),
                kind: field(&self.kind),
                description: field(&self.description),
            }
        };
        // The newest are last, and those are the ones that a turn may be waiting for.
        let newest = payload.get(&self.list)?.as_array()?.iter().filter(is_wanted).rev();
        let mut tasks: Vec<_> = newest.take(MAX_BACKGROUND_TASKS).map(read_task).collect();
        tasks.reverse();
        Some(tasks)
    }
}

impl Definition {
    /// The rule for an event, the rule's name for the event, and the parsed payload.
    pub(crate) fn match_hook(
        &self,
        event: &str,
        payload: &str,
    ) -> Option<(&HookRule, &String, Value)> {
        let payload = match payload.trim_start_matches('\u{feff}').trim() {
            "" => Value::Null,
            json => serde_json::from_str(json).ok().filter(Value::is_object)?,
        };
        let own_name = select(&payload, &self.hooks.event).into_iter().next().unwrap_or_default();
        let (rule, name) = self.hooks.on.iter().find_map(|rule| {
            let is_this = |name: &&String| [event, &own_name].iter().any(|n| is_same_name(n, name));
            let name = rule.events.iter().chain(&rule.aliases).find(is_this)?;
            fits(&rule.when, &payload).then_some((rule, name))
        })?;
        Some((rule, name, payload))
    }

    /// `None` for a payload that is malformed, or that no rule fits.
    pub(crate) fn read_hook(&self, event: &str, payload: &str) -> Option<HookEvent> {
        let (rule, name, payload) = self.match_hook(event, payload)?;
        let first = |path: &str| bounded(select(&payload, path).into_iter().next());
        let labels = select(&payload, &rule.options).into_iter().take(MAX_OPTIONS);
        let todos = select(&payload, &rule.todos);
        let is_over = |status: &&String| todo_state(status) == TodoState::Completed;
        let (done, total) = (todos.iter().filter(is_over).count() as u64, todos.len() as u64);
        Some(HookEvent {
            name: name.clone(),
            means: rule.means,
            session_id: first(&self.hooks.session),
            is_subagent: first(&self.hooks.subagent).is_some(),
            transcript: first(&self.hooks.transcript),
            text: bounded(Some(fill(&rule.text, &payload))),
            options: Choice::numbered(labels.filter_map(|label| bounded(Some(label)))),
            todos: read_todos(&rule.todos, &payload),
            task: brief(&fill(&rule.task, &payload), MAX_TASK_CHARS),
            progress: (total > 0).then_some(Progress { done, total }),
            outcome: rule.outcome,
            words: speech::words(&rule.says, &payload),
            is_final: rule.is_final,
            request: request_fingerprint(rule, &payload),
            background: self.hooks.background.read(&payload),
        })
    }
}
