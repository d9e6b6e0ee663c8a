//! The person's own commands on keys, and clashes between keys.

use serde_json::json;

use crate::support::{Pool, eventually};

const COMMANDS: &str = r#"
[workbench.commands.ask]
run = 'echo "in $(basename "$PWD") for $TTYPOOL_FOCUSED"; read code; exit $code'
key = "g"
[workbench.commands.status]
run = "echo clean"
direct = "Alt-s"
in = "down"
[workbench.commands.build]
run = "exit 2"
in = "background"
"#;

#[test]
fn a_key_runs_a_command_in_a_popup_a_split_or_the_background() {
    let pool = Pool::new();
    pool.write_config(COMMANDS);
    pool.shell("mkdir shop").exits(0);
    pool.ok("pane split --name mine --cwd shop -- cat");
    let mut window = pool.workbench(120, 40);
    window.command("F\x11g");
    window.expect("in shop for sh-1");
    window.press("0\r");
    window.expect_focus("sh-1");
    window.command("F\x11g1\r");
    ["ask-2 exited 1", "Esc closes it"].iter().for_each(|text| window.expect(text));
    window.escape();
    window.expect_focus("mine");

    window.press("\x1bs");
    ["clean", "status-1 exited 0"].iter().for_each(|text| window.expect(text));
    eventually("it stays", || pool.panes()[1] == json!(["status-1", 0, 50, 100, 50]));
    window.command(":build\r");
    window.expect("build-1 has failed");
}

#[test]
fn a_key_that_is_taken_from_another_command_is_told_with_its_line() {
    let pool = Pool::new();
    let warning = "config.toml:2: workbench.keys.prefix.split_right: c was the key of new_tab";
    pool.write_config("[workbench.keys.prefix]\nsplit_right = 'c'\n");
    pool.workbench(160, 40).expect(warning);
    assert!(pool.run("config validate").exits(0).stderr.contains(warning));
    assert!(pool.run("config set workbench.keys.prefix.new_tab N").exits(0).stderr.is_empty());
    for (more, message) in [
        (
            "run = 'x'\nkey = 'c'",
            "config.toml:5: workbench.commands.mine.key: c is bound to split_right too",
        ),
        ("key = 'g'", "config.toml:4: workbench.commands.mine.key: it has nothing to run"),
        (
            "in = 'window'",
            "config.toml:4: workbench.commands.mine.in: \"window\" is not a known place",
        ),
    ] {
        pool.write_config(&format!(
            "[workbench.keys.prefix]\nsplit_right = 'c'\n[workbench.commands.mine]\n{more}"
        ));
        assert!(pool.run("config validate").exits(2).stderr.contains(message), "{message}");
    }
}
