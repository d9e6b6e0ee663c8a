//! Puts together the tool calls of a streamed answer. Servers in OpenAI's shape leave out `index` or
//! `id`, give every call index 0, or send arguments as an object.

use serde_json::{Value, json};

use crate::conversation::Call;

#[derive(Default)]
pub struct CallReader {
    calls: Vec<PartialCall>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl PartialCall {
    fn add_arguments(&mut self, arguments: &Value) {
        match arguments {
            Value::Null => {}
            Value::String(more) => self.arguments += more,
            whole => self.arguments = whole.to_string(),
        }
    }

    fn is_continued_by(&self, id: &str, name: &str) -> bool {
        let is_whole = || serde_json::from_str::<Value>(&self.arguments).is_ok();
        let has_other_id = !id.is_empty() && !self.id.is_empty() && id != self.id;
        name.is_empty()
            || self.name.is_empty()
            || (!has_other_id && (id == self.id && !id.is_empty() || !is_whole()))
    }
}

impl CallReader {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Adds a call, for an API that says where each begins.
    pub fn begin(&mut self, id: &str, name: &str, arguments: &Value) {
        let mut call =
            PartialCall { id: id.to_owned(), name: name.to_owned(), ..PartialCall::default() };
        call.add_arguments(arguments);
        self.calls.push(call);
    }

    pub fn continue_last(&mut self, arguments: &str) {
        self.calls.last_mut().into_iter().for_each(|call| call.arguments += arguments);
    }

    /// Takes one of the `tool_calls` in a delta of Chat Completions.
    pub fn take_piece(&mut self, piece: &Value) {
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
        call.add_arguments(&function["arguments"]);
    }

    pub fn finish(self) -> Vec<Call> {
        let whole = |PartialCall { id, name, arguments, .. }| {
            let input = match serde_json::from_str(&arguments) {
                Ok(object @ Value::Object(_)) => object,
                _ if arguments.trim().is_empty() => json!({}),
                _ => Value::String(arguments),
            };
            Call { id, name: if name.is_empty() { "unnamed".to_owned() } else { name }, input }
        };
        self.calls.into_iter().map(whole).collect()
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
            let mut chunks = CallReader::default();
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
                    chunks.take_piece(&call);
                }
            }
            prop_assert_eq!(chunks.finish().into_iter().map(|call| call.input).collect::<Vec<_>>(), inputs);
        }
    }
}
