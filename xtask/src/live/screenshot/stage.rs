//! A pool in the middle of a day's work. The agents are real, and the model is scripted.

use std::time::Duration;

use serde_json::json;
use ttypool_mock_model::Step;
use ttypool_mock_model::TodoStatus::{Completed, InProgress, Pending};

use crate::Result;
use crate::live::handle::Live;

const FILES: [(&str, &str); 3] = [
    (
        "cart.js",
        "export function total(items) {\n  let sum = 0;\n  for (const item of items) {\n    sum += item.price;\n  }\n  return sum;\n}\n",
    ),
    (
        "cart.test.js",
        "import test from 'node:test';\nimport assert from 'node:assert';\nimport { total } from './cart.js';\n\n\
      test('an empty cart', () => assert.equal(total([]), 0));\n\
      test('total counts quantities', () => assert.equal(total([{ price: 4, quantity: 3 }]), 12));\n",
    ),
    ("package.json", "{ \"type\": \"module\" }\n"),
];
const SERVER: &str = "require('http').createServer((_, r) => r.end()).listen(3000, '127.0.0.1', () => console.log('listening on :3000'))";
const FOR_EVER: Duration = Duration::from_secs(3600);

pub const AGENTS: [&str; 3] = ["claude", "codex", "agent"];

pub fn set(live: &Live) -> Result<()> {
    for (name, text) in FILES {
        std::fs::write(live.sandbox.project.join(name), text)?;
    }
    let task = |name: &str, command: &[&str]| {
        let new = ["new", "--name", name, "--tag=project=shop", "--tag=kind=task", "--"];
        live.succeed(&[&new, command].concat())
    };
    task("server", &["node", "-e", SERVER])?;
    task("tests", &["node", "--test"])?;
    fix_the_total(live)?;
    review(live)?;
    write_the_docs(live)?;
    live.succeed(&["pane", "focus", "server"])?;
    live.succeed(&["pane", "focus", "fix-total", "--tab"])?;
    live.succeed(&["pane", "split", "--terminal=review", "--size=45%", "--no-focus"])?;
    Ok(())
}

fn open(live: &Live, name: &str, template: &str, project: &str, prompt: &str) -> Result<()> {
    let (name, tag) = (format!("--name={name}"), format!("--tag=project={project}"));
    let open = [".", &name, &tag, "--template", template, "--prompt", prompt];
    live.session("open", &open)?.exits(0).map(drop)
}

/// Claude Code, which comes to an approval.
fn fix_the_total(live: &Live) -> Result<()> {
    let (prompt, file) =
        ("The cart's total ignores quantities. Fix it.", live.sandbox.project.join("cart.js"));
    let edit = json!({"file_path": file, "old_string": "item.price", "new_string": "item.price * item.quantity"});
    let plan = Step::todos(&[
        ("Find the total", Completed),
        ("Count the quantities", InProgress),
        ("Run the tests", Pending),
    ]);
    let read = Step::call("Read", json!({"file_path": file}));
    live.model.on(prompt, [read, plan, Step::call("Edit", edit)]);
    open(live, "fix-total", "claude-code", "shop", prompt)?;
    live.session("wait", &["fix-total"])?.exits(3).map(drop)
}

/// Codex, which has finished one turn and is in its second.
fn review(live: &Live) -> Result<()> {
    let (first, second) = ("Review the cart before the release", "Write a test for each");
    let findings = "Three cases have no test:

1. A **quantity** of zero.
\
        2. Prices in cents that do not add up exactly, such as `0.1 + 0.2`.
3. An item with no `price`.";
    live.model.on(first, [Step::reply(findings)]);
    live.model.on(second, [Step::reply("Written.").after(FOR_EVER)]);
    open(live, "review", "codex", "shop", first)?;
    live.session("wait", &["review"])?.exits(0)?;
    live.session("send", &["review", second])?.exits(0).map(drop)
}

/// The built-in agent, twice: one has finished, and one has a question.
fn write_the_docs(live: &Live) -> Result<()> {
    live.model
        .on("Draft the changelog", [Step::reply("## 1.4\n\n- The **total** counts quantities.")]);
    open(live, "changelog", "agent", "website", "Draft the changelog")?;
    live.session("wait", &["changelog"])?.exits(0)?;
    let question = Step::ask("Which currency do the examples use?", &["Euro", "US dollar"]);
    live.model.on("Update the pricing page", [question]);
    open(live, "pricing", "agent", "website", "Update the pricing page")?;
    live.session("wait", &["pricing"])?.exits(3).map(drop)
}
