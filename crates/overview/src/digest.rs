//! `digest`: what has happened lately, from the stored events, commands and turns.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ttypool_pool::{Call, Perform, Terminal};
use ttypool_protocol::agent::{Agent, Outcome};
use ttypool_protocol::digest::{Digest, News};
use ttypool_protocol::event::{Event, EventType};
use ttypool_protocol::ops::{InboxItem, ListCommands, MOVED_TO, Need, ReadDigest};
use ttypool_protocol::review::Turn;
use ttypool_protocol::terminal::{Control, State};
use ttypool_protocol::text::{brief, counted};
use ttypool_protocol::{Result, TerminalUid};

use crate::Views;

const DEFAULT_SPAN: Duration = Duration::from_hours(8);
const MAX_CHARS: usize = 200;

fn news(target: &str, at: Timestamp, text: &str) -> News {
    News { target: target.to_owned(), at, text: brief(text, MAX_CHARS), files: Vec::new() }
}

/// Returns the agent as it was after each turn that `events` end, with the time of that end.
fn ended_turns(events: &[Event], since: Timestamp) -> Vec<(Timestamp, &Agent)> {
    let (mut ends, mut is_between_turns) = (Vec::new(), false);
    for event in events.iter().filter(|event| event.event_type == EventType::Status) {
        let Some(agent) = &event.data.agent else { continue };
        match (agent.outcome, ends.last_mut()) {
            // A turn that seemed to complete may turn out to have failed.
            (Some(_), Some((_, last))) if is_between_turns => *last = agent,
            (Some(_), _) if !is_between_turns && agent.since >= since => {
                ends.push((event.timestamp, agent))
            }
            _ => {}
        }
        is_between_turns = agent.outcome.is_some();
    }
    ends
}

/// Adds one line for the turns that completed, one for those that did not, and the program's last end.
fn add_events(digest: &mut Digest, target: &str, moved_to: Option<String>, events: &[Event]) {
    let turns = ended_turns(events, digest.since);
    let (completed, others): (Vec<_>, Vec<_>) =
        turns.iter().partition(|(_, own)| own.outcome == Some(Outcome::Completed));
    if let Some((at, agent)) = completed.last() {
        let title = agent.title.as_ref().map(|title| format!(": {title}")).unwrap_or_default();
        digest.finished.push(news(target, *at, &(counted(completed.len(), "turn") + &title)));
    }
    if let Some((at, Agent { outcome: Some(outcome), reason, .. })) = others.last() {
        let which = if others.len() > 1 {
            format!("{} turns, of which the last", others.len())
        } else {
            "a turn".to_owned()
        };
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        digest.failed.push(news(target, *at, &format!("{which} {}{reason}", outcome.as_news())));
    }
    let is_end =
        |event: &&Event| event.event_type == EventType::State && event.data.state != State::Running;
    let Some(Event { timestamp, data, .. }) = events.iter().rfind(is_end) else { return };
    match (data.exit_code, data.signal) {
        _ if let Some(machine) = moved_to => {
            digest.finished.push(news(target, *timestamp, &format!("moved to {machine}")))
        }
        // Its turns say how an agent did, and it ends with some code when it is closed.
        (Some(0 | 129 | 143), _) if data.agent.is_some() => {}
        (Some(0), _) => digest.finished.push(news(target, *timestamp, "exited 0")),
        (_, Some(signal)) => {
            digest.failed.push(news(target, *timestamp, &format!("was ended by signal {signal}")))
        }
        (Some(code), _) => digest.failed.push(news(target, *timestamp, &format!("exited {code}"))),
        (None, _) => digest.failed.push(news(target, *timestamp, "was lost")),
    }
}

fn changes(target: &str, turns: &[Turn], since: Timestamp) -> Option<News> {
    let counts = |turn: &&Turn| {
        turn.ended_at >= Some(since) && turn.undone_by.is_none() && turn.undoes.is_none()
    };
    let changed = Vec::from_iter(
        turns
            .iter()
            .filter(counts)
            .flat_map(|turn| turn.files.iter().map(move |file| (turn, file))),
    );
    let files = BTreeSet::from_iter(changed.iter().map(|(_, file)| file.path.clone()));
    let (added, removed) =
        changed.iter().fold((0, 0), |sum, (_, file)| (sum.0 + file.added, sum.1 + file.removed));
    let text = format!("{}, +{added} -{removed}", counted(files.len(), "file"));
    Some(News {
        files: files.into_iter().collect(),
        ..news(target, changed.last()?.0.ended_at?, &text)
    })
}

