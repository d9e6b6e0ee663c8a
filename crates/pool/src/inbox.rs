//! Why a terminal needs the person, if it does.

use ttypool_protocol::agent::{Agent, Status};
use ttypool_protocol::ops::{InboxItem, Need, Notice};

use crate::record::Record;

impl Record {
    /// Returns what the inbox shows for this terminal, if it needs the person.
    pub fn inbox_item(&self) -> Option<InboxItem> {
        // Of two that are as urgent, the last is taken, and a result says more than a bell.
        let items = self.alert_item().into_iter().chain(self.status_item());
        let item = items.max_by_key(|item| item.status)?;
        Some(InboxItem { put_off_until: self.put_off_until(&item.id), ..item })
    }

    fn status_item(&self) -> Option<InboxItem> {
        let agent = self.tracker().agent();
        let trouble = self.trouble();
        let (status, since) = match agent.map(|agent| (agent.status, agent.since)) {
            Some((Status::NeedsInput, since)) => (Need::NeedsInput, since),
            _ if !self.is_unseen => return None,
            _ if trouble.is_some() => (Need::Failed, trouble?.since),
            Some((Status::UnresolvedStop, since)) => (Need::UnresolvedStop, since),
            _ if self.is_failed_task() => (Need::Failed, self.exited_at?),
            _ if self.long_command.is_some() => return self.long_command_item(),
            Some((_, since)) if agent.and_then(Agent::failure).is_some() => (Need::Failed, since),
            Some((Status::Idle, since)) => (Need::Idle, since),
            _ => return None,
        };
        let question = agent.and_then(|agent| agent.question.clone());
        let (outcome, reason) = match (trouble, agent) {
            (Some(trouble), _) => (None, Some(trouble.reason.clone())),
            (None, Some(agent)) if agent.since == since => (agent.outcome, agent.reason.clone()),
            _ => (None, None),
        };
        let id = match &question {
            Some(question) => question.id.to_string(),
            // A turn that seemed to complete may turn out to have failed, which is another result.
            None => format!(
                "{}-{}-{}-{}",
                outcome.map_or("result", |outcome| outcome.name()),
                self.uid,
                self.tracker().turn().number,
                since.as_millisecond()
            ),
        };
        Some(InboxItem {
            id,
            target: self.target(),
            status,
            question,
            outcome,
            exit_code: None,
            reason,
            alert: None,
            put_off_until: None,
            since,
            work: None,
        })
    }

    fn long_command_item(&self) -> Option<InboxItem> {
        let command = self.long_command.as_ref()?;
        let code = command.exit_code?;
        Some(InboxItem {
            id: format!("command-{}-{}", self.uid, command.number),
            target: self.target(),
            status: if code == 0 { Need::Idle } else { Need::Failed },
            question: None,
            outcome: None,
            exit_code: Some(code),
            reason: Some(format!("`{}` exited {code} after {}", command.summary(), command.took())),
            alert: None,
            put_off_until: None,
            since: command.ended_at?,
            work: None,
        })
    }

    /// Returns keys for why it is in the inbox. Two lists that share a key are about the same
    /// thing, so the person is notified of it only once.
    pub(crate) fn inbox_keys(&self) -> Vec<String> {
        if !self.is_visible() {
            return Vec::new();
        }
        match self.inbox_item() {
            None => Vec::new(),
            Some(InboxItem { status: Need::NeedsInput, .. }) => self
                .tracker()
                .standing_questions()
                .map(|question| question.id.to_string())
                .collect(),
            Some(
                InboxItem { exit_code: Some(_), id, .. } | InboxItem { alert: Some(_), id, .. },
            ) => {
                vec![id]
            }
            Some(InboxItem { status: Need::Idle, .. }) => {
                vec![format!("turn {}", self.tracker().turn().number)]
            }
            Some(InboxItem { status: Need::Failed, outcome: Some(_), .. }) => {
                vec![format!("failed turn {}", self.tracker().turn().number)]
            }
            Some(InboxItem { since, .. }) => vec![since.to_string()],
        }
    }

    /// Returns the notification that the person was sent for the present inbox item, if any.
    pub fn standing_notice(&self) -> Option<Notice> {
        let (notice, of) = self.notice.as_ref()?;
        self.inbox_keys().iter().any(|name| of.contains(name)).then(|| notice.clone())
    }
}
