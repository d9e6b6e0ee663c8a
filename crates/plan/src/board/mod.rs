//! Cards from the agents' own stores, which are only ever read. A file is read again only once it
//! has changed.

mod built_in;
mod claude;
mod codex;
mod excerpt;
mod shapes;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ttypool_config::Places;
use ttypool_protocol::plan::{Card, Todo};

use crate::files::{self, Stamp};

/// This many of an engine's latest transcripts are searched far back for their todos.
const RECENT_TRANSCRIPTS: usize = 10;
const MAX_WARNINGS: usize = 20;

/// A file's card, or `None` if it rightly has none. The error says why it could not be read.
type CardResult = Result<Option<Card>, String>;

/// How far back a transcript is searched for its todos.
#[derive(Clone, Copy)]
enum TodoSearch {
    /// The search goes as far back as it must, up to a limit.
    Far,
    /// Only the part that was read for the rest of the card is searched.
    Near,
}

/// The directories in which Claude Code, Codex and the built-in agent keep their conversations.
#[derive(Clone)]
pub struct AgentStores {
    /// Claude Code's, such as `~/.claude`.
    pub claude: PathBuf,
    /// Codex's, such as `~/.codex`.
    pub codex: PathBuf,
    /// The built-in agent's, in the pool's state directory.
    pub built_in: PathBuf,
}

