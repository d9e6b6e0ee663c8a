//! Taking the user's text out of a recording. Only known words stay, so a secret needs no pattern.

use std::collections::HashSet;

use serde_json::Value;
use ttypool_protocol::journal::{Entry, Fact, Foreground};
use ttypool_protocol::screen::Row;
use ttypool_protocol::text::StyledText;

use super::{Finding, Line};
use crate::definition::BUNDLED;
use crate::{Definition, adapter};

/// Words of agents' interfaces and of our own events, beside those in the agents' files.
const COMMON_WORDS: &str = include_str!("words.txt");
/// The units of a timer or a counter, such as `12s`.
const UNITS: [&str; 5] = ["h", "k", "m", "ms", "s"];
/// The OSCs that bear on status.
const OSC_CODES: [&str; 3] = ["9", "777", "7501"];
/// No rule reads further into a hook's strings and lists.
const MAX_STRING_BYTES: usize = 200;
const MAX_ITEMS: usize = 64;

pub struct Redactor {
    /// In lower case.
    known_words: HashSet<String>,
}

/// Splits text into words and what stands between them.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_word = text.chars().next()?.is_alphanumeric();
        let end = text.find(|c: char| c.is_alphanumeric() != is_word).unwrap_or(text.len());
        let piece;
        (piece, text) = text.split_at(end);
        Some(piece)
    })
}

/// A character of the same length in UTF-8, so that a row's styles stay where they are.
fn mask(c: char) -> char {
    match c.len_utf8() {
        _ if !c.is_alphanumeric() => c,
        1 if c.is_ascii_digit() => '0',
        1 if c.is_ascii_uppercase() => 'X',
        1 => 'x',
        2 => 'ø',
        3 => '口',
        _ => '𠀀',
    }
}

impl Redactor {
    /// The names of `agent` are kept too, since it may be one of the user's own.
    pub fn new(agent: Option<&Definition>) -> Self {
        let lines = BUNDLED.iter().flat_map(|(name, text)| text.lines().chain([*name]));
        let rules = lines.filter(|line| !line.starts_with('#') && !line.starts_with("tested"));
        // In a regex, the letter after a backslash is no part of the word that follows.
        let parts = rules.flat_map(|line| {
            let mut parts = line.split('\\');
            parts.next().into_iter().chain(parts.filter_map(|part| part.get(1..)))
        });
        let names = agent.into_iter().flat_map(|own| own.programs.iter().chain([&own.name]));
        let words = parts.chain([COMMON_WORDS]).chain(names.map(String::as_str)).flat_map(pieces);
        // The numbers that rules look for are HTTP status codes.
        let is_wanted = |word: &&str| word.len() == 3 || word.contains(char::is_alphabetic);
        Self { known_words: words.filter(is_wanted).map(str::to_lowercase).collect() }
    }

    /// Returns `None` for a line that says nothing of status.
    pub fn line(&self, line: Line) -> Option<Line> {
        Some(match line {
            Line::Header(header) => Line::Header(header),
            Line::Entry(entry) => Line::Entry(Entry { fact: self.fact(entry.fact)?, ..entry }),
            Line::Screen { at, size, rows } => {
                let rows = rows.into_iter().map(|(number, row)| (number, self.row(row))).collect();
                Line::Screen { at, size, rows }
            }
            Line::Status { at, status, evidence } => {
                let evidence = evidence.into_iter().map(|finding| self.finding(finding)).collect();
                Line::Status { at, status, evidence }
            }
        })
    }

    /// Masks each word that is not known, and each number but that of a menu's option.
    pub fn text(&self, text: &str) -> String {
        let mut redacted = String::with_capacity(text.len());
        let mut is_first_word = true;
        for piece in pieces(text) {
            let after_digits = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            let is_option = is_first_word && piece.len() == 1 && after_digits.is_empty();
            let masked = if is_option || self.known_words.contains(&piece.to_lowercase()) {
                0
            } else if after_digits.len() < piece.len() && UNITS.contains(&after_digits) {
                piece.len() - after_digits.len()
            } else {
                piece.len()
            };
            redacted.extend(piece[..masked].chars().map(mask));
            redacted += &piece[masked..];
            is_first_word &= !piece.starts_with(char::is_alphanumeric);
        }
        redacted
    }

    fn row(&self, Row { content, wrapped, .. }: Row) -> Row {
        let content = StyledText { text: self.text(&content.text), ..content };
        Row { content, wrapped, links: Vec::new() }
    }

    /// A reason is in our own words, but may quote a title.
    fn finding(&self, mut finding: Finding) -> Finding {
        if let Some((ours, quoted)) = finding.reason.split_once('"') {
            finding.reason = format!("{ours}\"{}", self.text(quoted));
        }
        finding
    }

