//! Answering requests for approval by the person's rules, and logging every answer.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::mpsc;
use ttypool_config::Places;
use ttypool_config::policy::Rule;
use ttypool_delivery::{Answered, Answerer};
use ttypool_plan::checkout::Checkout;
use ttypool_plan::projects::Projects;
use ttypool_policy::{Action, Asker, Request, option_for};
use ttypool_pool::{Pool, Record, blocking, log, uninterrupted};
use ttypool_protocol::agent::{AgentRequest, Question, QuestionKind};
use ttypool_protocol::ops::Answer;
use ttypool_protocol::policy::{Approval, Decision};
use ttypool_protocol::terminal::Control;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, QuestionId, RequestId, Result};
use ttypool_status::request::is_request_certain;

use crate::{SessionHandle, approval_log};

const POLICY: &str = "policy";
const MAX_LOGGED_CHARS: usize = 500;

/// A request for approval that stands, with all that its agent has reported of it.
#[derive(Clone)]
pub struct Standing {
    pub question: Question,
    agent: String,
    cwd: String,
}

/// The config's rules. One with a mistyped name would never fit, and let a wider one allow.
pub async fn checked_rules(pool: &Arc<Pool>) -> Result<Vec<Rule>> {
    let (mut rules, pool) = (pool.config().await?.policy, Arc::clone(pool));
    blocking(move || {
        let projects = Projects::read(pool.places())?;
        for rule in rules.iter_mut() {
            let located = |error: Error| Error {
                code: Code::Config,
                message: format!("{}: {error}", rule.place),
                ..error
            };
            if let Some(agent) = &mut rule.agent {
                *agent = pool.agents().require(agent).map_err(located)?.name.clone();
            }
            let is_unknown =
                |name: &&String| !name.starts_with(['/', '~']) && projects.named(name).is_none();
            if let Some(name) = rule.project.as_ref().filter(is_unknown) {
                let error = Error::usage(format!("there is no project {name:?}"));
                return Err(located(error.hint("give a registered name, or a path from / or ~")));
            }
        }
        Ok(rules)
    })
    .await
}

pub fn asker(places: &Places, agent: &str, cwd: &Path) -> Result<Asker> {
    let cwd = cwd
        .canonicalize()
        .map_err(|error| Error::failed(format_args!("find {}", cwd.display()), error))?;
    let (checkout, project) =
        Checkout::around(&cwd).map_or((cwd.clone(), cwd.clone()), |own| (own.root, own.main));
    let registered = Projects::read(places)?.all().find(|own| own.root == project);
    let config = places.config.canonicalize().unwrap_or(places.config.clone());
    Ok(Asker {
        agent: agent.to_owned(),
        cwd,
        checkout,
        project,
        project_name: registered.map(|own| own.name),
        config,
    })
}

fn standing_question(record: &Record) -> Option<&Question> {
    record.tracker().agent()?.question.as_ref().filter(|own| own.kind == QuestionKind::Approval)
}

impl Standing {
    /// The one request that the dialog is surely about.
    pub fn request(&self) -> Option<Request> {
        Request::of(self.question.requests.first().filter(|_| is_request_certain(&self.question))?)
    }

    pub fn asker(&self, places: &Places) -> Result<Asker> {
        asker(places, &self.agent, self.cwd.as_ref())
    }

    /// The answer that carries out `decision`, if the dialog has an option for it.
    pub fn answer(&self, decision: Decision) -> Option<Answer> {
        let option = option_for(decision, &self.question.options)?;
        let question = Some(self.question.id.clone());
        Some(Answer { option: Some(option.index.to_string()), question, ..Answer::default() })
    }

    fn summary(&self) -> String {
        let text = match (self.request().map(|own| own.action), &self.question.requests[..]) {
            (Some(Action::Run(line)), _) => line,
            (Some(Action::Files(paths)), _) => paths.join(", "),
            (_, [AgentRequest { details, text, .. }]) => {
                [&details[..], std::slice::from_ref(text)].concat().join(" ")
            }
            _ => self.question.text.clone().unwrap_or_default(),
        };
        brief(&text, MAX_LOGGED_CHARS)
    }
}

impl SessionHandle {
    pub(crate) async fn standing_approval(&self) -> Option<Standing> {
        let record = self.terminal.record();
        let question = standing_question(&record)?.clone();
        Some(Standing {
            question: Question { requests: self.requests(&record).await, ..question },
            agent: record.tracker().agent()?.name.clone(),
            cwd: record.agent_cwd().to_owned(),
        })
    }

