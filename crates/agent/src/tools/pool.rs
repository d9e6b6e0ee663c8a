//! The pool's own tools, which give the model other agents, and terminals that the user can watch.

use serde_json::{Map, Value, json};
use ttypool_gateway::tools::Tool;
use ttypool_protocol::Error;
use ttypool_protocol::terminal::LOCAL;

use super::Output;
use super::context::ToolContext;
use crate::approval::{ApprovalRequest, Permission};
use crate::model::ToolSpec;

/// Only these tools are offered, because each costs tokens in every request. The model can reach
/// the rest by running `ttypool`.
const NAMES: [&str; 11] = [
    "create_terminal",
    "wait_terminal",
    "capture_terminal",
    "type_in_terminal",
    "kill_terminal",
    "list_terminals",
    "open_session",
    "send_input",
    "wait_for_idle",
    "answer_question",
    "close_session",
];
const DEFAULT_TIMEOUT_MS: u64 = 120_000;

pub fn specs() -> impl Iterator<Item = ToolSpec> {
    NAMES.into_iter().filter_map(|name| {
        let tool = Tool::named(name)?;
        Some(ToolSpec {
            name: name.to_owned(),
            description: tool.description().to_owned(),
            schema: tool.schema(),
        })
    })
}

/// Allows the tool with the same `decisive` arguments, and with no others.
fn exact_permission(name: &str, decisive: Map<String, Value>) -> Permission {
    Permission::Rule { rule: format!("{name}({})", json!(decisive)), in_short: "this exact call" }
}

pub async fn call(context: &ToolContext<'_>, name: &str, given: Map<String, Value>) -> Output {
    let explain = |error: Error| format!("{}. Hint: {}", error.message, error.hint);
    let tool = Tool::named(name).ok_or_else(|| format!("The pool has no tool {name}."))?;
    let mut input = tool.understand(given).map_err(explain)?;
    let opens = ["create_terminal", "open_session"].contains(&name);
    if opens {
        context.approver.approve(request_to_open(name, &input)).await?;
        let cwd = context
            .project
            .resolve(input.get("cwd").and_then(Value::as_str).unwrap_or_default())?;
        input.insert("cwd".to_owned(), cwd.to_string_lossy().into());
    } else if !(tool.only_reads() && names_only_own_terminals(context, &input)) {
        // What is typed into a terminal may be any command, so "always" covers only this text.
        let mut decisive = input.clone();
        decisive.retain(|key, _| match tool.only_reads() {
            true => key.starts_with("target"),
            false => key != "timeout_ms",
        });
        context
            .approver
            .approve(ApprovalRequest::to_use(name, &input, exact_permission(name, decisive)))
            .await?;
    }
    if tool.schema()["properties"].get("timeout_ms").is_some() {
        input.entry("timeout_ms").or_insert(DEFAULT_TIMEOUT_MS.into());
    }
    let pool =
        if name == "open_session" { &context.pool.with_keys } else { &context.pool.without_keys };
    let result = pool.call(tool, input).await.map_err(explain)?;
    if opens {
        context.pool.opened.borrow_mut().extend(result["target"].as_str().map(str::to_owned));
    }
    Ok(result.to_string())
}

/// Says what must be approved to open a terminal or a session. "Always" never allows every command:
/// a plain command follows the rules of `Bash`, and any other call gets a rule of its own.
fn request_to_open(name: &str, input: &Map<String, Value>) -> ApprovalRequest {
    let mut decisive = input.clone();
    decisive
        .retain(|key, _| !["name", "tags", "cols", "rows", "timeout_ms"].contains(&key.as_str()));
    let words: Vec<_> = input
        .get("command")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect();
    match (words.as_slice(), shlex::try_join(words.iter().copied())) {
        ([_, ..], Ok(line)) if name == "create_terminal" && decisive.len() == 1 => {
            let line = if let ["sh", "-c", script] = words[..] { script } else { &line };
            ApprovalRequest {
                action: format!("Start a terminal with {line}"),
                ..ApprovalRequest::to_run(line)
            }
        }
        _ => ApprovalRequest::to_use(name, input, exact_permission(name, decisive)),
    }
}

/// Tells whether a call names only terminals that this agent opened. What other terminals show is
/// not part of the project, so reading them needs approval.
fn names_only_own_terminals(context: &ToolContext<'_>, input: &Map<String, Value>) -> bool {
    let several = input.get("targets").and_then(Value::as_array).into_iter().flatten();
    let targets: Vec<_> = several.chain(input.get("target")).filter_map(Value::as_str).collect();
    let opened = context.pool.opened.borrow();
    let is_own = |target: &&str| {
        *target == "last"
            || opened.contains(*target)
            || opened.contains(&format!("{LOCAL}:{target}"))
    };
    !targets.is_empty() && targets.iter().all(is_own)
}
