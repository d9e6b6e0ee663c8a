//! `worktree land` beside `git merge`.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::peers::{Multiplexer, Ttypool, cleared};
use super::{Bench, medians, verdict};
use crate::{Result, output};

const ROUNDS: usize = 15;
const SIZES: [usize; 2] = [100, 10_000];
/// How many files each branch changes.
const CHANGED: usize = 5;

fn write_file(checkout: &Path, number: usize, text: &str) -> Result<()> {
    let path = checkout.join(format!("src/{}/{number}.txt", number / 100));
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, format!("{number} {text}\n").repeat(100))?)
}

/// A repository that has moved on since its worktrees began, so that each needs a merge commit.
fn furnish(pool: &Ttypool, root: &Path, files: usize) -> Result<()> {
    let git = |at: &Path, line: &str| output(in_pool(pool, at).args(line.split(' ')));
    (0..files).try_for_each(|number| write_file(root, number, "old"))?;
    ["init -qb main", "add -A", "commit -qm Begin", "gc -q"]
        .iter()
        .try_for_each(|line| git(root, line).map(drop))?;
    for round in 0..ROUNDS {
        let name = format!("w{round}");
        let made = output(pool.command(&["worktree", "create", &name]).current_dir(root))?;
        let tree = Path::new(made.trim_end());
        // Git rereads every file that is as young as the index, which work of some minutes never is.
        std::thread::sleep(std::time::Duration::from_secs(1));
        (0..CHANGED).try_for_each(|own| write_file(tree, round * CHANGED + own, "new"))?;
        git(tree, "commit -qam Work")?;
    }
    write_file(root, files - 1, "later")?;
    git(root, "commit -qam Later").map(drop)
}

fn in_pool(pool: &Ttypool, directory: &Path) -> Command {
    let mut git = cleared(Path::new("git"), pool.home());
    git.current_dir(directory);
    git
}

impl Bench {
    pub(super) fn landing(&self) -> Result<()> {
        println!(
            "\n| Landing | ttypool | git merge | Time over git's | Target |\n|---|---|---|---|---|"
        );
        for files in SIZES {
            let (pool, ours, theirs) =
                (Ttypool::start(&self.ttypool)?, tempfile::tempdir()?, tempfile::tempdir()?);
            let config = "[user]\nname = Pat\nemail = pat@example.org\n[gc]\nautoDetach = false\n";
            fs::write(pool.home().join(".gitconfig"), config)?;
            [&ours, &theirs].iter().try_for_each(|root| furnish(&pool, root.path(), files))?;
            output(&mut Command::new("sync"))?;
            let land = |round| {
                let said = output(
                    pool.command(&["worktree", "land", &format!("w{round}")]).current_dir(&ours),
                )?;
                if said.contains("has landed") { Ok(()) } else { Err(said.into()) }
            };
            let merge = |round| {
                output(in_pool(&pool, theirs.path()).args(["merge", "-q", &format!("cc/w{round}")]))
                    .map(drop)
            };
            let [own, peer] = medians(ROUNDS, [&land, &merge])?;
            let (ratio, [own, peer]) = (own / peer, [own, peer].map(|seconds| seconds * 1000.0));
            println!(
                "| {files} files | {own:.1} ms | {peer:.1} ms | {ratio:.2} | {} |",
                verdict("2", ratio <= 2.0)
            );
        }
        Ok(())
    }
}
