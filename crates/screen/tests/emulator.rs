//! Bytes in, and text, answers and modes out.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ttypool_protocol::screen::{Modes, Size};
use ttypool_protocol::text::StyledText;
use ttypool_screen::{Notice, Screen, Scrollback, paint};

fn screen(cols: u16, rows: u16, output: &str) -> Screen<StyledText> {
    let mut screen = Screen::new(Size { cols, rows }, StyledText::default());
    feed(&mut screen, output);
    screen
}

fn feed(screen: &mut Screen<StyledText>, output: &str) -> Vec<Notice> {
    screen.feed(output.replace('\n', "\r\n").as_bytes(), 1)
}

/// History, then the main screen.
fn all(screen: &Screen<StyledText>) -> StyledText {
    let mut all = screen.scrollback().clone();
    screen.main_text().rows.iter().for_each(|row| all.keep(row));
    all
}

fn rows(screen: &Screen<StyledText>) -> Vec<String> {
    screen.rows().iter().map(|row| row.text().to_owned()).collect()
}

fn answer(query: &str) -> String {
    let notices = feed(&mut screen(20, 5, ""), query).into_iter();
    notices
        .filter_map(|notice| if let Notice::Reply(text) = notice { Some(text) } else { None })
        .collect()
}

#[test]
fn every_way_of_scrolling_or_clearing_keeps_the_rows() {
    let ways = [
        "\x1b[2J\x1b[3J\x1b[H",
        "\x1b[H\x1b[2J",
        "\x1b[H\x1b[J",
        "\x1bc",
        "\x1b[?1049hfull\x1bc",
        "\x1b[?3l\x1b[H",
        "\x1b[2S\x1b[H",
        "\x1b[H\x1b[2M",
        "\x1b[4H\x1bD\x1bE\x1b[H",
    ];
    for way in ways {
        let screen = screen(8, 4, &format!("one\ntwo{way}new"));
        assert_eq!(screen.scrollback().text, "one\ntwo\n", "{way:?}");
        assert_eq!(rows(&screen)[0], "new", "{way:?}");
    }
}

#[test]
fn blank_lines_count_and_unused_rows_do_not() {
    assert_eq!(all(&screen(8, 9, "a\n\n\n\x1b[H\x1b[2Jb")).text, "a\n\n\nb\n");
}

#[test]
fn rows_that_leave_a_region_under_a_heading_are_kept() {
    let screen = screen(8, 4, "head\x1b[2;3r\x1b[2H1\n2\n3\n4");
    assert_eq!(screen.scrollback().text, "1\n2\n");
    assert_eq!(rows(&screen), ["head", "3", "4", ""]);
}

#[test]
fn the_alternate_screen_leaves_nothing_in_history() {
    for mode in [47, 1047, 1049] {
        let mut screen = screen(8, 2, &format!("main\n\x1b[?{mode}h1\n2\n3\x1b[2J\x1b[Halt"));
        assert_eq!((rows(&screen)[0].as_str(), all(&screen).text.as_str()), ("alt", "main\n"));
        feed(&mut screen, &format!("\x1b[?{mode}lback"));
        assert_eq!(all(&screen).text, "main\nback\n");
    }
}

#[test]
fn a_resize_behind_the_alternate_screen_keeps_both_screens() {
    let mut screen = screen(8, 4, "12345678\nb\nc\n\x1b[?1049h\x1b[Halt");
    screen.resize(Size { cols: 4, rows: 2 });
    assert_eq!(rows(&screen), ["alt", ""]);
    feed(&mut screen, "\x1b[?1049ld");
    assert_eq!(all(&screen).text, "12345678\nb\nc\nd\n");
}

#[test]
fn a_resize_keeps_the_rows_below_the_cursor() {
    let mut screen = screen(8, 4, "a\nb\nc\nd\x1b[H");
    screen.resize(Size { cols: 8, rows: 2 });
    assert_eq!(all(&screen).text, "a\nb\nc\nd\n");
}

#[test]
fn tabs_and_colours_stay_in_lines() {
    let screen = screen(30, 1, "ok\t\x1b[1;31mred\x1b[m \x1b[48;2;1;2;3mrgb\x1b[m  \n");
    let mut ansi = String::new();
    screen.scrollback().write_ansi(0..screen.scrollback().text.len(), &mut ansi);
    assert_eq!(ansi, "ok\t\x1b[0;1;31mred\x1b[0m \x1b[0;48;2;1;2;3mrgb\x1b[0m\n");
}

#[test]
fn an_emoji_takes_two_columns_however_it_is_spelled() {
    for emoji in ["👨‍👩‍👧", "👍🏽", "⚠️", "🇯🇵", "❤️‍🔥", "日"] {
        assert_eq!(answer(&format!("{emoji}\x1b[6n")), "\x1b[1;3R", "{emoji}");
    }
}

