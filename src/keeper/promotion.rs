//! Watching a captured command until it is promoted.

use ostler_core::model::process::ProcessId;
use ostler_core::output::promotion::{Activity, Window, is_for_debugger};
use ostler_os::ports::{self, Ports};
use ostler_os::{clock, process};

use super::Role;
use super::own_lease::OwnLease;
use crate::machine::tree;

pub fn window_of(role: Role) -> Option<Window> {
    if let Role::Captured { window, .. } = role { Some(Window::new(window, clock::awake())) } else { None }
}

/// Takes a look if one is due, and returns whether that promoted the command.
pub fn look(window: &mut Window, own: &mut OwnLease) -> bool {
    let now = clock::now();
    if now.awake < window.due() {
        return false;
    }
    let snapshot = own.snapshot(None);
    let mut ports = Ports::default();
    let activity = Activity {
        cpu_time: snapshot.members.iter().map(|member| member.cpu_time).sum(),
        is_listening: snapshot
            .workload()
            .any(|member| ports.of(member.id).into_iter().any(|it| is_served(it, member.id))),
    };
    let open = tree::ports_of(&snapshot, &mut ports);
    own.note(|command| command.note_ports(&open));
    let bytes = tree::private_memory_of(&snapshot);
    own.note(|command| command.peak_memory_bytes = command.peak_memory_bytes.max(bytes));
    let Some(promotion) = window.observe(activity, now.awake) else { return false };
    own.note(|command| (command.promoted_by, command.background_since) = (Some(promotion), Some(now)));
    own.publish();
    true
}

fn is_served(port: u16, by: ProcessId) -> bool {
    let options = || process::variable(by, "NODE_OPTIONS").unwrap_or_default();
    !ports::ephemeral().contains(&port) && !is_for_debugger(port, &process::arguments(by), &options())
}
