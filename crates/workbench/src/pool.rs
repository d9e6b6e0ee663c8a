//! The pool as the daemon last told it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ttypool_protocol::agent::Question;
use ttypool_protocol::endpoint::Endpoint;
use ttypool_protocol::ops::{Caller, InboxItem, Tile};
use ttypool_protocol::terminal::{LOCAL, State};

#[derive(Default)]
pub struct Pool {
    /// By target.
    pub tiles: BTreeMap<String, Tile>,
    pub endpoints: Vec<Endpoint>,
    /// Epics that need the person, and have no terminal.
    pub given_up: Vec<InboxItem>,
    /// Counts the news. It is 0 until the first.
    pub revision: u64,
    /// While there is no daemon, with the reason if one is known.
    pub outage: Option<String>,
}

impl Pool {
    /// Most urgent first.
    pub fn needy(&self) -> Vec<&Tile> {
        let mut needy: Vec<_> = self.tiles.values().filter(|tile| tile.need.is_some()).collect();
        needy.sort_by_key(|tile| (Reverse(tile.need), question(tile).map(|q| q.kind), tile.since));
        needy
    }

    pub fn inbox_count(&self) -> usize {
        self.tiles.values().filter(|tile| tile.need.is_some()).count() + self.given_up.len()
    }

    pub fn name<'a>(&'a self, target: &'a str) -> &'a str {
        self.tiles.get(target).map_or(target, |tile| &tile.item.name)
    }

    pub fn lost(&self) -> usize {
        self.tiles.values().filter(|tile| is_restorable(tile)).count()
    }
}

pub fn question(tile: &Tile) -> Option<&Question> {
    tile.item.agent.as_ref()?.question.as_ref()
}

pub fn is_running(tile: &Tile) -> bool {
    tile.item.state == State::Running
}

/// A script of the person's own is no agent.
pub fn is_agents(tile: &Tile) -> bool {
    ![&Caller::person().name, "script"].contains(&tile.item.opened_by.as_str())
}

pub fn is_restorable(tile: &Tile) -> bool {
    tile.item.state == State::Lost && tile.item.endpoint_id == LOCAL
}
