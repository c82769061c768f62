//! Replacing the daemon of an older release. A newer one is never replaced, so two releases cannot take turns.

use ostler_core::model::failure::Result;
use ostler_core::model::time::Awake;
use ostler_core::protocol::view::{Leases, Status};
use ostler_core::protocol::{Filter, Request, Target};
use ostler_os::memory::Gauge;
use ostler_os::process;
use serde::de::IgnoredAny;

use crate::daemon::control;
use crate::ipc::client::{self, Connection};
use crate::state::home::Home;

/// A new daemon would inherit our sandbox, so a client in one leaves the old daemon alone.
pub fn is_due(home: &Home) -> bool {
    control::older(home).is_some_and(|daemon| {
        process::own().is_ok_and(|own| process::namespaces(own.id) == process::namespaces(daemon))
    })
}

/// Has the daemon leave, and gives the leases that it thawed on its way out. The caller holds the start
/// lock, so that no older client starts another.
pub fn dismiss(home: &Home, deadline: Awake) -> Result<Vec<String>> {
    let mut daemon = Connection::if_running(home, deadline).ok_or_else(client::vanished)?;
    let Status { daemon_pid, .. } = daemon.ask(&Request::Status {})?;
    // It would also inherit our memory limit.
    let gauge = Gauge::default();
    let limit_of = |pid| {
        let limits = gauge.group_of(pid).limits(&gauge.machine().ok()?);
        limits.iter().map(|limit| limit.enclosure.limit_bytes).min()
    };
    if limit_of(std::process::id()).unwrap_or(u64::MAX) < limit_of(daemon_pid).unwrap_or(u64::MAX) {
        return Ok(Vec::new());
    }
    let Leases { leases } = daemon.ask(&Request::List(Filter::default()))?;
    control::ask_to_stop(daemon.into_channel(), deadline)?;
    Ok(leases.into_iter().filter(|it| it.frozen && it.pacing.is_none()).map(|it| it.id).collect())
}

pub fn freeze_again(home: &Home, leases: Vec<String>, deadline: Awake) {
    let Some(mut daemon) = Connection::if_running(home, deadline) else { return };
    let target = |id: &String| Target { id: id.clone(), by: "an upgrade".to_owned(), ..Target::default() };
    // A thaw is answered once the keeper has found the new daemon, which it must before it sees a stop.
    for request in [Request::Thaw, Request::Freeze] {
        for id in &leases {
            let _ = daemon.ask::<IgnoredAny>(&request(target(id)));
        }
    }
}
