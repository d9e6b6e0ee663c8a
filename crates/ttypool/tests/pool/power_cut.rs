//! What was acknowledged survives a power cut. The daemon and its keepers run with a library that
//! notes what they sync. The cut kills them, and takes away all that they had not synced.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Child;

use serde_json::json;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::each;
use crate::support::{Pool, eventually, is_alive};

pub struct Disk {
    library: String,
    synced: String,
}

impl Disk {
    pub fn of(pool: &Pool) -> Self {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/synced.c");
        pool.shell(&format!("mkdir synced; cc -shared -fPIC -o synced.so {source}")).exits(0);
        let [library, synced] =
            ["synced.so", "synced"].map(|name| pool.work.join(name).display().to_string());
        Self { library, synced }
    }

    pub fn variables(&self) -> [(&str, &str); 2] {
        [("LD_PRELOAD", &self.library), ("SYNCED", &self.synced)]
    }

    fn copy_of(&self, inode: impl ToString) -> Option<Vec<u8>> {
        fs::read(PathBuf::from(&self.synced).join(inode.to_string())).ok()
    }

    /// What the file holds after a cut. `None` if its directory was never synced with it.
    pub fn surviving(&self, file: &Path) -> Option<Vec<u8>> {
        let listing = self.copy_of(file.parent()?.metadata().ok()?.ino())?;
        let (listing, name) = (String::from_utf8(listing).ok()?, file.file_name()?.to_str()?);
        let mut entries = listing.lines().filter_map(|line| line.split_once(' '));
        Some(self.copy_of(entries.find(|(_, own)| *own == name)?.0).unwrap_or_default())
    }

    fn lose_unsynced(&self, directory: &Path) {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() && !path.is_symlink() {
                self.lose_unsynced(&path);
            } else if !path.ends_with("config.toml") {
                fs::remove_file(&path).unwrap();
                self.surviving(&path).inspect(|bytes| fs::write(&path, bytes).unwrap());
            }
        }
    }
}

/// A pool whose daemon runs on a [`Disk`].
struct Machine {
    pool: Pool,
    disk: Disk,
    daemon: Child,
}

impl Machine {
    fn start(pool: Pool) -> Self {
        pool.ok("daemon stop");
        let disk = Disk::of(&pool);
        let mut command = pool.command("daemon run");
        let daemon = command.envs(disk.variables()).stderr(std::process::Stdio::null()).spawn();
        let daemon = daemon.unwrap();
        eventually("it answers", || pool.run("daemon status --json").json()["pid"] == daemon.id());
        Self { pool, disk, daemon }
    }

    /// `others` are the keepers, which the daemon no longer has below it if it is gone.
    fn cut_power(mut self, others: &[u32]) -> Pool {
        let mut pids = others.to_vec();
        pids.extend(process::descendants(self.daemon.id()).iter().map(|process| process.pid));
        self.daemon.kill().unwrap();
        pids.iter().for_each(|pid| drop(process::signal(*pid, Signal::KILL)));
        self.daemon.wait().unwrap();
        eventually("all have gone", || !pids.iter().copied().any(is_alive));
        self.disk.lose_unsynced(&self.pool.home);
        self.pool
    }
}

#[test]
fn a_release_stays() {
    let machine = Machine::start(Pool::new());
    machine.pool.start("t", "cat");
    let keeper = machine.pool.keeper_pid("t");
    machine.pool.ok("session release t");
    let item = machine.cut_power(&[keeper]).item("t");
    assert_eq!((&item["control"], &item["state"]), (&json!("user"), &json!("lost")));
}

#[test]
fn a_revocation_stays() {
    let pool = Pool::new();
    let stranger = pool.serve_page();
    pool.pair(&stranger, "--name stolen");
    pool.pair(&stranger, "--name mine");
    pool.ok("daemon stop");
    let machine = Machine::start(pool);
    // The devices were on the disk long before.
    let registry = machine.pool.home.join("registry.sqlite");
    let inode = registry.metadata().unwrap().ino().to_string();
    fs::copy(registry, Path::new(&machine.disk.synced).join(inode)).unwrap();
    machine.pool.ok("pair revoke stolen");
    assert_eq!(each(&machine.cut_power(&[]).json("pair list"), "name"), json!(["mine"]));
}

