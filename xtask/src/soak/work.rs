//! What each terminal does, and what must be true of it.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use serde_json::Value;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use super::chaos::Storm;
use crate::Result;
use crate::bench::peers::{Multiplexer, Ttypool};

const BURSTS: u64 = 4;
const PATIENCE: &str = "120";

pub struct Worker<'a> {
    storm: &'a Storm<'a>,
    pub name: String,
    is_agent: bool,
    rng: Rng,
    pub lines: u64,
    pub exits: u64,
    pub prompts: u64,
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(otherwise().into()) }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl<'a> Worker<'a> {
    pub fn start(storm: &'a Storm<'a>, number: u64, is_agent: bool, rng: Rng) -> Result<Self> {
        let name = format!("w{number}");
        if is_agent {
            let agent = storm.pool.home().join("claude");
            if !agent.exists() {
                std::os::unix::fs::symlink(ttypool_fake_agent::binary(), &agent)?;
            }
            storm.expect(
                &[0],
                &["session", "open", ".", "--name", &name, "--", &agent.to_string_lossy()],
            )?;
        }
        Ok(Self { storm, name, is_agent, rng, lines: 0, exits: 0, prompts: 0 })
    }

    pub fn step(&mut self) -> Result<()> {
        sleep(Duration::from_millis(self.rng.u64(..500)));
        if self.is_agent { self.prompt() } else { self.print() }
    }

    fn prompt(&mut self) -> Result<()> {
        let prompt = format!("number {}", self.prompts);
        let sent = self.storm.expect(
            &[0],
            &[
                "session",
                "send",
                &self.name,
                &prompt,
                "--id",
                &prompt,
                "--wait",
                "--timeout",
                PATIENCE,
            ],
        )?;
        self.prompts += 1;
        require(sent["reply"] == format!("re: {prompt}"), || format!("{prompt} got {sent}"))
    }

    /// By the agent's own log.
    pub fn check_prompts(&self) -> Result<()> {
        let log = fs::read_to_string(self.storm.pool.home().join(format!("{}.log", self.name)))
            .unwrap_or_default();
        let got: Vec<_> = log
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok()?.get("prompt").cloned())
            .collect();
        let sent: Vec<_> = (0..self.prompts).map(|number| format!("number {number}")).collect();
        require(got == sent, || {
            format!("{} was sent {} prompts, and got {got:?}", self.name, self.prompts)
        })
    }

    /// One terminal's whole life, read in pieces as it prints.
    fn print(&mut self) -> Result<()> {
        let (storm, name, burst, code) =
            (self.storm, &*self.name, self.rng.u64(1..3000), self.rng.u8(..100));
        let script = format!(
            "echo >> {name}.starts; for n in $(seq {BURSTS}); do seq $((n * {burst} - {burst} + 1)) $((n * {burst})); sleep 0.{}; done; exit {code}",
            self.rng.u8(..9)
        );
        // A killed try may have made it already, or removed it.
        storm.expect(&[0, 5], &["new", "--name", name, "--", "sh", "-c", &script])?;
        let (mut printed, mut cursor) = (String::new(), None::<String>);
        let ended = loop {
            let (waited, ended) = storm.run(&["terminal", "wait", name, "--timeout", "1"])?;
            // Its name is taken a moment before it can be found.
            if waited == 4 && cursor.is_none() {
                storm.expect(&[0, 5], &["new", "--name", name, "--", "sh", "-c", &script])?;
                continue;
            }
            let since = cursor.iter().flat_map(|cursor| ["--since", cursor]);
            let piece = storm.expect(
                &[0],
                &["terminal", "capture", name, "--all"]
                    .into_iter()
                    .chain(since)
                    .collect::<Vec<_>>(),
            )?;
            // A line that was read half printed comes again, or goes on.
            printed += if piece["continues"] == true
                || printed.is_empty()
                || text(&piece["text"]).is_empty()
            {
                ""
            } else {
                "\n"
            };
            printed += text(&piece["text"]);
            cursor = Some(text(&piece["cursor"]).to_owned());
            if waited == 0 {
                break ended;
            }
        };
        let count = BURSTS * burst;
        let wrong =
            printed.lines().zip(1..).find(|(line, number)| line.parse() != Ok::<u64, _>(*number));
        require(wrong.is_none() && printed.lines().count() as u64 == count, || {
            format!(
                "of {count} lines, {} came; the first wrong one is {wrong:?}",
                printed.lines().count()
            )
        })?;
        require(ended["exit_code"] == code, || {
            format!("it exited with {code}, and the pool says {ended}")
        })?;
        storm.expect(&[0, 4], &["rm", name])?;
        (self.lines, self.exits) = (self.lines + count, self.exits + 1);
        let starts = fs::metadata(storm.pool.home().join(format!("{name}.starts")))?.len();
        require(starts == self.exits, || {
            format!("it started {starts} times, and not {}", self.exits)
        })
    }
}

/// Returns how much of that terminal's output was lost, in time.
pub fn kill_a_keeper(pool: &Ttypool, others: usize) -> Result<Duration> {
    let json = |arguments: &[&str]| {
        Ok::<Value, Box<dyn std::error::Error>>(serde_json::from_str(&pool.run(arguments)?)?)
    };
    let ticker = "for n in $(seq 9999); do echo $n $(date +%s%3N); sleep 0.02; done";
    let program =
        json(&["--json", "new", "--name", "victim", "--", "sh", "-c", ticker])?["pid"].as_u64();
    let keeper = program
        .and_then(|pid| process::process(pid as u32))
        .ok_or("the victim is not running")?
        .parent;
    pool.run(&["terminal", "wait", "victim", "--match", "^100 "])?;
    let killed_at = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?;
    process::signal(keeper, Signal::KILL)?;
    let state = json(&["--json", "terminal", "wait", "victim"])?["state"].take();
    let running =
        json(&["--json", "ls", "--state", "running"])?["items"].as_array().map_or(0, Vec::len);
    require(state == "lost" && running == others, || {
        format!("the victim is {state}, and {running} others run")
    })?;
    let (kept, mut last) = (pool.run(&["terminal", "capture", "victim", "--all"])?, 0);
    for (line, number) in kept.lines().zip(1..) {
        last = line
            .strip_prefix(&format!("{number} "))
            .ok_or_else(|| format!("line {number} reads {line:?}"))?
            .parse()?;
    }
    let lost = killed_at.saturating_sub(Duration::from_millis(last));
    require(lost <= Duration::from_secs(1), || format!("a killed keeper lost {lost:?}"))
        .map(|()| lost)
}
