//! Following a command's tree on a system that lets orphans leave it.

use std::collections::BTreeSet;
use std::time::Duration;

use ostler_core::model::process::{Liveness, Process, ProcessId, Seen, Unreadable};
use ostler_core::model::time::Awake;
use ostler_core::tree::process_sessions::ProcessSessions;
use ostler_core::tree::scan::{Scan, Table};
use ostler_os::clock;
use ostler_os::forks::Forks;
use ostler_os::process::{self, Family};
use ostler_os::wait::Wait;

/// A build forks without pause, and following it may take at most one part in this many of a processor.
const REST_PER_WORK: u32 = 30;
/// While the first process runs, how often the whole machine may be searched for the marker.
const SEARCH_PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct ScannedTree {
    forks: Forks,
    members: BTreeSet<ProcessId>,
    /// The members that have lost their line to the keeper.
    pub orphans: Vec<ProcessId>,
    /// The command's own process group. Once its leader has gone, the number may go to a stranger.
    group: Option<ProcessId>,
    sessions: ProcessSessions,
    /// Why the last look may have missed a member.
    pub doubt: Option<Unreadable>,
    rests_until: Option<Awake>,
    next_search: Awake,
    looked_at: Awake,
}

impl ScannedTree {
    pub fn of(group: Option<ProcessId>) -> Self {
        let sessions = ProcessSessions::led_by(group);
        Self { group, sessions, next_search: clock::awake() + SEARCH_PERIOD, ..Self::default() }
    }

    /// Adds the tree's events to a wait, and returns when [`Self::is_due`] has to be asked without one.
    pub fn join<'a, Token>(&'a self, wait: &mut Wait<'a, Token>, token: Token) -> Option<Awake> {
        self.rests_until.or_else(|| self.forks.join(wait, token))
    }

    pub fn is_due(&mut self) -> bool {
        self.rests_until.take_if(|end| *end <= clock::awake());
        self.rests_until.is_none() && self.forks.take()
    }

    /// Returns whether a member has gone. The keeper may decide on that, so it then needs `must_search`.
    pub fn look(&mut self, scan: &Scan<impl Table>, must_search: bool) -> bool {
        let began = clock::worked();
        self.orphans.retain(|id| process::liveness(*id) != Liveness::Dead);
        let mut seen = BTreeSet::new();
        let tops = [scan.keeper].iter().chain(&self.orphans).copied().collect();
        let mut found = self.walk(tops, scan.keeper, &mut seen);
        match self.find_lost(scan, must_search, &found, &seen) {
            Ok(lost) => {
                found.extend(self.walk(lost.clone(), scan.keeper, &mut seen));
                self.orphans.extend(lost);
                self.doubt = None;
            }
            Err(why) => {
                seen.extend(&self.members);
                self.doubt = Some(why);
            }
        }
        self.sessions.follow(scan, &found);
        let has_shrunk = !self.members.is_subset(&seen);
        (self.members, self.looked_at) = (seen, clock::awake());
        self.rests_until = Some(clock::awake() + (clock::worked() - began) * REST_PER_WORK);
        has_shrunk
    }

    /// The tops of the members that the walk has not `seen`.
    fn find_lost(
        &mut self,
        scan: &Scan<impl Table>,
        must_search: bool,
        found: &[Process],
        seen: &BTreeSet<ProcessId>,
    ) -> Seen<Vec<ProcessId>> {
        let former = self.members.difference(seen).filter_map(|id| process::try_read(*id).transpose());
        let mut lost = former.collect::<Seen<Vec<_>>>()?;
        if must_search || self.next_search <= clock::awake() || self.sessions.is_search_due(found) {
            let unseen_for = clock::awake().saturating_sub(self.looked_at);
            self.sessions.prepare_search(scan, &[found, &lost].concat(), unseen_for);
            let is_leader_gone = self.group.is_some_and(|leader| process::read(leader).is_none());
            let marked = scan.marked(self.group.map(|leader| leader.pid), &self.sessions);
            self.group.take_if(|_| is_leader_gone);
            lost.extend(marked?.into_iter().filter(|it| !seen.contains(&it.id)));
            self.next_search = clock::awake() + SEARCH_PERIOD;
        }
        scan.tops(lost, |above| Ok(seen.contains(&above.id) || above.is_keeper()))
    }

    /// Gives the members that were not `seen` before. A nested keeper follows its own tree.
    fn walk(
        &mut self,
        tops: Vec<ProcessId>,
        keeper: ProcessId,
        seen: &mut BTreeSet<ProcessId>,
    ) -> Vec<Process> {
        let (family, mut found) = (Family::default(), Vec::new());
        let mut queue: Vec<_> = tops.into_iter().filter_map(process::read).collect();
        while let Some(member) = queue.pop() {
            let is_own = member.id == keeper;
            // Watched before its children are read, so that no fork falls in between.
            if !is_own {
                self.forks.watch(member.id);
            }
            if seen.insert(member.id) && (is_own || !member.is_ostler_service()) {
                queue.extend(family.children(member.id).alive);
                found.push(member);
            }
        }
        found
    }
}
