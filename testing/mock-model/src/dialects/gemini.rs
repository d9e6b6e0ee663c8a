//! Gemini's generateContent.

use serde_json::{Value, json};

use super::{Dialect, Frame, error_message, list, text_frames, unnamed_frame};
use crate::request::{Answer, Request};

pub struct Gemini;

impl Dialect for Gemini {
    fn read(&self, path: &str, body: &Value) -> Request {
        let mut request = Request {
            wants_stream: path.ends_with(":streamGenerateContent"),
            wants_json: body["generationConfig"]["responseMimeType"] == "application/json",
            ..Request::default()
        };
        for tool in list(&body["tools"]).iter().flat_map(|set| list(&set["functionDeclarations"])) {
            request.push_tool(&tool["name"], None, &tool["parametersJsonSchema"]);
        }
        for content in list(&body["contents"]) {
            if content["role"] == "model" {
                request.push_answer();
                continue;
            }
            for part in list(&content["parts"]) {
                if let Some(text) = part["text"].as_str() {
                    request.push_user_text(text);
                } else if let Some(result) = part.get("functionResponse") {
                    let response = &result["response"];
                    let output = response["output"].as_str().map(str::to_owned);
                    request.push_tool_result(&result["id"], output.unwrap_or(response.to_string()));
                }
            }
        }
        request
    }

    fn whole(&self, answer: &Answer) -> Value {
        let parts = match answer {
            Answer::Text { text, .. } => json!([{"text": text}]),
            Answer::Calls(calls) => (calls.iter())
                .map(|call| json!({"id": call.id, "name": call.name, "args": call.input}))
                .map(|call| json!({"functionCall": call}))
                .collect(),
        };
        response(parts, Some("STOP"))
    }

    fn stream(&self, answer: &Answer) -> Vec<Frame> {
        let Answer::Text { text, over } = answer else {
            return vec![unnamed_frame(self.whole(answer))];
        };
        let mut frames =
            text_frames(text, *over, |text| unnamed_frame(response(json!([{"text": text}]), None)));
        frames.push(unnamed_frame(response(json!([{"text": ""}]), Some("STOP"))));
        frames
    }

    fn error(&self, status: u16) -> Value {
        let name = match status {
            401 => "UNAUTHENTICATED",
            429 => "RESOURCE_EXHAUSTED",
            _ => "INTERNAL",
        };
        json!({"error": {"code": status, "status": name, "message": error_message(status)}})
    }
}

fn response(parts: Value, finish_reason: Option<&str>) -> Value {
    let content = json!({"role": "model", "parts": parts});
    json!({
        "candidates": [{"index": 0, "content": content, "finishReason": finish_reason}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
    })
}
