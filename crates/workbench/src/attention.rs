//! Getting the person's eye, and noting what it has been on.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ttypool_protocol::agent::Outcome;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::ops::{Inbox, Need, Selection, Tile};

use crate::bench::Bench;
use crate::pool::question;
use crate::window::TITLE;

/// What is over sooner, such as a question that a hook answers, is not worth telling of.
const STANDING: Duration = Duration::from_millis(400);
const TOAST: Duration = Duration::from_secs(5);
const PRESENCE_STEP: Duration = Duration::from_secs(2);
/// The focus is not moved from under someone who has typed this recently.
const TYPING: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Attention {
    pub toast: Option<Toast>,
    due: HashMap<String, Instant>,
    /// The window says so, where it can.
    is_away: bool,
    last_key_at: Option<Instant>,
    presence_told_at: Option<Instant>,
    /// The last terminal marked as seen, and the pool's revision then.
    marked: Option<(String, u64)>,
}

pub struct Toast {
    pub text: String,
    pub tone: Tone,
    /// Where a click on it leads.
    pub target: Option<String>,
    until: Instant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Waiting,
    Failed,
}

impl Attention {
    pub fn consider(&mut self, old: Option<&Tile>, new: &Tile) {
        let occasion = |tile: &Tile| (tile.uid.clone(), tile.need, tile.since);
        if new.need.is_some() && old.map(occasion) != Some(occasion(new)) {
            self.due.entry(new.item.target.clone()).or_insert(Instant::now() + STANDING);
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.due.values().copied().chain(self.toast.as_ref().map(|toast| toast.until)).min()
    }
}

impl Bench {
    fn toast(&mut self, text: &str, tone: Tone, target: Option<String>) {
        self.attention.toast =
            Some(Toast { text: text.to_owned(), tone, target, until: Instant::now() + TOAST });
        self.is_stale = true;
    }

    pub fn tell(&mut self, text: &str) {
        self.toast(text, Tone::Plain, None);
    }

    pub fn complain(&mut self, text: &str) {
        self.toast(text, Tone::Failed, None);
    }

    /// All that have come up by now share one toast and one alert.
    pub fn raise_alerts(&mut self) {
        let now = Instant::now();
        self.attention.toast.take_if(|toast| toast.until <= now);
        if self.attention.due.values().all(|at| *at > now) {
            return;
        }
        let due = std::mem::take(&mut self.attention.due);
        let mut needy = self.pool.needy();
        needy.retain(|tile| {
            due.contains_key(&tile.item.target) && !self.is_looking_at(&tile.item.target)
        });
        let Some(first) = needy.first() else { return };
        let (what, tone) = match first.need {
            Some(Need::NeedsInput) => ("needs input", Tone::Waiting),
            Some(Need::UnresolvedStop) => ("has stopped in mid-turn", Tone::Failed),
            Some(Need::Failed) => {
                (first.outcome.map_or("has failed", Outcome::as_news), Tone::Failed)
            }
            _ => ("has finished", Tone::Plain),
        };
        let mut text = format!("{} {what}", first.item.name);
        match question(first).and_then(|question| question.text.as_ref()) {
            _ if needy.len() > 1 => text += &format!(", and {} more need you", needy.len() - 1),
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

    /// Someone has run `session focus`.
    pub fn take_plea(&mut self, target: String) {
        if self.overlays.is_empty()
            && self.attention.last_key_at.is_none_or(|at| at.elapsed() > TYPING)
        {
            return self.show(&target);
        }
        self.toast(
            &format!("{} asks you to look", self.pool.name(&target)),
            Tone::Waiting,
            Some(target),
        );
    }

    /// The daemon sends no notification for a terminal that the person has in sight.
    pub fn note_presence(&mut self, has_focus: bool, pressed_key: bool) {
        let attention = &mut self.attention;
        let has_changed = std::mem::replace(&mut attention.is_away, !has_focus) == has_focus;
        attention.last_key_at = pressed_key.then(Instant::now).or(attention.last_key_at);
        if has_changed || attention.presence_told_at.is_none_or(|at| at.elapsed() > PRESENCE_STEP) {
            attention.presence_told_at = Some(Instant::now());
            let panes = self.feeds.values_mut().filter(|feed| feed.can_type());
            panes.for_each(|feed| _ = feed.post(&Request::Presence { has_focus, pressed_key }));
        }
        self.is_stale |= has_changed;
    }

    pub fn mark_all_seen(&self) {
        self.calls.ask(Inbox { dismiss: Some(Selection::default()), item_id: None });
    }

    /// For each full drawing.
    pub fn note_sight(&mut self) {
        let seen =
            self.focused().filter(|tile| tile.is_unseen && self.is_looking_at(&tile.item.target));
        let mark = seen.map(|tile| (tile.uid.clone(), self.pool.revision));
        if let Some(tile) = seen
            && mark != self.attention.marked
        {
            // A refusal only means that there is newer news, which the next drawing will mark.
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
