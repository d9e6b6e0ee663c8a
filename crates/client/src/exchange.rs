//! One operation, from its request to its reply, however often the daemon dies on the way.

use std::os::fd::{AsFd, BorrowedFd};

use ttypool_os::signals::InterruptWarning;
use ttypool_protocol::ops::{Note, Operation, Response};
use ttypool_protocol::{Error, RequestId, Result};

use crate::Client;
use crate::attempts::Attempts;

/// One part of the daemon's answer.
pub enum Step<Op: Operation> {
    /// A streaming operation sends any number of these before its reply.
    Item(Op::Item),
    /// This is the last part, and ends the exchange.
    Reply(Op::Reply),
}

/// One operation in flight. If the daemon dies, the next one is asked to go on from the last item.
pub struct Exchange<'a, Op> {
    request: Op,
    attempts: Attempts<'a>,
    /// This is set once the request has left for another machine.
    interrupt_warning: Option<InterruptWarning>,
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::failed("read the daemon's answer", error)
        .hint("after an upgrade, run `ttypool daemon restart`; terminals keep running")
}

impl<'a, Op: Operation> Exchange<'a, Op> {
    /// Sends the request, and starts a daemon first if there is none.
    pub fn begin(client: &'a Client, mut request: Op) -> Result<Self> {
        let attempts = Attempts::begin(client, &mut request)?;
        Ok(Self { request, attempts, interrupt_warning: None })
    }

    /// Sends the request only if a daemon is running, and never to a second one. A caller that asks
    /// again with the same `request_id` does not have it done twice.
    pub fn begin_if_running(
        client: &'a Client,
        mut request: Op,
        own: Option<(RequestId, crate::Attempt)>,
    ) -> Result<Option<Self>> {
        let attempts = Attempts::begin_if_running(client, &mut request, own)?;
        Ok(attempts.map(|attempts| Self { request, attempts, interrupt_warning: None }))
    }

    /// Returns the next step that has already arrived, without waiting.
    pub fn take(&mut self) -> Result<Option<Step<Op>>> {
        while let Some(line) = self.attempts.next_line() {
            match serde_json::from_slice(line).map_err(unreadable)? {
                Response::Note(Note::PassedOn) => {
                    self.interrupt_warning.get_or_insert_with(InterruptWarning::install);
                }
                Response::Note(note) => note.apply_to(self.request.targets_mut()),
                Response::Item(item) => {
                    self.attempts.can_retry &= self.request.resume_after(&item);
                    return Ok(Some(Step::Item(item)));
                }
                Response::Reply(reply) => return Ok(Some(Step::Reply(reply))),
                Response::Error(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Waits for more to arrive. If the daemon has gone, asks the next one.
    pub fn receive(&mut self) -> Result<()> {
        self.attempts.receive(&mut self.request)
    }

    /// Waits for the next step. Returns `None` once `stop` is readable or closed.
    pub fn next_unless(&mut self, stop: &impl AsFd) -> Result<Option<Step<Op>>> {
        loop {
            let step = self.take()?;
            if step.is_some() || !self.attempts.receive_unless(&mut self.request, stop.as_fd())? {
                return Ok(step);
            }
        }
    }

    /// Asks again from the last item taken, and drops any that came after it.
    pub fn start_over(&mut self) -> Result<()> {
        self.attempts.start_over(&mut self.request)
    }

    /// Gives each item to `on_item` until the reply comes, and returns that.
    pub fn finish<E: From<Error>>(
        mut self,
        mut on_item: impl FnMut(Op::Item) -> Result<(), E>,
    ) -> Result<Op::Reply, E> {
        loop {
            match self.take()? {
                Some(Step::Item(item)) => on_item(item)?,
                Some(Step::Reply(reply)) => return Ok(reply),
                None => self.receive()?,
            }
        }
    }
}

impl<Op> AsFd for Exchange<'_, Op> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.attempts.as_fd()
    }
}
