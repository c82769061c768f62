//! Who is connected to whom in our own network, over TCP and over local sockets.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;

use ostler_core::model::process::Process;
use ostler_core::tree::senses::Client;
use procfs::net::TcpState;

use super::{ports, process, socket_table};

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
        let mut accepted: HashMap<_, _> =
            socket_table::local_connections().unwrap_or_default().into_iter().collect();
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
