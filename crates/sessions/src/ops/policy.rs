//! `policy test`, `policy log`, and "always, for this project".

use std::sync::Arc;

use ttypool_config::typed;
use ttypool_policy::Request;
use ttypool_pool::{Call, Perform, blocking};
use ttypool_protocol::agent::{AgentRequest, RequestFormat};
use ttypool_protocol::ops::{AllowAlways, Answer, ListApprovals, Many, TestPolicy};
use ttypool_protocol::policy::{Approval, Decision, Ruling};
use ttypool_protocol::session::Session;
use ttypool_protocol::{Code, Error, Result};

use crate::approvals::{asker, checked_rules};
use crate::{Sessions, approval_log};

const DEFAULT_LIMIT: usize = 100;

impl Perform<Sessions> for TestPolicy {
    async fn perform(self, _: &Arc<Sessions>, call: Call<Self>) -> Result<Ruling> {
        let rules = checked_rules(&call.pool).await?;
        let agent = self.agent.unwrap_or_default();
        let agent = call.pool.agents().named(&agent).map_or(agent, |known| known.name.clone());
        let reported = AgentRequest {
            tool: Some(self.tool),
            details: Vec::new(),
            form: Vec::new(),
            paths: Vec::from_iter(self.path),
            format: if self.command.is_some() {
                RequestFormat::Command
            } else {
                RequestFormat::Text
            },
            text: self.command.unwrap_or_default(),
        };
        let request =
            Request::of(&reported).ok_or_else(|| Error::usage("a request needs a tool"))?;
        blocking(move || {
            let cwd = std::env::home_dir().unwrap_or_default().join(typed::expand_home(&self.cwd));
            Ok(ttypool_policy::decide(&rules, &asker(call.pool.places(), &agent, &cwd)?, &request))
        })
        .await
    }
}

impl Perform<Sessions> for ListApprovals {
    async fn perform(self, _: &Arc<Sessions>, call: Call<Self>) -> Result<Many<Approval>> {
        blocking(move || {
            let may_see = |line: &approval_log::Line| {
                let terminal = call.pool.registry().by_uid(&line.terminal);
                call.caller.is_person
                    || (!line.was_held
                        && terminal.is_none_or(|own| own.admit(&call.caller).is_ok()))
            };
            let path = call.pool.places().approvals();
            let lines = approval_log::read(&path, self.limit.unwrap_or(DEFAULT_LIMIT), may_see)
                .map_err(|error| Error::failed(format_args!("read {}", path.display()), error))?;
            Ok(Many {
                items: lines.into_iter().map(|line| line.approval).collect(),
                warnings: Vec::new(),
            })
        })
        .await
    }
}

impl Perform<Sessions> for AllowAlways {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        if !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the person can add a rule")
                .hint("answer this one request, or ask them"));
        }
        let refuse = |why: &str| {
            Error::new(Code::Conflict, format!("no rule can allow this: {why}"))
                .hint("answer it with one of its options")
        };
        handle.until_question_is_drawn().await;
        let standing = handle.standing_approval().await;
        let Some(standing) =
            standing.filter(|own| self.question.as_ref().is_none_or(|id| *id == own.question.id))
        else {
            let message = format!("{} is not asking for that approval", handle.terminal.target());
            return Err(
                Error::new(Code::Conflict, message).hint("`ttypool inbox` shows what it asks")
            );
        };
        let _ = call.items.send(standing.question.id.clone()).await;
        let request = standing
            .request()
            .ok_or_else(|| refuse("the agent has not reported one whole request"))?;
        let answer = standing
            .answer(Decision::Allow)
            .ok_or_else(|| refuse("its dialog has no plain yes"))?;
        let (rules, pool) = (checked_rules(&call.pool).await?, Arc::clone(&call.pool));
        let new = blocking(move || {
            ttypool_policy::rules_to_allow(&rules, &standing.asker(pool.places())?, &request)
                .map_err(|why| refuse(&why))
        })
        .await?;
        // The answer comes first, or the new rule would give it in the person's place.
        let session = Answer { target: self.target, ..answer }
            .perform(sessions, call.with_items(call.items.clone()))
            .await?;
        let path = call.pool.places().config.clone();
        blocking(move || ttypool_config::policy::add(&path, &new)).await.map_err(|error| {
            Error {
                message: format!("the request is approved, but no rule was added: {error}"),
                ..error
            }
        })?;
        // Other sessions may be waiting with the same request.
        call.pool.config().await.map(|_| session)
    }
}
