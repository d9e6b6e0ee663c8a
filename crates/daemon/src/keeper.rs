//! The daemon's side of the keeper protocol.

use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use ttypool_protocol::keeper::{Reply, Request, Snapshot};
use ttypool_protocol::{Code, Error, Result, wire};

use crate::Pool;
use crate::registry::Terminal;

/// For a request that a keeper answers at once, unless it has been stopped.
pub const PATIENCE: Duration = Duration::from_secs(5);

pub struct Link {
    stream: BufReader<UnixStream>,
    target: String,
}

impl Link {
    pub async fn connect(pool: &Pool, terminal: &Terminal) -> Result<Self> {
        let target = terminal.target();
        match UnixStream::connect(pool.places.keeper_socket(&terminal.uid)?).await {
            Ok(stream) => Ok(Self { stream: BufReader::with_capacity(1024, stream), target }),
            Err(error) => Err(unreachable(&target, error)),
        }
    }

    /// Waits as long as the keeper takes.
    pub async fn ask(&mut self, request: &Request) -> Result<Reply> {
        let mut line = wire::encode(request);
        let exchange = async {
            self.stream.write_all(&line).await?;
            line = Vec::new();
            self.stream.read_until(b'\n', &mut line).await
        };
        exchange.await.map_err(|error| unreachable(&self.target, error))?;
        match serde_json::from_slice(&line) {
            Ok(Reply::Refused { error }) => Err(error),
            Ok(reply) => Ok(reply),
            Err(error) if error.is_eof() => Err(unreachable(&self.target, "it has gone")),
            Err(error) => Err(unreachable(&self.target, error)),
        }
    }

    pub async fn ask_within(&mut self, patience: Duration, request: &Request) -> Result<Reply> {
        let answer = tokio::time::timeout(patience, self.ask(request)).await;
        answer.map_err(|_| unreachable(&self.target, "it does not answer"))?
    }

    pub async fn snapshot(&mut self, rows: bool, lines: bool) -> Result<Snapshot> {
        self.ask_for_snapshot(&Request::Snapshot { rows, lines, reader: false }).await
    }

    /// The rows and, if that is wanted, who is reading the terminal.
    pub async fn look(&mut self, reader: bool) -> Result<Snapshot> {
        self.ask_for_snapshot(&Request::Snapshot { rows: true, lines: false, reader }).await
    }

    async fn ask_for_snapshot(&mut self, request: &Request) -> Result<Snapshot> {
        match self.ask_within(PATIENCE, request).await? {
            Reply::Snapshot(snapshot) => Ok(*snapshot),
            _ => Err(self.unexpected()),
        }
    }

    pub fn unexpected(&self) -> Error {
        unreachable(&self.target, "it gave an answer of the wrong kind")
    }
}

/// Does `work` with the keeper of a terminal that must be running.
pub async fn while_running<T>(
    pool: &Pool,
    terminal: &Terminal,
    work: impl AsyncFnOnce(Link) -> Result<T>,
) -> Result<T> {
    terminal.require_running()?;
    let result = async { work(Link::connect(pool, terminal).await?).await }.await;
    if result.as_ref().is_err_and(|error| error.code == Code::Unreachable) {
        // Most likely the program has just ended, and the record is about to say so.
        let ended = terminal.until(|record| !record.is_running());
        let _ = tokio::time::timeout(Duration::from_secs(1), ended).await;
        terminal.require_running()?;
    }
    result
}

fn unreachable(target: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Unreachable, format!("cannot reach the keeper of {target}: {cause}"))
}
