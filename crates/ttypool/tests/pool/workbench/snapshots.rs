//! Each view, as text, at two sizes. `UPDATE_DOCS=1` writes the files anew.

use std::path::Path;

use crate::support::{Pool, Ran, Window};

/// Each with the keys that open it, and what shows once it is whole.
const VIEWS: &[(&str, &str, &str)] = &[
    ("panes", "", "listening"),
    ("sidebar", "\x11sj", "FAILED"),
    ("inbox", "\x11i", "Esc to cancel"),
    ("answer", "\x11it", "With option"),
    ("picker", "\x11f", "Picker"),
    ("manager", "\x11mtests", "FAILED"),
    ("edit", "\x11ftests\x05", "Edit local"),
    ("create", "\x11t", "Template"),
    ("confirm", "\x11X", "Confirm"),
    ("palette", "\x11:pane", "> pane"),
    ("help", "\x11?", "Help"),
    ("workspaces", "\x11wnew", "> new"),
    ("search", "\x11/FAILED\r", "Search · 1"),
    ("copy", "\x11[?port", "Search up: port"),
];

/// A slow run shows minutes, where a quick one shows `now`.
fn timeless(text: &str) -> String {
    (1..10)
        .fold(format!("{text}\n"), |text, minutes| text.replace(&format!(" {minutes}m "), "now "))
}

/// `masks` are texts that differ from run to run, each with what stands for it.
pub fn check(window: &mut Window, name: &str, sign: &str, masks: &[(&str, &str)]) {
    let timeless =
        |text: &str| masks.iter().fold(timeless(text), |text, (own, mask)| text.replace(own, mask));
    let file = format!("tests/snapshots/{name}-{}.txt", window.screen.size());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    window.expect(sign);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        window.settle();
        std::fs::write(&path, timeless(&window.text())).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap();
    println!("expecting {}", path.display());
    window.until(|window| timeless(&window.text()) == expected);
}

fn each_view(cols: u16, rows: u16) {
    let pool = Pool::with_fake_agent();
    check(&mut pool.workbench(cols, rows), "empty", "The pool is empty", &[]);
    pool.shell("mkdir -p shop/.git blog; echo 'ref: refs/heads/main' > shop/.git/HEAD").exits(0);
    let open = "session open shop --name fix-login --template claude --prompt ask";
    Ran::of(pool.command(open).env("TTYPOOL_CALLER", "lead").spawn().unwrap());
    pool.session(3, "wait fix-login");
    pool.start("server --cwd shop", "echo listening on port 3000; cat");
    pool.finish(
        "tests --cwd shop --tag kind=task --tag task=tests",
        "echo test login ... FAILED; exit 101",
    );
    pool.finish("build --cwd blog", "true");
    pool.ok("inbox --dismiss build");
    pool.ok("pane focus fix-login");
    pool.ok("pane split --terminal server --down --size 30%");
    let mut window = pool.workbench(cols, rows);
    for (name, keys, sign) in VIEWS.iter().copied() {
        window.press(keys);
        check(&mut window, name, sign, &[]);
    }
    window.command("F");
    check(&mut window, "float", "$", &[]);
}

#[test]
fn at_120_by_40() {
    each_view(120, 40);
}

#[test]
fn at_60_by_20() {
    each_view(60, 20);
}
