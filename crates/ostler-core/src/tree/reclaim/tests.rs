use super::*;
use crate::fixtures::{FakeWorld, at, command_lease, id, process};
use crate::model::lease::Reason;
use crate::tree::senses::{Client, Manner};

const HANDLER: Manner =
    Manner { handles_term: true, would_die_of_term: false, is_runnable: false, waits_for_disk: false };

/// A reclaim with a grace period of 2 s. Rows are pid and parent.
struct Rig {
    world: FakeWorld,
    stopped: Vec<u32>,
    reclaim: Reclaim,
}

impl Rig {
    fn new(reason: Reason) -> Self {
        Self {
            world: FakeWorld::default(),
            stopped: Vec::new(),
            reclaim: Reclaim::new(reason.by("test"), Duration::from_secs(2), Awake::ZERO),
        }
    }

    fn with_handlers(pids: &[u32]) -> Self {
        let mut rig = Self::new(Reason::Release);
        rig.world.manners.extend(pids.iter().map(|pid| (*pid, HANDLER)));
        rig
    }

    fn with_client(name: &str) -> Self {
        let mut rig = Self::new(Reason::SessionEnd);
        rig.world.clients.insert(5, Client::Process(process(90, 1, name)));
        rig
    }

    fn see(&mut self, found: &Snapshot, milliseconds: u64) -> Round {
        let now = at(0).later_by(Duration::from_millis(milliseconds));
        self.reclaim.advance(&self.world, &command_lease("l", 2, 3), found, now)
    }

