//! Ollama's own API. Only this one can set the window, which is otherwise as small as 4,096 tokens.

use serde_json::{Value, json};

use super::{
    Ending, Outgoing, Speaker, Streamed, count, function_tools, list, text, without_blanks,
};
use crate::model::turns::Turn;

pub struct Ollama;

fn messages(turn: &Turn) -> Vec<Value> {
    match turn {
        Turn::User { text, images } => {
            let images = Vec::from_iter(images.iter().map(|image| &image.data));
            vec![without_blanks(json!({"role": "user", "content": text, "images": images}))]
        }
        Turn::Assistant(answer) => {
            let calls = answer.calls.iter().map(|call| json!({"id": call.id, "function": {"name": call.name, "arguments": call.input}}));
            vec![without_blanks(json!({
                "role": "assistant", "content": answer.text.unwrap_or_default(),
                "thinking": answer.reasoning, "tool_calls": Value::from_iter(calls),
            }))]
        }
        Turn::Results(results) => {
            let results = results.iter().map(|own| {
                json!({"role": "tool", "tool_name": own.name, "tool_call_id": own.call_id, "content": own.marked_text()})
            });
            results.collect()
        }
    }
}

impl Speaker for Ollama {
    fn write(
        &self,
        Outgoing { request, provider, turns, max_tokens }: &Outgoing,
    ) -> (String, Value) {
        let system = json!({"role": "system", "content": request.system});
        // By default it drops the start of what does not fit, and says nothing.
        let body = json!({
            "model": request.model, "stream": true, "truncate": false, "shift": false,
            "options": without_blanks(json!({"num_ctx": provider.window.get(), "num_predict": max_tokens})),
            "tools": function_tools(request),
            "messages": Value::from_iter([system].into_iter().chain(turns.iter().flat_map(messages))),
        });
        ("api/chat".to_owned(), without_blanks(body))
    }

    fn read(&self, event: &Value, streamed: &mut Streamed) {
        let message = &event["message"];
        streamed.message.text += text(&message["content"]);
        streamed.message.reasoning += text(&message["thinking"]);
        streamed.is_thinking = !text(&message["thinking"]).is_empty();
        for call in list(&message["tool_calls"]) {
            streamed.calls.begin(
                text(&call["id"]),
                text(&call["function"]["name"]),
                &call["function"]["arguments"],
            );
        }
        if event["done"] == true {
            streamed.usage.input_tokens = count(&event["prompt_eval_count"]);
            streamed.usage.output_tokens = count(&event["eval_count"]);
            streamed.ending =
                (event["done_reason"] == "length").then(|| Ending::CutOff("length".to_owned()));
            streamed.is_closed = true;
        }
    }

    fn models_path(&self) -> &'static str {
        "api/tags"
    }

    fn model_names(&self, listed: &Value) -> Vec<String> {
        list(&listed["models"]).iter().map(|model| text(&model["model"]).to_owned()).collect()
    }
}
