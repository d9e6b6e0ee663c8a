//! Turning the arguments of `send-keys` into input.

use ttypool_protocol::Bytes;
use ttypool_protocol::ops::InputPart;

use crate::Result;
use crate::command::Command;

const MAX_REPEATS: usize = 10_000;
/// Each pair has tmux's name for a key, and ours if that differs.
#[rustfmt::skip]
const NAMES: [(&str, &str); 20] = [
    ("Enter", ""), ("KPEnter", "Enter"), ("Tab", ""), ("BTab", "Shift-Tab"), ("Space", ""), ("BSpace", ""), ("Escape", ""),
    ("Up", ""), ("Down", ""), ("Left", ""), ("Right", ""), ("Home", ""), ("End", ""), ("IC", "Insert"), ("DC", "Delete"),
    ("PageUp", ""), ("PPage", "PageUp"), ("PageDown", ""), ("NPage", "PageDown"), ("PgUp", ""),
];

/// Returns `None` for a word that is typed as it is.
fn key_name(word: &str) -> Option<String> {
    let word = word
        .strip_prefix('^')
        .filter(|rest| rest.len() == 1)
        .map_or(word.to_owned(), |rest| format!("C-{rest}"));
    let mut key = word.as_str();
    while let Some((_, rest)) = key.split_once('-').filter(|(modifier, rest)| {
        modifier.len() == 1 && "cmsCMS".contains(modifier) && !rest.is_empty()
    }) {
        key = rest;
    }
    let modifiers = &word[..word.len() - key.len()];
    let is_function = key
        .strip_prefix(['F', 'f'])
        .is_some_and(|number| (1..=12).any(|own| own.to_string() == number));
    let name = match NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
        Some((name, ours)) => {
            if ours.is_empty() {
                name
            } else {
                ours
            }
        }
        None if is_function || (key.len() == 1 && !modifiers.is_empty()) => key,
        None => return None,
    };
    Some(format!("{modifiers}{name}"))
}

/// Returns the text and keys that a `send-keys` command types, with any repeats written out.
pub fn input(Command { flags, arguments, .. }: &Command) -> Result<Vec<InputPart>> {
    let part = |word: &String| match key_name(word) {
        _ if flags.has('H') => InputPart::Text(Bytes(
            u8::from_str_radix(word.trim_start_matches("0x"), 16).into_iter().collect(),
        )),
        Some(name) if !flags.has('l') => InputPart::Key(name),
        _ => InputPart::Text(word.as_str().into()),
    };
    let size = arguments.iter().map(String::len).sum::<usize>();
    let is_valid = |count: &usize| {
        (1..=MAX_REPEATS).contains(count) && count * size <= ttypool_protocol::ops::MAX_INPUT_BYTES
    };
    let repeats = flags
        .get('N')
        .unwrap_or("1")
        .parse()
        .ok()
        .filter(is_valid)
        .ok_or("repeat count invalid")?;
    Ok(std::iter::repeat_n(arguments, repeats).flatten().map(part).collect())
}
