//! Which processes listen on which TCP ports.

use std::collections::HashMap;
use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;

use ostler_core::model::process::{Process, ProcessId};
use procfs::net::TcpState;

use super::process::{self, open_files, path};
use super::socket_table;

/// Reads each network namespace's sockets once. Use a new one for each look.
#[derive(Default)]
pub struct Ports {
    by_namespace: HashMap<PathBuf, HashMap<u64, SocketAddr>>,
}

impl Ports {
    pub fn of(&mut self, id: ProcessId) -> Vec<u16> {
        self.addresses(id).iter().map(SocketAddr::port).collect()
    }

    pub fn addresses(&mut self, id: ProcessId) -> Vec<SocketAddr> {
        let sockets = sockets(id.pid);
        if sockets.is_empty() {
            return Vec::new();
        }
        let Ok(namespace) = fs::read_link(path(id.pid, "ns/net")) else { return Vec::new() };
        let listening = self.by_namespace.entry(namespace).or_insert_with(|| listening_sockets(id.pid));
        sockets.iter().filter_map(|socket| listening.get(socket).copied()).collect()
    }
}

/// The processes that listen on a port of our own network. Its clients are not among them.
pub fn listeners(port: u16) -> Vec<Process> {
    let listening = listening_sockets(std::process::id());
    let mut found = process::all();
    found.retain(|process| {
        sockets(process.id.pid).iter().any(|socket| listening.get(socket).is_some_and(|it| it.port() == port))
    });
    found
}

/// The ports that the system hands out to programs that ask for any.
pub fn ephemeral() -> std::ops::RangeInclusive<u16> {
    let range = fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
    let mut ends = range.split_whitespace().filter_map(|end| end.parse().ok());
    ends.next().unwrap_or(32768)..=ends.next().unwrap_or(60999)
}

pub(super) fn sockets(pid: u32) -> Vec<u64> {
    let inode = |file: PathBuf| file.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok();
    open_files(pid).filter_map(inode).collect()
}

fn listening_sockets(pid: u32) -> HashMap<u64, SocketAddr> {
    let network = |pid| fs::read_link(path(pid, "ns/net")).ok();
    if network(pid) == network(std::process::id())
        && let Ok(found) = socket_table::listeners()
    {
        return found.into_iter().collect();
    }
    let Ok(process) = procfs::process::Process::new(pid.cast_signed()) else { return HashMap::new() };
    let entries = process.tcp().into_iter().chain(process.tcp6()).flatten();
    entries
        .filter(|entry| entry.state == TcpState::Listen)
        .map(|entry| (entry.inode, entry.local_address))
        .collect()
}
