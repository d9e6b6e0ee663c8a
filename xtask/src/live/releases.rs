//! `cargo xtask live --versions`: the `status` scenario on releases that the rules were not written
//! from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};

use super::install::{self, Package};
use super::{AGENTS, Options, scenarios};
use crate::{Result, accuracy};

const AGES_IN_DAYS: [i64; 4] = [0, 30, 91, 182];

/// Picks the latest release as of each age. Previews and the pinned release are left out.
fn choose(times: &BTreeMap<String, Timestamp>, pinned: &str, now: Timestamp) -> BTreeSet<String> {
    let numbers = |version: &str| version.split('.').map(|part| part.parse().ok()).collect();
    let latest_at = |days: i64| {
        let then = now - SignedDuration::from_hours(24 * days);
        let out = times.iter().filter(|(_, at)| **at <= then);
        let numbered = out.filter_map(|(version, _)| {
            let numbers: Option<Vec<u64>> = numbers(version);
            Some((numbers?, version))
        });
        numbered.max().map(|(_, version)| version.clone())
    };
    AGES_IN_DAYS.into_iter().filter_map(latest_at).filter(|version| version != pinned).collect()
}

pub fn score_each(options: &Options, ttypool: &Path) -> Result<()> {
    let recordings = install::root()?.join("recordings");
    let is_chosen = |agent: &&str| match options.agents.as_slice() {
        [] => *agent != "agent",
        named => named.iter().any(|own| own == agent),
    };
    let mut failed = Vec::new();
    for agent in AGENTS.into_iter().filter(is_chosen) {
        let package = Package::of(agent)?;
        for version in choose(&package.release_times()?, &package.pinned, Timestamp::now()) {
            println!("\n{agent} {version}");
            let mut run = Command::new(std::env::current_exe()?);
            run.args(["live", "--agent", agent, "--release", &version, "--binary"]).arg(ttypool);
            run.args(["--scenario", scenarios::STATUS, "--record"]).arg(&recordings);
            let status = run.args(options.keep.then_some("--keep")).status()?;
            ensure!(status.code().is_some(), "interrupted");
            failed.extend((!status.success()).then(|| format!("{agent} {version}")));
        }
    }
    if recordings.exists() {
        println!("\nThe recordings are in {}.", recordings.display());
        accuracy::run(&accuracy::Options::for_each_in(recordings))?;
    }
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_full_release_at_each_age_is_chosen_once() {
        let times = [
            ("0.9.0", "2026-01-01"),
            ("0.10.0", "2026-11-01"),
            ("0.9.1", "2026-11-15"),
            ("1.0.0-beta", "2026-11-20"),
            ("1.0.0", "2026-12-20"),
        ];
        let at = |date: &str| format!("{date}T00:00:00Z").parse().unwrap();
        let times = times.map(|(version, date)| (version.to_owned(), at(date))).into();
        let chosen = |pinned| Vec::from_iter(choose(&times, pinned, at("2026-12-31")));
        assert_eq!(chosen("1.0.0"), ["0.10.0", "0.9.0"]);
        assert_eq!(chosen("0.9.0"), ["0.10.0", "1.0.0"]);
    }
}
