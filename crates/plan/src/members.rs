//! A JSON object as a person or a model has written it: its members keep their order and their
//! text, and are found however their names are spelled.

use std::collections::{HashMap, VecDeque};
use std::fmt;

use jiff::Timestamp;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// Epics, actions and results all have this format. An object with no `version` has it too.
const FORMAT: &str = "1";

#[derive(Debug, Clone, Default)]
pub struct Members(Vec<(String, Box<RawValue>)>);

fn is_same_name(one: &str, other: &str) -> bool {
    fn files(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    files(one).eq(files(other))
}

fn scalar(name: &str, value: Value) -> Result<Option<String>, String> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err(format!("{name} needs to be text")),
    }
}

impl Members {
    fn value(&self, name: &str) -> Result<Value, String> {
        let found = self.0.iter().rfind(|(own, _)| is_same_name(own, name));
        let parsed = found.map_or(Ok(Value::Null), |(_, raw)| serde_json::from_str(raw.get()));
        parsed.map_err(|error| format!("{name}: {}", cause(&error)))
    }

    /// Returns a member's text as it is written.
    pub fn text(&self, name: &str) -> Result<Option<String>, String> {
        scalar(name, self.value(name)?)
    }

    /// Returns a member's text trimmed, or `None` if that leaves nothing.
    pub fn word(&self, name: &str) -> Result<Option<String>, String> {
        Ok(self.text(name)?.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    pub fn required(&self, name: &str) -> Result<String, String> {
        self.word(name)?.ok_or_else(|| format!("{name} is missing"))
    }

    /// Reads a member that is a list, or one text with commas.
    pub fn list(&self, name: &str) -> Result<Vec<String>, String> {
        let texts = match self.value(name)? {
            Value::Array(items) => items.into_iter().map(|item| scalar(name, item)).collect(),
            one => scalar(name, one).map(|text| vec![text]),
        }?;
        let words = texts.iter().flatten().flat_map(|text| text.split(',')).map(str::trim);
        Ok(words.filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    pub fn check_version(&self) -> Result<(), String> {
        // Any other `version` is a field of the user's own.
        match self.value("version") {
            Ok(Value::Number(newer)) if newer.is_u64() && newer.to_string() != FORMAT => {
                Err(format!("format {newer} needs a newer ttypool"))
            }
            _ => Ok(()),
        }
    }

    pub fn set(&mut self, name: &str, value: &Value) {
        let spelled = self.0.iter().rfind(|(own, _)| is_same_name(own, name));
        let spelled = spelled.map_or(name, |(own, _)| own).to_owned();
        self.set_exactly(&spelled, value);
    }

    /// Sets a member of an object whose names are the user's own, where each spelling is another
    /// member.
    pub fn set_exactly(&mut self, name: &str, value: &Value) {
        let Ok(raw) = to_raw_value(value) else { return };
        match self.0.iter_mut().rfind(|(own, _)| own == name) {
            Some((_, own)) => *own = raw,
            None => self.0.push((name.to_owned(), raw)),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(own, _)| !is_same_name(own, name));
    }

    pub fn remove_exactly(&mut self, name: &str) {
        self.0.retain(|(own, _)| own != name);
    }

    /// Returns `original`, from which these members were read, with their changes. Its spacing
    /// stays, and a new member is spaced like the last one.
    pub fn laid_out_like(&self, original: &str) -> Result<String, String> {
        let old: Self = serde_json::from_str(original).map_err(|error| cause(&error))?;
        let (start, mut rest) = original.split_at(original.find('{').map_or(0, |at| at + 1));
        // For each name, this has the text between the comma and the value.
        let mut leads = HashMap::<_, VecDeque<_>>::new();
        let mut indent = "";
        let mut colon = ":";
        for (name, value) in &old.0 {
            let member = rest.trim_start().strip_prefix(',').unwrap_or(rest);
            let mut key = serde_json::Deserializer::from_str(member).into_iter::<String>();
            key.next();
            let after_key = &member[key.byte_offset()..];
            let from_value = after_key.trim_start().trim_start_matches(':').trim_start();
            indent = &member[..member.len() - member.trim_start().len()];
            colon = &after_key[..after_key.len() - from_value.len()];
            leads.entry(name).or_default().push_back(&member[..member.len() - from_value.len()]);
            rest = from_value.strip_prefix(value.get()).unwrap_or_default();
        }
        let member = |(name, value): &(String, Box<RawValue>)| match leads
            .get_mut(name)
            .and_then(VecDeque::pop_front)
        {
            Some(lead) => format!("{lead}{value}"),
            None => format!("{indent}{}{colon}{value}", Value::from(name.as_str())),
        };
        Ok([start, &self.0.iter().map(member).collect::<Vec<_>>().join(","), rest].concat())
    }

    pub fn to_line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// Returns serde's message without its line number, which starts anew with each value.
pub fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    format!("{cause}, at column {}", error.column())
}

/// Reads a date that starts with its year, since any other could be read two ways. A time with no
/// zone is in UTC.
pub fn time(text: &str) -> Option<Timestamp> {
    let text = text.trim().trim_end_matches("UTC").trim_end().replace(" +", "+");
    let (date, clock) = text.split_once(['T', 't', ' ']).unwrap_or((&text, "00:00"));
    let parts: Vec<_> = date.split(['-', '/', '.']).collect();
    let [year, month, day] = parts[..] else { return None };
    let spelled = format!("{year}-{month:0>2}-{day:0>2}T{clock}");
    spelled.parse().or_else(|_| format!("{spelled}Z").parse()).ok()
}

impl Serialize for Members {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const MEMBER: &str =
        r#"( |\r?\n  )?"(a|b|\\u0061|\\"\}é)" ?: ?(1\.50|"x,:\}"|\[ \{\} \]|null)"#;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_object_keeps_its_layout_through_a_change(
            members in prop::collection::vec(MEMBER, 0..5),
            gap in "( |\r?\n)?",
        ) {
            let original = format!("{gap}{{{}{gap}}}{gap}", members.join(","));
            let mut members: Members = serde_json::from_str(&original).unwrap();
            prop_assert_eq!(&members.laid_out_like(&original).unwrap(), &original);
            members.remove("b");
            members.set("a", &json!("new"));
            let changed = members.laid_out_like(&original).unwrap();
            prop_assert_eq!(serde_json::from_str::<Members>(&changed).unwrap().to_line(), members.to_line());
        }
    }

    #[test]
    fn times_are_read_as_people_write_them() {
        for spelling in [
            "2026-05-03",
            "2026/5/3",
            "2026-05-03 00:00",
            "2026-05-03 00:00:00 UTC",
            "2026-05-03T02:00:00+02:00",
            "2026-05-03T00:00:00.000Z",
        ] {
            assert_eq!(time(spelling), "2026-05-03T00:00:00Z".parse().ok(), "{spelling}");
        }
        assert_eq!(time("03/05/2026"), None);
    }
}
