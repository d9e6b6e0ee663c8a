//! Finding the transcripts of the agents' stores, and keeping what they say up to date.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use crate::transcript::Transcript;

/// No agent has its transcripts further below its directory for them, and a link may lead in a circle.
const MAX_DEPTH: usize = 6;
const MAX_THREADS: usize = 8;

/// An agent whose store can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Agent {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// The built-in agent.
    BuiltIn,
}

impl Agent {
    /// Every such agent.
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::BuiltIn];

    /// Returns the name of its agent file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude-code",
            Self::Codex => "codex",
            Self::BuiltIn => "agent",
        }
    }

    /// Returns the directories of its store that have transcripts, and the extension of those.
    fn layout(self) -> (&'static [&'static str], &'static str) {
        match self {
            Self::Claude => (&["projects"], "jsonl"),
            Self::Codex => (&["sessions", "archived_sessions"], "jsonl"),
            Self::BuiltIn => (&[""], "json"),
        }
    }
}

/// The directory in which an agent keeps its conversations, such as `~/.claude`.
pub type Store = (Agent, PathBuf);

pub(crate) struct KnownFile {
    pub agent: Agent,
    pub path: PathBuf,
    pub transcript: Transcript,
    pub error: Option<String>,
    metadata: Metadata,
    is_current: bool,
}

/// Reads the stores. Keep one between reports, since it then reads only what has been added.
#[derive(Default)]
pub struct Reader {
    /// The oldest file comes first, since a request is the first file's and not its copy's.
    pub(crate) files: Vec<KnownFile>,
}

fn find_files(
    directory: &Path,
    extension: &str,
    depth: usize,
    found: &mut Vec<(PathBuf, Metadata)>,
) {
    for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
        let path = entry.path();
        let is_wanted = path.extension().is_some_and(|own| own == extension);
        if !is_wanted && entry.file_type().is_ok_and(|kind| kind.is_file()) {
            continue;
        }
        match entry
            .metadata()
            .and_then(|own| if own.is_symlink() { path.metadata() } else { Ok(own) })
        {
            Ok(own) if own.is_dir() && depth < MAX_DEPTH => {
                find_files(&path, extension, depth + 1, found)
            }
            Ok(own) if own.is_file() && is_wanted => found.push((path, own)),
            _ => {}
        }
    }
}

impl KnownFile {
    /// Goes on from what was known of the file, if that has only grown since.
    fn new(agent: Agent, (path, metadata): (PathBuf, Metadata), old: Option<Self>) -> Self {
        let is_same = |old: &Self| {
            old.metadata.len() == metadata.len()
                && old.metadata.modified().ok() == metadata.modified().ok()
        };
        let old = old.filter(|old| {
            old.error.is_none() && (is_same(old) || old.metadata.len() < metadata.len())
        });
        let is_current = old.as_ref().is_some_and(is_same);
        let transcript = old.map(|old| old.transcript).unwrap_or_default();
        Self { agent, path, transcript, error: None, metadata, is_current }
    }

    fn identity(metadata: &Metadata) -> (u64, u64, Option<SystemTime>) {
        (metadata.dev(), metadata.ino(), metadata.created().ok())
    }
}

impl Reader {
    /// Catches up with these stores, and forgets any other.
    pub fn read(&mut self, stores: &[Store]) {
        let mut old: HashMap<_, _> =
            self.files.drain(..).map(|file| (KnownFile::identity(&file.metadata), file)).collect();
        // Two stores may be one directory, under two names.
        let mut new = HashMap::new();
        for (agent, store) in stores {
            let (directories, extension) = agent.layout();
            let mut found = Vec::new();
            directories
                .iter()
                .for_each(|own| find_files(&store.join(own), extension, 0, &mut found));
            for file in found {
                let identity = KnownFile::identity(&file.1);
                new.entry(identity)
                    .or_insert_with(|| KnownFile::new(*agent, file, old.remove(&identity)));
            }
        }
        self.files.extend(new.into_values());
        self.files.sort_by_cached_key(|file| {
            (file.metadata.created().or(file.metadata.modified()).ok(), file.path.clone())
        });

        let changed = Vec::from_iter(self.files.iter_mut().filter(|file| !file.is_current));
        let threads = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_THREADS)
            .min(changed.len());
        let changed = Mutex::new(changed);
        let next = || changed.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let read_all = || {
            while let Some(file) = next() {
                file.error = file
                    .transcript
                    .read_on(file.agent, &file.path)
                    .err()
                    .map(|error| error.to_string());
            }
        };
        std::thread::scope(|scope| {
            (1..threads)
                .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, read_all)));
            read_all();
        });
    }
}
