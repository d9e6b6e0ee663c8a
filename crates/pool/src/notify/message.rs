//! What a notification says.

use serde::Serialize;
use ttypool_protocol::agent::Agent;
use ttypool_protocol::ops::{InboxItem, Need, Tile};

use crate::record::Record;

const MAX_BODY_CHARS: usize = 300;

/// A notification. The user's command gets it as JSON.
#[derive(Serialize)]
pub struct Message {
    schema_version: u32,
    kind: &'static str,
    pub title: String,
    pub body: String,
    #[serde(flatten)]
    item: Option<InboxItem>,
    agent: Option<Agent>,
    exit_code: Option<i32>,
}

fn one_line(text: &str) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = characters.by_ref().take(MAX_BODY_CHARS).collect();
    if characters.next().is_some() {
        line.push('…');
    }
    line
}

impl Message {
    fn new(kind: &'static str, title: &str, body: &str) -> Self {
        let title = one_line(title);
        let body = one_line(body);
        Self { schema_version: 1, kind, title, body, item: None, agent: None, exit_code: None }
    }

    pub fn about(record: &Record) -> Option<Self> {
        let item = record.inbox_item()?;
        let agent = record.tracker().agent().cloned();
        let who = agent.as_ref().map_or("It", |agent| &agent.name);
        let (what, body) = match (item.status, item.outcome) {
            _ if item.alert.is_some() => {
                (item.alert?.as_news(), item.reason.clone().unwrap_or_default())
            }
            (Need::NeedsInput, _) => {
                let text = item.question.as_ref().and_then(|question| question.text.clone());
                ("needs input", text.unwrap_or_else(|| format!("{who} is waiting for you")))
            }
            (Need::UnresolvedStop, _) => ("stopped", format!("{who} died in the middle of a turn")),
            (Need::Failed, Some(outcome)) => (outcome.as_news(), item.reason.clone()?),
            (Need::Failed, _) if item.reason.is_some() => ("failed", item.reason.clone()?),
            (Need::Failed, _) => match record.exit_code {
                Some(code) => ("failed", format!("It exited with {code}")),
                None => ("failed", "It was lost".to_owned()),
            },
            (Need::Idle, _) if item.exit_code.is_some() => ("finished", item.reason.clone()?),
            (Need::Idle, _) => ("finished", format!("{who} has finished its turn")),
        };
        let message = Self::new("notification", &format!("{} {what}", record.name), &body);
        // The item is flattened into the message, which has its own `exit_code`. So the item's
        // moves there.
        let exit_code = item.exit_code.or(record.exit_code);
        Some(Self {
            item: Some(InboxItem { exit_code: None, ..item }),
            agent,
            exit_code,
            ..message
        })
    }

    pub fn from_endpoint(tile: Tile) -> Option<Self> {
        let Tile { item, need, item_id, outcome, since, notice, reason, alert, .. } = tile;
        let notice = notice?;
        let question = item.agent.as_ref().and_then(|agent| agent.question.clone());
        let message = Self::new(
            "notification",
            &format!("{}:{}", item.endpoint_id, notice.title),
            &notice.body,
        );
        let inbox_item = InboxItem {
            id: item_id.unwrap_or_default(),
            target: item.target,
            status: need?,
            question,
            outcome,
            exit_code: None,
            reason,
            alert,
            put_off_until: None,
            since,
            work: None,
        };
        Some(Self {
            item: Some(inbox_item),
            agent: item.agent,
            exit_code: item.exit_code,
            ..message
        })
    }

    pub fn about_work(mut item: InboxItem) -> Option<Self> {
        let work = item.work.as_mut()?;
        // The user's command may hand this to an agent.
        work.details.clear();
        let title = format!("{} {}", item.target, work.cause.as_news());
        let message = Self::new("notification", &title, item.reason.as_ref()?);
        Some(Self { item: Some(item), ..message })
    }

    pub fn summary(count: u32) -> Self {
        Self::new("notification_summary", &format!("{count} more"), "ttypool inbox lists them")
    }
}
