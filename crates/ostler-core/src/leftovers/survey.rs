//! One look at the whole machine, which sorts its orphans into leftovers and the rest.

use std::collections::HashMap;

use super::marks::{self, Mark, Sessions};
use super::person::{self, Signs};
use super::{Left, Objection, Origins, Survey};
use crate::hosts;
use crate::model::process::{Process, ProcessId, Seen, Unreadable};
use crate::model::session::LEASE_VARIABLE;
use crate::tree::scan::Table;

/// The starts of the names of what stands between the first process and an orphan: a user's systemd, and WSL's relays.
const ADOPTERS: [&str; 4] = ["systemd", "init", "SessionLeader", "Relay("];

impl From<Unreadable> for Objection {
    fn from(_: Unreadable) -> Self {
        Self::Unreadable
    }
}

/// An orphan and its descendants.
struct Tree<'a> {
    /// The orphan comes first.
    members: Vec<&'a Process>,
    /// Those of the orphan.
    marks: Vec<Mark>,
    /// Those of all members that are beneath no host. The orphan may have overwritten its own.
    all_marks: Vec<Mark>,
    has_host: bool,
    /// Set if a person can start things from it.
    open_to_a_person: Option<Objection>,
}

struct Look<'a, T> {
    table: &'a T,
    origins: &'a dyn Origins,
    signs: Signs<'a, T>,
    sessions: Sessions<'a, T>,
    children: HashMap<u32, Vec<&'a Process>>,
    holders: &'a [ProcessId],
    /// Those of whoever looks, whose session is live even if a sandbox hides its host.
    own_marks: Vec<Mark>,
}

/// `holders` are those of ostler's own sessions, and `caller` is the process that looks.
pub fn survey(
    table: &impl Table,
    origins: &dyn Origins,
    holders: &[ProcessId],
    caller: &Process,
) -> Seen<Survey> {
    let everyone = &table.everyone()?;
    let mut children: HashMap<u32, Vec<&Process>> = HashMap::new();
    everyone.iter().for_each(|process| children.entry(process.parent).or_default().push(process));
    let (signs, sessions) = (Signs { table, origins, everyone }, Sessions::new(table, origins, everyone));
    let is_models = is_a_models_command(table, origins, caller)?;
    let own_marks = if is_models { marks::on(table, caller)? } else { Vec::new() };
    let look = Look { table, origins, signs, sessions, children, holders, own_marks };

    let trees =
        look.orphans(everyone)?.into_iter().map(|orphan| look.tree(orphan)).collect::<Seen<Vec<_>>>()?;
    let mut found = Survey::default();
    for tree in trees.iter().filter(|tree| !tree.marks.is_empty()) {
        match look.judge(tree, &trees) {
            Ok(left) => found.left.push(left),
            Err(why) => found.unlisted.extend(tree.members.iter().map(|it| (it.id.pid, why.clone()))),
        }
    }
    found.left.sort_by_key(|left| (left.members[0].id.start, left.members[0].id.pid));
    Ok(found)
}

/// A person who works in a multiplexer that an agent once started has that agent's marks too.
pub fn is_a_models_command(table: &impl Table, origins: &dyn Origins, caller: &Process) -> Seen<bool> {
    let marks = marks::on(table, caller)?;
    if marks.is_empty() {
        return Ok(false);
    }
    let everyone = table.everyone()?;
    let sessions = Sessions::new(table, origins, &everyone);
    let parent = |child: &&Process| everyone.iter().find(|it| it.id.pid == child.parent);
    for above in std::iter::successors(Some(caller), parent).take(everyone.len()) {
        if table.is_listed(above)? {
            return Ok(marks.iter().any(|mark| sessions.end_of(mark, caller).is_err()));
        }
    }
    Ok(true)
}

