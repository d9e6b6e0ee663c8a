//! OSC 133: where each mark stands in the numbered lines, and the command that was typed.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ttypool_protocol::screen::Size;
use ttypool_protocol::shell::{ShellMark, Step};
use ttypool_protocol::text::{Position, StyledText};
use ttypool_screen::{Notice, Screen};

fn screen() -> Screen<StyledText> {
    Screen::new(Size { cols: 10, rows: 4 }, StyledText::default())
}

/// `<X>` stands for the mark `X`.
fn marks(screen: &mut Screen<StyledText>, output: &str) -> Vec<ShellMark> {
    let output = output.replace('\n', "\r\n").replace('<', "\x1b]133;").replace('>', "\x07");
    let mark = |notice| if let Notice::Shell(mark) = notice { Some(mark) } else { None };
    screen.feed(output.as_bytes(), 1).into_iter().filter_map(mark).collect()
}

fn command(output: &str) -> Option<String> {
    match marks(&mut screen(), output).pop().unwrap().step {
        Step::Start { command } => command,
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_command_is_what_the_mark_says_or_else_what_was_typed_after_the_prompts() {
    assert_eq!(command("<A>$ <B>x\n<C;cmdline_url=a%3Bb%0Ac>").unwrap(), "a;b\nc");
    assert_eq!(command("old\n<A>é$ <B>echo a long line\n<C>").unwrap(), "echo a long line");
    let continued = format!("<A>$ <B>a\n{}<C>", "<P;k=s>: <B>b\n".repeat(9));
    assert_eq!(command(&continued).unwrap(), format!("a{}", "\nb".repeat(9)));
    assert_eq!(command("<A>$ <B>a\nb\nc\nd\ne\n<C>").unwrap(), "a\nb\nc\n…");
    assert_eq!(command("<A>$ <B>x\n<C><C;aid=ttypool-7>").unwrap(), "x");
    assert_eq!(command("<A>$ no mark\n<C>"), None);
}

#[test]
fn a_commands_end_ends_only_the_modes_that_it_began() {
    let mut screen = screen();
    marks(&mut screen, "\x1b[?1004h<C>\x1b[?1049h\x1b[?1003h<D;1;aid=ttypool-7>");
    let modes = screen.modes();
    assert_eq!((modes.focus_events, modes.mouse, modes.alternate_screen), (true, 0, false));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_mark_stands_where_the_output_before_it_ends(output in "([a-z]{1,12}|日本|é|\n){0,30}") {
        let mark = marks(&mut screen(), &format!("{output}<D>")).pop().unwrap();
        prop_assert_eq!(mark.position, Position::START.after(&output));
    }
}
