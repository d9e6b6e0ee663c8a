//! A request of any operation. Only this part of a request's way is compiled for each of them.

use std::marker::PhantomData;
use std::sync::Arc;
use std::task::{Context, Poll};

use serde_json::value::RawValue;
use tokio::sync::mpsc;
use ttypool_pool::hold::HideHeld;
use ttypool_pool::{Boxed, Call, Feature, Perform, Provides, Registry};
use ttypool_protocol::{Result, ops, wire};
use ttypool_remote::{Routed, Routing};

use crate::features::Features;

/// What the list of operations and the handler say of a request. [`Perform`] explains each.
#[derive(Clone, Copy)]
pub struct Traits {
    pub name: &'static str,
    pub only_reads: bool,
    pub may_arrive_late: bool,
    pub ends_with_client: bool,
    pub stops_daemon: bool,
    pub starts_hold: bool,
    pub awaits_starts: bool,
    pub syncs: bool,
}

/// An item or a reply. Given a registry, it leaves out what the person holds as it becomes JSON.
pub type Message = Box<dyn FnOnce(Option<&Registry>) -> Box<RawValue> + Send>;

/// What a request streams before its reply. Dropping it ends that.
pub type Items = Box<dyn FnMut(&mut Context<'_>) -> Poll<Option<Message>> + Send>;

/// A call of no operation in particular.
pub type AnyCall = Call<ops::Status>;

pub trait Request: Send {
    fn traits(&self) -> Traits;
    fn targets_mut(&mut self) -> &mut [String];
    fn endpoint_of_targets(&self) -> Option<&str>;
    /// Returns the work of carrying it out, on whichever machine it is for.
    fn start(
        self: Box<Self>,
        features: &Arc<Features>,
        call: AnyCall,
    ) -> (Boxed<'static, Result<Message>>, Items);
}

struct Typed<Op, F>(Op, PhantomData<F>);

/// Reads a request. The compiler finds `F`, since each operation has one handler.
pub fn read<Op: Perform<F> + Routed + HideHeld, F: Feature>(
    args: &RawValue,
) -> serde_json::Result<Box<dyn Request>>
where
    Features: Provides<F>,
{
    Ok(Box::new(Typed::<Op, F>(serde_json::from_slice(args.get().as_bytes())?, PhantomData)))
}

fn message<T: serde::Serialize + Send + 'static>(
    mut value: T,
    hide: fn(&mut T, &Registry),
) -> Message {
    Box::new(move |registry| {
        registry.inspect(|registry| hide(&mut value, registry));
        wire::raw(&value)
    })
}

impl<Op: Perform<F> + Routed + HideHeld, F: Feature> Request for Typed<Op, F>
where
    Features: Provides<F>,
{
    fn traits(&self) -> Traits {
        Traits {
            name: Op::NAME,
            only_reads: self.0.only_reads(),
            may_arrive_late: self.0.may_arrive_late(),
            ends_with_client: Op::ENDS_WITH_CLIENT,
            stops_daemon: Op::STOPS_DAEMON,
            starts_hold: Op::STARTS_HOLD,
            awaits_starts: Op::AWAITS_STARTS,
            syncs: Op::SYNCS,
        }
    }

    fn targets_mut(&mut self) -> &mut [String] {
        self.0.targets_mut()
    }

    fn endpoint_of_targets(&self) -> Option<&str> {
        self.0.endpoint_of_targets()
    }

    fn start(
        self: Box<Self>,
        features: &Arc<Features>,
        call: AnyCall,
    ) -> (Boxed<'static, Result<Message>>, Items) {
        let (items, mut streamed) = mpsc::channel(2);
        let routing = Routing {
            endpoints: Arc::clone(&features.endpoints),
            feature: Arc::clone(features.feature()),
            call: call.with_items(items.clone()),
        };
        let work: Boxed<'static, _> = if call.is_relayed {
            Box::pin(self.0.arrive(routing))
        } else {
            Box::pin(self.0.route(routing))
        };
        let work = async move {
            // The client and the hold are watched for as long as any sender of items lives.
            let _items = items;
            work.await.map(|reply| message(reply, Op::hide_in_reply))
        };
        let next = move |context: &mut Context<'_>| {
            streamed.poll_recv(context).map(|item| item.map(|item| message(item, Op::hide_in_item)))
        };
        (Box::pin(work), Box::new(next))
    }
}
