//! Our worktree commands, mixed at random with the person's own git, while the daemon is killed.
//! `TTYPOOL_TEST_SEEDS=FIRST..LAST` runs other seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Shop;
use crate::support::Ran;

const STEPS: usize = 70;
/// Work that is fine alone fails it beside other work.
const CHECK: &str = "test $(ls | grep -c ^heavy) -le 1";
const NAMES: [&str; 3] = ["a", "b", "c"];

/// `$n` is a number that no other step has.
const IN_A_TREE: &[&str] = &[
    "echo $n > file-$n; git add -A; git commit -qm $n",
    "echo $n > file-$n; git add -A; git commit -qm $n",
    "echo $n > heavy-$n; git add -A; git commit -qm $n",
    "echo $n > README.md; git commit -qam $n",
    "echo $n > unsaved-$n",
    "echo $n > .env; echo $n.log > $n.log",
    "echo $n > file-$n; git add -A; git commit -q --amend -m $n",
    "git rebase -q main || git rebase --abort",
];
const IN_THE_MAIN_CHECKOUT: &[&str] = &[
    "echo $n > own-$n; git add own-$n; git commit -qm $n",
    "echo $n > README.md",
    "echo $n > unsaved-$n",
    "git reset -q --hard HEAD~",
    "git commit -q --amend -m $n",
    "git rebase -q -x false HEAD~",
    "git rebase --continue || git rebase --abort",
    "git rebase --abort",
    "git stash -qu",
    "git stash pop -q || git reset -q --hard",
    "git clean -qffdx",
    "git switch -qC side",
    "git switch -q main",
    "git switch -q main",
];
const OURS: &[&str] = &[
    "create NAME",
    "create NAME",
    "create NAME",
    "land NAME",
    "land NAME --commit",
    "land NAME --commit --squash",
    "remove NAME",
    "remove NAME --force",
    "remove --merged",
    "restore NAME",
];

#[derive(Default)]
struct Holdings {
    /// All that a ref or a reflog leads to.
    objects: BTreeSet<String>,
    /// By path, the id that each file on disk would have in git.
    files: BTreeMap<String, String>,
    /// By name, the last commit of each branch that is no worktree's.
    bases: BTreeMap<String, String>,
    /// The files of the main checkout that are not committed.
    unsaved: BTreeSet<String>,
}

impl Shop {
    fn holdings(&self) -> Holdings {
        let printed = self.sh(
            // The locks wait out any git that a killed daemon has left running.
            r#"mkdir -p .git/ttypool/landing .git/ttypool/worktrees "$TTYPOOL_HOME/worktrees"
            flock .git/ttypool/landing flock .git/ttypool/worktrees true
            git rev-list --all --reflog --objects --no-object-names | sed 's/^/object /'
            git for-each-ref --format='base %(refname) %(objectname)' refs/heads/main refs/heads/side
            git ls-files -mo | sed 's|^|unsaved ./|'
            find . "$TTYPOOL_HOME/worktrees" \( -name .git -o -name .landing -o -name .ttypool -o -name ports.json \) -prune -o -type f -print > ~/paths
            git hash-object --stdin-paths < ~/paths | paste -d ' ' ~/paths - | sed 's/^/file /'"#,
        );
        let mut holdings = Holdings::default();
        for line in printed.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["object", id] => drop(holdings.objects.insert(id.into())),
                ["unsaved", path] => drop(holdings.unsaved.insert(path.into())),
                ["base", name, id] => drop(holdings.bases.insert(name.into(), id.into())),
                ["file", path, id] => drop(holdings.files.insert(path.into(), id.into())),
                _ => panic!("{line}"),
            }
        }
        holdings
    }

    /// What one command of ours has done wrong.
    fn faults(&self, before: &Holdings, after: &Holdings) -> Vec<String> {
        let is_kept =
            |id: &String| after.objects.contains(id) || after.files.values().any(|own| own == id);
        let lost_objects = before.objects.iter().filter(|id| !is_kept(id));
        // The landing checkout has been at merges that did not land, and those are nobody's work.
        let is_work = |id: &&String| {
            let about = self.sh(&format!(
                "git cat-file -t {id}; git log -1 --format=%s {id} -- 2>/dev/null || true"
            ));
            about.strip_prefix("commit\n").is_some_and(|subject| subject.parse::<u32>().is_ok())
        };
        let mut faults: Vec<_> =
            lost_objects.filter(is_work).map(|id| format!("the commit {id} is lost")).collect();
        for (path, id) in &before.files {
            if !is_kept(id) || (before.unsaved.contains(path) && after.files.get(path) != Some(id))
            {
                faults.push(format!("the file {path} is lost"));
            }
        }
        for (name, id) in
            after.bases.iter().filter(|(name, id)| before.bases.get(*name) != Some(id))
        {
            let heavy = self.sh(&format!("git ls-tree --name-only {id} | grep -c ^heavy || true"));
            faults.extend(
                (heavy.parse::<u32>().unwrap() > 1).then(|| format!("{name} fails its check")),
            );
            self.sh(&format!("git merge-base --is-ancestor {} {id}", before.bases[name]));
        }
        faults
    }
}

