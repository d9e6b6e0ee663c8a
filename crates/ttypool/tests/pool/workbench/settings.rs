//! `[workbench]` in the config, and profiles.

use serde_json::json;
use ttypool_screen::Notice;

use crate::support::Pool;

#[test]
fn changes_apply_live_and_a_mistake_is_named_and_changes_nothing() {
    let pool = Pool::new();
    pool.ok("pane split --name t -- cat -v");
    let (mut window, path) = (pool.workbench(120, 40), pool.home.join("config.toml"));
    let good = "\u{feff}[Workbench]\r\nPrefix = 'C-a'\r\nalert = 'OSC9'\r\n\r\n[workbench.keys.prefix]\r\nhelp = ['i', 'F1']\r\n\
        [workbench.keys.direct]\r\ninbox = 'Alt-i'\r\n";
    std::fs::write(&path, good).unwrap();
    ["Ctrl-A then", "i help"].iter().for_each(|text| window.expect(text));
    let mistakes = [
        (
            "zoom = 'Ctrl-Banana'",
            "config.toml:9: workbench.keys.direct.zoom: unknown key name \"Ctrl-Banana\"",
        ),
        ("zom = 'x'", "did you mean zoom?"),
        ("zoom = 'Alt-i'", "Alt-i is bound to inbox too"),
        (
            "[workbench.colors]\naccent = 'bold puce'",
            "config.toml:10: workbench.colors.accent: \"puce\" is not a colour",
        ),
        ("zoom = ", "config.toml:9"),
    ];
    for (mistake, message) in mistakes {
        std::fs::write(&path, format!("{good}{mistake}")).unwrap();
        window.expect(message);
        assert!(pool.run("config validate").exits(2).stderr.contains(message));
    }
    window.press("\x02\x1bi");
    window.expect("Nothing needs you");
    window.press("q\r\x01\x1bOP");
    window.expect("After Ctrl-A");
    window.escape();
    window.expect("^B");

    std::fs::write(&path, format!("{good}zom = 'x'")).unwrap();
    pool.finish("task --tag kind=task", "exit 1");
    let alert = Notice::Osc { code: "9".into(), body: "ttypool: task has failed".into() };
    window.until(|window| window.notices.contains(&alert));
}

#[test]
fn a_profile_replaces_only_its_table_and_keeps_a_copy() {
    let pool = Pool::new();
    assert_eq!(
        crate::each(&pool.json("config profile"), "name"),
        json!(["default", "candy", "tmux"])
    );
    pool.ok("config set terminal.cols 99");
    pool.ok("config set workbench.colors.ai 'bold #00ff00'");
    pool.run("config set workbench.colors.ai puce").exits(2);
    pool.run("config profile nope").exits(2);
    let mut window = pool.workbench(120, 40);
    for (name, prefix, ai) in [
        ("tmux", "Ctrl-B", "green"),
        ("candy", "Ctrl-Q", "#5fff87"),
        ("default", "Ctrl-Q", "green"),
    ] {
        let before = std::fs::read(pool.home.join("config.toml")).unwrap();
        let applied = pool.json(&format!("config profile {name}"));
        assert_eq!(std::fs::read(crate::text(&applied["backup"])).unwrap(), before);
        pool.ok("config validate");
        assert_eq!(
            pool.ok("config get workbench.colors.ai") + &pool.ok("config get terminal.cols"),
            format!("{ai}\n99\n")
        );
        window.expect(&format!("{prefix} then"));
    }
}

#[test]
fn a_profile_keeps_the_users_own_commands() {
    let pool = Pool::new();
    let own = "[workbench.commands.hello]\nrun = 'echo HELLO; cat'\nkey = 'F5'\n";
    pool.write_config(&format!("[workbench]\ncopy_command = 'cat'\nprefix = 'Ctrl-A'\n{own}"));
    for name in ["default", "tmux"] {
        pool.ok(&format!("config profile {name}"));
    }
    assert!(
        std::fs::read_to_string(pool.home.join("config.toml"))
            .unwrap()
            .contains("copy_command = 'cat'")
    );
    let mut window = pool.workbench(120, 40);
    window.press("\x02\x1b[15~");
    window.expect("HELLO");
}
