//! Which processes listen on which TCP ports, on macOS and Windows.

use std::cell::OnceCell;
use std::net::SocketAddr;

use listeners::{Protocol, SocketState};
use ostler_core::model::process::{Process, ProcessId};

use crate::{Shortfall, process};

/// Reads the machine's sockets once. Use a new one for each look.
#[derive(Default)]
pub struct Ports(OnceCell<Vec<(u32, SocketAddr)>>);

impl Ports {
    pub fn of(&mut self, id: ProcessId) -> Vec<u16> {
        self.addresses(id).iter().map(SocketAddr::port).collect()
    }

    pub fn addresses(&mut self, id: ProcessId) -> Vec<SocketAddr> {
        let all = self.0.get_or_init(|| listening().unwrap_or_default());
        all.iter().filter(|(pid, _)| *pid == id.pid).map(|(_, address)| *address).collect()
    }
}

/// The processes that listen on a port. Its clients are not among them.
pub fn listeners(port: u16) -> Vec<Process> {
    let mut owners = listening().unwrap_or_default();
    owners.retain(|(_, found)| found.port() == port);
    owners.sort_unstable();
    owners.dedup_by_key(|(pid, _)| *pid);
    owners.into_iter().filter_map(|(pid, _)| process::with_pid(pid)).collect()
}

/// The ports that the system hands out to programs that ask for any. Both systems default to these.
pub fn ephemeral() -> std::ops::RangeInclusive<u16> {
    49152..=65535
}

pub(crate) fn shortfall() -> Option<Shortfall> {
    let consequence = format!("unknown ({}); a server is promoted by its window", listening().err()?);
    Some(Shortfall { name: "ports", consequence })
}

fn listening() -> Result<Vec<(u32, SocketAddr)>, Box<dyn std::error::Error>> {
    let all = listeners::get_all()?.into_iter();
    let listening = all.filter(|it| it.protocol == Protocol::TCP && it.state == SocketState::Listen);
    Ok(listening.map(|it| (it.process.pid, it.socket)).collect())
}
