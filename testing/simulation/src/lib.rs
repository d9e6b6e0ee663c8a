//! Runs the real `status` and `delivery` crates against a model agent, a model keeper and a model
//! daemon, on a simulated clock. A seed chooses what happens and when, and the promises are checked
//! at every step. `docs/simulation.md` says what is modelled, and what is not.

#![warn(missing_docs)]

mod agent;
mod callers;
mod daemon;
mod keeper;
mod promises;
mod scenario;
mod shrink;
mod store;
mod world;

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::scenario::Scenario;
use crate::world::World;

/// A seed under which a promise is broken.
#[derive(Debug)]
pub struct Failure {
    /// The seed, which gives the same run every time.
    pub seed: u64,
    /// What happens in the smallest part of that run that still breaks the promise, line by line.
    pub story: Vec<String>,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seed = self.seed;
        writeln!(formatter, "Seed {seed} breaks a promise. To see it again:")?;
        writeln!(formatter, "cargo xtask simulate --from {seed} --seeds 1\n")?;
        self.story.iter().try_for_each(|line| writeln!(formatter, "{line}"))
    }
}

/// Runs every one of `seeds`, on all cores. Gives the failure with the lowest seed, if there is one.
pub fn run(seeds: Range<u64>) -> Result<(), Failure> {
    let next = AtomicU64::new(seeds.start);
    let first_failure = AtomicU64::new(seeds.end);
    let work = || {
        loop {
            let seed = next.fetch_add(1, Ordering::Relaxed);
            if seed >= first_failure.load(Ordering::Relaxed) {
                return;
            }
            if World::run(&Scenario::from_seed(seed)).is_err() {
                first_failure.fetch_min(seed, Ordering::Relaxed);
            }
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(work))));
    match first_failure.into_inner() {
        seed if seed < seeds.end => {
            Err(Failure { seed, story: World::tell(&shrink::shrink(Scenario::from_seed(seed))) })
        }
        _ => Ok(()),
    }
}
