//! One of several agents that work at once. Each has sessions of its own, and all share the daemon.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

use crate::checks::comes_true;
use crate::harness::{Process, Running};
use crate::model::{Fate, Host, Lease};
use crate::stage::Stage;
use crate::tally::{Fault, Tally};
use crate::troubles::Excuse;

const MAX_HOSTS: usize = 3;
const MAX_LEASES: usize = 12;
/// About as long as one command takes, so that a kill may fall anywhere in it.
const MAX_DELAY_MICROSECONDS: u64 = 40_000;

pub struct Agent<'a> {
    pub stage: &'a Stage,
    pub tally: &'a Tally,
    /// For a trouble of one of its own leases.
    pub excuse: Excuse,
    pub rng: Rng,
    number: usize,
    names_given: u64,
    pub hosts: Vec<Host>,
    pub leases: Vec<Lease>,
    pub decoys: VecDeque<(Process, Running)>,
}

impl<'a> Agent<'a> {
    pub fn new(stage: &'a Stage, number: usize, rng: Rng) -> Self {
        let (excuse, hosts, leases, decoys) = Default::default();
        Self { stage, tally: &stage.tally, excuse, rng, number, names_given: 0, hosts, leases, decoys }
    }

    pub fn new_name(&mut self) -> String {
        self.names_given += 1;
        format!("a{}n{}", self.number, self.names_given)
    }

    /// The choices depend on the seed and on the model, never on what ostler answered.
    pub fn take_a_step(&mut self) {
        let (stage, mut rng) = (self.stage, self.rng.fork());
        let delay = (rng.u8(..100) < 3).then(|| delay(&mut rng));
        std::thread::scope(|scope| {
            if let Some(delay) = delay {
                scope.spawn(move || {
                    std::thread::sleep(delay);
                    // Its death would cut another trouble short.
                    for daemon in stage.daemons() {
                        stage.excuse.unless_under_way(|| {
                            daemon.kill();
                            stage.tally.note("daemons killed");
                        });
                    }
                });
            }
            self.operate(&mut rng);
        });
        self.look_around();
    }

    fn operate(&mut self, rng: &mut Rng) {
        let living: Vec<usize> =
            (0..self.leases.len()).filter(|at| self.leases[*at].fate == Fate::Lives).collect();
        match rng.u8(..100) {
            _ if self.hosts.is_empty() => self.open_host(rng),
            0..6 if self.hosts.len() < MAX_HOSTS => self.open_host(rng),
            6..11 => self.end_a_session(rng),
            11..13 => self.kill_a_starting_front(rng),
            13..16 => self.check_none_is_closed(),
            16..19 if living.len() < MAX_LEASES => self.fork_quickly(rng),
            19..42 if living.len() < MAX_LEASES => self.start(rng),
            choice => match rng.choice(living) {
                Some(at) => {
                    let mut lease = self.leases.remove(at);
                    if lease.top != 0 && (choice >= 97 || lease.outer.is_some() && rng.bool()) {
                        self.damage_its_record(&mut lease, rng);
                    } else {
                        self.change(&mut lease, rng);
                    }
                    self.leases.insert(at, lease);
                }
                None => self.start(rng),
            },
        }
    }

    fn end_a_session(&mut self, rng: &mut Rng) {
        let at = rng.usize(..self.hosts.len());
        match rng.u8(..4) {
            0 => {
                let child = self.hosts[at].child();
                self.hosts[at].generation += 1;
                self.end(&child);
            }
            1 => self.end_host(at),
            way => {
                let Host { name, holder, running, has_front, .. } = self.hosts.remove(at);
                let kills_front = has_front && way == 2;
                let (victim, event) = if kills_front {
                    (running.process(), "fronts killed")
                } else {
                    (holder, "holders killed")
                };
                self.tally.note(event);
                victim.kill();
                running.finish();
                self.leases.iter_mut().filter(|it| it.is_within(&name)).for_each(|it| it.end_session(event));
            }
        }
    }

    fn end_host(&mut self, at: usize) {
        let host = self.hosts.remove(at);
        self.end(&host.name);
        if host.holder.is_alive() == host.is_under_run {
            let fault = if host.is_under_run { Fault::Leak } else { Fault::WrongKill };
            self.tally.blame(fault, format!("the holder of {}, at its end", host.name));
        }
        host.holder.kill();
        host.running.finish();
    }

    fn end(&mut self, session: &str) {
        self.tally.note("session ends");
        self.insist(&format!("end {session}"), &["not_found"], session);
        self.leases
            .iter_mut()
            .filter(|lease| lease.is_within(session))
            .for_each(|lease| lease.end_session("end"));
        let doomed = self.leases.iter().filter(|lease| lease.is_within(session) && !lease.is_pinned);
        doomed.for_each(|lease| self.check_is_gone(lease));
    }

    /// All of them have been killed.
    pub fn lose_keepers_and_fronts(&mut self) {
        self.hosts.iter_mut().for_each(|host| host.has_front = false);
        for lease in &mut self.leases {
            lease.lose_keeper("every ostler process killed");
            if let Some(front) = lease.command.as_mut().and_then(|command| command.front.take()) {
                front.finish();
                if !lease.is_pinned {
                    lease.fate = Fate::Either;
                }
            }
        }
    }

    pub fn await_the_doomed(&mut self) {
        // Each is retired after a time, gone or not.
        while !comes_true(|| {
            self.look_around();
            !self.leases.iter().any(Lease::is_doomed)
        }) {}
    }

    /// Ends all that it has, by ostler's own means.
    pub fn leave(mut self) {
        while !self.hosts.is_empty() {
            self.end_host(0);
        }
        self.look_around();
        let mut leases = std::mem::take(&mut self.leases);
        leases.iter_mut().filter(|lease| !lease.is_doomed()).for_each(|lease| self.release(lease));
        self.leases = leases;
        self.await_the_doomed();
        self.dismiss_decoys(0);
    }
}

pub fn delay(rng: &mut Rng) -> Duration {
    Duration::from_micros(rng.u64(..MAX_DELAY_MICROSECONDS))
}
