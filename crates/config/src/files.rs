//! Reading and writing whole files that others may be reading or writing too.

use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fmt, fs};

use ttypool_protocol::{Code, Error, Result};

/// The mode of a file that only its owner may use.
pub const PRIVATE: u32 = 0o600;

/// `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    read_text_up_to(path, 1)
}

pub fn read_text_up_to(path: &Path, mib: u64) -> Result<Option<String>> {
    let mut text = String::new();
    let read = fs::File::open(path).and_then(|f| f.take((mib << 20) + 1).read_to_string(&mut text));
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

/// By rename, so that no reader sees half a file, and through any link. A new file is private.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    rename_into_place(path, text.as_bytes(), PRIVATE)
}

/// As [`replace`], but its directory is made, and a new file gets `mode`, less the umask.
pub fn write(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| rename_into_place(path, bytes, mode)).map_err(|error| {
        Error::failed(format_args!("write {}", path.display()), error)
            .hint("check its permissions, and that the disk has room")
    })
}

fn rename_into_place(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut staged = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(mode))
        .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    staged.write_all(bytes)?;
    if let Ok(metadata) = fs::metadata(&path) {
        staged.as_file().set_permissions(metadata.permissions())?;
    }
    staged.as_file().sync_all()?;
    staged.persist(&path)?;
    ttypool_os::files::sync(&std::path::absolute(path)?.with_file_name(""))
}
