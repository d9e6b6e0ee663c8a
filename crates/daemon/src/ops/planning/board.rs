//! `board`, and what is done with a card.

use std::path::Path;

use ttypool_plan::projects::Projects;
use ttypool_protocol::Result;
use ttypool_protocol::ops::{AwaitPlans, Many, One, OpenCard, SetAutoResume, ShowBoard};
use ttypool_protocol::plan::Card;

use super::plainly;
use crate::blocking;
use crate::ops::{Call, Perform};
use crate::planning::review::ROUND;

impl Perform for ShowBoard {
    async fn perform(self, call: Call<Self>) -> Result<Many<Card>> {
        let (places, here) = (call.pool.places.clone(), self.scope.caller_directory.clone());
        let project = match self.scope.project {
            _ if self.all => None,
            Some(_) => Some(call.project(&self.scope).await?),
            None if here.is_empty() => None,
            None => blocking(move || Ok(Projects::read(&places)?.around(Path::new(&here)))).await?,
        };
        let mut board = call.pool.cards(project, self.scope.origin).await?;
        board.items.truncate(self.limit.unwrap_or(usize::MAX));
        Ok(board)
    }
}

impl Perform for OpenCard {
    async fn perform(self, call: Call<Self>) -> Result<One<Card>> {
        let Call { pool, caller, request_id, .. } = &call;
        let (owner, card) = pool.find_session(&self.id, caller, self.scope.origin.clone()).await?;
        let is_open = |t: &std::sync::Arc<crate::registry::Terminal>| {
            t.read(|r| {
                r.is_running() && (r.tracker().has_agent() || r.tracker().conversation().is_none())
            })
        };
        let terminal = match pool.terminal_of(&owner).filter(is_open) {
            Some(terminal) => terminal,
            None => {
                pool.revive(
                    &owner,
                    crate::planning::or_login(self.scope.origin).await?,
                    caller,
                    request_id.clone(),
                )
                .await?
            }
        };
        Ok(plainly(Card { target: Some(terminal.target()), ..card }))
    }
}

impl Perform for SetAutoResume {
    async fn perform(self, call: Call<Self>) -> Result<One<Card>> {
        let Call { pool, caller, .. } = &call;
        let (owner, card) = pool.find_session(&self.id, caller, self.scope.origin.clone()).await?;
        // Its own project is watched from now on, so that an epic may be assigned by hand.
        let (places, directory) = (pool.places.clone(), owner.directory.clone());
        let select = move || {
            let around = Projects::read(&places)?.around(directory.as_ref());
            around.map(|_| Projects::select(&places, None, &directory)).transpose()
        };
        if self.enabled
            && let Ok(Some(project)) = blocking(select).await
        {
            pool.planner.remember_origin(&project, self.scope.origin);
        }
        pool.set_auto_resume(&owner, self.enabled).await?;
        Ok(plainly(Card { auto_resume: self.enabled, ..card }))
    }
}

impl Perform for AwaitPlans {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<u64> {
        let (mut plans, mut events) =
            (call.pool.planner.revision.subscribe(), call.pool.registry.last_seq());
        if self.seen == Some(*plans.borrow() + *events.borrow()) {
            tokio::select! {
                _ = plans.changed() => {}
                _ = events.changed() => {}
                () = tokio::time::sleep(ROUND) => {}
            }
        }
        Ok(*plans.borrow() + *events.borrow())
    }
}
