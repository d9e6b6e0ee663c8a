//! Tests that need other programs. `cargo xtask programs` runs them.

mod shells;
#[allow(dead_code, reason = "the other suite uses the rest")]
mod support;

use std::collections::HashMap;
use std::io::{BufRead, BufReader};

use support::{Pool, Window};
use ttypool_screen::Notice;
use zbus::export::futures_core::Stream;

fn attach_to_new(pool: &Pool, command: &str) -> Window {
    Window::open(pool.command(&format!("new --name t --attach -- {command}")), 100, 30)
}

/// The window shows what the keeper has, but for the notice in its last row.
fn until_in_step(pool: &Pool, window: &mut Window) {
    window.until(|window| {
        let live = pool.ok("terminal capture t --live");
        live.lines().zip(window.text().lines()).take(20).all(|(kept, shown)| kept == shown)
    });
}

#[test]
fn vim_edits_with_keys_mouse_paste_and_resize() {
    let pool = Pool::new();
    pool.shell("seq 200 > file").exits(0);
    let mut window = attach_to_new(
        &pool,
        "vim -u NONE -N -n --cmd 'set mouse=a autoindent encoding=utf-8 ruler' file",
    );
    window.until(|window| window.screen.modes().mouse != 0 && window.text().contains("1,1"));
    window.press("\x1b[<0;1;5M\x1b[<0;1;5m");
    window.expect("5,1");
    window.press("A 日本語\r\x1b[200~  a\r  b\x1b[201~");
    window.expect("5 日本語\n  a\n  b");
    window.press("\x1b");
    window.until(|window| !window.text().contains("INSERT"));
    window.resize(60, 22);
    window.until(|window| window.text().lines().nth(21).is_some_and(|ruler| ruler.contains("7,3")));
    window.press(":echo &columns . 'x' . &lines\r");
    window.expect("60x22");
    until_in_step(&pool, &mut window);
    window.press(":wq\r");
    assert_eq!(window.exit_code(), 0);
    assert_eq!(pool.shell("sed -n 5,8p file").stdout, "5 日本語\n  a\n  b\n6\n");
}

#[test]
fn less_pages_and_searches() {
    let pool = Pool::new();
    pool.shell("seq 1000 > file").exits(0);
    let mut window = attach_to_new(&pool, "less file");
    window
        .until(|window| window.screen.modes().application_cursor && window.text().contains("29\n"));
    window.press("\x1bOB\x1bOB\x1bOA");
    window.until(|window| window.text().starts_with("2\n") && window.text().contains("30\n:"));
    window.press("/^777\r");
    window.until(|window| window.text().starts_with("777\n") && window.text().contains("805\n"));
    until_in_step(&pool, &mut window);
    window.press("q");
    assert_eq!(window.exit_code(), 0);
}

#[test]
fn htop_draws_and_takes_function_keys_and_clicks() {
    let pool = Pool::new();
    let mut window = attach_to_new(&pool, "htop");
    window.expect("F10Quit");
    pool.ok("terminal send t --key F2");
    window.expect("Display options");
    pool.ok("terminal send t --key F10");
    window.expect("F10Quit");
    let col = window.text().lines().last().unwrap().find("Quit").unwrap() + 1;
    window.press(&format!("\x1b[<0;{col};30M\x1b[<0;{col};30m"));
    assert_eq!(window.exit_code(), 0);
    assert_eq!(pool.item("t")["exit_code"], 0);
}

