//! The screen's claim, which is inferred where the others are reported.

use jiff::{SignedDuration, Timestamp};
use ttypool_protocol::agent::{QuestionKind, Source, Status};

use super::Tracker;
use crate::Agents;
use crate::claim::Claim;
use crate::report::{Asked, Change, Report};
use crate::sighting::{Shows, Sighting};

/// The input box may show alone for a moment between two steps of a turn.
const SETTLING: SignedDuration = SignedDuration::from_millis(300);
/// Some agents take this long to show that they have a prompt.
const REACTION: SignedDuration = SignedDuration::from_secs(3);

impl Tracker {
    /// Whose screen this is: an agent known by its process, or else one that has reported.
    /// `None` when there is no reason to read the screen.
    pub fn agent_on_screen(&self, agents: &Agents) -> Option<String> {
        let reported = || {
            self.claims
                .iter()
                .find(|claim| claim.is_live_report())
                .map(|claim| claim.name.clone().unwrap_or_default())
        };
        agents.recognise(&self.foreground).map(str::to_owned).or_else(reported)
    }

    pub fn see(&mut self, agents: &Agents, sighting: Sighting, at: Timestamp) {
        self.advance(at);
        let known = agents.recognise(&self.foreground);
        let is_screens = |claim: &&Claim| {
            claim.source == Source::Screen && claim.status != Status::UnresolvedStop
        };
        let before = self.claims.iter().find(is_screens).map(|claim| claim.status);
        let has_others = self.claims.iter().any(|claim| claim.source != Source::Screen);
        let errors = sighting.sign_in_errors;
        let begins_turn = sighting.shows == Shows::Work && before != Some(Status::Running);
        if begins_turn || errors.len() < self.old_sign_in_errors {
            self.old_sign_in_errors = errors.len();
        }
        let (change, reason) = match sighting.shows {
            Shows::Dialog(asked) => (Change::Ask(asked), "a dialog is open"),
            Shows::Work => (Change::Run, "it shows that it is working"),
            Shows::InputBox if errors.len() > self.old_sign_in_errors => {
                let asked = Asked {
                    kind: QuestionKind::Auth,
                    text: errors.last().cloned(),
                    options: Vec::new(),
                };
                (Change::Ask(asked), "the last turn ended in a sign-in error")
            }
            Shows::InputBox
                if !has_others && before.is_some_and(|status| status != Status::Starting) =>
            {
                (Change::MayBeIdle(SETTLING), "its input box is up")
            }
            Shows::InputBox => (Change::Idle, "its input box is up"),
            Shows::Nothing { may_be_starting: true }
                if !has_others && before.is_none_or(|status| status == Status::Starting) =>
            {
                (Change::Start, "its input box is not up yet")
            }
            Shows::Nothing { .. } => (Change::Unknown, "no rule matches"),
        };
        let report = Report {
            source: Source::Screen,
            reason: reason.to_owned(),
            change,
            name: known.map(str::to_owned),
            session_id: None,
            is_subagent: false,
            pid: known.and(self.foreground_pid()),
            text: None,
            progress: None,
            artifact: None,
        };
        self.take(report, at);
        self.judge(at);
    }

    /// At a death, the screen as last seen may be long out of date. It counts only if it is all
    /// that there is.
    pub(super) fn drop_second_hand(&mut self) {
        if self.claims.iter().any(|claim| claim.source != Source::Screen) {
            self.claims.retain(|claim| claim.source != Source::Screen);
        }
    }

    pub(super) fn enter_pressed(&mut self, at: Timestamp) {
        let at_input_box =
            |claim: &&mut Claim| claim.source == Source::Screen && claim.status == Status::Idle;
        if let Some(claim) = self.claims.iter_mut().find(at_input_box) {
            claim.enter(Status::Unknown, at);
            claim.reason = "Enter was pressed at its input box".to_owned();
            claim.idle_at = at.checked_add(REACTION).ok();
        }
    }

    /// The screen of a program that no definition knows is read only while it reports.
    pub(super) fn drop_unknown_screen(&mut self) {
        if !self.claims.iter().any(Claim::is_live_report) {
            self.claims.retain(|claim| claim.source != Source::Screen || claim.name.is_some());
        }
    }
}
