//! Reaching a local socket, and knowing who is at its other end.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::net::sockopt::{set_socket_recv_buffer_size, set_socket_send_buffer_size};

use crate::clock;
use crate::unix::check;

const LONGEST_PATH: usize = 103;
const PAIR_BYTES: usize = 256 << 10;

/// A path that is too long for a socket is reached through a link in this user's temporary folder.
pub fn by_short_path<T>(path: &Path, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    if path.as_os_str().len() <= LONGEST_PATH {
        return action(path);
    }
    let link =
        std::env::temp_dir().join(format!("ostler-{:x}-{:x}", std::process::id(), clock::awake().as_nanos()));
    std::os::unix::fs::symlink(path.parent().unwrap_or(path), &link)?;
    let result = action(&link.join(path.file_name().unwrap_or_default()));
    let _ = std::fs::remove_file(link);
    result
}

/// It never waits: a listener that has stopped accepting refuses here.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let stream = UnixStream::connect(path)?;
    stream.set_nonblocking(true)?;
    Ok(stream)
}

/// The usual 8 KiB would cut off a keeper's last words, which it does not wait to see sent.
pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
    let (one, other) = UnixStream::pair()?;
    for end in [&one, &other] {
        end.set_nonblocking(true)?;
        set_socket_send_buffer_size(end, PAIR_BYTES).and(set_socket_recv_buffer_size(end, PAIR_BYTES))?;
    }
    Ok((one, other))
}

/// Its user and its pid, which is 0 if it has already left.
pub fn peer(stream: &UnixStream) -> io::Result<(u32, i32)> {
    let (mut user, mut group, mut pid) = (0, 0, 0);
    let mut length = size_of::<libc::pid_t>() as libc::socklen_t;
    // SAFETY: each call fills in numbers of the size that it is given.
    unsafe {
        check(libc::getpeereid(stream.as_raw_fd(), &mut user, &mut group))?;
        libc::getsockopt(
            stream.as_raw_fd(),
            libc::SOL_LOCAL,
            libc::LOCAL_PEERPID,
            (&raw mut pid).cast(),
            &mut length,
        );
    }
    Ok((user, pid))
}
