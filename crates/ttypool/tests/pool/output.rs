//! Every line is kept, once, as it was printed.

use serde_json::json;

use crate::support::Pool;
use crate::{each, seq, text};

#[test]
fn the_tail_and_the_exit_code_are_never_lost() {
    let pool = Pool::new();
    for round in 0..200 {
        let name = format!("t{round}");
        pool.start(&name, "seq 3000; echo LAST; exit 7");
        assert_eq!(pool.wait(&name)["exit_code"], 7);
        assert_eq!(pool.ok(&format!("terminal capture {name} --lines 2")), "3000\nLAST\n");
    }
}

#[test]
fn a_clear_keeps_what_scrolled_through_a_region() {
    let pool = Pool::new();
    let wide = "w".repeat(300);
    let line = |n: u32| format!("line-{n}{}\n", if n == 150 { wide.as_str() } else { "" });
    let (all, again): (String, String) =
        ((1..=300).map(line).collect(), (251..=300).map(line).collect());
    std::fs::write(pool.work.join("out"), format!("\x1b[1;30r{all}\x1b[r\x1b[2J\x1b[3J{again}"))
        .unwrap();
    assert_eq!(pool.finish("t", "cat out"), all + &again);
    assert_eq!(each(&pool.json("history search t ^line-300$"), "line"), json!([300, 350]));
    assert_eq!(each(&pool.json("history search t ^line-150w{300}$"), "line"), json!([150]));
}

#[test]
fn wide_and_joined_characters_come_back_exactly() {
    let pool = Pool::new();
    for (index, string) in
        ["日本語テスト", "👨‍👩‍👧 🇯🇵 👍🏽 ⚠️", "e\u{301}a\u{308}\u{323}"].into_iter().enumerate()
    {
        let lines: String = (110..122).map(|n| format!("{}{string}\n", "x".repeat(n))).collect();
        std::fs::write(pool.work.join("out"), lines.repeat(3)).unwrap();
        assert_eq!(pool.finish(&format!("t{index}"), "cat out"), lines.repeat(3));
        let found = pool.json(&format!("history search t{index} -F 'x{string}'"));
        assert_eq!(each(&found, "line"), json!((1..=36).collect::<Vec<_>>()));
    }
}

#[test]
fn hostile_output_takes_flat_memory_and_harms_no_neighbour() {
    let pool = Pool::new();
    pool.start("neighbour", "echo ready; read line; echo got $line");
    let mut random = vec![0; 2 << 20];
    fastrand::Rng::with_seed(1).fill(&mut random);
    std::fs::write(pool.work.join("random"), random).unwrap();
    std::fs::write(pool.work.join("accents"), "\u{301}".repeat(20_000)).unwrap();
    let outputs = [
        "head -c 30000000 /dev/zero | tr '\\0' x",
        "printf '\\033]0;'; head -c 50000000 /dev/zero | tr '\\0' x",
        "printf e; cat accents",
        "cat random",
        "yes \"$(printf '\\033[6n\\033]9;hi\\007\\007')\" | head -c 3000000",
    ];
    for (index, output) in outputs.into_iter().enumerate() {
        let name = format!("t{index}");
        pool.start(
            &name,
            &format!("stty -echo -icanon; {output}; printf '\\033c\\nEND\\n'; sleep 999"),
        );
        pool.expect(&name, "^END$");
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", pool.keeper_pid(&name))).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        assert!(
            peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 20_000,
            "{output}: {peak}"
        );
    }
    assert_eq!(pool.all("t0").len(), 30_000_000 + "\n\nEND\n".len());
    pool.ok("terminal send neighbour still-here --enter");
    pool.expect("neighbour", "got still-here");
    assert!(!pool.ok("daemon logs").contains("panicked"));
}

#[test]
fn an_unfinished_synchronized_update_is_captured() {
    let pool = Pool::new();
    assert_eq!(pool.finish("exits", "printf '\\033[?2026hLAST\\n'"), "LAST\n");
    pool.start("sleeps", "printf '\\033[?2026hLAST\\n'; sleep 999");
    pool.expect("sleeps", "LAST");
    assert_eq!(pool.all("sleeps"), "LAST\n");
}

