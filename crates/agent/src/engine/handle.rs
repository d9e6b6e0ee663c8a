//! The handle through which a face gives input to the engine and receives its events.

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

use crate::event::Event;
use crate::hooks::HookReporter;
use crate::options::{Face, Options};

pub enum UserInput {
    Prompt(String),
    /// A typed line, which may be a prompt or a slash command.
    Line(String),
}

pub struct EngineHandle {
    pub(super) inputs: UnboundedSender<(UserInput, CancellationToken)>,
    pub(super) events: UnboundedReceiver<Event>,
    pub(super) cancel: CancellationToken,
    pub(super) reporter: Option<HookReporter>,
}

impl EngineHandle {
    pub fn report_to_pool(&mut self, face: &Face, options: &Options) {
        self.reporter = HookReporter::new(face, options);
    }

    /// Gives the engine its next input. Wait for [`Event::Ready`] before calling this again.
    pub fn give(&mut self, input: UserInput) {
        self.cancel = CancellationToken::new();
        // The engine outlives every face.
        let _ = self.inputs.send((input, self.cancel.clone()));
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
