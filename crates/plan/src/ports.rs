//! Each worktree's own range of ports, and the ports on which its programs listen.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ttypool_config::Places;
use ttypool_os::process;
use ttypool_protocol::{Code, Error, Result};

use crate::{FOLDER, files};

const FORMAT: u32 = 1;
/// The ranges end below 32768, from where the kernel picks ports for connections.
const LOWEST_PORT: u16 = 20_000;
const RANGES: u16 = 1000;
const PORTS_IN_RANGE: u16 = 10;

/// The ports of a pool's worktrees, in all of its projects.
#[derive(Clone)]
pub struct Ports {
    worktrees: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct PortsFile {
    version: u32,
    /// The first port of each worktree, by its root.
    ports: BTreeMap<PathBuf, u16>,
}

impl Ports {
    /// The ports of the pool in `places`.
    pub fn of(places: &Places) -> Self {
        let state = places.state.canonicalize().unwrap_or_else(|_| places.state.clone());
        Self { worktrees: Places { state, ..places.clone() }.worktrees() }
    }

    /// Returns the root of the worktree that holds `directory`, going by its path alone.
    pub fn worktree_around<'a>(&self, directory: &'a Path) -> Option<&'a Path> {
        let in_project = Path::new(FOLDER).join("worktrees");
        let is_home =
            |home: &Path| home.parent() == Some(&self.worktrees) || home.ends_with(&in_project);
        directory.ancestors().find(|root| root.parent().is_some_and(is_home))
    }

    /// Returns the first port of each of these worktrees. One that has no range yet gets one, and
    /// keeps it for as long as its directory is there.
    pub fn first_ports(&self, roots: &[&Path]) -> Result<Vec<u16>> {
        let path = self.worktrees.join("ports.json");
        let _held = files::lock(&self.worktrees)?;
        let stored = files::read(&path, 16)?.map(|bytes| serde_json::from_slice(&bytes));
        // Nothing is lost with a damaged file, since most worktrees get the same range again.
        let mut file: PortsFile = stored.and_then(Result::ok).unwrap_or_default();
        if file.version > FORMAT {
            return Err(files::cannot("read", &path, "it needs a newer ttypool"));
        }
        if !roots.iter().all(|root| file.ports.contains_key(*root)) {
            file.version = FORMAT;
            file.ports.retain(|root, _| root.is_dir() || roots.contains(&root.as_path()));
            let mut taken: BTreeSet<_> = file.ports.values().copied().collect();
            for root in roots {
                if !file.ports.contains_key(*root) {
                    let first = free_range(root, &taken)?;
                    taken.insert(first);
                    file.ports.insert(root.into(), first);
                }
            }
            files::write_json(&path, &file, 0o600)?;
        }
        Ok(roots.iter().map(|root| file.ports[*root]).collect())
    }

    /// Returns the TCP ports on which programs listen, by the root of the worktree that they run in.
    pub fn listening(&self) -> BTreeMap<PathBuf, Vec<u16>> {
        let placed = |pid| Some((pid, self.worktree_around(&process::cwd(pid)?)?.to_owned()));
        let roots: BTreeMap<_, _> = process::pids().into_iter().filter_map(placed).collect();
        let mut ports = BTreeMap::<_, BTreeSet<_>>::new();
        for (pid, port) in process::listening_ports(&Vec::from_iter(roots.keys().copied())) {
            roots
                .get(&pid)
                .into_iter()
                .for_each(|root| _ = ports.entry(root).or_default().insert(port));
        }
        ports.into_iter().map(|(root, ports)| (root.clone(), Vec::from_iter(ports))).collect()
    }
}

/// The search starts at a range that follows from the path. So two pools seldom choose the same,
/// and a worktree that is restored gets its own again.
fn free_range(root: &Path, taken: &BTreeSet<u16>) -> Result<u16> {
    let start = (crc32fast::hash(root.as_os_str().as_encoded_bytes()) % u32::from(RANGES)) as u16;
    let is_unused = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    let mut firsts = (0..RANGES).map(|step| LOWEST_PORT + (start + step) % RANGES * PORTS_IN_RANGE);
    let is_free =
        |first: &u16| !taken.contains(first) && (*first..first + PORTS_IN_RANGE).all(is_unused);
    firsts.find(is_free).ok_or_else(|| {
        Error::new(Code::Conflict, format!("all {RANGES} ranges of ports are in use"))
            .hint("remove some worktrees")
    })
}
