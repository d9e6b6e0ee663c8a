//! What a prompt transaction costs, with an agent that answers at once.

use std::path::Path;
use std::time::Instant;

use super::peers::{Multiplexer, Ttypool};
use super::{Bench, medians, verdict};
use crate::Result;

const PROMPTS: usize = 100;
const AT_ONCE: usize = 50;
const PROMPTS_EACH: usize = 5;

impl Bench {
    pub(super) fn sessions(&self) -> Result<()> {
        let (pool, scratch) = (Ttypool::start(&self.ttypool)?, self.scratch.path());
        std::os::unix::fs::symlink(ttypool_fake_agent::binary(), scratch.join("claude"))?;
        let agents = ttypool_status::Agents::bundled();
        let pause = agents.named("claude").map_or(0, |agent| agent.typing.pause_ms);
        open(&pool, scratch, "one")?;
        let [time] = medians(PROMPTS, [&|round| converse(&pool, "one", round)])?;
        let added = time * 1000.0 - f64::from(pause);
        println!("\n| Sessions | Result | Target |\n|---|---|---|");
        println!(
            "| `send --wait`, beyond the agent's pause of {pause} ms | {added:.1} ms | {} |",
            verdict("100 ms", added < 100.0)
        );

        let names: Vec<_> = (0..AT_ONCE).map(|number| format!("s{number}")).collect();
        names.iter().try_for_each(|name| open(&pool, scratch, name))?;
        let (pool, start) = (&pool, Instant::now());
        let answered = std::thread::scope(|scope| {
            let count =
                |name| (0..PROMPTS_EACH).filter(|n| converse(pool, name, *n).is_ok()).count();
            let drivers: Vec<_> =
                names.iter().map(|name| scope.spawn(move || count(name))).collect();
            drivers.into_iter().map(|driver| driver.join().unwrap_or(0)).sum::<usize>()
        });
        println!(
            "| {AT_ONCE} sessions at once, {PROMPTS_EACH} prompts each | {answered} right replies in {:.1} s | {} |",
            start.elapsed().as_secs_f64(),
            verdict("all", answered == AT_ONCE * PROMPTS_EACH)
        );
        Ok(())
    }
}

fn open(pool: &Ttypool, directory: &Path, name: &str) -> Result<()> {
    let mut command = pool.command(&["session", "open", "--name", name]);
    crate::output(command.arg(directory).arg("--").arg(directory.join("claude"))).map(drop)
}

fn converse(pool: &Ttypool, name: &str, round: usize) -> Result<()> {
    let prompt = format!("{name}-{round}");
    match pool.run(&["session", "send", name, &prompt, "--wait"])? {
        reply if reply == format!("re: {prompt}\n") => Ok(()),
        reply => Err(format!("the reply to {prompt} was {reply:?}").into()),
    }
}