    /// Types an answer and, if it is to a request for approval, logs it.
    pub(crate) async fn answer_and_log(
        &self,
        answer: Answer,
        (author, reason): (&str, Option<String>),
        request_id: &RequestId,
        client: &mpsc::Sender<QuestionId>,
    ) -> Result<Answered> {
        let answerer = Answerer::new(answer.clone(), author, request_id)?;
        let _only_answer = self.locks.answer.lock().await;
        let is_given = self.terminal.read(|record| answerer.is_given(&record.session));
        let standing = self.standing_approval().await.filter(|_| !is_given);
        let record = self.terminal.record();
        let requests = match record.tracker().has_open_form() {
            true => self.requests(&record).await,
            false => Vec::new(),
        };
        let answerer = match &requests[..] {
            [only] => answerer.with_form(&only.form),
            _ => answerer,
        };
        let answered = self.answer(answerer, client).await?;
        if let (Some(standing), Answered::Taken) = (standing, answered) {
            let options = &standing.question.options;
            let chosen =
                answer.option.as_ref().and_then(|own| ttypool_delivery::choose(options, own).ok());
            let label = chosen.map(|index| options[index].label.clone()).or(answer.option);
            self.log_answer(&standing, author.to_owned(), label, reason).await;
        }
        Ok(answered)
    }

    async fn log_answer(
        &self,
        standing: &Standing,
        by: String,
        answer: Option<String>,
        reason: Option<String>,
    ) {
        let approval = Approval {
            at: ttypool_protocol::now(),
            target: self.terminal.target(),
            agent: standing.agent.clone(),
            tool: standing.request().map(|request| request.tool),
            request: standing.summary(),
            answer,
            by,
            reason,
        };
        let (path, uid) = (self.pool.places().approvals(), self.terminal.uid.clone());
        let was_held = self.terminal.read(|record| record.control == Control::User);
        let append = move || {
            approval_log::append(&path, uid, was_held, approval)
                .map_err(|error| Error::failed(format_args!("write {}", path.display()), error))
        };
        blocking(append).await.unwrap_or_else(log);
    }

    /// Applies the rules to each request, and logs those that are answered with keys in the terminal.
    pub(crate) async fn follow_approvals(&self) {
        let look = |record: &Record| {
            let question = standing_question(record)?;
            Some((question.clone(), record.tracker().request_entries(), record.control))
        };
        let mut config = self.pool.config_changes();
        loop {
            let before = self.terminal.until(|record| look(record).is_some()).await;
            let Some(standing) = self.standing_approval().await else { continue };
            self.apply_policy(standing.clone()).await.unwrap_or_else(log);
            let after = tokio::select! {
                biased;
                after = self.terminal.until(|record| look(record) != look(&before)) => after,
                _ = config.changed() => continue,
            };
            let is_typed =
                after.session.keyboard().has_typed_answer_since(before.session.keyboard());
            if let Some(write) = after.last_write.filter(|_| is_typed) {
                self.log_answer(&standing, write.author, None, None).await;
            }
        }
    }

    /// Lets the rules answer the question that stands, so that no caller is told of it in vain.
    pub(crate) async fn until_policy_has_answered(&self) {
        let is_asking = self.terminal.read(|record| standing_question(record).is_some());
        let has_rules =
            is_asking && !self.pool.config().await.unwrap_or_default().policy.is_empty();
        let mut last_id = None;
        while has_rules
            && let Some(standing) = self.standing_approval().await
            && last_id.replace(standing.question.id.clone()).as_ref() != Some(&standing.question.id)
        {
            self.apply_policy(standing).await.unwrap_or_else(log);
            self.until_question_is_drawn().await;
        }
    }

    /// It goes on if its caller leaves, since an answer must not be given and not logged.
    async fn apply_policy(&self, standing: Standing) -> Result<()> {
        let handle = self.clone();
        uninterrupted(async move { handle.answer_by_rules(&standing).await }).await
    }

    async fn answer_by_rules(&self, standing: &Standing) -> Result<()> {
        let Some(request) = standing.request() else { return Ok(()) };
        let rules = checked_rules(&self.pool).await?;
        if rules.is_empty() {
            return Ok(());
        }
        let (pool, own) = (Arc::clone(&self.pool), standing.clone());
        let decide =
            move || Ok(ttypool_policy::decide(&rules, &own.asker(pool.places())?, &request));
        let ruling = blocking(decide).await?;
        let Some(answer) = standing.answer(ruling.decision) else { return Ok(()) };
        let request_id = RequestId::from(format!("{POLICY}-{}", standing.question.id));
        let nobody = mpsc::channel(1).0;
        let answered = tokio::select! {
            biased;
            _ = self.terminal.until(|record| record.control == Control::User) => return Ok(()),
            answered = self.answer_and_log(answer, (POLICY, Some(ruling.reason)), &request_id, &nobody) => answered,
        };
        // Someone else may have been quicker.
        answered
            .map(drop)
            .or_else(|error| if error.code == Code::Conflict { Ok(()) } else { Err(error) })
    }
}
