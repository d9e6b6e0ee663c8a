//! How soon the workbench answers a key, and that it draws nothing unasked.

use std::time::Duration;

use ttypool_protocol::screen::Size;

use super::peers::{Multiplexer, Tmux, Ttypool};
use super::workloads::Kind;
use super::zellij::Zellij;
use super::{Bench, CALLS, IDLE_SPAN, TMUX_DEFAULT_HISTORY, verdict};
use crate::Result;
use crate::window::Window;

pub(super) const SIZE: Size = Size { cols: 120, rows: 40 };
const BETWEEN_KEYS: Duration = Duration::from_millis(11);
const SETTLING: Duration = Duration::from_millis(700);
const TURNS: usize = 3;
const FRAME_MS: f64 = 1000.0 / 60.0;
const LISTED: usize = 1000;
/// A crowded pool has this many terminals, of which every tenth floods.
const CROWD: usize = 200;

pub(super) fn median_ms(mut times: Vec<Duration>) -> f64 {
    let middle = times.len() / 2;
    times.select_nth_unstable(middle).1.as_secs_f64() * 1000.0
}

/// Each key is a character that nothing else prints.
fn echoes(mut window: Window) -> Result<Vec<Duration>> {
    window.watch(SETTLING)?;
    let echo = |key: char| {
        let time = window.time(&key.to_string(), &key.to_string())?;
        window.watch(BETWEEN_KEYS).map(|_| time)
    };
    ('\u{100}'..).take(CALLS / TURNS).map(echo).collect()
}

impl Bench {
    pub(super) fn workbench(&self) -> Result<()> {
        println!(
            "\n| Key to echo | ttypool | tmux | zellij | cmux-tui | Time over tmux's | Target |\n|---|---|---|---|---|---|---|"
        );
        let file = self.file(Kind::Plain.generate(|bytes, _| bytes >= 5_000_000))?;
        let flood = format!("while :; do cat {}; done", file.display());
        for (name, neighbour, limit) in
            [("quiet", "cat", 1.1), ("a flood in the next pane", &flood, 1.5)]
        {
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            for _ in 0..TURNS {
                ours.extend(self.our_echoes(neighbour)?);
                theirs.extend(self.tmux_echoes(neighbour)?);
            }
            let [zellij, cmux] = [self.zellij_echoes(neighbour), self.cmux_echoes(neighbour)]
                .map(|times| times.inspect_err(|error| eprintln!("{error}")).map(median_ms))
                .map(|time| time.map_or("none".to_owned(), |time| format!("{time:.3} ms")));
            let [ours, theirs] = [ours, theirs].map(median_ms);
            let (ratio, target) =
                (ours / theirs, verdict(&limit.to_string(), ours <= limit * theirs));
            println!(
                "| {name} | {ours:.3} ms | {theirs:.3} ms | {zellij} | {cmux} | {ratio:.2} | {target} |"
            );
        }
        let tab_time = self.crowded(&flood)?;
        println!("\n| Workbench | Result | Target |\n|---|---|---|");
        let target = verdict("16 ms", tab_time <= 16.0);
        println!("| a change of tab, in that crowd | {tab_time:.2} ms | {target} |");
        self.picker()?;
        self.copy_mode()
    }

    fn our_echoes(&self, neighbour: &str) -> Result<Vec<Duration>> {
        let pool = Ttypool::start(&self.ttypool)?;
        pool.run(&["pane", "split", "--", "sh", "-c", neighbour])?;
        pool.run(&["pane", "split", "--", "cat"])?;
        echoes(Window::open(pool.command(&[]), SIZE)?)
    }

    fn tmux_echoes(&self, neighbour: &str) -> Result<Vec<Duration>> {
        let tmux = Tmux::start(&self.tmux, TMUX_DEFAULT_HISTORY)?;
        tmux.run(&["new-session", "-d", "-x", "120", "-y", "40", neighbour])?;
        tmux.run(&["split-window", "-h", "cat"])?;
        echoes(Window::open(tmux.command(&["attach"]), SIZE)?)
    }

    fn zellij_echoes(&self, neighbour: &str) -> Result<Vec<Duration>> {
        let panes = [neighbour, "echo MINE; cat"];
        let zellij = Zellij::with_panes(self.zellij()?, TMUX_DEFAULT_HISTORY, &panes)?;
        let mut window = Window::open(zellij.client(), SIZE)?;
        window.expect("MINE")?;
        echoes(window)
    }

    fn cmux_echoes(&self, neighbour: &str) -> Result<Vec<Duration>> {
        let cmux = self.start_cmux()?;
        cmux.run(&["pane", "current", "run", "--", "sh", "-c", neighbour])?;
        cmux.run(&["pane", "current", "split", "--right"])?;
        cmux.run(&["pane", "current", "run", "--", "sh", "-c", "echo MINE; cat"])?;
        let mut window = Window::open(cmux.command(&["attach"]), SIZE)?;
        window.expect("MINE")?;
        echoes(window)
    }

