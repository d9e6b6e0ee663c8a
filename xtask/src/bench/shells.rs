//! What marks add to a shell's start, and what a command costs.

use std::time::{Duration, Instant};

use super::peers::{Multiplexer, Ttypool};
use super::{Bench, medians, verdict};
use crate::Result;

pub const SHELLS: [&str; 4] = ["bash", "zsh", "fish", "dash"];
const STARTS: usize = 41;
const COMMANDS: usize = 100;
const START_LIMIT: Duration = Duration::from_secs(10);

impl Bench {
    pub(super) fn shells(&self) -> Result<()> {
        println!(
            "\n| Shell | Start with marks | Without | Target | `send --wait` of `true` | Target |"
        );
        println!("|---|---|---|---|---|---|");
        for shell in SHELLS {
            let marked = Ttypool::start(&self.ttypool)?;
            let unmarked = Ttypool::start(&self.ttypool)?;
            unmarked.run(&["config", "set", "terminal.shell_marks", "false"])?;
            for pool in [&marked, &unmarked] {
                // With none, zsh offers to make one.
                std::fs::write(pool.home().join(".zshrc"), "")?;
            }
            let with_marks = |round| start(&marked, shell, round);
            let without = |round| start(&unmarked, shell, round);
            let [with, without] =
                medians(STARTS, [&with_marks, &without])?.map(|time| time * 1000.0);
            let send = |_| marked.run(&["session", "send", "s0", "true", "--wait"]).map(drop);
            let [command] = medians(COMMANDS, [&send])?.map(|time| time * 1000.0);
            println!(
                "| {shell} | {with:.1} ms | {without:.1} ms | {} | {command:.1} ms | {} |",
                verdict("10 ms more", with - without <= 10.0),
                verdict("50 ms", command <= 50.0)
            );
        }
        Ok(())
    }
}

/// Returns once the shell has drawn its first prompt.
fn start(pool: &Ttypool, shell: &str, round: usize) -> Result<()> {
    let name = format!("s{round}");
    let began = Instant::now();
    pool.run(&["new", "--name", &name, "--", shell])?;
    while !pool
        .run(&["terminal", "capture", &name, "--live"])?
        .trim_end()
        .ends_with(['$', '#', '%', '>'])
    {
        if began.elapsed() > START_LIMIT {
            return Err(format!("{shell} shows no prompt").into());
        }
    }
    Ok(())
}
