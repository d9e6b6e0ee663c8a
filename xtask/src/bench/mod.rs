//! The benchmark. Its figures mean something only as ratios within one run.

pub mod agent;
mod cmux;
mod history;
mod landing;
pub mod peers;
mod phone;
mod planning;
mod remote;
mod review;
mod scale;
mod sessions;
mod shells;
mod shim;
mod status;
pub mod status_cost;
mod usage;
mod workbench;
mod workloads;
mod zellij;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use self::cmux::Cmux;
use self::peers::{Multiplexer, Tmux, Ttypool};
use self::workloads::Kind;
use self::zellij::Zellij;
use crate::{Result, output, programs};

/// tmux's default. More history makes it no faster.
const TMUX_DEFAULT_HISTORY: u32 = 2000;
const CALLS: usize = 300;
const LINES: usize = 100_000;
const SETTLING: Duration = Duration::from_secs(4);
const IDLE_SPAN: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Options {
    /// Run only this part
    #[arg(value_enum)]
    only: Option<Part>,
    /// Megabytes of each kind of output
    #[arg(long, default_value_t = 50)]
    megabytes: usize,
    /// Rounds of each kind, of which the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The tmux to compare with [default: the one on PATH]
    #[arg(long)]
    tmux: Option<PathBuf>,
    /// The zellij to compare with, from conda-forge
    #[arg(long, value_name = "PATH")]
    zellij: Option<PathBuf>,
    /// The cmux-tui to compare with: `cmux_tui/bin/cmux-tui`, from the wheel `cmux`
    #[arg(long, value_name = "PATH")]
    cmux: Option<PathBuf>,
    /// The delta to compare with
    #[arg(long, default_value = "delta")]
    delta: PathBuf,
    /// The ccusage to compare with, from npm
    #[arg(long, default_value = "ccusage")]
    ccusage: PathBuf,
    /// The ttypool to measure [default: build the workspace's, for release]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Install what is missing with apt-get, but for zellij, cmux-tui, delta and ccusage
    #[arg(long)]
    install: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Throughput,
    Commands,
    Memory,
    History,
    Scale,
    Status,
    Sessions,
    Shells,
    Workbench,
    Planning,
    Landing,
    Review,
    Shim,
    Remote,
    Agent,
    Usage,
    Phone,
}

struct Bench {
    ttypool: PathBuf,
    tmux: PathBuf,
    zellij: Option<PathBuf>,
    cmux: Option<PathBuf>,
    scratch: tempfile::TempDir,
}

pub fn run(options: &Options) -> Result<()> {
    if options.tmux.is_none() {
        programs::require(&["tmux"], options.install)?;
    }
    let tmux = options.tmux.clone().unwrap_or_else(|| "tmux".into());
    let ttypool = crate::ttypool(options.binary.as_deref(), "release")?;
    let (zellij, cmux) = (options.zellij.clone(), options.cmux.clone());
    let bench = Bench { ttypool, tmux, zellij, cmux, scratch: tempfile::tempdir()? };
    let version = output(std::process::Command::new(&bench.tmux).arg("-V"))?;
    println!(
        "{}, {} cores, terminals of 120x40",
        version.trim(),
        std::thread::available_parallelism()?
    );
    let wants = |part| options.only.is_none_or(|only| only == part);
    if wants(Part::Throughput) {
        bench.throughput(options.megabytes, options.rounds.into())?;
    }
    if wants(Part::Commands) {
        bench.commands()?;
    }
    if wants(Part::Memory) {
        bench.memory()?;
    }
    if wants(Part::History) {
        programs::require(&["zstd", "rg"], options.install)?;
        bench.history(options.rounds.into())?;
    }
    if wants(Part::Scale) {
        bench.scale()?;
    }
    if wants(Part::Status) {
        bench.status()?;
    }
    if wants(Part::Sessions) {
        bench.sessions()?;
    }
    if wants(Part::Shells) {
        programs::require(&shells::SHELLS, options.install)?;
        bench.shells()?;
    }
    if wants(Part::Workbench) {
        bench.workbench()?;
    }
    if wants(Part::Planning) {
        bench.planning()?;
    }
    if wants(Part::Landing) {
        bench.landing()?;
    }
    if wants(Part::Review) {
        output(std::process::Command::new(&options.delta).arg("--version"))
            .map(|version| print!("\n{version}"))
            .map_err(|error| {
                format!("{error}; get git-delta from conda-forge, and name it with --delta")
            })?;
        bench.review(&options.delta)?;
    }
    if wants(Part::Shim) {
        bench.shim()?;
    }
    if wants(Part::Remote) {
        programs::require(&["ssh", ttypool_test_sshd::PROGRAM], options.install)?;
        bench.remote()?;
    }
    if wants(Part::Agent) {
        bench.agent()?;
    }
    if wants(Part::Usage) {
        bench.usage(&options.ccusage)?;
        bench.policy()?;
    }
    if wants(Part::Phone) {
        programs::require(&["node", "chromium"], options.install)?;
        bench.phone()?;
    }
    Ok(())
}

