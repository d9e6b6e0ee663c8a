//! Puts together the tool calls in a stream of OpenAI's shape. Compatible servers leave out `index`
//! or `id`, give every call index 0, or send arguments as an object, and genai drops or merges such
//! calls.

use serde_json::{Value, json};

use crate::conversation::{AssistantMessage, Call, Usage};

#[derive(Default)]
pub struct ChunkReader {
    calls: Vec<PartialCall>,
    usage: Usage,
    pub finish_reason: Option<String>,
    /// OpenAI puts a refusal in a field of its own, and gives the usual reason for the end.
    is_refusal: bool,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl PartialCall {
    fn is_continued_by(&self, id: &str, name: &str) -> bool {
        let is_whole = || serde_json::from_str::<Value>(&self.arguments).is_ok();
        let has_other_id = !id.is_empty() && !self.id.is_empty() && id != self.id;
        name.is_empty()
            || self.name.is_empty()
            || (!has_other_id && (id == self.id && !id.is_empty() || !is_whole()))
    }
}

impl ChunkReader {
    pub fn take(&mut self, chunk: &Value) {
        let choice = &chunk["choices"][0];
        let usage = &chunk["usage"];
        if let Some(input_tokens) = usage["prompt_tokens"].as_u64() {
            self.usage = Usage {
                input_tokens,
                cached_tokens: usage["prompt_tokens_details"]["cached_tokens"]
                    .as_u64()
                    .unwrap_or(0),
                output_tokens: usage["completion_tokens"].as_u64().unwrap_or(0),
            };
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        self.is_refusal |= choice["delta"]["refusal"].as_str().is_some_and(|text| !text.is_empty());
        choice["delta"]["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|piece| self.take_piece(piece));
    }

    fn take_piece(&mut self, piece: &Value) {
        let index = piece["index"].as_u64();
        let function = &piece["function"];
        let [id, name] =
            [&piece["id"], &function["name"]].map(|text| text.as_str().unwrap_or_default());
        let latest = self.calls.iter().rposition(|call| index.is_none() || call.index == index);
        let at =
            latest.filter(|at| self.calls[*at].is_continued_by(id, name)).unwrap_or_else(|| {
                self.calls.push(PartialCall { index, ..PartialCall::default() });
                self.calls.len() - 1
            });
        let call = &mut self.calls[at];
        for (field, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(given);
            }
        }
        match &function["arguments"] {
            Value::Null => {}
            Value::String(more) => call.arguments += more,
            whole => call.arguments = whole.to_string(),
        }
    }

    pub fn finish(self, message: &mut AssistantMessage) -> (Usage, Option<String>) {
        let whole = |PartialCall { id, name, arguments, .. }| {
            let input = match serde_json::from_str(&arguments) {
                Ok(object @ Value::Object(_)) => object,
                _ if arguments.trim().is_empty() => json!({}),
                _ => Value::String(arguments),
            };
            Call { id, name: if name.is_empty() { "unnamed".to_owned() } else { name }, input }
        };
        message.calls = self.calls.into_iter().map(whole).collect();
        (self.usage, if self.is_refusal { Some("refusal".to_owned()) } else { self.finish_reason })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn calls_come_out_whole_however_a_server_numbers_and_cuts_them(
            texts in prop::collection::vec(".{0,12}", 1..4),
            numbering in 0..3, has_ids: bool, repeats_name: bool, size in 1..40usize,
        ) {
            let inputs: Vec<_> = texts.iter().map(|text| json!({"text": text})).collect();
            let mut chunks = ChunkReader::default();
            for (at, input) in inputs.iter().enumerate() {
                let characters: Vec<_> = input.to_string().chars().collect();
                for (part, piece) in characters.chunks(size).enumerate() {
                    let call = json!({
                        "index": ([Some(at), Some(0), None][numbering as usize]),
                        "id": (has_ids && part == 0).then(|| format!("id{at}")),
                        "function": {
                            "name": (part == 0 || repeats_name).then_some("Tool"),
                            "arguments": String::from_iter(piece),
                        },
                    });
                    chunks.take(&json!({"choices": [{"delta": {"tool_calls": [call]}}]}));
                }
            }
            let mut message = AssistantMessage::default();
            chunks.finish(&mut message);
            prop_assert_eq!(message.calls.into_iter().map(|call| call.input).collect::<Vec<_>>(), inputs);
        }
    }
}
