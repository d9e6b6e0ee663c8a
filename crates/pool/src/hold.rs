//! What anyone but the person learns of a terminal that the person holds: that it exists, its name,
//! its state and its age.
//!
//! An operation cannot get such a terminal, because [`Registry::find`] and [`Registry::select`] do
//! not give it out. This module is for answers that list terminals, and for requests that are
//! already under way.

use std::sync::Arc;

use tokio::task::JoinSet;
use ttypool_protocol::Error;
use ttypool_protocol::event::{Event, EventData, EventType};
use ttypool_protocol::ops::{self, Caller, Operation};
use ttypool_protocol::plan::Card;
use ttypool_protocol::terminal::{Control, Item, Tags};

use crate::registry::{Registry, Terminal, label_of};

/// Returns the refusal once the person holds one of `terminals`. For the person it never returns.
pub async fn until_held(terminals: &[Arc<Terminal>], caller: &Caller) -> Error {
    async fn taken(terminal: Arc<Terminal>) -> Error {
        let record = terminal.until(|record| record.control == Control::User).await;
        if record.control != Control::User {
            // It has been removed, which the operation itself reports.
            return std::future::pending().await;
        }
        record.held()
    }
    match terminals {
        _ if caller.is_person => std::future::pending().await,
        [only] => taken(Arc::clone(only)).await,
        several => {
            let mut refusals: JoinSet<_> = several.iter().cloned().map(taken).collect();
            match refusals.join_next().await {
                Some(Ok(refusal)) => refusal,
                _ => std::future::pending().await,
            }
        }
    }
}

/// Takes held terminals out of an operation's answer, on its way to anyone but the person.
pub trait HideHeld: Operation {
    /// Takes them out of one streamed item.
    fn hide_in_item(_item: &mut Self::Item, _registry: &Registry) {}

    /// Takes them out of the reply.
    fn hide_in_reply(_reply: &mut Self::Reply, _registry: &Registry) {}
}

/// An operation with `terminals: listed` is left out here, so it needs an `impl` of its own below.
macro_rules! with_nothing_to_hide {
    (@one listed $operation:ident) => {};
    (@one $terminals:ident $operation:ident) => { impl HideHeld for ops::$operation {} };
    ($($operation:ident $name:literal -> $reply:ty {
        access: $access:ident $(($field:ident))?, terminals: $terminals:ident, $($rest:tt)*
    })*) => {
        $(with_nothing_to_hide!(@one $terminals $operation);)*
    };
}
ttypool_protocol::with_operations!(with_nothing_to_hide);

/// Returns whether the person holds a terminal of this machine. Another machine has hidden its own
/// terminals already.
pub fn is_held(target: &str, registry: &Registry) -> bool {
    let terminal = registry.by_label(label_of(target));
    terminal.is_some_and(|terminal| terminal.read(|record| record.control == Control::User))
}

/// Blanks what others may not see of a held terminal. It names every field, so that a new one is
/// not shown by oversight.
fn hide_item(item: &mut Item) {
    if item.control != Control::User {
        return;
    }
    *item = Item {
        target: item.target.clone(),
        endpoint_id: item.endpoint_id.clone(),
        terminal_id: item.terminal_id.clone(),
        name: item.name.clone(),
        state: item.state,
        created_at: item.created_at,
        control: item.control,
        command: Vec::new(),
        cwd: String::new(),
        tags: Tags::new(),
        pid: None,
        cols: 0,
        rows: 0,
        last_output_at: None,
        exit_code: None,
        signal: None,
        exited_at: None,
        opened_by: String::new(),
        agent: None,
        queued_prompts: 0,
        held_prompts: 0,
        asleep: false,
        ready_at: None,
        title: None,
        recording_error: None,
    };
}

/// Returns `event` as anyone but the person may see it, if they may at all. `terminal` is the one
/// that the event is about, unless that has been removed.
pub(crate) fn visible_event(event: Event, terminal: Option<&Terminal>) -> Option<Event> {
    let is_held_now =
        terminal.is_some_and(|own| own.read(|record| record.control == Control::User));
    if !is_held_now && event.data.control != Control::User {
        return Some(event);
    }
    if matches!(event.event_type, EventType::Status | EventType::Focus) {
        return None;
    }
    let data = EventData {
        state: event.data.state,
        name: event.data.name,
        control: event.data.control,
        tags: Tags::new(),
        cols: 0,
        rows: 0,
        exit_code: None,
        signal: None,
        recording_error: None,
        asleep: false,
        agent: None,
    };
    Some(Event { data, ..event })
}

fn hide_cards(cards: &mut Vec<Card>, warnings: &mut Vec<String>, registry: &Registry) {
    let is_hidden =
        |card: &mut Card| card.target.as_ref().is_some_and(|target| is_held(target, registry));
    for target in cards.extract_if(.., is_hidden).filter_map(|card| card.target) {
        warnings.push(format!("the session in {target} is left out, because the user holds it"));
    }
}

impl HideHeld for ops::List {
    fn hide_in_reply(listed: &mut ops::Listed, _: &Registry) {
        listed.items.iter_mut().for_each(hide_item);
    }
}

impl HideHeld for ops::ListSessions {
    fn hide_in_reply(listed: &mut ops::Listed, _: &Registry) {
        listed.items.iter_mut().for_each(hide_item);
    }
}

impl HideHeld for ops::Show {
    fn hide_in_reply(shown: &mut ops::Shown, _: &Registry) {
        hide_item(&mut shown.item);
    }
}

/// An agent gets what strangers have written on a pull request only if someone asks for that.
fn hide_text_from_forges(items: &mut [ops::InboxItem]) {
    items.iter_mut().flat_map(|item| &mut item.work).for_each(|work| work.details.clear());
}

impl HideHeld for ops::Inbox {
    fn hide_in_reply(inbox: &mut ops::InboxItems, registry: &Registry) {
        inbox.items.retain(|item| !is_held(&item.target, registry));
        hide_text_from_forges(&mut inbox.items);
    }
}

impl HideHeld for ops::PlanRestore {
    fn hide_in_reply(plan: &mut ops::RestorePlan, registry: &Registry) {
        plan.items.retain(|item| !is_held(&item.target, registry));
    }
}

impl HideHeld for ops::ShowBoard {
    fn hide_in_reply(board: &mut ops::Many<Card>, registry: &Registry) {
        hide_cards(&mut board.items, &mut board.warnings, registry);
    }
}

impl HideHeld for ops::ShowProject {
    fn hide_in_reply(view: &mut ops::ProjectView, registry: &Registry) {
        hide_cards(&mut view.sessions, &mut view.warnings, registry);
    }
}

/// A view shows the screen of each terminal that it has, so to a view a held terminal is gone.
impl HideHeld for ops::Watch {
    fn hide_in_item(news: &mut ops::Overview, _: &Registry) {
        let held = news.changed.extract_if(.., |tile| tile.item.control == Control::User);
        news.removed.extend(held.map(|tile| tile.item.target));
        hide_text_from_forges(news.given_up.as_deref_mut().unwrap_or_default());
    }
}
