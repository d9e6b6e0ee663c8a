//! `session queue`, `cancel` and `continue`.

use std::sync::Arc;

use ttypool_delivery::{Ending, Input, Prompt, Selector};
use ttypool_pool::{Call, Perform};
use ttypool_protocol::ops::{CancelPrompts, ContinueQueue, Queue, QueuedPrompt, ReadQueue};
use ttypool_protocol::session::Delivery;
use ttypool_protocol::{Code, Error, PromptId, Result};

use crate::{SessionHandle, Sessions};

impl Perform<Sessions> for ReadQueue {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Queue> {
        let handle = sessions.handle(call.find(&self.target)?);
        queue(&handle, Vec::new()).await
    }
}

impl Perform<Sessions> for CancelPrompts {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Queue> {
        if self.ids.is_empty() != self.all {
            return Err(Error::usage("name the prompts to cancel, or else ask for all of them"));
        }
        let handle = sessions.find(&call, &self.target).await?;
        let SessionHandle { pool, terminal, .. } = &handle;
        let target = terminal.target();
        let may_cancel = |prompt: &Prompt| call.caller.is_person || !prompt.author().is_person;
        let queued: Vec<Prompt> =
            terminal.read(|record| record.prompts().queued().cloned().collect());
        let mut numbers = Vec::new();
        if self.all {
            numbers.extend(queued.iter().filter(|own| may_cancel(own)).map(|own| own.number()));
        }
        for id in &self.ids {
            let stored =
                pool.registry().prompt_with_key(&terminal.uid, id).await?.ok_or_else(|| {
                    Error::new(Code::NotFound, format!("{target} has no prompt {id:?}"))
                        .hint("`ttypool session queue` lists those that wait")
                })?;
            match queued.iter().find(|prompt| prompt.number() == stored.number) {
                Some(prompt) if !may_cancel(prompt) => {
                    return Err(Error::new(Code::Held, format!("prompt {id:?} is the person's"))
                        .hint("only they can cancel it"));
                }
                None if !stored.ending.as_ref().is_some_and(was_not_sent) => {
                    return Err(too_late(id));
                }
                _ => numbers.push(stored.number),
            }
        }
        let ending = Ending::cancelled(&call.caller.name);
        handle.withdraw(Selector::Numbers(numbers.clone()), ending).await;

        // The first prompt may have been on its way to the agent already, so this waits for what
        // the sending task reports.
        let mut cancelled = Vec::new();
        for number in numbers {
            let is_settled = |prompt: &Prompt| prompt.delivery() != Delivery::Queued;
            terminal.until(|record| record.prompts().find(number).is_none_or(is_settled)).await;
            let stored = pool.registry().prompt(&terminal.uid, number).await?;
            match stored.ending.as_ref().is_some_and(was_not_sent) {
                true => cancelled.push(stored.key),
                false if self.all => {}
                false => return Err(too_late(&stored.key)),
            }
        }
        queue(&handle, cancelled).await
    }
}

impl Perform<Sessions> for ContinueQueue {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Queue> {
        let handle = sessions.find(&call, &self.target).await?;
        if !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the person can let held prompts go on")
                .hint("ask them to run `ttypool session continue`"));
        }
        handle.apply(Input::ContinueQueue).await;
        queue(&handle, Vec::new()).await
    }
}

fn was_not_sent(ending: &Ending) -> bool {
    !ending.was_sent()
}

fn too_late(id: &str) -> Error {
    Error::new(Code::Conflict, format!("prompt {id:?} has been sent already"))
        .hint("`ttypool session interrupt` stops its turn")
}

async fn queue(
    SessionHandle { pool, terminal, .. }: &SessionHandle,
    cancelled: Vec<PromptId>,
) -> Result<Queue> {
    let queued: Vec<Prompt> = terminal.read(|record| record.prompts().queued().cloned().collect());
    let mut items = Vec::new();
    for prompt in queued {
        let stored = pool.registry().prompt(&terminal.uid, prompt.number()).await?;
        let held = prompt.is_held();
        items.push(QueuedPrompt {
            id: stored.key,
            sender: prompt.author().name.clone(),
            text: stored.text,
            held,
        });
    }
    Ok(Queue { target: terminal.target(), items, cancelled })
}
