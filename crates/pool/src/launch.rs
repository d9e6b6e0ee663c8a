//! Having a keeper started.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ttypool_config::Config;
use ttypool_integration::{shell, shim, wrapper};
use ttypool_os::{lock, process, socket};
use ttypool_protocol::launch::{CLI_BIN, Context, Launch, Launched};
use ttypool_protocol::ops::Origin;
use ttypool_protocol::{Error, Result, wire};

use crate::record::Record;
use crate::registry::Terminal;
use crate::{Pool, blocking, environment, journal, log};

/// The argument that makes this binary a spawner.
pub const SPAWNER_ARGUMENT: &str = "__spawner";
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// The small process that forks keepers. It is started when first needed, and again if it has been
/// killed.
#[derive(Default)]
pub struct Spawner(Mutex<Option<(Child, UnixStream)>>);

impl Spawner {
    fn fork_keeper(&self, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut spawner = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((child, channel)) = spawner.as_mut() {
            if socket::send_descriptors(channel, descriptors).is_ok() {
                return Ok(());
            }
            let _ = child.kill();
            let _ = child.wait();
        }
        let (ours, theirs) = UnixStream::pair()?;
        // The binary on disk may be a newer one by now, and must not be mixed with this daemon.
        let child = Command::new(process::running_executable()?)
            .arg0(process::installed_executable()?)
            .arg(SPAWNER_ARGUMENT)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .process_group(0)
            .spawn()?;
        socket::send_descriptors(&spawner.insert((child, ours)).1, descriptors)
    }
}

/// Starts what the terminal's record says it is `launching`. The keeper's journal settles that
/// record either way, as it would for the next daemon if this one died here.
pub async fn launch(
    pool: &Arc<Pool>,
    terminal: &Arc<Terminal>,
    origin: Origin,
    config: Config,
) -> Result<Record> {
    let record = terminal.record();
    let for_thread = Arc::clone(pool);
    let launched = blocking(move || start_keeper(&for_thread, &record, origin, &config)).await;
    tokio::spawn(journal::watch_keeper(Arc::clone(pool), Arc::clone(terminal), None));
    let record = terminal.until(|record| record.launching.is_none()).await;
    launched?;
    terminal.require_present()?;
    Ok(record)
}

fn start_keeper(pool: &Pool, record: &Record, mut origin: Origin, config: &Config) -> Result<()> {
    let places = &pool.places;
    let directory = places.terminal(&record.uid);
    let token = ttypool_protocol::random_id()? + &ttypool_protocol::random_id()?;
    let mut command: Vec<_> =
        record.launching.iter().flat_map(|launch| launch.command.clone()).collect();
    if let Some(resumed) = record.tracker().conversation().filter(|own| own.is_named_in(&command)) {
        resumed.restore_directories(&mut origin.context);
    }
    let pipes_stdin = origin.pipes_stdin;
    let mut context = environment::prepare(origin, record, &token, places, config)?;
    shell::remove_marks(&mut context);
    if config.marks_shells {
        // If the marks cannot be added, as on a full disk, the shell starts without them.
        shell::add_marks(&mut context, &mut command, places).unwrap_or_else(log);
    }
    wrap_agents(pool, &mut command, &mut context, config);
    shim::prepare(&mut context, places, config.hosts_teams)?;
    let launch = Launch {
        command,
        cwd: record.cwd.clone(),
        size: record.size,
        colors: ttypool_config::colors::last_seen(places),
        context,
        directory: directory.clone().into_os_string().into(),
        history_quota: config.history_quota(),
        journal: record.journal,
        token,
        pipes_stdin,
    };
    let socket = places.keeper_socket(&record.uid)?;
    let send_launch = || -> io::Result<Launched> {
        std::fs::create_dir_all(&directory)?;
        let lock = lock::acquire(&places.keeper_lock(&record.uid), LOCK_TIMEOUT)?
            .ok_or_else(|| io::Error::other("the last one still holds its lock"))?;
        let listener = socket::listen(&socket)?;
        let (mut ours, theirs) = UnixStream::pair()?;
        pool.spawner.fork_keeper(&[lock.as_fd(), listener.as_fd(), theirs.as_fd()])?;
        drop((lock, listener, theirs));
        ours.write_all(&wire::encode(&launch))?;
        let mut answer = Vec::new();
        BufReader::new(ours).read_until(b'\n', &mut answer)?;
        serde_json::from_slice(&answer).map_err(|_| io::Error::other("it ended without a word"))
    };
    send_launch().map_err(|error| Error::failed("start a keeper", error))?
}

/// Returns the command that starts an agent through the wrapper, which gives it its hooks.
pub fn wrapped(binary: &str, command: &[String]) -> Vec<String> {
    [binary, wrapper::ARGUMENT]
        .map(str::to_owned)
        .into_iter()
        .chain(command.iter().cloned())
        .collect()
}

/// An agent that is the command itself is started through the wrapper, whatever its path.
fn wrap_agents(pool: &Pool, command: &mut Vec<String>, context: &mut Context, config: &Config) {
    wrapper::remove_from(context);
    if command.first().is_some_and(|program| pool.agents.run_as(program).is_some()) {
        let binary = context.var(CLI_BIN).and_then(|path| path.as_os_str().to_str());
        if let Some(binary) = binary {
            *command = wrapped(binary, command);
        }
    } else if config.wraps_agents {
        // If the wrappers cannot be added, as on a full disk, the terminal starts without them.
        wrapper::add_to(context, command, &pool.agents, &pool.places).unwrap_or_else(log);
    }
}
