//! A pool of 1,000 live terminals and 10,000 finished ones, beside one a tenth of that size.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::peers::{Multiplexer, Ttypool};
use super::workbench::SIZE;
use super::{Bench, SETTLING, medians, pss, verdict};
use crate::Result;
use crate::window::Window;

const LIVE: usize = 1000;
const FACTOR: usize = 10;
const OPEN_FILES: u64 = 1024;
const COMMANDS: [(&str, &str, usize); 7] = [
    ("send", "terminal send live-0 hello --enter", 100),
    ("capture", "terminal capture live-0", 100),
    ("create", "terminal create -- true", 30),
    ("list", "terminal list", 9),
    ("inbox", "inbox", 9),
    ("search of all", "history search hello", 3),
    ("restart of the daemon", "daemon restart", 3),
];

impl Bench {
    fn filled(&self, live: usize) -> Result<Ttypool> {
        let pool = Ttypool::start(&self.ttypool)?;
        (0..live * 10).try_for_each(|index| {
            pool.run(&["new", "--name", &format!("done-{index}"), "--", "echo", "done"]).map(drop)
        })?;
        (0..live).try_for_each(|index| {
            pool.run(&["new", "--name", &format!("live-{index}"), "--", "cat"]).map(drop)
        })?;
        Ok(pool)
    }

    pub(super) fn scale(&self) -> Result<()> {
        let limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: Some(OPEN_FILES), ..limit })?;
        let (large, small) = (self.filled(LIVE)?, self.filled(LIVE / FACTOR)?);
        println!(
            "\n| Pool | 1,000 live, 10,000 finished | A tenth of that | Ratio | Target |\n|---|---|---|---|---|"
        );
        let row = |name: &str, [large, small]: [f64; 2], unit: &str| {
            let target = verdict(&FACTOR.to_string(), large <= FACTOR as f64 * small);
            println!(
                "| {name} | {large:.1} {unit} | {small:.1} {unit} | {:.1} | {target} |",
                large / small
            );
        };
        std::thread::sleep(SETTLING);
        row("PSS", [pss(&large.pids()?)?, pss(&small.pids()?)?], "MiB");
        for (name, line, rounds) in COMMANDS {
            let words: Vec<_> = line.split(' ').collect();
            let times = medians(
                rounds,
                [&|_| large.run(&words).map(drop), &|_| small.run(&words).map(drop)],
            )?;
            row(name, times.map(|seconds| seconds * 1000.0), "ms");
        }
        let first_frame =
            |pool: &Ttypool| Window::open(pool.command(&[]), SIZE)?.expect("done-").map(drop);
        let times = medians(5, [&|_| first_frame(&large), &|_| first_frame(&small)])?;
        row("the workbench's first frame", times.map(|seconds| seconds * 1000.0), "ms");
        match large.run(&["ls", "--state", "running"])?.matches("live-").count() {
            count if count >= LIVE => Ok(setrlimit(Resource::Nofile, limit)?),
            count => Err(format!("only {count} of {LIVE} still run").into()),
        }
    }
}
