//! Watching a command that its caller waits for, until it is promoted.

use std::net::SocketAddr;

use ostler_core::model::process::ProcessId;
use ostler_core::output::foreground::Foreground;
use ostler_core::output::promotion::{Activity, Window, is_for_debugger};
use ostler_core::protocol::view;
use ostler_core::tree::senses::Senses;
use ostler_os::ports::{self, Ports};
use ostler_os::senses::SystemSenses;
use ostler_os::sight::SystemSight;
use ostler_os::{clock, process};

use super::Role;
use super::own_lease::OwnLease;
use crate::machine::tree;

/// A command on its caller's terminal would lose that as it moved.
pub fn window_of(role: Role, shares_terminal: bool) -> Option<Window> {
    match role {
        Role::Captured { window, .. } => Some(Window::new(window, clock::awake())),
        Role::Awaited { window } if !shares_terminal => Some(Window::at_a_seam(window, clock::awake())),
        Role::Awaited { .. } | Role::Holder | Role::Member => None,
    }
}

/// Takes a look if one is due. If that has promoted the command, it gives the URLs that it serves.
pub fn look(window: &mut Window, own: &mut OwnLease) -> Option<Vec<String>> {
    let now = clock::now();
    if now.awake < window.due() {
        return None;
    }
    let (snapshot, command) = (own.snapshot(None), own.lease().command()?);
    let step = Foreground::of(command, &snapshot.members, &SystemSight);
    let mut ports = Ports::default();
    let open: Vec<(ProcessId, SocketAddr)> = snapshot
        .workload()
        .flat_map(|member| ports.addresses(member.id).into_iter().map(|address| (member.id, address)))
        .collect();
    let is_in_step = |id| step.processes.iter().any(|process| process.id == id);
    let served = open.iter().filter(|(id, address)| is_in_step(*id) && is_served(address.port(), *id));
    let urls = view::urls(served.map(|(_, address)| *address).collect());
    let senses = SystemSenses::default();
    // On a crowded machine a busy process may get next to no processor time.
    let is_runnable = || step.processes.iter().any(|it| senses.manner(it.id).is_runnable);
    let mut activity = Activity {
        cpu_time: snapshot.members.iter().map(|member| member.cpu_time).sum(),
        is_serving: !urls.is_empty() && !is_runnable() && !step.will_end(),
        ..Activity::default()
    };
    if command.is_captured {
        let bytes = tree::private_memory_of(&snapshot);
        own.note(|command| command.peak_memory_bytes = command.peak_memory_bytes.max(bytes));
    } else {
        let watched = step.processes.iter().filter(|_| activity.is_serving);
        activity.output = watched.map(|it| senses.output_stamp(it.id)).fold(0, u64::wrapping_add);
        activity.waits_on_purpose = step.waits_on_purpose();
    }
    let open: Vec<u16> = open.iter().map(|(_, address)| address.port()).collect();
    own.note(|command| command.note_ports(&open));
    let promotion = window.observe(activity, now.awake)?;
    own.note(|command| (command.promoted_by, command.background_since) = (Some(promotion), Some(now)));
    own.publish();
    Some(urls)
}

fn is_served(port: u16, by: ProcessId) -> bool {
    let options = || process::variable(by, "NODE_OPTIONS").unwrap_or_default();
    !ports::ephemeral().contains(&port) && !is_for_debugger(port, &process::arguments(by), &options())
}