impl<'a, T: Table> Look<'a, T> {
    fn children_of(&self, parent: u32) -> impl DoubleEndedIterator<Item = &'a Process> {
        self.children.get(&parent).into_iter().flatten().copied()
    }

    /// The children of the system's own adopters. Any other parent may be the one that started a process.
    fn orphans(&self, everyone: &[Process]) -> Seen<Vec<&'a Process>> {
        // Then this is a sandbox or a container of an agent, which may be alive outside it.
        if let Some(first) = everyone.iter().find(|it| it.id.pid == 1)
            && !marks::on(self.table, first)?.is_empty()
        {
            return Ok(Vec::new());
        }
        let (mut adopters, mut orphans) = (vec![1], Vec::new());
        while let Some(adopter) = adopters.pop() {
            for child in self.children_of(adopter) {
                let has_name = ADOPTERS.iter().any(|name| child.name.starts_with(name));
                if has_name && marks::on(self.table, child)?.is_empty() {
                    adopters.push(child.id.pid);
                } else if self.table.is_this_users(child)? && !self.origins.is_in_inner_namespace(child.id) {
                    orphans.push(child);
                }
            }
        }
        Ok(orphans)
    }

    fn tree(&self, orphan: &'a Process) -> Seen<Tree<'a>> {
        let marks = marks::on(self.table, orphan)?;
        let (mut members, mut all_marks, mut has_host) = (Vec::new(), marks.clone(), false);
        let mut queue = vec![orphan];
        while let Some(member) = queue.pop() {
            members.push(member);
            let (own, arguments) = (marks::on(self.table, member)?, self.table.arguments(member)?);
            all_marks.extend(own);
            // What has a host's name in its path may be a command of that host, and is else taken for the host.
            let mut others =
                marks::all_hosts().filter(|host| marks.iter().all(|it| it.host.name != host.name));
            if hosts::is_host(member, &arguments) || others.any(|host| host.may_be(member, &arguments)) {
                has_host = true;
            } else {
                queue.extend(self.children_of(member.id.pid).rev());
            }
        }
        let open_to_a_person = if all_marks.is_empty() { None } else { self.openness(&members)? };
        Ok(Tree { members, marks, all_marks, has_host, open_to_a_person })
    }

    fn openness(&self, members: &[&Process]) -> Seen<Option<Objection>> {
        for member in members {
            if self.table.is_listed(member)? {
                return Ok(Some(Objection::Shared));
            }
        }
        Ok(self.signs.has_own_terminal(members)?.then_some(Objection::MaybeAPersons))
    }

    fn judge(&self, tree: &Tree, trees: &[Tree]) -> Result<Left, Objection> {
        let (table, orphan) = (self.table, tree.members[0]);
        if let Some(objection) = &tree.open_to_a_person {
            return Err(objection.clone());
        }
        if tree.has_host || tree.marks.iter().any(|mark| self.own_marks.contains(mark)) {
            return Err(Objection::LiveSession);
        }
        for member in &tree.members {
            let has_lease =
                table.claim(member)?.is_some() || table.variable(member, LEASE_VARIABLE)?.is_some();
            if has_lease || member.is_ostler() || self.holders.contains(&member.id) {
                return Err(Objection::Leased);
            }
            // One that has just ended is nobody's.
            if !table.is_this_users(member)? && table.process(member.id)?.is_some() {
                return Err(Objection::Unreadable);
            }
        }
        // A service has the marks if an agent's environment was once imported into systemd.
        if table.variable(orphan, "SYSTEMD_EXEC_PID")? == Some(orphan.id.pid.to_string()) {
            return Err(Objection::Shared);
        }
        let mut verdict = Err(Objection::MaybeAPersons);
        for mark in &tree.marks {
            let of_hooks: Seen<Vec<_>> =
                mark.host.of_hooks.iter().map(|name| table.variable(orphan, name)).collect();
            if !mark.host.of_hooks.is_empty() && of_hooks?.iter().all(Option::is_some) {
                return Err(Objection::Hook);
            }
            if !self.signs.may_be_typed(orphan, mark)? && !could_have_handed_on(trees, mark, orphan) {
                verdict = Ok(mark);
            }
        }
        let ends: Result<Vec<_>, _> =
            tree.marks.iter().map(|mark| self.sessions.end_of(mark, orphan)).collect();
        let (host, evidence) = (verdict?.host.name, ends?.join(" "));
        Ok(Left { members: tree.members.iter().copied().cloned().collect(), host, evidence })
    }
}

/// Whether a person could have started it from something that has the same mark, and that leaves no sign of its own.
fn could_have_handed_on(trees: &[Tree], mark: &Mark, orphan: &Process) -> bool {
    trees.iter().any(|tree| {
        tree.open_to_a_person.is_some()
            && !person::marks_its_own(tree.members[0])
            && tree.members[0].id.start <= orphan.id.start
            && tree.all_marks.contains(mark)
    })
}
