//! What befalls all agents at once.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Mutex;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::agent::Agent;
use crate::harness::{Process, Signal};
use crate::stage::Stage;

/// Longer than a command waits for the daemon before it starts without one.
const LONG_STOP: Duration = Duration::from_millis(1200);
/// How long ostler may take to get over a trouble.
const RECOVERY: Duration = Duration::from_secs(1);

/// During a trouble, ostler may fail an order. It may never do a wrong thing, and has to recover.
#[derive(Default)]
pub struct Excuse(Mutex<(bool, Option<Instant>)>);

impl Excuse {
    pub fn during<T>(&self, act: impl FnOnce() -> T) -> T {
        self.0.lock().unwrap().0 = true;
        let result = act();
        *self.0.lock().unwrap() = (false, Some(Instant::now()));
        result
    }

    /// No trouble begins meanwhile.
    pub fn unless_under_way(&self, act: impl FnOnce()) {
        let state = self.0.lock().unwrap();
        if !state.0 {
            act();
        }
    }

    pub fn covers_an_order_of(&self, time: Instant) -> bool {
        let (is_under_way, ended) = *self.0.lock().unwrap();
        is_under_way || ended.is_some_and(|ended| time < ended + RECOVERY)
    }
}

#[derive(Clone, Copy)]
pub enum Trouble {
    StoppedDaemon,
    DeletedSocket,
    DamagedLedger,
    DaemonWithoutDescriptors,
    EverythingKilled,
}

impl Trouble {
    pub const ALL: [Self; 5] = [
        Self::StoppedDaemon,
        Self::DeletedSocket,
        Self::DamagedLedger,
        Self::EverythingKilled,
        Self::DaemonWithoutDescriptors,
    ];

    /// Has each agent do its work. Those troubles that the agents' models have to know of come before that.
    pub fn befall(
        self,
        stage: &Stage,
        agents: &mut [Agent],
        rng: &mut Rng,
        work: impl Fn(&mut Agent) + Sync,
    ) {
        match self {
            Self::DamagedLedger => damage_the_ledger(stage, rng),
            Self::EverythingKilled => kill_everything(stage, agents),
            Self::StoppedDaemon | Self::DeletedSocket | Self::DaemonWithoutDescriptors => {}
        }
        scope(|scope| {
            for agent in agents {
                scope.spawn(|| work(agent));
            }
            sleep(Duration::from_millis(rng.u64(100..300)));
            match self {
                Self::StoppedDaemon => stage.excuse.during(|| {
                    stage.tally.note("daemons stopped and continued");
                    let daemon = stage.world.daemon();
                    daemon.signal(Signal::STOP);
                    sleep(LONG_STOP);
                    daemon.signal(Signal::CONT);
                }),
                Self::DeletedSocket => stage.excuse.during(|| {
                    stage.tally.note("sockets deleted");
                    stage.world.daemon();
                    let _ = fs::remove_file(stage.state("socket"));
                    sleep(Duration::from_millis(300));
                }),
                Self::DaemonWithoutDescriptors => stage.excuse.during(|| {
                    stage.tally.note("daemons out of descriptors");
                    let length = Duration::from_millis(rng.u64(200..800));
                    stage.without_descriptors(&stage.world.daemon(), || sleep(length));
                }),
                Self::DamagedLedger | Self::EverythingKilled => {}
            }
        });
    }
}

/// The open leases have to come back from their records.
fn damage_the_ledger(stage: &Stage, rng: &mut Rng) {
    stage.tally.note("ledgers damaged");
    stage.daemons().iter().for_each(Process::kill);
    let open = |name| File::options().write(true).open(stage.state(name));
    let cut = |file: File| file.set_len(file.metadata()?.len() / 2 + 1);
    let _ = match rng.u8(..4) {
        0 => open("ledger.db").and_then(|mut file| file.write_all(&[b'x'; 9000])),
        1 => open("ledger.db").and_then(cut),
        2 => open("ledger.db-wal").and_then(cut),
        _ => fs::remove_file(stage.state("ledger.db")),
    };
    // Or else an agent could delete the only record of a lease before any daemon has read it.
    stage.world.daemon();
}

/// With a lease frozen, which the next daemon has to resume.
fn kill_everything(stage: &Stage, agents: &mut [Agent]) {
    stage.tally.note("times that every ostler process was killed");
    agents[0].start_a_frozen_lease();
    let ours = || {
        let all = stage.world.processes().into_iter();
        all.filter(|process| process.name().starts_with("ostler")).collect::<Vec<_>>()
    };
    // None may see another die. They are looked for again, since one may just have started another.
    while let running @ [_, ..] = &ours().into_iter().filter(|it| !it.is_stopped()).collect::<Vec<_>>()[..] {
        running.iter().for_each(|process| process.signal(Signal::STOP));
    }
    let mut victims = ours();
    // The kernel continues a stopped group that its parent's death leaves an orphan, so children go first.
    victims.sort_by_cached_key(|it| usize::MAX - std::iter::successors(it.parent(), Process::parent).count());
    victims.iter().for_each(Process::kill);
    agents.iter_mut().for_each(Agent::lose_keepers_and_fronts);
    stage.world.daemon();
    stage.check_nothing_is_stopped("every ostler process was killed");
}
