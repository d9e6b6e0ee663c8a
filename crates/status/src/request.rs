//! What an agent asks leave for, read whole from its own report.
//!
//! A request may be as large as a file, so the tracker keeps only the number of the journal entry
//! that holds it. Whoever shows a question fetches that entry, and reads it here.

use serde_json::{Map, Value};
use ttypool_protocol::agent::{AgentRequest, Question, RequestFormat};
use ttypool_protocol::diff;
use ttypool_protocol::journal::Fact;
use ttypool_protocol::ops::{InboxLine, LineRole};

use crate::Agents;
use crate::adapter::{self, question_text};
use crate::agent_event::{self, AgentEvent};
use crate::definition::RequestRule;
use crate::payload::select;
use crate::sighting::BEFORE_COMMAND;
use crate::speech::letters;

/// The names that agents' tools give to their main argument. The first that is there is used.
const MAIN_ARGUMENTS: [(&str, RequestFormat); 8] = [
    ("command", RequestFormat::Command),
    ("diff", RequestFormat::Diff),
    ("fileDiff", RequestFormat::Diff),
    ("content", RequestFormat::Content),
    ("file_text", RequestFormat::Content),
    ("new_source", RequestFormat::Content),
    ("plan", RequestFormat::Text),
    ("text", RequestFormat::Text),
];
/// The names that they give to the file that a tool works on.
const PATH_ARGUMENTS: [&str; 5] = ["file_path", "filePath", "filepath", "notebook_path", "path"];
/// The names for the text that an edit replaces, and for its replacement.
const REPLACEMENTS: [(&str, &str); 3] =
    [("old_string", "new_string"), ("old_str", "new_str"), ("oldText", "newText")];
/// Finding the shortest diff takes quadratic time. A larger edit is shown as all of its old lines,
/// and then all of its new ones.
const MAX_COMPARED_LINES: usize = 4000;

/// The request in a journal entry, if it holds one.
pub fn read(agents: &Agents, fact: &Fact) -> Option<AgentRequest> {
    let Fact::Hook { source, payload, .. } = fact else { return None };
    if source == agent_event::HOOK_SOURCE {
        return Some(plain(AgentEvent::parse(payload).ok()?.question_text()?.to_owned()));
    }
    let (event, agent) = adapter::parse_source(source)?;
    let (rule, _, payload) = agents.named(agent)?.match_hook(event, payload)?;
    match &rule.request {
        Some(request) => tool_call(request, &payload),
        None => {
            let reported = select(&payload, &rule.form).pop().unwrap_or_default();
            let form = serde_json::from_str(&reported).ok().as_ref().and_then(crate::form::read);
            Some(AgentRequest {
                form: form.unwrap_or_default(),
                ..plain(question_text(rule, &payload)?)
            })
        }
    }
}

/// A question and its requests as lines for a person, with nothing said twice.
pub fn question_lines(question: &Question) -> Vec<InboxLine> {
    let mut text = question.text.as_deref().unwrap_or_default();
    if let [only] = question.requests.as_slice() {
        let is_plain = only.format == RequestFormat::Text && only.tool.is_none();
        if is_plain && only.text.contains(text.trim_end_matches('…')) {
            return InboxLine::split(LineRole::Question, &only.text);
        }
        if is_request_certain(question) {
            text = text.split_once(BEFORE_COMMAND).map_or(text, |(words, _)| words);
        }
    }
    let mut lines = InboxLine::split(LineRole::Question, text);
    lines.extend(InboxLine::of_requests(&question.requests));
    lines
}

/// Whether the question has just one request, and its dialog names no other command.
pub fn is_request_certain(question: &Question) -> bool {
    let [only] = question.requests.as_slice() else { return false };
    let shown = question.text.as_deref().and_then(|text| text.split_once(BEFORE_COMMAND));
    shown.is_none_or(|(_, command)| letters(&only.text).contains(&letters(command)))
}

