//! `attach`, from a real PTY.

use ttypool_os::signals::Signal;
use ttypool_protocol::screen::{Colors, Size};
use ttypool_protocol::text::{Color, Style};
use ttypool_screen::Notice;

use crate::support::{Pool, Window};

impl Pool {
    fn attach(&self, arguments: &str, cols: u16, rows: u16) -> Window {
        let mut window = Window::open(self.command(&format!("attach {arguments}")), cols, rows);
        window.until(|window| window.screen.modes().alternate_screen && !window.text().is_empty());
        window
    }

    fn size(&self, name: &str) -> (u64, u64) {
        let item = self.item(name);
        (item["cols"].as_u64().unwrap(), item["rows"].as_u64().unwrap())
    }

    fn until_size(&self, name: &str, size: (u64, u64)) {
        crate::support::eventually("the size has changed", || self.size(name) == size);
    }
}

#[test]
fn a_viewer_sees_colours_wide_text_titles_and_the_end() {
    let pool = Pool::new();
    pool.start("t", r"printf '\033]2;my title\007\033[38;2;1;2;3m日本語\033[m|\n'; read word; printf '\007\033]52;c;aGk=\007'; echo bye $word; read _; exit 3");
    let mut window = pool.attach("t", 80, 24);
    window.expect("日本語|");
    let first = &window.screen.rows()[0].content;
    assert_eq!(
        first.spans(0..9).collect::<Vec<_>>(),
        [("日本語", Style { fg: Color::rgb(1, 2, 3), ..Style::default() })]
    );
    assert_eq!(window.screen.state().title, "my title");
    pool.kill_daemon();
    window.press("é\r");
    window.expect("bye é");
    assert!(
        window.notices.contains(&Notice::Bell)
            && window.notices.contains(&Notice::Clipboard("c;aGk=".into()))
    );
    window.press("\r");
    assert_eq!(window.exit_code(), 0);
    assert_eq!(window.text(), "日本語|\né\nbye é\n[local:t exited 3]");
    assert_eq!(window.screen.state().title, "");
}

#[test]
fn shift_enter_reaches_a_program_that_asked_for_it_also_after_reattaching() {
    let pool = Pool::new();
    pool.start_recorder("kitty", "\\033[>1u", 14);
    for _ in 0..2 {
        let mut window = pool.attach("kitty", 80, 24);
        assert_eq!(window.screen.modes().kitty_keys, 1);
        // With those flags, the prefix comes in the kitty encoding too.
        window.press("\x1b[13;2u\x1b[113;5ud");
        assert_eq!(window.exit_code(), 0);
    }
    assert_eq!(pool.recorded("kitty"), "\x1b[13;2u\x1b[13;2u");

    pool.start_recorder("plain", "", 3);
    let mut window = pool.attach("plain", 80, 24);
    window.press("a\x1b[13;2ub");
    assert_eq!(pool.recorded("plain"), "a\rb");
}

#[test]
fn mouse_paste_escape_and_a_doubled_prefix_get_through() {
    let pool = Pool::new();
    let expected = "\x1b[<0;5;6M\x1b[200~\x11d\x1b[201~\x11\x1bOA\x1b";
    pool.start_recorder("t", "\\033[?1000;1006;2004;1h", expected.len());
    let mut window = pool.attach("t", 80, 24);
    window.press("\x1b[<0;5;6M\x1b[200~\x11d\x1b[201~\x11\x11\x1bOA\x1b");
    assert_eq!(pool.recorded("t"), expected);
}

#[test]
fn every_mode_is_restored_on_detach_and_on_sigterm() {
    let pool = Pool::new();
    pool.start("t", r"printf '\033[>5u\033[?1003;1006;2004;1004;1h\033[?25l\033=\033[>4;2m\033[5 qready'; sleep 999");
    pool.expect("t", "ready");
    let untouched = ttypool_screen::Screen::new(Size { cols: 80, rows: 24 }, ());
    for signal in [None, Some(Signal::TERM), Some(Signal::HUP)] {
        let mut window = pool.attach("t", 80, 24);
        let (modes, cursor) = (window.screen.modes(), window.screen.state().cursor);
        assert_eq!(
            (modes.kitty_keys, modes.mouse, modes.bracketed_paste, cursor.shape),
            (5, 1003, true, 5)
        );
        match signal {
            Some(signal) => ttypool_os::process::signal(window.child.id(), signal).unwrap(),
            None => window.press("\x11d"),
        }
        assert_eq!(window.exit_code(), signal.map_or(0, |signal| 128 + signal.as_raw()));
        assert_eq!(window.screen.modes(), untouched.modes());
        let cursor = window.screen.state().cursor;
        assert!(cursor.visible && cursor.shape == 0 && window.pty.line_discipline().unwrap().echo);
        // The kitty flags of the alternate screen are a stack of their own.
        window.screen.feed(b"\x1b[?1049h", 1);
        assert_eq!(window.screen.modes().kitty_keys, 0);
    }
    assert_eq!(pool.item("t")["state"], "running");
}

