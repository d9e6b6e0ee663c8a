//! What the pool's processes cost while a real agent works.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ttypool_os::process;

use super::{Bench, verdict};
use crate::{Result, output};

/// Between them they have hooks, OSC 7501, a title that spins, and a screen that is drawn whole.
const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "pi"];
const SETTLING: Duration = Duration::from_secs(5);
const SPAN: Duration = Duration::from_secs(20);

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

impl Working {
    /// Prints the percentages of a core that the daemon and the keeper take during a long reply.
    pub fn measure(&self) -> Result<()> {
        ttypool(&["session", "open", ".", "--name=a", "--template", &self.agent, "--timeout=60"])?;
        ttypool(&["session", "send", "a", "long story", "--timeout=60"])?;
        std::thread::sleep(SETTLING);
        let pid = |value: &Value| value["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok());
        let daemon = pid(&ttypool(&["daemon", "status"])?).ok_or("no daemon runs")?;
        let agent = pid(&ttypool(&["terminal", "show", "a"])?["item"]).ok_or("it has ended")?;
        let keeper = process::lineage(agent).nth(1).ok_or("it has no keeper")?.pid;
        let times = || Result::Ok([processor_time(daemon)?, processor_time(keeper)?]);
        let (before, began) = (times()?, Instant::now());
        std::thread::sleep(SPAN);
        let (after, span) = (times()?, began.elapsed());
        let status = ttypool(&["terminal", "show", "a"])?["item"]["agent"]["status"].take();
        ensure!(status == "running", "{} is {status}, and not at work", self.agent);
        let share = |each: usize| after[each].saturating_sub(before[each]).div_duration_f64(span);
        println!("{}", json!([100.0 * share(0), 100.0 * share(1)]));
        Ok(())
    }
}

impl Bench {
    pub(super) fn status_cost(&self) -> Result<()> {
        println!("\n| Share of a core while it works | Daemon | Keeper | Both | Target |");
        println!("|---|---|---|---|---|");
        for agent in AGENTS {
            let printed = self.in_sandbox(agent, &["working", agent])?;
            let [daemon, keeper]: [f64; 2] = serde_json::from_str(&printed)?;
            let (both, target) = (daemon + keeper, verdict("1%", daemon + keeper < 1.0));
            println!("| `{agent}` | {daemon:.2}% | {keeper:.2}% | {both:.2}% | {target} |");
        }
        Ok(())
    }
}
