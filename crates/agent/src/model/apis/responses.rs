//! OpenAI's Responses. Nothing is stored there, so each request has the earlier reasoning items.

use serde_json::{Value, json};

use super::{Ending, Outgoing, Speaker, Streamed, count, text, without_blanks};
use crate::conversation::Usage;
use crate::model::turns::Turn;

pub struct Responses;

fn items(turn: &Turn) -> Vec<Value> {
    match turn {
        Turn::User { text, images } => {
            let images = images.iter().map(
                |own| json!({"type": "input_image", "image_url": own.url(), "detail": "auto"}),
            );
            let content = images.chain([json!({"type": "input_text", "text": text})]);
            vec![json!({"role": "user", "content": Value::from_iter(content)})]
        }
        Turn::Assistant(answer) => {
            let reasoning = answer.thinking.iter().filter(|item| item["type"] == "reasoning");
            let phase = answer.thinking.iter().rev().find_map(|item| item.get("phase"));
            let words = answer.text.map(|text| {
                without_blanks(json!({"role": "assistant", "content": text, "phase": phase}))
            });
            let calls = answer.calls.iter().map(|call| {
                json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.input.to_string()})
            });
            reasoning.cloned().chain(words).chain(calls).collect()
        }
        Turn::Results(results) => {
            let outputs = results.iter().map(|own| {
                json!({"type": "function_call_output", "call_id": own.call_id, "output": own.marked_text()})
            });
            outputs.collect()
        }
    }
}

impl Speaker for Responses {
    fn write(&self, Outgoing { request, turns, max_tokens, .. }: &Outgoing) -> (String, Value) {
        // A strict tool could have no optional argument.
        let tools = request.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false})
        });
        let body = json!({
            "model": request.model, "stream": true, "store": false, "max_output_tokens": max_tokens,
            "prompt_cache_key": "ttypool", "instructions": request.system,
            "tools": Value::from_iter(tools), "input": Value::from_iter(turns.iter().flat_map(items)),
        });
        ("responses".to_owned(), without_blanks(body))
    }

    fn read(&self, event: &Value, streamed: &mut Streamed) {
        let (item, response) = (&event["item"], &event["response"]);
        let thinking = &mut streamed.message.thinking;
        match (text(&event["type"]), text(&item["type"])) {
            ("response.output_text.delta", _) => streamed.message.text += text(&event["delta"]),
            ("response.refusal.delta", _) => {
                streamed.ending = Some(Ending::CutOff("refusal".to_owned()))
            }
            ("response.output_item.added", "reasoning") => streamed.is_thinking = true,
            // Without its content, the server would look for an item that it has not stored.
            ("response.output_item.done", "reasoning") if item["encrypted_content"].is_string() => {
                let kept = ["type", "id", "summary", "encrypted_content"]
                    .map(|field| (field, item[field].clone()));
                thinking.push(Value::from_iter(kept));
            }
            ("response.output_item.done", "message") if item["phase"].is_string() => {
                thinking.push(json!({"phase": item["phase"]}));
            }
            ("response.output_item.done", "function_call") => {
                streamed.calls.begin(
                    text(&item["call_id"]),
                    text(&item["name"]),
                    &item["arguments"],
                );
            }
            (end @ ("response.completed" | "response.incomplete"), _) => {
                let told = &response["usage"];
                streamed.usage = Usage {
                    input_tokens: count(&told["input_tokens"]),
                    cached_tokens: count(&told["input_tokens_details"]["cached_tokens"]),
                    cache_write_tokens: count(&told["input_tokens_details"]["cache_write_tokens"]),
                    output_tokens: count(&told["output_tokens"]),
                };
                if end == "response.incomplete" {
                    streamed.ending = Some(Ending::CutOff(
                        text(&response["incomplete_details"]["reason"]).to_owned(),
                    ));
                }
                streamed.is_closed = true;
            }
            _ => {}
        }
    }
}
