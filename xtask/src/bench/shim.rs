//! The calls of an agent team, to the shim and to tmux.

use super::peers::{Multiplexer, Tmux, Ttypool};
use super::{Bench, CALLS, TMUX_DEFAULT_HISTORY, medians, verdict};
use crate::{Result, output};

const LINES: [&str; 5] = [
    "list-panes -t @0 -F #{pane_id}",
    "display-message -t %0 -p #{window_id}",
    "set-option -p -t %0 pane-border-style fg=colourROUND",
    "respawn-pane -k -t %1 -- cat",
    "split-window -d -t %0 -v -P -- true",
];

impl Bench {
    pub(super) fn shim(&self) -> Result<()> {
        let (pool, tmux) =
            (Ttypool::start(&self.ttypool)?, Tmux::start(&self.tmux, TMUX_DEFAULT_HISTORY)?);
        pool.run(&["config", "set", "agent_teams.enabled", "true"])?;
        let environment = pool.hold_terminal("lead")?;
        let shim = |words: &[&str]| {
            output(
                std::process::Command::new("tmux")
                    .env_clear()
                    .envs(environment.clone())
                    .args(words),
            )
        };
        tmux.run(&["new-session", "-d", "-x", "120", "-y", "400", "cat"])?;
        tmux.run(&["split-window", "-d", "cat"])?;
        shim(&["split-window", "-d", "cat"])?;
        println!("\n| Shim | ttypool | tmux | Time over tmux's | Target |\n|---|---|---|---|---|");
        for line in LINES {
            let call = |run: &dyn Fn(&[&str]) -> Result<String>, round: usize| {
                run(&line.replace("ROUND", &round.to_string()).split(' ').collect::<Vec<_>>())
                    .map(drop)
            };
            let times = medians(
                CALLS / 3,
                [&|round| call(&shim, round), &|round| call(&|words| tmux.run(words), round)],
            )?;
            let ([ours, theirs], name) =
                (times.map(|seconds| seconds * 1000.0), line.split(' ').next().unwrap_or(line));
            println!(
                "| {name} | {ours:.2} ms | {theirs:.2} ms | {:.2} | {} |",
                ours / theirs,
                verdict("1.5", ours <= 1.5 * theirs)
            );
        }
        Ok(())
    }
}
