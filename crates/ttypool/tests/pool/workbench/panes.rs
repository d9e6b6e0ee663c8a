//! Panes, keys and the mouse, and what outlives the workbench.

use serde_json::json;
use ttypool_os::process;
use ttypool_os::signals::Signal;
use ttypool_protocol::screen::Modes;
use ttypool_protocol::text::{Color, Style};

use crate::support::{BINARY, Pool, eventually};

#[test]
fn keys_typed_ahead_go_to_each_new_pane_and_the_layout_comes_back() {
    let pool = Pool::new();
    let mut window = pool.workbench(120, 40);
    window.expect("The pool is empty");
    window.press(
        "cecho one$((1))\r\x11vecho two$((2))\r\x11-echo three$((3))\r\x11hecho back$((4))\r\x11LL",
    );
    ["one1", "two2", "three3", "back4"].iter().for_each(|text| window.expect(text));
    window.command("d");
    assert_eq!(window.exit_code(), 0);
    assert_eq!(
        pool.panes(),
        json!([["sh-1", 0, 0, 59, 100], ["sh-2", 59, 0, 41, 50], ["sh-3", 59, 50, 41, 50]])
    );
    assert!(pool.all("sh-1").contains("back4") && pool.all("sh-3").contains("three3"));

    pool.kill_daemon();
    let mut window = pool.workbench(120, 40);
    window.expect("three3");
    window.command("z");
    window.expect_gone("three3");
    window.press("stty size\r");
    window.expect("37 87");
    window.command("Fecho afloat$((5))\r");
    window.expect("afloat5");
    window.command("F\x11cecho tab$((6))\r\x11,\x15mine\r");
    ["2 mine", "tab6"].iter().for_each(|text| window.expect(text));
    window.command("wother\r");
    window.expect("No pane is open");
    window.press("wmain\r\x111");
    window.expect("back4");
    window.child.kill().unwrap();
    assert!(
        crate::each(&pool.json("ls"), "state")
            .as_array()
            .unwrap()
            .iter()
            .all(|state| state == "running")
    );
}

#[test]
fn a_program_gets_its_keys_and_its_mouse_and_is_drawn_as_it_is() {
    let pool = Pool::new();
    let expected =
        "\x1b[<0;3;2M\x1b[<0;3;2m\x1b[<64;3;2M\x1b[13;2u\x1b[200~\x11d\x1b[201~\x11\x02é";
    let look = r"\033[4:3;38;2;1;2;3m日本\033[m\033]8;;http://x/\033\\link\033]8;;\033\\\n";
    pool.start_recorder("t", &format!("\\033[?1000;1006;2004h\\033[>1u{look}"), expected.len());
    pool.ok("pane focus t");
    let mut window = pool.workbench(120, 40);
    let (col, row) = window.find("日本link");
    let drawn = &window.screen.rows()[row - 1];
    let (start, curly) = (
        drawn.text().find('日').unwrap(),
        Style { fg: Color::rgb(1, 2, 3), attrs: Style::CURLY_UNDERLINE, ..Style::default() },
    );
    assert_eq!(drawn.content.spans(start..start + 6).collect::<Vec<_>>(), [("日本", curly)]);
    assert_eq!(drawn.links[0].uri, "http://x/");
    window.until(|window| window.screen.modes().kitty_keys == 1);
    let at = format!("{};{}", col + 2, row + 1);
    window.press(&format!(
        "\x1b[<0;{at}M\x1b[<0;{at}m\x1b[<64;{at}M\x1b[13;2u\x1b[200~\x11d\x1b[201~\x11\x11\x02é"
    ));
    assert_eq!(pool.recorded("t"), expected);
}

#[test]
fn clicks_focus_and_drags_resize() {
    let pool = Pool::new();
    pool.ok("pane split --name left -- sh -c 'echo LEFT; cat'");
    pool.ok("pane split --name right -- cat");
    pool.ok("new --name apart -- sh -c 'echo APART; cat'");
    let mut window = pool.workbench(133, 40);
    window.click("LEFT");
    window.press("typed\r");
    pool.expect("left", "^typed");
    window.drag((84, 10), (59, 10));
    eventually("the edge has moved", || pool.panes()[0] == json!(["left", 0, 0, 25, 100]));
    window.click("apart");
    window.expect("APART");
    window.click("inbox");
    window.expect("Nothing needs you");
}

