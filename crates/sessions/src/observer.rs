//! A feature that has to know of a turn before its prompt is typed, and before its result is given.

use std::pin::Pin;
use std::sync::Arc;

use ttypool_delivery::PromptNumber;
use ttypool_pool::Terminal;

/// What a method of a [`TurnObserver`] returns.
pub type Observing<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// The sessions wait for each of these methods, so none may take long.
pub trait TurnObserver: Send + Sync {
    /// Returns words that go before a prompt. It returns the same whenever it is asked again.
    fn preface(self: Arc<Self>, terminal: Arc<Terminal>, prompt: PromptNumber)
    -> Observing<String>;

    /// A prompt is about to be typed into an agent.
    fn before_prompt(self: Arc<Self>, terminal: Arc<Terminal>) -> Observing<()>;

    /// A caller is about to be told how the session is, and may then change its files.
    fn before_result(self: Arc<Self>, terminal: Arc<Terminal>) -> Observing<()>;
}
