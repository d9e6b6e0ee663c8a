//! `board`, and what is done with a card.

use std::path::Path;
use std::sync::Arc;

use ttypool_plan::projects::Projects;
use ttypool_pool::{Call, Perform, blocking};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{AwaitPlans, Many, One, OpenCard, SetAutoResume, ShowBoard};
use ttypool_protocol::plan::Card;

use super::without_warnings;
use crate::{REVIEW_INTERVAL, Scheduler};

impl Perform<Scheduler> for ShowBoard {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Many<Card>> {
        let places = scheduler.pool.places().clone();
        let here = self.scope.caller_directory.clone();
        let project = match self.scope.project {
            _ if self.all => None,
            Some(_) => Some(scheduler.project(&self.scope).await?),
            None if here.is_empty() => None,
            None => blocking(move || Ok(Projects::read(&places)?.around(Path::new(&here)))).await?,
        };
        let mut board = scheduler.cards(project, self.scope.origin).await?;
        board.items.truncate(self.limit.unwrap_or(usize::MAX));
        Ok(board)
    }
}

impl Perform<Scheduler> for OpenCard {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<Card>> {
        let Call { caller, request_id, .. } = &call;
        let (owner, card) =
            scheduler.find_session(&self.id, caller, self.scope.origin.clone()).await?;
        let is_open = |t: &Arc<ttypool_pool::Terminal>| {
            t.read(|r| {
                r.is_running() && (r.tracker().has_agent() || r.tracker().conversation().is_none())
            })
        };
        let terminal = match scheduler.terminal_of(&owner).filter(is_open) {
            Some(terminal) => terminal,
            None => {
                scheduler
                    .resume_session(
                        &owner,
                        crate::origin_or_login(self.scope.origin).await?,
                        caller,
                        request_id.clone(),
                    )
                    .await?
            }
        };
        Ok(without_warnings(Card { target: Some(terminal.target()), ..card }))
    }
}

impl Perform<Scheduler> for SetAutoResume {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<Card>> {
        let Call { caller, .. } = &call;
        let (owner, card) =
            scheduler.find_session(&self.id, caller, self.scope.origin.clone()).await?;
        // Its own project is watched from now on, so that an epic may be assigned by hand.
        let places = scheduler.pool.places().clone();
        let directory = owner.directory.clone();
        let select = move || {
            let around = Projects::read(&places)?.around(directory.as_ref());
            around.map(|_| Projects::select(&places, None, &directory)).transpose()
        };
        if self.enabled
            && let Ok(Some(project)) = blocking(select).await
        {
            scheduler.remember_origin(&project, self.scope.origin);
        }
        scheduler.set_auto_resume(&owner, self.enabled).await?;
        Ok(without_warnings(Card { auto_resume: self.enabled, ..card }))
    }
}

impl Perform<Scheduler> for AwaitPlans {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<u64> {
        let mut plans = scheduler.revision.subscribe();
        let mut events = scheduler.pool.registry().last_seq();
        if self.seen == Some(*plans.borrow() + *events.borrow()) {
            tokio::select! {
                _ = plans.changed() => {}
                _ = events.changed() => {}
                () = tokio::time::sleep(REVIEW_INTERVAL) => {}
            }
        }
        Ok(*plans.borrow() + *events.borrow())
    }
}
