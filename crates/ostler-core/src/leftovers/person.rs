//! Signs that a person has started something, although it carries an agent's marks.
//!
//! A terminal, an editor or a multiplexer that was opened from an agent hands the marks to all that is started in it.

use super::Origins;
use super::marks::{self, Mark};
use crate::model::process::{Process, Seen};
use crate::tree::scan::Table;

/// The start of a server's name, and a variable that it gives to all that it starts.
const MULTIPLEXERS: [(&str, &str); 3] =
    [("tmux", "TMUX"), ("screen", "STY"), ("zellij", "ZELLIJ_SESSION_NAME")];
/// These do not say which server it was, and the first two pass on the environment of their client.
const MANAGERS: [(&str, &str); 3] =
    [("pm2", "pm_id"), ("pueued", "PUEUE_WORKER_ID"), ("supervisord", "SUPERVISOR_PROCESS_NAME")];

fn is_called(process: &Process, program: &str) -> bool {
    process.name.to_lowercase().starts_with(program)
}

/// Whether all that is started in this program can be told by a variable.
pub fn marks_its_own(process: &Process) -> bool {
    MULTIPLEXERS.iter().chain(&MANAGERS).any(|(program, _)| is_called(process, program))
}

pub struct Signs<'a, T> {
    pub table: &'a T,
    pub origins: &'a dyn Origins,
    pub everyone: &'a [Process],
}

impl<T: Table> Signs<'_, T> {
    /// Whether anyone can type into one of these processes. The first is the orphan.
    pub fn has_own_terminal(&self, members: &[&Process]) -> Seen<bool> {
        let session = |process: &Process| self.origins.session(process.id);
        let is_hosts = self.is_in_hosts_job(members[0])?;
        Ok(members.iter().any(|it| it.has_terminal && !(is_hosts && session(it) == session(members[0]))))
    }

    /// Whether it may have its mark from a terminal or a server, even one that has since been closed.
    pub fn may_be_typed(&self, orphan: &Process, mark: &Mark) -> Seen<bool> {
        if self.may_come_from_a_server(orphan, mark)? {
            return Ok(true);
        }
        if self.is_in_hosts_job(orphan)? {
            return Ok(false);
        }
        let marks = mark.host.marks;
        // A host gives each command a process session with one group. A person's shell makes a group for each job.
        let is_job = self.origins.session(orphan.id) != Some(orphan.group);
        let has_other_term =
            self.table.variable(orphan, "TERM")?.zip(marks.term).is_some_and(|(its, set)| its != set);
        // `nohup` makes that file only in place of a terminal.
        let had_terminal = self
            .origins
            .streams(orphan.id)
            .iter()
            .any(|it| it.starts_with("/dev/pts") || it.ends_with("nohup.out"));
        // What has left its session may have left any terminal, whether or not its host gives one.
        let may_be_hosts = marks.gives_terminals && orphan.group != orphan.id.pid;
        Ok(is_job || has_other_term || (had_terminal && !may_be_hosts))
    }

    /// An MCP server stays in its host's process group, and so on the terminal of the shell that ran that host.
    fn is_in_hosts_job(&self, orphan: &Process) -> Seen<bool> {
        let session = self.origins.session(orphan.id).filter(|_| orphan.group != orphan.id.pid);
        let is_leader = |it: &&Process| Some(it.id.pid) == session && it.id.start <= orphan.id.start;
        let Some(shell) = self.everyone.iter().find(is_leader) else { return Ok(false) };
        Ok(self.marks_if_shown(shell)?.is_some_and(|marks| marks.is_empty()))
    }

    /// An agent that ran in a multiplexer passes that one's variable on too. Then the server has no such mark.
    fn may_come_from_a_server(&self, orphan: &Process, mark: &Mark) -> Seen<bool> {
        for (_, variable) in MANAGERS {
            if self.table.variable(orphan, variable)?.is_some() {
                return Ok(true);
            }
        }
        for (program, variable) in MULTIPLEXERS {
            let Some(value) = self.table.variable(orphan, variable)? else { continue };
            match self.server(program, &value, orphan)? {
                Some(server) if self.marks_if_shown(server)?.is_some_and(|marks| !marks.contains(mark)) => {}
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    /// The variable has its pid, or else the name of the socket that it was given.
    fn server(&self, program: &str, value: &str, orphan: &Process) -> Seen<Option<&Process>> {
        let pid = value.rsplit(',').nth(1).or_else(|| value.split('.').next()).and_then(|it| it.parse().ok());
        for server in
            self.everyone.iter().filter(|it| is_called(it, program) && it.id.start <= orphan.id.start)
        {
            let has_socket = |word: &String| word.strip_suffix(value).is_some_and(|rest| rest.ends_with('/'));
            if Some(server.id.pid) == pid || self.table.arguments(server)?.iter().any(has_socket) {
                return Ok(Some(server));
            }
        }
        Ok(None)
    }

    /// An environment that is hidden or overwritten reads as an empty one.
    fn marks_if_shown(&self, process: &Process) -> Seen<Option<Vec<Mark>>> {
        self.table.variable(process, "PATH")?.map(|_| marks::on(self.table, process)).transpose()
    }
}
