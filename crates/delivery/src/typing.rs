//! From a prompt's text to the bytes that put exactly that text in an input box.

use ttypool_protocol::ops::{MAX_PROMPT_BYTES, prompt_too_large};
use ttypool_protocol::screen::Modes;
use ttypool_protocol::{Error, Result};
use ttypool_screen::input;
use ttypool_screen::keys::Key;
use ttypool_status::definition::Typing;

/// `text` with plain line ends, and with a picture in place of each character that would be a key.
pub fn clean(text: &str) -> Result<String> {
    if text.len() > MAX_PROMPT_BYTES {
        return Err(prompt_too_large());
    }
    let harmless = |c: char| match c {
        '\n' | '\t' => c,
        '\r' => '\n',
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
        '\x7f' => '␡',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(text.trim_matches(['\r', '\n']).chars().map(harmless).collect())
}

/// `text` as [`clean`] gives it. It is refused if it is empty, or if an agent would run it as a
/// command and that is not meant.
pub fn check_prompt(text: &str, is_command: bool) -> Result<String> {
    let text = clean(text)?;
    match text.trim_start().chars().next() {
        None => Err(Error::usage("the prompt is empty")
            .hint("give its text; to press a key, use `ttypool session answer --keys`")),
        Some(sign @ ('/' | '!')) if !is_command => {
            Err(Error::usage(format!("a prompt that starts with {sign} is run as a command"))
                .hint("if that is meant, send it with --command; if not, put a word before it"))
        }
        Some(_) => Ok(text),
    }
}

pub(crate) fn paste(text: &str, typing: &Typing, modes: &Modes) -> Vec<u8> {
    let text = if typing.pad.holds(text) { format!("{text} ") } else { text.to_owned() };
    let Some(limit) = typing.max_paste.filter(|_| modes.bracketed_paste) else {
        return input::paste(text.as_bytes(), modes);
    };
    let in_pieces = |line: &str| {
        let characters: Vec<char> = line.chars().collect();
        let pieces = characters.chunks(limit.get()).map(String::from_iter);
        pieces.flat_map(|piece| input::paste(piece.as_bytes(), modes)).collect::<Vec<u8>>()
    };
    text.split('\n').map(in_pieces).collect::<Vec<_>>().join(&b'\n')
}

pub(crate) fn key(name: &str, modes: &Modes) -> Result<Vec<u8>> {
    Ok(name.trim().parse::<Key>()?.encode(modes).into_bytes())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ttypool_screen::input::{Input, InputDecoder};

    use super::*;

    #[test]
    fn each_character_that_would_be_a_key_becomes_a_picture() {
        let text = clean("\u{feff}\na\tb\r\nc\rd\x1b\x7f\u{9b}\n").unwrap();
        assert_eq!(text, "a\tb\nc\nd␛␡\u{fffd}");
    }

    #[test]
    fn a_prompt_may_be_as_long_as_the_limit() {
        let longest = "x".repeat(MAX_PROMPT_BYTES);
        assert!(clean(&longest).is_ok());
        assert!(clean(&(longest + "x")).is_err());
    }

    #[test]
    fn a_command_is_a_prompt_only_if_that_is_meant() {
        assert_eq!(check_prompt("/clear", true).unwrap(), "/clear");
        for text in ["/clear", " !ls", " \n"] {
            assert!(check_prompt(text, false).is_err());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn all_of_any_text_is_inside_pastes(
            text in "(\x1b\\[201~|\u{9b}|\r\n|[\\x00-\\x7f]|é日){0,40}",
            limit in 0..5usize,
        ) {
            let (text, modes) = (clean(&text).unwrap(), Modes { bracketed_paste: true, ..Modes::default() });
            let typing = Typing { max_paste: limit.try_into().ok(), ..Typing::default() };
            let (mut read, mut keys) = (Vec::new(), Vec::new());
            InputDecoder::default().feed(&paste(&text, &typing, &modes), |input| match input {
                Input::Pasted(bytes) => read.extend(bytes),
                Input::Byte(b'\n') if limit > 0 => read.push(b'\n'),
                Input::PasteStart | Input::PasteEnd => {}
                key => keys.push(key),
            });
            prop_assert_eq!((String::from_utf8(read).unwrap(), keys), (text, Vec::new()));
        }
    }
}
