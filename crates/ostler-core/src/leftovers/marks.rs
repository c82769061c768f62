//! Which hosts' marks a process carries, and whether their sessions are over.

use std::cell::OnceCell;

use super::{Objection, Origins};
use crate::hosts::profile::{self, Marks};
use crate::hosts::{self, dsh};
use crate::model::process::{Process, Seen};
use crate::tree::scan::Table;

const INTERPRETERS: [&str; 4] = ["node", "nodejs", "bun", "deno"];

#[derive(Debug, Clone, Copy)]
pub struct Host {
    pub name: &'static str,
    pub title: &'static str,
    pub marks: &'static Marks,
    pub of_hooks: &'static [&'static str],
}

pub fn all_hosts() -> impl Iterator<Item = Host> {
    let with_hooks = hosts::ALL.into_iter().map(|it| Host {
        name: it.name,
        title: it.title,
        marks: &it.marks,
        of_hooks: it.variables.of_hooks,
    });
    with_hooks.chain([Host { name: dsh::NAME, title: dsh::TITLE, marks: &dsh::MARKS, of_hooks: &[] }])
}

impl Host {
    /// A match only keeps things off the list, so it errs towards matching.
    pub fn may_be(&self, process: &Process, arguments: &[String]) -> bool {
        // A program that sets its own title leaves one string in place of its arguments.
        let program = arguments.first().map_or("", |first| first.split(" -").next().unwrap_or(first));
        let file = program.rsplit('/').next().unwrap_or(program);
        let mut words =
            [&process.name, file].into_iter().flat_map(|name| name.split(|it: char| !it.is_alphanumeric()));
        let others = arguments.iter().skip(1).filter(|_| INTERPRETERS.contains(&file)).map(String::as_str);
        let mut paths = [program].into_iter().chain(others).map(str::to_lowercase);
        words.any(|word| word.eq_ignore_ascii_case(self.name))
            || profile::program_of(arguments.iter().map(String::as_str)) == Some(self.name)
            || paths.any(|path| self.marks.parts_of_path.iter().any(|part| path.contains(part)))
    }
}

/// One host's marks on a process. They are equal for the commands of one session.
#[derive(Debug, Clone)]
pub struct Mark {
    pub host: Host,
    values: Vec<String>,
    pid: Option<u32>,
}

impl PartialEq for Mark {
    fn eq(&self, other: &Self) -> bool {
        self.host.name == other.host.name && self.values == other.values
    }
}

/// An agent that another has started passes on the marks of both.
pub fn on(table: &impl Table, process: &Process) -> Seen<Vec<Mark>> {
    let mut found = Vec::new();
    'hosts: for host in all_hosts() {
        let mut values = Vec::new();
        for name in host.marks.variables {
            let Some(value) = table.variable(process, name)?.filter(|it| !it.is_empty()) else {
                continue 'hosts;
            };
            values.push(value);
        }
        let pid = host.marks.pid.map_or(Ok(None), |name| table.variable(process, name))?;
        found.push(Mark { host, values, pid: pid.and_then(|pid| pid.parse().ok()) });
    }
    Ok(found)
}

/// The sessions that are live on this machine, as far as its processes show.
pub struct Sessions<'a, T> {
    table: &'a T,
    origins: &'a dyn Origins,
    everyone: &'a [Process],
    hosts: OnceCell<Seen<Vec<(&'static str, &'a Process)>>>,
}

impl<'a, T: Table> Sessions<'a, T> {
    pub fn new(table: &'a T, origins: &'a dyn Origins, everyone: &'a [Process]) -> Self {
        Self { table, origins, everyone, hosts: OnceCell::new() }
    }

    /// The evidence that the session which has marked this process is over.
    pub fn end_of(&self, mark: &Mark, process: &Process) -> Result<String, Objection> {
        let Host { name, title, marks, .. } = mark.host;
        // What started later cannot have started it, whatever its pid or its name.
        let is_older = |host: &Process| host.id.start <= process.id.start;
        if let Some(pid) = mark.pid
            && self.table.with_pid(pid)?.as_ref().is_some_and(is_older)
        {
            return Err(Objection::LiveSession);
        }
        let hosts =
            self.hosts.get_or_init(|| self.find_hosts()).as_ref().map_err(|_| Objection::Unreadable)?;
        for (_, host) in hosts.iter().filter(|(host, _)| *host == name) {
            if (mark.pid.is_none() && is_older(host))
                || (marks.conversations_move && self.table.is_listed(host)?)
            {
                return Err(Objection::MaybeOf { title, host: self.table.named(host) });
            }
        }
        let end = match mark.pid {
            Some(pid) => format!("That {title}, pid {pid}, has ended."),
            None => format!("No {title} that is old enough to have started it still runs."),
        };
        Ok(format!("It has inherited {}, which {title} sets. {end}", marks.variables.join(" and ")))
    }

    /// Those of every user, since `sudo` may have come between a host and its command.
    fn find_hosts(&self) -> Seen<Vec<(&'static str, &'a Process)>> {
        let mut found = Vec::new();
        for process in self.everyone {
            let arguments = self.table.arguments(process)?;
            for host in all_hosts().filter(|host| host.may_be(process, &arguments)) {
                // A host's command may well have that host's name in its path.
                let is_command = !hosts::is_host(process, &arguments)
                    && on(self.table, process)?.iter().any(|mark| mark.host.name == host.name);
                if !is_command && !self.origins.is_in_inner_namespace(process.id) {
                    found.push((host.name, process));
                }
            }
        }
        Ok(found)
    }
}
