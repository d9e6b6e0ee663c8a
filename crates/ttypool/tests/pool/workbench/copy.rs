//! Copy mode, and the search across terminals.

use base64::Engine;
use ttypool_screen::Notice;

use crate::support::{Pool, Window, eventually};

impl Window {
    #[track_caller]
    pub(super) fn copied(&mut self) -> String {
        let body = |notice: &Notice| {
            if let Notice::Clipboard(body) = notice {
                Some(body.split_once(';')?.1.to_owned())
            } else {
                None
            }
        };
        self.until(|window| window.notices.iter().any(|notice| body(notice).is_some()));
        let body = std::mem::take(&mut self.notices).iter().find_map(body).unwrap();
        String::from_utf8(base64::engine::general_purpose::STANDARD.decode(body).unwrap()).unwrap()
    }
}

pub(super) fn pool_printing(script: &str) -> Pool {
    let pool = Pool::new();
    pool.start("t", &format!("{script}; echo END; cat"));
    pool.expect("t", "^END");
    pool.ok("pane focus t");
    pool
}

#[test]
fn keys_reach_search_and_copy_all_of_the_history() {
    let pool = pool_printing(r"printf 'first 日本語\tline\n'; seq 100000; printf '%0300d\n' 7");
    let mut window = pool.workbench(120, 40);
    window.command("[");
    window.expect("copy mode 100003/100003");
    window.press("gwve\r");
    assert_eq!(window.copied(), "日本語");
    window.command("[?^5000$\rV/^15000$\ry");
    assert!(window.copied() + "\n" == crate::seq(5000..=15000));
    window.command("[\x1b[Ay");
    assert_eq!(window.copied(), format!("{:0300}", 7));
    window.command(&format!("[{}y", "\x1b[5~".repeat(30)));
    assert_eq!(window.copied(), (100_002 - 30 * 37 + 3).to_string());
    window.command("[/FIRST\r");
    window.expect("no line matches");
    window.press("/first\rv$y");
    assert_eq!(window.copied(), "first 日本語\tline");
    window.command("]\r");
    window.until(|window| window.text().matches("first 日本語").count() == 2);
}

#[test]
fn the_wheel_scrolls_and_a_drag_copies() {
    let pool = pool_printing("seq -f 'line %g.' 500");
    let mut window = pool.workbench(120, 40);
    let (from, to) = (window.find("498."), window.find("END"));
    window.drag(from, to);
    assert_eq!(window.copied(), "498.\nline 499.\nline 500.\nE");
    window.press(&"\x1b[<64;60;10M".repeat(100));
    let (col, row) = window.find("line 170.");
    window.drag((col + 8, row), (col, row));
    assert_eq!(window.copied(), "line 170.");
    window.press(&"\x1b[<65;60;10M".repeat(110));
    window.expect_gone("copy mode");
}

#[test]
fn a_search_of_every_terminal_leads_to_the_hit_also_in_a_conversation() {
    let pool = Pool::with_session("");
    pool.session(0, "send a 'lines 300' --wait");
    pool.finish("old", "seq 4000; echo 'a needle(1'; seq 4000");
    let mut window = pool.workbench(120, 40);
    window.press("/needle(\r");
    window.expect("old:4001");
    window.press("\r");
    window.expect("copy mode 4001/8001");
    window.press("v$y");
    assert_eq!(window.copied(), "needle(1");
    window.command("/^line 42$\r");
    window.expect("Search · 1");
    window.press("\r");
    window.expect("line 43");
    window.press("gy");
    assert_eq!(window.copied(), "> lines 300");
}

#[test]
fn a_count_reaches_past_the_loaded_lines_and_a_search_moves_as_it_is_typed() {
    let pool = pool_printing("seq 5000");
    let mut window = pool.workbench(120, 40);
    window.command("[3000ky");
    assert_eq!(window.copied(), "2001");
    window.command("[?^12");
    window.expect("copy mode 1299/");
    window.press("3");
    window.expect("copy mode 1239/");
    window.escape();
    window.expect("copy mode 5001/");
    window.press("?^123\r2n40Gy");
    assert_eq!(window.copied(), "40");
}

