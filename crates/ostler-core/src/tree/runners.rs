//! Finding the runner of a server: a program such as `npm` or `nodemon`, whose end would end the server too.

use crate::hosts;
use crate::model::lease::Lease;
use crate::model::process::Process;
use crate::tree::scan::Table;

/// The highest process of `line` that may pass a TERM on, listens, carries the output, or holds a sandbox around
/// the first. That is the first itself if there is none. `line` goes upwards, within the tree of `lease`.
pub fn highest<'a>(table: &impl Table, lease: &Lease, line: &[&'a Process]) -> &'a Process {
    let senses = table.senses();
    let agent = lease.command().filter(|command| command.holds_session).map(|command| command.root);
    // A person's shell starts each job in a group of its own.
    let is_boundary = |child: &Process, parent: &Process| {
        parent.is_ostler()
            || Some(parent.id) == agent
            || lease.terms.holders().any(|holder| holder == parent.id)
            || hosts::is_host(parent, &table.arguments(parent).unwrap_or_default())
            || (child.has_terminal && parent.group != child.group)
            || table.is_listed(parent) != Ok(false)
    };
    let outputs = senses.pipes(line[0].id).outputs;
    let matters = |child: &Process, parent: &Process| {
        senses.manner(parent.id).handles_term
            || senses.listens(parent.id)
            || senses.pipes(parent.id).inputs.keys().any(|pipe| outputs.contains(pipe))
            || senses.namespaces(parent.id) != senses.namespaces(child.id)
    };
    let steps: Vec<_> = line.windows(2).take_while(|pair| !is_boundary(pair[0], pair[1])).collect();
    steps.iter().rfind(|pair| matters(pair[0], pair[1])).map_or(line[0], |pair| pair[1])
}

/// On Windows, Node is in a job that ends with it. What it detaches leaves that job, unless one of ours is nested inside.
pub fn has_own_job(process: &Process) -> bool {
    process.name.eq_ignore_ascii_case("node")
}