    /// Prints the row for keys among many busy terminals, each in a tab. It returns the time from the
    /// keys for a change of tab to the other tab's text.
    fn crowded(&self, flood: &str) -> Result<f64> {
        let commands =
            || (1..CROWD).map(|number| if number % 10 == 1 { flood } else { "echo OTHER; cat" });
        let commands = || commands().chain(["echo MINE; cat"]);
        let (mut ours, mut theirs, mut tab_times) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..TURNS {
            let pool = Ttypool::start(&self.ttypool)?;
            // The floods begin once all is set up.
            let go = self.scratch.path().join("go");
            let held = |command: &str| match command == flood {
                true => format!("until [ -e {} ]; do sleep 0.1; done; {command}", go.display()),
                false => command.to_owned(),
            };
            for (number, command) in commands().enumerate() {
                let name = format!("t{number}");
                pool.run(&["new", "--name", &name, "--", "sh", "-c", &held(command)])?;
                pool.run(&["pane", "focus", &name, "--tab"])?;
            }
            std::fs::write(&go, "")?;
            ours.extend(echoes(Window::open(pool.command(&[]), SIZE)?)?);
            let mut window = Window::open(pool.command(&[]), SIZE)?;
            window.expect("MINE")?;
            for (keys, text) in
                [("\x11p", "OTHER"), ("\x11n", "MINE")].iter().cycle().take(CALLS / TURNS)
            {
                window.watch(BETWEEN_KEYS * 5)?;
                tab_times.push(window.time(keys, text)?);
            }
            drop((window, pool));

            std::fs::remove_file(&go)?;
            let tmux = Tmux::start(&self.tmux, TMUX_DEFAULT_HISTORY)?;
            for (number, command) in commands().enumerate() {
                let start: &[_] = if number == 0 {
                    &["new-session", "-d", "-s", "crowd"]
                } else {
                    &["new-window", "-t", "crowd:"]
                };
                tmux.run(&[start, &[&held(command)]].concat())?;
            }
            std::fs::write(&go, "")?;
            theirs.extend(echoes(Window::open(tmux.command(&["attach", "-t", "crowd"]), SIZE)?)?);
            std::fs::remove_file(&go)?;
        }
        let [ours, theirs] = [ours, theirs].map(median_ms);
        let (ratio, target) = (ours / theirs, verdict("1", ours <= theirs));
        println!(
            "| {CROWD} terminals, {} flooding | {ours:.3} ms | {theirs:.3} ms | none | none | {ratio:.2} | {target} |",
            CROWD / 10
        );
        Ok(median_ms(tab_times))
    }

    fn picker(&self) -> Result<()> {
        let pool = Ttypool::start(&self.ttypool)?;
        for number in 1..LISTED {
            let (name, run) = (format!("task-{number}"), format!("run=fix-{}", number % 7));
            pool.run(&["new", "--name", &name, "--tag", "kind=task", "--tag", &run, "--", "true"])?;
        }
        let mut window = Window::open(pool.command(&[]), SIZE)?;
        window.watch(SETTLING * 3)?;
        let drawn = window.watch(IDLE_SPAN)?;
        println!(
            "| drawn in {} idle seconds | {drawn} bytes | {} |",
            IDLE_SPAN.as_secs(),
            verdict("0", drawn == 0)
        );
        window.press("f")?;
        window.expect(&format!("of {LISTED}"))?;
        let mut times = Vec::new();
        for key in "task fix 12\x15".chars().cycle().take(CALLS) {
            window.watch(BETWEEN_KEYS)?;
            times.push(window.time(&key.to_string(), "\x1b[?2026l")?);
        }
        let time = median_ms(times);
        println!(
            "| a key in the picker, {LISTED} terminals | {time:.2} ms | {} |",
            verdict("a frame", time <= FRAME_MS)
        );
        Ok(())
    }

    fn copy_mode(&self) -> Result<()> {
        let open = |lines: usize| -> Result<f64> {
            let pool = Ttypool::start(&self.ttypool)?;
            pool.print_and_hold("t", &self.file(Kind::Plain.generate(|_, count| count == lines))?)?;
            pool.run(&["pane", "focus", "t"])?;
            let mut window = Window::open(pool.command(&[]), SIZE)?;
            window.watch(SETTLING)?;
            let once =
                |_| window.watch(BETWEEN_KEYS).and_then(|_| window.time("\x11[", "copy mode"));
            (0..CALLS / TURNS).map(once).collect::<Result<_>>().map(median_ms)
        };
        let (short, long) = (open(100)?, open(1_000_000)?);
        let target = verdict("within a frame of each other", long <= short + FRAME_MS);
        println!(
            "| opening copy mode: 100 lines, a million | {short:.2} ms, {long:.2} ms | {target} |"
        );
        Ok(())
    }
}