/// The median time of each contender. They take turns, so that a busy moment falls on all alike.
pub fn medians<const N: usize>(
    rounds: usize,
    contenders: [&dyn Fn(usize) -> Result<()>; N],
) -> Result<[f64; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..rounds {
        for (contender, times) in contenders.iter().zip(&mut times) {
            let start = Instant::now();
            contender(round)?;
            times.push(start.elapsed());
        }
    }
    Ok(times.map(|mut times| times.select_nth_unstable(rounds / 2).1.as_secs_f64()))
}

pub fn verdict(target: &str, is_met: bool) -> String {
    format!("{target}: {}", if is_met { "met" } else { "MISSED" })
}

impl Bench {
    fn file(&self, text: String) -> Result<PathBuf> {
        let path = self.scratch.path().join("output");
        fs::write(&path, text)?;
        Ok(path)
    }

    fn zellij(&self) -> Result<&Path> {
        Ok(self.zellij.as_ref().ok_or("get zellij from conda-forge, and name it with --zellij")?)
    }

    fn start_cmux(&self) -> Result<Cmux> {
        Cmux::start(
            self.cmux
                .as_ref()
                .ok_or("get cmux-tui with `pip install cmux`, and name it with --cmux")?,
        )
    }

    fn throughput(&self, megabytes: usize, rounds: usize) -> Result<()> {
        println!(
            "\n| Output, {megabytes} MB | ttypool | tmux | zellij | cmux-tui | bare PTY | Speed over the quickest peer's | Time over the bare PTY's | Target |"
        );
        println!("|---|---|---|---|---|---|---|---|---|");
        for kind in Kind::ALL {
            let file = self.file(kind.generate(|bytes, _| bytes >= megabytes * 1_000_000))?;
            let (pool, tmux) =
                (Ttypool::start(&self.ttypool)?, Tmux::start(&self.tmux, TMUX_DEFAULT_HISTORY)?);
            let mut zellij = Zellij::start(self.zellij()?, TMUX_DEFAULT_HISTORY)?;
            zellij.detach()?;
            let cmux = self.start_cmux()?;
            let times = medians(
                rounds,
                [
                    &|round| pool.print(&format!("t{round}"), &file),
                    &|round| tmux.print(&format!("t{round}"), &file),
                    &|_| zellij.print("t", &file),
                    &|round| cmux.print(&format!("t{round}"), &file),
                    &|_| peers::print_on_bare_pty(&file),
                ],
            )?;
            check_history(&pool, kind, &file)?;
            let speeds @ [ours, tmux, zellij, cmux, bare] =
                times.map(|seconds| megabytes as f64 / seconds);
            let (lead, cost) = (ours / tmux.max(zellij).max(cmux), bare / ours);
            let speeds = speeds.map(|speed| format!("{speed:.1} MB/s")).join(" | ");
            let target = verdict("1 and 1.3", lead > 1.0 && cost <= 1.3);
            println!("| {} | {speeds} | {lead:.2} | {cost:.2} | {target} |", kind.name());
        }
        Ok(())
    }

    fn commands(&self) -> Result<()> {
        println!(
            "\n| Command | ttypool | tmux | zellij | cmux-tui | Time over tmux's | Over cmux-tui's | Target |"
        );
        println!("|---|---|---|---|---|---|---|---|");
        let (pool, tmux) = (Ttypool::start(&self.ttypool)?, Tmux::start(&self.tmux, LINES as u32)?);
        let (zellij, cmux) = (Zellij::start(self.zellij()?, LINES as u32)?, self.start_cmux()?);
        let peers: [&dyn Multiplexer; 4] = [&pool, &tmux, &zellij, &cmux];
        let file = self.file(Kind::Plain.generate(|_, lines| lines == LINES))?;
        peers.iter().try_for_each(|peer| peer.print_and_hold("t", &file))?;
        let [read, write] = ["screen read", "write --text hello\r"]
            .map(|verb| format!("terminal {} {verb}", cmux.id("t")));
        let dump = format!("action dump-screen {}", self.scratch.path().join("dump").display());
        let capture = ["terminal capture t", "capture-pane -p -J -S -160 -t t", &dump, &read];
        let screen = ["terminal capture t --live", "capture-pane -p -t t", &dump, &read];
        let send = [
            "terminal send t hello --enter",
            "send-keys -t t hello Enter",
            "action write-chars hello\r",
            &write,
        ];
        let list = ["terminal list", "list-sessions", "action query-tab-names", "terminal list"];
        let create = [
            "terminal create -- true",
            "new-session -d -x 120 -y 40 env true",
            "run --close-on-exit -- true",
            "workspace current run -- true",
        ];
        // Each has the limit over tmux's time, and whether cmux-tui's is a limit too.
        let rows = [
            ("capture", capture, 1.0, true),
            ("capture of the screen", screen, 1.0, true),
            ("send", send, 1.0, false),
            ("list", list, 1.0, false),
            ("create", create, 1.2, false),
        ];
        for (name, lines, limit, must_match_cmux) in rows {
            let call =
                |index: usize| peers[index].run(&Vec::from_iter(lines[index].split(' '))).map(drop);
            let [ours, tmux, cmux] = medians(CALLS, [&|_| call(0), &|_| call(1), &|_| call(3)])?;
            // Zellij draws after it has answered, which would slow the next in turn.
            let [zellij] = medians(CALLS / 10, [&|_| call(2)])?;
            let target = match must_match_cmux {
                true => verdict("1 and 1", ours <= tmux.min(cmux)),
                false => verdict(&limit.to_string(), ours <= limit * tmux),
            };
            let times = [ours, tmux, zellij, cmux].map(|time| format!("{:.2} ms", time * 1000.0));
            let ratios = format!("{:.2} | {:.2}", ours / tmux, ours / cmux);
            println!("| {name} | {} | {ratios} | {target} |", times.join(" | "));
        }
        Ok(())
    }