#[test]
fn watching_never_resizes_and_typing_does() {
    let pool = Pool::new();
    pool.start("t", "seq 100; while read line; do echo $line is $(stty size); done");
    let mut wide = pool.attach("t", 128, 30);
    let mut watcher = pool.attach("t --read-only", 36, 10);
    let mut narrow = pool.attach("t", 36, 12);
    watcher.press("ignored\r");
    watcher.resize(40, 10);
    wide.press("wide\r");
    [&mut wide, &mut watcher, &mut narrow]
        .into_iter()
        .for_each(|window| window.expect("wide is 30 128"));
    assert_eq!(pool.size("t"), (128, 30));
    narrow.press("narrow\r");
    wide.expect("narrow is 12 36");
    watcher.press("\x11d");
    assert_eq!(watcher.exit_code(), 0);
    assert!(!pool.all("t").contains("ignored"));
}

#[test]
fn dragging_a_window_adds_one_copy_to_history() {
    let pool = Pool::new();
    let repaint = r#"printf '\033[2J\033[3J\033[H'; echo "copy at $(stty size)""#;
    pool.script(
        "repaints",
        &format!(
            "draw() {{ {repaint}; }}; trap draw WINCH; draw; while :; do sleep 999 & wait; done"
        ),
    );
    pool.start("t --cols 100 --rows 24", "exec repaints");
    pool.expect("t", "copy at 24 100");
    let mut window = pool.attach("t", 100, 24);
    for cols in (70..100).rev() {
        window.resize(cols, 24);
        // The pace of a hand is this test's input.
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    window.expect("copy at 24 70");
    assert_eq!(pool.all("t"), "copy at 24 100\ncopy at 24 70\n");
}

#[test]
fn a_viewer_that_stops_reading_holds_nobody_up_and_any_size_works() {
    let pool = Pool::new();
    pool.start("t", "echo ready; read _; seq 200000; read _");
    let mut stalled = pool.attach("t", 80, 24);
    stalled.press("\r");
    pool.expect("t", "^200000$");
    stalled.expect("200000");
    stalled.resize(1, 1);
    pool.until_size("t", (2, 1));
    stalled.press("\x11d");
    assert_eq!(stalled.exit_code(), 0);
}

#[test]
fn programs_are_told_the_colours_of_the_last_window() {
    let pool = Pool::new();
    pool.start("t", "echo ready; cat");
    let mut window = Window::open(pool.command("attach t"), 80, 24);
    window.screen.set_default_colors(Colors { foreground: [0; 3], background: [0xfe; 3] });
    window.expect("ready");
    window.press("typed");
    window.expect("typed");
    pool.start_recorder("later", r"\033]11;?\007", 24);
    assert_eq!(pool.recorded("later"), "\x1b]11;rgb:fefe/fefe/fefe\x07");
}

#[test]
fn the_history_opens_in_the_pager() {
    let pool = Pool::new();
    pool.start("t", "seq 500; cat");
    pool.expect("t", "500");
    let mut attach = pool.command("attach t");
    attach.env("PAGER", "head -n 1 | sed 's/^/first is /'; read _ < /dev/tty");
    let mut window = Window::open(attach, 80, 24);
    window.expect("500");
    window.press("\x11");
    window.expect("[ history");
    window.press("[");
    window.expect("first is 1");
    window.press("\r");
    window.expect("500");
}

#[test]
fn attach_is_refused_with_no_window_inside_itself_or_after_the_end() {
    let pool = Pool::new();
    pool.start("t", "cat");
    assert!(pool.run("attach t").exits(2).stderr.contains("needs a terminal"));
    pool.run("new --name never --attach -- cat").exits(2);
    pool.run("terminal show never").exits(4);
    assert!(pool.finish("self", "ttypool attach self").contains("inside itself"));
    assert_eq!(Window::open(pool.command("attach self"), 80, 24).exit_code(), 5);
    let mut quick = Window::open(pool.command("new --name quick --attach -- stty size"), 70, 20);
    assert_eq!(
        (quick.exit_code(), quick.text().as_str()),
        (0, "local:quick\n20 70\n[local:quick exited 0]")
    );
}

#[test]
fn the_wheel_sends_arrows_only_to_a_full_screen_program() {
    let pool = Pool::new();
    pool.start("t", r"echo ready; read _; printf '\033[?1049hfull'; read _");
    let mut window = pool.attach("t", 80, 24);
    window.until(|window| !window.screen.modes().alternate_scroll);
    window.press("\r");
    window.expect("full");
    assert!(window.screen.modes().alternate_scroll);
}

#[test]
fn a_size_that_comes_back_is_still_announced() {
    let pool = Pool::new();
    pool.start("t", "trap 'echo repaint' WINCH; echo ready; while :; do sleep 999 & wait; done");
    pool.expect("t", "ready");
    pool.ok("terminal resize t 40 6");
    pool.ok("terminal resize t 120 40");
    pool.expect("t", "repaint");
}
