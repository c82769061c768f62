//! The process sessions that members of a command's tree have opened.
//!
//! Only a descendant of its leader can be in a session, and its number goes to nobody else while anyone is.
//! So it shows whose an orphan is, even if the system hides that one's marker.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::process::{Process, ProcessId};
use crate::tree::scan::{Scan, Table};

/// The pids are taken not to come round again within this time.
const TOO_SOON_FOR_REUSE: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct ProcessSessions(BTreeMap<u32, Session>);

#[derive(Debug)]
struct Session {
    leader: ProcessId,
    /// At the last look. A leader leaves only by ending, which is reported. Any other member can leave unnoticed.
    has_leader: bool,
    /// It may hold the work of a person or of a shared program, so being in it proves nothing.
    is_shared: bool,
}

impl ProcessSessions {
    /// The first process may end before it has been seen to lead one.
    pub fn led_by(first: Option<ProcessId>) -> Self {
        Self(
            first
                .map(|leader| (leader.pid, Session { leader, has_leader: true, is_shared: false }))
                .into_iter()
                .collect(),
        )
    }

    pub(super) fn have(&self, process: &Process) -> bool {
        !process.is_ostler() && self.0.get(&process.session).is_some_and(|session| !session.is_shared)
    }

    /// Whether one has lost its last known member. It has to be searched now, before its number is used again.
    pub fn is_search_due(&self, members: &[Process]) -> bool {
        self.0.iter().any(|(number, session)| !session.is_shared && !is_held(*number, session, members))
    }

    /// Sets aside those that a search may not rely on. `unseen_for` is the time since the last look.
    pub fn prepare_search(&mut self, scan: &Scan<impl Table>, members: &[Process], unseen_for: Duration) {
        for (number, session) in self.0.iter_mut().filter(|(_, session)| !session.is_shared) {
            let is_reused = |it: Option<Process>| it.is_some_and(|it| it.id != session.leader);
            let mut inside = members.iter().filter(|member| member.session == *number);
            // A stranger that has forked twice leaves no leader to show that the number was used again.
            let may_have_lapsed =
                !session.has_leader && unseen_for > TOO_SOON_FOR_REUSE && !is_held(*number, session, members);
            session.is_shared = may_have_lapsed
                || scan.table.with_pid(*number).map_or(true, is_reused)
                || inside.any(|member| scan.table.is_listed(member) != Ok(false));
        }
    }

    /// Takes in all the members that a look has found.
    pub fn follow(&mut self, scan: &Scan<impl Table>, members: &[Process]) {
        self.0.retain(|number, session| is_held(*number, session, members));
        for session in self.0.values_mut() {
            session.has_leader = members.iter().any(|member| member.id == session.leader);
        }
        for leader in members.iter().filter(|it| it.session == it.id.pid && !it.is_ostler()) {
            self.0.entry(leader.session).or_insert_with(|| Session {
                leader: leader.id,
                has_leader: true,
                is_shared: scan.is_within_shared(leader) != Ok(false),
            });
        }
        // A person may type there, and a nested command that has a terminal opens no session of its own.
        for member in members.iter().filter(|it| it.has_terminal) {
            self.0.entry(member.session).and_modify(|session| session.is_shared = true);
        }
    }
}

