//! The board: the agents' own stores, merged with the pool.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::board::AgentStores;
use ttypool_plan::checkout::Checkout;
use ttypool_pool::{Record, blocking, locked};
use ttypool_protocol::ops::{Caller, Many, Origin};
use ttypool_protocol::plan::Card;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};
use ttypool_runs::Owner;

use crate::Scheduler;
use crate::owner::owner_in;

const MIN_PREFIX: usize = 4;

fn card_of(record: &Record) -> Option<Card> {
    let owner = owner_in(record);
    let agent = record.tracker().agent();
    let is_live = record.is_running() && record.tracker().has_agent();
    Some(Card {
        id: owner.session_id.unwrap_or_else(|| record.id.clone()),
        engine: owner.engine?,
        title: record.name.clone(),
        summary: brief(agent.and_then(|agent| agent.text.as_deref()).unwrap_or_default(), 200),
        directory: owner.directory,
        updated_at: agent.map_or(record.created_at, |agent| agent.since),
        target: Some(record.target()),
        status: if is_live { agent.map(|agent| agent.status) } else { None },
        ..Card::default()
    })
}

impl Scheduler {
    /// Returns the board's cards, latest first. With no project, it gives those of every directory.
    pub(crate) async fn cards(
        self: &Arc<Self>,
        project: Option<Project>,
        origin: Option<Origin>,
    ) -> Result<Many<Card>> {
        let scheduler = Arc::clone(self);
        blocking(move || {
            let var = |name: &str| match &origin {
                Some(origin) => origin.context.var(name).map(|value| value.as_os_str().to_owned()),
                None => std::env::var_os(name),
            };
            let roots = project.map(|project| project.roots());
            let is_wanted = |directory: &Path| {
                roots.as_ref().is_none_or(|all| all.iter().any(|root| directory.starts_with(root)))
            };
            let (mut items, warnings) = locked(&scheduler.board)
                .read(&AgentStores::of(scheduler.pool.places(), var), is_wanted);
            scheduler.add_terminals(&mut items, is_wanted);
            for card in &mut items {
                card.pull_request = scheduler.pull_request_around(card.directory.as_ref());
            }
            items.sort_unstable_by(|a, b| (b.updated_at, &b.id).cmp(&(a.updated_at, &a.id)));
            Ok(Many { items, warnings })
        })
        .await
    }

    fn add_terminals(&self, cards: &mut Vec<Card>, is_wanted: impl Fn(&Path) -> bool) {
        let mut own: Vec<_> = self
            .pool
            .registry()
            .visible()
            .iter()
            .filter_map(|t| t.read(|r| Some((card_of(r)?, owner_in(r)))))
            .collect();
        // Of two terminals with one session, the live one is put in last, and stays.
        own.sort_by_key(|(card, _)| (card.status.is_some(), card.updated_at));
        let mut own: HashMap<_, _> = own
            .into_iter()
            .map(|(card, owner)| {
                (card.id.clone(), Card { auto_resume: self.has_auto_resume(&owner), ..card })
            })
            .collect();
        let auto_resumed = self.auto_resumed.get();
        for card in cards.iter_mut() {
            card.auto_resume =
                auto_resumed.iter().any(|owner| owner.session_id.as_ref() == Some(&card.id));
            if let Some(Card { title, target, status, auto_resume, updated_at, .. }) =
                own.remove(&card.id)
            {
                card.target = target;
                card.status = status;
                card.auto_resume = auto_resume;
                card.updated_at = card.updated_at.max(updated_at);
                if card.title.is_empty() {
                    card.title = title;
                }
            }
        }
        cards.extend(own.into_values().filter(|card| is_wanted(card.directory.as_ref())));
        for card in cards.iter_mut().filter(|card| card.target.is_some() && card.branch.is_none()) {
            card.branch =
                Checkout::around(card.directory.as_ref()).and_then(|checkout| checkout.head());
        }
    }

    /// The session that `name` means: a terminal, or a card by its id or a start of that.
    pub(crate) async fn find_session(
        self: &Arc<Self>,
        name: &str,
        caller: &Caller,
        origin: Option<Origin>,
    ) -> Result<(Owner, Card)> {
        let (owner, card) = self.match_session(name, caller, origin).await?;
        if let Some(terminal) = self.terminal_of(&owner) {
            terminal.admit(caller)?;
        }
        Ok((owner, card))
    }

    async fn match_session(
        self: &Arc<Self>,
        name: &str,
        caller: &Caller,
        origin: Option<Origin>,
    ) -> Result<(Owner, Card)> {
        let terminal = match self.pool.registry().find(name, caller) {
            Err(refusal) if refusal.code == Code::Held => return Err(refusal),
            found => found.ok(),
        };
        let known =
            terminal.as_ref().map(|terminal| terminal.read(owner_in)).or_else(|| self.owner(name));
        let id =
            known.as_ref().and_then(|owner| owner.session_id.clone().or(owner.terminal_id.clone()));
        let is_meant = |card: &Card| match &id {
            Some(id) => card.id == *id,
            None => card.id == name || (name.len() >= MIN_PREFIX && card.id.starts_with(name)),
        };
        let mut cards = self.cards(None, origin).await?.items;
        cards.retain(is_meant);
        let hint = "`ttypool board --all` shows the sessions";
        match (&cards[..], known) {
            ([card, ..], Some(owner)) => Ok((owner, card.clone())),
            ([card], None) => {
                Ok((self.owner(&card.id).unwrap_or_else(|| Owner::on(card)), card.clone()))
            }
            ([], Some(owner)) if terminal.is_none() => {
                let id = id.unwrap_or_default();
                let engine = owner.engine.clone().unwrap_or_default();
                Ok((owner, Card { id, engine, ..Card::default() }))
            }
            ([], Some(_)) => {
                Err(Error::new(Code::Conflict, format!("no agent has run in {name:?}")).hint(hint))
            }
            ([], None) => {
                Err(Error::new(Code::NotFound, format!("there is no session {name:?}")).hint(hint))
            }
            _ => Err(Error::usage(format!("several sessions start with {name:?}")).hint(hint)),
        }
    }
}
