//! The board beside `rg`, and the cost of many epics.

use std::fmt::Write as _;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::peers::{Multiplexer, Ttypool};
use super::{Bench, medians, verdict};
use crate::{Result, output};

const TRANSCRIPTS: usize = 2000;
const TRANSCRIPT_BYTES: usize = 1_000_000;
const ROUNDS: usize = 9;
const EPICS: [usize; 3] = [1000, 10_000, 100_000];

/// Tool calls with outputs of up to 30 KB, and now and then a reply.
fn turns(random: &mut fastrand::Rng, said: impl Fn(&str, &str) -> Value) -> String {
    let mut text = String::new();
    while text.len() < TRANSCRIPT_BYTES {
        let line = format!("    let total = price({}) + tax; // \"checked\"\n", random.u32(..));
        let _ = writeln!(
            text,
            "{}\n{}",
            said("call", "cargo test"),
            said("output", &line.repeat(random.usize(1..600)))
        );
        if random.u8(..8) == 0 {
            let _ = writeln!(
                text,
                "{}\n{}",
                said("assistant", "That part works."),
                said("user", "Go on.")
            );
        }
    }
    text + &format!("{}\n", said("assistant", "All is done."))
}

fn write(path: &Path, text: String) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, text)?)
}

fn claude_session(home: &Path, id: &str, cwd: &str, random: &mut fastrand::Rng) -> Result<()> {
    let said = |role: &str, text: &str| {
        let (kind, part) = match role {
            "call" => (
                "assistant",
                json!({"type": "tool_use", "name": "Bash", "input": {"command": text}}),
            ),
            "output" => ("user", json!({"type": "tool_result", "content": text})),
            _ => (role, json!({"type": "text", "text": text})),
        };
        json!({"type": kind, "message": {"role": kind, "content": [part]}, "cwd": cwd, "sessionId": id, "gitBranch": "main"})
    };
    let head = format!(
        "{}\n{}\n",
        json!({"type": "ai-title", "aiTitle": "Shop work"}),
        said("user", "Fix the cart.")
    );
    write(
        &home.join(format!(".claude/projects/{}/{id}.jsonl", cwd.replace('/', "-"))),
        head + &turns(random, said),
    )?;
    for task in 1..=if random.u8(..5) == 0 { 4 } else { 0 } {
        let text = json!({"id": task, "subject": "Add a form", "status": "pending"}).to_string();
        write(&home.join(format!(".claude/tasks/{id}/{task}.json")), text)?;
    }
    Ok(())
}

fn codex_session(home: &Path, id: &str, cwd: &str, random: &mut fastrand::Rng) -> Result<()> {
    let said = |role: &str, text: &str| {
        let item = |kind| json!({"type": "item_completed", "item": {"type": kind, "content": [{"text": text}]}});
        let payload = match role {
            "user" => item("UserMessage"),
            "assistant" => item("AgentMessage"),
            _ => json!({"type": role, role: text}),
        };
        json!({"type": "event_msg", "payload": payload})
    };
    let instructions = "You are a coding agent. ".repeat(600);
    let meta = json!({"type": "session_meta", "payload": {"id": id, "cwd": cwd, "source": "cli", "base_instructions": {"text": instructions}}});
    let head = format!("{meta}\n{}\n", said("user", "Fix the cart."));
    let path = format!(
        ".codex/sessions/2026/{:02}/{:02}/rollout-{id}.jsonl",
        random.u8(10..13),
        random.u8(1..29)
    );
    write(&home.join(path), head + &turns(random, said))
}

fn furnish(home: &Path) -> Result<()> {
    fs::create_dir_all(home.join(".codex"))?;
    let (db, mut random) = (
        rusqlite::Connection::open(home.join(".codex/state_5.sqlite"))?,
        fastrand::Rng::with_seed(1),
    );
    db.execute_batch(
        "PRAGMA journal_mode = WAL; CREATE TABLE threads (id, cwd, title, updated_at); BEGIN",
    )?;
    for number in 0..TRANSCRIPTS {
        let (id, cwd) =
            (format!("{:032x}", random.u128(..)), format!("/home/pat/project-{}", number / 100));
        if number % 2 == 0 {
            claude_session(home, &id, &cwd, &mut random)?;
        } else {
            codex_session(home, &id, &cwd, &mut random)?;
            db.execute(
                "INSERT INTO threads VALUES (?, ?, 'Fix the cart.', unixepoch())",
                (id, cwd),
            )?;
        }
    }
    db.execute_batch("COMMIT")?;
    // Otherwise the kernel would write them out in the middle of a round.
    output(&mut Command::new("sync")).map(drop)
}

