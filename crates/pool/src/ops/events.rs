//! `events`.

use std::sync::Arc;
use std::time::Duration;

use ttypool_protocol::event::{Event, EventType};
use ttypool_protocol::ops::{Events, EventsItem};
use ttypool_protocol::terminal::State;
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
    let known = [&EventType::ALL.map(EventType::name)[..], &State::ALL.map(State::name)].concat();
    match types.iter().find(|name| !known.contains(&name.as_str())) {
        Some(unknown) => Err(Error::usage(format!("unknown event type {unknown:?}"))
            .hint(format!("choose from {}", known.join(", ")))),
        None => Ok(()),
    }
}

fn is_selected(event: &Event, types: &[String]) -> bool {
    let enters_state = matches!(event.event_type, EventType::Created | EventType::State);
    let selects = |name: &String| {
        name == event.event_type.name() || (enters_state && name == event.data.state.name())
    };
    types.is_empty() || types.iter().any(selects)
}
