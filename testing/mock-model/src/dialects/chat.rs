//! OpenAI Chat Completions.

use std::time::Duration;

use axum::response::sse::Event;
use serde_json::{Value, json};

use super::{Dialect, Frame, error_message, list, text_frames, texts, unnamed_frame};
use crate::request::{Answer, Request, new_id};

pub struct Chat;

impl Dialect for Chat {
    fn read(&self, _: &str, body: &Value) -> Request {
        let format = body["response_format"]["type"].as_str();
        let mut request = Request {
            wants_stream: body["stream"] == true,
            wants_json: matches!(format, Some("json_schema" | "json_object")),
            ..Request::default()
        };
        for tool in list(&body["tools"]) {
            request.push_tool(&tool["function"]["name"], None, &tool["function"]["parameters"]);
        }
        for message in list(&body["messages"]) {
            let texts = texts(&message["content"]);
            match message["role"].as_str() {
                Some("assistant") => request.push_answer(),
                Some("tool") => {
                    request.push_tool_result(&message["tool_call_id"], texts.join("\n"))
                }
                Some("user") => texts.iter().for_each(|text| request.push_user_text(text)),
                _ => {}
            }
        }
        request
    }

    fn whole(&self, answer: &Answer) -> Value {
        let choice =
            json!({"index": 0, "message": message(answer), "finish_reason": finish_reason(answer)});
        completion(&new_id("chatcmpl"), "chat.completion", choice)
    }

    fn stream(&self, answer: &Answer) -> Vec<Frame> {
        let id = new_id("chatcmpl");
        let chunk = |delta: Value, finish_reason: Option<&str>| {
            let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
            unnamed_frame(completion(&id, "chat.completion.chunk", choice))
        };
        let mut frames = match answer {
            Answer::Text { text, over } => text_frames(text, *over, |text| {
                chunk(json!({"role": "assistant", "content": text}), None)
            }),
            Answer::Calls(_) => vec![chunk(message(answer), None)],
        };
        frames.push(chunk(json!({}), Some(finish_reason(answer))));
        frames.push((Duration::ZERO, Event::default().data("[DONE]")));
        frames
    }

    fn error(&self, status: u16) -> Value {
        let (kind, code) = match status {
            401 => ("invalid_request_error", "invalid_api_key"),
            429 => ("rate_limit_error", "rate_limit_exceeded"),
            _ => ("server_error", "server_error"),
        };
        json!({"error": {"type": kind, "code": code, "message": error_message(status)}})
    }
}

fn completion(id: &str, object: &str, choice: Value) -> Value {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110});
    json!({
        "id": id,
        "object": object,
        "created": 1,
        "model": "mock-1",
        "usage": choice["finish_reason"].is_string().then_some(usage),
        "choices": [choice],
    })
}

fn message(answer: &Answer) -> Value {
    match answer {
        Answer::Text { text, .. } => json!({"role": "assistant", "content": text}),
        Answer::Calls(calls) => {
            let calls = calls.iter().enumerate().map(|(index, call)| {
                let function = json!({"name": call.name, "arguments": call.input.to_string()});
                json!({"index": index, "id": call.id, "type": "function", "function": function})
            });
            json!({"role": "assistant", "tool_calls": Value::from_iter(calls)})
        }
    }
}

fn finish_reason(answer: &Answer) -> &'static str {
    match answer {
        Answer::Text { .. } => "stop",
        Answer::Calls(_) => "tool_calls",
    }
}