impl AgentStores {
    /// Finds the stores of agents that are started in the environment which `var` reads.
    pub fn of(places: &Places, var: impl Fn(&str) -> Option<OsString>) -> Self {
        let path = |name: &str| var(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = path("HOME").or_else(std::env::home_dir).unwrap_or_default();
        Self {
            claude: path("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            codex: path("CODEX_HOME").unwrap_or(home.join(".codex")),
            built_in: places.conversations(),
        }
    }
}

/// Lists the plain files in `folder` that have that extension.
fn listed(folder: &Path, extension: &str) -> Vec<(PathBuf, Stamp)> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let stamped = |entry: std::fs::DirEntry| {
        let path = Some(entry.path())
            .filter(|path| path.extension().is_some_and(|own| own == extension))?;
        let file = entry
            .metadata()
            .and_then(|own| if own.is_symlink() { path.metadata() } else { Ok(own) });
        Some((path, Stamp::from(&file.ok().filter(|file| file.is_file())?)))
    };
    entries.filter_map(stamped).collect()
}

/// What was read from each file, with the stamp that it had then.
struct FileCache<T>(HashMap<OsString, (Stamp, Result<Option<T>, String>)>);

impl<T> Default for FileCache<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Clone + Send> FileCache<T> {
    /// Returns what each of `files` holds, in their order, and reads only those that have changed.
    /// Any other file is forgotten.
    fn read_changed(
        &mut self,
        files: &[(PathBuf, Stamp)],
        read: impl Fn(&Path, usize) -> Result<Option<T>, String> + Sync,
        warnings: &mut Vec<String>,
    ) -> Vec<Option<T>> {
        let is_known = |(path, stamp): &(PathBuf, Stamp)| {
            self.0.get(path.as_os_str()).is_some_and(|(old, _)| old == stamp)
        };
        let changed: Vec<_> =
            files.iter().enumerate().filter(|(_, file)| !is_known(file)).collect();
        let threads =
            std::thread::available_parallelism().map_or(1, usize::from).min(8).min(changed.len());
        std::thread::scope(|scope| {
            let changed = &changed;
            let read = &read;
            let share = |first| {
                let own = changed.iter().skip(first).step_by(threads);
                scope.spawn(move || {
                    own.map(|(at, (path, stamp))| (path.into(), (*stamp, read(path, *at))))
                        .collect::<Vec<_>>()
                })
            };
            let readers: Vec<_> = (0..threads).map(share).collect();
            self.0.extend(readers.into_iter().flat_map(|reader| reader.join().unwrap_or_default()));
        });
        if self.0.len() > files.len() {
            let present: HashSet<_> = files.iter().map(|(path, _)| path.as_os_str()).collect();
            self.0.retain(|path, _| present.contains(path.as_os_str()));
        }
        let held = |(path, _): &(PathBuf, Stamp)| {
            let warn = |why| warnings.push(format!("{} is left out: {why}", path.display()));
            self.0.get(path.as_os_str())?.1.clone().map_err(warn).ok()?
        };
        files.iter().map(held).collect()
    }
}

impl FileCache<Card> {
    fn cards(
        &mut self,
        mut files: Vec<(PathBuf, Stamp)>,
        read: fn(&Path, TodoSearch) -> CardResult,
        warnings: &mut Vec<String>,
    ) -> Vec<Card> {
        files.sort_by_key(|(_, stamp)| Reverse(stamp.modified));
        let search =
            |rank| if rank < RECENT_TRANSCRIPTS { TodoSearch::Far } else { TodoSearch::Near };
        let cards = self.read_changed(&files, |path, rank| read(path, search(rank)), warnings);
        let dated = |(card, (_, stamp)): (Option<Card>, &(PathBuf, Stamp))| {
            Some(Card { updated_at: stamp.time(), ..card? })
        };
        cards.into_iter().zip(&files).filter_map(dated).collect()
    }
}

/// Reads the sessions' cards. Keep one between reads, since it remembers the files that have not
/// changed.
#[derive(Default)]
pub struct CardReader {
    claude: ClaudeCards,
    codex: CodexCards,
    built_in: FileCache<Card>,
}

impl CardReader {
    /// Returns the cards of the directories that are wanted, in no order, and a warning for each
    /// file that had to be left out.
    pub fn read(
        &mut self,
        stores: &AgentStores,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> (Vec<Card>, Vec<String>) {
        let mut warnings = Vec::new();
        let mut of_codex = Vec::new();
        // Most of the time goes to asking the kernel about each file, so the two large stores are
        // read at once.
        let (mut cards, mut others) = std::thread::scope(|scope| {
            let codex = scope.spawn(|| self.codex.read(&stores.codex, &mut of_codex));
            let claude = self.claude.read(&stores.claude, &is_wanted, &mut warnings);
            (claude, codex.join().unwrap_or_default())
        });
        warnings.append(&mut of_codex);
        others.extend(self.built_in.cards(
            listed(&stores.built_in, "json"),
            built_in::read,
            &mut warnings,
        ));
        cards.extend(others.into_iter().filter(|card| is_wanted(card.directory.as_ref())));
        if let more @ 1.. = warnings.len().saturating_sub(MAX_WARNINGS) {
            warnings.splice(MAX_WARNINGS.., [format!("{more} more files are left out")]);
        }
        (cards, warnings)
    }
}

#[derive(Default)]
struct CodexCards {
    transcripts: FileCache<Card>,
    threads: codex::Threads,
    thread_stamps: Vec<Option<Stamp>>,
}

impl CodexCards {
    fn read(&mut self, store: &Path, warnings: &mut Vec<String>) -> Vec<Card> {
        let files = codex::thread_files(store);
        let stamps: Vec<_> = files.iter().map(|path| Stamp::of(path)).collect();
        // A database that was busy may not be now.
        if self.thread_stamps != stamps || !self.threads.warnings.is_empty() {
            self.thread_stamps = stamps;
            self.threads = codex::Threads::read(&files);
        }
        warnings.extend_from_slice(&self.threads.warnings);
        self.threads.merge(self.transcripts.cards(codex::transcripts(store), codex::read, warnings))
    }
}

#[derive(Default)]
struct ClaudeCards {
    transcripts: FileCache<Card>,
    tasks: FileCache<Todo>,
}

impl ClaudeCards {
    fn read(
        &mut self,
        store: &Path,
        is_wanted: impl Fn(&Path) -> bool,
        warnings: &mut Vec<String>,
    ) -> Vec<Card> {
        let mut cards = self.transcripts.cards(claude::transcripts(store), claude::read, warnings);
        cards.retain(|card| is_wanted(card.directory.as_ref()));
        self.add_tasks(store, &mut cards, warnings);
        cards
    }

    fn add_tasks(&mut self, store: &Path, cards: &mut [Card], warnings: &mut Vec<String>) {
        let sessions: HashSet<_> =
            files::children(&store.join("tasks")).iter().map(|path| files::name_of(path)).collect();
        let mut owners: Vec<_> =
            cards.iter_mut().filter(|card| sessions.contains(&card.id)).collect();
        let lists: Vec<_> = owners.iter().map(|card| claude::tasks(store, &card.id)).collect();
        let mut todos = self
            .tasks
            .read_changed(&lists.concat(), |path, _| claude::read_task(path), warnings)
            .into_iter();
        for (card, list) in owners.iter_mut().zip(&lists).filter(|(_, list)| !list.is_empty()) {
            card.todos = todos.by_ref().take(list.len()).flatten().collect();
        }
    }
}
