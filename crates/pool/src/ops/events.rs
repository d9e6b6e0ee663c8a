//! `events`.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ttypool_protocol::event::{Event, type_names};
use ttypool_protocol::ops::{Events, EventsItem};
use ttypool_protocol::{Error, Result, TerminalUid};

use crate::{Call, Perform, Pool, hold};

const PAGE: u16 = 500;

impl Perform<Pool> for Events {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<()> {
        check_types(&self.types)?;
        let terminal = match (&self.pinned, &self.target) {
            // Its events outlast a terminal that has been removed.
            (Some(uid), _) => pool.registry.by_uid(uid),
            (None, Some(target)) => Some(call.find(target)?),
            (None, None) => None,
        };
        let pinned = self.pinned.clone().or(terminal.as_ref().map(|terminal| terminal.uid.clone()));
        tokio::select! {
            biased;
            refusal = hold::until_held(terminal.as_slice(), &call.caller) => Err(refusal),
            streamed = stream(self, pinned, &call) => streamed,
        }
    }
}

async fn stream(request: Events, pinned: Option<TerminalUid>, call: &Call<Events>) -> Result<()> {
    let mut last_seq = call.pool.registry.last_seq();
    let mut after = request.since.unwrap_or(u64::MAX).min(*last_seq.borrow());
    let _ = call.items.send(EventsItem::Subscribed { since: after, pinned: pinned.clone() }).await;
    let mut expiry = std::pin::pin!(tokio::time::sleep(
        request.timeout_ms.map_or(Duration::MAX, Duration::from_millis)
    ));
    let mut left = request.count.unwrap_or(u64::MAX);
    let visible = |(uid, event): (TerminalUid, Event)| {
        if call.caller.is_person {
            return Some(event);
        }
        let terminal = call.pool.registry.by_uid(&uid);
        hold::visible_event(event, terminal.as_deref())
    };
    while left > 0 {
        let through = *last_seq.borrow_and_update();
        let uid = pinned.clone();
        let read =
            call.pool.registry.with_store(move |s| s.events(after, through, uid.as_ref(), PAGE));
        let page = read.await?;
        after = page.get(usize::from(PAGE) - 1).map_or(through, |(_, last)| last.seq);
        for event in page
            .into_iter()
            .filter_map(visible)
            .filter(|event| is_selected(event, &request.types))
            .take(left as usize)
        {
            left -= 1;
            let _ = call.items.send(EventsItem::Event(event.into())).await;
        }
        if after == through && left > 0 {
            tokio::select! {
                biased;
                () = &mut expiry => break,
                _ = last_seq.changed() => {}
            }
        }
    }
    Ok(())
}

fn check_types(types: &[String]) -> Result<()> {
    let known = type_names();
    match types.iter().find(|name| !known.contains(&name.as_str())) {
        Some(unknown) => Err(Error::usage(format!("unknown event type {unknown:?}"))
            .hint(format!("choose from {}", known.join(", ")))),
        None => Ok(()),
    }
}

fn is_selected(event: &Event, types: &[String]) -> bool {
    types.is_empty() || types.iter().any(|name| event.has_type(name))
}

impl Pool {
    /// Returns the stored events from `since` on, in order, each with its terminal's uid. The flag is
    /// false if older ones may have been deleted.
    pub async fn events_since(
        &self,
        since: Timestamp,
    ) -> Result<(Vec<(TerminalUid, Event)>, bool)> {
        let mut through = *self.registry.last_seq().borrow();
        let mut pages = Vec::new();
        let is_whole = loop {
            let after = through.saturating_sub(PAGE.into());
            let mut page = self
                .registry
                .with_store(move |store| store.events(after, through, None, PAGE))
                .await?;
            let is_stored = !page.is_empty() || through == 0;
            page.retain(|(_, event)| event.timestamp >= since);
            // Events that were found after a restart are out of order, so a whole page must be older.
            let is_done = page.is_empty() || after == 0;
            pages.push(page);
            if is_done {
                break is_stored;
            }
            through = after;
        };
        Ok((pages.into_iter().rev().flatten().collect(), is_whole))
    }
}
