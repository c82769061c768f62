//! Telling what a host's own hooks have started from what its model has, by the variables that each gets.

use crate::hosts::profile::Profile;
use crate::hosts::{self, has_hosts_name};
use crate::model::lease::Lease;
use crate::model::process::Process;
use crate::model::session::LEASE_VARIABLE;
use crate::tree::scan::Table;

/// The host whose hook has started this member of a launcher's lease.
pub fn host_of(table: &impl Table, lease: &Lease, member: &Process) -> Option<&'static Profile> {
    let command = lease.command().filter(|command| command.holds_session)?;
    let keeper = || table.process(command.keeper).ok().flatten();
    let variable = |process: &Process, name: &str| table.variable(process, name).ok().flatten();
    let is_hooks = |host: &&Profile| match host.variables.of_hooks {
        // The launcher may itself have been started by a hook.
        names @ [first, ..] => {
            names.iter().all(|name| variable(member, name).is_some())
                && keeper().is_some_and(|keeper| variable(member, first) != variable(&keeper, first))
        }
        // Its commands are marked, and its MCP servers get none of its environment.
        [] => host.variables.marker.is_some_and(|marker| {
            host.is_run_by(command.text.split_whitespace())
                && !has_hosts_name(member)
                && variable(member, marker).is_none()
                && variable(member, LEASE_VARIABLE).is_some()
        }),
    };
    hosts::ALL.into_iter().find(is_hooks).filter(|_| member.id != command.root)
}

/// Whether the user has this host open. One that a hook has started does not count, or hooks could keep each
/// other alive for ever.
pub fn is_open(table: &impl Table, host: &Profile, members: &[Process]) -> bool {
    let is_launch = |process: &Process| {
        let is_hooks =
            host.variables.of_hooks.first().is_some_and(|it| table.variable(process, it) != Ok(None));
        let arguments = table.arguments(process).unwrap_or_default();
        host.is_run_by(arguments.iter().map(String::as_str))
            && !is_hooks
            && members.iter().all(|member| member.id != process.id)
            && table.is_this_users(process) == Ok(true)
            && table.is_listed(process) == Ok(false)
    };
    table.everyone().is_ok_and(|all| all.iter().any(is_launch))
}