fn waiting(item: InboxItem) -> Option<News> {
    let text = match item.question {
        Some(question) => {
            let request = question.requests.into_iter().next().map(|own| own.text);
            format!("{}: {}", question.kind.words(), request.or(question.text).unwrap_or_default())
        }
        // A result is among those that have finished or failed, unless more work hangs on it.
        None if item.work.is_some()
            || (item.status == Need::Failed
                && item.outcome.is_none()
                && item.exit_code.is_none()) =>
        {
            item.reason?
        }
        None => return None,
    };
    Some(news(&item.target, item.since, &text))
}

impl Views {
    async fn add_records(
        &self,
        digest: &mut Digest,
        terminal: &Arc<Terminal>,
        call: &Call<ReadDigest>,
    ) -> Result<()> {
        let (record, since) = (terminal.record(), digest.since);
        let target = record.target();
        let mut item = record.inbox_item();
        if let Some(question) = item.as_mut().and_then(|own| own.question.as_mut()) {
            question.requests = self.sessions.handle(Arc::clone(terminal)).requests(&record).await;
        }
        digest.waiting.extend(item.and_then(waiting));
        if record.last_used_at() < since {
            return Ok(());
        }
        if record.tracker().turn().number > 0 {
            digest.changed.extend(changes(
                &target,
                &self.reviews.stored_turns(terminal).await?,
                since,
            ));
        }
        if record.session.shell().exit_code.is_some() {
            let long = call.pool.config().await.unwrap_or_default().long_command;
            let list = ListCommands { target: record.pinned_target(), last: None };
            for command in call.for_part().perform_owned(list).await?.items {
                let Some((at, code)) = command.ended_at.zip(command.exit_code) else { continue };
                if at >= since && at.duration_since(command.started_at).unsigned_abs() >= long {
                    let list = if code == 0 { &mut digest.finished } else { &mut digest.failed };
                    list.push(news(
                        &target,
                        at,
                        &format!("`{}` exited {code} after {}", command.summary(), command.took()),
                    ));
                }
            }
        }
        Ok(())
    }
}

impl Perform<Views> for ReadDigest {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<Digest> {
        let span = self.since_ms.map_or(DEFAULT_SPAN, Duration::from_millis);
        let since = ttypool_protocol::now()
            .checked_sub(span)
            .unwrap_or_default()
            .max(Timestamp::UNIX_EPOCH);
        let (events, is_whole) = call.pool.events_since(since).await?;
        let mut digest = Digest { since, ..Digest::default() };
        digest.warnings.extend(
            (!is_whole).then(|| "the oldest events of this span are no longer kept".to_owned()),
        );
        let mut by_terminal = HashMap::<TerminalUid, Vec<Event>>::new();
        for (uid, event) in events {
            if call.caller.is_person || event.data.control != Control::User {
                by_terminal.entry(uid).or_default().push(event);
            }
        }
        for terminal in call.pool.registry().visible() {
            let events = by_terminal.remove(&terminal.uid).unwrap_or_default();
            if terminal.admit(&call.caller).is_err() {
                digest
                    .warnings
                    .push(format!("{} is left out, because the user holds it", terminal.target()));
                continue;
            }
            let moved_to = terminal.read(|record| record.tags.get(MOVED_TO).cloned());
            add_events(&mut digest, &terminal.target(), moved_to, &events);
            if let Err(error) = views.add_records(&mut digest, &terminal, &call).await {
                digest.warnings.push(format!("some of {} is left out: {error}", terminal.target()));
            }
        }
        // These are of terminals that have been removed since.
        for events in by_terminal.values().filter(|_| call.caller.is_person) {
            events.last().inspect(|last| add_events(&mut digest, &last.target, None, events));
        }
        digest.waiting.extend(views.scheduler.work_items().into_iter().filter_map(waiting));
        Ok(digest)
    }
}
