//! Running each scenario with each agent at each size, one at a time.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::handle::Live;
use super::scenarios::{self, Scenario};
use super::{AGENTS, Setup};
use crate::Result;

/// The default, and a phone's.
const SIZES: [(u16, u16); 2] = [(120, 40), (47, 30)];

/// An empty list of names chooses all.
pub fn run(setup: &Setup, agents: &[String], scenarios: &[String]) -> Result<()> {
    let is_in = |names: &[String], name: &str| names.is_empty() || names.iter().any(|n| n == name);
    let mut failures = Vec::new();
    print_row(["SCENARIO", "AGENT", "SIZE", "RESULT", "TIME"]);
    for scenario in scenarios::ALL.iter().filter(|scenario| is_in(scenarios, scenario.name)) {
        for agent in AGENTS.into_iter().filter(|agent| is_in(agents, agent)) {
            for (cols, rows) in SIZES {
                let started = Instant::now();
                let live = Live::new(setup, agent, (cols, rows))?;
                let failure = failure_of(scenario, &live);
                if setup.interrupted.load(Ordering::Relaxed) {
                    return Err("interrupted".into());
                }
                let size = format!("{cols}x{rows}");
                let result = if failure.is_some() { "FAIL" } else { "pass" };
                let time = format!("{:.1} s", started.elapsed().as_secs_f64());
                print_row([scenario.name, agent, &size, result, &time]);
                failures
                    .extend(failure.map(|why| format!("{} {agent} {size}: {why}", scenario.name)));
            }
        }
    }
    failures.iter().for_each(|failure| println!("\n=== {failure}"));
    match failures.len() {
        0 => Ok(()),
        count => {
            Err(format!("{count} failed; try by hand with `cargo xtask live shell AGENT`").into())
        }
    }
}

fn print_row([scenario, agent, size, result, time]: [&str; 5]) {
    println!("{scenario:<24}{agent:<10}{size:<8}{result:<8}{time}");
}

fn failure_of(scenario: &Scenario, live: &Live) -> Option<String> {
    // A scenario may use `assert!`.
    let cause = match catch_unwind(AssertUnwindSafe(|| (scenario.run)(live))) {
        Ok(Ok(())) => return None,
        Ok(Err(error)) => error.to_string(),
        Err(panic) => (panic.downcast_ref::<String>().cloned())
            .or_else(|| panic.downcast_ref::<&str>().map(|&message| message.to_owned()))
            .unwrap_or_else(|| "it panicked".to_owned()),
    };
    let screens = screens(live).unwrap_or_else(|error| format!("no screens: {error}"));
    Some(format!("{cause}\nthe model got {:?}\n{screens}", live.model.record()))
}

fn screens(live: &Live) -> Result<String> {
    let mut screens = String::new();
    for item in live.succeed(&["terminal", "list"])?["items"].as_array().into_iter().flatten() {
        let target = item["target"].as_str().unwrap_or_default();
        write!(screens, "--- {target}, agent {}\n{}", item["agent"], live.screen(target)?)?;
    }
    Ok(screens)
}
