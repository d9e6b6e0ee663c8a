//! What the person has been told, and what they are still to be told.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ttypool_protocol::TerminalUid;
use ttypool_protocol::ops::Tile;

use super::Workbench;

/// How long a terminal must need the person before they are alerted. A question that a hook answers
/// is over sooner.
const ALERT_DELAY: Duration = Duration::from_millis(400);
const TOAST_TIME: Duration = Duration::from_secs(5);
const MAX_MESSAGES: usize = 100;

#[derive(Default)]
pub struct Attention {
    pub toast: Option<Toast>,
    /// The texts of the recent toasts with their times, the latest first.
    pub messages: Vec<(Instant, String)>,
    /// When to raise the alert for each terminal, by target.
    pub due: HashMap<String, Instant>,
    /// Whether the window has reported that it lost the focus.
    pub is_away: bool,
    pub last_key_at: Option<Instant>,
    pub presence_told_at: Option<Instant>,
    /// The uid of the terminal that was last marked as seen, and the pool's revision at that time.
    pub marked: Option<(TerminalUid, u64)>,
}

/// A message that is shown for a few seconds at the bottom of the window.
pub struct Toast {
    pub text: String,
    pub tone: Tone,
    /// The terminal to which a click on it leads.
    pub target: Option<String>,
    pub until: Instant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Waiting,
    Failed,
}

impl Attention {
    /// Schedules an alert if the terminal has a new reason to need the person.
    pub fn consider(&mut self, old: Option<&Tile>, new: &Tile) {
        let reason = |tile: &Tile| (tile.uid.clone(), tile.need, tile.since, tile.put_off_until);
        if new.need.is_some() && old.map(reason) != Some(reason(new)) {
            self.due.entry(new.item.target.clone()).or_insert(Instant::now() + ALERT_DELAY);
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.due.values().copied().chain(self.toast.as_ref().map(|toast| toast.until)).min()
    }
}

impl Workbench {
    pub fn toast(&mut self, text: &str, tone: Tone, target: Option<String>) {
        self.attention.messages.insert(0, (Instant::now(), text.to_owned()));
        self.attention.messages.truncate(MAX_MESSAGES);
        self.attention.toast =
            Some(Toast { text: text.to_owned(), tone, target, until: Instant::now() + TOAST_TIME });
        self.needs_redraw = true;
    }

    pub fn show_notice(&mut self, text: &str) {
        self.toast(text, Tone::Plain, None);
    }

    pub fn show_error(&mut self, text: &str) {
        self.toast(text, Tone::Failed, None);
    }
}
