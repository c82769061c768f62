//! One of several agents that work at once. Each has sessions of its own, and all share the daemon.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

use crate::checks::comes_true;
use crate::harness::{Process, Running, Signal, World};
use crate::model::{Command, Fate, Host, Lease};
use crate::tally::{Fault, Tally};

const MAX_HOSTS: usize = 3;
const MAX_LEASES: usize = 12;
const MAX_DECOYS: usize = 4;
/// About as long as one command takes, so that a kill may fall anywhere in it.
const MAX_DELAY_MICROSECONDS: u64 = 40_000;

pub struct Agent<'a> {
    pub world: &'a World,
    pub tally: &'a Tally,
    rng: Rng,
    pub names: Box<dyn Iterator<Item = String> + Send>,
    pub hosts: Vec<Host>,
    pub leases: Vec<Lease>,
    pub decoys: VecDeque<(Process, Running)>,
}

impl<'a> Agent<'a> {
    pub fn new(world: &'a World, tally: &'a Tally, number: u64, rng: Rng) -> Self {
        let names = Box::new((0..).map(move |count| format!("a{number}n{count}")));
        Self { world, tally, rng, names, hosts: Vec::new(), leases: Vec::new(), decoys: VecDeque::new() }
    }

    /// The choices depend on the seed and on the model, never on what ostler answered.
    pub fn take_a_step(&mut self) {
        let (world, tally, mut rng) = (self.world, self.tally, self.rng.fork());
        let delay = (rng.u8(..100) < 6).then(|| delay(&mut rng));
        std::thread::scope(|scope| {
            if let Some(delay) = delay {
                scope.spawn(move || {
                    std::thread::sleep(delay);
                    for daemon in world.daemons() {
                        daemon.signal(Signal::KILL);
                        tally.note("daemons killed");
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
            6..12 => self.end_a_session(rng),
            12..15 => self.kill_a_starting_front(rng),
            15..45 if living.len() < MAX_LEASES => self.start(rng),
            _ => match rng.choice(living) {
                Some(at) => {
                    let mut lease = self.leases.remove(at);
                    self.change(&mut lease, rng);
                    self.leases.insert(at, lease);
                }
                None => self.start(rng),
            },
        }
    }

    fn open_host(&mut self, rng: &mut Rng) {
        self.tally.note("hosts started");
        let (name, is_under_run) = (self.names.next().unwrap(), rng.bool());
        let run = if is_under_run { format!("ostler run --session {name} --") } else { String::new() };
        let running = self.world.spawn(&format!("exec {run} mark {name} sleep 3600"));
        let holder = self.world.process(&name);
        self.hosts.push(Host { name, generation: 0, holder, running, is_under_run });
    }

    /// A session, and the options that name it.
    fn pick_session(&self, rng: &mut Rng) -> (String, String) {
        let host = rng.choice(&self.hosts).unwrap();
        let session = if rng.bool() { host.name.clone() } else { host.child() };
        let options = host.owner_options(&session);
        (session, options)
    }

    fn start(&mut self, rng: &mut Rng) {
        self.tally.note("starts");
        let (name, (session, owner)) = (self.names.next().unwrap(), self.pick_session(rng));
        let (code, is_captured, is_pinned) = (rng.i32(0..100), rng.bool(), rng.u8(..8) == 0);
        let (pin, manner) = (if is_pinned { "--pin" } else { "" }, if rng.bool() { "stubborn" } else { "" });
        let rest = format!("{owner} {pin} --label {name} -- sh tree {name} {code} {manner}");
        let mut history = vec![format!("started {pin}")];
        let front = if is_captured {
            self.start_captured(&name, &rest);
            None
        } else {
            Some(self.world.spawn(&format!("exec ostler exec {rest}")))
        };
        let [root, child, orphan] =
            ["", ".child", ".orphan"].map(|part| self.world.process(&format!("{name}{part}")));
        history.extend(front.iter().map(|front| format!("in the foreground {}", front.stderr.text().trim())));
        let (id, keeper) = (self.world.read(&format!("{name}.lease")), Some(root.keeper()));
        let members = vec![root.clone(), child, orphan.clone()];
        let (has_finished, has_given_result) = (false, false);
        let command =
            Some(Command { root, orphan, code, is_captured, front, keeper, has_finished, has_given_result });
        self.add_decoy(&session, &id);
        self.leases.push(Lease {
            id,
            name,
            session,
            members,
            command,
            is_pinned,
            history,
            ..Lease::default()
        });
    }

    /// `start` runs nothing if the daemon dies before it answers, and a second tree would be a leak.
    fn start_captured(&self, name: &str, rest: &str) {
        let has_started = |_| {
            let ran = self.world.sh(&format!("exec ostler start --wait 0s {rest}"));
            ran.status.code() == Some(124) || ran.stderr.contains("has the result")
        };
        assert!((0..10).any(has_started), "{name} could not be started");
    }

    /// It looks like a member: as young, of the same name and session, with nearly the same marker.
    fn add_decoy(&mut self, session: &str, lease: &str) {
        let name = self.names.next().unwrap();
        let marker = format!("OSTLER_SESSION={session} OSTLER_LEASE={lease}0 OLD_OSTLER_LEASE={lease}");
        let running = self.world.spawn(&format!("{marker} exec mark {name} sleep 3600"));
        self.decoys.push_back((self.world.process(&name), running));
        self.dismiss_decoys(MAX_DECOYS);
    }

    fn dismiss_decoys(&mut self, kept: usize) {
        for (decoy, running) in self.decoys.drain(..self.decoys.len().saturating_sub(kept)) {
            assert!(decoy.is_alive(), "wrong kill: the decoy {decoy:?}");
            decoy.kill();
            running.finish();
        }
    }

    /// Whatever of it comes to run has to be cancelled, which the count at the end shows.
    fn kill_a_starting_front(&mut self, rng: &mut Rng) {
        self.tally.note("fronts killed while they start");
        let name = self.names.next().unwrap();
        let running = self.world.spawn(&format!("exec ostler exec --label {name} -- sh tree {name} 0"));
        let front = running.process();
        std::thread::sleep(delay(rng));
        front.kill();
        running.finish();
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
                let Host { name, holder, running, is_under_run, .. } = self.hosts.remove(at);
                let kills_front = is_under_run && way == 2;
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
        let ran = self.ostler(&format!("end {session}"));
        if !ran.status.success() && ran.json()["error"]["code"] != "not_found" {
            self.tally.blame(Fault::Refusal, format!("{} for the end of {session}", ran.stdout.trim()));
        }
        self.leases
            .iter_mut()
            .filter(|lease| lease.is_within(session))
            .for_each(|lease| lease.end_session("end"));
        let doomed = self.leases.iter().filter(|lease| lease.is_within(session) && !lease.is_pinned);
        doomed.for_each(|lease| self.check_is_gone(lease));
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
        comes_true(|| {
            self.look_around();
            self.leases.is_empty()
        });
        self.dismiss_decoys(0);
    }
}

pub fn delay(rng: &mut Rng) -> Duration {
    Duration::from_micros(rng.u64(..MAX_DELAY_MICROSECONDS))
}
