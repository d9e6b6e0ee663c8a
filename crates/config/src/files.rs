//! Reading and writing whole files that others may be reading or writing too. A write is on the disk
//! when it returns, and keeps the file's links, mode, owner and extended attributes.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ttypool_os::files::{copy_attributes, sync_parent};
use ttypool_protocol::{Code, Error, Result};

/// The mode of a file that only its owner may use.
pub const PRIVATE: u32 = 0o600;
/// How often an edit is made anew because another program has saved the file in the meantime.
const EDIT_TRIES: usize = 5;
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const CHANGED_HINT: &str = "it has been left as that program saved it; try again";

/// Reads a text file of up to 1 MiB. Returns `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    read_text_up_to(path, 1)
}

/// Works like [`read_text`], for a file of up to `mib` MiB.
pub fn read_text_up_to(path: &Path, mib: u64) -> Result<Option<String>> {
    let mut text = String::new();
    let read = File::open(path).and_then(|f| f.take((mib << 20) + 1).read_to_string(&mut text));
    let refuse = |cause: &dyn fmt::Display| {
        Err(Error::new(Code::Config, format!("cannot read {}: {cause}", path.display())))
    };
    match read {
        Ok(length) if length as u64 > mib << 20 => refuse(&format!("it is larger than {mib} MiB")),
        Ok(_) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => refuse(&error),
    }
}

/// Replaces the file whole, through any link. A new file is private.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    write_if(path, text.as_bytes(), PRIVATE, |_| Ok(true)).map(drop)
}

/// Works like [`replace`], but makes the file's directory. A new file gets `mode`, less the umask.
pub fn write(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let written = make_parent(path).and_then(|()| write_if(path, bytes, mode, |_| Ok(true)));
    written.map(drop).map_err(|error| cannot("write", path, error))
}

/// Works like [`write()`], but fails if the file no longer holds `old`. An `old` of `None` means
/// that there was no file.
pub fn write_if_unchanged(path: &Path, old: Option<&[u8]>, new: &[u8], mode: u32) -> Result<()> {
    // A rename would get past the mode with which the user protects the file.
    if fs::metadata(path).is_ok_and(|file| file.permissions().readonly()) {
        return Err(cannot("write", path, io::Error::other("it is read-only")));
    }
    let written =
        make_parent(path).and_then(|()| write_if(path, new, mode, |path| holds(path, old)));
    match written.map_err(|error| cannot("write", path, error))? {
        true => Ok(()),
        false => Err(changed_meanwhile(path)),
    }
}

/// Deletes the file, unless it no longer holds `old`.
pub fn remove_if_unchanged(path: &Path, old: &[u8]) -> Result<()> {
    if !holds(path, Some(old)).map_err(|error| cannot("read", path, error))? {
        return Err(changed_meanwhile(path));
    }
    let removed = fs::remove_file(path).and_then(|()| sync_parent(path));
    removed.map_err(|error| cannot("remove", path, error))
}

fn is_changed_meanwhile(error: &Error) -> bool {
    error.hint == CHANGED_HINT
}

/// Works like [`until_unchanged`], while edits of `path` by other ttypool processes wait their
/// turn.
pub fn edit_in_turn<T>(path: &Path, edit: impl FnMut() -> Result<T>) -> Result<T> {
    // A directory that does not exist yet holds no file whose content could be lost.
    let directory = std::path::absolute(path).ok().and_then(|path| File::open(path.parent()?).ok());
    let _held = directory.map(|directory| ttypool_os::lock::acquire_on(directory, LOCK_TIMEOUT));
    until_unchanged(edit)
}

/// Runs `edit`, which reads a file and ends in [`write_if_unchanged`], until no other program has
/// saved the file in between.
pub fn until_unchanged<T>(mut edit: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 1..EDIT_TRIES {
        match edit() {
            Err(error) if is_changed_meanwhile(&error) => {}
            result => return result,
        }
    }
    edit()
}

/// Copies the file to `NAME.N.bak` beside it, with the first N that is free, and gives that path.
pub fn keep_copy(path: &Path) -> Result<PathBuf> {
    let read = fs::metadata(path).and_then(|file| Ok((file.mode() & 0o777, fs::read(path)?)));
    let (mode, bytes) = read.map_err(|error| cannot("read", path, error))?;
    let mut copies = (1..).map(|number| path.with_added_extension(format!("{number}.bak")));
    let copy = copies.find(|copy| copy.symlink_metadata().is_err()).unwrap_or_default();
    write_if_unchanged(&copy, None, &bytes, mode).map(|()| copy)
}