#[test]
fn a_shell_that_erases_an_emoji_picture_by_picture_leaves_the_text_before_it() {
    for (emoji, pictures) in [("👍🏽", 2), ("👨‍👩‍👧", 3), ("日", 1)] {
        let erased = "\x08\x08\x1b[K".repeat(pictures);
        assert_eq!(rows(&screen(20, 2, &format!("the {emoji}{erased}x")))[0], "the x", "{emoji}");
    }
}

#[test]
fn editing_near_an_edge_touches_only_what_it_should() {
    assert_eq!(rows(&screen(8, 2, "abcdefgh\x1b[1;7H\x1b[5P"))[0], "abcdef");
    assert_eq!(rows(&screen(8, 2, "top\nbottom\x1b[2;2H\x1b[1J")), ["", "  ttom"]);
    assert_eq!(rows(&screen(8, 2, "日本語\x1b[1;2Hx"))[0], " x本語");
    assert_eq!(rows(&screen(8, 2, "中文ab\x1b[2G\x1b[Xx\x1b[6Gz"))[0], " x文az");
    assert_eq!(rows(&screen(8, 2, "\x1b(0lq\x1b[2b\x1b(Bq"))[0], "┌───q");
}

#[test]
fn queries_are_answered() {
    let version = format!("\x1bP>|ttypool {}\x1b\\", ttypool_protocol::VERSION);
    let cases = [
        ("ab\x1b[6n", "\x1b[1;3R"),
        ("\x1b[2;4r\x1b[?6h\x1b[6n", "\x1b[1;1R"),
        ("\x1b[5n", "\x1b[0n"),
        ("\x1b[c", "\x1b[?62;22c"),
        ("\x1b[>q", &version),
        ("\x1b[?2026$p", "\x1b[?2026;2$y"),
        ("\x1b[?2004h\x1b[?2004$p\x1b[?1016$p\x1b[4$p", "\x1b[?2004;1$y\x1b[?1016;0$y\x1b[4;2$y"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:1818/1818/1818\x07"),
        ("\x1b]4;196;?\x1b\\", "\x1b]4;196;rgb:ffff/0000/0000\x1b\\"),
        ("\x1b]10;#010203\x07\x1b]10;?\x07", "\x1b]10;rgb:0101/0202/0303\x07"),
        ("\x1b[?u\x1b[>5u\x1b[=2;2u\x1b[?u\x1b[<u\x1b[?u", "\x1b[?0u\x1b[?7u\x1b[?0u"),
        ("\x1b]7501;?\x07", "\x1b]7501;?\x1b\\"),
        ("\x1b[18t\x1b[16t", "\x1b[8;5;20t\x1b[6;16;8t"),
        // Answering these would let output type, or read the person's clipboard.
        ("\x1b]2;rm -rf\x07\x1b[21t\x1b]52;c;?\x07", ""),
    ];
    for (query, expected) in cases {
        assert_eq!(answer(query), expected, "{query:?}");
    }
}

#[test]
fn what_is_not_drawn_is_reported() {
    let notices =
        feed(&mut screen(8, 2, ""), "\x1b]0;a;b\x07\x1b]9;4;3\x1b\\\x07\x1b]52;c;aGk=\x07");
    let osc = Notice::Osc { code: "9".into(), body: "4;3".into() };
    assert_eq!(
        notices,
        [Notice::Title("a;b".into()), osc, Notice::Bell, Notice::Clipboard("c;aGk=".into())]
    );
}

#[test]
fn pushing_keyboard_flags_for_ever_is_harmless() {
    let mut screen = screen(8, 2, &"\x1b[>1u".repeat(10_000));
    assert_eq!(screen.modes().kitty_keys, 1);
    feed(&mut screen, "\x1bc");
    assert_eq!(screen.modes(), Modes { alternate_scroll: true, ..Modes::default() });
}

fn text() -> impl Strategy<Value = String> {
    let pieces = ["a", "xyz", " b", "日本", "e\u{301}", "👨‍👩‍👧", "⚠️", "🇯🇵", "\x1b[32mg\x1b[m"];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..12).prop_map(|p| p.concat())
}

fn output() -> impl Strategy<Value = Vec<u8>> {
    let csi = "\x1b\\[[?>=<]?[0-9]{0,2}(;[0-9]{0,2})?[ $!]?[@-~]";
    let modes = "\x1b\\[\\??(3|4|6|7|20|47|1048|1049|2026)[hl]";
    let others =
        "\x1b[78DEHMc]|\x1b#8|\x1b\\([0B]|[\r\n\t\x08\x0e\x0f]|\x1b[\\]P_][0-9;a?]{0,4}\x07?";
    let piece = prop_oneof![
        prop_oneof![text(), csi, modes, others, "[\u{200d}\u{fe0f}\u{301}]"]
            .prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 0..3),
    ];
    prop::collection::vec(piece, 0..80).prop_map(|pieces| pieces.concat())
}