    fn fact(&self, fact: Fact) -> Option<Fact> {
        let file_name = |path: &str| self.text(path.rsplit('/').next().unwrap_or_default());
        Some(match fact {
            Fact::Hook { source, payload, ancestors } => {
                let json = serde_json::from_str(payload.trim_start_matches('\u{feff}'));
                // Our own events have only versions, counts and process ids for numbers.
                let is_ours = adapter::parse_source(&source).is_none();
                let payload = match json {
                    Ok(json) => self.json(json, is_ours).to_string(),
                    Err(_) => self.string(&payload),
                };
                Fact::Hook { source, payload, ancestors }
            }
            Fact::Title { text } => Fact::Title { text: self.text(&text) },
            Fact::Osc { code, body } if OSC_CODES.contains(&&*code) => {
                let is_number = |part: &str| part.is_empty() || part.parse::<u8>().is_ok();
                let is_progress = body.starts_with("4;") && body.split(';').all(is_number);
                Fact::Osc { code, body: if is_progress { body } else { self.string(&body) } }
            }
            Fact::Foreground(Foreground { pid, program, script, .. }) => {
                let (program, script) = (file_name(&program), script.as_deref().map(file_name));
                Fact::Foreground(Foreground { pid, program, script, cwd: None })
            }
            Fact::Write { id, author, keys } => {
                Fact::Write { id: id.map(|_| String::new()), author: self.text(&author), keys }
            }
            Fact::Started { .. }
            | Fact::Bell
            | Fact::Size { .. }
            | Fact::Suspended
            | Fact::Asleep
            | Fact::Echo(_)
            | Fact::Exit { .. }
            | Fact::Lost => fact,
            _ => return None,
        })
    }

    fn string(&self, text: &str) -> String {
        self.text(&text[..text.floor_char_boundary(MAX_STRING_BYTES)])
    }

    fn json(&self, value: Value, keeps_numbers: bool) -> Value {
        let inner = |value| self.json(value, keeps_numbers);
        match value {
            Value::String(text) => self.string(&text).into(),
            Value::Number(n) if !keeps_numbers && !self.known_words.contains(&n.to_string()) => {
                0.into()
            }
            Value::Array(items) => items.into_iter().take(MAX_ITEMS).map(inner).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, value)| (self.string(&key), inner(value))).collect()
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new(None));

    #[test]
    fn the_words_of_an_interface_stay_and_all_others_are_masked() {
        for (text, redacted) in [
            ("✻ Working… (12s · esc to interrupt)", "✻ Working… (00s · esc to interrupt)"),
            (" ❯ 2. Yes, for Acme42 at 10.1.2.3", " ❯ 2. Yes, for Xxxx00 at 00.0.0.0"),
            ("key: sk-Zq9yes7 of Zoë Qi, 東京", "key: xx-Xx0xxx0 of Xxø Xx, 口口"),
        ] {
            assert_eq!(REDACTOR.text(text), redacted);
        }
    }

    #[test]
    fn a_hook_keeps_what_rules_read_and_loses_the_rest() {
        let payload = json!({
            "hook_event_name": "PermissionRequest",
            "tool_input": {"command": "curl acme.example", "salary": 91000},
            "statusCode": 401,
        });
        let source = adapter::hook_source("claude-code", "PermissionRequest");
        let hook = Fact::Hook { source, payload: payload.to_string(), ancestors: vec![3, 2] };
        let Some(Fact::Hook { payload, .. }) = REDACTOR.fact(hook) else { panic!() };
        let expected = json!({
            "hook_event_name": "PermissionRequest",
            "tool_input": {"command": "xxxx xxxx.xxxxxxx", "xxxxxx": 0},
            "statusCode": 401,
        });
        assert_eq!(serde_json::from_str::<Value>(&payload).unwrap(), expected);
    }

    #[test]
    fn an_entry_that_says_nothing_of_status_is_left_out() {
        let osc = |code: &str, body: &str| Fact::Osc { code: code.into(), body: body.into() };
        assert_eq!(REDACTOR.fact(osc("7", "file://host/home")), None);
        assert_eq!(REDACTOR.fact(osc("9", "4;1;50")), Some(osc("9", "4;1;50")));
        assert_eq!(REDACTOR.fact(osc("9", "4;Acme")), Some(osc("9", "4;Xxxx")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_secret_never_stays_and_no_character_moves(
            before in "\\PC{0,20}",
            secret in "[A-Za-w1-9]{12,30}",
            after in "\\PC{0,20}",
        ) {
            let text = format!("{before}{secret}{after}");
            let redacted = REDACTOR.text(&text);
            prop_assert!(!redacted.contains(&secret));
            let offsets = |text: &str| Vec::from_iter(text.char_indices().map(|(at, _)| at));
            prop_assert_eq!(offsets(&redacted), offsets(&text));
        }
    }
}