#[test]
fn zsh_and_fish_reach_the_wrapper_though_their_files_reorder_path() {
    let pool = Pool::new();
    pool.script("claude", r#"echo "arguments: $*""#);
    let files = "echo 'PATH=$HOME/bin:$PATH; echo own file' > .zshrc; mkdir -p .config/fish
        echo 'set -p PATH $HOME/bin; echo own file' > .config/fish/config.fish";
    pool.shell(files).exits(0);
    for shell in ["zsh", "fish"] {
        pool.ok(&format!("new --name {shell} -- {shell}"));
        pool.expect(shell, "own file");
        pool.ok(&format!("terminal send {shell} 'claude -c' --enter"));
        assert!(pool.expect(shell, "arguments: ").contains("--settings"), "{shell}");
    }
}

#[test]
fn the_desktop_is_notified_on_its_bus_with_text_as_text() {
    let pool = Pool::new();
    let address = format!("unix:path={}/bus", pool.work.display());
    let mut bus = pool.program("dbus-daemon");
    let mut bus =
        bus.args(["--session", "--print-address", "--address", &address]).spawn().unwrap();
    BufReader::new(bus.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let told = runtime.block_on(async {
        let desktop = zbus::connection::Builder::address(address.as_str()).build().await.unwrap();
        let (bus, name) = (Some("org.freedesktop.DBus"), ("org.freedesktop.Notifications", 0_u32));
        desktop.call_method(bus, "/org/freedesktop/DBus", bus, "RequestName", &name).await.unwrap();
        let mut messages = std::pin::pin!(zbus::MessageStream::from(&desktop));
        let event = r#"{"version":1,"event":"agent.needs-input","state":{"text":"a <b> & c?"}}"#;
        pool.start("t", &format!("echo '{event}' | ttypool ipc agent-event; cat"));
        loop {
            let next = std::future::poll_fn(|context| messages.as_mut().poll_next(context));
            let message = tokio::time::timeout(support::PATIENCE, next).await.unwrap();
            let message = message.unwrap().unwrap();
            if message.header().member().is_some_and(|member| member == "Notify") {
                break message;
            }
        }
    });
    bus.kill().unwrap();
    bus.wait().unwrap();
    type Hints<'a> = HashMap<&'a str, zbus::wire::Variant<'a>>;
    let body = told.body();
    let (app, _, _, title, text, ..): (&str, u32, &str, &str, &str, Vec<&str>, Hints, i32) =
        body.deserialize().unwrap();
    assert_eq!([app, title, text], ["ttypool", "t needs input", "a &lt;b&gt; &amp; c?"]);
}

#[test]
fn vim_and_htop_work_side_by_side_in_the_workbench() {
    let pool = Pool::new();
    pool.shell("seq -f 'line %g' 200 > file").exits(0);
    pool.ok("pane split --name vim -- vim -u NONE -N -n --cmd 'set mouse=a ruler' file");
    pool.ok("pane split --name htop --down -- htop");
    let mut window = Window::open(pool.command(""), 153, 42);
    window.until(|window| window.text().contains("F10Quit") && window.text().contains("1,1"));
    window.press("\x1b[21~");
    window.expect("htop exited 0");
    // The first click only takes the focus.
    window.press(&"\x1b[<0;39;7M\x1b[<0;39;7m".repeat(2));
    window.expect("5,6");
    window.press("rX\x11z");
    window.expect("line 38");
    window.press(":echo &columns . 'x' . &lines\r");
    window.expect("120x39");
    window.press(":echo 'errors: [' . v:errmsg . ']'\r");
    window.expect("errors: []");
    window.press(":wq\r");
    window.expect("vim exited 0");
    assert_eq!(pool.shell("sed -n 5p file").stdout, "line X\n");
}

#[test]
fn the_shim_answers_as_the_real_tmux_does() {
    let (pool, script) =
        (Pool::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tmux-script.sh"));
    let real = pool.shell(&format!("TMUX_TMPDIR=$PWD SHELL=/bin/sh sh {script}")).exits(0).stdout;
    pool.ok("config set agent_teams.enabled true");
    pool.finish(
        "lead",
        &format!("unset TMUX TMUX_PANE; timeout 50 sh {script} > ours < /dev/null"),
    );
    let ours = std::fs::read_to_string(pool.work.join("ours")).unwrap();
    let differing: Vec<_> =
        real.split("--- ").zip(ours.split("--- ")).filter(|(real, ours)| real != ours).collect();
    assert!(differing.is_empty(), "{differing:#?}");
    assert!(ours == real && ours.ends_with("--- kill-server\nexit 0\n"), "{ours}");
}

#[test]
fn a_clock_that_jumps_stalls_no_prompt_and_loses_nothing() {
    let pool = Pool::new();
    std::os::unix::fs::symlink(ttypool_fake_agent::binary(), pool.work.join("bin/claude")).unwrap();
    let set_clock =
        |offset: &str| pool.shell(&format!("echo {offset} > next; mv next clock")).exits(0);
    set_clock("+0");
    // The daemon passes the false clock on to its keepers.
    let faked = "FAKETIME_TIMESTAMP_FILE=$PWD/clock FAKETIME_NO_CACHE=1 DONT_FAKE_MONOTONIC=1";
    pool.shell(&format!(
        "{faked} LD_PRELOAD=$(faketime -m -f +0 printenv LD_PRELOAD) ttypool daemon start"
    ))
    .exits(0);
    pool.ok("session open . --name a --template claude-code");
    pool.start("log", "exec cat");
    for (index, offset) in ["+400d", "-400d", "-800d"].into_iter().enumerate() {
        pool.run("session send a 'work' --wait --timeout 300ms").exits(7);
        set_clock(offset);
        assert_eq!(pool.json("session interrupt a")["status"], "idle");
        pool.run(&format!("session send a 'ask {index}' --wait --timeout 60")).exits(3);
        pool.ok("session answer a Yes");
        assert_eq!(pool.ok("session wait a --timeout 60"), format!("re: ask {index}\n"));
        pool.ok(&format!("terminal send log {index} --enter"));
        pool.finish(&format!("t{index}"), "true");
        assert_eq!(pool.item("last")["name"], format!("t{index}"));
    }
    assert_eq!(pool.all("log"), "0\n0\n1\n1\n2\n2\n");
    assert!(pool.run("doctor").exits(1).stdout.contains("the clock has been set back"));
}

#[test]
fn a_file_in_git_lfs_is_whole_in_a_worktree_in_its_check_and_after_a_restore() {
    let pool = Pool::new();
    let script = r#"
        git config --global user.name Pat; git config --global user.email pat@example.org
        git init -qb main shop; cd shop; git lfs install >&2; git lfs track '*.bin' >&2
        echo one > a.bin; git add -A; git commit -qm Begin
        ttypool config set worktree.check 'cat a.bin b.bin > ~/seen' >&2
        tree=$(ttypool worktree create w); echo two > "$tree/b.bin"
        git commit -q --allow-empty -m Later; ttypool worktree land w --commit >&2
        echo three > "$tree/c.bin"; ttypool worktree remove w --force >&2
        ttypool worktree restore w >&2
        cat ~/seen b.bin "$tree/c.bin"; git lfs ls-files --name-only"#;
    assert_eq!(pool.shell(script).exits(0).stdout, "one\ntwo\ntwo\nthree\na.bin\nb.bin\n");
}

#[test]
fn a_copy_inside_a_tmux_with_default_settings_reaches_the_outer_terminal() {
    let pool = Pool::new();
    pool.ok("pane split -- sh -c 'echo END; cat'");
    let mut tmux = pool.program("tmux");
    tmux.env("TERM", "xterm-256color").args([
        "-S",
        "tmux.sock",
        "-f",
        "/dev/null",
        "new",
        "ttypool",
    ]);
    let mut window = Window::open(tmux, 120, 40);
    window.expect("END");
    window.press("\x11[y");
    let is_the_copy =
        |notice: &Notice| matches!(notice, Notice::Clipboard(body) if body.ends_with(";RU5E"));
    window.until(|window| window.notices.iter().any(is_the_copy));
    window.expect("copied 3 characters to tmux");
    window.press("\x11d");
    assert_eq!(window.exit_code(), 0);
}
