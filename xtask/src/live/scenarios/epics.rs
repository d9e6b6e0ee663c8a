//! An agent carries out three epics, while the daemon is killed twice, and then a fourth from its card.

use std::fs;

use serde_json::Value;
use ttypool_mock_model::{Step, TodoStatus, Turn};

use crate::live::handle::Live;
use crate::live::session::YES;
use crate::{Result, output};

const SKILL: &str = "mirrored-pricing";
const HELPER: &str = "mirrored-auditor";

/// Runs `script`, and reports the epic as completed in the file that the prompt names.
fn work(script: &'static str) -> Step {
    Step::computed(move |Turn { prompt, .. }| {
        let after = |start: &str, end| {
            prompt
                .split_once(start)
                .and_then(|(_, rest)| rest.split(end).next())
                .unwrap_or_default()
        };
        let (id, file) = (after("\"epicId\":\"", '"'), after("your turn, write ", '\n'));
        Step::shell(format!(
            r#"{script} && printf '{{"epicId":"{id}","status":"completed"}}' > {file}"#
        ))
    })
}

pub fn run(live: &Live) -> Result<()> {
    let (project, requests) = (&live.sandbox.project, live.sandbox.root.path().join("requests"));
    let shell = |script: &str| output(live.sandbox.command("sh").args(["-ec", script]));
    live.model.log_to(&requests)?;
    let sources =
        [(format!("skills/{SKILL}/SKILL.md"), SKILL), (format!("agents/{HELPER}.md"), HELPER)];
    for (path, name) in sources {
        let path = project.join(".ttypool").join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, format!("---\nname: {name}\ndescription: For the shop\n---\nBe exact.\n"))?;
    }
    live.succeed(&["project", "sync"])?;
    // A daemon that has been killed takes its agents' environment from the login shell.
    shell(
        "export -p > ~/.profile; git config user.name Pat; git config user.email pat@example.org; git add -A; git commit -qm Begin",
    )?;

    live.check("three epics");
    let create = |arguments: &[&str]| -> Result<String> {
        let created = live.succeed(&[&["epic", "create"], arguments].concat())?;
        Ok(created["item"]["id"].as_str().ok_or("it has no id")?.to_owned())
    };
    let cart = create(&["Add a cart"])?;
    let prices =
        create(&["Add prices", "--check", "echo checked >> ~/checks; sleep 2; grep right prices"])?;
    let checkout = create(&[
        "Add checkout",
        "--after",
        &cart,
        "--after",
        &prices,
        "--check",
        "grep right checkout",
    ])?;
    let todos =
        Step::todos(&[("Write it", TodoStatus::Completed), ("Test it", TodoStatus::Pending)]);
    live.model
        .on("Add a cart", [todos, work("echo cart > cart"), Step::reply("The cart is there.")]);
    live.model.on("Add prices", [work("echo wrong > prices")]);
    live.model.on("It is not complete", [work("echo right > prices")]);
    live.model.on("Add checkout", [work("cat cart prices > checkout")]);
    live.succeed(&["epic", "run", "--template", live.agent, "--land"])?;
    live.until_model_has("Add a cart")?;
    live.until_model_has("Add prices")?;
    let claims = |listed: &Value| [0, 1].map(|at| listed["items"][at]["claim_id"].clone());
    let before = claims(&live.succeed(&["epic", "list"])?);
    live.kill_daemon()?;
    approve_until(live, || Ok(project.with_file_name("checks").exists()))?;
    live.kill_daemon()?;
    approve_until(live, || Ok(false))?;

    live.check("each once");
    let (listed, prompts) = (live.succeed(&["epic", "list"])?, live.model.record().prompts);
    ensure!(
        claims(&listed) == before && !before.contains(&Value::Null),
        "the claims were {before:?}: {listed}"
    );
    for (id, turns) in [(&cart, 1), (&prices, 2), (&checkout, 1)] {
        let count = |start: &str| {
            prompts.iter().filter(|prompt| prompt.contains(&format!("{start} epic {id}"))).count()
        };
        ensure!(
            (count("Work on"), count("Go on with")) == (1, turns - 1),
            "{id} had other prompts: {prompts:#?}"
        );
    }
    let sessions = live.succeed(&["terminal", "list", "--tag", "epic"])?;
    ensure!(sessions["items"].as_array().map(Vec::len) == Some(3), "the sessions are {sessions}");
    let made = shell("cat checkout ~/checks")?;
    // The check fails, passes, and runs once more on the merge.
    ensure!(
        made == "cart\nright\nchecked\nchecked\nchecked\n",
        "the work and the checks are {made:?}"
    );

    live.check("the mirrored skill");
    let sent = fs::read_to_string(requests)?;
    ensure!(sent.contains(SKILL), "the model was not told of the skill");
    live.check("the mirrored agent");
    match live.agent {
        "agent" => live.skip("it has no agents of the user's own"),
        _ => ensure!(sent.contains(HELPER), "the model was not told of the agent"),
    }

    live.check("a card from the agent's own store");
    live.succeed(&["terminal", "remove", "--tag", "epic"])?;
    let board = live.succeed(&["board"])?;
    let card = board["items"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|card| card["summary"] == "The cart is there.");
    let card = card
        .filter(|card| card["todos"][0]["text"] == "Write it")
        .ok_or_else(|| format!("the board is {board}"))?;
    let more = create(&["Add a coupon"])?;
    let first_prompt = |turn: &Turn| {
        work(if turn.first_prompt.contains("Add a cart") {
            "echo resumed > coupon"
        } else {
            "echo new > coupon"
        })
    };
    live.model.on("Add a coupon", [Step::computed(first_prompt)]);
    live.succeed(&[
        "epic",
        "assign",
        &more,
        card["id"].as_str().unwrap_or_default(),
        "--auto-resume",
    ])?;
    approve_until(live, || Ok(false))?;
    let coupon = shell("cat .ttypool/worktrees/*cart/coupon")?;
    ensure!(coupon == "resumed\n", "its conversation was {coupon:?}");
    Ok(())
}

/// Plays the person, who is asked about each command, until `is_enough` or all are completed.
fn approve_until(live: &Live, is_enough: impl Fn() -> Result<bool>) -> Result<()> {
    let deadline = std::time::Instant::now() + crate::live::handle::PATIENCE * 4;
    while !is_enough()? {
        let waited = live.ttypool(&["epic", "wait", "--timeout=500ms"])?;
        match waited.code {
            3 | 7 if std::time::Instant::now() < deadline => {}
            _ => return waited.exits(0).map(drop),
        }
        let inbox = live.succeed(&["inbox"])?;
        for asked in inbox["items"].as_array().into_iter().flatten() {
            let labels = asked["question"]["options"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|option| option["label"].as_str());
            let yes =
                labels.into_iter().find(|label| YES.iter().any(|start| label.starts_with(start)));
            if let (Some(target), Some(id), Some(yes)) =
                (asked["target"].as_str(), asked["question"]["id"].as_str(), yes)
            {
                // A question that has changed meanwhile comes up again.
                live.ttypool(&["session", "answer", target, yes, "--question", id])?;
            }
        }
    }
    Ok(())
}
