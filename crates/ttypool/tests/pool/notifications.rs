//! Notifications through the user's command. `programs.rs` has those on D-Bus.

use serde_json::{Value, json};

use crate::support::{Pool, Window, eventually};

impl Pool {
    fn with_notifications() -> Self {
        let pool = Self::with_say();
        pool.ok(&format!("config set notifications.command 'cat >> {}/told'", pool.work.display()));
        pool
    }

    /// All of them, once there are `count`.
    fn told(&self, count: usize) -> Vec<Value> {
        let read = || std::fs::read_to_string(self.work.join("told")).unwrap_or_default();
        eventually("they have come", || read().matches('\n').count() >= count);
        read().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The titles so far. One more is raised behind them, to show that none is on its way.
    fn titles_told(&self, count: usize) -> Value {
        self.told(count);
        self.finish("end --tag kind=task", "exit 1");
        let mut titles = Vec::new();
        eventually("the last has come", || {
            titles = self.told(0).iter().map(|told| told["title"].clone()).collect();
            titles.last() == Some(&json!("end failed"))
        });
        titles[..titles.len() - 1].into()
    }
}

#[test]
fn each_question_finish_death_and_failure_is_told_once() {
    let pool = Pool::with_notifications();
    let ask = r#"say agent.needs-input '"state":{"text":"Go $(on)?"}'"#;
    let script = format!(
        "say agent.running; {ask}; read _; {ask}; read _; say agent.idle; read _; say agent.running"
    );
    pool.start("t", &script);
    let first = pool.told(1).remove(0);
    assert_eq!((&first["target"], &first["status"]), (&json!("local:t"), &json!("needs-input")));
    assert_eq!(first["question"]["text"], "Go $(on)?");
    pool.kill_daemon();
    for count in [1, 2, 3] {
        pool.ok("terminal send t --enter");
        pool.told(count);
    }
    pool.finish("passed --tag kind=task", "true");
    pool.finish("no-task", "false");
    assert_eq!(pool.titles_told(3), json!(["t needs input", "t finished", "t stopped"]));
}

#[test]
fn only_a_focused_window_with_a_recent_key_counts_as_looking() {
    let pool = Pool::with_notifications();
    let script = "echo ready; read _; echo typed; read _ < gate; say agent.needs-input; cat";
    let mut windows = Vec::new();
    for (name, keys) in [("t", "\r"), ("unfocused", "\r\x1b[O")] {
        pool.start(name, script);
        let mut window = Window::open(pool.command(&format!("attach {name}")), 80, 24);
        window.expect("ready");
        window.press(keys);
        window.expect("typed");
        pool.open_gate();
        eventually("it asks", || pool.item(name)["agent"]["status"] == "needs-input");
        windows.push(window);
    }
    assert_eq!(pool.titles_told(1), json!(["unfocused needs input"]));
}

#[test]
fn a_crowd_of_failures_is_no_storm() {
    let pool = Pool::with_notifications();
    for number in 0..14 {
        pool.start(
            &format!("t{number} --tag kind=task"),
            "while [ ! -e go ]; do sleep 0.1; done; false",
        );
    }
    std::fs::write(pool.work.join("go"), "").unwrap();
    let told = pool.told(11);
    assert_eq!((told.len(), &told[10]["title"]), (11, &json!("4 more")));
}
