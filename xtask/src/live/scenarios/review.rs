//! An agent makes three turns of edits, which the person reads, comments on and partly undoes.

use std::fs;

use ttypool_mock_model::Step;

use crate::live::handle::Live;
use crate::live::session::{AGENT, YES};
use crate::{Result, output};

const COMMENT: &str = "Spell this one out";
const TYPED: &str = "Carry on";
const NOTE: &str = "an undo of earlier work";
const WORDS: [(usize, &str); 3] = [(1, "one"), (10, "ten"), (20, "twenty")];

pub fn run(live: &Live) -> Result<()> {
    let shell = |script: &str| output(live.sandbox.command("sh").args(["-ec", script]));
    shell(
        "seq 20 > list; git add -A; git -c user.name=Pat -c user.email=pat@example.org commit -qm Begin",
    )?;
    live.open(&[])?;

    live.check("three turns");
    for (line, word) in WORDS {
        let prompt = format!("Write {word}");
        live.model
            .on(&prompt, [Step::shell(format!("sed -i {line}c{word} list")), Step::reply(word)]);
        let mut ended = live.send(&prompt)?;
        if word == "ten" {
            live.kill_daemon()?;
        }
        while ended.code == 3 {
            live.answer(&ended.json, YES)?;
            ended = live.session("wait", &[AGENT])?;
        }
        ended.completes_with(word)?;
    }

    live.check("each turn's patch");
    let turns = live.succeed(&["session", "turns", AGENT])?;
    for (index, (line, word)) in WORDS.into_iter().enumerate() {
        let turn = &turns["items"][index];
        ensure!(
            turn["prompt"] == format!("Write {word}") && turn["reply"] == word,
            "the turns are {turns}"
        );
        let diff = live.succeed(&["session", "diff", AGENT, "--turn", &(index + 1).to_string()])?;
        let changes = diff["text"]
            .as_str()
            .unwrap_or_default()
            .lines()
            .filter(|own| own.starts_with(['-', '+']));
        let changes = Vec::from_iter(changes).join(" ");
        ensure!(
            changes == format!("--- a/list +++ b/list -{line} +{word}"),
            "a patch has {changes:?}"
        );
    }

    live.check("an undo");
    shell("sed -i 15cmine list")?;
    live.succeed(&["session", "undo", AGENT, "--turn", "2"])?;
    let list = fs::read_to_string(live.sandbox.project.join("list"))?;
    let words: Vec<_> = list.lines().filter(|line| line.starts_with(char::is_alphabetic)).collect();
    ensure!(words == ["one", "mine", "twenty"], "the file is {list:?}");

    live.check("a comment");
    live.succeed(&["review", "add", AGENT, "list:2", COMMENT])?;
    live.model.on(COMMENT, [Step::reply("Noted.")]);
    live.ttypool(&["review", "send", AGENT, "--wait", "--timeout=40"])?.completes_with("Noted.")?;
    let prompts = live.model.record().prompts;
    let with = |text: &str| prompts.iter().filter(|prompt| prompt.contains(text)).count();
    ensure!((with(COMMENT), with(NOTE)) == (1, 1), "the model got {prompts:#?}");

    live.check("an undo before a prompt that is typed");
    if live.agent == "codex" && !live.is_set_up.get() {
        live.skip("the note needs its hooks");
        return Ok(());
    }
    live.succeed(&["session", "undo", AGENT, "--turn", "1"])?;
    live.succeed(&["terminal", "send", AGENT, TYPED])?;
    live.wait_for_line(AGENT, TYPED)?;
    // Codex takes an Enter that follows quick typing for part of a paste.
    std::thread::sleep(std::time::Duration::from_millis(500));
    live.succeed(&["terminal", "send", AGENT, "--key", "Enter"])?;
    live.until_model_has(TYPED)?;
    let notes = live.model.record().last_prompt_request.matches(NOTE).count();
    ensure!(notes == 2, "the conversation has {notes} notes of an undo");
    Ok(())
}
