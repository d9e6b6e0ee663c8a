//! What one source last said of one session.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::QuestionId;
use ttypool_protocol::agent::{Artifact, Progress, Question, QuestionKind, Source, Status};

use crate::report::{Asked, Change, Report};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub source: Source,
    pub name: Option<String>,
    pub session_id: Option<String>,
    pub is_subagent: bool,
    pub pid: Option<u32>,
    pub status: Status,
    pub since: Timestamp,
    /// When the source last spoke.
    #[serde(default)]
    pub heard_at: Timestamp,
    /// Its question was asked outside a turn, so no turn goes on after the answer.
    #[serde(default)]
    pub asks_at_rest: bool,
    pub reason: String,
    pub idle_at: Option<Timestamp>,
    pub text: Option<String>,
    pub question: Option<Question>,
    pub progress: Option<Progress>,
    pub artifact: Option<Artifact>,
}

impl Claim {
    pub fn new(report: &Report, at: Timestamp) -> Self {
        Self {
            source: report.source,
            name: None,
            session_id: None,
            is_subagent: false,
            pid: None,
            status: Status::Unknown,
            since: at,
            heard_at: at,
            asks_at_rest: false,
            reason: report.reason.clone(),
            idle_at: None,
            text: None,
            question: None,
            progress: None,
            artifact: None,
        }
    }

    /// The agent said it in so many words. Any other claim is read from what it shows.
    pub fn is_first_hand(&self) -> bool {
        matches!(self.source, Source::AgentEvent | Source::Osc7501 | Source::Hook)
    }

    pub fn is_live_report(&self) -> bool {
        self.is_first_hand() && self.status != Status::UnresolvedStop
    }

    pub fn is_in_turn(&self) -> bool {
        self.status == Status::Running || (self.status == Status::NeedsInput && !self.asks_at_rest)
    }

    /// A report with no session id is about the agent's own session.
    pub fn is_subject_of(&self, report: &Report) -> bool {
        let may_be_named = report.name.is_none() || self.name.is_none() || report.name == self.name;
        // A session may get its id only after it has started.
        let is_nameless_self = self.session_id.is_none() && !report.is_subagent && may_be_named;
        self.source == report.source
            && match &report.session_id {
                // The tracker lets only one session's hooks through.
                _ if self.source == Source::Hook => self.is_subagent == report.is_subagent,
                Some(id) => self.session_id.as_ref() == Some(id) || is_nameless_self,
                None if report.source != Source::AgentEvent => !self.is_subagent,
                None => self.is_subagent == report.is_subagent && may_be_named,
            }
    }

    /// `question_id` is for the question that the report raises, if that is a new one.
    pub fn take(&mut self, report: Report, question_id: QuestionId, at: Timestamp) {
        let Report { source, change, text, progress, .. } = report;
        self.heard_at = at;
        self.name = report.name.or(self.name.take());
        self.session_id = report.session_id.or(self.session_id.take());
        self.is_subagent |= report.is_subagent;
        self.pid = report.pid.or(self.pid);
        if change == Change::Start {
            (self.progress, self.artifact) = (None, None);
        }
        // Each OSC 7501 report is whole, while an event says only what has changed.
        let keeps_details = matches!(source, Source::AgentEvent | Source::Hook);
        self.progress = progress.or(self.progress.filter(|_| keeps_details));
        self.artifact = report.artifact.or(self.artifact.take());
        if change == Change::None {
            self.text = text.or(self.text.take());
            return;
        }
        (self.reason, self.text) = (report.reason, text);
        match change {
            Change::Start => self.enter(Status::Starting, at),
            Change::Run => self.enter(Status::Running, at),
            Change::Unknown => self.enter(Status::Unknown, at),
            Change::MayBeIdle(grace) if self.status != Status::Idle => {
                let earlier = self.idle_at;
                // An agent that says so was in a turn. A screen that shows so may not have been.
                let was_in_turn = self.source != Source::Screen || self.status == Status::Running;
                self.enter(if was_in_turn { Status::Running } else { Status::Unknown }, at);
                self.idle_at = earlier.or(at.checked_add(grace).ok());
            }
            Change::Ask(Asked { kind, text, options }) => {
                let standing = self
                    .question
                    .take()
                    .filter(|q| (q.kind, &q.text, &q.options) == (kind, &text, &options));
                self.asks_at_rest = kind == QuestionKind::Auth
                    || self.status == Status::Idle
                    || (self.status == Status::NeedsInput && self.asks_at_rest);
                self.enter(Status::NeedsInput, at);
                let new =
                    || Question { id: question_id, kind, text, options, requests: Vec::new() };
                self.question = Some(standing.unwrap_or_else(new));
            }
            _ => self.enter(Status::Idle, at),
        }
    }

    pub fn enter(&mut self, status: Status, at: Timestamp) {
        if std::mem::replace(&mut self.status, status) != status {
            self.since = at;
        }
        (self.question, self.idle_at) = (None, None);
    }

    /// For a change that the source itself has not reported.
    pub fn infer(&mut self, status: Status, why: &str, at: Timestamp) {
        if self.status != status {
            self.enter(status, at);
            (self.reason, self.text) = (why.to_owned(), None);
        }
    }

    pub fn die(&mut self, how: &str, at: Timestamp) {
        self.pid = None;
        // A request to sign in comes when the turn has already failed.
        if self.question.as_ref().is_some_and(|question| question.kind == QuestionKind::Auth) {
            self.enter(Status::Unknown, at);
        }
        if matches!(self.status, Status::Running | Status::NeedsInput) {
            self.reason = format!("{how} after {}", self.reason);
            self.enter(Status::UnresolvedStop, at);
        }
    }
}
