//! What a host's MCP servers have detached, such as a browser. No seam starts those servers, so a hook
//! finds it while it is still their descendant.

use super::is_go_between;
use crate::model::process::Process;
use crate::tree::scan::Table;

const MAX_VISITED: usize = 200;

/// The processes that have left the group of one of this host's servers. Nothing beneath a shared
/// program is among them.
pub fn detached(machine: &impl Table, host: &Process) -> Vec<Process> {
    let senses = machine.senses();
    // A server reads its requests from the host. A hook or a command is a shell's script.
    let is_server = |child: &Process| {
        let is_script = is_go_between(child)
            && machine
                .arguments(child)
                .map_or(true, |words| words.iter().any(|it| it == "-c" || it == "-lc"));
        !is_script && senses.is_fed(child.id)
    };
    let is_hosts = |process: &Process| {
        !process.is_ostler()
            && senses.namespaces(process.id) == senses.namespaces(host.id)
            && machine.is_listed(process) == Ok(false)
    };
    let mut attached = machine.children(host.id).alive;
    attached.retain(|child| is_server(child) && is_hosts(child));
    let mut found = Vec::new();
    for _ in 0..MAX_VISITED {
        let Some(parent) = attached.pop() else { break };
        for child in machine.children(parent.id).alive.into_iter().filter(is_hosts) {
            if child.group == parent.group { &mut attached } else { &mut found }.push(child);
        }
    }
    found
}
