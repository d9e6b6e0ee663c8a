//! The state machine: a claim for each session of each source, and which of them wins.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Agent, Artifact, Evidence, Progress, Question, Source, Status};
use ttypool_protocol::journal::{Entry, Fact};

use crate::agent_event::{AgentEvent, HOOK_SOURCE};
use crate::osc7501;
use crate::report::{Change, Report};

/// How long a turn that may be over still counts as running.
const STOP_GRACE: SignedDuration = SignedDuration::from_secs(2);
const MAX_CLAIMS: usize = 64;

/// It is stored with its terminal's record, so a field added later needs a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracker {
    /// Oldest first.
    claims: Vec<Claim>,
    /// The terminal's own program, whose end comes as a journal entry.
    program_pid: Option<u32>,
    foreground_pid: Option<u32>,
    agent: Option<Agent>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Claim {
    source: Source,
    name: Option<String>,
    session_id: Option<String>,
    is_subagent: bool,
    pid: Option<u32>,
    status: Status,
    since: Timestamp,
    reason: String,
    idle_at: Option<Timestamp>,
    text: Option<String>,
    question: Option<Question>,
    progress: Option<Progress>,
    artifact: Option<Artifact>,
}

impl Tracker {
    pub fn agent(&self) -> Option<&Agent> {
        self.agent.as_ref()
    }

    /// When to call [`Tracker::advance`].
    pub fn deadline(&self) -> Option<Timestamp> {
        self.claims.iter().filter_map(|claim| claim.idle_at).min()
    }

    /// The processes whose end calls for [`Tracker::process_ended`].
    pub fn watched_pids(&self) -> Vec<u32> {
        let pids = self.claims.iter().filter_map(|claim| claim.pid);
        let mut pids: Vec<_> = pids.filter(|pid| Some(*pid) != self.program_pid).collect();
        pids.sort_unstable();
        pids.dedup();
        pids
    }

    pub fn advance(&mut self, now: Timestamp) {
        while let Some(due) = self.deadline().filter(|due| *due <= now) {
            for claim in self.claims.iter_mut().filter(|claim| claim.idle_at == Some(due)) {
                claim.enter(Status::Idle, due);
            }
            self.judge(due);
        }
    }

    pub fn observe(&mut self, Entry { seq, at, fact, .. }: &Entry) {
        self.advance(*at);
        let report = match fact {
            Fact::Hook { source, payload, .. } if source == HOOK_SOURCE => {
                AgentEvent::parse(payload).ok().map(AgentEvent::into_report)
            }
            Fact::Osc { code, body } if code == "7501" => osc7501::parse(body, self.foreground_pid),
            Fact::Started { pid, .. } => {
                *self = Self { program_pid: Some(*pid), ..Self::default() };
                return;
            }
            Fact::Foreground(foreground) => {
                self.foreground_pid = Some(foreground.pid);
                return;
            }
            // A terminal that has ended keeps its last status, unless that was a turn's middle.
            Fact::Exit { .. } | Fact::Lost => {
                self.claims.iter_mut().for_each(|claim| claim.die("the terminal ended", *at));
                return self.judge(*at);
            }
            _ => None,
        };
        if let Some(report) = report {
            self.take(report, *seq, *at);
            self.judge(*at);
        }
    }

    /// An agent that leaves between turns is forgotten.
    pub fn process_ended(&mut self, pid: u32, at: Timestamp) {
        self.advance(at);
        self.claims.retain_mut(|claim| {
            let is_its_own = claim.pid == Some(pid);
            if is_its_own {
                claim.die(&format!("process {pid} ended"), at);
            }
            !is_its_own || claim.status == Status::UnresolvedStop
        });
        self.judge(at);
    }

    pub fn evidence(&self) -> Vec<Evidence> {
        let winner = self.winner();
        let evidence = |(index, claim): (usize, &Claim)| Evidence {
            source: claim.source,
            name: claim.name.clone(),
            session_id: claim.session_id.clone(),
            is_subagent: claim.is_subagent,
            status: claim.status,
            since: claim.since,
            reason: claim.reason.clone(),
            won: winner == Some(index),
        };
        self.claims.iter().enumerate().map(evidence).collect()
    }

    fn take(&mut self, report: Report, seq: u64, at: Timestamp) {
        let existing = self.claims.iter().rposition(|claim| claim.is_subject_of(&report));
        match report.change {
            Change::EndAll => return self.claims.retain(|claim| claim.source != report.source),
            Change::End => return existing.into_iter().for_each(|i| drop(self.claims.remove(i))),
            _ => {}
        }
        let is_news_of_life = report.change != Change::None;
        let index = existing.unwrap_or_else(|| self.open_claim(&report, at));
        self.claims[index].take(report, seq, at);
        // Otherwise an old death would hide whatever runs in the terminal next.
        if is_news_of_life && !self.claims[index].is_subagent {
            self.claims.retain(|claim| claim.status != Status::UnresolvedStop);
        }
    }

