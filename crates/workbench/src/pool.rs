//! The pool, as the daemon last described it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ttypool_protocol::agent::Question;
use ttypool_protocol::endpoint::Endpoint;
use ttypool_protocol::layout::Tab;
use ttypool_protocol::ops::{Caller, InboxItem, Tile};
use ttypool_protocol::terminal::{LOCAL, State};

#[derive(Default)]
pub struct Pool {
    /// Every terminal, by target.
    pub tiles: BTreeMap<String, Tile>,
    pub endpoints: Vec<Endpoint>,
    /// The epics and worktrees that need the person, and have no terminal to stand for them.
    pub given_up: Vec<InboxItem>,
    /// How many overviews have come from the daemon.
    pub revision: u64,
    /// This is set while there is no daemon. It holds the reason, or is empty if none is known.
    pub outage: Option<String>,
}

impl Pool {
    /// Returns the terminals that need the person now, the most urgent first.
    pub fn needing_attention(&self) -> Vec<&Tile> {
        let mut needing_attention: Vec<_> =
            self.tiles.values().filter(|tile| needs_person(tile)).collect();
        needing_attention
            .sort_by_key(|tile| (Reverse(tile.need), question(tile).map(|q| q.kind), tile.since));
        needing_attention
    }

    pub fn put_off(&self) -> impl Iterator<Item = &Tile> {
        self.tiles.values().filter(|tile| tile.put_off_until.is_some())
    }

    /// Returns whether any terminal of a tab needs the person now.
    pub fn is_flagged(&self, tab: &Tab) -> bool {
        tab.root.targets().into_iter().any(|own| self.tiles.get(own).is_some_and(needs_person))
    }

    pub fn inbox_count(&self) -> usize {
        self.tiles.values().filter(|tile| needs_person(tile)).count() + self.given_up.len()
    }

    pub fn name<'a>(&'a self, target: &'a str) -> &'a str {
        self.tiles.get(target).map_or(target, |tile| &tile.item.name)
    }

    /// Returns how many terminals can be restored.
    pub fn lost(&self) -> usize {
        self.tiles.values().filter(|tile| is_restorable(tile)).count()
    }
}

pub fn question(tile: &Tile) -> Option<&Question> {
    tile.item.agent.as_ref()?.question.as_ref()
}

/// Returns whether it is in the inbox, and has not been put off.
pub fn needs_person(tile: &Tile) -> bool {
    tile.need.is_some() && tile.put_off_until.is_none()
}

pub fn is_running(tile: &Tile) -> bool {
    tile.item.state == State::Running
}

/// Returns whether an agent opened the terminal. The person's own scripts do not count.
pub fn is_opened_by_agent(tile: &Tile) -> bool {
    ![&Caller::person().name, "script"].contains(&tile.item.opened_by.as_str())
}

pub fn is_restorable(tile: &Tile) -> bool {
    tile.item.state == State::Lost && tile.item.endpoint_id == LOCAL
}
