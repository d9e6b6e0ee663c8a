//! Which key a person means, whatever their keyboard's layout and their terminal's encoding.

use crate::input::Input;
use crate::keys::{ALT, Key, KeyCode, SHIFT};
use crate::tokens::Csi;

/// Letters of the usual Russian, Ukrainian and Greek layouts, with the US keys in their places.
const LETTERS: [(&str, &str); 3] = [
    ("йцукенгшщзхъфывапролджэячсмитьбюё", "qwertyuiop[]asdfghjkl;'zxcvbnm,.`"),
    ("іїє", "s]'"),
    ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),
];

/// Makes the key that types `character`. Shift stays only with a letter from A to Z, since layouts
/// differ in which other characters need it.
fn typing(character: char, modifiers: u8) -> Key {
    let shift = if character.is_ascii_uppercase() { SHIFT } else { 0 };
    Key::char(character.to_ascii_lowercase(), modifiers & !SHIFT | shift)
}

fn character(code: u32) -> Option<char> {
    char::from_u32(code).filter(|character| !character.is_control() && *character != ' ')
}

impl Input {
    /// Returns the key that was pressed, as a config would name it: Shift and 5 give `%`.
    pub fn key(&self) -> Option<Key> {
        match self {
            Self::Other(bytes) => Key::from_sequence(bytes).or_else(|| {
                let text = str::from_utf8(bytes).ok()?;
                let (text, modifiers) = text.strip_prefix('\x1b').map_or((text, 0), |t| (t, ALT));
                Some(Key::char(text.parse().ok()?, modifiers))
            }),
            Self::Key { raw, .. } => {
                let key = self.pressed_key()?;
                let csi = Csi::parse(raw)?;
                let is_shifted = key.modifiers & SHIFT != 0;
                // The kitty protocol may add the text or the shifted key. modifyOtherKeys has the
                // shifted key in the first place.
                let told = character(csi.number(2)).or(character(csi.subnumber(0)));
                Some(match (key.code, told) {
                    (KeyCode::Char(own), _) if own.is_ascii_alphabetic() && is_shifted => key,
                    (_, Some(told)) => typing(told, key.modifiers),
                    (KeyCode::Char(own), None) if is_shifted && own.is_lowercase() => {
                        typing(own.to_uppercase().next()?, key.modifiers)
                    }
                    _ => key,
                })
            }
            _ => self.pressed_key(),
        }
    }

    /// For a key that is beyond ASCII, returns the one in its place on a US keyboard, if that is
    /// known.
    pub fn us_key(&self) -> Option<Key> {
        let key = self.key()?;
        let KeyCode::Char(own @ '\u{80}'..) = key.code else { return None };
        let told = match self {
            Self::Key { raw, .. } => character(Csi::parse(raw)?.part(0, 2)),
            _ => None,
        };
        let lower = own.to_lowercase().next()?;
        let mut pairs = LETTERS.iter().flat_map(|(own, us)| own.chars().zip(us.chars()));
        let us = told.or_else(|| pairs.find(|(own, _)| *own == lower).map(|(_, us)| us))?;
        Some(typing(if own == lower { us } else { us.to_ascii_uppercase() }, key.modifiers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::InputDecoder;

    #[test]
    fn each_encoding_gives_the_key_that_is_meant_and_its_place() {
        for (sent, key, us_key) in [
            ("\x1b[53:37;2u", "%", None),
            ("\x1b[53;2;37u", "%", None),
            ("\x1b[27;2;37~", "%", None),
            ("\x1b[120;2u", "X", None),
            ("\x1b[27;5;113~", "Ctrl-Q", None),
            ("\x1b[13;2u", "Shift-Enter", None),
            ("§", "§", None),
            ("с", "с", Some("c")),
            ("Ч", "Ч", Some("X")),
            ("\x1bψ", "Alt-ψ", Some("Alt-c")),
            ("\x1b[1081;5u", "Ctrl-й", Some("Ctrl-Q")),
            ("\x1b[1095;2u", "Ч", Some("X")),
            ("\x1b[1489::99;5u", "Ctrl-ב", Some("Ctrl-C")),
        ] {
            let mut inputs = Vec::new();
            let mut decoder = InputDecoder::default();
            sent.bytes().for_each(|byte| decoder.feed(&[byte], |input| inputs.push(input)));
            let named = |name: &str| name.parse::<Key>().unwrap();
            let keys: Vec<_> = inputs.iter().map(|input| (input.key(), input.us_key())).collect();
            assert_eq!(keys, [(Some(named(key)), us_key.map(named))], "{sent:?}");
        }
        assert!(LETTERS.iter().all(|(own, us)| own.chars().count() == us.len()));
    }
}
