//! Reading on in a result that was cut. The result is kept, since a terminal would have moved on.

use std::collections::VecDeque;
use std::sync::Mutex;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use ttypool_protocol::{Code, Error, Result};

use super::cap::{self, MAX_BYTES, PartToKeep, ROOM_FOR_NOTES};
use crate::arguments::Parameters;
use crate::locked;
use crate::results::document;

pub const READ_MORE: &str = "read_more";
const MAX_KEPT_BYTES: usize = 16 << 20;

/// Reads on in a result that was too large, and has `cut`.
#[derive(Deserialize, JsonSchema)]
struct ReadMore {
    /// That result's `result_id`.
    result_id: String,
    /// The `field` of one entry of its `cut`.
    field: String,
    /// The byte to start at, such as that entry's `to`, or the last `next_offset`.
    #[serde(default)]
    offset: usize,
}

pub fn parameters() -> Parameters {
    Parameters::of::<ReadMore>()
}

/// The latest results that were cut, each as its id and its whole JSON.
#[derive(Default)]
pub struct CutResults(Mutex<VecDeque<(String, String)>>);

impl CutResults {
    pub fn fit(&self, whole: Value, part_to_keep: &PartToKeep) -> Result<Value> {
        let text = whole.to_string();
        if text.len() <= MAX_BYTES {
            return Ok(whole);
        }
        let id = ttypool_protocol::random_id()?;
        let (mut part, cuts) = cap::shrink(&whole, part_to_keep);
        let earlier = whole["advice"].as_str().map(|advice| format!("{advice}; "));
        part["advice"] = json!(format!(
            "{}this result was cut to {} KiB: of each field in `cut`, it has only the bytes `from` \
             to `to`; {READ_MORE} with result_id, field and an offset gives the rest",
            earlier.unwrap_or_default(),
            MAX_BYTES >> 10,
        ));
        part["truncated"] = json!(true);
        part["cut"] = json!(cuts);
        part["result_id"] = json!(id);
        let mut kept = locked(&self.0);
        let mut bytes = text.len();
        let fitting = kept.iter().take_while(|(_, earlier)| {
            bytes += earlier.len();
            bytes <= MAX_KEPT_BYTES
        });
        let count = fitting.count();
        kept.truncate(count);
        kept.push_front((id, text));
        Ok(part)
    }

    pub fn read_more(&self, given: Map<String, Value>) -> Result<Value> {
        let ReadMore { result_id, field, offset } = parameters().read(given)?.parse()?;
        let kept = locked(&self.0);
        let whole = kept.iter().find(|(id, _)| *id == result_id);
        let whole: Value =
            whole.and_then(|(_, json)| serde_json::from_str(json).ok()).ok_or_else(|| {
                Error::new(Code::NotFound, format!("the result {result_id:?} is not kept"))
                    .hint("read, search or wait again, for a new result_id")
            })?;
        let value = whole.pointer(&field).or_else(|| whole.get(&field)).ok_or_else(|| {
            Error::usage(format!("that result has no field {field:?}"))
                .hint("give a `field` from its `cut`")
        })?;
        let text = cap::as_text(value);
        let from = text.floor_char_boundary(offset);
        // The limit is on the JSON, so an escaped character counts for more.
        let mut room = MAX_BYTES - ROOM_FOR_NOTES;
        let fitting = text[from..].chars().take_while(|character| {
            room = room.saturating_sub(match character {
                '"' | '\\' | '\n' | '\t' => 2,
                ..' ' => 6,
                _ => character.len_utf8(),
            });
            room > 0
        });
        let part: String = fitting.collect();
        let next_offset = Some(from + part.len()).filter(|next| *next < text.len());
        let fields =
            json!({"text": part, "offset": from, "next_offset": next_offset, "bytes": text.len()});
        Ok(document("more", fields))
    }
}
