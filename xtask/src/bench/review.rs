//! Snapshots beside `git status`, and the review's first frame beside `git diff | delta`.

use std::fs;
use std::path::Path;

use super::peers::{Multiplexer, Ttypool, cleared};
use super::workbench::{SIZE, median_ms};
use super::{Bench, medians, verdict};
use crate::window::Window;
use crate::{Result, output};

const FILES: usize = 100_000;
const LINES: usize = 50_000;
const ROUNDS: usize = 15;
const FEW_TURNS: usize = 10;

/// A repository, with the session `a`, whose agent runs each prompt as a command.
struct Project {
    pool: Ttypool,
    root: tempfile::TempDir,
}

impl Project {
    fn new(binary: &Path, files: usize) -> Result<Self> {
        let project = Self { pool: Ttypool::start(binary)?, root: tempfile::tempdir()? };
        for number in 0..files {
            let path = project.root.path().join(format!("src/{}/{number}.txt", number / 100));
            fs::create_dir_all(path.with_file_name(""))?;
            fs::write(path, format!("{number}\n"))?;
        }
        // Git rereads every file that is as young as the index.
        project.shell(
            "echo '*.log' > .gitignore; touch big.rs; sleep 1; git init -q; git add -A
            git -c user.name=Pat -c user.email=pat@example.org -c gc.auto=0 commit -qm Begin; git gc -q; sync",
        )?;
        let [agent, script] = ["claude", "turn.sh"].map(|name| project.pool.home().join(name));
        std::os::unix::fs::symlink(ttypool_fake_agent::binary(), &agent)?;
        fs::write(&script, r#"eval "$PROMPT""#)?;
        let mut open = project.pool.command(&["session", "open", ".", "--name", "a", "--"]);
        output(open.arg(agent).arg("--script").arg(script).current_dir(&project.root))?;
        Ok(project)
    }

    fn shell(&self, script: &str) -> Result<()> {
        output(
            cleared(Path::new("sh"), self.pool.home())
                .args(["-ec", script])
                .current_dir(&self.root),
        )
        .map(drop)
    }

    fn turn(&self, command: &str) -> Result<()> {
        self.pool.run(&["session", "send", "a", command, "--wait"]).map(drop)
    }

    fn diff(&self, has: &str) -> Result<()> {
        let files = self.pool.run(&["session", "diff", "a", "--stat"])?;
        if files.contains(has) {
            Ok(())
        } else {
            Err(format!("the diff has no {has}: {files}").into())
        }
    }
}

fn print_row(work: &str, [own, peer]: [f64; 2], peers_name: &str, target: f64) {
    let verdict = verdict(&target.to_string(), own / peer <= target);
    println!(
        "| {work} | {own:.1} ms | {peer:.1} ms for {peers_name} | {:.2} | {verdict} |",
        own / peer
    );
}

impl Bench {
    pub(super) fn review(&self, delta: &Path) -> Result<()> {
        println!("\n| Review | ttypool | Beside | Ratio | Target |\n|---|---|---|---|---|");
        self.snapshots()?;
        self.frames(delta)?;
        self.many_turns()
    }

    /// The diff of a turn that is under way takes a snapshot each time.
    fn snapshots(&self) -> Result<()> {
        let project = Project::new(&self.ttypool, FILES)?;
        project.turn("true")?;
        project.pool.run(&["session", "send", "a", "echo new > src/7/777.txt; sleep 600"])?;
        project.shell("until grep -q new src/7/777.txt; do sleep 0.1; done")?;
        let times =
            medians(ROUNDS, [&|_| project.diff("777.txt"), &|_| project.shell("git status")])?;
        print_row(
            "a snapshot of 100,000 files, and its diff",
            times.map(|own| own * 1000.0),
            "`git status`",
            1.5,
        );
        Ok(())
    }

    fn frames(&self, delta: &Path) -> Result<()> {
        let project = Project::new(&self.ttypool, 0)?;
        project.turn(&format!("seq -f 'let value_%g = compute(1, 2);' {LINES} > big.rs"))?;
        project.pool.run(&["pane", "focus", "a"])?;
        let mut window = Window::open(project.pool.command(&[]), SIZE)?;
        let mut shell = cleared(Path::new("sh"), project.pool.home());
        shell.env("PS1", "ready> ").env("DELTA", delta).current_dir(&project.root);
        let mut shell = Window::open(shell, SIZE)?;
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            window.expect("Ctrl-Q then")?;
            ours.push(window.time("\x11V", "value_30")?);
            window.expect("q close")?;
            window.press("q")?;
            shell.expect("ready>")?;
            theirs.push(
                shell.time("git diff | $DELTA --paging=never --dark | head -40\r", "value_30")?,
            );
            shell.time("echo do''ne\r", "done")?;
        }
        print_row(
            "the first frame of 50,000 lines",
            [ours, theirs].map(median_ms),
            "`git diff` and delta",
            1.0,
        );

        window.time("\x11V", "value_30")?;
        let mut scroll = |start: &str, key: &str| -> Result<f64> {
            window.press(start)?;
            window.watch(std::time::Duration::from_millis(300))?;
            (0..100).map(|_| window.time(key, "\x1b[?2026l")).collect::<Result<_>>().map(median_ms)
        };
        print_row(
            "a page of scrolling at its end",
            [scroll("G", "b")?, scroll("g ", " ")?],
            "its start",
            1.5,
        );
        Ok(())
    }

    fn many_turns(&self) -> Result<()> {
        let with_turns = |count: usize| -> Result<Project> {
            let project = Project::new(&self.ttypool, 0)?;
            (0..count).try_for_each(|number| project.turn(&format!("echo new > {number}.txt")))?;
            Ok(project)
        };
        let (many, few) = (with_turns(10 * FEW_TURNS)?, with_turns(FEW_TURNS)?);
        let times = medians(ROUNDS, [&|_| many.diff("99.txt"), &|_| few.diff("9.txt")])?;
        print_row("the diff of 100 turns", times.map(|own| own * 1000.0), "10", 10.0);
        Ok(())
    }
}
