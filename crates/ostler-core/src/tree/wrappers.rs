//! Finding the processes of a tree whose death would kill others, as a sandbox's outer process does.
//!
//! No system tells who has asked to die with its parent, so the evidence is the sandbox itself: a child
//! in other namespaces than its parent's.

use std::collections::{HashMap, HashSet};

use crate::model::process::{Process, ProcessId};

/// The members that have a child in a sandbox, and their parents, with whom they may have asked to die.
/// One that handles the signal is left out, since it needs the grace period itself.
pub fn among<Namespaces: PartialEq>(
    members: &[Process],
    namespaces: impl Fn(ProcessId) -> Namespaces,
    would_die: impl Fn(ProcessId) -> bool,
) -> Vec<ProcessId> {
    let parents: HashSet<u32> = members.iter().map(|it| it.parent).collect();
    let parents = members.iter().filter(|it| parents.contains(&it.id.pid));
    let places: HashMap<u32, Namespaces> = parents.map(|it| (it.id.pid, namespaces(it.id))).collect();
    let is_confined =
        |child: &&Process| places.get(&child.parent).is_some_and(|outer| *outer != namespaces(child.id));
    let mut pids: HashSet<u32> = members.iter().filter(is_confined).map(|child| child.parent).collect();
    pids.extend(Vec::from_iter(members.iter().filter(|it| pids.contains(&it.id.pid)).map(|it| it.parent)));
    members.iter().map(|it| it.id).filter(|id| pids.contains(&id.pid) && would_die(*id)).collect()
}

/// The wrappers that still have something other than wrappers beneath them.
pub fn still_needed(wrappers: &[ProcessId], members: &[Process]) -> Vec<ProcessId> {
    let mut parents = HashSet::new();
    for member in members.iter().rev() {
        if !wrappers.contains(&member.id) || parents.contains(&member.id.pid) {
            parents.insert(member.parent);
        }
    }
    wrappers.iter().copied().filter(|wrapper| parents.contains(&wrapper.pid)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{id, process};

    #[test]
    fn a_sandboxs_outer_process_and_its_parent_are_wrappers_unless_they_handle_the_signal() {
        let line = [(2, 1), (3, 2), (4, 3), (5, 4), (6, 5), (7, 2)].map(|row| process(row.0, row.1, "work"));
        let is_inside = |id: ProcessId| [5, 6].contains(&id.pid);
        assert_eq!(among(&line, is_inside, |_| true), [id(3), id(4)]);
        assert_eq!(among(&line, is_inside, |id| id.pid != 3), [id(4)]);
        assert_eq!(among(&line, |_| (), |_| true), []);
    }
}
