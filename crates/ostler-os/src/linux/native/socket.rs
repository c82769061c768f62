//! Reaching a local socket, and knowing who is at its other end.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::DESCRIPTORS_FOLDER;
use crate::unix::check;

const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);

/// A socket's path has room for about 100 bytes, so it is reached through a descriptor of its folder.
pub fn by_short_path<T>(path: &Path, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(path.parent().unwrap_or(path))?;
    let name = path.file_name().unwrap_or_default();
    action(&Path::new(DESCRIPTORS_FOLDER).join(folder.as_raw_fd().to_string()).join(name))
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, FLAGS, None)?;
    rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?;
    Ok(socket.into())
}

pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
    let (one, other) = rustix::net::socketpair(AddressFamily::UNIX, SocketType::STREAM, FLAGS, None)?;
    Ok((one.into(), other.into()))
}

/// Its user and its pid, which is 0 if it is hidden from our namespace.
pub fn peer(stream: &UnixStream) -> io::Result<(u32, i32)> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    let buffer = (&raw mut peer).cast();
    // SAFETY: the buffer has that length. rustix cannot be used, as it takes the pid to be non-zero.
    check(unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, buffer, &mut length)
    })?;
    Ok((peer.uid, peer.pid))
}
