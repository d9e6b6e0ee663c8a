//! What the providers' APIs refuse with a 400.

use std::collections::HashSet;

use serde_json::Value;

use crate::dialects::list;

type Verdict = Result<(), String>;

fn require(holds: bool, rule: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| rule.to_owned())
}

fn is_identifier(value: &Value) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    value.as_str().is_some_and(|text| (1..=64).contains(&text.len()) && text.chars().all(is_plain))
}

fn is_blank(text: &Value) -> bool {
    text.as_str().is_some_and(|text| text.trim().is_empty())
}

pub fn check(path: &str, body: &Value) -> Verdict {
    let api = path.rsplit(['/', ':']).next().unwrap_or_default();
    let tools = match api {
        "streamGenerateContent" => &body["tools"][0]["functionDeclarations"],
        _ => &body["tools"],
    };
    let has_tools = !list(tools).is_empty();
    require(has_tools || body["tool_choice"].is_null(), "tool_choice needs tools")?;
    require(has_tools || body["tools"].is_null(), "tools must not be empty")?;
    require(
        list(tools).len() <= 128 || ["messages", "chat"].contains(&api),
        "there may be at most 128 tools",
    )?;
    let mut names = HashSet::new();
    for tool in list(tools) {
        let (name, schema) = match api {
            "messages" => (&tool["name"], &tool["input_schema"]),
            "responses" => (&tool["name"], &tool["parameters"]),
            "streamGenerateContent" => (&tool["name"], &tool["parametersJsonSchema"]),
            _ => (&tool["function"]["name"], &tool["function"]["parameters"]),
        };
        require(is_identifier(name) && names.insert(name), "tool names must be plain and unique")?;
        let is_plain = ["anyOf", "oneOf", "allOf"].iter().all(|key| schema[key].is_null());
        require(schema["type"] == "object" && is_plain, "a tool's schema must be of one object")?;
    }
    if api == "streamGenerateContent" {
        return check_gemini(body);
    }
    require(body["model"].is_string(), "model is required")?;
    let messages = &body[if api == "responses" { "input" } else { "messages" }];
    require(!list(messages).is_empty(), "at least one message is required")?;
    match api {
        "messages" => check_messages(body),
        "responses" => check_responses(body),
        "chat" => check_ollama(body),
        _ => check_chat(body),
    }
}

fn check_responses(body: &Value) -> Verdict {
    let mut open = HashSet::new();
    for item in list(&body["input"]) {
        match item["type"].as_str() {
            Some("function_call") => {
                require(item["arguments"].is_string(), "arguments must be text")?;
                require(open.insert(&item["call_id"]), "call ids must be unique")?;
            }
            Some("function_call_output") => {
                require(open.remove(&item["call_id"]), "no tool call was found for an output")?;
            }
            Some("reasoning") => require(
                item["summary"].is_array()
                    && (body["store"] != false || item["encrypted_content"].is_string()),
                "a reasoning item needs its summary and, unless it is stored, its content",
            )?,
            _ => require(
                open.is_empty() && item["role"].is_string(),
                "no tool output was found for a call",
            )?,
        }
    }
    require(open.is_empty(), "no tool output was found for a call")
}

fn check_gemini(body: &Value) -> Verdict {
    require(!list(&body["contents"]).is_empty(), "contents is not specified")?;
    let mut calls = 0;
    for content in list(&body["contents"]) {
        let parts = list(&content["parts"]);
        require(
            content["role"] == "user" || content["role"] == "model",
            "a role is user or model",
        )?;
        require(!parts.is_empty(), "parts must not be empty")?;
        let count = |kind: &str| parts.iter().filter(|part| part[kind].is_object()).count();
        require(
            count("functionResponse") == calls,
            "each function call needs its response, in the next turn",
        )?;
        calls = count("functionCall");
    }
    require(calls == 0, "each function call needs its response, in the next turn")
}

