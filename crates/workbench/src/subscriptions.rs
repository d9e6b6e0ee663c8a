//! The threads that follow the daemon's streams, and reconnect when the daemon restarts.

use std::thread;
use std::time::Duration;

use ttypool_client::{Client, Exchange};
use ttypool_protocol::Error;
use ttypool_protocol::ops::{Events, EventsItem, Watch};

use crate::calls::CallbackSender;
use crate::state::{Extent, Workbench, window_id};

const RECONNECT_PAUSE: Duration = Duration::from_millis(300);

/// Passes on every change to the pool and its layout.
pub fn follow_pool(client: &Client, sender: &CallbackSender<Workbench>) {
    loop {
        let mut has_connected = false;
        let ended = client.stream(Watch { window: Some(window_id()) }, |overview| {
            let extent = if has_connected { Extent::Changes } else { Extent::WholePool };
            has_connected = true;
            sender.send(move |workbench| workbench.take_overview(overview, extent));
            Ok::<(), Error>(())
        });
        // If the daemon has only just gone, the error would add nothing to "reconnecting".
        let cause = match ended {
            Err(error) if !has_connected => error.message,
            _ => String::new(),
        };
        sender.send(|workbench| workbench.pool.outage = Some(cause));
        thread::sleep(RECONNECT_PAUSE * if has_connected { 1 } else { 5 });
    }
}

/// Passes on every `ttypool session focus`.
pub fn follow_focus_requests(client: &Client, sender: &CallbackSender<Workbench>) {
    loop {
        let types = vec!["focus".to_owned()];
        let events = Events { types, ..Events::default() };
        // Starting a daemon from here would race with `daemon restart`.
        if let Ok(Some(exchange)) = Exchange::begin_if_running(client, events, None) {
            let _ = exchange.finish(|item| {
                if let EventsItem::Event(event) = item {
                    sender.send(move |workbench| workbench.take_focus_request(event.target));
                }
                Ok::<(), Error>(())
            });
        }
        thread::sleep(RECONNECT_PAUSE);
    }
}
