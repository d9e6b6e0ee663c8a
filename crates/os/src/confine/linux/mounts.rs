//! Gives a child mounts of its own, in which all is read-only but the directories that it may write.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{MountPropagationFlags, MoveMountFlags, OpenTreeFlags};

use super::checked;
use crate::confine::Mounts;

/// All that [`Namespace::enter`] needs, prepared beforehand because a child may not allocate.
pub struct Namespace {
    directory: CString,
    /// Each file in `/proc` that keeps the user's ids the same inside, and its text.
    id_maps: [(&'static CStr, String); 3],
    writable: Vec<CString>,
    /// Each path that becomes read-only, and the path whose content it shows.
    read_only: Vec<(CString, CString)>,
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl Namespace {
    pub fn new(directory: &Path, writable: &[PathBuf], mounts: &Mounts) -> io::Result<Self> {
        let to_itself = |id: u32| format!("{id} {id} 1");
        let kept = mounts.read_only.iter().map(|path| (path, path));
        let pairs = kept.chain(mounts.replaced.iter().map(|(path, shown)| (path, shown)));
        Ok(Self {
            directory: c_path(directory)?,
            id_maps: [
                (c"/proc/self/setgroups", "deny".to_owned()),
                (c"/proc/self/uid_map", to_itself(rustix::process::geteuid().as_raw())),
                (c"/proc/self/gid_map", to_itself(rustix::process::getegid().as_raw())),
            ],
            writable: writable.iter().map(|path| c_path(path)).collect::<io::Result<_>>()?,
            read_only: pairs
                .map(|(path, shown)| Ok((c_path(path)?, c_path(shown)?)))
                .collect::<io::Result<_>>()?,
        })
    }

    /// Moves this process into the namespace. It must have one thread.
    pub fn enter(&self) -> io::Result<()> {
        // SAFETY: the call takes only flags, and none of these affects a descriptor.
        checked(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) }.into())?;
        for (file, text) in &self.id_maps {
            let file = rustix::fs::open(*file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::io::write(file, text.as_bytes())?;
        }
        // Otherwise a disk that is mounted later would appear here, and be writable.
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        rustix::mount::mount_change(c"/", private)?;
        set_read_only(c"/", true)?;
        for path in &self.writable {
            bind(path, path)?;
            set_read_only(path, false)?;
        }
        for (path, shown) in &self.read_only {
            bind(shown, path)?;
            set_read_only(path, true)?;
        }
        // The directory that it is in lies under the new mounts, where nothing is replaced.
        Ok(rustix::process::chdir(&*self.directory)?)
    }
}

/// Mounts `source` on `target`. A link is not followed, so that the link itself stays in place.
fn bind(source: &CStr, target: &CStr) -> io::Result<()> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    let tree = rustix::mount::open_tree(CWD, source, flags)?;
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
    Ok(rustix::mount::move_mount(tree, c"", CWD, target, flags)?)
}

/// Makes a mount and all below it read-only, or that one mount writable.
fn set_read_only(path: &CStr, is_read_only: bool) -> io::Result<()> {
    let (attr_set, attr_clr, depth) = if is_read_only {
        (libc::MOUNT_ATTR_RDONLY, 0, libc::AT_RECURSIVE)
    } else {
        (0, libc::MOUNT_ATTR_RDONLY, 0)
    };
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    // SAFETY: the kernel only reads the path and `change`, whose size it is given.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            depth | libc::AT_SYMLINK_NOFOLLOW,
            &raw const change,
            size_of_val(&change),
        )
    })
}
