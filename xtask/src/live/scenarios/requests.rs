//! With its hooks, an agent's approval has the tool, and the whole command or the path and the diff.

use serde_json::{Value, json};
use ttypool_mock_model::Step;

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::{AGENT, YES};

/// The calls that read the file, where the agent insists on that, and then edit it.
fn edit(agent: &str, path: &str) -> Option<Vec<Step>> {
    let usual = json!({"file_path": path, "old_string": "pear", "new_string": "quince"});
    Some(match agent {
        "opencode" | "kilo" => vec![
            Step::call("read", json!({"filePath": path})),
            Step::call(
                "edit",
                json!({"filePath": path, "oldString": "pear", "newString": "quince"}),
            ),
        ],
        "kimi" => vec![
            Step::call("Read", json!({"path": path})),
            Step::call("Edit", json!({"path": path, "old_string": "pear", "new_string": "quince"})),
        ],
        "pi" => {
            let edits = json!([{"oldText": "pear", "newText": "quince"}]);
            vec![Step::call("edit", json!({"path": path, "edits": edits}))]
        }
        "qwen" => {
            vec![Step::call("read_file", json!({"file_path": path})), Step::call("edit", usual)]
        }
        "grok" => vec![Step::call("search_replace", usual)],
        _ => return None,
    })
}

/// Grants the approval that `steps` lead to, and returns its one request.
fn approve(live: &Live, prompt: &str, mut steps: Vec<Step>) -> Result<Value> {
    steps.push(Step::reply("That is settled."));
    live.model.on(prompt, steps);
    live.send(prompt)?.exits(3)?;
    // The dialog may be drawn before its hook has come.
    live.until("it has reported one request, and shows its options", || {
        let question = live.session("wait", &[AGENT])?.json["question"].take();
        let is_one = question["requests"].as_array().is_some_and(|requests| requests.len() == 1);
        Ok(is_one && question["options"][0].is_object())
    })?;
    let asked = live.session("wait", &[AGENT])?.exits(3)?;
    let request = asked["question"]["requests"][0].clone();
    ensure!(request["tool"].is_string(), "the request names no tool: {request}");
    live.answer(&asked, YES)?;
    live.session("wait", &[AGENT])?.completes_with("That is settled.")?;
    Ok(request)
}

pub fn run(live: &Live) -> Result<()> {
    live.set_up()?;
    live.open(&[])?;

    live.check("a command");
    let command = &live.needing_approval("touch first.txt &&\n  touch 'a second.txt'");
    let request = approve(live, "make two files", vec![Step::shell(command)])?;
    ensure!(request["format"] == "command" && request["text"] == *command, "it is {request}");

    live.check("an edit");
    // Kimi asks only about a file outside its repository.
    let name = if live.agent == "kimi" { "../fruit.txt" } else { "fruit.txt" };
    let file = live.sandbox.project.join(name);
    std::fs::write(&file, "apple\npear\n")?;
    let Some(steps) = edit(live.agent, &file.to_string_lossy()) else {
        live.skip("the scenario has no edit for it");
        return Ok(());
    };
    let request = approve(live, "change the fruit", steps)?;
    let has_line =
        |line| request["text"].as_str().unwrap_or_default().lines().any(|own| own == line);
    let is_diff = request["format"] == "diff" && has_line("-pear") && has_line("+quince");
    ensure!(is_diff && request["paths"].to_string().contains("fruit.txt"), "it is {request}");
    ensure!(std::fs::read_to_string(file)? == "apple\nquince\n", "the edit was not made");
    Ok(())
}
