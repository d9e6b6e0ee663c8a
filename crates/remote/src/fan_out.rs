//! Operations that may be for several machines: asking each at once, and merging the replies.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use ttypool_pool::{Feature, Perform, conclude_wait};
use ttypool_protocol::digest::Digest;
use ttypool_protocol::ops::{
    Inbox, InboxItem, InboxItems, Kill, Killed, List, ListSessions, Listed, Prune, Pruned,
    ReadDigest, Remove, Search, Searched, Selection, Sessions, Wait, WaitSessions,
};
use ttypool_protocol::session::Verdict;
use ttypool_protocol::terminal::Filter;
use ttypool_protocol::{Code, EndpointId, Error, Result};

use super::forward::Timeout;
use super::{RemoteEndpoint, Routed, Routing};

const ONE_OF_ALL: Timeout = Timeout::Within(Duration::from_secs(5));

/// A machine, which is this one if `None`, and its part of the request.
type Part<Op> = (Option<Arc<RemoteEndpoint>>, Op);

struct Gathered<Reply> {
    /// The replies are in the order of the parts. A part that was not waited for has none.
    replies: Vec<Reply>,
    unreachable: Vec<EndpointId>,
}

impl<Op: Perform<F>, F: Feature> Routing<Op, F> {
    /// One part for each machine that `targets` name.
    fn by_targets(&self, request: &Op, targets: fn(&mut Op) -> &mut Vec<String>) -> Vec<Part<Op>> {
        let mut parts = Vec::<Part<Op>>::new();
        let mut blank = request.clone();
        for mut target in std::mem::take(targets(&mut blank)) {
            let remote = self.localize_target(&mut target);
            let id = |remote: &Option<Arc<RemoteEndpoint>>| {
                remote.as_ref().map(|remote| remote.id.clone())
            };
            let index =
                parts.iter().position(|(own, _)| id(own) == id(&remote)).unwrap_or_else(|| {
                    parts.push((remote, blank.clone()));
                    parts.len() - 1
                });
            targets(&mut parts[index].1).push(target);
        }
        if parts.is_empty() { vec![(None, blank)] } else { parts }
    }

    fn by_filter(&self, request: &Op, filter: &Filter) -> Result<Vec<Part<Op>>> {
        let machines = match filter.all_endpoints {
            true => [None].into_iter().chain(self.endpoints.all().into_iter().map(Some)).collect(),
            false => vec![self.endpoints.chosen(filter.endpoint.as_deref())?],
        };
        Ok(machines.into_iter().map(|remote| (remote, request.clone())).collect())
    }

    async fn select(
        self,
        mut request: Op,
        selection: fn(&mut Op) -> &mut Selection,
        targets: fn(&mut Op) -> &mut Vec<String>,
    ) -> Result<Gathered<Op::Reply>> {
        let Selection { targets: named, filter } = selection(&mut request).clone();
        if named.is_empty() {
            return self.filter(request, &filter).await;
        }
        if let Some(id) = filter.endpoint {
            self.endpoints.chosen(Some(&id))?;
            targets(&mut request)
                .iter_mut()
                .filter(|target| !target.starts_with(&format!("{id}:")))
                .for_each(|target| *target = format!("{id}:{target}"));
        }
        let parts = self.by_targets(&request, targets);
        self.gather(parts, Timeout::UntilStale, |_| false).await
    }

    async fn filter(self, request: Op, filter: &Filter) -> Result<Gathered<Op::Reply>> {
        let parts = self.by_filter(&request, filter)?;
        self.gather(
            parts,
            if filter.all_endpoints { ONE_OF_ALL } else { Timeout::UntilStale },
            |_| false,
        )
        .await
    }

    async fn gather(
        self,
        mut parts: Vec<Part<Op>>,
        limit: Timeout,
        is_enough: impl Fn(&Op::Reply) -> bool,
    ) -> Result<Gathered<Op::Reply>> {
        if let [(None, _)] = parts[..] {
            return Ok(Gathered {
                replies: vec![self.perform(parts.remove(0).1).await?],
                unreachable: Vec::new(),
            });
        }
        let mut requests = JoinSet::new();
        let mut replies = Vec::new();
        let mut unreachable = Vec::new();
        for (index, (remote, request)) in parts.into_iter().enumerate() {
            let routing = Self {
                endpoints: Arc::clone(&self.endpoints),
                feature: Arc::clone(&self.feature),
                call: self.call.with_items(self.call.items.clone()),
            };
            requests.spawn(async move {
                let reply = match &remote {
                    Some(remote) => remote.forward(request, &routing.call, limit).await,
                    None if Op::ENDS_WITH_CLIENT => routing.perform(request).await,
                    None => ttypool_pool::uninterrupted(routing.perform(request)).await,
                };
                (index, remote, reply)
            });
        }
        while let Some(joined) = requests.join_next().await {
            match joined.map_err(|error| Error::failed("ask an endpoint", error))? {
                (index, _, Ok(reply)) => replies.push((index, reply)),
                (_, Some(remote), Err(error))
                    if limit == ONE_OF_ALL && error.code == Code::Unreachable =>
                {
                    unreachable.push(remote.id.clone())
                }
                (.., Err(error)) => return Err(error),
            }
            if replies.last().is_some_and(|(_, reply)| is_enough(reply)) {
                break;
            }
        }
        replies.sort_by_key(|(index, _)| *index);
        unreachable.sort();
        Ok(Gathered { replies: replies.into_iter().map(|(_, reply)| reply).collect(), unreachable })
    }
}

