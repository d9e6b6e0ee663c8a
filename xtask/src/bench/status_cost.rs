//! What the pool's processes cost while a real agent works.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ttypool_os::process;
use ttypool_os::signals::Signal;

use super::{Bench, verdict};
use crate::{Result, output};

/// Between them they have hooks, OSC 7501, a title that spins, and a screen that is drawn whole.
const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "pi"];
const SETTLING: Duration = Duration::from_secs(5);
const SPAN: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Working {
    agent: String,
}

fn ttypool(arguments: &[&str]) -> Result<Value> {
    Ok(serde_json::from_str(&output(Command::new("ttypool").arg("--json").args(arguments))?)?)
}

/// How long the process's threads have been on a core.
fn processor_time(pid: u32) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir(format!("/proc/{pid}/task"))? {
        let counters = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        total += Duration::from_nanos(counters.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(total)
}

/// The percentage of a core that each process takes from now on, for [`SPAN`].
fn shares<const N: usize>(pids: [u32; N]) -> Result<[f64; N]> {
    let times = || pids.into_iter().map(processor_time).collect::<Result<Vec<_>>>();
    let (before, began) = (times()?, Instant::now());
    std::thread::sleep(SPAN);
    let (after, span) = (times()?, began.elapsed());
    let share = |each: usize| after[each].saturating_sub(before[each]).div_duration_f64(span);
    Ok(std::array::from_fn(|each| 100.0 * share(each)))
}

impl Working {
    /// Prints the percentages of a core that the daemon and the keeper take during a long reply,
    /// and that the keeper takes while nobody asks it for anything.
    pub fn measure(&self) -> Result<()> {
        ttypool(&["session", "open", ".", "--name=a", "--template", &self.agent, "--timeout=60"])?;
        ttypool(&["session", "send", "a", "long story", "--timeout=60"])?;
        std::thread::sleep(SETTLING);
        let pid = |value: &Value| value["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok());
        let daemon = pid(&ttypool(&["daemon", "status"])?).ok_or("no daemon runs")?;
        let agent = pid(&ttypool(&["terminal", "show", "a"])?["item"]).ok_or("it has ended")?;
        let keeper = process::lineage(agent).nth(1).ok_or("it has no keeper")?.pid;
        let [of_daemon, of_keeper] = shares([daemon, keeper])?;
        process::signal(daemon, Signal::STOP)?;
        let alone = shares([keeper]);
        process::signal(daemon, Signal::CONT)?;
        let status = ttypool(&["terminal", "show", "a"])?["item"]["agent"]["status"].take();
        ensure!(status == "running", "{} is {status}, and not at work", self.agent);
        println!("{}", json!([of_daemon, of_keeper, alone?[0]]));
        Ok(())
    }
}

impl Bench {
    pub(super) fn status_cost(&self) -> Result<()> {
        println!(
            "\n| Share of a core while it works | Daemon | Keeper | Keeper alone | Status | Target |"
        );
        println!("|---|---|---|---|---|---|");
        for agent in AGENTS {
            let printed = self.in_sandbox(agent, &["working", agent])?;
            let [daemon, keeper, alone]: [f64; 3] = serde_json::from_str(&printed)?;
            let status = daemon + (keeper - alone).max(0.0);
            let target = verdict("1%", status < 1.0);
            println!(
                "| `{agent}` | {daemon:.2}% | {keeper:.2}% | {alone:.2}% | {status:.2}% | {target} |"
            );
        }
        Ok(())
    }
}
