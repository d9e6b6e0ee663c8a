//! `cargo xtask simulate`: many more seeds of the simulation than the tests run.

use std::time::Instant;

use crate::Result;

#[derive(clap::Args)]
pub struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many seeds to run
    #[arg(long, default_value_t = 1_000_000)]
    seeds: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let started = Instant::now();
    let seeds = options.from..options.from.saturating_add(options.seeds);
    ttypool_simulation::run(seeds).map_err(|failure| failure.to_string())?;
    println!("{} seeds keep every promise, in {:.1?}", options.seeds, started.elapsed());
    Ok(())
}
