//! A face's end of the engine.

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

use crate::event::Event;
use crate::hooks::Reporter;
use crate::options::{Face, Options};

pub enum Order {
    Prompt(String),
    /// A prompt, or a slash command.
    Line(String),
}

pub struct Link {
    pub(super) orders: UnboundedSender<(Order, CancellationToken)>,
    pub(super) events: UnboundedReceiver<Event>,
    pub(super) cancel: CancellationToken,
    pub(super) reporter: Option<Reporter>,
}

impl Link {
    pub fn report_to_pool(&mut self, face: &Face, options: &Options) {
        self.reporter = Reporter::new(face, options);
    }

    /// Give the next only after [`Event::Ready`].
    pub fn give(&mut self, order: Order) {
        self.cancel = CancellationToken::new();
        // The engine outlives every face.
        let _ = self.orders.send((order, self.cancel.clone()));
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    pub async fn next(&mut self) -> Event {
        let event = self.events.recv().await.unwrap_or(Event::Exit);
        self.reporter.iter_mut().for_each(|reporter| reporter.observe(&event));
        event
    }
}
