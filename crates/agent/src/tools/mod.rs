//! The tools that the model can call. Each returns text for the model, or an error that tells the
//! model what it can do instead.

mod bash;
mod bash_start;
mod context;
mod editing;
mod files;
mod in_conversation;
pub mod mcp;
mod pool;
mod process_tree;
pub mod reads;
mod search;
mod specs;
mod subagent;
mod web;

use serde::de::DeserializeOwned;
use serde_json::Value;
use ttypool_config::agent::Mode;
use ttypool_gateway::spellings::coerce;

pub use self::context::{PoolAccess, SubagentRunner, SubagentTask, ToolContext};
use crate::conversation::Call;
use crate::model::ToolSpec;
use crate::text;

pub type Output = Result<String, String>;

const MAX_QUOTED_CHARS: usize = 160;
/// Whether an agent talks to the user, or works for another agent.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Main,
    Subagent,
}

/// Lists the tools that an agent may call. `plan` and `explore` get none that could write: no shell,
/// no terminal and no MCP server. `mcp_servers` is awaited only if its tools are offered.
pub async fn offered(
    mode: Mode,
    role: Role,
    confines: bool,
    mcp_servers: impl Future<Output = &mcp::Servers>,
) -> Vec<ToolSpec> {
    let mut tools = specs::reading();
    if role == Role::Main {
        tools.extend(specs::conversing());
    }
    if mode == Mode::GeneralPurpose {
        tools.extend(specs::writing(confines));
        if role == Role::Main {
            tools.push(specs::subagent());
        }
        tools.extend(pool::specs());
        tools.extend(mcp_servers.await.specs());
    }
    tools
}

/// Runs `call`, if its tool is one of those that were `offered`.
pub async fn run(context: &ToolContext<'_>, offered: &[ToolSpec], call: &Call) -> Output {
    let name = if call.name == "Task" { "Agent" } else { &call.name };
    let Some(spec) = offered.iter().find(|tool| tool.name == name) else {
        let names: Vec<_> = offered.iter().map(|tool| tool.name.as_str()).collect();
        return Err(format!("You have no tool {name}. Yours are: {}.", names.join(", ")));
    };
    let Value::Object(given) = call.input.clone() else {
        let given = text::headline(&call.input.to_string(), MAX_QUOTED_CHARS);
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
        "FileRead" => files::read(context, parse(input)?).await,
        "FileWrite" => editing::write(context, parse(input)?).await,
        "Edit" => editing::edit(context, parse(input)?).await,
        "Glob" => search::glob(context, parse(input)?).await,
        "Grep" => search::grep(context, parse(input)?).await,
        "Bash" => bash::run(context, parse(input)?).await,
        "WebFetch" => web::fetch(context, parse(input)?).await,
        "Skill" => in_conversation::load_skill(context, parse(input)?),
        "TodoWrite" => Ok(in_conversation::write_todos(context, parse(input)?)),
        "AskUserQuestion" => in_conversation::ask(context, parse(input)?).await,
        "Agent" => subagent::run(context, parse(input)?).await,
        _ if name.starts_with(mcp::PREFIX) => {
            mcp::call(context.mcp_servers, &context.approver, name, given).await
        }
        _ => pool::call(context, name, given).await,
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
