//! A task goes from the page to its landing, in each browser that has a driver here. The person's
//! part is `xtask/live/phone.mjs`.

use std::path::PathBuf;

use serde_json::json;
use ttypool_mock_model::{Step, TodoStatus};

use crate::live::handle::Live;
use crate::{Result, output};

const DRIVERS: [&str; 3] = ["chromedriver", "geckodriver", "WebKitWebDriver"];

fn find(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|directory| directory.join(program)).find(|own| own.is_file())
}

fn script_model(live: &Live, driver: &str) {
    let todos = [("Write the greeting", TodoStatus::Completed), ("Ask", TodoStatus::Pending)];
    let write = Step::shell(format!("echo hello > {driver}.txt"));
    let first = (live.agent == "claude").then(|| Step::todos(&todos));
    live.model.on(
        &format!("Greet {driver}"),
        first.into_iter().chain([write, Step::reply("I **wrote** it.")]),
    );
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
    let question = json!({"id": "colour", "header": "Colour", "question": "Which colour?", "options": options});
    let ask = match live.agent {
        "codex" => Step::call("request_user_input", json!({"questions": [question]})),
        _ => Step::ask("Which colour?", &["Red", "Blue"]),
    };
    live.model.on(&format!("Ask {driver}"), [ask, Step::reply("Noted the colour.")]);
    let mend = Step::shell(format!("echo HELLO > {driver}.txt"));
    live.model.on(&format!("Louder, {driver}"), [mend, Step::reply("It is louder now.")]);
}

pub fn run(live: &Live) -> Result<()> {
    let shell = |script: &str| output(live.sandbox.command("sh").args(["-ec", script]));
    // The page starts an agent with the environment of a login.
    shell(
        "git config --global user.name Pat; git config --global user.email pat@example.org
        git commit -qm Begin --allow-empty; unset PWD; export -p > ~/.profile",
    )?;
    live.set_up()?;
    live.succeed(&["config", "set", "remote.listen", "127.0.0.1:0"])?;
    live.succeed(&["config", "set", "remote.tls", "false"])?;
    live.succeed(&["daemon", "restart"])?;
    live.succeed(&["project", "add"])?;
    for driver in DRIVERS {
        live.check(driver);
        let Some(program) = find(driver) else {
            live.skip("it is not on PATH");
            continue;
        };
        script_model(live, driver);
        let mut node = live.sandbox.command("node");
        output(node.arg(crate::root().join("xtask/live/phone.mjs")).arg(program).arg(live.agent))?;
        let landed = shell(&format!("git show main:{driver}.txt"))?;
        ensure!(landed == "HELLO\n", "main has {landed:?}");
        let record = live.model.record();
        let prompts = record.prompts.iter().filter(|prompt| prompt.contains(driver)).count();
        ensure!(prompts == 3, "the model got {:?}", record.prompts);
        let answers =
            record.tool_results.iter().filter(|own| own.contains(&format!("teal for {driver}")));
        ensure!(answers.count() == 1, "the model was told {:?}", record.tool_results);
    }
    Ok(())
}
