//! Unix sockets: long paths, the peer's identity, and descriptors sent along with bytes.

use std::fs::{self, File, Permissions};
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use nix::sys::socket::{
    self, AddressFamily, ControlMessage, ControlMessageOwned, MsgFlags, SockFlag, SockType,
    UnixAddr, sockopt,
};
use slotline_model::{Gid, Uid};

use crate::descriptors::alias;
use crate::errors;

/// The most descriptors that one message may carry.
const MAX_DESCRIPTORS: usize = 8;

/// Listens without blocking, in place of any socket that was left there. Anyone who can reach the
/// folder may connect, so check the [`peer`].
pub fn listen(folder: &Path, name: &str) -> io::Result<UnixListener> {
    errors::unless_missing(fs::remove_file(folder.join(name)))?;
    let listener = by_short_path(folder, name, |path| UnixListener::bind(path))?;
    fs::set_permissions(folder.join(name), Permissions::from_mode(0o666))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Fails, and does not wait, if the listener has stopped accepting. The stream does not block.
pub fn connect(folder: &Path, name: &str) -> io::Result<UnixStream> {
    let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
    let stream = socket::socket(AddressFamily::Unix, SockType::Stream, flags, None)?;
    let connect = |path: &str| Ok(socket::connect(stream.as_raw_fd(), &UnixAddr::new(path)?)?);
    by_short_path(folder, name, connect)?;
    Ok(stream.into())
}

/// A socket's address holds only 107 bytes.
fn by_short_path<T>(
    folder: &Path,
    name: &str,
    act: impl FnOnce(&str) -> io::Result<T>,
) -> io::Result<T> {
    let folder = File::options().read(true).custom_flags(libc::O_PATH).open(folder)?;
    act(&format!("{}/{name}", alias(&folder)))
}

/// Whether a socket takes connections, as opposed to being one.
pub fn is_listening(socket: &OwnedFd) -> io::Result<bool> {
    Ok(socket::getsockopt(socket, sockopt::AcceptConn)?)
}

/// Who made the connection, as the kernel vouches.
pub fn peer(stream: &UnixStream) -> io::Result<(Uid, Gid)> {
    let credentials = socket::getsockopt(stream, sockopt::PeerCredentials)?;
    Ok((Uid(credentials.uid()), Gid(credentials.gid())))
}

/// Returns how many bytes went. The descriptors go with the first of them.
pub fn send(stream: &UnixStream, bytes: &[u8], passed: &[BorrowedFd<'_>]) -> io::Result<usize> {
    let numbers: Vec<RawFd> = passed.iter().map(AsRawFd::as_raw_fd).collect();
    let rights = [ControlMessage::ScmRights(&numbers)];
    let control = if passed.is_empty() { &[][..] } else { &rights };
    let (bytes, flags) = ([IoSlice::new(bytes)], MsgFlags::MSG_NOSIGNAL);
    Ok(socket::sendmsg::<()>(stream.as_raw_fd(), &bytes, control, flags, None)?)
}

/// Reads what has arrived, without waiting, and adds the descriptors that came with it.
pub fn receive(
    stream: &UnixStream,
    buffer: &mut [u8],
    passed: &mut Vec<OwnedFd>,
) -> io::Result<usize> {
    let mut space = nix::cmsg_space!([RawFd; MAX_DESCRIPTORS]);
    let mut buffers = [IoSliceMut::new(buffer)];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_DONTWAIT;
    let message = socket::recvmsg::<()>(stream.as_raw_fd(), &mut buffers, Some(&mut space), flags)?;
    for control in message.cmsgs()? {
        if let ControlMessageOwned::ScmRights(numbers) = control {
            // SAFETY: the kernel has just opened these for this process, so nothing else owns them.
            passed.extend(numbers.into_iter().map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }));
        }
    }
    Ok(message.bytes)
}
