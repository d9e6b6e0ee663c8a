//! An approval is refused a prompt, granted, denied and interrupted. Then the model asks a question.

use std::time::Duration;

use serde_json::Value;
use ttypool_mock_model::Step;

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::{AGENT, NO, YES};

pub fn run(live: &Live) -> Result<()> {
    let exists = |file: &str| live.sandbox.project.join(file).exists();
    live.check("approval");
    live.open(&[])?;
    let asked = ask_to_make(live, "approved.txt", Duration::ZERO)?;

    live.check("prompt at a dialog");
    let refused = live.send("yes, 1, go ahead")?.exits(3)?;
    ensure!(refused["prompt"]["delivery"] == "not-sent", "the prompt is {}", refused["prompt"]);
    let standing = live.ttypool(&["session", "read", AGENT])?.exits(3)?["question"].take();
    ensure!(standing == asked["question"], "{} has become {standing}", asked["question"]);
    ensure!(!exists("approved.txt"), "the prompt approved the command");

    live.check("approve");
    live.answer(&asked, YES)?;
    live.session("wait", &[AGENT])?.completes_with("That is settled.")?;
    ensure!(exists("approved.txt"), "the command did not run");

    live.check("deny");
    let asked = ask_to_make(live, "denied.txt", Duration::ZERO)?;
    live.answer(&asked, NO)?;
    // Some agents end the turn at a refusal, and the others tell the model.
    match live.session("wait", &[AGENT])? {
        told if told.code == 0 => told.completes_with("That is settled.")?,
        ended => drop(ended.ends(9, "interrupted")?),
    }

    live.check("prompt after a denial");
    live.converse("carry on")?;
    ensure!(!exists("denied.txt"), "the denied command ran");
    live.expect_prompts_from(0, &["make approved.txt", "make denied.txt", "carry on"])?;

    live.check("interrupt at a dialog");
    ask_to_make(live, "never.txt", Duration::from_secs(120))?;
    live.ttypool(&["session", "interrupt", AGENT])?.ends(0, "interrupted")?;
    live.converse("go on again")?;
    ensure!(!exists("never.txt"), "the interrupted command ran");

    live.check("the model's question");
    match live.agent {
        "pi" => live.skip("it has no tool for one"),
        "codex" => live.skip("it waits for an answer only in plan mode"),
        _ => choose_a_colour(live)?,
    }
    Ok(())
}

fn choose_a_colour(live: &Live) -> Result<()> {
    live.model.on("ask me", [Step::ask("Which colour?", &["Red", "Blue"]), Step::reply("Noted.")]);
    let asked = live.send("ask me")?.exits(3)?;
    let answered = live.answer(&asked, &["Blue"])?;
    // Some show the answers for review.
    if !answered["question"].is_null() {
        live.answer(&answered, &["Submit"])?;
    }
    live.session("wait", &[AGENT])?.completes_with("Noted.")?;
    let told = live.model.record().tool_results.pop().unwrap_or_default();
    // Hermes repeats the options before the answer.
    let told = told.rsplit("user_response").next().unwrap_or_default();
    ensure!(told.contains("Blue") && !told.contains("Red"), "the model was told {told:?}");
    Ok(())
}

/// The model takes `thinking` to reply to the command's result.
fn ask_to_make(live: &Live, file: &str, thinking: Duration) -> Result<Value> {
    let prompt = format!("make {file}");
    let command = live.needing_approval(&format!("touch {file}"));
    live.model
        .on(&prompt, [Step::shell(&command), Step::reply("That is settled.").after(thinking)]);
    live.send(&prompt)?.exits(3)?;
    // OpenCode may draw its dialog before the command that is in it.
    live.until("the question names the command", || {
        let question = live.session("wait", &[AGENT])?.exits(3)?["question"].take();
        let is_named = question["text"].to_string().contains(&format!("touch {file}"));
        Ok(is_named && question["options"][0].is_object())
    })?;
    let asked = live.session("wait", &[AGENT])?.exits(3)?;
    ensure!(asked["question"]["kind"] == "approval", "the question is {}", asked["question"]);
    Ok(asked)
}
