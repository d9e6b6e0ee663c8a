//! Running the config's `[[on]]` commands. Each gets its events one at a time, in order.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use ttypool_config::EventCommand;
use ttypool_os::process;
use ttypool_os::signals::Signal;
use ttypool_protocol::event::Event;
use ttypool_protocol::launch::{CALLER, CLI_BIN};
use ttypool_protocol::text::brief;
use ttypool_protocol::wire;

use crate::{Pool, log};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// A command that causes its own event would otherwise take a whole core.
const MIN_GAP: Duration = Duration::from_millis(50);
const MAX_WAITING: usize = 1000;
const MAX_LOGGED_BYTES: usize = 500;
const PAGE: u16 = 500;

/// The events that wait for one command, and whether the latest had to be dropped.
type Queue = (mpsc::Sender<Event>, bool);

/// Hands each event after number `after` to the commands that are for it.
pub async fn follow(pool: Arc<Pool>, mut after: u64) {
    let mut last_seq = pool.registry.last_seq();
    let mut queues = HashMap::<(String, String), Queue>::new();
    while let Ok(through) = last_seq.wait_for(|last| *last > after).await.map(|last| *last) {
        // With a mistake in the config, the commands that it last had go on.
        let _ = pool.config().await;
        let commands = pool.latest_config.borrow().event_commands.clone();
        queues.retain(|(event, run), _| {
            commands.iter().any(|own| own.event == *event && own.run == *run)
        });
        if commands.is_empty() {
            after = through;
            continue;
        }
        let page = pool.registry.with_store(move |store| store.events(after, through, None, PAGE));
        let page = page.await.inspect_err(|error| log(error)).unwrap_or_default();
        after = page.get(usize::from(PAGE) - 1).map_or(through, |(_, last)| last.seq);
        for command in &commands {
            let key = (command.event.clone(), command.run.clone());
            let (queue, is_full) = queues.entry(key).or_insert_with(|| start(&pool, command));
            for (_, event) in page.iter().filter(|(_, event)| event.has_type(&command.event)) {
                let was_full = std::mem::replace(is_full, queue.try_send(event.clone()).is_err());
                if *is_full && !was_full {
                    log(format_args!(
                        "{}: {MAX_WAITING} events wait for its command, so newer ones are dropped",
                        command.place
                    ));
                }
            }
        }
    }
}

fn start(pool: &Arc<Pool>, command: &EventCommand) -> Queue {
    let (queue, mut events) = mpsc::channel(MAX_WAITING);
    let (pool, command) = (Arc::clone(pool), command.clone());
    tokio::spawn(async move {
        let mut last_failure = None;
        // The queue is closed when the command leaves the config.
        while let Some(event) = events.recv().await.filter(|_| !events.is_closed()) {
            let failure = tokio::join!(run(&pool, &command.run, &event), sleep(MIN_GAP)).0.err();
            if let Some(cause) = failure.as_ref().filter(|_| failure != last_failure) {
                log(format_args!(
                    "{}: its command failed for event {}: {cause}",
                    command.place, event.seq
                ));
            }
            last_failure = failure;
        }
    });
    (queue, false)
}

async fn run(pool: &Pool, line: &str, event: &Event) -> Result<(), String> {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", line]).envs(pool.places.variables()).env(CALLER, "on-event");
    shell.envs(process::installed_executable().map(|path| (CLI_BIN, path)));
    shell.current_dir(std::env::home_dir().filter(|home| home.is_dir()).unwrap_or("/".into()));
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    process::isolate(&mut shell);
    let mut child =
        tokio::process::Command::from(shell).spawn().map_err(|error| error.to_string())?;
    let (group, stdin, stderr) = (child.id(), child.stdin.take(), child.stderr.take());
    let mut said = Vec::new();
    let talk = async {
        let Some((mut stdin, mut stderr)) = stdin.zip(stderr) else { return };
        // The command does not have to read its input.
        let tell = async move { stdin.write_all(&wire::encode(event)).await };
        let listen = async {
            (&mut stderr).take(MAX_LOGGED_BYTES as u64).read_to_end(&mut said).await?;
            tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await
        };
        let _ = tokio::join!(tell, listen);
    };
    let ended = tokio::select! {
        biased;
        // A process that it leaves behind may keep the pipe open, so only its own end counts.
        never = async { talk.await; std::future::pending().await } => never,
        ended = timeout(TIME_LIMIT, child.wait()) => ended,
    };
    let said = brief(&String::from_utf8_lossy(&said), MAX_LOGGED_BYTES);
    match ended {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(Ok(status)) => Err(format!("it ended with {status}: {said}")),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => {
            group.inspect(|group| _ = process::signal_group(*group, Signal::KILL));
            let _ = child.wait().await;
            Err(format!("it was killed after {} s: {said}", TIME_LIMIT.as_secs()))
        }
    }
}
