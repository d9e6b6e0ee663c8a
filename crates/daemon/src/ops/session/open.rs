//! `session open`, `templates` and `list`.

use ttypool_delivery::{NewPrompt, Start, typing};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::ops::{Create, ListSessions, ListTemplates, Listed, OpenSession, Templates};
use ttypool_protocol::session::{PromptState, Session, Template, Verdict};
use ttypool_protocol::{Code, Error, Result};

use super::within;
use crate::ops::{Call, Perform};
use crate::record::Record;
use crate::{Pool, uninterrupted};

/// The user's own come first, and hide any other of the same name.
async fn templates(pool: &Pool) -> Result<Vec<Template>> {
    let mut all = pool.config().await?.templates;
    let template = |name: &str, command: &[String], description: &str| Template {
        name: name.to_owned(),
        command: command.to_vec(),
        description: description.to_owned(),
    };
    let agents = pool.agents.all().map(|a| template(&a.name, &a.command, &a.description));
    for bundled in agents.chain([template("shell", &[], "Your shell")]) {
        if all.iter().all(|own| own.name != bundled.name) {
            all.push(bundled);
        }
    }
    Ok(all)
}

async fn template_named(pool: &Pool, name: &str) -> Result<Template> {
    let all = templates(pool).await?;
    let agent = pool.agents.named(name).map(|agent| agent.name.as_str());
    let named = |name: &str| all.iter().find(|template| template.name.eq_ignore_ascii_case(name));
    named(name.trim()).or_else(|| named(agent?)).cloned().ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|template| template.name.as_str()).collect();
        Error::usage(format!("there is no template {name:?}"))
            .hint(format!("the templates are {}", names.join(", ")))
    })
}

impl Perform for OpenSession {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(mut self, call: Call<Self>) -> Result<Session> {
        if let Some(name) = &self.worktree {
            if let Some(template) = &self.template {
                template_named(&call.pool, template).await?;
            }
            self.cwd = call.worktree_for(&self, name).await?;
        }
        let Self { cwd, template, mut command, name, replace, tags, cols, rows, origin, .. } = self;
        let prompt = self.prompt.map(|text| typing::check_prompt(&text, false)).transpose()?;
        if let Some(template) = template {
            let mut program = template_named(&call.pool, &template).await?.command;
            if program.is_empty() && !command.is_empty() {
                program = crate::environment::default_command(&call.pool.config().await?, &origin);
            }
            command.splice(..0, program);
        }
        let is_agent = call.pool.agents.is_started_by(&command);
        if command.iter().take(2).eq(["ttypool", "agent"]) {
            // The built-in agent is the caller's own binary, which need not be on PATH.
            let binary = crate::environment::cli_bin(&origin);
            command[0] = binary.as_os_str().to_string_lossy().into_owned();
        }
        let create =
            Create { command, name, replace, cwd, tags, cols, rows, origin, endpoint: None };
        let created = uninterrupted(create.perform(call.for_part())).await?;
        let handle = call.session(&created.pinned_target()).await?;
        let Some(text) = prompt else {
            return handle
                .report(within(self.timeout_ms, handle.settle(is_agent, &call.caller)).await?)
                .await;
        };
        let (key, author) = (call.request_id.clone(), call.caller.clone());
        let start = Some(if is_agent { Start::Agent } else { Start::Program });
        let new = NewPrompt {
            key: key.clone(),
            has_own_key: false,
            author,
            text,
            is_command: false,
            start,
        };
        match handle.send(new, false, self.timeout_ms).await {
            // Its screen says why it ended so soon.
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

impl Perform for ListTemplates {
    async fn perform(self, call: Call<Self>) -> Result<Templates> {
        Ok(Templates { items: templates(&call.pool).await? })
    }
}

impl Perform for ListSessions {
    async fn perform(self, call: Call<Self>) -> Result<Listed> {
        let item = |record: &Record| {
            (record.tracker().is_session || record.tracker().agent().is_some())
                .then(|| record.item())
        };
        let items = call.pool.registry.visible().iter().filter_map(|t| t.read(item)).collect();
        Ok(Listed { items, unreachable: Vec::new() })
    }
}
