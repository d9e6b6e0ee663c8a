//! What tells one question from every other, and which of the agent's reports belong to it.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::Source;
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{QuestionId, TerminalUid};

use super::Tracker;

const MAX_OPEN_REQUESTS: usize = 16;

/// The requests that the agent has reported, and that may not have been answered yet.
///
/// An agent may report several and then show their dialogs one by one, and nothing says which
/// dialog is whose. So all are kept, and shown, until there have been as many answers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct OpenRequests {
    reported: Vec<ReportedRequest>,
    answers: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct ReportedRequest {
    /// The number of the journal entry that holds it.
    entry: u64,
    fingerprint: Fingerprint,
    is_subagents: bool,
}

impl OpenRequests {
    pub fn has(&self, entry: u64) -> bool {
        self.reported.iter().any(|request| request.entry == entry)
    }

    pub fn note_answer(&mut self) {
        self.answers += 1;
        self.forget_if_answered();
    }

    fn forget_if_answered(&mut self) {
        if self.answers >= self.reported.len() {
            *self = Self::default();
        }
    }
}

impl Tracker {
    /// Gives the tracker its terminal's uid, which keeps its question ids apart from all others.
    pub fn belong_to(&mut self, uid: &TerminalUid) {
        uid.clone_into(&mut self.terminal);
    }

    /// The time is part of it, since a power cut can take the count back.
    pub(super) fn new_question_id(&mut self, at: Timestamp) -> QuestionId {
        self.reports += 1;
        let mut hasher = DefaultHasher::new();
        (&self.terminal, at).hash(&mut hasher);
        format!("q{}-{:012x}", self.reports, hasher.finish() >> 16).into()
    }

    /// From now on, an answer to the dialog as it was is refused.
    pub(super) fn renew_dialog_id(&mut self, at: Timestamp) {
        let id = self.new_question_id(at);
        let screen = self.claims.iter_mut().find(|claim| claim.source == Source::Screen);
        if let Some(question) = screen.and_then(|claim| claim.question.as_mut()) {
            question.id = id;
        }
    }

    /// The journal entries with the requests that the standing question may be about, oldest first.
    pub fn request_entries(&self) -> Vec<u64> {
        if self.agent.as_ref().is_none_or(|agent| agent.question.is_none()) {
            return Vec::new();
        }
        self.requests.reported.iter().map(|request| request.entry).collect()
    }

    pub(super) fn open_request(
        &mut self,
        entry: u64,
        fingerprint: Fingerprint,
        is_subagents: bool,
        at: Timestamp,
    ) {
        let reported = &mut self.requests.reported;
        if reported.iter().any(|request| request.fingerprint == fingerprint) {
            return;
        }
        // The oldest stay, since dialogs come in order. With several open, the screen is shown too.
        if reported.len() == MAX_OPEN_REQUESTS {
            reported.pop();
        }
        reported.push(ReportedRequest { entry, fingerprint, is_subagents });
        // The dialog may now be this request's, though it has the words of the one before.
        if reported.len() > 1 {
            self.renew_dialog_id(at);
            self.renew_reported_ids(at);
        }
    }

    /// A report names only the start of a long request, so two may look like one question.
    fn renew_reported_ids(&mut self, at: Timestamp) {
        let id = self.new_question_id(at);
        let reporters = self.claims.iter_mut().filter(|claim| claim.is_first_hand());
        for question in reporters.filter_map(|claim| claim.question.as_mut()) {
            question.id.clone_from(&id);
        }
    }

    /// A script has one question at a time, so each takes the place of the last.
    pub(super) fn replace_request(&mut self, entry: u64, text: Option<&str>, at: Timestamp) {
        if let Some(text) = text {
            let fingerprint = Fingerprint::of(text);
            self.open_request(entry, fingerprint, false, at);
            self.requests.reported.retain(|request| request.fingerprint == fingerprint);
            self.requests.answers = 0;
        }
    }

    /// The agent, or a subagent, has gone on. Its requests were settled without a dialog, unless
    /// one is on the screen.
    pub(super) fn close_requests(&mut self, is_subagents: bool) {
        if self.dialog_since().is_none() {
            self.requests.reported.retain(|request| request.is_subagents != is_subagents);
            self.requests.forget_if_answered();
        }
    }
}
