//! `usage` over large stores, beside ccusage, and a decision of the policy.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::peers::{Multiplexer, Ttypool, cleared};
use super::{Bench, CALLS, medians, verdict};
use crate::{Result, output};

const TRANSCRIPTS: usize = 1000;
/// With this many requests, a transcript has 2 MB.
const REQUESTS: usize = 200;
const RULES: usize = 200;

/// Writes a conversation as Claude Code does: each request has a line for each block of its reply,
/// and most bytes are the output of tools. Each tenth one is a fork, and repeats the one before.
fn write_transcript(home: &Path, number: usize) -> Result<()> {
    let folder = home.join(format!(".claude/projects/-work-{}", number % 20));
    fs::create_dir_all(&folder)?;
    let mut file = BufWriter::new(File::create(folder.join(format!("s{number}.jsonl")))?);
    let (said, printed) =
        ("Let me look. ".repeat(30), "    let total = price * count;\n".repeat(250));
    for request in 0..REQUESTS {
        let origin = number - usize::from(number % 10 == 9 && request < REQUESTS / 2);
        let line = |kind: &str, message: Value| {
            json!({
                "type": kind, "sessionId": format!("s{number}"), "cwd": "/work", "version": "2.1.0",
                "timestamp": format!("2026-03-{:02}T10:00:00.000Z", 1 + origin % 28),
                "requestId": format!("req_{origin}_{request}"), "message": message,
            })
        };
        let usage = json!({"input_tokens": 10 + request, "output_tokens": 100 + origin, "cache_read_input_tokens": 500 * request, "cache_creation_input_tokens": 500});
        for block in [
            json!({"type": "text", "text": said}),
            json!({"type": "tool_use", "name": "Read", "input": {"file_path": "/work/a.rs"}}),
        ] {
            let id = format!("msg_{origin}_{request}");
            let message = json!({"id": id, "role": "assistant", "model": "claude-sonnet-4-5-20250929", "content": [block], "usage": usage});
            writeln!(file, "{}", line("assistant", message))?;
        }
        let result =
            json!({"role": "user", "content": [{"type": "tool_result", "content": printed}]});
        writeln!(file, "{}", line("user", result))?;
    }
    Ok(file.flush()?)
}

impl Bench {
    pub(super) fn usage(&self, ccusage: &Path) -> Result<()> {
        let pool = Ttypool::start(&self.ttypool)?;
        (0..TRANSCRIPTS).try_for_each(|number| write_transcript(pool.home(), number))?;
        let ours = || pool.run(&["usage", "--json"]);
        let theirs = || {
            output(cleared(ccusage, pool.home()).args(["claude", "daily", "--offline", "--json"]))
                .map_err(|error| {
                    format!("{error}; get ccusage from npm, and name it with --ccusage")
                })
        };
        let [total, other]: [Value; 2] =
            [serde_json::from_str(&ours()?)?, serde_json::from_str(&theirs()?)?];
        let fields = [
            ("input_tokens", "inputTokens"),
            ("output_tokens", "outputTokens"),
            ("cache_read_tokens", "cacheReadTokens"),
            ("cache_write_tokens", "cacheCreationTokens"),
        ];
        for (own, its) in fields {
            let (own, its) = (&total["total"][own], &other["totals"][its]);
            ensure!(
                own == its && own.as_u64() > Some(0),
                "ttypool counts {own} tokens, and ccusage {its}"
            );
        }
        let restart = |_| pool.run(&["daemon", "restart"]).map(drop);
        let read = |_| ours().map(drop);
        let [_, first, again, peer] =
            medians(3, [&restart, &read, &read, &|_| Ok(theirs().map(drop)?)])?;
        println!(
            "\n| Usage over 2 GB | ttypool | ccusage | Speed over ccusage's | Target |\n|---|---|---|---|---|"
        );
        for (name, own, least) in [("At first", first, 5.0), ("Again", again, 50.0)] {
            let target = verdict(&least.to_string(), peer / own >= least);
            println!(
                "| {name} | {:.0} ms | {:.0} ms | {:.1} | {target} |",
                own * 1e3,
                peer * 1e3,
                peer / own
            );
        }
        Ok(())
    }

    pub(super) fn policy(&self) -> Result<()> {
        let pool = Ttypool::start(&self.ttypool)?;
        let rule = |number| format!("[[policy]]\ncommand = 'tool{number} *'\ndecision = 'allow'\n");
        fs::write(pool.home().join("config.toml"), String::from_iter((0..RULES).map(rule)))?;
        let line = "tool199 --all | tool198 -v && tool197 'a b'";
        let decide = |_| {
            let said = pool.run(&["policy", "test", "--tool", "Bash", "--command", line])?;
            ensure!(said.contains("allow"), "the policy says {said}");
            Ok(())
        };
        let [time] = medians(CALLS, [&decide])?.map(|own| own * 1e3);
        println!(
            "\n| `policy test`, with {RULES} rules | {time:.1} ms | {} |",
            verdict("20 ms", time < 20.0)
        );
        Ok(())
    }
}
