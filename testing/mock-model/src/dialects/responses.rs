//! OpenAI Responses.

use serde_json::{Value, json};

use super::{Dialect, Frame, chat, list, named_frame, text_frames, texts};
use crate::request::{Answer, Call, Request, new_id};

pub struct Responses;

impl Dialect for Responses {
    fn read(&self, _: &str, body: &Value) -> Request {
        let mut request = Request {
            wants_stream: body["stream"] == true,
            wants_json: body["text"]["format"]["type"] == "json_schema",
            ..Request::default()
        };
        read_tools(&mut request, &body["tools"], None);
        for item in list(&body["input"]) {
            match (item["type"].as_str(), item["role"].as_str()) {
                (Some("additional_tools"), _) => read_tools(&mut request, &item["tools"], None),
                (Some("function_call" | "custom_tool_call"), _) | (_, Some("assistant")) => {
                    request.push_answer();
                }
                (Some("function_call_output" | "custom_tool_call_output"), _) => {
                    request.push_tool_result(&item["call_id"], texts(&item["output"]).join("\n"));
                }
                (_, Some("user")) => {
                    texts(&item["content"]).iter().for_each(|text| request.push_user_text(text));
                }
                _ => {}
            }
        }
        request
    }

    fn whole(&self, answer: &Answer) -> Value {
        let output = match answer {
            Answer::Text { text, .. } => json!([{
                "type": "message",
                "id": new_id("msg"),
                "role": "assistant",
                "phase": "final_answer",
                "content": [{"type": "output_text", "text": text}],
            }]),
            Answer::Calls(calls) => calls.iter().map(call_item).collect(),
        };
        json!({
            "id": new_id("resp"),
            "object": "response",
            "status": "completed",
            "output": output,
            "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
        })
    }

    fn stream(&self, answer: &Answer) -> Vec<Frame> {
        let response = self.whole(answer);
        let mut frames =
            vec![named_frame("response.created", json!({"response": {"id": response["id"]}}))];
        for (index, item) in list(&response["output"]).iter().enumerate() {
            if let Answer::Text { text, over } = answer {
                let mut added = json!({"output_index": index, "item": item});
                added["item"]["content"] = json!([]);
                frames.push(named_frame("response.output_item.added", added));
                frames.extend(text_frames(text, *over, |text| {
                    let delta = json!({
                        "item_id": item["id"],
                        "output_index": index,
                        "content_index": 0,
                        "delta": text,
                    });
                    named_frame("response.output_text.delta", delta)
                }));
            }
            let done = json!({"output_index": index, "item": item});
            frames.push(named_frame("response.output_item.done", done));
        }
        frames.push(named_frame("response.completed", json!({"response": response})));
        frames
    }

    fn error(&self, status: u16) -> Value {
        chat::Chat.error(status)
    }
}

fn read_tools(request: &mut Request, tools: &Value, namespace: Option<&str>) {
    for tool in list(tools) {
        if tool["type"] == "namespace" {
            read_tools(request, &tool["tools"], tool["name"].as_str());
        } else {
            request.push_tool(&tool["name"], namespace, &tool["parameters"]);
        }
    }
}

fn call_item(call: &Call) -> Value {
    let mut item = match &call.input {
        Value::String(script) => json!({"type": "custom_tool_call", "input": script}),
        input => json!({"type": "function_call", "arguments": input.to_string()}),
    };
    item["call_id"] = json!(call.id);
    item["name"] = json!(call.name);
    item["namespace"] = json!(call.namespace);
    item
}
