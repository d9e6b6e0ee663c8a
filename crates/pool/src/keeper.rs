//! The daemon's side of the keeper protocol.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::time::{sleep, timeout};
use ttypool_os::process::{self, Role};
use ttypool_protocol::keeper::{Reply, Request, Snapshot};
use ttypool_protocol::{Code, Error, Result, wire};

use crate::registry::Terminal;
use crate::{Pool, open_files};

/// How long a keeper may take over a request that it answers at once, before it counts as hanging.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// While an answer is overdue, how often to see whether the keeper's process has been stopped.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// While a long request is under way, how often to see whether the keeper still answers.
const PING_INTERVAL: Duration = Duration::from_secs(1);

/// The parts of a [`Snapshot`] that a keeper fills in only if it is asked to.
#[derive(Debug, Clone, Copy)]
pub struct SnapshotParts {
    /// Ask for the screen's rows, as they are drawn.
    pub rows: bool,
    /// Ask for the numbered lines that are not on disk yet.
    pub lines: bool,
    /// Ask who is reading the terminal.
    pub reader: bool,
}

impl SnapshotParts {
    /// Asks for none of them, which is enough to learn how far the journal has come.
    pub const NONE: Self = Self { rows: false, lines: false, reader: false };
    /// Asks for the rows alone.
    pub const ROWS: Self = Self { rows: true, ..Self::NONE };
}

/// One connection to a terminal's keeper.
pub struct KeeperLink {
    stream: BufReader<UnixStream>,
    keeper: Keeper,
    has_answered: bool,
    /// The keeper has closed the connection, as it does when it exits.
    is_closed: bool,
    _share: open_files::Share,
}

/// What it takes to reach one keeper, and to name it.
#[derive(Clone)]
struct Keeper {
    socket: PathBuf,
    target: String,
    /// The pid of the terminal's program. Its parent is the keeper.
    program: Option<u32>,
}

impl Keeper {
    fn of(pool: &Pool, terminal: &Terminal) -> Result<Self> {
        let socket = pool.places.keeper_socket(&terminal.uid)?;
        Ok(Self { socket, target: terminal.target(), program: terminal.read(|record| record.pid) })
    }

    /// Connects, or returns `None` if the keeper has gone.
    async fn connect(&self) -> Result<Option<KeeperLink>> {
        let share = timeout(ANSWER_TIMEOUT, open_files::for_request()).await;
        let share = share.ok().flatten().ok_or_else(open_files::exhausted)?;
        match UnixStream::connect(&self.socket).await {
            Ok(stream) => Ok(Some(KeeperLink {
                stream: BufReader::with_capacity(1024, stream),
                keeper: self.clone(),
                has_answered: false,
                is_closed: false,
                _share: share,
            })),
            Err(error) => match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => Ok(None),
                _ => Err(self.unreachable(error)),
            },
        }
    }

    /// Returns the keeper's pid, if a signal has stopped it.
    fn stopped_pid(&self) -> Option<u32> {
        let keeper = process::process(process::process(self.program?)?.parent)?;
        let is_keeper = keeper.name.as_bytes() == Role::Keeper.name().to_bytes();
        (is_keeper && keeper.is_stopped).then_some(keeper.pid)
    }

    async fn until_stopped(&self) -> Error {
        loop {
            sleep(STOP_CHECK_INTERVAL).await;
            if let Some(pid) = self.stopped_pid() {
                return self
                    .unreachable(format_args!("its process {pid} has been stopped"))
                    .hint(format!("`kill -CONT {pid}` continues it"));
            }
        }
    }

    async fn until_silent(&self) -> Error {
        loop {
            sleep(PING_INTERVAL).await;
            if let Ok(Some(mut link)) = self.connect().await
                && let Err(error) = link.ask_within(ANSWER_TIMEOUT, &Request::Hello).await
                && !link.is_closed
            {
                return error;
            }
        }
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(
            Code::Unreachable,
            format!("cannot reach the keeper of {}: {cause}", self.target),
        )
    }
}

impl KeeperLink {
    /// Connects, or fails with `unreachable` if the keeper has gone.
    pub async fn connect(pool: &Pool, terminal: &Terminal) -> Result<Self> {
        let keeper = Keeper::of(pool, terminal)?;
        keeper.connect().await?.ok_or_else(|| keeper.unreachable("it has gone"))
    }

    /// Whether this connection may stay open to follow the journal. If not, the daemon is short of
    /// files, and must connect anew for each look.
    pub(crate) fn may_stay_open(&mut self) -> bool {
        open_files::for_journal().map(|share| self._share = share).is_some()
    }

