//! The handle through which a face gives input to the engine and receives its events.

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

use crate::event::{Event, Events};
use crate::hooks::HookReporter;
use crate::options::{Face, Options};

pub enum UserInput {
    Prompt(String),
    /// A typed line, which may be a prompt or a slash command.
    Line(String),
}

/// Each input comes with the token that cancels its work.
pub type Inputs = UnboundedReceiver<(UserInput, CancellationToken)>;

pub struct EngineHandle {
    inputs: UnboundedSender<(UserInput, CancellationToken)>,
    events: UnboundedReceiver<Event>,
    cancel: CancellationToken,
    reporter: Option<HookReporter>,
}

impl EngineHandle {
    /// Returns the handle, and the engine's ends of its two channels.
    pub fn new() -> (Self, Events, Inputs) {
        let ((inputs, given), (told, events)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        (
            Self { inputs, events, cancel: CancellationToken::new(), reporter: None },
            Events(told),
            given,
        )
    }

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
