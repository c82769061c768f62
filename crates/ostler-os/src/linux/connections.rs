//! Who is connected to whom in our own network, over TCP and over local sockets.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;

use ostler_core::model::process::Process;
use ostler_core::tree::senses::Client;
use procfs::net::TcpState;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::{ports, process};

/// Sockets go by their inodes.
#[derive(Default)]
pub struct Connections {
    /// Each socket that a server has accepted, and the client's, if that is on this machine.
    accepted: HashMap<u64, Option<u64>>,
    /// The listening sockets whose ports have a connection, be it one that is closed and not yet forgotten.
    called: HashSet<u64>,
    owners: OnceCell<HashMap<u64, Process>>,
}

impl Connections {
    pub fn read() -> Self {
        let all: Vec<_> = procfs::net::tcp().into_iter().chain(procfs::net::tcp6()).flatten().collect();
        let (listening, others): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.state == TcpState::Listen);
        let plain = |address: SocketAddr| (address.ip().to_canonical(), address.port());
        let by_ends: HashMap<_, _> =
            others.iter().map(|it| ((plain(it.local_address), plain(it.remote_address)), it)).collect();
        let served: HashSet<u16> = listening.iter().map(|it| it.local_address.port()).collect();
        let mut accepted: HashMap<_, _> = local_connections().unwrap_or_default().into_iter().collect();
        for it in others.iter().filter(|it| served.contains(&it.local_address.port())) {
            let client = by_ends.get(&(plain(it.remote_address), plain(it.local_address)));
            if it.state == TcpState::Established && client.is_none_or(|client| client.inode != 0) {
                accepted.insert(it.inode, client.map(|client| client.inode));
            }
        }
        let on_this_machine = |(local, remote): &((std::net::IpAddr, u16), (std::net::IpAddr, u16))| {
            [Some(local.1), (local.0 == remote.0).then_some(remote.1)]
        };
        let used: HashSet<u16> = by_ends.keys().flat_map(on_this_machine).flatten().collect();
        let called = listening.iter().filter(|it| used.contains(&it.local_address.port())).map(|it| it.inode);
        Self { accepted, called: called.collect(), owners: OnceCell::new() }
    }

    /// Of the process that has these sockets.
    pub fn clients(&self, sockets: &[u64]) -> Vec<Client> {
        let peers = sockets.iter().filter_map(|socket| self.accepted.get(socket));
        let owner =
            |peer: &Option<u64>| self.owners.get_or_init(|| self.find_owners()).get(peer.as_ref()?).cloned();
        peers.map(|peer| owner(peer).map_or(Client::Unknown, Client::Process)).collect()
    }

    pub fn was_called_lately(&self, sockets: &[u64]) -> bool {
        sockets.iter().any(|socket| self.called.contains(socket) || self.accepted.contains_key(socket))
    }

    fn find_owners(&self) -> HashMap<u64, Process> {
        let wanted: HashSet<u64> = self.accepted.values().flatten().copied().collect();
        let mut owners = HashMap::new();
        for process in process::all() {
            let held = ports::sockets(process.id.pid).into_iter().filter(|socket| wanted.contains(socket));
            owners.extend(held.map(|socket| (socket, process.clone())));
        }
        owners
    }
}

/// The accepted local sockets with their peers, which only `sock_diag(7)` tells. Such a socket has its server's name.
fn local_connections() -> rustix::io::Result<Vec<(u64, Option<u64>)>> {
    const BY_FAMILY: u16 = 20;
    const ESTABLISHED: u32 = 1 << 1;
    const SHOW_NAME_AND_PEER: u32 = 1 | 4;
    const NAME: u16 = 0;
    const PEER: u16 = 2;
    let (family, kind) = (AddressFamily::NETLINK, SocketType::RAW);
    let socket = net::socket_with(family, kind, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG))?;
    let mut request = [0; 40];
    let mut put = |at: usize, bytes: &[u8]| request[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, &40_u32.to_ne_bytes());
    put(4, &BY_FAMILY.to_ne_bytes());
    put(6, &((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    put(16, &[libc::AF_UNIX as u8]);
    put(20, &ESTABLISHED.to_ne_bytes());
    put(28, &SHOW_NAME_AND_PEER.to_ne_bytes());
    net::send(&socket, &request, SendFlags::empty())?;

    let short = |bytes: &[u8], at: usize| Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    let long = |bytes: &[u8], at: usize| Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    let (mut found, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
    loop {
        let (length, _) = net::recv(&socket, &mut buffer[..], RecvFlags::empty())?;
        for message in parts(&buffer[..length], |bytes| long(bytes, 0)) {
            if short(message, 4) != Some(BY_FAMILY) {
                return Ok(found);
            }
            let attribute = |kind| {
                parts(message.get(32..)?, |bytes| short(bytes, 0).map(u32::from))
                    .find(|it| short(it, 2) == Some(kind))
            };
            let peer = attribute(PEER).and_then(|peer| long(peer, 4)).filter(|peer| *peer != 0);
            if let (Some(inode), Some(peer), Some(_)) = (long(message, 20), peer, attribute(NAME))
                && message.get(17) != Some(&(libc::SOCK_DGRAM as u8))
            {
                found.push((inode.into(), Some(peer.into())));
            }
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
