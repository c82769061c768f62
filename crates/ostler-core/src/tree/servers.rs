//! Telling whether an orphan belongs to a shared server. What is detached inside tmux, pm2 or
//! the like falls to whoever adopted the server itself, and is spared with it.

use crate::hosts::codex;
use crate::model::process::{Process, Seen, Unreadable};
use crate::model::session::LEASE_VARIABLE;
use crate::tree::scan::Table;

/// The variable, and the start of the server's name.
const MARKS: [(&str, &str); 5] = [
    (codex::CONVERSATION_VARIABLE, "codex"),
    ("ZELLIJ_SESSION_NAME", "zellij"),
    ("PUEUE_WORKER_ID", "pueued"),
    ("pm_id", "pm2"),
    ("SUPERVISOR_PROCESS_NAME", "supervisord"),
];

/// Whether it is on the spare list, by itself or through its server.
pub fn is_spared(table: &impl Table, process: &Process) -> Seen<bool> {
    Ok(table.is_listed(process)?
        || server_beside(table, process)?.map_or(Ok(false), |it| table.is_listed(&it))?)
}

fn server_beside(table: &impl Table, orphan: &Process) -> Seen<Option<Process>> {
    let with_pid = |pid| Unreadable::unless_hidden(table.with_pid(pid));
    let is_adopted = with_pid(orphan.parent)?.is_some_and(|parent| parent.is_keeper());
    if !is_adopted && orphan.parent != 1 {
        return Ok(None);
    }
    let tmux = table.variable(orphan, "TMUX")?.and_then(|it| it.rsplit(',').nth(1)?.parse().ok());
    let screen = table.variable(orphan, "STY")?.and_then(|it| it.split('.').next()?.parse().ok());
    // Under `scan` both fall to the system's first process, like the server that the agent itself may run in.
    let marker = |process: &Process| table.variable(process, LEASE_VARIABLE);
    for pid in [tmux, screen].into_iter().flatten().chain(marking_servers(table, orphan)?) {
        if let Some(server) = with_pid(pid)?.filter(|server| server.parent == orphan.parent)
            && (is_adopted || marker(&server)? == marker(orphan)?)
        {
            return Ok(Some(server));
        }
    }
    Ok(None)
}

/// The servers beside an orphan that give their commands a variable which it has, and its adopter has not.
fn marking_servers(table: &impl Table, orphan: &Process) -> Seen<Vec<u32>> {
    let mut found = Vec::new();
    for (variable, program) in MARKS {
        let Some(value) = table.variable(orphan, variable)? else { continue };
        let adopter = Unreadable::unless_hidden(table.with_pid(orphan.parent))?;
        if adopter.as_ref().map(|it| table.variable(it, variable)).transpose()?.flatten() != Some(value) {
            let is_it =
                |it: &&Process| it.parent == orphan.parent && it.name.to_lowercase().starts_with(program);
            found.extend(table.everyone()?.iter().filter(is_it).map(|server| server.id.pid));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{FakeWorld, process};
    use crate::model::process::KEEPER_NAME;

    /// The server is 20, and the orphan 30.
    fn spares(parents: (u32, u32), variables: &[(u32, &'static str, &str)]) -> bool {
        let mut world = FakeWorld::of(&[(10, 1, KEEPER_NAME), (20, parents.0, "codex spared")]);
        world.variables = variables.iter().map(|it| ((it.0, it.1), it.2.to_owned())).collect();
        is_spared(&world, &process(30, parents.1, "work")).unwrap()
    }

    #[test]
    fn an_orphan_is_spared_with_the_server_that_its_keeper_adopted_too() {
        for (name, value) in [("TMUX", "/tmp/a,b,20,0"), ("STY", "20.pts-1.host"), ("CODEX_SESSION_ID", "x")]
        {
            assert!(spares((10, 10), &[(30, name, value)]), "{name}");
            assert!(!spares((1, 10), &[(30, name, value)]), "{name} of a server that the agent runs in");
        }
        assert!(!spares((10, 10), &[]));
    }

    #[test]
    fn without_a_keeper_above_them_both_must_carry_one_marker() {
        let orphan = [(30, "TMUX", "/tmp/a,20,0"), (30, LEASE_VARIABLE, "l")];
        assert!(!spares((1, 1), &orphan));
        assert!(spares((1, 1), &[&orphan[..], &[(20, LEASE_VARIABLE, "l")]].concat()));
    }
}
