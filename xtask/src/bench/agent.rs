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
/// Each has its name, its recipe, the pointer of its input box, and its command for one prompt.
/// Without its last word, that command opens its full screen.
const CONTENDERS: [(&str, &str, &str, &[&str]); 3] = [
    ("ttypool", "agent", "❯", &["ttypool", "agent", "run"]),
    ("Claude Code", "claude", "❯", &["claude", "-p"]),
    ("Codex", "codex", "›", &["codex", "exec"]),
];
const SIZE: Size = Size { cols: 120, rows: 40 };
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
    pointer: String,
    program: String,
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Launches {
    /// Prints the median milliseconds to a frame and to a request, and KiB. The first launch of
    /// each kind only warms the caches.
    pub fn measure(&self) -> Result<()> {
        let log = std::env::var("MOCK_MODEL_LOG").map_err(|_| "run `cargo xtask bench agent`")?;
        let mut log = File::open(log)?;
        let launches = (0..=LAUNCHES).map(|_| self.launch(&mut log)).collect::<Result<Vec<_>>>()?;
        let (times, mut memory): (Vec<_>, Vec<_>) = launches.into_iter().skip(1).unzip();
        let frames = (0..=LAUNCHES).map(|_| self.first_frame()).collect::<Result<Vec<_>>>()?;
        let memory = *memory.select_nth_unstable(LAUNCHES / 2).1;
        println!("{}", json!([median_ms(frames[1..].to_vec()), median_ms(times), memory]));
        Ok(())
    }

    fn first_frame(&self) -> Result<Duration> {
        let mut command = Command::new(&self.program);
        command.args(self.arguments.split_last().map_or(&[][..], |(_, others)| others));
        let start = Instant::now();
        let mut window = Window::open(command, SIZE)?;
        window.expect(&self.pointer)?;
        let time = start.elapsed();
        // An agent may take a kill during its start for a crash, and start otherwise the next time.
        window.watch(4 * SETTLING)?;
        let below = process::descendants(window.pid());
        below.iter().for_each(|own| drop(process::signal(own.pid, Signal::KILL)));
        Ok(time)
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
            "\n| Agent | Launch to first frame | Launch to first request | PSS | Each over ttypool's | Target |"
        );
        println!("|---|---|---|---|---|---|");
        let mut ours = None;
        for (name, agent, pointer, command) in CONTENDERS {
            let printed = self.in_sandbox(agent, &[&["launches", pointer], command].concat())?;
            let figures: [f64; 3] = serde_json::from_str(&printed)?;
            let ratios = ours.map_or("|".to_owned(), |ours: [f64; 3]| {
                let [frame, request, memory] = [0, 1, 2].map(|each| figures[each] / ours[each]);
                let target = verdict("5", frame.min(request).min(memory) >= 5.0);
                format!("{frame:.1}, {request:.1}, {memory:.1} | {target}")
            });
            ours.get_or_insert(figures);
            let [frame, request, mib] = [figures[0], figures[1], figures[2] / 1024.0];
            println!("| {name} | {frame:.1} ms | {request:.1} ms | {mib:.1} MiB | {ratios} |");
        }
        self.status_cost()?;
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

    /// Runs this program with `arguments` in that agent's live sandbox, and returns what it prints.
    pub(super) fn in_sandbox(&self, agent: &str, arguments: &[&str]) -> Result<String> {
        let xtask = std::env::current_exe()?;
        let mut live = Command::new(&xtask);
        live.args(["live", "--binary"]).arg(&self.ttypool).args(["shell", agent, "--"]);
        output(live.arg(&xtask).args(arguments))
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
        let mut window = Window::open(command, SIZE)?;
        window.expect("for shortcuts")?;
        let time = |key: char| {
            window.watch(BETWEEN_KEYS)?;
            window.time(&key.to_string(), &key.to_string())
        };
        Ok(median_ms(('\u{100}'..).take(KEYS).map(time).collect::<Result<_>>()?))
    }
}
