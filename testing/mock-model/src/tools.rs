//! Each agent's names and shapes for the tools that steps use.

use std::time::Duration;

use serde_json::{Value, json};

use crate::request::{Answer, Call, Request, Tool, new_id};
use crate::step::{TodoStatus, ToolUse};

pub fn answer(tool_use: &ToolUse, request: &Request) -> Answer {
    let calls = match tool_use {
        ToolUse::Shell(command) => shell(request, command).map(|call| vec![call]),
        ToolUse::Ask { question, options } => {
            ask(request, question, options).map(|call| vec![call])
        }
        ToolUse::Todos(items) => claude_tasks(request, items)
            .or_else(|| todo_list(request, items).map(|call| vec![call])),
        ToolUse::Exactly(calls) => {
            let call =
                |(name, input)| Tool { name, namespace: None, schema: Value::Null }.call(input);
            Some(calls.iter().cloned().map(call).collect())
        }
        ToolUse::Named { name_end, input } => {
            named(request, name_end, input).map(|call| vec![call])
        }
    };
    calls.map(Answer::Calls).unwrap_or_else(|| {
        let offered: Vec<&str> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
        let text = format!("mock model: no tool for {tool_use:?} among {}", offered.join(", "));
        Answer::Text { text, over: Duration::ZERO }
    })
}

fn shell(request: &Request, command: &str) -> Option<Call> {
    if let Some(tool) = find(request, &["run_commands"]) {
        return Some(tool.call(json!({"commands": [command]})));
    }
    let names = ["Bash", "bash", "run_shell_command", "run_terminal_command", "terminal"];
    let Some(tool) = find(request, &names) else {
        // Codex asks for approval only to leave its sandbox, which cannot reach the pool anyway.
        let input = json!({
            "cmd": command,
            "sandbox_permissions": "require_escalated",
            "justification": "Run a command?",
            "yield_time_ms": 30_000,
        });
        return named(request, "exec_command", &input);
    };
    let mut input = json!({"command": command});
    if tool.takes("description") {
        input["description"] = json!("Run a command");
    }
    Some(tool.call(input))
}

fn ask(request: &Request, question: &str, options: &[String]) -> Option<Call> {
    let names = [
        "AskUserQuestion",
        "ask_user",
        "ask_user_question",
        "ask_question",
        "ask",
        "clarify",
        "question",
        "request_user_input",
        "request_user_input_async",
    ];
    let tool = find(request, &names)?;
    if tool.takes("requestedSchema") {
        let choice = json!({"type": "string", "title": "Choice", "enum": options});
        let form = json!({"properties": {"choice": choice}});
        return Some(tool.call(json!({"message": question, "requestedSchema": form})));
    }
    if let Some(key) = ["options", "choices"].into_iter().find(|key| tool.takes(key)) {
        return Some(tool.call(json!({"question": question, key: options})));
    }
    let described = options.iter().map(|label| json!({"label": label, "description": "An option"}));
    let mut entry =
        json!({"question": question, "header": "Choice", "options": Value::from_iter(described)});
    match tool.name.as_str() {
        "ask_user" => entry["type"] = json!("choice"),
        "ask" | "request_user_input" => entry["id"] = json!("choice"),
        "request_user_input_async" => entry = json!({"title": question, "options": options}),
        _ => {}
    }
    Some(tool.call(json!({"questions": [entry]})))
}

/// Claude Code has no call for a whole list: it creates and updates each task by itself.
fn claude_tasks(request: &Request, items: &[(String, TodoStatus)]) -> Option<Vec<Call>> {
    let (create, update) = (find(request, &["TaskCreate"])?, find(request, &["TaskUpdate"])?);
    let mut subjects = request.created_tasks.clone();
    let mut calls = Vec::new();
    for (title, status) in items {
        let index = subjects.iter().position(|subject| subject == title).unwrap_or_else(|| {
            calls.push(create.call(json!({"subject": title, "description": title})));
            subjects.push(title.clone());
            subjects.len() - 1
        });
        let task_id = (index + 1).to_string();
        calls.push(update.call(json!({"taskId": task_id, "status": status.name("completed")})));
    }
    Some(calls)
}

