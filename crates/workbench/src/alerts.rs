//! Alerts the person to what needs them, and tells the pool what they have seen.

use std::time::{Duration, Instant};

use ttypool_protocol::agent::Outcome;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::ops::{AlertCause, Inbox, Need, Selection};

use crate::pool::question;
use crate::state::{Tone, Workbench};
use crate::window::TITLE;

const PRESENCE_INTERVAL: Duration = Duration::from_secs(2);
/// The focus is not moved from under someone who has typed this recently.
const TYPING_PAUSE: Duration = Duration::from_secs(3);

/// What the person was last seen to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    /// The window has lost the focus.
    Away,
    /// The window has gained the focus.
    Looking,
    Typing,
}

impl Workbench {
    /// Raises the alerts that are due. Several share one toast and one bell or notification.
    pub fn raise_alerts(&mut self) {
        let now = Instant::now();
        self.attention.toast.take_if(|toast| toast.until <= now);
        if self.attention.due.values().all(|at| *at > now) {
            return;
        }
        let due = std::mem::take(&mut self.attention.due);
        let mut needing_attention = self.pool.needing_attention();
        needing_attention.retain(|tile| {
            due.contains_key(&tile.item.target) && !self.is_looking_at(&tile.item.target)
        });
        let Some(first) = needing_attention.first() else { return };
        let (what, tone) = match first.need {
            Some(Need::NeedsInput) => ("needs input", Tone::Waiting),
            Some(Need::UnresolvedStop) => ("has stopped in mid-turn", Tone::Failed),
            Some(Need::Failed) => {
                (first.outcome.map_or("has failed", Outcome::as_news), Tone::Failed)
            }
            _ => ("has finished", Tone::Plain),
        };
        let what = first.alert.map_or(what, AlertCause::as_news);
        let mut text = format!("{} {what}", first.item.name);
        match question(first).and_then(|question| question.text.as_ref()) {
            _ if needing_attention.len() > 1 => {
                text += &format!(", and {} more need you", needing_attention.len() - 1)
            }
            Some(asked) => text += &format!(": {}", asked.lines().last().unwrap_or_default()),
            None => text.extend(first.reason.as_ref().map(|reason| format!(": {reason}"))),
        }
        let target = first.item.target.clone();
        self.window.alert(self.settings.alert, &text);
        if !self.overlays.last().is_some_and(|overlay| overlay.shows_needs()) {
            self.toast(&text, tone, Some(target));
        }
    }

    fn is_looking_at(&self, target: &str) -> bool {
        !self.attention.is_away
            && self.overlays.is_empty()
            && self.view.focus(&self.layout) == Some(target)
    }

    /// Handles `ttypool session focus`, in the window that was used last. If the person is busy, it
    /// shows a toast instead of moving the focus.
    pub fn take_focus_request(&mut self, target: String) {
        if !self.is_last_used() {
            return;
        }
        if self.overlays.is_empty()
            && self.attention.last_key_at.is_none_or(|at| at.elapsed() > TYPING_PAUSE)
        {
            return self.attend_to(&target);
        }
        self.toast(
            &format!("{} asks you to look", self.pool.name(&target)),
            Tone::Waiting,
            Some(target),
        );
    }

    /// Tells the keepers whether the person is here. The daemon sends no notification about a
    /// terminal that they are looking at.
    pub fn note_presence(&mut self, presence: Presence) {
        let has_focus = presence != Presence::Away;
        let pressed_key = presence == Presence::Typing;
        if pressed_key {
            self.claim_last_use();
        }
        let attention = &mut self.attention;
        let has_changed = std::mem::replace(&mut attention.is_away, !has_focus) == has_focus;
        attention.last_key_at = pressed_key.then(Instant::now).or(attention.last_key_at);
        if has_changed
            || attention.presence_told_at.is_none_or(|at| at.elapsed() > PRESENCE_INTERVAL)
        {
            attention.presence_told_at = Some(Instant::now());
            let panes = self.screens.values_mut().filter(|screen| screen.can_type());
            panes.for_each(|screen| _ = screen.post(&Request::Presence { has_focus, pressed_key }));
        }
        self.needs_redraw |= has_changed;
    }

    pub fn mark_all_seen(&self) {
        self.request(Inbox { dismiss: Some(Selection::default()), item_id: None });
    }

    /// Marks the focused terminal as seen, and sets the window's title. It runs after each full
    /// drawing.
    pub fn note_what_is_seen(&mut self) {
        let seen =
            self.focused().filter(|tile| tile.is_unseen && self.is_looking_at(&tile.item.target));
        let mark = seen.map(|tile| (tile.uid.clone(), self.pool.revision));
        if let Some(tile) = seen
            && mark != self.attention.marked
        {
            // A refusal only means that the terminal has changed again. The next drawing marks
            // that.
            self.calls
                .call(Inbox::dismissing(tile.lasting_target(), tile.item_id.clone()), |_, _| {});
            self.attention.marked = mark;
        }
        let mut title = TITLE.to_owned();
        title.extend(
            Some(self.pool.inbox_count())
                .filter(|count| *count > 0)
                .map(|count| format!(" ({count})")),
        );
        title.extend(self.focused().map(|tile| format!(": {}", tile.item.name)));
        self.window.set_title(title);
    }
}
