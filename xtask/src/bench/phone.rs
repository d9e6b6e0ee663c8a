//! The page on a slow phone. `phone.mjs` drives the browser.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use super::peers::{Multiplexer, Ttypool, cleared};
use super::{Bench, verdict};
use crate::{Result, output, root};

/// It reports a transcript and an approval, as Claude Code's hooks would.
const AGENT: &str = r#"#!/bin/sh
hook() { echo "{\"session_id\":\"s\",\"transcript_path\":\"$HOME/$TTYPOOL_TERMINAL_ID.jsonl\"$2}" |
    "$TTYPOOL_CLI_BIN" ipc agent-event --adapter=claude "$1"; }
hook SessionStart
hook PermissionRequest ',"tool_name":"Bash","tool_input":{"command":"npm test"}'
printf 'Do you want to proceed?\n❯ 1. Yes\n  2. No\nEsc to cancel\n'
read -r _
"#;

fn transcript(turns: usize) -> String {
    let line =
        |role: &str, content: Value| json!({"type": role, "message": {"content": [content]}});
    let turn = |number| {
        let reply = format!(
            "Step **{number}** is done.\n\n{}",
            "- It changed `src/cart.rs` a little.\n".repeat(8)
        );
        let lines = [
            line("user", json!({"text": format!("Do step {number}")})),
            line("assistant", json!({"name": "Bash", "input": {"command": "cargo test"}})),
            line(
                "user",
                json!({"type": "tool_result", "content": format!("test {number} ... ok\n").repeat(40)}),
            ),
            line("assistant", json!({"text": reply})),
        ];
        String::from_iter(lines.map(|line| format!("{line}\n")))
    };
    (1..=turns).map(turn).collect()
}

struct Times {
    bytes: f64,
    inbox: f64,
    list: f64,
    conversation: f64,
}

impl Bench {
    fn time_page(&self, terminals: usize, turns: usize) -> Result<Times> {
        let pool = Ttypool::start(&self.ttypool)?;
        let agent = pool.home().join("claude");
        fs::write(&agent, AGENT)?;
        fs::set_permissions(&agent, fs::Permissions::from_mode(0o755))?;
        fs::write(pool.home().join("agent.jsonl"), transcript(turns))?;
        output(pool.command(&["new", "--name", "agent", "--"]).arg(agent))?;
        (1..terminals).try_for_each(|_| pool.run(&["new", "--", "cat"]).map(drop))?;
        pool.run(&["config", "set", "remote.listen", "127.0.0.1:0"])?;
        pool.run(&["daemon", "restart"])?;
        let mut node = cleared(Path::new("node"), pool.home());
        node.env("TTYPOOL_HOME", pool.home()).env("TTYPOOL", &self.ttypool);
        let times =
            output(node.arg(root().join("xtask/src/bench/phone.mjs")).arg(turns.to_string()))?;
        let [bytes, inbox, list, conversation] = serde_json::from_str(&times)?;
        Ok(Times { bytes, inbox, list, conversation })
    }

    pub(super) fn phone(&self) -> Result<()> {
        let (small, large) = (self.time_page(50, 100)?, self.time_page(500, 1000)?);
        let (size, inbox) = (small.bytes / 1e3, small.inbox);
        println!(
            "\n| On a slow phone | Result | With a tenth as many | Ratio | Target |\n|---|---|---|---|---|"
        );
        println!(
            "| the page, compressed | {size:.0} KB | | | {} |",
            verdict("150 KB", size < 150.0)
        );
        println!(
            "| a usable inbox, cold | {inbox:.0} ms | | | {} |",
            verdict("1,500 ms", inbox < 1500.0)
        );
        for (what, many, few) in [
            ("a list of 500 terminals, cold", large.list, small.list),
            ("a conversation of 1,000 turns", large.conversation, small.conversation),
        ] {
            let ratio = many / few;
            println!(
                "| {what} | {many:.0} ms | {few:.0} ms | {ratio:.2} | {} |",
                verdict("1.5", ratio < 1.5)
            );
        }
        Ok(())
    }
}