impl<Reply> Gathered<Reply> {
    /// Returns the replies, or fails if a machine did not answer. A change must not seem to have
    /// been made everywhere.
    fn all(self) -> Result<Vec<Reply>> {
        match self.unreachable.join(", ") {
            ids if ids.is_empty() => Ok(self.replies),
            ids => Err(Error::new(
                Code::Unreachable,
                format!("cannot reach {ids}; any change has been made on the others"),
            )
            .hint("`ttypool endpoint list` says why; if a link failed just now, look there before you repeat it")),
        }
    }
}

impl From<Gathered<Listed>> for Listed {
    fn from(Gathered { replies, unreachable }: Gathered<Self>) -> Self {
        Self { items: replies.into_iter().flat_map(|listed| listed.items).collect(), unreachable }
    }
}

fn everywhere(all_endpoints: bool) -> Filter {
    Filter { all_endpoints, ..Filter::default() }
}

impl Routed for List {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        routing.filter(self.clone(), &self.filter).await.map(Listed::from)
    }
}

impl Routed for ListSessions {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        routing
            .filter(
                self.clone(),
                &Filter { endpoint: self.endpoint.clone(), ..everywhere(self.all_endpoints) },
            )
            .await
            .map(Listed::from)
    }
}

impl Routed for ReadDigest {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let filter =
            Filter { endpoint: self.endpoint.clone(), ..everywhere(self.endpoint.is_none()) };
        let Gathered { replies, unreachable } = routing.filter(self, &filter).await?;
        let since = replies.first().map(|first| first.since).unwrap_or_default();
        let mut all = Digest { since, unreachable, ..Digest::default() };
        replies.into_iter().for_each(|own| all.merge(own));
        Ok(all)
    }
}

impl Routed for Inbox {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let Gathered { replies, unreachable } =
            match self.dismiss.as_ref().is_some_and(|some| !some.targets.is_empty()) {
                true => {
                    routing
                        .select(
                            self,
                            |inbox| inbox.dismiss.get_or_insert_default(),
                            |inbox| &mut inbox.dismiss.get_or_insert_default().targets,
                        )
                        .await?
                }
                false => routing.filter(self, &everywhere(true)).await?,
            };
        let mut items: Vec<_> = replies.into_iter().flat_map(|inbox| inbox.items).collect();
        items.sort_by_key(InboxItem::rank);
        Ok(InboxItems { items, unreachable })
    }
}

impl Routed for Search {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let Gathered { replies, unreachable } = routing
            .select(self, |own| &mut own.selection, |own| &mut own.selection.targets)
            .await?;
        Ok(Searched {
            missing_lines: replies.iter().map(|searched| searched.missing_lines).sum(),
            gaps: replies.iter().flat_map(|searched| searched.gaps.clone()).collect(),
            held: replies.into_iter().flat_map(|searched| searched.held).collect(),
            unreachable,
        })
    }
}

impl Routed for Kill {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let mut targets = Vec::new();
        let mut already_ended = Vec::new();
        let mut survivors = Vec::new();
        for killed in routing
            .select(self, |own| &mut own.selection, |own| &mut own.selection.targets)
            .await?
            .all()?
        {
            targets.extend(killed.affected.targets);
            already_ended.extend(killed.already_ended);
            survivors.extend(killed.survivors);
        }
        Ok(Killed { affected: targets.into(), already_ended, survivors })
    }
}

impl Routed for Remove {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let replies = routing
            .select(self, |own| &mut own.selection, |own| &mut own.selection.targets)
            .await?
            .all()?;
        Ok(replies.into_iter().flat_map(|affected| affected.targets).collect::<Vec<_>>().into())
    }
}

impl Routed for Prune {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let dry_run = self.dry_run;
        let replies = routing
            .select(self, |own| &mut own.selection, |own| &mut own.selection.targets)
            .await?
            .all()?;
        let lost = replies.iter().flat_map(|pruned| pruned.lost.clone()).collect();
        let held = replies.iter().flat_map(|pruned| pruned.held.clone()).collect();
        let items: Vec<_> = replies.into_iter().flat_map(|pruned| pruned.items).collect();
        Ok(Pruned {
            dry_run,
            freed_bytes: items.iter().map(|item| item.bytes).sum(),
            items,
            held,
            lost,
        })
    }
}

impl Routed for Wait {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let parts = routing.by_targets(&self, |own| &mut own.targets);
        let any = self.any;
        let replies =
            routing.gather(parts, Timeout::Own, |waited| any && !waited.timed_out).await?.replies;
        conclude_wait(replies.into_iter().flat_map(|waited| waited.items).collect(), any)
    }
}

impl Routed for WaitSessions {
    async fn route<F: Feature>(self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let parts = routing.by_targets(&self, |own| &mut own.targets);
        let any = self.any;
        let is_enough = |sessions: &Sessions| {
            sessions.decisive.result == Verdict::Question
                || (any && sessions.decisive.result != Verdict::StillRunning)
        };
        let mut replies = routing.gather(parts, Timeout::Own, is_enough).await?.replies;
        if replies.len() == 1 {
            return Ok(replies.remove(0));
        }
        let urgency = |sessions: &&Sessions| {
            (
                !is_enough(sessions),
                Verdict::BY_URGENCY.iter().position(|own| *own == sessions.decisive.result),
            )
        };
        let decisive = replies
            .iter()
            .min_by_key(urgency)
            .ok_or_else(|| Error::usage("no session is named"))?
            .decisive
            .clone();
        let each = |sessions: Sessions| {
            if sessions.items.is_empty() { vec![sessions.decisive] } else { sessions.items }
        };
        Ok(Sessions { decisive, items: replies.into_iter().flat_map(each).collect() })
    }
}