fn todo_list(request: &Request, items: &[(String, TodoStatus)]) -> Option<Call> {
    let list = |title_key: &str, completed: &'static str| -> Vec<Value> {
        (items.iter())
            .map(|(title, status)| json!({title_key: title, "status": status.name(completed)}))
            .collect()
    };
    let Some(tool) = find(request, &["write_todos", "TodoList", "todowrite", "TodoWrite", "sql"])
    else {
        return named(request, "update_plan", &json!({"plan": list("step", "completed")}));
    };
    Some(tool.call(match tool.name.as_str() {
        "write_todos" => json!({"todos": list("description", "completed")}),
        "TodoList" => json!({"todos": list("title", "done")}),
        "todowrite" | "TodoWrite" => {
            let mut todos = list("content", "completed");
            todos.iter_mut().for_each(|todo| todo["priority"] = json!("medium"));
            json!({"todos": todos})
        }
        _ => json!({"description": "Update todos", "query": copilot_todo_query(items)}),
    }))
}

fn copilot_todo_query(items: &[(String, TodoStatus)]) -> String {
    let rows: Vec<String> = (items.iter().enumerate())
        .map(|(index, (title, status))| {
            format!("('t{index}', '{}', '{}')", title.replace('\'', "''"), status.name("done"))
        })
        .collect();
    format!("INSERT OR REPLACE INTO todos (id, title, status) VALUES {}", rows.join(", "))
}

fn named(request: &Request, name_end: &str, input: &Value) -> Option<Call> {
    let direct = find(request, &[name_end])
        .or_else(|| request.tools.iter().find(|tool| tool.name.ends_with(name_end)));
    if let Some(tool) = direct {
        return Some(tool.call(input.clone()));
    }
    // Grok reaches MCP tools through one tool of its own, and names each after its server.
    if let Some(tool) = find(request, &["use_tool"]) {
        let name = format!("ttypool__{name_end}");
        return Some(tool.call(json!({"tool_name": name, "tool_input": input})));
    }
    // Qwen does so too.
    if let Some(tool) = find(request, &["tool_call"]) {
        let name = format!("mcp__ttypool__{name_end}");
        return Some(tool.call(json!({"name": name, "arguments": input})));
    }
    // In oh-my-pi, the only agent with `hub`, each is a file to write the arguments to.
    if let Some(tool) = find(request, &["hub"]).and(find(request, &["write"])) {
        let path = format!("xd://mcp__ttypool_{name_end}");
        return Some(tool.call(json!({"path": path, "content": input.to_string()})));
    }
    // In Codex's and Pi's code mode, most tools are reached only from a script.
    let name_end = json!(name_end);
    let script = format!(
        "const tool = ALL_TOOLS.find(tool => tool.name.endsWith({name_end}));\n\
         text(tool ? await tools[tool.name]({input}) : 'mock model: no tool for ' + {name_end});"
    );
    if let Some(tool) = find(request, &["codemode"]) {
        return Some(tool.call(json!({"code": script})));
    }
    let script = format!("// @exec: {{\"yield_time_ms\": 600000}}\n{script}");
    Some(find(request, &["exec"])?.call(json!(script)))
}

/// The first of these names that is on offer.
fn find<'a>(request: &'a Request, names: &[&str]) -> Option<&'a Tool> {
    names.iter().find_map(|name| request.tools.iter().find(|tool| tool.name == *name))
}

impl Tool {
    fn takes(&self, parameter: &str) -> bool {
        self.schema["properties"].get(parameter).is_some()
    }

    fn call(&self, input: Value) -> Call {
        Call {
            id: new_id("call"),
            name: self.name.clone(),
            namespace: self.namespace.clone(),
            input,
        }
    }
}

impl TodoStatus {
    /// Agents differ only in their word for a finished item.
    fn name(self, completed: &'static str) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in_progress",
            Self::Completed => completed,
        }
    }
}