    fn open_claim(&mut self, report: &Report, at: Timestamp) -> usize {
        if self.claims.len() == MAX_CLAIMS {
            let weight =
                |index: &usize| (!self.claims[*index].is_subagent, self.claims[*index].status);
            self.claims.remove((0..MAX_CLAIMS).min_by_key(weight).unwrap_or(0));
        }
        self.claims.push(Claim {
            source: report.source,
            name: None,
            session_id: None,
            is_subagent: false,
            pid: None,
            status: Status::Unknown,
            since: at,
            reason: report.reason.clone(),
            idle_at: None,
            text: None,
            question: None,
            progress: None,
            artifact: None,
        });
        self.claims.len() - 1
    }

    /// The claim that most needs the person. So no subagent's stop ends its parent's turn, and
    /// the terminal is idle only when nothing in it says otherwise.
    fn winner(&self) -> Option<usize> {
        let has_root = self.claims.iter().any(|claim| !claim.is_subagent);
        // A subagent's death is its parent's to deal with.
        let has_vote = |claim: &Claim| {
            !(has_root && claim.is_subagent && claim.status == Status::UnresolvedStop)
        };
        let rank = |claim: &Claim| {
            let urgency = Reverse(claim.question.as_ref().map(|question| question.kind));
            (claim.status, urgency, !claim.is_subagent, claim.since)
        };
        let voters = self.claims.iter().enumerate().filter(|(_, claim)| has_vote(claim));
        voters.max_by_key(|(_, claim)| rank(claim)).map(|(index, _)| index)
    }

    fn judge(&mut self, at: Timestamp) {
        let earlier = self.agent.take();
        let Some(winner) = self.winner().map(|index| &self.claims[index]) else { return };
        // The terminal's own agent is its oldest: a nested one does not take its place.
        let roots = || self.claims.iter().filter(|claim| !claim.is_subagent);
        let name = roots().chain([winner]).find_map(|claim| claim.name.clone());
        let unchanged = earlier.filter(|earlier| earlier.status == winner.status);
        self.agent = Some(Agent {
            name: name.unwrap_or_else(|| "agent".to_owned()),
            status: winner.status,
            text: winner.text.clone(),
            session_id: roots().find_map(|claim| claim.session_id.clone()),
            since: unchanged.map_or(at, |earlier| earlier.since),
            progress: roots().find_map(|claim| claim.progress),
            artifact: roots().chain([winner]).find_map(|claim| claim.artifact.clone()),
            question: winner.question.clone(),
        });
    }
}

impl Claim {
    /// A report with no session id is about the agent's own session.
    fn is_subject_of(&self, report: &Report) -> bool {
        let may_be_named = report.name.is_none() || self.name.is_none() || report.name == self.name;
        // A session may get its id only after it has started.
        let is_nameless_self = self.session_id.is_none() && !report.is_subagent && may_be_named;
        self.source == report.source
            && match &report.session_id {
                Some(id) => self.session_id.as_ref() == Some(id) || is_nameless_self,
                None if report.source == Source::Osc7501 => !self.is_subagent,
                None => self.is_subagent == report.is_subagent && may_be_named,
            }
    }

    fn take(&mut self, report: Report, seq: u64, at: Timestamp) {
        let Report { source, change, text, progress, .. } = report;
        self.name = report.name.or(self.name.take());
        self.session_id = report.session_id.or(self.session_id.take());
        self.is_subagent |= report.is_subagent;
        self.pid = report.pid.or(self.pid);
        if change == Change::Start {
            (self.progress, self.artifact) = (None, None);
        }
        // Each OSC 7501 report is whole, while an event says only what has changed.
        self.progress = progress.or(self.progress.filter(|_| source == Source::AgentEvent));
        self.artifact = report.artifact.or(self.artifact.take());
        if change == Change::None {
            self.text = text.or(self.text.take());
            return;
        }
        (self.reason, self.text) = (report.reason, text);
        match change {
            Change::Start => self.enter(Status::Starting, at),
            Change::Run => self.enter(Status::Running, at),
            Change::MayBeIdle if self.status != Status::Idle => {
                self.enter(Status::Running, at);
                self.idle_at = at.checked_add(STOP_GRACE).ok();
            }
            Change::Ask(kind, text) => {
                let standing = self.question.take().filter(|q| q.kind == kind && q.text == text);
                self.enter(Status::NeedsInput, at);
                let new = || Question { id: format!("q{seq}"), kind, text, options: Vec::new() };
                self.question = Some(standing.unwrap_or_else(new));
            }
            _ => self.enter(Status::Idle, at),
        }
    }

    fn enter(&mut self, status: Status, at: Timestamp) {
        if std::mem::replace(&mut self.status, status) != status {
            self.since = at;
        }
        (self.question, self.idle_at) = (None, None);
    }

    fn die(&mut self, how: &str, at: Timestamp) {
        self.pid = None;
        if matches!(self.status, Status::Running | Status::NeedsInput) {
            self.reason = format!("{how} after {}", self.reason);
            self.enter(Status::UnresolvedStop, at);
        }
    }
}