fn check_ollama(body: &Value) -> Verdict {
    let messages = list(&body["messages"]);
    require(messages.iter().all(|own| own["content"].is_string()), "content must be a string")?;
    let mut calls = messages.iter().flat_map(|message| list(&message["tool_calls"]));
    require(
        calls.all(|call| call["function"]["arguments"].is_object()),
        "arguments must be an object",
    )
}

fn check_messages(body: &Value) -> Verdict {
    require(body["max_tokens"].is_u64(), "max_tokens is required")?;
    let messages = list(&body["messages"]);
    let blocks = messages.iter().flat_map(|message| list(&message["content"]));
    let marked = blocks.chain(list(&body["system"])).chain(list(&body["tools"]));
    require(
        marked.filter(|block| block["cache_control"].is_object()).count() <= 4,
        "at most 4 blocks may have cache_control",
    )?;
    let (mut ids, mut open) = (HashSet::new(), Vec::new());
    for message in messages {
        let (content, role) = (&message["content"], &message["role"]);
        require(role == "user" || role == "assistant", "a role is user or assistant")?;
        let is_empty = is_blank(content) || content.as_array().is_some_and(Vec::is_empty);
        require(
            !is_empty && !list(content).iter().any(|block| is_blank(&block["text"])),
            "text must not be empty",
        )?;
        let of_type =
            |kind: &'static str| list(content).iter().filter(move |block| block["type"] == kind);
        let first = list(content).iter().take_while(|block| block["type"] == "tool_result");
        let results: HashSet<_> = first.map(|block| &block["tool_use_id"]).collect();
        require(
            of_type("tool_result").count() == open.len(),
            "each tool_use needs one tool_result, in the next message",
        )?;
        require(
            open.drain(..).all(|id| results.contains(id)),
            "tool_use ids were found without tool_result blocks",
        )?;
        for call in of_type("tool_use") {
            require(
                is_identifier(&call["id"]) && ids.insert(&call["id"]),
                "tool_use ids must be plain and unique",
            )?;
            require(call["input"].is_object(), "a tool_use's input must be an object")?;
            open.push(&call["id"]);
        }
        require(
            of_type("thinking").all(|block| block["signature"].is_string()),
            "thinking needs its signature",
        )?;
    }
    require(
        messages.last().is_some_and(|last| last["role"] == "user"),
        "the last message must be the user's",
    )
}

fn check_chat(body: &Value) -> Verdict {
    let unanswered =
        "an assistant message with tool_calls must be followed by a tool message for each";
    let mut open: Vec<&Value> = Vec::new();
    for message in list(&body["messages"]) {
        if message["role"] == "tool" {
            let call = open.iter().position(|id| **id == message["tool_call_id"]);
            open.remove(call.ok_or("a tool message must answer one of the preceding tool_calls")?);
            continue;
        }
        require(open.is_empty(), unanswered)?;
        require(
            message["tool_calls"].as_array().is_none_or(|calls| !calls.is_empty()),
            "tool_calls must not be empty",
        )?;
        for call in list(&message["tool_calls"]) {
            let arguments =
                call["function"]["arguments"].as_str().map(serde_json::from_str::<Value>);
            require(
                matches!(arguments, Some(Ok(Value::Object(_)))),
                "arguments must be a JSON object, as text",
            )?;
            require(is_identifier(&call["function"]["name"]), "a call's name must be plain")?;
            open.push(&call["id"]);
        }
    }
    require(open.is_empty(), unanswered)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_call_needs_its_result_in_both_shapes() {
        let user = json!({"role": "user", "content": "go"});
        let shapes = [
            (
                json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "T", "input": {}}]}),
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}),
            ),
            (
                json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "T", "arguments": "{}"}}]}),
                json!({"role": "tool", "tool_call_id": "a", "content": ""}),
            ),
        ];
        for (path, (call, result)) in ["/messages", "/completions"].into_iter().zip(shapes) {
            let check = |messages| {
                super::check(path, &json!({"model": "m", "max_tokens": 1, "messages": messages}))
            };
            assert_eq!(check(json!([user, call, result])), Ok(()));
            assert!(check(json!([user, call, user])).is_err());
            assert!(check(json!([user, result])).is_err());
        }
    }
}
