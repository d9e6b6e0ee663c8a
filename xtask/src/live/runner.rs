//! Running each scenario with each of its agents at each of its sizes, one at a time.

use std::fmt::Write;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::handle::Live;
use super::{Options, Setup, scenarios};
use crate::{Result, output};

pub fn run(setup: &Setup, options: &Options) -> Result<()> {
    let is_in = |names: &[String], name: &str| names.is_empty() || names.iter().any(|n| n == name);
    let is_chosen = |(cols, _): &&(u16, u16)| options.cols.is_none_or(|only| only == *cols);
    let (mut runs, mut failures) = (0, 0);
    print_row(["SCENARIO", "AGENT", "SIZE", "TIME", "RESULT"]);
    let is_wanted = |name| {
        is_in(&options.scenarios, name)
            && !(name == scenarios::BENCHMARK && options.scenarios.is_empty())
    };
    for scenario in scenarios::ALL.iter().filter(|each| is_wanted(each.name)) {
        for agent in scenario.agents.iter().filter(|agent| is_in(&options.agents, agent)) {
            for &(cols, rows) in scenario.sizes.iter().filter(is_chosen) {
                let started = Instant::now();
                let mut live = Live::new(setup, agent, (cols, rows))?;
                if options.hooks {
                    live.set_up()?;
                }
                if options.teams {
                    live.host_teams()?;
                }
                let ran = (scenario.run)(&live);
                if setup.interrupted.load(Ordering::Relaxed) {
                    return Err("interrupted".into());
                }
                let result = match ran {
                    Ok(()) => [vec!["pass".to_owned()], live.skipped.take()].concat().join("; "),
                    Err(_) => format!("FAIL: {}", live.checking.get()),
                };
                let time = format!("{:.1} s", started.elapsed().as_secs_f64());
                print_row([scenario.name, agent, &format!("{cols}x{rows}"), &time, &result]);
                runs += 1;
                if let Err(cause) = ran {
                    failures += 1;
                    eprintln!("{cause}\n{}", evidence(&live));
                    if options.keep {
                        live.sandbox.root.disable_cleanup(true);
                        eprintln!("kept in {}", live.sandbox.root.path().display());
                    }
                }
            }
        }
    }
    ensure!(runs > 0, "no scenario has that agent and width; leave a flag out");
    ensure!(failures == 0, "{failures} failed; try by hand with `cargo xtask live shell AGENT`");
    Ok(())
}

fn print_row([scenario, agent, size, time, result]: [&str; 5]) {
    println!("{scenario:<16}{agent:<10}{size:<8}{time:<9}{result}");
}

pub fn evidence(live: &Live) -> String {
    let terminals = terminals(live).unwrap_or_else(|error| format!("no screens: {error}"));
    format!("the model got {:.4000}\n{terminals}", format!("{:?}", live.model.record()))
}

fn terminals(live: &Live) -> Result<String> {
    let mut text = String::new();
    for item in live.succeed(&["terminal", "list"])?["items"].as_array().into_iter().flatten() {
        let target = item["target"].as_str().unwrap_or_default();
        let explained =
            output(live.sandbox.command("ttypool").args(["session", "explain", target]))?;
        write!(text, "--- {target}\n{explained}{}", live.screen(target)?)?;
    }
    Ok(text)
}
