//! Gemini's generateContent.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Ending, Outgoing, Speaker, Streamed, count, list, text, without_blanks};
use crate::conversation::Usage;
use crate::model::turns::Turn;

pub struct Gemini;

fn content(turn: &Turn) -> Value {
    let (role, parts): (_, Vec<_>) = match turn {
        Turn::User { text, images } => {
            let images = images
                .iter()
                .map(|own| json!({"inlineData": {"mimeType": own.media_type, "data": own.data}}));
            ("user", images.chain([json!({"text": text})]).collect())
        }
        Turn::Assistant(answer) => {
            let calls = answer.calls.iter().map(|call| json!({"functionCall": {"id": call.id, "name": call.name, "args": call.input}}));
            let mut parts = Vec::from_iter(
                answer.text.map(|text| json!({"text": text})).into_iter().chain(calls),
            );
            // The signature belongs on the first call or, if there is none, on the text.
            let signed = parts.len().saturating_sub(answer.calls.len().max(1));
            if let (Some(part), Some(signature)) = (parts.get_mut(signed), answer.thinking.last()) {
                part["thoughtSignature"] = signature.clone();
            }
            ("model", parts)
        }
        Turn::Results(results) => {
            let results = results.iter().map(|own| {
                let field = if own.is_error { "error" } else { "output" };
                json!({"functionResponse": {"id": own.call_id, "name": own.name, "response": {field: own.text}}})
            });
            ("user", results.collect())
        }
    };
    json!({"role": role, "parts": parts})
}

impl Speaker for Gemini {
    fn write(&self, Outgoing { request, turns, max_tokens, .. }: &Outgoing) -> (String, Value) {
        let tools = Vec::from_iter(request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema})
        }));
        let body = json!({
            "systemInstruction": {"parts": [{"text": request.system}]},
            "generationConfig": max_tokens.map(|max| json!({"maxOutputTokens": max})),
            "tools": (!tools.is_empty()).then(|| json!([{"functionDeclarations": tools}])),
            "contents": Value::from_iter(turns.iter().map(content)),
        });
        let model = request.model.trim_start_matches("models/");
        (format!("models/{model}:streamGenerateContent?alt=sse"), without_blanks(body))
    }

    fn read(&self, event: &Value, streamed: &mut Streamed) {
        let (candidate, usage) = (&event["candidates"][0], &event["usageMetadata"]);
        for part in list(&candidate["content"]["parts"]) {
            if part["thought"] == true {
                streamed.is_thinking = true;
            } else {
                streamed.message.text += text(&part["text"]);
            }
            if streamed.calls.is_empty() && part["thoughtSignature"].is_string() {
                streamed.message.thinking = vec![part["thoughtSignature"].clone()];
            }
            if let Some(call) = part.get("functionCall") {
                streamed.calls.begin(text(&call["id"]), text(&call["name"]), &call["args"]);
            }
        }
        if usage.is_object() {
            streamed.usage = Usage {
                input_tokens: count(&usage["promptTokenCount"]),
                cached_tokens: count(&usage["cachedContentTokenCount"]),
                cache_write_tokens: 0,
                output_tokens: count(&usage["candidatesTokenCount"])
                    .saturating_add(count(&usage["thoughtsTokenCount"])),
            };
        }
        let reason =
            candidate["finishReason"].as_str().or(event["promptFeedback"]["blockReason"].as_str());
        streamed.ending = Some(match reason {
            None => return,
            Some("STOP") => Ending::Whole,
            Some(reason @ ("MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL")) => {
                Ending::Broken(reason.to_owned())
            }
            Some(reason) => Ending::CutOff(reason.to_owned()),
        });
    }

    fn sign(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.header("x-goog-api-key", key)
    }

    fn models_path(&self) -> &'static str {
        "models?pageSize=1000"
    }

    fn model_names(&self, listed: &Value) -> Vec<String> {
        let converses = |model: &&Value| {
            list(&model["supportedGenerationMethods"]).contains(&json!("generateContent"))
        };
        let models = list(&listed["models"]).iter().filter(converses);
        models.map(|model| text(&model["name"]).trim_start_matches("models/").to_owned()).collect()
    }
}
