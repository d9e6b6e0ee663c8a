//! The person's rules allow, deny and leave open an agent's commands. Then its usage is read.

use std::fs;
use std::io::Write;

use ttypool_mock_model::Step;

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::AGENT;

const RULES: &str = "
[[policy]]
command = 'touch allowed*'
decision = 'allow'

[[policy]]
command = 'touch denied*'
decision = 'deny'
";

pub fn run(live: &Live) -> Result<()> {
    let config = live.sandbox.root.path().join("pool/config.toml");
    fs::File::options().append(true).open(config)?.write_all(RULES.as_bytes())?;
    // Codex reports its requests only through its hooks.
    if live.agent == "codex" {
        live.set_up()?;
    }
    live.open(&[])?;
    let exists = |file: &str| live.sandbox.project.join(file).exists();
    let run = |prompt: &str, command: &str| {
        live.model.on(prompt, [Step::shell(command), Step::reply("That is settled.")]);
        live.send(prompt)
    };

    live.check("allow");
    run("first", "touch allowed")?.completes_with("That is settled.")?;
    ensure!(exists("allowed"), "the allowed command did not run");

    live.check("deny");
    let ended = run("second", "touch allowed2; touch denied")?;
    ensure!(ended.code != 3 && !exists("allowed2"), "it was not denied: {}", ended.json);

    live.check("ask");
    run("third", "touch allowed3 && mkdir other")?.exits(3)?;
    ensure!(!exists("allowed3"), "it did not wait for an answer");
    live.ttypool(&["session", "interrupt", AGENT])?;
    let log = live.succeed(&["policy", "log"])?["items"].take();
    ensure!(log.to_string().matches(r#""by":"policy""#).count() == 2, "the log is {log}");

    live.check("usage");
    let usage = live.succeed(&["usage", "--by", "session"])?;
    let row = &usage["items"][0];
    let is_read =
        row["session"]["target"] == "local:agent" && row["output_tokens"].as_u64() > Some(0);
    ensure!(is_read && usage["warnings"][0].is_null(), "the usage is {usage}");
    Ok(())
}