fn plain(text: String) -> AgentRequest {
    AgentRequest {
        tool: None,
        details: Vec::new(),
        paths: Vec::new(),
        format: RequestFormat::Text,
        text,
        form: Vec::new(),
    }
}

/// Every argument is in the result, so that none can change what the tool does unseen.
fn tool_call(rule: &RequestRule, payload: &Value) -> Option<AgentRequest> {
    let tool = select(payload, &rule.tool).pop();
    let input = select(payload, &rule.input).pop()?;
    let Ok(mut arguments) = serde_json::from_str::<Map<String, Value>>(&input) else {
        return Some(AgentRequest { tool, ..plain(input) });
    };
    arguments.retain(|name, value| !rule.omit.contains(name) && !value.is_null());
    let named = PATH_ARGUMENTS.iter().filter_map(|name| arguments.get(*name)?.as_str());
    let paths = named.map(str::to_owned).collect();
    let (format, text) = take_main(&mut arguments).unwrap_or((RequestFormat::Text, String::new()));
    let detail = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}: {text}"),
        other => format!("{name}: {other:#}"),
    };
    Some(AgentRequest {
        tool,
        details: arguments.iter().map(detail).collect(),
        paths,
        format,
        ..plain(text)
    })
}

fn take_replacement(arguments: &mut Map<String, Value>) -> Option<String> {
    REPLACEMENTS.into_iter().find_map(|(old, new)| {
        let text = diff(arguments.get(old)?.as_str()?, arguments.get(new)?.as_str()?);
        arguments.retain(|name, _| name != old && name != new);
        Some(text)
    })
}

/// A list in which an edit has any other argument stays among the details, so that none is hidden.
fn take_edits(arguments: &mut Map<String, Value>) -> Option<String> {
    let plain_diff = |edit: &Value| {
        let mut edit = edit.as_object()?.clone();
        take_replacement(&mut edit).filter(|_| edit.is_empty())
    };
    let diffs: Option<Vec<_>> =
        arguments.get("edits")?.as_array()?.iter().map(plain_diff).collect();
    let text = diffs?.join("@@\n");
    arguments.retain(|name, _| name != "edits");
    Some(text)
}

fn take_main(arguments: &mut Map<String, Value>) -> Option<(RequestFormat, String)> {
    if let Some(text) = take_replacement(arguments).or_else(|| take_edits(arguments)) {
        return Some((RequestFormat::Diff, text));
    }
    let (name, format, text) = MAIN_ARGUMENTS.into_iter().find_map(|(name, format)| {
        Some((name, format, arguments.get(name)?.as_str()?.to_owned()))
    })?;
    arguments.retain(|other, _| other != name);
    Some((format, text))
}

/// Every line of both texts is in it.
fn diff(old: &str, new: &str) -> String {
    let old: Vec<_> = old.split('\n').collect();
    let new: Vec<_> = new.split('\n').collect();
    if old.len() + new.len() > MAX_COMPARED_LINES {
        let removed = old.iter().map(|line| format!("-{line}\n"));
        return removed.chain(new.iter().map(|line| format!("+{line}\n"))).collect();
    }
    let steps = diff::steps(&old, &new);
    let lines = steps.iter().flat_map(|step| step.iter_changes(&old, &new));
    lines.map(|line| format!("{}{}\n", line.tag(), line.value())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_of_edits_is_one_diff_unless_that_would_hide_an_argument() {
        let take = |edits| take_edits(&mut Map::from_iter([("edits".to_owned(), edits)]));
        let plain = json!([{"oldText": "a", "newText": "b"}, {"oldText": "c", "newText": "d"}]);
        assert_eq!(take(plain).as_deref(), Some("-a\n+b\n@@\n-c\n+d\n"));
        assert_eq!(take(json!([{"oldText": "a", "newText": "b", "all": true}])), None);
    }
}
