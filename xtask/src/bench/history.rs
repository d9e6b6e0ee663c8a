//! A history of ten million lines: searching it, and reading its end.

use std::fs::File;
use std::process::Command;

use super::peers::{Multiplexer, Ttypool};
use super::workloads::Kind;
use super::{Bench, CALLS, medians, verdict};
use crate::{Result, output};

const LINES: usize = 10_000_000;
const FEW_LINES: usize = 10_000;
/// Each must match at least one line.
const PATTERNS: [(&str, &str); 3] = [
    ("a rare word", "trace=c0ffe"),
    ("a regex", r"\[error\] \w+\.cursor: .*kernel.* 99\dms"),
    ("a common word", "kernel lease"),
];

impl Bench {
    pub(super) fn history(&self, rounds: usize) -> Result<()> {
        let pool = Ttypool::start(&self.ttypool)?;
        pool.print_and_hold(
            "few",
            &self.file(Kind::Plain.generate(|_, lines| lines == FEW_LINES))?,
        )?;
        let file = self.file(Kind::Plain.generate(|_, lines| lines == LINES))?;
        pool.print_and_hold("all", &file)?;
        let packed = file.with_extension("zst");
        zstd::stream::copy_encode(File::open(&file)?, File::create(&packed)?, 1)?;
        println!("\n| {LINES} lines | ttypool | Against | Ratio | Target |\n|---|---|---|---|---|");
        for (name, pattern) in PATTERNS {
            let ours = || pool.run(&["history", "search", "all", pattern]);
            let theirs = || {
                output(
                    Command::new("sh")
                        .args(["-c", "zstd -dc \"$0\" | rg -n \"$1\""])
                        .arg(&packed)
                        .arg(pattern),
                )
            };
            if ours()? != theirs()? {
                return Err(format!("the two searches for {name} differ").into());
            }
            let [ours, theirs] = medians(rounds, [&|_| ours().map(drop), &|_| theirs().map(drop)])?;
            let target = verdict("1", ours <= theirs);
            println!(
                "| search for {name}, against `zstd -dc` piped to `rg` | {ours:.2} s | {theirs:.2} s | {:.2} | {target} |",
                ours / theirs
            );
        }
        let tail = |name| pool.run(&["terminal", "capture", name]).map(drop);
        let [all, few] =
            medians(CALLS, [&|_| tail("all"), &|_| tail("few")])?.map(|seconds| seconds * 1000.0);
        let target = verdict("1, within a tenth", all <= 1.1 * few);
        println!(
            "| the last 200, against those of {FEW_LINES} | {all:.2} ms | {few:.2} ms | {:.2} | {target} |",
            all / few
        );
        Ok(())
    }
}