    /// The signals as words, such as `Terminate 5 6`.
    fn signals(&mut self, rows: &[(u32, u32)], milliseconds: u64) -> String {
        let pids =
            |targets: &[ProcessId]| targets.iter().map(|it| it.pid.to_string()).collect::<Vec<_>>().join(" ");
        let mut found = tree(rows);
        found.members.iter_mut().for_each(|member| member.is_stopped = self.stopped.contains(&member.id.pid));
        let signals = self.see(&found, milliseconds).signals;
        signals
            .iter()
            .map(|(signal, targets)| format!("{signal:?} {}", pids(targets)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The second at which the lone process 5 gets a signal. `each` comes before every look.
    fn first_signal(&mut self, from: u64, each: impl Fn(&mut FakeWorld, u64)) -> (u64, String) {
        let look = |second| {
            each(&mut self.world, second);
            Some((second, self.signals(&[(5, 1)], second * 1000))).filter(|(_, signals)| !signals.is_empty())
        };
        (from..2000).find_map(look).unwrap()
    }
}

fn tree(rows: &[(u32, u32)]) -> Snapshot {
    Snapshot {
        members: rows.iter().map(|row| process(row.0, row.1, "work")).collect(),
        ..Snapshot::default()
    }
}

#[test]
fn asks_once_then_kills_after_the_grace_period_and_fails_after_three_checks() {
    let (mut rig, rows) = (Rig::new(Reason::Release), [(5, 1), (6, 5)]);
    let signals = [0, 1000, 2000, 4000].map(|now| rig.signals(&rows, now));
    assert_eq!(signals, ["Terminate 5 6", "", "Kill 5 6", "Kill 5 6"]);
    let failure = rig.see(&tree(&[(5, 1)]), 5000).outcome.unwrap().failure.unwrap();
    assert_eq!(failure, "1 process (work) outlived 3 attempts to kill");
}

#[test]
fn a_clean_up_child_is_left_to_work_until_it_is_orphaned() {
    let mut rig = Rig::new(Reason::Release);
    rig.signals(&[(5, 1)], 0);
    assert_eq!(rig.signals(&[(5, 1), (7, 5), (8, 7)], 1000), "");
    assert_eq!(rig.signals(&[(7, 1), (8, 7)], 1000), "Terminate 7 8");
}

#[test]
fn a_wrapper_is_asked_once_nothing_is_left_beneath_it() {
    let (mut rig, all) = (Rig::new(Reason::Release), [(4, 1), (5, 4), (6, 5), (7, 6)]);
    rig.world.sandboxed.push(7);
    rig.world
        .manners
        .extend([5, 6].map(|pid| (pid, Manner { would_die_of_term: true, ..Manner::default() })));
    assert_eq!(rig.signals(&all, 0), "Suspend 5 6, Terminate 4 7");
    assert_eq!(rig.signals(&all, 1000), "Suspend 5 6");
    assert_eq!(rig.signals(&all[..3], 1000), "Terminate 5 6");
}

#[test]
fn what_is_beneath_a_runner_stands_still_until_that_has_had_its_turn_and_loses_no_grace() {
    let (mut rig, rows) = (Rig::with_handlers(&[5, 7]), [(5, 1), (6, 5), (7, 6)]);
    assert_eq!([0, 2].map(|now| rig.signals(&rows, now)), ["Suspend 7", ""]);
    rig.stopped.push(7);
    let signals = [10, 309, 310, 2309, 2310].map(|now| rig.signals(&rows, now));
    assert_eq!(signals, ["TerminateLater 7, Terminate 5 6", "", "Resume 7", "", "Kill 5 6 7"]);
}

#[test]
fn one_that_is_pinned_while_it_waits_for_its_runner_is_continued() {
    let mut rig = Rig::with_handlers(&[5, 6]);
    rig.signals(&[(5, 1), (6, 5)], 0);
    assert_eq!(rig.signals(&[(5, 1)], 10), "Terminate 5, Resume 6");
}

#[test]
fn a_handler_is_killed_once_it_stops_writing_or_after_ninety_seconds() {
    let killed_at = |handlers: &[u32], last_write: u64| {
        let mut rig = Rig::with_handlers(handlers);
        rig.signals(&[(5, 1)], 0);
        rig.first_signal(1, |world, second| _ = world.writes.insert(5, second.min(last_write))).0
    };
    assert_eq!(
        [killed_at(&[5], 0), killed_at(&[5], 20), killed_at(&[5], 500), killed_at(&[], 500)],
        [2, 23, 90, 2]
    );
}

#[test]
fn a_look_that_misses_a_handler_does_not_forget_that_it_is_saving() {
    let mut rig = Rig::with_handlers(&[5]);
    for second in 0..5 {
        rig.world.writes.insert(5, second);
        rig.signals(&[(5, 1)], second * 1000);
    }
    rig.see(&tree(&[]), 4100);
    assert_eq!(rig.signals(&[(5, 1)], 4200), "");
}

#[test]
fn a_handler_gets_time_to_finish_after_the_helper_that_saved_for_it() {
    let mut rig = Rig::with_handlers(&[5]);
    rig.signals(&[(5, 1)], 0);
    for second in 1..5 {
        rig.world.writes.insert(6, second);
        rig.signals(&[(5, 1), (6, 5)], second * 1000);
    }
    assert_eq!(rig.first_signal(5, |_, _| {}), (7, "Kill 5".to_owned()));
}

#[test]
fn a_server_lingers_for_a_minute_after_its_last_client_and_then_gets_its_grace() {
    let mut rig = Rig::with_client("psql");
    assert_eq!(rig.signals(&[(5, 1), (6, 1)], 0), "Terminate 6");
    let delay = rig.see(&tree(&[(5, 1)]), 10).delay.unwrap();
    assert_eq!((delay.why.as_str(), delay.reclaimed.len()), ("work (pid 5) serves psql (pid 90)", 1));
    let leaves = |world: &mut FakeWorld, second| world.clients.retain(|_, _| second <= 1000);
    assert_eq!(rig.first_signal(1, leaves), (1062, "Terminate 5".to_owned()));
    assert_eq!(rig.first_signal(1063, leaves), (1064, "Kill 5".to_owned()));
}

#[test]
fn a_look_that_misses_a_server_as_its_parent_dies_does_not_end_its_stay() {
    let mut rig = Rig::with_client("psql");
    assert_eq!(rig.signals(&[(5, 1), (6, 1)], 0), "Terminate 6");
    assert_eq!(rig.see(&tree(&[]), 1).delay, None);
    assert_eq!(rig.signals(&[(5, 1)], 2), "");
}

#[test]
fn a_browser_keeps_a_server_for_ten_minutes_and_a_release_ends_it_at_once() {
    assert_eq!(Rig::with_client("firefox").first_signal(0, |_, _| {}).0, 600);
    let mut rig = Rig::with_client("psql");
    assert_eq!(rig.signals(&[(5, 1)], 0), "");
    rig.reclaim.follow(&Reason::Release.by("test"));
    assert_eq!(rig.signals(&[(5, 1)], 9000), "Terminate 5");
}

#[test]
fn a_client_of_the_same_tree_keeps_a_server_only_for_its_own_clients() {
    let mut rig = Rig::new(Reason::SessionEnd);
    rig.world.clients.extend(
        [(5, 6), (6, 5), (7, 8)]
            .map(|(server, client)| (server, Client::Process(process(client, 1, "work")))),
    );
    rig.world.clients.insert(8, Client::Unknown);
    assert_eq!(rig.signals(&[(5, 1), (6, 1), (7, 1), (8, 1)], 0), "Terminate 5 6");
}

#[test]
fn closes_only_after_two_empty_looks_in_a_row() {
    let mut rig = Rig::new(Reason::Release);
    for found in [tree(&[]), tree(&[(5, 1)]), tree(&[])] {
        assert_eq!(rig.see(&found, 0).outcome, None);
    }
    let outcome = rig.see(&tree(&[]), 0).outcome.unwrap();
    assert_eq!((outcome.failure, outcome.reclaimed.len()), (None, 1));
}

#[test]
fn a_death_between_two_empty_looks_takes_another_look() {
    let (mut rig, ended) =
        (Rig::new(Reason::Release), |pid| Snapshot { ended: vec![pid], ..Snapshot::default() });
    assert_eq!(
        [5, 6, 7, 7].map(|pid| rig.see(&ended(pid), 0).outcome.is_some()),
        [false, false, false, true]
    );
}

#[test]
fn fails_in_the_end_if_every_round_finds_new_processes() {
    let (mut rig, changing) =
        (Rig::new(Reason::Release), |pid| Snapshot { ended: vec![pid], ..tree(&[(pid + 1, 1)]) });
    for pid in 0..MAX_LATE_ROUNDS {
        assert_eq!(rig.see(&changing(10 + pid), 5000).signals, [(Signal::Kill, vec![id(11 + pid)])]);
    }
    assert!(rig.see(&changing(900), 5000).outcome.unwrap().failure.unwrap().contains("fork faster"));
}

#[test]
fn doubt_kills_only_what_is_certain_and_then_fails() {
    let mut found = Snapshot { silent: vec![id(6)], awaited: tree(&[(7, 6)]).members, ..tree(&[(5, 1)]) };
    let mut rig = Rig::new(Reason::Release);
    assert_eq!(rig.see(&found, 0).signals, [(Signal::Terminate, vec![id(5)])]);
    assert_eq!(rig.see(&found, 4000).signals, [(Signal::Kill, vec![id(5)]), (Signal::Wake, vec![id(6)])]);
    found.members.clear();
    assert!(rig.see(&found, 5000).outcome.unwrap().failure.unwrap().contains("keeper 6"));
}
