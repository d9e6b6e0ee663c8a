//! The `Agent` tool, which gives a task to a subagent, here or in a session of the pool.

use serde::Deserialize;
use serde_json::{Map, json};
use ttypool_config::agent::Mode;

use super::context::{SubagentTask, ToolContext};
use super::{Output, bash, pool};
use crate::confinement::Access;
use crate::conversation::new_id;
use crate::hooks;
use crate::project::Project;
use crate::prompt::check_prompt;

#[derive(Deserialize)]
pub struct AgentArguments {
    #[serde(alias = "task")]
    prompt: String,
    #[serde(alias = "subagent_type")]
    agent_type: Option<String>,
    #[serde(default)]
    cwd: String,
    model: Option<String>,
    isolation: Option<Isolation>,
    #[serde(default)]
    run_in_background: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Isolation {
    Worktree,
}

pub async fn run(parent: &ToolContext<'_>, input: AgentArguments) -> Output {
    let AgentArguments { prompt, agent_type, cwd, model, isolation, run_in_background } = input;
    let mode = agent_type.as_deref().map_or(Ok(Mode::GeneralPurpose), Mode::parse)?;
    check_prompt(&prompt).map_err(|error| error.message)?;
    let model = model.filter(|name| !name.is_empty()).unwrap_or_else(|| parent.model.to_owned());
    let directory = parent.approver.readable(&cwd).await?;
    if !directory.is_dir() {
        return Err(format!("{cwd} is no directory."));
    }
    // One that cannot write would only leave an empty branch in the user's repository.
    let (project, note) = match isolation.filter(|_| mode == Mode::GeneralPurpose) {
        Some(Isolation::Worktree) => make_worktree(parent, &directory.to_string_lossy()).await?,
        // The subagent keeps its parent's root, so that choosing a directory allows nothing more.
        None => (Project { directory, root: parent.project.root.clone() }, String::new()),
    };
    if run_in_background {
        let mut command = vec!["--agent", mode.name(), "--model", &model];
        let config = parent.config_file.to_string_lossy();
        if parent.config_file.exists() {
            command.extend(["--config", &config]);
        }
        if !parent.approver.asks_approval {
            command.push("-I");
        }
        let input = Map::from_iter([
            ("template".to_owned(), json!(hooks::NAME)),
            ("cwd".to_owned(), json!(project.directory.to_string_lossy())),
            ("command".to_owned(), json!(command)),
            ("prompt".to_owned(), json!(prompt)),
        ]);
        return Ok(pool::call(parent, "open_session", input).await? + &note);
    }
    match parent.subagents.run_subagent(SubagentTask { prompt, mode, model, project }).await {
        Ok(reply) => Ok(reply + &note),
        Err(error) => Err(format!("The subagent failed: {error}.{note}")),
    }
}

/// Makes a git worktree on a new branch. Returns it, and a note that tells the parent where it is.
async fn make_worktree(
    parent: &ToolContext<'_>,
    repository: &str,
) -> Result<(Project, String), String> {
    let id = &new_id()[..8];
    let branch = format!("agent/{id}");
    let path = parent.places.agent_worktrees().join(id);
    let path = path.to_string_lossy();
    let words = ["git", "-C", repository, "worktree", "add", "-b", &branch, &path];
    let command = shlex::try_join(words).map_err(|error| error.to_string())?;
    bash::run(parent, bash::BashArguments { command, timeout_ms: None, access: Access::Full })
        .await?;
    let note = format!("\n\nIts work is in the worktree {path}, on the branch {branch}.");
    Ok((Project::at(parent.project.resolve(&path)?), note))
}
