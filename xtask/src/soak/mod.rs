//! Fifty terminals at work, while the daemon and its clients are killed and stopped at random.

mod chaos;
mod work;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;

use self::chaos::Storm;
use self::work::Worker;
use crate::Result;
use crate::bench::peers::{Multiplexer, Ttypool};
use crate::bench::sum_fields;

const PRINTERS: u64 = 35;
const AGENTS: u64 = 15;
/// Whether the daemon is killed in each stretch. It must live through some, or no leak would show.
const STRETCHES: [bool; 5] = [true, true, false, false, false];
/// Caches that have a bound fill up this much.
const SLACK_KIB: u64 = 2048;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 300)]
    seconds: u64,
    /// It chooses the work and the blows, though not how the system schedules them
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The ttypool to try [default: a release build]
    #[arg(long)]
    binary: Option<PathBuf>,
}

/// Those of the daemon, the spawner and the keepers, together.
#[derive(Clone, Copy, Debug)]
struct Holdings {
    files: usize,
    heap_kib: u64,
}

fn holdings(pool: &Ttypool) -> Result<Holdings> {
    // A keeper gives memory back one interval after it has saved its last output.
    std::thread::sleep(Duration::from_secs(3));
    let mut total = Holdings { files: 0, heap_kib: 0 };
    for pid in pool.pids()? {
        total.files += std::fs::read_dir(format!("/proc/{pid}/fd"))?.count();
        total.heap_kib += sum_fields(format!("/proc/{pid}/status").as_ref(), "RssAnon")?;
    }
    Ok(total)
}

pub fn run(Options { seconds, seed, binary }: Options) -> Result<()> {
    let pool = Ttypool::start(&crate::ttypool(binary.as_deref(), "release")?)?;
    let (storm, mut rng) = (Storm::over(&pool), Rng::with_seed(seed));
    let workers = (0..PRINTERS + AGENTS)
        .map(|number| Worker::start(&storm, number, number < AGENTS, rng.fork()));
    let (mut workers, mut held) = (workers.collect::<Result<Vec<_>>>()?, Vec::new());
    for kills_daemon in STRETCHES {
        let is_over = &AtomicBool::new(false);
        std::thread::scope(|scope| {
            let work = |worker: &mut Worker| {
                while !is_over.load(Ordering::Relaxed) {
                    worker.step().map_err(|error| format!("{}: {error}", worker.name))?;
                }
                Ok::<_, String>(())
            };
            let threads: Vec<_> =
                workers.iter_mut().map(|worker| scope.spawn(move || work(worker))).collect();
            storm.rage(
                Duration::from_secs(seconds) / STRETCHES.len() as u32,
                kills_daemon,
                &mut rng,
            );
            is_over.store(true, Ordering::Relaxed);
            threads.into_iter().try_for_each(|thread| {
                thread.join().unwrap_or_else(|_| Err("a worker panicked".to_owned()))
            })
        })?;
        if !kills_daemon {
            held.push(holdings(&pool)?);
        }
    }
    let lost = work::kill_a_keeper(&pool, AGENTS as usize)?;
    workers.iter().try_for_each(Worker::check_prompts)?;
    let total = |count: fn(&Worker) -> u64| workers.iter().map(count).sum::<u64>();
    println!(
        "seed {seed}: {} lines, {} exit codes and {} prompts, each once",
        total(|w| w.lines),
        total(|w| w.exits),
        total(|w| w.prompts)
    );
    println!(
        "{}; a killed keeper lost its last {lost:.2?}\nat rest after each of the last stretches: {held:?}",
        storm.tally()
    );
    let (first, last) = (held[0], held[held.len() - 1]);
    if last.files > first.files || last.heap_kib > first.heap_kib + first.heap_kib / 10 + SLACK_KIB
    {
        return Err("open files or memory have grown".into());
    }
    Ok(())
}
