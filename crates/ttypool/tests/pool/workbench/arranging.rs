//! Moving panes and tabs, typing into several, and a project's layout file.

use serde_json::json;

use crate::each;
use crate::support::{Pool, eventually};

#[test]
fn a_marked_pane_is_joined_or_swapped_and_typing_reaches_all_panes_until_it_is_turned_off() {
    let pool = Pool::new();
    pool.tabs("a b c");
    let mut window = pool.workbench(120, 40);
    window.command("M\x111\x11*\x11M\x112\x11@");
    let swapped = json!([["a", 0, 0, 50, 100], ["b", 50, 0, 50, 100], ["c", 0, 0, 100, 100]]);
    eventually("they have traded panes", || pool.panes() == swapped);
    window.command("1\x11Y");
    window.until(|window| window.text().matches("(typing in all)").count() == 2);
    window.press("both\r\x11Yone\r\x11;last\r\x112apart\r");
    pool.expect("c", "apart");
    let typed = |name| {
        eventually("it is echoed", || {
            pool.all(name).lines().count() == if name == "c" { 3 } else { 5 }
        });
        pool.all(name)
            .lines()
            .skip(1)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<String>()
    };
    let mut pair = [typed("a"), typed("b")];
    pair.sort();
    assert_eq!((pair, typed("c")), (["bothlast", "bothone"].map(String::from), "apart".to_owned()));
    window.command("1\x11&");
    eventually("the tab has closed", || pool.panes() == json!([["c", 0, 0, 100, 100]]));
    assert_eq!(each(&pool.json("ls"), "state"), json!(["running", "running", "running"]));
}

#[test]
fn scripts_swap_shape_move_and_close() {
    let pool = Pool::new();
    pool.tabs("x a");
    ["b", "c"].iter().for_each(|name| drop(pool.ok(&format!("pane split --name {name} -- cat"))));
    pool.ok("pane shape main-vertical");
    pool.ok("pane swap a");
    pool.ok("pane move-tab --to 1");
    let moved = json!([
        ["c", 0, 0, 60, 100],
        ["b", 60, 0, 40, 50],
        ["a", 60, 50, 40, 50],
        ["x", 0, 0, 100, 100]
    ]);
    assert_eq!(pool.panes(), moved);
    for mistake in ["shape round", "swap c c", "move-tab --to 0", "move-tab --workspace ' '"] {
        pool.run(&format!("pane {mistake}")).exits(2);
    }
    pool.ok("pane move-tab x --workspace shop");
    pool.ok("pane close a --tab");
    assert_eq!(each(&pool.json("pane list"), "workspace"), json!(["shop"]));
}

#[test]
fn a_projects_layout_needs_trust_and_opening_it_again_starts_only_what_has_ended() {
    let pool = Pool::new();
    pool.shell("mkdir -p shop/.ttypool shop/web; git init -q shop").exits(0);
    let layout = "[[tab]]\nname = 'dev'\n[[tab.pane]]\nname = 'edit'\ncommand = 'cat'\n\
        [[tab.pane]]\nname = 'web'\ncommand = 'basename $PWD; cat'\ndirectory = 'web'\nsplit = 'down'\nsize = '30%'\n[[tab]]\n";
    let write =
        |text: &str| std::fs::write(pool.work.join("shop/.ttypool/layout.toml"), text).unwrap();
    pool.run("pane open -p shop").exits(4);
    write(layout);
    pool.ok("pane split --name here --cwd shop/web -- cat");
    let mut window = pool.workbench(160, 40);
    window.command("T");
    window.expect("which is not trusted");
    assert!(pool.run("project trust -p shop").stderr.contains("layout pane web: sh -c basename"));
    pool.as_person("project trust -p shop --yes").exits(0);
    for (mistake, message) in [
        ("'nowhere'\nsplit", "layout.toml:6: cannot start in"),
        ("'web'\nsplat", "layout.toml:10: splat"),
    ] {
        write(&layout.replace("'web'\nsplit", mistake));
        assert!(pool.run("pane open -p shop").exits(2).stderr.contains(message), "{message}");
    }
    assert_eq!(each(&pool.json("ls"), "name"), json!(["here"]));
    write(&layout.replace("'basename $PWD; cat'", "['no-such-program']"));
    assert!(pool.run("pane open -p shop").stderr.contains("layout.toml:6"));
    assert_eq!(pool.item("shop-edit")["state"], "exited");

    write(layout);
    window.command("T");
    window.expect_focus("shop-edit");
    assert!(window.tab_bar().starts_with(" shop  1 dev  2 "));
    pool.expect("shop-web", "^web$");
    let opened = json!([
        ["here", 0, 0, 100, 100],
        ["shop-edit", 0, 0, 100, 70],
        ["shop-web", 0, 70, 100, 30],
        ["shop-2.1", 0, 0, 100, 100]
    ]);
    eventually("it is arranged", || pool.panes() == opened);
    let pid = pool.item("shop-edit")["pid"].clone();
    pool.ok("kill shop-web");
    pool.ok("pane close shop-web");
    pool.ok("pane open -p shop");
    assert_eq!((pool.panes(), &pool.item("shop-edit")["pid"]), (opened, &pid));
    assert_eq!(pool.item("shop-web")["state"], "running");
}

#[test]
fn a_pane_with_no_room_is_not_split() {
    let pool = Pool::new();
    pool.tabs("a");
    let mut window = pool.workbench(30, 24);
    window.command("v\x11v");
    window.expect("too small");
    assert_eq!(each(&pool.json("ls"), "name").as_array().unwrap().len(), 2);
}
