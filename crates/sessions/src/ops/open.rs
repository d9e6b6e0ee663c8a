//! `session open`, `templates` and `list`.

use std::sync::Arc;

use ttypool_delivery::{Goal, NewPrompt, Start, typing};
use ttypool_pool::{Call, Perform, Pool, Record, uninterrupted};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::ops::{Create, ListSessions, ListTemplates, Listed, OpenSession, Templates};
use ttypool_protocol::session::{PromptState, Session, Template, Verdict};
use ttypool_protocol::{Code, Error, PromptId, Result};

use super::within;
use crate::Sessions;
use crate::report::Expected;

/// Lists the templates. The user's own come first, and hide any other of the same name.
async fn templates(pool: &Pool) -> Result<Vec<Template>> {
    let mut all = pool.config().await?.templates;
    let template = |name: &str, command: &[String], description: &str| Template {
        name: name.to_owned(),
        command: command.to_vec(),
        description: description.to_owned(),
    };
    let agents = pool.agents().all().map(|a| template(&a.name, &a.command, &a.description));
    for bundled in agents.chain([template("shell", &[], "Your shell")]) {
        if all.iter().all(|own| own.name != bundled.name) {
            all.push(bundled);
        }
    }
    Ok(all)
}

async fn template_named(pool: &Pool, name: &str) -> Result<Template> {
    let all = templates(pool).await?;
    let agent = pool.agents().named(name).map(|agent| agent.name.as_str());
    let named = |name: &str| all.iter().find(|template| template.name.eq_ignore_ascii_case(name));
    named(name.trim()).or_else(|| named(agent?)).cloned().ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|template| template.name.as_str()).collect();
        Error::usage(format!("there is no template {name:?}"))
            .hint(format!("the templates are {}", names.join(", ")))
    })
}

impl Sessions {
    /// Refuses a name that is no template's.
    pub async fn require_template(&self, name: &str) -> Result<()> {
        template_named(&self.pool, name).await.map(drop)
    }

    /// Opens a session in the request's `cwd`. The operation's handler is the scheduler's, which
    /// first makes the worktree that the request may name.
    pub async fn open_session(
        &self,
        request: OpenSession,
        call: Call<OpenSession>,
    ) -> Result<Session> {
        let OpenSession {
            cwd, template, mut command, name, replace, tags, cols, rows, origin, ..
        } = request;
        let prompt = request.prompt.map(|text| typing::check_prompt(&text, false)).transpose()?;
        if let Some(template) = template {
            let mut program = template_named(&call.pool, &template).await?.command;
            if program.is_empty() && !command.is_empty() {
                program =
                    ttypool_pool::environment::default_command(&call.pool.config().await?, &origin);
            }
            command.splice(..0, program);
        }
        let is_agent = call.pool.agents().is_started_by(&command);
        if command.iter().take(2).eq(["ttypool", "agent"]) {
            // The built-in agent is the caller's own binary, which need not be on PATH.
            let binary = ttypool_pool::environment::cli_bin(&origin);
            command[0] = binary.as_os_str().to_string_lossy().into_owned();
        }
        let create =
            Create { command, name, replace, cwd, tags, cols, rows, origin, endpoint: None };
        let created = uninterrupted(call.for_part().perform_owned(create)).await?;
        let handle = self.find(&call, &created.pinned_target()).await?;
        let Some(text) = prompt else {
            let expected = if is_agent { Expected::Agent } else { Expected::AnyProgram };
            let settled = handle.settle(expected, &call.caller);
            return handle.report(within(request.timeout_ms, settled).await?).await;
        };
        let key = PromptId::from(call.request_id.clone());
        let author = call.caller.clone();
        let start = Some(if is_agent { Start::Agent } else { Start::Program });
        let new = NewPrompt { start, ..NewPrompt::new(key.clone(), author, text) };
        match handle.send(new, Goal::Taken, request.timeout_ms).await {
            // The program ended before it took the prompt. The caller gets its screen, which says
            // why.
            Err(error)
                if error.code == Code::Conflict && !handle.terminal.read(Record::is_running) =>
            {
                let prompt = Some(PromptState::not_sent(key));
                Ok(Session {
                    outcome: Some(Outcome::Died),
                    prompt,
                    ..handle.report(Verdict::Incomplete).await?
                })
            }
            sent => sent,
        }
    }
}

impl Perform<Sessions> for ListTemplates {
    async fn perform(self, _: &Arc<Sessions>, call: Call<Self>) -> Result<Templates> {
        Ok(Templates { items: templates(&call.pool).await? })
    }
}

impl Perform<Sessions> for ListSessions {
    async fn perform(self, _: &Arc<Sessions>, call: Call<Self>) -> Result<Listed> {
        let item = |record: &Record| {
            (record.tracker().is_session || record.tracker().agent().is_some())
                .then(|| record.item())
        };
        let items = call.pool.registry().visible().iter().filter_map(|t| t.read(item)).collect();
        Ok(Listed { items, unreachable: Vec::new() })
    }
}