fn cannot(verb: &str, path: &Path, cause: io::Error) -> Error {
    Error::failed(format_args!("{verb} {}", path.display()), cause)
        .hint("check its permissions, and that the disk has room")
}

fn changed_meanwhile(path: &Path) -> Error {
    let message = format!("another program has changed {} in the meantime", path.display());
    Error::new(Code::Conflict, message).hint(CHANGED_HINT)
}

fn holds(path: &Path, expected: Option<&[u8]>) -> io::Result<bool> {
    match (File::open(path), expected) {
        (Err(error), _) if error.kind() == io::ErrorKind::NotFound => Ok(expected.is_none()),
        (Err(error), _) => Err(error),
        (Ok(_), None) => Ok(false),
        (Ok(file), Some(expected)) => {
            let mut bytes = Vec::with_capacity(expected.len() + 1);
            file.take(expected.len() as u64 + 1).read_to_end(&mut bytes)?;
            Ok(bytes == expected)
        }
    }
}

fn make_parent(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing: Vec<_> = path.ancestors().skip(1).take_while(|own| !own.exists()).collect();
    missing.first().map_or(Ok(()), fs::create_dir_all)?;
    missing.into_iter().try_for_each(sync_parent)
}

/// Returns the file that `path` leads to, with its metadata if it exists.
fn target(path: &Path) -> io::Result<(PathBuf, Option<fs::Metadata>)> {
    match fs::metadata(path) {
        Ok(file) if file.is_file() => Ok((fs::canonicalize(path)?, Some(file))),
        Ok(_) => Err(io::Error::other("it is not a plain file")),
        Err(_) if path.is_symlink() => Err(io::Error::other("it is a link to nothing")),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Err(_) => Ok((std::path::absolute(path)?, None)),
    }
}

/// Returns false, and changes nothing, unless `may_write` holds at the last moment.
fn write_if(
    path: &Path,
    bytes: &[u8],
    mode: u32,
    may_write: impl FnOnce(&Path) -> io::Result<bool>,
) -> io::Result<bool> {
    let (path, old) = target(path)?;
    let mut staged = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(if old.is_some() { PRIVATE } else { mode }))
        .tempfile_in(path.parent().unwrap_or(&path))?;
    staged.write_all(bytes)?;
    let mut is_in_place = false;
    if let Some(old) = old {
        // A new file under the same name would have neither its other names nor another's ownership.
        is_in_place = old.nlink() > 1
            || std::os::unix::fs::fchown(staged.as_file(), Some(old.uid()), Some(old.gid()))
                .is_err();
        if !is_in_place {
            copy_attributes(&path, staged.as_file());
            staged.as_file().set_permissions(old.permissions())?;
        }
    }
    staged.as_file().sync_all()?;
    if is_in_place {
        // If the power is cut in the middle of the write, the staged file has all of the text.
        sync_parent(&path)?;
    }
    if !may_write(&path)? {
        return Ok(false);
    }
    if is_in_place {
        overwrite(&path, bytes)?;
    } else {
        staged.persist(&path)?;
        sync_parent(&path)?;
    }
    Ok(true)
}

/// Writes over a file in place. It claims any new room first, so that a full disk leaves the file
/// as it was.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    let old_length = file.metadata()?.len();
    let (start, added) =
        bytes.split_at(bytes.len().min(old_length.try_into().unwrap_or(usize::MAX)));
    if let Err(error) = file.write_all_at(added, old_length) {
        return file.set_len(old_length).and(Err(error));
    }
    file.write_all_at(start, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_is_saved_between_the_read_and_the_write_is_kept() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        let mut saves = vec!["a\nb\n", "a\n"];
        edit_in_turn(&path, || {
            let old = read_text(&path)?;
            saves.pop().into_iter().for_each(|theirs| fs::write(&path, theirs).unwrap());
            let new = old.clone().unwrap_or_default() + "ours\n";
            write_if_unchanged(&path, old.as_deref().map(str::as_bytes), new.as_bytes(), PRIVATE)
        })
        .unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "a\nb\nours\n");
        assert!(is_changed_meanwhile(&remove_if_unchanged(&path, b"a\nb\n").unwrap_err()));
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }
}
