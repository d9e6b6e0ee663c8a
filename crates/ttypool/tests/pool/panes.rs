//! The layout, from the command line and with no workbench open.

use serde_json::{Value, json};

use crate::support::Pool;

impl Pool {
    /// Each pane's id, and its place in whole percents.
    pub fn panes(&self) -> Value {
        let percent = |share: &Value| (share.as_f64().unwrap_or(0.0) * 100.0).round() as u8;
        let pane = |pane: &Value| {
            let [left, top, width, height] =
                ["left", "top", "width", "height"].map(|key| percent(&pane[key]));
            json!([
                crate::text(&pane["target"]).trim_start_matches("local:"),
                left,
                top,
                width,
                height
            ])
        };
        self.json("pane list")["items"].as_array().unwrap().iter().map(pane).collect()
    }
}

#[test]
fn panes_are_split_sized_and_kept_through_the_daemons_death() {
    let pool = Pool::new();
    pool.run("pane zoom").exits(4);
    assert_eq!(pool.ok("pane split --name a -- cat"), "local:a\n");
    pool.run("pane resize --width 50%").exits(5);
    pool.ok("pane split --name b --size 30% -- cat");
    pool.ok("pane split --name c --down --no-focus -- cat");
    pool.ok("pane size b --height 0.25");
    pool.kill_daemon();
    assert_eq!(
        pool.panes(),
        json!([["a", 0, 0, 70, 100], ["b", 70, 0, 30, 25], ["c", 70, 25, 30, 75]])
    );
    assert_eq!(crate::each(&pool.json("pane list"), "focused"), json!([false, true, false]));
    pool.ok("pane resize --even");
    assert_eq!(crate::each(&pool.json("pane zoom c"), "visible"), json!([false, false, true]));
    pool.ok("kill b");
    pool.ok("rm b");
    assert_eq!(pool.panes(), json!([["a", 0, 0, 50, 100], ["c", 50, 0, 50, 100]]));
    let moved = pool.json("pane focus a --tab --workspace other");
    assert_eq!(crate::each(&moved, "workspace"), json!(["main", "other"]));
    pool.ok("pane close");
    assert_eq!(
        (pool.panes(), pool.item("a")["state"].take()),
        (json!([["c", 0, 0, 100, 100]]), json!("running"))
    );
}

#[test]
fn a_bad_split_starts_nothing() {
    let pool = Pool::new();
    pool.run("pane split missing -- cat").exits(4);
    pool.run("pane split --size 120% -- cat").exits(2);
    pool.run("pane split --size NaN -- cat").exits(2);
    assert_eq!((pool.json("ls")["items"].take(), pool.panes()), (json!([]), json!([])));
    assert!(pool.run("").exits(2).stderr.contains("needs a terminal"));
}
