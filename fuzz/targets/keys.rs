//! What a person's terminal sends, and the names of keys.

#![no_main]

use ttypool_protocol::screen::Modes;
use ttypool_screen::input::{self, InputDecoder};
use ttypool_screen::keys::Key;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((choice, bytes)) = data.split_first() else { return };
    let modes = Modes {
        bracketed_paste: true,
        application_cursor: choice & 1 != 0,
        kitty_keys: choice >> 1 & 9,
        modify_other_keys: choice >> 2 & 2,
        mouse: [0, 1000, 1002, 1003][usize::from(choice >> 6)],
        mouse_encoding: [0, 1005, 1006][usize::from(choice % 3)],
        ..Modes::default()
    };
    let passed_on = |size: usize| {
        let (mut decoder, mut out) = (InputDecoder::default(), Vec::new());
        bytes
            .chunks(size)
            .for_each(|chunk| decoder.feed(chunk, |input| input.encode(&modes, &mut out)));
        decoder.flush().inspect(|input| input.encode(&modes, &mut out));
        out
    };
    assert_eq!(passed_on(1), passed_on(usize::MAX));
    InputDecoder::default().keys_in(bytes);
    assert_eq!(
        input::paste(bytes, &modes).windows(6).filter(|part| part == b"\x1b[201~").count(),
        1
    );
    if let Ok(key) = String::from_utf8_lossy(bytes).parse::<Key>() {
        key.encode(&modes);
        key.to_string().parse::<Key>().unwrap();
    }
});
