//! The state machine: a claim for each session of each source, and which of them wins.

mod screen;

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Agent, Evidence, Source, Status};
use ttypool_protocol::journal::{Entry, Fact, Foreground};

use crate::agent_event::{AgentEvent, HOOK_SOURCE};
use crate::claim::Claim;
use crate::osc7501;
use crate::report::{Change, Report};

const MAX_CLAIMS: usize = 64;

/// It is stored with its terminal's record, so a field added later needs a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracker {
    /// Oldest first.
    claims: Vec<Claim>,
    /// The terminal's own program, whose end comes as a journal entry.
    program_pid: Option<u32>,
    foreground: Foreground,
    /// Counts reports, through restarts too, so that no two questions share an id.
    reports: u64,
    /// How many sign-in errors on the screen are from before the latest turn.
    old_sign_in_errors: usize,
    /// What the latest report cleared, if that was a turn under way.
    cleared_in_turn: Option<Claim>,
    agent: Option<Agent>,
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

    pub fn observe(&mut self, Entry { at, fact, .. }: &Entry) {
        self.advance(*at);
        let report = match fact {
            Fact::Hook { source, payload, .. } if source == HOOK_SOURCE => {
                AgentEvent::parse(payload).ok().map(AgentEvent::into_report)
            }
            Fact::Osc { code, body } if code == "7501" => {
                osc7501::parse(body, self.foreground_pid())
            }
            Fact::Started { pid, .. } => {
                *self = Self { program_pid: Some(*pid), reports: self.reports, ..Self::default() };
                return;
            }
            Fact::Foreground(foreground) => {
                self.cleared_in_turn.take_if(|claim| claim.pid != Some(foreground.pid));
                self.foreground = foreground.clone();
                return;
            }
            // A terminal that has ended keeps its last status, unless that was a turn's middle.
            Fact::Exit { .. } | Fact::Lost => {
                // An agent that is told to stop tidies its status away first.
                let was_signalled = !matches!(fact, Fact::Exit { code: ..=128, .. });
                self.claims.extend(self.cleared_in_turn.take().filter(|_| was_signalled));
                self.drop_second_hand();
                self.claims.iter_mut().for_each(|claim| claim.die("the terminal ended", *at));
                return self.judge(*at);
            }
            Fact::Write { keys, .. } if keys.enter => {
                self.enter_pressed(*at);
                return self.judge(*at);
            }
            _ => None,
        };
        if let Some(report) = report {
            self.take(report, *at);
            self.judge(*at);
        }
    }

    fn foreground_pid(&self) -> Option<u32> {
        Some(self.foreground.pid).filter(|pid| *pid != 0)
    }

    /// An agent that leaves between turns is forgotten.
    pub fn process_ended(&mut self, pid: u32, at: Timestamp) {
        self.advance(at);
        if self.claims.iter().any(|claim| claim.source == Source::Screen && claim.pid == Some(pid))
        {
            self.drop_second_hand();
        }
        if self.foreground.pid == pid {
            self.foreground = Foreground::default();
        }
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

    fn take(&mut self, report: Report, at: Timestamp) {
        self.reports += 1;
        let existing = self.claims.iter().rposition(|claim| claim.is_subject_of(&report));
        if report.source != Source::Screen {
            let in_turn =
                |claim: &&Claim| claim.status >= Status::Running && report.change == Change::EndAll;
            self.cleared_in_turn =
                existing.map(|index| &self.claims[index]).filter(in_turn).cloned();
        }
        match report.change {
            Change::EndAll => {
                return self
                    .claims
                    .retain(|claim| ![report.source, Source::Screen].contains(&claim.source));
            }
            Change::End => return existing.into_iter().for_each(|i| drop(self.claims.remove(i))),
            _ => {}
        }
        let is_news_of_life = !matches!(report.change, Change::None | Change::Unknown);
        let index = existing.unwrap_or_else(|| self.open_claim(&report, at));
        self.claims[index].take(report, self.reports, at);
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
        self.claims.push(Claim::new(report, at));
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
            let options = claim.question.as_ref().is_some_and(|q| !q.options.is_empty());
            (claim.status, options, urgency, !claim.is_subagent, claim.since)
        };
        let voters = self.claims.iter().enumerate().filter(|(_, claim)| has_vote(claim));
        voters.max_by_key(|(_, claim)| rank(claim)).map(|(index, _)| index)
    }

    fn judge(&mut self, at: Timestamp) {
        self.drop_unknown_screen();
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
