//! The pool's own tools: terminals that the person can watch, and other agents.

use serde_json::{Map, Value, json};
use ttypool_gateway::tools::Tool;
use ttypool_protocol::Error;
use ttypool_protocol::terminal::LOCAL;

use super::Output;
use super::context::ToolContext;
use crate::approval::{Grant, Need};
use crate::model::ToolSpec;

/// Each one costs tokens in every request. The rest are a `ttypool` command away.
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
fn grant_for(name: &str, decisive: Map<String, Value>) -> Grant {
    Grant::Rule { rule: format!("{name}({})", json!(decisive)), in_short: "this exact call" }
}

pub async fn call(context: &ToolContext<'_>, name: &str, given: Map<String, Value>) -> Output {
    let explain = |error: Error| format!("{}. Hint: {}", error.message, error.hint);
    let tool = Tool::named(name).ok_or_else(|| format!("The pool has no tool {name}."))?;
    let mut input = tool.understand(given).map_err(explain)?;
    let opens = ["create_terminal", "open_session"].contains(&name);
    if opens {
        context.approver.approve(need_to_open(name, &input)).await?;
        let cwd = context
            .project
            .resolve(input.get("cwd").and_then(Value::as_str).unwrap_or_default())?;
        input.insert("cwd".to_owned(), cwd.to_string_lossy().into());
    } else if !(tool.only_reads() && is_about_own(context, &input)) {
        // What is typed into a terminal may be any command, so "always" covers only this text.
        let mut decisive = input.clone();
        decisive.retain(|key, _| match tool.only_reads() {
            true => key.starts_with("target"),
            false => key != "timeout_ms",
        });
        context.approver.approve(Need::to_use(name, &input, grant_for(name, decisive))).await?;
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

/// "Always" never allows every command: a plain one has the rules of `Bash`, and any other its own.
fn need_to_open(name: &str, input: &Map<String, Value>) -> Need {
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
            Need { action: format!("Start a terminal with {line}"), ..Need::to_run(line) }
        }
        _ => Need::to_use(name, input, grant_for(name, decisive)),
    }
}

/// What other terminals show is not part of the project.
fn is_about_own(context: &ToolContext<'_>, input: &Map<String, Value>) -> bool {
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