    /// Sends a request, and waits for the answer however long the keeper takes.
    pub async fn ask(&mut self, request: &Request) -> Result<Reply> {
        let mut line = wire::encode(request);
        let exchange = async {
            self.stream.write_all(&line).await?;
            line = Vec::new();
            self.stream.read_until(b'\n', &mut line).await
        };
        if exchange.await.is_err() || !line.ends_with(b"\n") {
            self.is_closed = true;
            return Err(self.keeper.unreachable("it has gone"));
        }
        self.has_answered = true;
        match serde_json::from_slice(&line) {
            Ok(Reply::Refused { error }) => Err(error),
            Ok(reply) => Ok(reply),
            Err(error) => Err(self.keeper.unreachable(error)),
        }
    }

    /// Sends a request, and gives up after `time_limit`. The request must change nothing, since the
    /// keeper may still read it later.
    pub async fn ask_within(&mut self, time_limit: Duration, request: &Request) -> Result<Reply> {
        let keeper = self.keeper.clone();
        let hint = "the machine may be overloaded; \
                    `kill -9` ends a ttypool-keeper that hangs, and its program";
        tokio::select! {
            biased;
            answer = self.ask(request) => answer,
            error = keeper.until_stopped() => Err(error),
            () = sleep(time_limit) => Err(keeper.unreachable("it does not answer").hint(hint)),
        }
    }

    /// A keeper that is continued carries out whatever lies in its socket, even if the sender has
    /// long given up. So a change is sent only to one that has just answered.
    pub async fn ask_for_change(&mut self, request: &Request) -> Result<Reply> {
        if !self.has_answered {
            self.ask_within(ANSWER_TIMEOUT, &Request::Hello).await?;
        }
        let keeper = self.keeper.clone();
        tokio::select! {
            biased;
            answer = self.ask(request) => answer,
            error = keeper.until_silent() => Err(error.of_unknown_effect()),
        }
    }

    /// Reads the screen's state, and the `parts` that are wanted besides.
    pub async fn snapshot(&mut self, parts: SnapshotParts) -> Result<Snapshot> {
        let SnapshotParts { rows, lines, reader } = parts;
        let request = &Request::Snapshot { rows, lines, reader };
        match self.ask_within(ANSWER_TIMEOUT, request).await? {
            Reply::Snapshot(snapshot) => Ok(*snapshot),
            _ => Err(self.unexpected()),
        }
    }

    /// Returns the error for a reply that does not fit its request.
    pub fn unexpected(&self) -> Error {
        self.keeper.unreachable("it gave an answer of the wrong kind")
    }
}

/// Takes a snapshot with its lines. It returns `None` if the keeper has gone, so that its files are
/// final, and an error if the keeper is there and does not answer.
pub(crate) async fn lines(
    pool: &Pool,
    terminal: &Terminal,
    other_parts: SnapshotParts,
) -> Result<Option<Snapshot>> {
    let Some(mut link) = Keeper::of(pool, terminal)?.connect().await? else { return Ok(None) };
    match link.snapshot(SnapshotParts { lines: true, ..other_parts }).await {
        Err(_) if link.is_closed => Ok(None),
        snapshot => snapshot.map(Some),
    }
}

/// Starts the terminal's agent if it is asleep, and returns once the record says what came of that.
pub async fn wake(pool: &Pool, terminal: &Terminal) -> Result<()> {
    let Some(pid) = terminal.read(|own| own.tracker().is_asleep().then_some(own.pid)) else {
        return Ok(());
    };
    while_running(pool, terminal, async |mut link| link.ask_for_change(&Request::Wake).await)
        .await?;
    terminal.until(|record| record.pid != pid || !record.is_running()).await;
    Ok(())
}

/// Does `work` with the keeper of a terminal that must be running.
pub async fn while_running<T>(
    pool: &Pool,
    terminal: &Terminal,
    work: impl AsyncFnOnce(KeeperLink) -> Result<T>,
) -> Result<T> {
    terminal.require_running()?;
    let result = async { work(KeeperLink::connect(pool, terminal).await?).await }.await;
    if result.as_ref().is_err_and(|error| error.code == Code::Unreachable)
        && Keeper::of(pool, terminal)?.stopped_pid().is_none()
    {
        // Most likely the program has just ended, and the record is about to say so.
        let ended = terminal.until(|record| !record.is_running());
        let _ = timeout(Duration::from_secs(1), ended).await;
        terminal.require_running()?;
    }
    result
}
