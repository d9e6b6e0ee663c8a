//! `config`.

use std::fs;

use crate::support::Pool;

fn with_config(text: &str) -> Pool {
    let pool = Pool::new();
    fs::create_dir(&pool.home).unwrap();
    fs::write(pool.home.join("config.toml"), text).unwrap();
    pool
}

#[test]
fn a_mistake_is_named_by_file_line_and_key() {
    let mistakes = [
        (
            "# hi\n[terminal]\ncolz = 80\n",
            "config.toml:3: terminal.colz: unknown key; did you mean terminal.cols?",
        ),
        (
            "[terminal]\r\n\r\nrows = 0\r\n",
            "config.toml:3: terminal.rows: \"0\" is not a whole number",
        ),
        (
            "[history]\nmax_size_mb = [1]\n",
            "config.toml:2: history.max_size_mb: needs text or a number",
        ),
        ("\n[terminal]\nshell = /bin/zsh\n", "config.toml:3: shell:"),
        ("[terminal]\ncols = 80\nCOLS = 90\n", "config.toml:3: terminal.COLS: set twice"),
        ("[terminal]\ncols =\u{a0}80\n", "config.toml:2: cols: U+00A0 is not a plain space"),
        ("[nonsense]\n", "config.toml:1: nonsense: unknown key"),
        ("version = 2\n", "config.toml:1: version: format 2 needs a newer ttypool"),
    ];
    for (text, message) in mistakes {
        let pool = with_config(text);
        for command in ["config validate", "new -- true", "daemon restart"] {
            let ran = pool.run(command).exits(2);
            assert!(ran.stderr.contains(message), "{ran:?}");
        }
        pool.run("doctor").exits(1);
        assert_eq!(pool.ok("ls"), "");
    }
}

#[test]
fn a_file_works_however_it_was_saved() {
    for text in [
        "\u{feff}[terminal]\r\n\r\ncols = 99\r\n",
        "[Terminal]\nCols = \" 99\"",
        "terminal.cols = 99",
        "terminal = { cols = 99 }",
    ] {
        assert_eq!(with_config(text).ok("terminal run -- stty size"), "40 99\n", "{text:?}");
    }
}

#[test]
fn set_changes_one_value_through_a_link_and_applies_at_once() {
    let pool = with_config("");
    let (link, real) = (pool.home.join("config.toml"), pool.work.join("dotfile"));
    let text = |cols: u16| format!("\u{feff}# mine\r\n[Terminal]\r\nCols = {cols} # wide\r\n");
    fs::write(&real, text(99)).unwrap();
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    pool.ok("daemon start");
    pool.run("config set terminal.cols wide").exits(2);
    pool.run("config set terminal.colour red").exits(2);
    pool.ok("config set terminal.cols 88");
    assert_eq!((fs::read_to_string(&real).unwrap(), link.is_symlink()), (text(88), true));
    assert_eq!(pool.ok("terminal run -- stty size"), "40 88\n");
    assert_eq!(pool.json("config unset terminal.cols")["value"], 120);
}

#[test]
fn what_show_prints_is_a_valid_file_and_is_in_the_docs() {
    let pool = Pool::new();
    let shown = pool.ok("config show");
    assert!(
        include_str!("../../../../docs/configuration.md").contains(&shown),
        "docs/configuration.md is stale"
    );
    fs::write(pool.work.join("copy.toml"), shown).unwrap();
    pool.ok("config validate copy.toml");
    pool.run("config validate missing.toml").exits(2);
    pool.ok("config set terminal.shell pwd");
    assert_eq!(pool.json("config show")["config"]["terminal"]["shell"], "pwd");
    assert_eq!(pool.ok("new"), "local:pwd-1\n");
}
