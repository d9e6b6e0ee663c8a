//! The model asks several questions at once, and questions that take several choices.

use serde_json::{Value, json};
use ttypool_mock_model::Step;

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::AGENT;

/// A question's text, its options, and whether it takes several.
type Question = (&'static str, [&'static str; 3], bool);

const TOPPINGS: Question = ("Which toppings?", ["Ham", "Olives", "Basil"], true);
const SHIP: Question = ("Ship it today?", ["Yes", "No", "Tomorrow"], false);
const SAUCES: Question = ("Which sauces?", ["Pesto", "Tomato", "Cream"], true);

/// Calls the agent's own tool for questions.
fn ask(agent: &str, questions: &[Question]) -> Step {
    if agent == "copilot" {
        let field = |(number, (text, labels, multiple)): (usize, &Question)| {
            let one = json!({"type": "string", "title": text, "enum": labels});
            let several = json!({"type": "array", "title": text, "items": {"type": "string", "enum": labels}});
            (format!("field{}", 9 - number), if *multiple { several } else { one })
        };
        let fields = Value::from_iter(questions.iter().enumerate().map(field));
        return Step::call(
            "ask_user",
            json!({"message": "An order", "requestedSchema": {"properties": fields}}),
        );
    }
    let (tool, key) = match agent {
        "codex" => ("request_user_input", "id"),
        "gemini" => ("ask_user", "multiSelect"),
        "kimi" => ("AskUserQuestion", "multi_select"),
        "qwen" => ("ask_user_question", "multiSelect"),
        "grok" => ("ask_user_question", "multi_select"),
        "opencode" | "kilo" => ("question", "multiple"),
        _ => ("AskUserQuestion", "multiSelect"),
    };
    let describe = |(number, (text, labels, multiple)): (usize, &Question)| {
        let options = labels.map(|label| json!({"label": label, "description": "An option"}));
        let mut entry =
            json!({"question": text, "header": format!("Q{number}"), "options": options});
        entry[key] = if key == "id" { json!(format!("q{number}")) } else { json!(multiple) };
        if agent == "gemini" {
            entry["type"] = json!("choice");
        }
        entry
    };
    Step::call(
        tool,
        json!({"questions": Value::from_iter(questions.iter().enumerate().map(describe))}),
    )
}

/// Gives each answer, and checks that the model is told of those options and words and no others.
fn answer(live: &Live, prompt: &str, asked: &[(Question, &str)]) -> Result<()> {
    let questions = Vec::from_iter(asked.iter().map(|(question, _)| *question));
    live.model.on(prompt, [ask(live.agent, &questions), Step::reply("Noted.")]);
    live.send(prompt)?.exits(3)?;
    live.until("it has reported its form", || {
        let form = live.session("wait", &[AGENT])?.json["question"]["requests"][0]["form"].take();
        Ok(form.as_array().is_some_and(|form| form.len() == asked.len()))
    })?;
    let each = asked.iter().flat_map(|(_, answer)| ["--each", answer]);
    live.succeed(&Vec::from_iter(["session", "answer", AGENT].into_iter().chain(each)))?;
    live.session("wait", &[AGENT])?.completes_with("Noted.")?;
    let told =
        live.model.record().tool_results.pop().unwrap_or_default().replace("None of the", "");
    for ((_, labels, _), answer) in asked {
        let words = answer.split_once(':').map_or("", |(_, words)| words);
        let is_right = |label: &&str| told.contains(label) == answer.contains(label);
        ensure!(labels.iter().all(is_right) && told.contains(words), "the model was told {told:?}");
    }
    Ok(())
}

/// Codex waits for an answer only in plan mode.
fn enter_plan_mode(live: &Live) -> Result<()> {
    live.converse("Hello")?;
    live.succeed(&["terminal", "send", AGENT, "--key", "Shift-Tab"])?;
    live.wait_for_line(AGENT, "Plan mode|for Plan")
}

pub fn run(live: &Live) -> Result<()> {
    live.set_up()?;
    live.open(&[])?;
    if live.agent == "codex" {
        enter_plan_mode(live)?;
    }
    live.check("one question");
    answer(live, "Ask once", &[(SHIP, "No")])?;
    answer(live, "Ask for words", &[(SHIP, ":after 5, if it's green")])?;
    if live.agent == "codex" {
        live.check("several questions");
        let one_topping = (TOPPINGS.0, TOPPINGS.1, false);
        return answer(live, "Ask twice", &[(one_topping, ":an egg"), (SHIP, "Tomorrow")]);
    }
    live.check("several choices");
    answer(live, "Ask for many", &[(TOPPINGS, "Ham,Basil")])?;
    live.check("several questions");
    if live.agent == "qwen" {
        answer(
            live,
            "Ask thrice",
            &[(TOPPINGS, "Olives"), (SHIP, "No"), (SAUCES, "Cream:an egg")],
        )?;
        live.check("own words before the last question");
        live.skip("its Enter then passes over the next question");
        return Ok(());
    }
    answer(
        live,
        "Ask thrice",
        &[(TOPPINGS, "Olives:an egg"), (SHIP, ":by noon"), (SAUCES, "Tomato,Cream")],
    )
}
