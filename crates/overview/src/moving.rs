//! `session move`: the steps on the two machines, in their order. A second try takes them again.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use ttypool_pool::{Boxed, Call, Feature, Perform, locked};
use ttypool_protocol::ops::{
    Arrival, Arrive, Departure, DescribeMove, ExpectMove, Leave, MOVED_PIECE_BYTES, MOVED_TO, Move,
    Moved, Origin, PackMove, ReadMoved, Tag, WriteMoved,
};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, RequestId, Result};
use ttypool_remote::{Routed, Routing};

use crate::Views;

/// The ids of the moves that are under way.
static UNDER_WAY: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

struct UnderWay(String);

impl Drop for UnderWay {
    fn drop(&mut self) {
        locked(&UNDER_WAY).remove(&self.0);
    }
}

struct Mover<'a> {
    views: &'a Views,
    call: &'a Call<Move>,
    request: &'a Move,
    /// The session's terminal, with its machine.
    target: String,
}

impl Mover<'_> {
    /// Takes one step, on whichever machine it is for.
    fn ask<Op: Perform<F, Item = ()> + Routed, F: Feature>(
        &self,
        feature: &Arc<F>,
        step: Op,
    ) -> Boxed<'static, Result<Op::Reply>> {
        let (endpoints, feature) = (Arc::clone(&self.views.endpoints), Arc::clone(feature));
        let mut call = Call { is_retry: false, notes: None, ..self.call.for_part() };
        Box::pin(async move {
            call.request_id = RequestId::random()?;
            step.route(Routing { endpoints, feature, call }).await
        })
    }

    fn machine(&self) -> &str {
        self.target.split_once(':').map_or(LOCAL, |(machine, _)| machine)
    }

    /// The caller's environment, for a step on `machine`. It holds keys, so no other machine gets it.
    fn origin_on(&self, machine: &str) -> Option<Origin> {
        (machine == LOCAL).then(|| self.request.origin.clone())
    }

    /// Copies the session's files to the new machine. The old one still has the session.
    async fn copy(&self, departure: Departure) -> Result<()> {
        let Move { to, cwd, .. } = self.request;
        let (scheduler, id, endpoint) =
            (&self.views.scheduler, departure.id.clone(), Some(to.clone()));
        let expect = ExpectMove {
            endpoint: endpoint.clone(),
            departure,
            cwd: cwd.clone(),
            origin: self.origin_on(to),
        };
        let known_commits = self.ask(scheduler, expect).await?;
        let target = self.target.clone();
        let pack = PackMove {
            target,
            id: id.clone(),
            known_commits,
            origin: self.origin_on(self.machine()),
        };
        for (file, size) in self.ask(scheduler, pack).await?.into_iter().enumerate() {
            for offset in (0..size).step_by(MOVED_PIECE_BYTES as usize) {
                let read = ReadMoved { target: self.target.clone(), file, offset };
                let bytes = self.ask(scheduler, read).await?;
                let write =
                    WriteMoved { endpoint: endpoint.clone(), id: id.clone(), file, offset, bytes };
                self.ask(scheduler, write).await?;
            }
        }
        Ok(())
    }

    async fn run(&self) -> Result<Moved> {
        let Move { to, timeout_ms, .. } = self.request;
        let (target, scheduler) = (&self.target, &self.views.scheduler);
        let conflict = |message| Error::new(Code::Conflict, message);
        if to == self.machine() {
            return Err(Error::usage(format!("the session is on {to} already")));
        }
        let departure =
            self.ask(&self.views.sessions, DescribeMove { target: target.clone() }).await?;
        let (id, name) = (departure.id.clone(), format!("{}:{}", self.machine(), departure.name));
        if !locked(&UNDER_WAY).insert(id.clone()) {
            return Err(conflict(format!("{name} is being moved")).hint("wait for that to end"));
        }
        let _under_way = UnderWay(id.clone());
        let again = |state: String| {
            move |error: Error| match error.code {
                Code::Unreachable => error.hint(format!("{state}; run the same command again")),
                _ => error,
            }
        };
        match departure.has_left_for.clone() {
            Some(other) if other != *to => {
                return Err(
                    conflict(format!("{name} has moved to {other}")).hint("move it from there")
                );
            }
            Some(_) => {}
            None => {
                self.copy(departure).await.map_err(again(format!("{name} has the session")))?;
                let leave = Leave { target: target.clone(), id: id.clone(), to: to.clone() };
                self.ask(scheduler, leave).await.map_err(again("nothing is lost".to_owned()))?;
            }
        }
        let origin = self.origin_on(to);
        let arrive = Arrive { endpoint: Some(to.clone()), id, wait_ms: *timeout_ms, origin };
        let arrival = self.ask(scheduler, arrive).await;
        match arrival
            .map_err(again(format!("{to} has the session, but may not have started it")))?
        {
            Arrival::Arrived(moved) => Ok(*moved),
            Arrival::Refused(error) => {
                let remove = vec![MOVED_TO.to_owned()];
                let untag = Tag { target: target.clone(), set: [].into(), remove, replace: false };
                self.ask(&self.call.pool, untag).await?;
                let message = format!("{to} cannot take the session: {}", error.with_next_step());
                Err(conflict(message)
                    .hint(format!("`ttypool session resume {name}` goes on where it was")))
            }
        }
    }
}

impl Perform<Views> for Move {
    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<Moved> {
        let far = views.endpoints.far_target(&self.target, None, &call.caller);
        let target = match far {
            Some(target) => target,
            None => call.find(&self.target)?.pinned_target(),
        };
        Mover { views, call: &call, request: &self, target }.run().await
    }
}