#[test]
fn an_exited_pane_shows_its_code_and_restarts_and_a_reboot_is_one_key_from_restored() {
    let pool = Pool::new();
    pool.ok("pane split --name t -- sh -c 'echo run >> runs; wc -l < runs | sed s/^/run-/; read _; exit 3'");
    let mut window = pool.workbench(120, 40);
    window.expect("run-1");
    window.press("\r");
    window.expect("t exited 3");
    window.command("r");
    window.expect("run-2");
    window.command("vcd /usr; echo in$((1))\r");
    window.expect("in1");
    window.expect("▌○ sh-1");
    window.expect(" usr");
    window.command("d");
    assert_eq!(window.exit_code(), 0);
    pool.reboot();

    let mut window = pool.workbench(120, 40);
    // Which run it shows depends on whether the second had saved its screen before the cut.
    ["t lost", "run-"].iter().for_each(|text| window.expect(text));
    window.command("R");
    window.expect("again in");
    window.press("y");
    window.expect("run-3");
    window.expect_gone("lost");
    window.press("pwd\r");
    window.expect("/usr\n");
}

#[test]
fn it_rides_out_a_daemon_restart_and_a_stopped_keeper() {
    let pool = Pool::new();
    pool.ok("pane split --name stopped -- cat");
    let (mut window, keeper) = (pool.workbench(120, 40), pool.keeper_pid("stopped"));
    window.expect("stopped");
    process::signal(keeper, Signal::STOP).unwrap();
    window.press(&"x".repeat(3000).repeat(100));
    window.command("vecho alive$((1))\r");
    window.expect("alive1");
    process::signal(keeper, Signal::CONT).unwrap();
    pool.kill_daemon();
    window.expect("reconnecting");
    window.press("echo meanwhile$((2))\r");
    window.expect("meanwhile2");
    window.expect_gone("reconnecting");
    pool.ok("daemon restart");
    pool.ok("new --name later -- cat");
    window.expect("later");
}

#[test]
fn the_window_is_put_back_at_a_signal() {
    let pool = Pool::new();
    pool.start("t", r"printf '\033[?1003;1h\033[>1u\033[3 qup'; cat");
    pool.ok("pane focus t");
    let mut window = pool.workbench(80, 24);
    window.until(|window| window.screen.modes().mouse == 1003);
    process::signal(window.child.id(), Signal::TERM).unwrap();
    assert_eq!(window.exit_code(), 143);
    let state = window.screen.state();
    assert_eq!(
        state.modes,
        Modes { alternate_scroll: state.modes.alternate_scroll, ..Modes::default() }
    );
    assert_eq!((state.cursor.shape, state.cursor.visible, &*state.title), (0, true, ""));
}

#[test]
fn inside_its_own_pool_it_shows_neither_itself_nor_another_workbench() {
    let pool = Pool::new();
    for name in ["inner", "other"] {
        pool.ok(&format!("new --name {name} -- {BINARY}"));
        pool.expect(name, "No pane is open");
    }
    pool.ok("pane focus inner");
    let mut window = pool.workbench(200, 40);
    window.expect("No pane is open");
    window.press("finner\r");
    window.expect("This workbench runs in this terminal");
    window.press("\x11\x11fother\r");
    window.expect("Another workbench runs");
    assert_eq!(pool.panes(), json!([["inner", 0, 0, 100, 100]]));
}

#[test]
fn every_view_opens_at_any_size() {
    let pool = Pool::with_session("");
    pool.session(3, "send a ask --wait");
    pool.ok("pane focus a");
    pool.ok("pane split --name 日本語 -- sh -c 'seq 99; echo 日本語; cat'");
    pool.ok("pane split --down -- cat");
    let mut window = pool.workbench(1, 1);
    let sizes =
        [(1, 1), (2, 1), (1, 5), (3, 3), (5, 5), (8, 6), (17, 4), (34, 7), (40, 2), (300, 9)];
    for (round, (cols, rows)) in sizes.into_iter().enumerate() {
        window.resize(cols, rows);
        for keys in [
            "i", "it", "fa", "m", "s", "b", "t", "e", "P", "X", "w", ":", "?", "/9\r", "[?9\rvkk",
            "F", "F", "z", "z", "J",
        ] {
            window.command(&format!("{keys}\x1b[<64;1;1M\x1b[<32;900;900M"));
        }
        window.command(&format!(",\x15done{round}\r"));
        window.command(&format!("e\x15name{round}\r"));
        window.until(|window| window.screen.state().title.ends_with(&format!("name{round}")));
    }
}
