//! What only the daemon can tell `doctor`.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use tokio::task::JoinSet;
use ttypool_history::{History, saved};
use ttypool_protocol::gap::{Gap, GapCause};
use ttypool_protocol::keeper::Request;
use ttypool_protocol::ops::{Examine, Examined, RunningAgent, Selection};
use ttypool_protocol::{Code, Error, Result};

use super::end;
use crate::record::Record;
use crate::registry::Terminal;
use crate::store::Store;
use crate::{Call, Perform, Pool, blocking, keeper, open_files, output, retention};

const PING_TIMEOUT: Duration = Duration::from_secs(2);
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(60);

impl Perform<Pool> for Examine {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Examined> {
        let pool = &pool;
        let registry_problem = pool.registry.with_store(Store::check).await.err();
        let terminals = pool.registry.select(&Selection::default(), &call.caller)?;
        let pings: JoinSet<_> = terminals
            .iter()
            .filter(|terminal| terminal.read(Record::is_running))
            .map(|terminal| ping(Arc::clone(pool), Arc::clone(terminal)))
            .collect();
        let short_of_files = open_files::problem(pings.len());
        let mut problems: Vec<_> = pings.join_all().await.into_iter().flatten().collect();
        problems.extend(short_of_files);
        for terminal in &terminals {
            problems.extend(check_history(pool, terminal).await.err());
        }
        let places = pool.places.clone();
        let agent_problems =
            blocking(move || Ok(ttypool_integration::load_agents(&places).1)).await?;
        let mut disk_use = end::disk_use(pool, &terminals).await?;
        disk_use.sort_by_key(|item| std::cmp::Reverse(item.bytes));
        let clock_problem = check_clock(&terminals).err();
        Ok(Examined {
            registry_problem,
            clock_problem,
            agent_problems,
            agents: terminals.iter().filter_map(|terminal| running_agent(pool, terminal)).collect(),
            terminal_problems: problems,
            disk_use,
            bounded_bytes: retention::used(pool).await?,
            dropped: pool.retention.dropped(),
        })
    }
}

fn running_agent(pool: &Pool, terminal: &Terminal) -> Option<RunningAgent> {
    terminal.read(|record| {
        let tracker = Some(record.tracker()).filter(|_| record.is_running())?;
        Some(RunningAgent {
            target: record.target(),
            name: tracker.agent_on_screen(pool.agents())?,
            unfit_rule: tracker.unfit_rule().map(str::to_owned),
        })
    })
}

async fn check_history(pool: &Pool, terminal: &Terminal) -> Result<()> {
    let target = terminal.target();
    if let Some(cause) = terminal.read(|record| record.recording_error.clone()) {
        return Err(Error::failed(format_args!("record {target}"), cause)
            .hint("free some space, as with `ttypool history prune --older-than 7d`"));
    }
    let history = output::history(pool, terminal).await?;
    let directory = pool.places.terminal(&terminal.uid);
    let damage =
        blocking(move || find_damage(&history, &directory, &target).map_err(output::unreadable))
            .await?;
    if damage.is_empty() || output::require_not_removed(terminal).await.is_err() {
        return Ok(());
    }
    Err(Error::new(Code::Failed, damage.join("; ")).hint(
        "the rest is still there: `history export` saves it, and `terminal remove` deletes it",
    ))
}

/// What the quota, a full disk or a keeper's death has taken is no damage.
fn find_damage(history: &History, directory: &Path, target: &str) -> io::Result<Vec<String>> {
    let is_damage = |gap: &&Gap| match gap.cause {
        GapCause::Damaged => true,
        // The quota takes only the first lines.
        GapCause::Unknown => gap.first_line > 1,
        _ => false,
    };
    let mut findings: Vec<_> =
        history.gaps()?.iter().filter(is_damage).map(|gap| format!("in {target}, {gap}")).collect();
    if let Err(cause) = saved::read(directory) {
        findings.push(format!("cannot read the last screen of {target}: {cause}"));
    }
    if let count @ 1.. = ttypool_history::count_damaged(directory)? {
        findings.push(format!("the history of {target} has damaged blocks: {count}"));
    }
    Ok(findings)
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
        async |mut link: keeper::KeeperLink| link.ask_within(PING_TIMEOUT, &Request::Hello).await;
    let error = keeper::while_running(&pool, &terminal, hello).await.err()?;
    terminal.read(Record::is_running).then_some(error)
}
