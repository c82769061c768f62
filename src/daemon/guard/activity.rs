//! Looking at what leases are doing, whenever the daemon is awake to read memory anyway.

use ostler_core::guard::members::Snapshots;
use ostler_core::model::lease::{Lease, State};
use ostler_core::protocol::Event;
use ostler_os::clock;
use ostler_os::ports::Ports;
use ostler_os::senses::SystemSenses;

use super::Context;
use crate::daemon::trees::CONSTANTS;
use crate::machine::tree;

/// `round` has the processes of every active lease, if they have just been read.
pub fn look(cx: &mut Context, round: Option<Snapshots>) {
    let (is_round, stall_after, now) = (round.is_some(), cx.settings.stall_after, clock::awake());
    let is_wanted = |lease: &Lease| {
        lease.state() == State::Active
            && lease.root().is_some()
            && cx
                .registry
                .watch(&lease.id)
                .is_some_and(|watch| watch.wants_look(lease, is_round, stall_after, now))
    };
    let mut snapshots = round.unwrap_or_else(|| cx.snapshots(is_wanted));
    snapshots.retain(|(lease, _)| is_wanted(lease));
    let (senses, mut ports, now) = (SystemSenses::default(), Ports::default(), clock::now());
    for (lease, found) in &snapshots {
        let mut listening = Vec::new();
        if let Some(watch) = cx.registry.watch_mut(&lease.id) {
            let read_ports = || {
                listening = tree::ports_of(found, &mut ports);
                listening.clone()
            };
            watch.look((lease, found), &senses, read_ports, &CONSTANTS, now);
        }
        cx.registry.note_ports(&lease.id, &listening);
        if let Some(keeper) = cx.registry.take_question(&lease.id, stall_after, now.awake) {
            cx.peers.tell(keeper, &Event::Inspect {});
        }
    }
}
