//! Keys and mouse reports over a slow link, and on other keyboard layouts.

use std::time::Duration;

use crate::support::{Pool, Window};

/// Long enough for a lone ESC to look like the Escape key.
const GAP: Duration = Duration::from_millis(100);

#[test]
fn a_mouse_report_that_comes_in_two_pieces_is_a_click() {
    for (line, report) in [("", "\x1b[<0;36;4M"), ("attach t", "\x1b[<0;3;2M")] {
        let pool = Pool::new();
        let expected = "\x1b[<0;3;2M".repeat(report.len() - 1) + "\x1b.";
        pool.start_recorder("t", "\\033[?1000;1006hREADY", expected.len());
        pool.ok("pane focus t");
        let mut window = Window::open(pool.command(line), 120, 40);
        window.expect("READY");
        for at in 1..report.len() {
            window.press(&report[..at]);
            std::thread::sleep(GAP);
            window.press(&report[at..]);
        }
        window.press("\x1b");
        std::thread::sleep(GAP);
        window.press(".");
        assert_eq!(pool.recorded("t"), expected);
    }
}

#[test]
fn commands_have_their_keys_on_any_layout_and_text_stays_text() {
    let pool = Pool::new();
    pool.tabs("one two");
    let mut window = pool.workbench(120, 40);
    // Ctrl and the Russian letters in the places of Q and P, the first as the kitty protocol sends it.
    window.press("\x1b[1081;5uз");
    window.expect_focus("one");
    window.command("\x1b[53:37;2u");
    window.expect_focus("sh-1");
    window.command(",юг\r");
    window.expect("1 юг");
    window.command("Xн");
    window.expect("Kill sh-1?");
    window.escape();

    pool.ok("config set workbench.prefix §");
    window.expect("§ then");
    window.press("§n§§x\r");
    assert_eq!(pool.expect("two", "^M-"), "M-BM-'x");
}
