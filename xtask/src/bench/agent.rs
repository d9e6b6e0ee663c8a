//! The built-in agent beside Claude Code and Codex, each in its live sandbox and on the same mock.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use ttypool_os::process;
use ttypool_os::signals::Signal;
use ttypool_protocol::screen::Size;

use super::peers::{Multiplexer, Ttypool};
use super::workbench::median_ms;
use super::{Bench, sum_fields, verdict};
use crate::window::Window;
use crate::{Result, output};

/// The sandbox's model takes its time over this one, so the agent is still there to be measured.
const PROMPT: &str = "think hard";
const CONTENDERS: [(&str, &str, &[&str]); 3] = [
    ("ttypool", "agent", &["ttypool", "agent", "run"]),
    ("Claude Code", "claude", &["claude", "-p"]),
    ("Codex", "codex", &["codex", "exec"]),
];
const LAUNCHES: usize = 7;
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_micros(250);
const SETTLING: Duration = Duration::from_millis(500);
const KEYS: usize = 100;
/// Longer than a frame, so that each key is drawn at once.
const BETWEEN_KEYS: Duration = Duration::from_millis(25);
const TURNS: [usize; 2] = [20, 20_000];

#[derive(clap::Args)]
pub struct Launches {
    program: String,
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Launches {
    /// Prints the median milliseconds and KiB. The first launch only warms the caches.
    pub fn measure(&self) -> Result<()> {
        let log = std::env::var("MOCK_MODEL_LOG").map_err(|_| "run `cargo xtask bench agent`")?;
        let mut log = File::open(log)?;
        let launches = (0..=LAUNCHES).map(|_| self.launch(&mut log)).collect::<Result<Vec<_>>>()?;
        let (times, mut memory): (Vec<_>, Vec<_>) = launches.into_iter().skip(1).unzip();
        println!("{}", json!([median_ms(times), memory.select_nth_unstable(LAUNCHES / 2).1]));
        Ok(())
    }

    fn launch(&self, log: &mut File) -> Result<(Duration, u64)> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(PROMPT);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        log.seek(SeekFrom::End(0))?;
        let start = Instant::now();
        let mut child = command.spawn()?;
        while log.read(&mut [0])? == 0 && start.elapsed() < PATIENCE && child.try_wait()?.is_none()
        {
            std::thread::sleep(POLL);
        }
        let time = start.elapsed();
        std::thread::sleep(SETTLING);
        if child.try_wait()?.is_some() {
            return Err(format!("{command:?} did not wait for the model").into());
        }
        let below = process::descendants(child.id()).into_iter().map(|process| process.pid);
        let pids: Vec<_> = below.chain([child.id()]).collect();
        let pss = |pid: &u32| sum_fields(format!("/proc/{pid}/smaps_rollup").as_ref(), "Pss").ok();
        let memory = pids.iter().filter_map(pss).sum();
        pids.iter().for_each(|pid| drop(process::signal(*pid, Signal::KILL)));
        child.wait()?;
        if time < PATIENCE {
            Ok((time, memory))
        } else {
            Err(format!("{command:?} sent nothing").into())
        }
    }
}

impl Bench {
    pub(super) fn agent(&self) -> Result<()> {
        println!(
            "\n| Agent | Launch to first request | PSS | Time over ttypool's | PSS over ttypool's | Target |"
        );
        println!("|---|---|---|---|---|---|");
        let (xtask, mut ours) = (std::env::current_exe()?, None);
        for (name, agent, command) in CONTENDERS {
            let mut live = Command::new(&xtask);
            live.args(["live", "--binary"]).arg(&self.ttypool).args(["shell", agent, "--"]);
            let printed = output(live.arg(&xtask).arg("launches").args(command))?;
            let [ms, kib]: [f64; 2] = serde_json::from_str(&printed)?;
            let ratios = ours.map_or("| |".to_owned(), |(our_ms, our_kib)| {
                let (time, memory): (f64, f64) = (ms / our_ms, kib / our_kib);
                format!("{time:.1} | {memory:.1} | {}", verdict("5 and 5", time.min(memory) >= 5.0))
            });
            ours.get_or_insert((ms, kib));
            println!("| {name} | {ms:.1} ms | {:.1} MiB | {ratios} |", kib / 1024.0);
        }
        let [short, long] = [self.frame_ms(TURNS[0])?, self.frame_ms(TURNS[1])?];
        println!(
            "\n| The agent's TUI | {} turns | {} turns | Ratio | Target |\n|---|---|---|---|---|",
            TURNS[0], TURNS[1]
        );
        let target = verdict("1.5", long <= 1.5 * short);
        println!(
            "| key to frame | {short:.2} ms | {long:.2} ms | {:.2} | {target} |",
            long / short
        );
        Ok(())
    }

    /// In a resumed conversation of this length. No request is made.
    fn frame_ms(&self, turns: usize) -> Result<f64> {
        let (pool, state) =
            (Ttypool::start(&self.ttypool)?, self.scratch.path().join(format!("agent-{turns}")));
        let turn = |number| {
            let answer =
                format!("Answer **{number}**:\n\n- one `thing`\n- another\n\n```\ncode\n```");
            [
                json!({"role": "user", "text": format!("Prompt {number}")}),
                json!({"role": "assistant", "text": answer}),
            ]
        };
        let messages: Vec<_> = (0..turns).flat_map(turn).collect();
        let saved = json!({"version": 1, "id": "long", "directory": "/", "agent": "plan", "messages": messages});
        fs::create_dir_all(state.join("agent/tui-sessions"))?;
        fs::write(state.join("agent/tui-sessions/long.json"), saved.to_string())?;
        let mut command = pool.command(&["agent", "-C", "/", "--resume", "long"]);
        command.env("TTYPOOL_HOME", state).env("TTYPOOL_AGENT_PROVIDER", "llama.cpp");
        let mut window = Window::open(command, Size { cols: 120, rows: 40 })?;
        window.expect("for shortcuts")?;
        let time = |key: char| {
            window.watch(BETWEEN_KEYS)?;
            window.time(&key.to_string(), &key.to_string())
        };
        Ok(median_ms(('\u{100}'..).take(KEYS).map(time).collect::<Result<_>>()?))
    }
}
