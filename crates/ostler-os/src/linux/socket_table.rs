//! Asking the kernel for the sockets of our own network, through `sock_diag(7)`.

use std::net::{IpAddr, SocketAddr};

use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

const BY_FAMILY: u16 = 20;
const HEADER_BYTES: usize = 16;

/// The accepted local sockets with their peers, which `/proc` does not tell. Such a socket has its server's name.
pub fn local_connections() -> Result<Vec<(u64, Option<u64>)>> {
    const ESTABLISHED: u32 = 1 << 1;
    const SHOW_NAME_AND_PEER: u32 = 1 | 4;
    const NAME: u16 = 0;
    const PEER: u16 = 2;
    let mut request = [0; 24];
    request[0] = libc::AF_UNIX as u8;
    request[4..8].copy_from_slice(&ESTABLISHED.to_ne_bytes());
    request[12..16].copy_from_slice(&SHOW_NAME_AND_PEER.to_ne_bytes());
    ask(&request, |socket| {
        let attribute = |kind| {
            let mut attributes = parts(socket.get(16..)?, |bytes| short(bytes, 0).map(u32::from));
            attributes.find(|it| short(it, 2) == Some(kind))
        };
        let peer = long(attribute(PEER)?, 4).filter(|peer| *peer != 0)?;
        let is_accepted = attribute(NAME).is_some() && socket[1] != libc::SOCK_DGRAM as u8;
        is_accepted.then_some((long(socket, 4)?.into(), Some(peer.into())))
    })
}

/// The listening TCP sockets by their inodes. `/proc/net/tcp` has them too, but takes milliseconds to walk
/// the table of connections even while that is empty.
pub fn listeners() -> Result<Vec<(u64, SocketAddr)>> {
    const LISTENING: u32 = 1 << 10;
    let of_family = |family: i32| {
        let mut request = [0; 56];
        request[..2].copy_from_slice(&[family as u8, libc::IPPROTO_TCP as u8]);
        request[4..8].copy_from_slice(&LISTENING.to_ne_bytes());
        ask(&request, |socket| {
            let (port, address) = (socket.get(4..)?.first_chunk()?, socket.get(8..)?);
            let address = match family {
                libc::AF_INET => IpAddr::from(*address.first_chunk::<4>()?),
                _ => IpAddr::from(*address.first_chunk::<16>()?),
            };
            Some((long(socket, 68)?.into(), SocketAddr::new(address, u16::from_be_bytes(*port))))
        })
    };
    Ok([of_family(libc::AF_INET)?, of_family(libc::AF_INET6)?].concat())
}

/// `read` is given the description of each socket that fits the request.
fn ask<T>(request: &[u8], read: impl Fn(&[u8]) -> Option<T>) -> Result<Vec<T>> {
    let (family, kind) = (AddressFamily::NETLINK, SocketType::RAW);
    let socket = net::socket_with(family, kind, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG))?;
    let (length, flags) =
        ((HEADER_BYTES + request.len()) as u32, (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16);
    let message =
        [&length.to_ne_bytes()[..], &BY_FAMILY.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], request];
    net::send(&socket, &message.concat(), SendFlags::empty())?;

    let (mut found, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
    loop {
        let (length, _) = net::recv(&socket, &mut buffer[..], RecvFlags::empty())?;
        for message in parts(&buffer[..length], |bytes| long(bytes, 0)) {
            // The last message holds an error number, as on a kernel that was built without this.
            if short(message, 4) != Some(BY_FAMILY) {
                return if long(message, HEADER_BYTES) == Some(0) { Ok(found) } else { Err(Errno::NOTSUP) };
            }
            found.extend(message.get(HEADER_BYTES..).and_then(&read));
        }
    }
}

/// Netlink's messages, and the attributes within one, each begin with their own length.
fn parts(mut bytes: &[u8], length: impl Fn(&[u8]) -> Option<u32>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let part = bytes.get(..length(bytes)? as usize).filter(|part| !part.is_empty())?;
        bytes = bytes.get(part.len().next_multiple_of(4)..).unwrap_or_default();
        Some(part)
    })
}

fn short(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn long(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}
