//! Copy mode, and the search across terminals.

use base64::Engine;
use ttypool_screen::Notice;

use crate::support::{Pool, Window};

impl Window {
    #[track_caller]
    fn copied(&mut self) -> String {
        let body = |notice: &Notice| {
            if let Notice::Clipboard(body) = notice { Some(body[2..].to_owned()) } else { None }
        };
        self.until(|window| window.notices.iter().any(|notice| body(notice).is_some()));
        let body = std::mem::take(&mut self.notices).iter().find_map(body).unwrap();
        String::from_utf8(base64::engine::general_purpose::STANDARD.decode(body).unwrap()).unwrap()
    }
}

fn pool_printing(script: &str) -> Pool {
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
