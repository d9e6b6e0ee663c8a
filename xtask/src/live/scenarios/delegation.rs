//! Claude Code opens three sessions and collects their replies: with the commands of the
//! `ttypool-session` skill, and again over MCP.

use serde_json::{Value, json};
use ttypool_mock_model::{Step, Turn};

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::AGENT;

const REPOSITORIES: [&str; 3] = ["shop", "blog", "docs"];

pub fn run(live: &Live) -> Result<()> {
    live.set_up()?;
    for repository in REPOSITORIES {
        std::fs::create_dir(live.sandbox.project.join(repository))?;
    }
    live.open(&["--", "--allowedTools", "Skill,Bash(ttypool:*),mcp__ttypool"])?;

    live.check("through the skill");
    let open = |repository: &str, name: &str, task: &str| {
        Step::shell(format!(
            "ttypool session open ./{repository} --template claude-code --name {name} \
             --prompt '{task}' --timeout 100s --json"
        ))
    };
    let wait = |names: &[String]| {
        Step::shell(format!("ttypool session wait {} --timeout 100s --json", names.join(" ")))
    };
    let load = Step::call("Skill", json!({"skill": "ttypool-session"}));
    delegate(live, "skill", Some(load), open, wait)?;
    let loaded = &live.model.record().tool_results[0];
    ensure!(loaded == "Launching skill: ttypool-session", "the skill did not load: {loaded}");

    live.check("through MCP");
    let open = |repository: &str, name: &str, task: &str| {
        let cwd = live.sandbox.project.join(repository);
        let input = json!({"cwd": cwd, "template": "claude-code", "name": name, "prompt": task});
        Step::call("open_session", input)
    };
    let wait = |names: &[String]| Step::call("wait_for_idle", json!({"targets": names}));
    delegate(live, "mcp", None, open, wait)
}

fn delegate(
    live: &Live,
    door: &str,
    first: Option<Step>,
    open: impl Fn(&str, &str, &str) -> Step,
    wait: impl Fn(&[String]) -> Step,
) -> Result<()> {
    let names = REPOSITORIES.map(|repository| format!("{door}-{repository}"));
    let tasks = names.each_ref().map(|name| format!("Review {name}."));
    let replies = names.each_ref().map(|name| format!("All is well in {name}."));
    let mut steps = Vec::from_iter(first);
    for (index, repository) in REPOSITORIES.iter().enumerate() {
        live.model.on(&tasks[index], [Step::reply(&replies[index])]);
        steps.push(open(repository, &names[index], &tasks[index]));
    }
    steps.extend([wait(&names), Step::computed(report)]);

    let (order, before) = (format!("hand out work by {door}"), live.model.record().prompts.len());
    live.model.on(&order, steps);
    let send = ["session", "send", AGENT, &order, "--wait", "--timeout=3m"];
    live.ttypool(&send)?.completes_with(&replies.join("\n"))?;
    live.expect_prompts_from(before, &[&order, &tasks[0], &tasks[1], &tasks[2]])?;
    for name in &names {
        let opener = live.succeed(&["terminal", "show", name])?["item"]["opened_by"].take();
        ensure!(opener == format!("local:{AGENT}"), "{name} was opened by {opener}");
        live.succeed(&["session", "close", name])?;
    }
    Ok(())
}

/// Replies with the replies that the wait gave.
fn report(turn: &Turn) -> Step {
    let waited = turn.tool_results.last().map_or("", String::as_str);
    let Some(Ok(result)) = serde_json::Deserializer::from_str(waited).into_iter::<Value>().next()
    else {
        return Step::reply(format!("The wait gave no JSON: {waited}"));
    };
    let items = result["items"].as_array().into_iter().flatten();
    Step::reply(items.filter_map(|item| item["reply"].as_str()).collect::<Vec<_>>().join("\n"))
}
