//! Unix sockets: who is on the other end, and passing descriptors.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use rustix::io::FdFlags;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

const MAX_DESCRIPTORS: usize = 4;

/// The process on the other end of a Unix socket, as the kernel knows it.
pub struct Peer {
    /// This is 0 if the process is in a pid namespace that this one cannot see.
    pub pid: u32,
    /// This is its effective user when it connected.
    pub uid: u32,
}

/// Returns the process on the other end, unless it belongs to another user.
pub fn trusted_peer(socket: impl AsFd) -> Option<Peer> {
    let peer = crate::platform::peer(socket.as_fd()).ok()?;
    (peer.uid == rustix::process::geteuid().as_raw()).then_some(peer)
}

/// `T` must be made of plain integers.
pub(crate) fn read_option<T>(
    socket: BorrowedFd<'_>,
    level: libc::c_int,
    name: libc::c_int,
    value: &mut T,
) -> io::Result<()> {
    let mut size = size_of::<T>() as libc::socklen_t;
    let value = std::ptr::from_mut(value).cast();
    // SAFETY: the kernel writes at most `size` bytes to `value`, and any bytes are valid there.
    match unsafe { libc::getsockopt(socket.as_raw_fd(), level, name, value, &mut size) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Listens at `path`, in place of any dead socket. The caller holds the lock that goes with it.
pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let _ = std::fs::remove_file(path);
    let listener = UnixListener::bind(path)?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Makes each read fail after `timeout`.
pub fn set_read_timeout(stream: &UnixStream, timeout: Duration) -> io::Result<()> {
    unless_closed(stream.set_read_timeout(Some(timeout)))
}

/// Makes each write fail after `timeout`.
pub fn set_write_timeout(stream: &UnixStream, timeout: Duration) -> io::Result<()> {
    unless_closed(stream.set_write_timeout(Some(timeout)))
}

/// macOS refuses every option once the peer has closed. Nothing can block then, and what the peer
/// has sent can still be read.
fn unless_closed(set: io::Result<()>) -> io::Result<()> {
    match set {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => Ok(()),
        set => set,
    }
}

/// Sends copies of up to four descriptors in one message, and waits until they are received. macOS
/// may discard a socket that is on its way if the sender closes its own copy.
pub fn send_descriptors(mut socket: &UnixStream, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    socket.read_exact(&mut [0])
}

/// Returns the descriptors of the next message, or `None` at the end of the stream.
pub fn receive_descriptors(socket: impl AsFd) -> io::Result<Option<Vec<OwnedFd>>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        let mut byte = [0];
        let buffers = &mut [IoSliceMut::new(&mut byte)];
        rustix::net::recvmsg(&socket, buffers, &mut control, RecvFlags::empty())
    })?;
    let mut descriptors = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    for descriptor in &descriptors {
        rustix::io::fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    if received.bytes == 0 {
        return Ok(None);
    }
    // They are of use even if the sender has died meanwhile.
    let _ = rustix::io::retry_on_intr(|| rustix::io::write(&socket, &[0]));
    Ok(Some(descriptors))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sending_descriptors_succeeds_only_once_they_are_received() {
        let (ours, theirs) = UnixStream::pair().unwrap();
        set_read_timeout(&ours, Duration::from_millis(1)).unwrap();
        assert!(send_descriptors(&ours, &[ours.as_fd()]).is_err());
        drop(theirs);

        let (ours, theirs) = UnixStream::pair().unwrap();
        let receiver = std::thread::spawn(move || receive_descriptors(&theirs).unwrap());
        send_descriptors(&ours, &[ours.as_fd()]).unwrap();
        assert_eq!(receiver.join().unwrap().unwrap().len(), 1);
    }
}
