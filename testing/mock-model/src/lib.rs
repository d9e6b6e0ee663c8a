//! A scripted model server on 127.0.0.1, which speaks Anthropic Messages, OpenAI Responses, OpenAI
//! Chat Completions and Gemini.
//!
//! ```
//! use ttypool_mock_model::{MockModel, Step};
//!
//! let model = MockModel::start()?;
//! model.on("make a file", [Step::shell("touch made.txt"), Step::reply("Made it.")]);
//! assert!(model.url().starts_with("http://127.0.0.1:"));
//! # std::io::Result::Ok(())
//! ```

mod dialects;
mod director;
mod gate;
mod request;
mod rules;
mod server;
mod step;
mod tools;
mod wrapping;

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::oneshot;

pub use director::Record;
pub use gate::Received;
pub use step::{Step, TodoStatus, Turn};

/// Serves from a thread of its own until it is dropped.
pub struct MockModel {
    address: SocketAddr,
    shared: Arc<server::Shared>,
    serving: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl MockModel {
    /// Listens on a free port.
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let shared = Arc::default();
        let serving = Some(server::spawn(listener, Arc::clone(&shared))?);
        Ok(Self { address, shared, serving })
    }

    /// `http://127.0.0.1:PORT`, with no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// When the newest prompt contains `marker`, answers each request of its turn with the next step.
    ///
    /// The script added last wins, and an empty marker matches every prompt. Past the last step the
    /// reply is `Done.`, unless that step is a failure, which then meets every retry too.
    pub fn on(&self, marker: &str, steps: impl IntoIterator<Item = Step>) {
        self.shared.director().add_script(marker, steps.into_iter().collect());
    }

    /// What has arrived so far.
    pub fn record(&self) -> Record {
        self.shared.director().record.clone()
    }

    /// Blocks until `holds` is true of the record. At the time-out, the error is the record as it is.
    pub fn wait_until(
        &self,
        timeout: Duration,
        holds: impl Fn(&Record) -> bool,
    ) -> Result<Record, Record> {
        let (director, waited) = (self.shared.requested)
            .wait_timeout_while(self.shared.director(), timeout, |now| !holds(&now.record))
            .expect("a computed step panicked");
        let record = director.record.clone();
        if waited.timed_out() { Err(record) } else { Ok(record) }
    }

    /// From now on, writes a line of JSON for each request: `path`, `body`, and the `prompts` and
    /// `tool_results` that it added to the record.
    pub fn log_to(&self, path: &Path) -> io::Result<()> {
        *self.shared.log() = Some(File::create(path)?);
        Ok(())
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.serving.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
