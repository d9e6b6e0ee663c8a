//! Keys by name, and a person's input on its way to a program.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ttypool_protocol::journal::KeysSent;
use ttypool_protocol::screen::Modes;
use ttypool_screen::input::{self, InputDecoder};
use ttypool_screen::keys::Key;

fn relay(bytes: &[u8], step: usize, modes: &Modes) -> Vec<u8> {
    let mut decoder = InputDecoder::default();
    let mut out = Vec::new();
    bytes.chunks(step).for_each(|chunk| decoder.feed(chunk, |input| input.encode(modes, &mut out)));
    decoder.flush().inspect(|input| input.encode(modes, &mut out));
    out
}

#[test]
fn keys_follow_the_programs_modes() {
    let modes = [
        Modes::default(),
        Modes { application_cursor: true, modify_other_keys: 2, ..Modes::default() },
        Modes { kitty_keys: 1, ..Modes::default() },
    ];
    let cases = [
        ("Enter", ["\r", "\r", "\r"]),
        ("shift+enter", ["\r", "\x1b[27;2;13~", "\x1b[13;2u"]),
        ("Shift-Tab", ["\x1b[Z", "\x1b[Z", "\x1b[9;2u"]),
        ("ESC", ["\x1b", "\x1b", "\x1b[27u"]),
        ("Ctrl-C", ["\x03", "\x1b[27;5;99~", "\x1b[99;5u"]),
        ("C-Space", ["\0", "\x1b[27;5;32~", "\x1b[32;5u"]),
        ("Ctrl--", ["\x1f", "\x1b[27;5;45~", "\x1b[45;5u"]),
        ("Alt-b", ["\x1bb", "\x1b[27;3;98~", "\x1b[98;3u"]),
        ("G", ["G", "G", "G"]),
        ("Up", ["\x1b[A", "\x1bOA", "\x1b[A"]),
        ("Ctrl-Left", ["\x1b[1;5D", "\x1b[1;5D", "\x1b[1;5D"]),
        ("F3", ["\x1bOR", "\x1bOR", "\x1b[13~"]),
        ("Shift-F5", ["\x1b[15;2~", "\x1b[15;2~", "\x1b[15;2~"]),
    ];
    for (name, expected) in cases {
        assert_eq!(
            modes.map(|modes| name.parse::<Key>().unwrap().encode(&modes)),
            expected,
            "{name}"
        );
    }
    for name in ["", "Entre", "Ctrl-", "Hyper-a", "F13"] {
        assert!(name.parse::<Key>().unwrap_err().message.contains(name));
    }
}

#[test]
fn a_plain_program_gets_only_what_it_understands() {
    let sent = b"\x1b[13;2u\x1b[99;5u\x1b[99;5:3u\x1b[57441;2u\x1b[27;5;100~\x1b[<0;3;4M\x1b[I\
                 \x1b[200~x\x1b[201~\x1b]11;rgb:ffff/ffff/ffff\x1b\\\x1b[A\x1bb\x1b";
    assert_eq!(relay(sent, 3, &Modes::default()), b"\r\x03\x04x\x1b[A\x1bb\x1b");
}

#[test]
fn the_mouse_is_sent_in_the_programs_encoding() {
    let sent = b"\x1b[<0;3;4M\x1b[<32;4;4M\x1b[<35;5;4M\x1b[<0;4;4m";
    let relayed = |mouse, mouse_encoding| {
        relay(sent, 99, &Modes { mouse, mouse_encoding, ..Modes::default() })
    };
    assert_eq!(relayed(1003, 1006), sent);
    assert_eq!(relayed(1002, 1006), b"\x1b[<0;3;4M\x1b[<32;4;4M\x1b[<0;4;4m");
    assert_eq!(relayed(1000, 0), b"\x1b[M #$\x1b[M#$$");
}

#[test]
fn only_keys_outside_a_paste_are_noted() {
    let keys = |bytes: &[u8]| InputDecoder::default().keys_in(bytes);
    assert_eq!(keys(b"\x1b[200~a\r\x03\x1b\x1b[201~\x1b[A\x1b[13;2u"), KeysSent::default());
    let all = KeysSent { enter: true, escape: true, interrupt: true };
    assert_eq!((keys(b"a\r\x03\x1b"), keys(b"\x1b[13u\x1b[99;5u\x1b[27u")), (all, all));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_paste_has_one_pair_of_brackets(text in "(\x1b|\\[|20|0~|1~|\x1b\\[201~|a|\x11){0,30}", step in 1..9usize) {
        let modes = Modes { bracketed_paste: true, ..Modes::default() };
        let paste = String::from_utf8(input::paste(text.as_bytes(), &modes)).unwrap();
        prop_assert_eq!((paste.matches("\x1b[200~").count(), paste.matches("\x1b[201~").count()), (1, 1));
        prop_assert_eq!(relay(paste.as_bytes(), step, &modes), paste.as_bytes());
    }

    #[test]
    fn the_sizes_of_reads_change_nothing(text in "(\x1b|\x1b\\[|[0-9;:<\\]OMumI~\x07é]|20[01]~){0,40}", step in 1..9usize) {
        let modes = Modes { mouse: 1003, kitty_keys: 1, ..Modes::default() };
        prop_assert_eq!(relay(text.as_bytes(), step, &modes), relay(text.as_bytes(), 999, &modes));
    }
}
