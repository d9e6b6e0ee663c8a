//! Which claim gives the terminal its status.

use std::cmp::Reverse;

use jiff::Timestamp;
use ttypool_protocol::agent::{Agent, Evidence, Question, Source, Status};

use super::background::Phase;
use super::{Tracker, Turn};
use crate::claim::Claim;

impl Tracker {
    pub fn evidence(&self) -> Vec<Evidence> {
        let winner = self.winner();
        let evidence = |(index, claim): (usize, &Claim)| Evidence {
            source: claim.source,
            name: claim.name.clone(),
            session_id: claim.session_id.clone(),
            is_subagent: claim.is_subagent,
            status: claim.status,
            since: claim.since,
            reason: match self.why_no_vote(claim) {
                Some(why) => format!("{}; no vote, as {why}", claim.reason),
                None => claim.reason.clone(),
            },
            won: winner == Some(index),
        };
        self.claims.iter().enumerate().map(evidence).collect()
    }

    /// Each source's account of what is being asked. One dialog may have several.
    pub fn standing_questions(&self) -> impl Iterator<Item = &Question> {
        let voters = self.claims.iter().filter(|claim| self.why_no_vote(claim).is_none());
        voters.filter_map(|claim| claim.question.as_ref())
    }

    fn why_no_vote(&self, claim: &Claim) -> Option<&'static str> {
        let says = |source| self.root(source).map(|claim| claim.status);
        match (claim.source, claim.status) {
            (_, Status::UnresolvedStop)
                if claim.is_subagent && self.claims.iter().any(|claim| !claim.is_subagent) =>
            {
                Some("a subagent's death is its parent's to deal with")
            }
            (Source::Title | Source::ProgressBar | Source::Notification, _) => {
                says(Source::Osc7501).map(|_| "OSC 7501 knows better")
            }
            // Another hook may answer it, and then no dialog is ever shown.
            (Source::Hook, Status::NeedsInput)
                if says(Source::Osc7501) == Some(Status::Running) =>
            {
                Some("OSC 7501 says that it is not blocked")
            }
            _ if self.is_only_background(claim) => Some("only background work goes on"),
            _ => None,
        }
    }

    /// Whether the claim says "working" only for tasks that no turn waits for. A server in the
    /// background would otherwise keep its agent running for ever.
    pub(super) fn is_only_background(&self, claim: &Claim) -> bool {
        let is_idle = |source| self.root(source).map(|claim| claim.status == Status::Idle);
        let has_tasks = self.claims.iter().any(|c| c.source == Source::Osc7501 && c.is_subagent);
        (claim.source, claim.status) == (Source::Osc7501, Status::Running)
            && has_tasks
            && is_idle(Source::Hook).unwrap_or(self.background.phase == Phase::Left)
            && is_idle(Source::Screen) == Some(true)
    }

    /// The claim that most needs the person. So no subagent's stop ends its parent's turn, and
    /// the terminal is idle only when nothing in it says otherwise.
    fn winner(&self) -> Option<usize> {
        let rank = |claim: &Claim| {
            let urgency = Reverse(claim.question.as_ref().map(|question| question.kind));
            let has_options = claim.question.as_ref().is_some_and(|q| !q.options.is_empty());
            // Options are answered on the screen, so its own list is the one to give.
            let options = has_options.then_some(claim.source == Source::Screen);
            let directness = (!claim.is_subagent, claim.is_first_hand(), claim.text.is_some());
            (claim.status, options, urgency, directness, claim.since)
        };
        let voters = self.claims.iter().enumerate().filter(|(_, c)| self.why_no_vote(c).is_none());
        voters.max_by_key(|(_, claim)| rank(claim)).map(|(index, _)| index)
    }

    pub(super) fn judge(&mut self, at: Timestamp) {
        // What a program that no definition knows shows is read only while it reports.
        if !self.claims.iter().any(Claim::is_live_report) {
            let is_wanted = |claim: &Claim| self.is_session && claim.status == Status::NeedsInput;
            self.claims.retain(|c| c.is_first_hand() || c.name.is_some() || is_wanted(c));
        }
        if self.claims.iter().all(|claim| claim.status == Status::UnresolvedStop) {
            self.screen = self.screen.forgotten();
        }
        let earlier = self.agent.take();
        self.agent = self.winner().map(|index| self.describe(&self.claims[index], earlier, at));
        let was_open = self.turn.is_open;
        self.turn.follow(self.agent.as_ref(), at);
        if was_open && !self.turn.is_open {
            self.requests = Default::default();
            self.expect_hook_for_end(at);
        }
        match self.agent.as_ref().map(|agent| agent.status) {
            None | Some(Status::UnresolvedStop) => self.background = Default::default(),
            _ if !self.turn.is_open && self.background.is_waiting() => {
                self.background.phase = Phase::Left;
            }
            _ => {}
        }
        self.describe_turn();
    }

    /// Fills in what the agent's status says of its turn.
    pub(super) fn describe_turn(&mut self) {
        let is_waiting = self.background.is_waiting() && self.background.holds_turn();
        let Some(agent) = &mut self.agent else { return };
        let own_turn = Some(&self.turn).filter(|turn| !turn.is_of_earlier_agent);
        agent.outcome = own_turn.and_then(Turn::outcome);
        agent.reason = own_turn.and_then(Turn::reason);
        let conversation = self.conversation.as_ref().filter(|own| own.agent == agent.name);
        agent.title = conversation.and_then(|own| own.topic.title());
        agent.background.clone_from(&self.background.tasks);
        agent.awaits_background = is_waiting && agent.status == Status::Running;
    }

    fn describe(&self, winner: &Claim, earlier: Option<Agent>, at: Timestamp) -> Agent {
        // The terminal's own agent is its oldest: a nested one does not take its place.
        let roots = || self.claims.iter().filter(|claim| !claim.is_subagent);
        let name = roots().chain([winner]).find_map(|claim| claim.name.clone());
        let program =
            self.foreground.program.rsplit('/').next().filter(|_| !winner.is_first_hand());
        let name = name.or(program.filter(|name| !name.is_empty()).map(str::to_owned));
        let unchanged = earlier.filter(|earlier| earlier.status == winner.status);
        let own = self.conversation.as_ref().filter(|conversation| conversation.pid.is_some());
        // Hooks count tasks, where escape sequences give a percentage.
        let counts = self.root(Source::Hook).and_then(|claim| claim.progress);
        Agent {
            name: name.unwrap_or_else(|| "agent".to_owned()),
            status: winner.status,
            text: winner.text.clone(),
            session_id: roots()
                .find_map(|claim| claim.session_id.clone())
                .or_else(|| own?.session_id.clone()),
            since: unchanged.map_or(at, |earlier| earlier.since),
            progress: counts.or_else(|| roots().find_map(|claim| claim.progress)),
            artifact: roots().chain([winner]).find_map(|claim| claim.artifact.clone()),
            question: winner.question.clone(),
            title: None,
            outcome: None,
            reason: None,
            background: Vec::new(),
            awaits_background: false,
        }
    }
}
