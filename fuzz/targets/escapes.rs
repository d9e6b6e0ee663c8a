//! A program's output and resizes. How it is cut into reads must change nothing.

#![no_main]

use ttypool_protocol::screen::Size;
use ttypool_protocol::text::StyledText;
use ttypool_screen::Screen;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [mut whole, mut split] =
        [(); 2].map(|()| Screen::new(Size { cols: 9, rows: 4 }, StyledText::default()));
    // 0xff is never in UTF-8, so it is free to mean a resize.
    for (index, part) in data.split(|byte| *byte == 0xff).enumerate() {
        if let (1.., Some(byte)) = (index, part.first()) {
            let size = Size { cols: 2 + u16::from(byte >> 4), rows: 1 + u16::from(byte & 7) };
            whole.resize(size);
            split.resize(size);
        }
        let notices: Vec<_> = part.chunks(1).flat_map(|byte| split.feed(byte, 1)).collect();
        assert_eq!(whole.feed(part, 1), notices);
        assert_eq!(
            (whole.rows(), whole.state(), whole.scrollback()),
            (split.rows(), split.state(), split.scrollback())
        );
        let rows =
            whole.main_text().rows.into_iter().map(|row| row.content.text).collect::<String>();
        assert!(
            !(rows + &whole.scrollback().text)
                .contains(|c: char| c.is_control() && !"\n\t".contains(c))
        );
    }
});