    fn memory(&self) -> Result<()> {
        println!(
            "\n| At rest | ttypool | tmux | zellij | cmux-tui | Target |\n|---|---|---|---|---|---|"
        );
        for (terminals, lines, limit) in
            [(20, LINES, Some(45.0)), (20, 0, None), (100, 0, Some(35.0))]
        {
            let file = self.file(Kind::Plain.generate(|_, count| count == lines))?;
            let of = |peer: &dyn Multiplexer| at_rest(peer, terminals, &file);
            let ours = of(&Ttypool::start(&self.ttypool)?)?;
            let tmux = of(&Tmux::start(&self.tmux, 2 * LINES as u32)?)?;
            let zellij = of(&Zellij::start(self.zellij()?, 2 * LINES as u32)?)?;
            // With several long histories, cmux-tui takes minutes for each further one.
            let cmux = (lines == 0).then(|| of(&self.start_cmux()?));
            let cmux =
                cmux.and_then(|own| own.inspect_err(|error| eprintln!("cmux-tui: {error}")).ok());
            let all = [Some(ours), Some(tmux), Some(zellij), cmux];
            let cells = |cell: fn((f64, u64)) -> String| {
                all.map(|own| own.map_or("none".to_owned(), cell)).join(" | ")
            };
            let sizes = cells(|(pss, _)| format!("{pss:.1} MiB"));
            let target = limit.map(|limit| verdict(&format!("{limit} MiB"), ours.0 <= limit));
            let target = target.as_deref().unwrap_or("none");
            println!("| PSS of {terminals} terminals of {lines} lines | {sizes} | {target} |");
            let (wakes, span) = (cells(|(_, wakes)| wakes.to_string()), IDLE_SPAN.as_secs());
            println!("| Their wake-ups in {span} s | {wakes} | {} |", verdict("0", ours.1 == 0));
        }
        Ok(())
    }
}

/// A speed counts only if the lines were kept.
fn check_history(pool: &Ttypool, kind: Kind, file: &Path) -> Result<()> {
    let printed = if kind == Kind::Redraw { 0 } else { fs::read_to_string(file)?.lines().count() };
    match pool.run(&["history", "export", "t0"])?.lines().count() {
        kept if kept == printed => Ok(()),
        kept => Err(format!("{}: history has {kept} lines of {printed}", kind.name()).into()),
    }
}

/// MiB of PSS once quiet, and how often any thread then runs.
fn at_rest(peer: &dyn Multiplexer, terminals: usize, file: &Path) -> Result<(f64, u64)> {
    (0..terminals).try_for_each(|index| peer.print_and_hold(&format!("t{index}"), file))?;
    let pids = peer.pids()?;
    std::thread::sleep(SETTLING);
    let before = context_switches(&pids)?;
    std::thread::sleep(IDLE_SPAN);
    let wakes = context_switches(&pids)?.abs_diff(before);
    Ok((pss(&pids)?, wakes))
}

/// In MiB.
pub fn pss(pids: &[u32]) -> Result<f64> {
    let pss =
        pids.iter().map(|pid| sum_fields(format!("/proc/{pid}/smaps_rollup").as_ref(), "Pss"));
    Ok(pss.sum::<Result<u64>>()? as f64 / 1024.0)
}

fn context_switches(pids: &[u32]) -> Result<u64> {
    let mut total = 0;
    for pid in pids {
        for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
            total += sum_fields(&thread?.path().join("status"), "voluntary_ctxt_switches")?;
        }
    }
    Ok(total)
}

/// Adds up the fields of a file in /proc whose names end with `suffix`.
pub fn sum_fields(path: &Path, suffix: &str) -> Result<u64> {
    let text = fs::read_to_string(path)?;
    let fields = text
        .lines()
        .filter_map(|line| line.split_once(':'))
        .filter(|(name, _)| name.ends_with(suffix));
    fields.map(|(_, value)| Ok(value.trim_end_matches("kB").trim().parse::<u64>()?)).sum()
}