/// Gives the commands of ours that have succeeded.
fn mix(seed: u64) -> Vec<String> {
    let (shop, mut random) = (Shop::new(), fastrand::Rng::with_seed(seed));
    shop.configure(&format!("[worktree]\ncheck = '{CHECK}'"));
    (0..4).for_each(|number| shop.commit(&format!("old-{number}"), "old"));
    NAMES.iter().for_each(|name| drop(shop.ok(&format!("worktree create {name}"))));
    let (mut story, mut done) = (Vec::new(), Vec::new());
    for step in 0..STEPS {
        let name = *random.choice(&NAMES).unwrap();
        let (place, scripts) = match random.u8(..10) {
            0..4 => (format!("\"$TTYPOOL_HOME\"/worktrees/*/{name}"), IN_A_TREE),
            4..6 => ("shop".to_owned(), IN_THE_MAIN_CHECKOUT),
            _ => (String::new(), OURS),
        };
        let script = random.choice(scripts).unwrap().replace("NAME", name);
        if !place.is_empty() {
            let code = shop.pool.shell(&format!("n={step}; cd {place}; {script}")).code;
            story.push(format!("{step}: in {place}: {script}: {code}"));
            continue;
        }
        let (before, kill_after) =
            (shop.holdings(), (random.u8(..3) == 0).then(|| random.u64(..150)));
        let daemon = shop.pool.daemon_pid();
        let command = shop.command(&format!("worktree {script}")).spawn().unwrap();
        if let Some(millis) = kill_after {
            // It chooses the moment of the fault, and waits for nothing.
            std::thread::sleep(Duration::from_millis(millis));
            crate::support::end_process(daemon, ttypool_os::signals::Signal::KILL);
        }
        let Ran { code, stdout, stderr } = Ran::of(command);
        story.push(format!(
            "{step}: {script}, killed after {kill_after:?}: {code} {stdout}{stderr}"
        ));
        let mut faults = shop.faults(&before, &shop.holdings());
        // Whatever a killed daemon has left must not stand in the way of the next command.
        let is_explained = [0, 4, 5].contains(&code)
            || stderr.contains("the check")
            || stderr.contains("not on a branch");
        faults.extend((!is_explained).then(|| "the command has failed".to_owned()));
        assert!(faults.is_empty(), "seed {seed}: {faults:?}\n{}", story.join("\n"));
        shop.ok("worktree list");
        done.extend(
            (code == 0 && !stdout.contains("nothing"))
                .then(|| script.split(' ').next().unwrap().to_owned()),
        );
    }
    done
}

#[test]
fn no_command_of_ours_loses_work_or_lands_a_failing_base() {
    let seeds = std::env::var("TTYPOOL_TEST_SEEDS").unwrap_or("1..4".to_owned());
    let (first, last) = seeds.split_once("..").unwrap();
    let done: BTreeSet<_> =
        (first.parse().unwrap()..=last.parse().unwrap()).flat_map(mix).collect();
    assert_eq!(Vec::from_iter(done), ["create", "land", "remove", "restore"]);
}
