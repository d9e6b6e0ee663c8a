//! The tools. Each gives text for the model, or an error that says what it can do instead.

mod bash;
mod dialogue;
mod editing;
mod files;
pub mod mcp;
mod pool;
pub mod reads;
mod search;
mod specs;
mod subagent;
mod web;

use serde::de::DeserializeOwned;
use serde_json::Value;
use ttypool_config::agent::Mode;
use ttypool_gateway::spellings::coerce;

use crate::conversation::Call;
use crate::engine::{Shared, Worker};
use crate::model::ToolSpec;
use crate::text;

pub type Output = Result<String, String>;

const MAX_TITLE_CHARS: usize = 160;
/// The first of these that a call has says what it is about.
const SUBJECTS: [&str; 9] = [
    "command",
    "file_path",
    "pattern",
    "url",
    "skill",
    "description",
    "prompt",
    "target",
    "targets",
];

/// `plan` and `explore` get no tool that could write: no shell, no terminal and no MCP server.
pub async fn offered(shared: &Shared, mode: Mode, is_subagent: bool) -> Vec<ToolSpec> {
    let mut tools = specs::reading();
    if !is_subagent {
        tools.extend(specs::conversing());
    }
    if mode == Mode::GeneralPurpose {
        tools.extend(specs::writing());
        tools.extend((!is_subagent).then(specs::subagent));
        tools.extend(pool::specs());
        tools.extend(shared.servers.get_or_init(|| mcp::Servers::start(shared)).await.specs());
    }
    tools
}

pub fn title(Call { name, input, .. }: &Call) -> String {
    let words = |value: &Value| match value {
        Value::Array(words) => words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let subject = SUBJECTS.iter().find_map(|key| input.get(key)).map(words).unwrap_or_default();
    text::headline(&format!("{name} {subject}"), MAX_TITLE_CHARS)
}

pub async fn run(worker: &Worker<'_>, call: &Call) -> Output {
    let name = if call.name == "Task" { "Agent" } else { &call.name };
    let Some(spec) = worker.tools.iter().find(|tool| tool.name == name) else {
        let names: Vec<_> = worker.tools.iter().map(|tool| tool.name.as_str()).collect();
        return Err(format!("You have no tool {name}. Yours are: {}.", names.join(", ")));
    };
    let Value::Object(given) = call.input.clone() else {
        let given = text::headline(&call.input.to_string(), MAX_TITLE_CHARS);
        return Err(format!(
            "The arguments are not one whole JSON object: {given}. Call {name} again."
        ));
    };
    // Smaller models quote their numbers and lists, and send null for what they leave out.
    let typed = given.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| {
        let schema = &spec.schema["properties"][key];
        (key.clone(), if value.is_string() { coerce(value.clone(), schema) } else { value.clone() })
    });
    let input = Value::Object(typed.collect());
    match name {
        "FileRead" => files::read(worker, parse(input)?).await,
        "FileWrite" => editing::write(worker, parse(input)?).await,
        "Edit" => editing::edit(worker, parse(input)?).await,
        "Glob" => search::glob(worker, parse(input)?).await,
        "Grep" => search::grep(worker, parse(input)?).await,
        "Bash" => bash::run(worker, parse(input)?).await,
        "WebFetch" => web::fetch(worker, parse(input)?).await,
        "Skill" => dialogue::load_skill(worker, parse(input)?),
        "TodoWrite" => Ok(dialogue::write_todos(worker, parse(input)?)),
        "AskUserQuestion" => dialogue::ask(worker, parse(input)?).await,
        "Agent" => Box::pin(subagent::run(worker, parse(input)?)).await,
        _ if name.starts_with(mcp::PREFIX) => mcp::call(worker, name, given).await,
        _ => pool::call(worker, name, given).await,
    }
}

fn parse<Input: DeserializeOwned>(input: Value) -> Result<Input, String> {
    serde_path_to_error::deserialize(input)
        .map_err(|error| format!("The arguments are wrong: {error}."))
}

/// Runs `work` off the runtime's thread. It should stop once its token is cancelled.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce(&tokio_util::sync::CancellationToken) -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let token = tokio_util::sync::CancellationToken::new();
    let _cancels_when_dropped = token.clone().drop_guard();
    let done = tokio::task::spawn_blocking(move || work(&token)).await;
    done.map_err(|error| format!("The tool failed: {error}."))?
}