/// The first process counts even before it has opened its session.
fn is_held(number: u32, session: &Session, members: &[Process]) -> bool {
    members.iter().any(|member| member.session == number || member.id == session.leader)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{FakeWorld, id, process};
    use crate::model::process::DAEMON_NAME;
    use crate::model::session::LEASE_VARIABLE;

    fn in_session(session: u32, pid: u32, parent: u32, name: &str) -> Process {
        Process { session, ..process(pid, parent, name) }
    }

    fn world_of(processes: &[Process]) -> FakeWorld {
        FakeWorld { processes: [&[process(1, 0, "launchd")], processes].concat(), ..FakeWorld::default() }
    }

    fn scan(table: &FakeWorld) -> Scan<'_, FakeWorld> {
        Scan { table, lease: "l", keeper: id(10) }
    }

    fn after_seeing(members: &[Process]) -> ProcessSessions {
        let mut sessions = ProcessSessions::default();
        sessions.follow(&scan(&world_of(members)), members);
        sessions
    }

    fn search(sessions: &mut ProcessSessions, world: &FakeWorld, members: &[Process]) -> Vec<u32> {
        sessions.prepare_search(&scan(world), members, Duration::ZERO);
        scan(world).marked(None, sessions).unwrap().iter().map(|it| it.id.pid).collect()
    }

    /// Whether an orphan in session 20 is found once these members have gone.
    fn finds_orphan_after(members: &[Process]) -> bool {
        search(&mut after_seeing(members), &world_of(&[in_session(20, 30, 1, "sleep")]), &[]) == [30]
    }

    #[test]
    fn only_a_session_that_a_member_has_led_counts() {
        assert!(finds_orphan_after(&[in_session(20, 20, 10, "sh")]));
        assert!(!finds_orphan_after(&[in_session(20, 21, 10, "sh")]));
    }

    #[test]
    fn a_session_with_a_terminal_or_beneath_a_shared_program_does_not() {
        assert!(!finds_orphan_after(&[Process { has_terminal: true, ..in_session(20, 20, 10, "sh") }]));
        assert!(!finds_orphan_after(&[in_session(20, 20, 10, "spared")]));
        assert!(!finds_orphan_after(&[in_session(15, 15, 1, "spared"), in_session(20, 20, 15, "sh")]));
    }

    #[test]
    fn nor_does_one_that_a_shared_program_has_stayed_in() {
        let (server, job) = (in_session(20, 21, 1, "spared"), in_session(20, 30, 1, "sleep"));
        let mut sessions = after_seeing(&[in_session(20, 20, 10, "sh")]);
        assert_eq!(search(&mut sessions, &world_of(&[server.clone(), job]), &[server]), [0; 0]);
    }

    #[test]
    fn another_leases_process_and_ostlers_own_are_left_out() {
        let mut world = world_of(&[in_session(20, 30, 1, "sleep"), in_session(20, 31, 1, DAEMON_NAME)]);
        world.variables.insert((30, LEASE_VARIABLE), "other".to_owned());
        assert_eq!(search(&mut ProcessSessions::led_by(Some(id(20))), &world, &[]), [0; 0]);
    }

    #[test]
    fn a_number_that_a_stranger_has_taken_counts_for_nothing() {
        let stranger = Process { id: ProcessId { start: 25, ..id(20) }, ..in_session(20, 20, 1, "sh") };
        let world = world_of(&[stranger, in_session(20, 30, 1, "sleep")]);
        assert_eq!(search(&mut ProcessSessions::led_by(Some(id(20))), &world, &[]), [0; 0]);
    }

    #[test]
    fn a_session_that_may_have_been_empty_for_long_may_be_a_strangers() {
        let (leader, heir) = (in_session(20, 20, 10, "sh"), in_session(20, 21, 1, "sh"));
        let finds_orphan = |before: &Process, now: &[Process], seconds| {
            let world = world_of(&[now, &[in_session(20, 30, 1, "sleep")]].concat());
            let mut sessions = ProcessSessions::led_by(Some(id(20)));
            sessions.follow(&scan(&world), std::slice::from_ref(before));
            sessions.prepare_search(&scan(&world), now, Duration::from_secs(seconds));
            scan(&world).marked(None, &sessions).unwrap().iter().any(|it| it.id.pid == 30)
        };
        assert!(finds_orphan(&leader, &[], 3600) && finds_orphan(&heir, &[], 1));
        assert!(finds_orphan(&heir, std::slice::from_ref(&heir), 3600));
        assert!(!finds_orphan(&heir, &[in_session(21, 21, 1, "sh")], 3600));
        assert!(!finds_orphan(&heir, &[], 3600));
    }

    #[test]
    fn a_session_is_searched_once_more_when_its_last_member_goes_and_is_then_forgotten() {
        let (mut sessions, heir) = (ProcessSessions::led_by(Some(id(20))), [in_session(20, 30, 1, "sleep")]);
        let world = world_of(&heir);
        sessions.follow(&scan(&world), &heir);
        assert_eq!([sessions.is_search_due(&heir), sessions.is_search_due(&[])], [false, true]);
        sessions.follow(&scan(&world), &[]);
        assert!(!sessions.is_search_due(&[]));
        assert_eq!(search(&mut sessions, &world, &[]), [0; 0]);
    }
}
