//! The notes that tell an agent which files an undo has changed.
//!
//! Each undo leaves a file. Whoever handles the agent's next prompt takes it: the daemon for a prompt
//! that it types, and the agent's hook for one that the person types. No lock is needed for that,
//! so a slow snapshot holds up no prompt.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use ttypool_config::Places;
use ttypool_protocol::launch::KEEPER_SOCKET;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Error, Result};

const MAX_NAMED_FILES: usize = 30;

/// The notes of one session. Each is named `UNDO`, or `UNDO.PROMPT` once a prompt has taken it.
#[derive(Clone)]
pub struct UndoNotes(PathBuf);

/// One undo's note.
pub struct Note {
    path: PathBuf,
    /// The number of the prompt that has taken it.
    pub prompt: Option<u64>,
}

impl UndoNotes {
    /// The notes of the session with that uid.
    pub fn of(places: &Places, uid: &str) -> Self {
        Self(places.reviews().join(format!("{uid}.undos")))
    }

    /// The notes of the pool terminal in which this process runs, if it runs in one.
    pub fn of_this_terminal() -> Option<Self> {
        let socket = std::env::var_os(KEEPER_SOCKET)?;
        Some(Self::of(&Places::from_env().ok()?, Path::new(&socket).file_stem()?.to_str()?))
    }

    /// Leaves a note that the undo with that number has changed these files.
    pub fn add(&self, undo: u64, paths: &[&String]) -> Result<()> {
        let (draft, path) = (self.0.join("new"), self.0.join(undo.to_string()));
        let write = || -> std::io::Result<()> {
            fs::create_dir_all(&self.0)?;
            fs::write(&draft, serde_json::to_vec(paths)?)?;
            fs::rename(&draft, &path)
        };
        write().map_err(|error| Error::failed(format!("write {}", path.display()), error))
    }

    /// Returns every note, taken or not.
    pub fn all(&self) -> Vec<Note> {
        let note = |entry: fs::DirEntry| {
            let path = entry.path();
            path.file_stem()?.to_str()?.parse::<u64>().ok()?;
            let prompt = path.extension().and_then(|number| number.to_str()?.parse().ok());
            Some(Note { path, prompt })
        };
        fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(note).collect()
    }

    /// Returns the notes that no prompt has taken.
    pub fn untold(&self) -> Vec<Note> {
        self.all().into_iter().filter(|note| note.prompt.is_none()).collect()
    }

    /// Returns the words of the untold notes, and deletes those. They are empty if there is none.
    pub fn take_untold(&self) -> String {
        let notes = self.untold();
        let words = in_words(&notes);
        notes.into_iter().for_each(Note::delete);
        words
    }

    /// Deletes them all, since their session has been removed.
    pub fn delete(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Note {
    /// Lets a prompt take the note. It returns `None` if a hook has taken it first.
    pub fn give_to(self, prompt: u64) -> Option<Self> {
        let path = self.path.with_extension(prompt.to_string());
        fs::rename(&self.path, &path).ok().map(|()| Self { path, prompt: Some(prompt) })
    }

    /// Deletes it, since the agent has been told.
    pub fn delete(self) {
        let _ = fs::remove_file(self.path);
    }
}

/// Returns the words that go before a prompt. They are empty if the notes name no file.
pub fn in_words(notes: &[Note]) -> String {
    let read =
        |note: &Note| serde_json::from_slice::<Vec<String>>(&fs::read(&note.path).ok()?).ok();
    let paths: BTreeSet<_> = notes.iter().filter_map(read).flatten().collect();
    if paths.is_empty() {
        return String::new();
    }
    // Quoting keeps a control character in a name from being typed as a key.
    let mut names: Vec<_> =
        paths.iter().take(MAX_NAMED_FILES).map(|path| format!("{:?}", brief(path, 200))).collect();
    names.extend(
        (paths.len() > MAX_NAMED_FILES).then(|| format!("{} more", paths.len() - MAX_NAMED_FILES)),
    );
    format!(
        "Note: an undo of earlier work has changed these files since your last turn: {}. Read them again before you rely on them, and do not redo that work unasked.\n\n",
        names.join(", ")
    )
}