#[test]
fn emacs_has_its_own_keys() {
    let pool = pool_printing("printf 'one two\\nthree two\\n'");
    pool.write_config("[workbench]\ncopy_keys = 'Emacs'");
    let mut window = pool.workbench(120, 40);
    window.command("[\x1b2\x10\x1bf\x06\x06\0\x05\x1bw");
    assert_eq!(window.copied(), "two");
    window.command("[\x12two");
    window.expect("copy mode 2/3");
    window.press("\x12");
    window.expect("copy mode 1/3");
    window.press("\r\x01R\x0e\x06\x17");
    assert_eq!(window.copied(), "on\nth");
}

#[test]
fn one_key_goes_from_prompt_to_prompt() {
    let pool = Pool::with_session("");
    let mut window = pool.workbench_with("", &[("SHELL", "/bin/bash")], 120, 40);
    for (keys, last_line) in
        [("cseq 300 400\r", "400\n"), ("echo '$ no prompt'; seq 500 600\r", "600\n")]
    {
        window.press(keys);
        window.expect(last_line);
        window.until(|window| window.tab_bar().contains("~ $  "));
    }
    window.command("[2[y");
    assert!(window.copied().ends_with(" seq 300 400"));
    window.command("[2[]y");
    assert!(window.copied().ends_with("seq 500 600"));

    ["'lines 80'", "'lines 90'"]
        .iter()
        .for_each(|p| drop(pool.session(0, &format!("send a {p} --wait"))));
    pool.ok("pane focus a");
    window.expect_focus("a");
    window.command("[g]y");
    assert_eq!(window.copied(), "> lines 90");
}

#[test]
fn a_double_click_copies_a_word_and_a_triple_one_the_line() {
    let pool = pool_printing("echo 'error in (src/日本.rs:12) here'");
    let mut window = pool.workbench(120, 40);
    let (col, row) = window.find("src/");
    let click = format!("\x1b[<0;{col};{row}M\x1b[<0;{col};{row}m");
    window.press(&click.repeat(3));
    window.expect("copied 28 characters");
    assert_eq!(window.copied(), "src/日本.rs:12");
    window.command("]\r");
    window.until(|window| window.text().matches("error in").count() == 3);
}

#[test]
fn a_hint_copies_or_opens_what_it_is_on() {
    let url = format!("https://example.org/{}?a=1&b=$(x)", "long".repeat(30));
    let pool = pool_printing(&format!("echo 'see {url}. at src/a.rs:12:5 in 3f2a9c1'"));
    pool.script("opener", r#"printf '%s|' "$@" >> "$HOME/opened""#);
    let env = [("BROWSER", "opener"), ("EDITOR", "opener -x")];
    let mut window = pool.workbench_with("", &env, 120, 40);
    window.expect("END");
    for (letter, text) in [("a", "3f2a9c1"), ("s", "src/a.rs:12:5"), ("d", &url)] {
        window.command(&format!("y{letter}"));
        assert_eq!(window.copied(), text);
    }
    let opened = || std::fs::read_to_string(pool.work.join("opened")).unwrap_or_default();
    window.command("yD");
    eventually("the browser has it", || opened() == format!("{url}|"));
    window.command("yS");
    eventually("the editor has it", || opened().ends_with("|-x|+12|./src/a.rs|"));
}

#[test]
fn it_keeps_its_place_while_the_person_types_in_another_pane() {
    let pool = pool_printing("seq -f 'line %g.' 500");
    pool.ok("pane split --name other -- cat");
    pool.ok("pane focus t");
    let mut window = pool.workbench(120, 40);
    window.command("[3?^line 1.0\\.\r\x11otyped\r");
    ["typed", "line 170."].iter().for_each(|text| window.expect(text));
    pool.expect("other", "typed");
    window.command("oy");
    assert_eq!(window.copied(), "line 170.");
    window.command("[10Gw\x16k$y");
    assert_eq!(window.copied(), "9.\n10.");
}
