//! Reading and writing files that others read and write too.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use ttypool_config::write;
use ttypool_os::lock;
use ttypool_protocol::{Code, Error, Result};

const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const BOM: &[u8] = b"\xef\xbb\xbf";

/// The metadata that changes whenever a file does, so that a change shows without reading the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    /// The time of the last write is in seconds and nanoseconds since 1970.
    pub modified: (i64, i64),
    /// The file has this many bytes.
    pub len: u64,
    inode: u64,
}

impl Stamp {
    /// Returns `None` if there is no file at `path`. Links are followed.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }

    /// Returns the time of the last write, to the millisecond.
    pub fn time(self) -> jiff::Timestamp {
        let (seconds, nanos) = self.modified;
        let millis = seconds.saturating_mul(1000).saturating_add(nanos / 1_000_000);
        jiff::Timestamp::from_millisecond(millis).unwrap_or_default()
    }

    /// Returns how long ago the file was written. A time in the future counts as that far in the
    /// past.
    pub fn age(self) -> Duration {
        ttypool_protocol::now().duration_since(self.time()).unsigned_abs()
    }
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self { modified: (file.mtime(), file.mtime_nsec()), len: file.len(), inode: file.ino() }
    }
}

/// Returns a path as text for a message or for JSON. Bytes that are not UTF-8 are replaced.
pub fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Makes the error "cannot VERB PATH: CAUSE", with a hint about permissions and disk space.
pub fn cannot(verb: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::failed(format_args!("{verb} {}", path.display()), cause)
        .hint("check its permissions, and that the disk has room")
}

/// Reads a plain file of up to `max_mib` MiB. Returns `None` if there is no such file.
pub(crate) fn read(path: &Path, max_mib: u64) -> Result<Option<Vec<u8>>> {
    let refuse = |cause: &str| {
        Err(Error::usage(format!("cannot read {}: {cause}", path.display()))
            .hint("correct that, or move the file away"))
    };
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Ok(file) if !file.is_file() => return refuse("it is not a plain file"),
        Ok(file) if file.len() > max_mib << 20 => {
            return refuse(&format!("it is larger than {max_mib} MiB"));
        }
        _ => {}
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(max_mib << 20).read_to_end(&mut bytes));
    read.map(|_| Some(bytes)).map_err(|error| cannot("read", path, error))
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// Returns the text of a file that a person has saved, or the reason why it is not text.
pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, &'static str> {
    let text = str::from_utf8(without_bom(bytes)).ok().filter(|text| !text.contains('\0'));
    text.ok_or("it is not UTF-8 text; save it with that encoding")
}

/// Replaces a file with a value as JSON. A new file gets `mode`, less the umask.
pub fn write_json(path: &Path, value: &impl serde::Serialize, mode: u32) -> Result<()> {
    let text = serde_json::to_string_pretty(value).map_err(|e| cannot("write", path, e))?;
    write(path, (text + "\n").as_bytes(), mode)
}

/// Makes `directory` and locks it. A lock file in it would be one more thing for git to ignore.
pub(crate) fn lock(directory: &Path) -> Result<File> {
    lock_within(directory, LOCK_TIMEOUT)
}

fn open_directory(directory: &Path) -> io::Result<File> {
    fs::create_dir_all(directory).and_then(|()| File::open(directory))
}

/// Waits with no time limit, so it is only for a lock whose holders each have a limit of their own.
pub(crate) fn wait_for_lock(directory: &Path) -> Result<File> {
    let locked = open_directory(directory).and_then(|file| file.lock().map(|()| file));
    locked.map_err(|error| cannot("lock", directory, error))
}

pub(crate) fn lock_within(directory: &Path, timeout: Duration) -> Result<File> {
    let locked = open_directory(directory).and_then(|file| lock::acquire_on(file, timeout));
    locked.map_err(|error| cannot("lock", directory, error))?.ok_or_else(|| {
        Error::new(Code::Conflict, format!("another program has locked {}", directory.display()))
            .hint("end that program, or wait for it")
    })
}

/// Makes a directory whose contents git ignores.
pub(crate) fn make_ignored(directory: &Path) -> Result<()> {
    let rules = directory.join(".gitignore");
    if rules.symlink_metadata().is_ok() { Ok(()) } else { write(&rules, b"*\n", 0o666) }
}

/// Lists a directory in order of name. The list is empty if the path is not a directory.
pub(crate) fn children(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Moves a bad file into `rejected` beside it, with a note of the reason.
pub(crate) fn set_aside(file: &Path, directory: &Path, name: &str, reason: &str) -> Result<()> {
    let rejected = directory.join("rejected");
    let name = &name[..name.floor_char_boundary(200)];
    let numbered = (2..).map(|number| format!("{number}-{name}"));
    let mut names = [name.to_owned()].into_iter().chain(numbered);
    let free = names.find(|name| rejected.join(name).symlink_metadata().is_err());
    let name = free.unwrap_or_default();
    write(&rejected.join(format!("{name}.reason")), format!("{reason}\n").as_bytes(), 0o666)?;
    fs::rename(file, rejected.join(name)).map_err(|error| cannot("set aside", file, error))
}