#[test]
fn queries_are_answered_with_nobody_attached() {
    let pool = Pool::new();
    let queries = r"\033[6n\033[c\033[>q\033[?2026$p\033]11;?\007\033[?u\033]7501;?\007";
    let expected = format!(
        "\x1b[1;1R\x1b[?62;22c\x1bP>|ttypool {}\x1b\\\x1b[?2026;2$y\x1b]11;rgb:1818/1818/1818\x07\x1b[?0u\x1b]7501;?\x1b\\",
        env!("CARGO_PKG_VERSION")
    );
    pool.finish(
        "t",
        &format!("stty raw -echo; printf '{queries}'; head -c {} > answers", expected.len()),
    );
    assert_eq!(std::fs::read_to_string(pool.work.join("answers")).unwrap(), expected);
}

#[test]
fn capture_gives_lines_rows_or_colours() {
    let pool = Pool::new();
    pool.finish("t --cols 10 --rows 4", "seq 500; printf '\\033[31mred\\033[m 0123456789  \\n'");
    let last = pool.json("terminal capture t");
    assert_eq!(last["text"], seq(302..=500) + "red 0123456789");
    assert_eq!((&last["truncated"], &last["source"]), (&json!(true), &json!("history")));
    assert_eq!(pool.json("terminal capture t --all")["truncated"], false);
    assert_eq!(pool.ok("terminal capture t --live"), "500\nred 012345\n6789\n");
    assert_eq!(pool.ok("terminal capture t -n 1 --ansi"), "\x1b[0;31mred\x1b[0m 0123456789\n");
    pool.finish("blank", "echo text; yes '' | head -n 100000");
    assert_eq!(pool.ok("terminal capture blank"), "text\n");
}

#[test]
fn cursors_give_each_piece_once_through_resize_clear_and_restart() {
    let pool = Pool::new();
    let script = "stty -echo; printf half; read _; echo -way; seq 900; read _; printf '\\033[H\\033[2Jafter\\n'; read _";
    pool.start("t", script);
    let mut cursor = String::new();
    let mut next = |pattern: &str| {
        let since = if cursor.is_empty() { String::new() } else { format!("--since {cursor}") };
        pool.expect(&format!("t {since}"), pattern);
        let captured = pool.json(&format!("terminal capture t {since}"));
        cursor = text(&captured["cursor"]).to_owned();
        assert_eq!(pool.ok(&format!("terminal capture t --since {cursor}")), "");
        text(&captured["text"]).to_owned()
    };
    assert_eq!(next("half"), "half");
    pool.ok("terminal send t --enter");
    assert_eq!(next("^900$") + "\n", format!("-way\n{}", seq(1..=900)));
    pool.ok("terminal resize t 2 3");
    pool.ok("terminal send t --enter");
    assert_eq!(next("after"), "after");
    pool.ok("terminal restart t -- echo again");
    assert_eq!(next("again"), "again");
    assert_eq!(each(&pool.json("history search t ^a"), "line"), json!([902, 903]));
}

#[test]
fn the_alternate_screen_is_read_by_its_rows() {
    let pool = Pool::new();
    pool.start(
        "t",
        "echo before; printf '\\033[?1049h\\033[Hfull screen'; read _; printf '\\033[?1049lafter'",
    );
    pool.expect("t", "full screen");
    assert_eq!(pool.all("t"), "before\nfull screen\n");
    assert_eq!(pool.ok("history search t full"), "screen:full screen\n");
    pool.ok("terminal send t --enter");
    pool.wait("t");
    assert_eq!(pool.all("t"), "before\nafter\n");
}

#[test]
fn a_poller_gets_blank_lines_and_can_join_pieces() {
    let pool = Pool::new();
    pool.start(
        "t",
        "stty -echo; printf 'a\\n\\n\\n'; read _; printf hel; read _; echo lo; seq 300000",
    );
    pool.expect("t", "^a");
    let mut captured = pool.json("terminal capture t");
    let mut joined = text(&captured["text"]).to_owned();
    let mut poll = || {
        captured = pool.json(&format!("terminal capture t --since {}", text(&captured["cursor"])));
        if captured["first_line"].is_number() {
            joined.extend((captured["continues"] == false).then_some('\n'));
            joined += text(&captured["text"]);
        }
        joined.ends_with("\n300000")
    };
    pool.ok("terminal send t --enter");
    pool.expect("t", "hel");
    poll();
    pool.ok("terminal send t --enter");
    crate::support::eventually("every line has come", poll);
    assert!(joined + "\n" == format!("a\n\n\nhello\n{}", seq(1..=300_000)));
}