impl Bench {
    pub(super) fn planning(&self) -> Result<()> {
        self.board()?;
        self.epics()
    }

    fn board(&self) -> Result<()> {
        let version = output(Command::new("rg").arg("--version"))
            .map_err(|_| "this part needs ripgrep's rg on PATH")?;
        let (home, pool) = (tempfile::tempdir()?, Ttypool::start(&self.ttypool)?);
        furnish(home.path())?;
        let board = || output(pool.command(&["board", "--all", "--json"]).env("HOME", home.path()));
        let cards: Value = serde_json::from_str(&board()?)?;
        let is_whole = |card: &&Value| card["summary"] == "All is done." && card["title"] != "";
        if cards["items"].as_array().into_iter().flatten().filter(is_whole).count() != TRANSCRIPTS {
            return Err("the board lacks cards".into());
        }
        let search = |_| match Command::new("rg")
            .args(["--no-config", "-uu", "-c", "nowhere_to_be_found"])
            .arg(home.path())
            .output()?
            .status
            .code()
        {
            Some(1) => Ok(()),
            other => Err(format!("rg exited with {other:?}").into()),
        };
        let (open, stop) = (|_| board().map(drop), |_| pool.run(&["daemon", "stop"]).map(drop));
        let [rg, _, first, again] = medians(ROUNDS, [&search, &stop, &open, &open])?;
        let name = version.lines().next().unwrap_or_default();
        println!(
            "\n| Board of {TRANSCRIPTS} transcripts, 2 GB | ttypool | {name} | Time over rg's | Target |\n|---|---|---|---|---|"
        );
        for (name, ours, limit) in
            [("first, with the daemon's start", first, 1.0), ("again", again, 0.1)]
        {
            let target = verdict(&limit.to_string(), ours <= limit * rg);
            println!(
                "| {name} | {:.1} ms | {:.1} ms | {:.3} | {target} |",
                ours * 1000.0,
                rg * 1000.0,
                ours / rg
            );
        }
        Ok(())
    }

    fn epics(&self) -> Result<()> {
        let mut rows =
            [("epic list", Vec::new()), ("epic create", Vec::new()), ("epic assign", Vec::new())];
        for count in EPICS {
            let (project, pool) = (tempfile::tempdir()?, Ttypool::start(&self.ttypool)?);
            let epic = |n: usize| {
                let after = Vec::from_iter(n.checked_sub(1).map(|n| format!("e{n}")));
                format!(
                    "{}\n",
                    json!({"id": format!("e{n}"), "title": "Add a page", "body": "Keep it small.", "after": after})
                )
            };
            write(&project.path().join(".ttypool/epics.jsonl"), (0..count).map(epic).collect())?;
            let run =
                |words: &[&str]| output(pool.command(words).current_dir(project.path())).map(drop);
            let last = format!("e{}", count - 1);
            let times = medians(
                ROUNDS,
                [
                    &|_| run(&["epic", "list", "--json"]),
                    &|_| run(&["epic", "create", "More", "--after", &last]),
                    &|round| run(&["epic", "assign", "e0", &format!("session-{round}")]),
                ],
            )?;
            rows.iter_mut().zip(times).for_each(|((_, own), time)| own.push(time * 1000.0));
        }
        println!(
            "\n| Epics | 1,000 | 10,000 | 100,000 | Worst step | Target |\n|---|---|---|---|---|---|"
        );
        for (name, times) in rows {
            let worst = times.windows(2).map(|pair| pair[1] / pair[0]).fold(0.0, f64::max);
            let cells: Vec<_> = times.iter().map(|time| format!("{time:.1} ms")).collect();
            println!(
                "| {name} | {} | {worst:.1} | {} |",
                cells.join(" | "),
                verdict("about 10, up to 12", worst <= 12.0)
            );
        }
        Ok(())
    }
}