#[test]
fn trust_stays() {
    let machine = Machine::start(Pool::new());
    machine.pool.ok("project add");
    machine.pool.as_person("project trust --yes").exits(0);
    let pool = machine.cut_power(&[]);
    assert_eq!(each(&pool.json("project list"), "trusted"), json!([true]));
}

#[test]
fn a_prompt_that_was_typed_is_not_typed_again_whether_or_not_its_sender_was_told() {
    for is_told in [true, false] {
        let machine = Machine::start(Pool::new());
        machine.pool.start("t", "cat >> typed");
        let (keeper, typed) = (machine.pool.keeper_pid("t"), machine.pool.work.join("typed"));
        let mut sender = machine.pool.spawn("session send t deploy --id once");
        eventually("it has been typed", || fs::read(&typed).is_ok_and(|text| !text.is_empty()));
        if !is_told {
            sender.kill().unwrap();
        }
        sender.wait().unwrap();
        let pool = machine.cut_power(&[keeper]);
        pool.ok("terminal restart t");
        pool.run("session send t deploy --id once");
        pool.ok("session send t next");
        let read = || fs::read_to_string(&typed).unwrap();
        eventually("the next has been typed", || read().ends_with("next\n"));
        assert_eq!(read(), "deploy\nnext\n");
    }
}

#[test]
fn an_answer_stays() {
    let machine = Machine::start(Pool::with_fake_agent());
    machine.pool.session(0, "open . --name a --template claude-code");
    let keeper = machine.pool.keeper_pid("a");
    machine.pool.request("a", "Bash", json!({"command": "true"}));
    machine.pool.session(0, "answer a 1");
    let synced = machine.disk.surviving(&machine.pool.home.join("registry.sqlite-wal"));
    let stored = [synced, machine.disk.surviving(&machine.pool.home.join("registry.sqlite"))];
    let stored =
        stored.map(|bytes| String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned());
    // No command shows which request has answered. It is what keeps a second try from typing.
    let is_answered = |rest: &str| !rest.starts_with('"');
    assert!(stored.concat().split("\"answered_by\":\"").skip(1).any(is_answered));
    assert_eq!(machine.cut_power(&[keeper]).json("inbox")["items"][0]["question"], json!(null));
}

#[test]
fn an_exit_code_stays_once_it_has_been_told() {
    let machine = Machine::start(Pool::with_gate());
    machine.pool.start("t", "read _ < gate; exit 7");
    let keeper = machine.pool.keeper_pid("t");
    machine.pool.open_gate();
    assert_eq!(machine.pool.wait("t")["exit_code"], 7);
    assert_eq!(machine.cut_power(&[keeper]).item("t")["exit_code"], 7);
}

#[test]
fn an_exit_code_stays_that_came_while_there_was_no_daemon() {
    let mut machine = Machine::start(Pool::with_gate());
    machine.pool.start("t", "read _ < gate; exit 7");
    machine.pool.ok("terminal tag t kind=task");
    let keeper = machine.pool.keeper_pid("t");
    machine.daemon.kill().unwrap();
    machine.pool.open_gate();
    eventually("the keeper has gone", || !is_alive(keeper));
    assert_eq!(machine.cut_power(&[]).item("t")["exit_code"], 7);
}

#[test]
fn output_and_starts_are_not_synced() {
    let machine = Machine::start(Pool::new());
    let synced = || -> Vec<_> {
        let copies = fs::read_dir(&machine.disk.synced).unwrap().map(|entry| entry.unwrap().path());
        copies.map(|path| fs::read(path).unwrap()).collect()
    };
    let before = synced();
    machine.pool.start("t", "seq 100000; cat");
    machine.pool.ok("terminal send t hello --enter");
    machine.pool.expect("t", "^100000$");
    assert!(synced() == before);
    let keeper = machine.pool.keeper_pid("t");
    machine.cut_power(&[keeper]);
}
