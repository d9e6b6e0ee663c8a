//! A first prompt, awkward texts, a queued prompt, and a reply that is far longer than the screen.

use std::time::Duration;

use ttypool_mock_model::Step;

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::AGENT;

const FIRST: &str = "greet me, \"café\" & all";
const AWKWARD: [&str; 4] = [
    "many lines\n\n  an indented one\n日本語, ünï and 🙂\n- a dash, $(no) `shell`\n/not a command\nthe end",
    "ask @name about a path that ends in \\",
    // An agent may offer to complete these: with a file in the project, and with a skill.
    "hand it to @name",
    "the variable is $skill",
];
const REPLY_LINES: usize = 300;

pub fn run(live: &Live) -> Result<()> {
    live.check("first prompt");
    // It has the letters of `name` apart, and those of `made` together.
    std::fs::write(live.sandbox.project.join("notes-are-made.txt"), "")?;
    live.model.on(FIRST, [Step::reply("Greetings from the mock.")]);
    live.open(&["--prompt", FIRST])?;
    live.session("wait", &[AGENT])?.completes_with("Greetings from the mock.")?;
    live.expect_prompts_from(0, &[FIRST])?;

    live.check("exact text");
    AWKWARD.iter().try_for_each(|text| live.converse(text))?;
    live.converse(&rows(60))?;

    live.check("a mention that is part of a file's name");
    let before = live.model.record().prompts.len();
    let sent = if live.agent == "gemini" { r"ask \@made now" } else { "ask @made now" };
    live.model.on(sent, [Step::reply("Asked.")]);
    live.send("ask @made now")?.completes_with("Asked.")?;
    live.expect_prompts_from(before, &[sent])?;

    live.check("25 KB prompt");
    match live.agent {
        "copilot" => live.skip("it gives the model a file with the text"),
        _ => live.converse(&rows(1000))?,
    }

    if live.agent == "claude" {
        live.check("a large image");
        send_large_image(live)?;
    }

    live.check("prompt in a turn");
    let before = live.model.record().prompts.len();
    live.model.on("take your time", [Step::reply("At last.").after(Duration::from_secs(1))]);
    live.session("send", &[AGENT, "take your time", "--id=slow"])?.exits(0)?;
    live.model.on("wait in line", [Step::reply("Your turn.")]);
    live.send("wait in line")?.completes_with("Your turn.")?;
    live.session("wait", &[AGENT, "--id=slow"])?.completes_with("At last.")?;
    live.expect_prompts_from(before, &["take your time", "wait in line"])?;

    live.check("long reply");
    let lines: Vec<_> = (1..=REPLY_LINES).map(|number| format!("Line {number} of many")).collect();
    live.model.on("write at length", [Step::reply(lines.join("\n"))]);
    live.send("write at length")?.completes_with(&lines.join("\n"))?;

    live.check("history");
    // Hermes reports a reply before it has printed it.
    if live.agent == "hermes" {
        live.wait_for_line(AGENT, &lines[REPLY_LINES - 1])?;
    }
    is_in_history(live, &lines)?;

    live.check("history after exit");
    live.succeed(&["session", "close", AGENT])?;
    is_in_history(live, &lines)
}

/// Claude Code goes on taking keys while it reads an image, so an early Enter leaves that out.
fn send_large_image(live: &Live) -> Result<()> {
    let mut image = std::fs::read(crate::root().join("crates/gateway/page/icon-512.png"))?;
    image.resize(16 << 20, 0);
    let path = live.sandbox.project.join("photo.png");
    std::fs::write(&path, image)?;
    let before = live.model.record().prompts.len();
    live.model.on("see this", [Step::reply("Seen.")]);
    live.send(&format!("see this\n{}", path.display()))?.completes_with("Seen.")?;
    live.expect_prompts_from(before, &["see this\n[Image #1]"])
}

fn rows(count: usize) -> String {
    let rows: Vec<_> = (1..=count).map(|number| format!("row {number} of a tall prompt")).collect();
    rows.join("\n")
}

fn is_in_history(live: &Live, lines: &[String]) -> Result<()> {
    let read = live.succeed(&["session", "read", AGENT, "--tail", "--lines=5000"])?;
    let found = live.succeed(&["history", "search", AGENT, "Line [0-9]+ of many", "-m", "5000"])?;
    for (source, text) in [("read --tail", &read["screen"]), ("history search", &found["items"])] {
        let text = text.to_string();
        let missing: Vec<_> = lines.iter().filter(|line| !text.contains(*line)).collect();
        ensure!(missing.is_empty(), "{source} lacks {} lines, from {}", missing.len(), missing[0]);
    }
    Ok(())
}
