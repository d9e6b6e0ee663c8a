//! What only the daemon can tell `doctor`.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use tokio::task::JoinSet;
use ttypool_config::Places;
use ttypool_history::saved;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::ops::{Examine, Examined, Selection};
use ttypool_protocol::{Code, Error, Result};

use super::{Call, Perform, end};
use crate::record::Record;
use crate::registry::Terminal;
use crate::store::Store;
use crate::{Pool, blocking, keeper};

const PING_PATIENCE: Duration = Duration::from_secs(2);
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(60);

impl Perform for Examine {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<Examined> {
        let pool = &call.pool;
        let registry_problem = pool.registry.with_store(Store::check).await.err();
        let terminals = pool.registry.select(&Selection::default(), &call.caller)?;
        let pings: JoinSet<_> = terminals
            .iter()
            .filter(|terminal| terminal.read(Record::is_running))
            .map(|terminal| ping(Arc::clone(pool), Arc::clone(terminal)))
            .collect();
        let mut problems: Vec<_> = pings.join_all().await.into_iter().flatten().collect();
        let (places, examined) = (pool.places.clone(), terminals.clone());
        let (in_files, agent_problems) = blocking(move || {
            let in_files: Vec<_> = examined
                .iter()
                .filter_map(|terminal| check_files(&places, terminal).err())
                .collect();
            Ok((in_files, ttypool_integration::load_agents(&places).1))
        })
        .await?;
        problems.extend(in_files);
        let mut disk_use = end::disk_use(pool, &terminals).await?;
        disk_use.sort_by_key(|item| std::cmp::Reverse(item.bytes));
        let clock_problem = check_clock(&terminals).err();
        Ok(Examined {
            registry_problem,
            clock_problem,
            agent_problems,
            terminal_problems: problems,
            disk_use,
        })
    }
}

fn check_files(places: &Places, terminal: &Terminal) -> Result<()> {
    let (target, directory) = (terminal.target(), places.terminal(&terminal.uid));
    if let Some(cause) = terminal.read(|record| record.recording_error.clone()) {
        return Err(Error::failed(format_args!("record {target}"), cause)
            .hint("free some space, as with `ttypool history prune`"));
    }
    let rest =
        "the rest is still there: `history export` saves it, and `terminal remove` deletes it";
    saved::read(&directory).map_err(|cause| {
        Error::failed(format_args!("read the last screen of {target}"), cause).hint(rest)
    })?;
    match ttypool_history::count_damaged(&directory).map_err(crate::output::unreadable)? {
        0 => Ok(()),
        count => Err(Error::new(
            Code::Failed,
            format!("the history of {target} has damaged blocks: {count}"),
        )
        .hint(rest)),
    }
}

fn check_clock(terminals: &[Arc<Terminal>]) -> Result<()> {
    let latest =
        |record: &Record| record.last_output_at.max(record.exited_at).max(Some(record.created_at));
    let Some(latest) = terminals.iter().filter_map(|terminal| terminal.read(latest)).max() else {
        return Ok(());
    };
    if latest.duration_since(ttypool_protocol::now()) <= CLOCK_TOLERANCE {
        return Ok(());
    }
    Err(Error::new(Code::Failed, format!("the clock has been set back: the pool has times up to {latest:.0}"))
        .hint("correct it if it is wrong; nothing is lost, but ages, --newer and --older-than are off until then"))
}

async fn ping(pool: Arc<Pool>, terminal: Arc<Terminal>) -> Option<Error> {
    let hello =
        async |mut link: keeper::Link| link.ask_within(PING_PATIENCE, &Request::Hello).await;
    let error = keeper::while_running(&pool, &terminal, hello).await.err()?;
    let hint = "if its ttypool-keeper process was stopped, continue it with `kill -CONT`";
    terminal.read(Record::is_running).then(|| error.hint(hint))
}
