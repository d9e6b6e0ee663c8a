//! The pool and the features beside it. The daemon finds each operation's handler among these.

use std::sync::Arc;

use ttypool_config::Places;
use ttypool_overview::Views;
use ttypool_pool::{Pool, Provides};
use ttypool_protocol::Result;
use ttypool_remote::{Devices, Endpoints};
use ttypool_review::Reviews;
use ttypool_scheduler::Scheduler;
use ttypool_sessions::Sessions;
use ttypool_teams::Teams;

macro_rules! features {
    ($($field:ident: $feature:ty,)*) => {
        pub struct Features {
            $(pub $field: Arc<$feature>,)*
        }

        $(impl Provides<$feature> for Features {
            fn feature(self: &Arc<Self>) -> &Arc<$feature> {
                &self.$field
            }
        })*
    };
}

features! {
    pool: Pool,
    sessions: Sessions,
    reviews: Reviews,
    scheduler: Scheduler,
    endpoints: Endpoints,
    devices: Devices,
    teams: Teams,
    views: Views,
}

impl Features {
    /// Opens each feature with what it has stored. They subscribe to the pool's events here, before
    /// there are any.
    pub async fn open(places: Places) -> Result<Arc<Self>> {
        let pool = Pool::open(places).await?;
        let sessions = Sessions::open(&pool);
        let reviews = Reviews::open(&pool, &sessions);
        let scheduler = Scheduler::open(&pool, &sessions).await?;
        let endpoints = Endpoints::open(&pool).await?;
        let devices = Devices::open(&pool).await?;
        let teams = Teams::open(&pool).await?;
        let views = Arc::new(Views {
            sessions: Arc::clone(&sessions),
            reviews: Arc::clone(&reviews),
            scheduler: Arc::clone(&scheduler),
            endpoints: Arc::clone(&endpoints),
        });
        Ok(Arc::new(Self { pool, sessions, reviews, scheduler, endpoints, devices, teams, views }))
    }

    /// Goes on from where the last daemon stopped.
    pub async fn start(&self) {
        self.pool.start().await;
        self.teams.start();
        self.reviews.start();
        self.sessions.start();
        self.endpoints.start().await;
    }

    /// Does the work that no request asks for, until the pool is told to stop.
    pub async fn run(&self) {
        tokio::select! {
            () = self.pool.run() => {}
            () = self.scheduler.run() => {}
        }
    }
}
