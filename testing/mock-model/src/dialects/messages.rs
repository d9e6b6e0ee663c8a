//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Dialect, Frame, error_message, list, named_frame, text_frames, texts};
use crate::request::{Answer, Call, Request, new_id};

pub struct Messages;

impl Dialect for Messages {
    fn read(&self, _: &str, body: &Value) -> Request {
        let mut request = Request {
            wants_stream: body["stream"] == true,
            wants_json: body["output_config"]["format"].is_object(),
            ..Request::default()
        };
        for tool in list(&body["tools"]) {
            request.push_tool(&tool["name"], None, &tool["input_schema"]);
        }
        for message in list(&body["messages"]) {
            let blocks = list(&message["content"]);
            if message["role"] == "assistant" {
                request.push_answer();
                let tasks = blocks.iter().filter(|block| block["name"] == "TaskCreate");
                let subjects = tasks.filter_map(|block| block["input"]["subject"].as_str());
                request.created_tasks.extend(subjects.map(str::to_owned));
            } else if message["role"] == "user" {
                for result in blocks.iter().filter(|block| block["type"] == "tool_result") {
                    let text = texts(&result["content"]).join("\n");
                    request.push_tool_result(&result["tool_use_id"], text);
                }
                texts(&message["content"]).iter().for_each(|text| request.push_user_text(text));
            }
        }
        request
    }

    fn whole(&self, answer: &Answer) -> Value {
        let content = match answer {
            Answer::Text { text, .. } => json!([{"type": "text", "text": text}]),
            Answer::Calls(calls) => calls.iter().map(|call| tool_use(call, &call.input)).collect(),
        };
        message(content, Some(stop_reason(answer)))
    }

    fn stream(&self, answer: &Answer) -> Vec<Frame> {
        let start = |index: usize, block: Value| {
            named_frame("content_block_start", json!({"index": index, "content_block": block}))
        };
        let delta = |index: usize, delta: Value| {
            named_frame("content_block_delta", json!({"index": index, "delta": delta}))
        };
        let stop = |index: usize| named_frame("content_block_stop", json!({"index": index}));
        let mut frames =
            vec![named_frame("message_start", json!({"message": message(json!([]), None)}))];
        match answer {
            Answer::Text { text, over } => {
                frames.push(start(0, json!({"type": "text", "text": ""})));
                frames.extend(text_frames(text, *over, |text| {
                    delta(0, json!({"type": "text_delta", "text": text}))
                }));
                frames.push(stop(0));
            }
            Answer::Calls(calls) => {
                for (index, call) in calls.iter().enumerate() {
                    let input = call.input.to_string();
                    frames.extend([
                        start(index, tool_use(call, &json!({}))),
                        delta(index, json!({"type": "input_json_delta", "partial_json": input})),
                        stop(index),
                    ]);
                }
            }
        }
        let end =
            json!({"delta": {"stop_reason": stop_reason(answer)}, "usage": {"output_tokens": 10}});
        frames.extend([named_frame("message_delta", end), named_frame("message_stop", json!({}))]);
        frames
    }

    fn error(&self, status: u16) -> Value {
        let kind = match status {
            401 => "authentication_error",
            429 => "rate_limit_error",
            _ => "api_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": error_message(status)}})
    }
}

fn message(content: Value, stop_reason: Option<&str>) -> Value {
    json!({
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "mock-1",
        "content": content,
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    })
}

fn tool_use(call: &Call, input: &Value) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
}

fn stop_reason(answer: &Answer) -> &'static str {
    match answer {
        Answer::Text { .. } => "end_turn",
        Answer::Calls(_) => "tool_use",
    }
}
