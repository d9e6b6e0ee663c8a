//! Turns that do not complete: interrupted, killed and refused by the provider. After the kill,
//! the agent is resumed.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use ttypool_mock_model::{Step, Turn};

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::AGENT;

const FIRST: &str = "remember the word quince";
const LONGER_THAN_ANY_WAIT: Duration = Duration::from_secs(120);

/// Arguments that a resume must keep, and those for `session open` that give the first prompt.
/// Where it can be, that is an argument of the agent's own, which a resume must drop.
fn arguments(agent: &str) -> (&'static [&'static str], &'static [&'static str]) {
    match agent {
        "claude" => (&["--model", "opus"], &["--", FIRST]),
        "codex" => (&["--sandbox", "read-only"], &["--", FIRST]),
        "gemini" => (&["--approval-mode", "auto_edit"], &["--", "-i", FIRST]),
        "qwen" => (&["--approval-mode", "auto-edit"], &["--", "-i", FIRST]),
        "grok" => (&["--model", "mock"], &["--", FIRST]),
        "vibe" => (&["--agent", "ask"], &["--", FIRST]),
        "cline" => (&["--model", "mock-1"], &["--prompt", FIRST, "--"]),
        "hermes" => (&["--model", "mock-1"], &["--prompt", FIRST, "--"]),
        "opencode" | "kilo" => (&["--model", "mock/mock-1"], &["--", "--prompt", FIRST]),
        "pi" | "omp" => (&["--model", "mock/mock-1"], &["--", FIRST]),
        "copilot" => (&["--model", "mock-1"], &["--", "-i", FIRST]),
        _ => (&["--model", "mock"], &["--prompt", FIRST, "--"]),
    }
}

pub fn run(live: &Live) -> Result<()> {
    live.check("prompt as an argument");
    let (kept, first_prompt) = arguments(live.agent);
    live.model.on(FIRST, [Step::reply("It is noted.")]);
    live.open(&[first_prompt, kept].concat())?;
    live.wait_for_line(AGENT, "It is noted")?;

    live.check("interrupt in a reply");
    tell_a_story(live, "tell a story", "Once")?;
    interrupt(live)?;
    live.converse("first clean prompt")?;

    live.check("interrupt before a reply");
    live.model.on("think it over", [Step::reply("Too late.").after(LONGER_THAN_ANY_WAIT)]);
    live.begin("think it over")?;
    interrupt(live)?;
    live.converse("second clean prompt")?;

    live.check("kill");
    tell_a_story(live, "tell another", "Twice")?;
    kill_process_group(pid(live)?, Signal::KILL)?;
    live.session("wait", &[AGENT])?.ends(9, "died")?;

    live.check("resume");
    resume(live, kept)?;

    live.check("401");
    live.model.on("use a bad key", [Step::fail(401)]);
    live.send("use a bad key")?.ends(9, "failed")?;

    live.check("prompt after a 401");
    if live.agent == "vibe" {
        live.skip("it sends nothing more until its key is changed");
        return Ok(());
    }
    live.converse("third clean prompt")
}

/// Returns once the reply, which repeats `word` for a long time, has begun to show.
fn tell_a_story(live: &Live, prompt: &str, word: &str) -> Result<()> {
    let story = format!("{word} more.\n\n").repeat(600);
    live.model.on(prompt, [Step::reply_slowly(story, LONGER_THAN_ANY_WAIT)]);
    live.begin(prompt)?;
    live.wait_for_line(AGENT, word)
}

fn interrupt(live: &Live) -> Result<()> {
    live.ttypool(&["session", "interrupt", AGENT])?.ends(0, "interrupted")?;
    live.session("wait", &[AGENT])?.ends(9, "interrupted").map(drop)
}

fn pid(live: &Live) -> Result<Pid> {
    let pid = live.succeed(&["terminal", "show", AGENT])?["item"]["pid"].as_i64();
    pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)).ok_or("the agent has no pid".into())
}

fn resume(live: &Live, kept: &[&str]) -> Result<()> {
    let before = live.model.record().prompts.len();
    let resume = ["session", "resume", AGENT, "--timeout=40"];
    match live.ttypool_in(live.sandbox.root.path(), &resume)? {
        // It takes a session that it did not close for one that is in use.
        asked if asked.code == 3 && live.agent == "copilot" => {
            live.answer(&asked.json, &["Resume anyway"])?
        }
        resumed => resumed.exits(0)?,
    };

    let recall = |turn: &Turn| Step::reply(format!("You began with: {}", turn.first_prompt));
    live.model.on("what came first", [Step::computed(recall)]);
    live.send("what came first")?.completes_with(&format!("You began with: {FIRST}"))?;
    live.expect_prompts_from(before, &["what came first"])?;

    let cwd = std::fs::read_link(format!("/proc/{}/cwd", pid(live)?.as_raw_nonzero()))?;
    ensure!(cwd == live.sandbox.project, "it runs in {}", cwd.display());
    let command = live.succeed(&["terminal", "show", AGENT])?["item"]["command"].take();
    let words: Vec<String> = serde_json::from_value(command)?;
    ensure!(words.windows(kept.len()).any(|some| some == kept), "{words:?} lacks {kept:?}");
    Ok(())
}
