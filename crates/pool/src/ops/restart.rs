//! `restart`. All that could refuse it is looked at before the program is killed.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use ttypool_history::saved;
use ttypool_protocol::ops::{Restart, Restarted};
use ttypool_protocol::terminal::State;
use ttypool_protocol::{Error, Result};

use super::create::{checked, env_names};
use super::end;
use crate::cursor::Cursor;
use crate::launch::launch;
use crate::record::{Launching, Record};
use crate::registry::Terminal;
use crate::{Call, Perform, Pool, blocking, keeper, output};

/// This much space is enough for the old program's last screen, and for the files that the new one
/// starts with.
const ROOM_NEEDED: usize = 512 << 10;
/// A keeper that cannot write tries again several times within this.
const SAVE_TIMEOUT: Duration = Duration::from_secs(2);
const SAVE_CHECK_INTERVAL: Duration = Duration::from_millis(100);
const FREE_SPACE: &str = "free some space, as with `ttypool history prune --older-than 7d`";

impl Perform<Pool> for Restart {
    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Restarted> {
        let terminal = call.find(&self.target)?;
        let _lifecycle = terminal.lifecycle.lock().await;
        let record = terminal.until(|record| record.launching.is_none()).await;
        terminal.require_present()?;
        record.require_not_moved()?;
        let named = env_names(&self.origin);
        let is_missing =
            |name: &&String| !named.contains(*name) && self.origin.context.var(name).is_none();
        let missing_env = record.env_names.iter().filter(is_missing).cloned().collect();
        let cursor = async || {
            let history = output::history(pool, &terminal).await?;
            Ok::<_, Error>(Cursor::new(&terminal.uid, history.mark_for_next_run()).encode())
        };
        let restarted = |cursor| Restarted {
            target: record.target(),
            state: State::Running,
            cursor,
            missing_env,
        };
        if record.is_launch_of(&call.request_id) {
            return Ok(restarted(cursor().await?));
        }

        let config = pool.config().await?;
        let command = if self.command.is_empty() { record.command.clone() } else { self.command };
        let cwd = self.cwd.unwrap_or_else(|| record.cwd.clone());
        let origin = checked(&command, &cwd, self.origin).await?;
        require_room(pool, &terminal).await?;
        require_output_saved(pool, &terminal).await?;
        end::kill(pool, &terminal, config.kill_grace).await?;
        let start_again = async {
            require_output_saved(pool, &terminal).await?;
            end::wait_for_keeper_exit(pool, &terminal).await?;
            let cursor = cursor().await?;
            let mut edit = pool.registry.edit().await;
            let request_id = call.request_id.clone();
            let env_names = &record.env_names | &named;
            let launching = Some(Launching { request_id, command, env_names });
            let is_driven_by_person = Some(call.caller.is_person);
            edit.put(Record {
                launching,
                cwd,
                is_driven_by_person,
                has_keeper: true,
                ..terminal.record()
            });
            // The program has been killed, so a disk that has filled since must not stop the next.
            edit.commit_fact().await;
            launch(pool, &terminal, origin, config).await.map(|_| cursor)
        };
        let cursor = start_again.await.map_err(|mut error| {
            if record.is_running() {
                error.message += "; the earlier program has been killed";
            }
            error
        })?;
        Ok(restarted(cursor))
    }
}

/// Writes to the disk and to the registry, since free space says nothing of quotas and limits.
async fn require_room(pool: &Pool, terminal: &Terminal) -> Result<()> {
    let probe = pool.places.run().join(format!("{}.room", terminal.uid));
    let target = terminal.target();
    blocking(move || {
        let written = fs::write(&probe, vec![1; ROOM_NEEDED]);
        let _ = fs::remove_file(&probe);
        written.map_err(|error| {
            Error::failed(format_args!("restart {target}"), error).hint(FREE_SPACE)
        })
    })
    .await?;
    let mut edit = pool.registry.edit().await;
    edit.put(terminal.record());
    edit.commit().await
}

/// Refuses while the keeper has output only in its memory, which would go with it.
async fn require_output_saved(pool: &Pool, terminal: &Terminal) -> Result<()> {
    let Some(cause) = terminal.read(|record| record.recording_error.clone()) else { return Ok(()) };
    let Some(live) = keeper::lines(pool, terminal, keeper::SnapshotParts::NONE).await? else {
        return Ok(());
    };
    let deadline = Instant::now() + SAVE_TIMEOUT;
    while Instant::now() < deadline {
        let directory = pool.places.terminal(&terminal.uid);
        let on_disk = blocking(move || Ok(saved::read(&directory).unwrap_or(None))).await?;
        if on_disk.and_then(|snapshot| snapshot.last_output_at) >= live.last_output_at {
            return Ok(());
        }
        sleep(SAVE_CHECK_INTERVAL).await;
    }
    let step = format!("save the last output of {}, which a restart would lose", terminal.target());
    Err(Error::failed(step, cause).hint(FREE_SPACE))
}
