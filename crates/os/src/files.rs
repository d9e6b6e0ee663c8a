//! Private directories, links and disk space.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

/// Returns the effective user, who owns the files that this process makes.
pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Makes `path` a directory that only this user can enter, or says why it cannot be one.
pub fn ensure_private_directory(path: &Path) -> io::Result<()> {
    const STICKY: u32 = 0o1000;
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    // Another user's link could be repointed after this check.
    let link = fs::symlink_metadata(path)?;
    let directory = fs::metadata(path)?;
    if directory.uid() != user_id() || ![user_id(), 0].contains(&link.uid()) {
        return Err(io::Error::other("it belongs to another user"));
    }
    if directory.mode() & STICKY != 0 {
        return Err(io::Error::other("it is shared between users"));
    }
    if directory.mode() & 0o077 != 0 {
        fs::set_permissions(path, PermissionsExt::from_mode(0o700))?;
    }
    Ok(())
}

/// Makes `link` point to `target`, with no moment at which it is missing.
pub fn point_link(link: &Path, target: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|current| current == target) {
        return Ok(());
    }
    let staged = link.with_extension(format!("{}.new", std::process::id()));
    let _ = fs::remove_file(&staged);
    std::os::unix::fs::symlink(target, &staged)?;
    fs::rename(&staged, link)
}

/// Gives `to` those extended attributes of `from` that this user may set. On Linux they hold its
/// access control list.
pub fn copy_attributes(from: &Path, to: &fs::File) {
    const MAX_BYTES: usize = 64 << 10;
    let mut names = vec![0_u8; MAX_BYTES];
    let mut value = vec![0_u8; MAX_BYTES];
    let length = rustix::fs::listxattr(from, &mut names[..]).unwrap_or_default();
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = rustix::fs::getxattr(from, name, &mut value[..]) {
            let _ =
                rustix::fs::fsetxattr(to, name, &value[..length], rustix::fs::XattrFlags::empty());
        }
    }
}

/// Whether `path` leads to a plain file that this user may run.
pub fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// Returns how many bytes the files below `path` take on disk.
pub fn disk_use(path: &Path) -> u64 {
    disk_use_without(path, &[])
}

/// Works like [`disk_use`], but does not enter the directories in `skipped`.
pub fn disk_use_without(path: &Path, skipped: &[&Path]) -> u64 {
    if skipped.contains(&path) {
        return 0;
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => disk_use_without(&entry.path(), skipped),
        Ok(metadata) => metadata.blocks() * 512,
        Err(_) => 0,
    };
    entries.map(size).sum()
}

/// Returns how many bytes are left for this user on the file system that holds `path`.
pub fn free_space(path: &Path) -> io::Result<u64> {
    let stats = rustix::fs::statvfs(path)?;
    Ok(stats.f_bavail.saturating_mul(stats.f_frsize))
}

/// Returns once the disk has a file's contents, or a directory's entries.
pub fn sync(path: &Path) -> io::Result<()> {
    match fs::File::open(path)?.sync_all() {
        // Some shared folders cannot sync a directory, and the change has been made all the same.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        synced => synced,
    }
}

/// Makes the file's new name, or its deletion, outlast a power cut.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    sync(path.parent().unwrap_or(&path))
}
