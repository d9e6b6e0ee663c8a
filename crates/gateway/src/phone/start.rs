//! Starting work from the page: a session, or an epic.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use ttypool_protocol::ops::{
    CreateEpic, ListEndpoints, ListProjects, ListTemplates, OpenSession, RunEpics, Scope,
};
use ttypool_protocol::session::Delivery;
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{EndpointId, Result};

use super::PhoneServer;
use super::action_log::Done;
use super::actions::{Performer, START_TIMEOUT_MS};
use super::guard::{JsonBody, PairedDevice};
use crate::http::Failure;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum NewWork {
    Session {
        directory: String,
        template: String,
        prompt: Option<String>,
        in_worktree: bool,
    },
    /// With a template, it is run at once.
    Epic {
        directory: String,
        template: Option<String>,
        title: String,
        body: String,
    },
}

pub fn scope(endpoint: &EndpointId, directory: String) -> Scope {
    Scope { project: Some(directory), endpoint: Some(endpoint.clone()), ..Scope::default() }
}

impl NewWork {
    pub fn start(self, machine: EndpointId, performer: &Performer<'_>) -> Result<Done> {
        let (Self::Session { directory, .. } | Self::Epic { directory, .. }) = &self;
        let (cwd, origin) = performer.daemon.starting_point(directory, Some(&machine))?;
        match self {
            Self::Session { template, prompt, in_worktree, .. } => {
                let session = performer.once(OpenSession {
                    cwd,
                    template: Some(template),
                    prompt,
                    worktree: in_worktree.then(String::new),
                    endpoint: Some(machine.clone()).filter(|own| own != LOCAL),
                    timeout_ms: Some(START_TIMEOUT_MS),
                    origin,
                    ..OpenSession::default()
                })?;
                let is_lost =
                    session.prompt.as_ref().is_some_and(|own| own.delivery == Delivery::NotSent);
                let remark = is_lost.then(|| "It has not taken your prompt".to_owned());
                Ok(Done { remark, opened: Some(format!("{machine}:{}", session.uid)) })
            }
            Self::Epic { template, title, body, .. } => {
                let scope = scope(&machine, cwd);
                let epic = CreateEpic {
                    scope: scope.clone(),
                    title,
                    body,
                    after: Vec::new(),
                    check: None,
                    budget_usd: None,
                };
                let id = performer.once(epic)?.item.epic.id.to_string();
                let run = RunEpics {
                    scope,
                    ids: vec![id.clone()],
                    template,
                    arguments: Vec::new(),
                    land: false,
                    tries: Vec::new(),
                };
                // The epic is there by now, so a run that fails is no refusal.
                Ok(match run.template.is_some().then(|| performer.daemon.call(run)) {
                    None => Done::with_remark(&format!("Epic {id} is in the plan")),
                    Some(Ok(run)) => Done::with_remarks(
                        [format!("Epic {id} is being run")].into_iter().chain(run.warnings),
                    ),
                    Some(Err(error)) => Done::with_remark(&format!(
                        "Epic {id} is in the plan, but cannot be run: {}",
                        error.with_next_step()
                    )),
                })
            }
        }
    }
}

#[derive(Deserialize)]
pub struct Machine {
    machine: EndpointId,
}

/// Gives the machines, and the projects and agents of one of them.
pub(super) async fn choices(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(Machine { machine }): JsonBody<Machine>,
) -> Result<Json<Value>, Failure> {
    device.require_whole_pool()?;
    let choices = server.with_daemon(move |daemon| {
        let endpoint = Some(machine);
        let others =
            daemon.call(ListEndpoints {})?.into_iter().map(|own| own.id).filter(|id| id != LOCAL);
        let templates = daemon.call(ListTemplates { endpoint: endpoint.clone() })?.items;
        let templates =
            templates.iter().map(|own| json!({"name": own.name, "description": own.description}));
        let projects =
            daemon.call(ListProjects { endpoint })?.items.into_iter().map(|own| own.path);
        Ok(json!({
            "other_machines": Vec::from_iter(others), "templates": Vec::from_iter(templates),
            "projects": Vec::from_iter(projects),
        }))
    });
    Ok(Json(choices.await?))
}