/// Lines as tools print them, with now and then something that the shortcut for lines must refuse.
fn lines() -> impl Strategy<Value = String> {
    let colour = "\x1b\\[(|0|0|1|4|7|31|44|95|38;5;3|48;2;1;2;3|4:3|58;5;1)m(\x1b\\[K)?";
    let rare = "[\u{200d}\u{fe0f}\u{301}\u{85}\u{17d8}✓👋🏾]|\x1b]8;;a?\x07|e\u{301}{33}";
    let piece = prop_oneof![
        6 => "[a-c ]{0,5}", 2 => "日|⚠️|👩‍💻| ", 4 => colour, 1 => "[a-c ]{0,24}", 1 => rare,
        8 => "\r\n", 1 => "\r|\n",
    ];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

fn size() -> impl Strategy<Value = Size> {
    (2..14u16, 1..7u16).prop_map(|(cols, rows)| Size { cols, rows })
}

#[test]
fn controls_in_a_row_from_elsewhere_are_not_painted() {
    let mut row = ttypool_protocol::screen::Row::default();
    let mut page = String::new();
    row.content.text += "a\n\x1b]0;b\x07\u{9b}";
    paint::line(&row, 20, &mut page);
    assert_eq!(page, "a]0;b\x1b[K");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn the_sizes_of_reads_change_nothing(bytes in output(), size in size(), step in 1..7usize) {
        let mut whole = Screen::new(size, StyledText::default());
        let mut split = Screen::new(size, StyledText::default());
        let notices: Vec<_> = bytes.chunks(step).flat_map(|chunk| split.feed(chunk, 1)).collect();
        prop_assert_eq!(whole.feed(&bytes, 1), notices);
        prop_assert_eq!((all(&whole), whole.rows(), whole.state()), (all(&split), split.rows(), split.state()));
    }

    /// Fed a byte at a time, no line takes the shortcut.
    #[test]
    fn lines_that_stream_by_read_as_any_others(
        steps in prop::collection::vec((lines(), prop::option::weighted(0.3, output()), prop::option::weighted(0.1, size())), 1..8),
        size in size(),
    ) {
        let [mut whole, mut split] = [(); 2].map(|()| Screen::new(size, StyledText::default()));
        let seen = |screen: &Screen<StyledText>| (all(screen), screen.rows(), screen.state(), format!("{:?}", screen.main_text()));
        for (now, (lines, other, size)) in (1..).zip(steps) {
            for bytes in [lines.into_bytes(), other.unwrap_or_default()] {
                whole.feed(&bytes, now);
                bytes.chunks(1).chain([&[][..]]).for_each(|byte| drop(split.feed(byte, now)));
                prop_assert_eq!(seen(&whole), seen(&split));
                whole.rest();
                prop_assert_eq!(seen(&whole), seen(&split));
            }
            size.into_iter().for_each(|size| [&mut whole, &mut split].into_iter().for_each(|screen| screen.resize(size)));
        }
    }

    /// Fullwidth Latin letters are as wide, and take no shortcut.
    #[test]
    fn wide_letters_are_placed_as_any_wide_character(bytes in output(), size in size()) {
        let as_latin = |text: &str| text.replace('日', "Ａ").replace('本', "Ｂ");
        let seen = |text: &str| {
            let mut screen = Screen::new(size, StyledText::default());
            screen.feed(text.as_bytes(), 1);
            as_latin(&format!("{:?}", (all(&screen), screen.rows(), screen.state())))
        };
        let text = String::from_utf8_lossy(&bytes);
        prop_assert_eq!(seen(&text), seen(&as_latin(&text)));
    }

    #[test]
    fn any_output_and_resizes_leave_plain_text(steps in prop::collection::vec((output(), size()), 1..5)) {
        let mut screen = screen(10, 4, "");
        for (bytes, size) in steps {
            screen.feed(&bytes, 1);
            screen.resize(size);
            let cursor = screen.state().cursor;
            prop_assert!(cursor.col < size.cols && cursor.row < size.rows);
            prop_assert!(!all(&screen).text.contains(|c: char| c.is_control() && !"\n\t".contains(c)));
        }
    }

    #[test]
    fn lines_survive_any_wrapping_and_resizing(steps in prop::collection::vec((text(), any::<bool>(), size()), 1..20)) {
        let mut screen = screen(10, 4, "");
        let mut expected = String::new();
        for (text, ends_line, size) in steps {
            let text = if ends_line { text + "\n" } else { text };
            feed(&mut screen, &text);
            expected += &text.replace("\x1b[32m", "").replace("\x1b[m", "");
            screen.resize(size);
        }
        let all = all(&screen);
        prop_assert_eq!(all.text.trim_end_matches('\n'), expected.trim_end_matches('\n'));
    }

    #[test]
    fn a_painted_row_reads_as_the_original(text in text()) {
        let original = screen(60, 1, &format!("\x1b]8;;http://a\x07a\x1b]8;;\x07{text}\x1b[44m ")).rows();
        let mut page = String::new();
        paint::row(&original[0], 0, 60, &mut page);
        prop_assert_eq!(screen(60, 1, &format!("\x1b[?7lstale text{page}")).rows(), original);
    }
}
