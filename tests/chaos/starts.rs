//! How an agent starts things.

use fastrand::Rng;

use crate::agent::{Agent, delay};
use crate::checks::comes_true;
use crate::harness::Running;
use crate::model::{Command, Host, Lease};

const MAX_DECOYS: usize = 4;

impl Agent<'_> {
    pub fn open_host(&mut self, rng: &mut Rng) {
        self.tally.note("hosts started");
        let (name, is_under_run) = (self.new_name(), rng.bool());
        let run = if is_under_run { format!("ostler run --session {name} --") } else { String::new() };
        let running = self.stage.spawn(&format!("{run} tree {name} idle"));
        let holder = self.stage.process(&name);
        let has_front = is_under_run;
        self.hosts.push(Host { name, generation: 0, holder, running, is_under_run, has_front });
    }

    /// A session, and the options that name it.
    fn pick_session(&self, rng: &mut Rng) -> (String, String) {
        let host = rng.choice(&self.hosts).unwrap();
        let session = if rng.bool() { host.name.clone() } else { host.child() };
        let options = host.owner_options(&session);
        (session, options)
    }

    pub fn start(&mut self, rng: &mut Rng) {
        self.tally.note("starts");
        let (name, (session, owner)) = (self.new_name(), self.pick_session(rng));
        let (code, is_captured, is_pinned) = (rng.i32(0..100), rng.bool(), rng.u8(..8) == 0);
        let pin = if is_pinned { "--pin" } else { "" };
        let manner = rng.choice(["plain", "plain", "stubborn", "stubborn", "dodging"]).unwrap();
        let inner = (rng.u8(..12) == 0).then(|| self.new_name());
        let beside = inner.iter().map(|it| format!("ostler exec {owner} --pin -- tree {it} stubborn 0"));
        let rest = format!("{owner} {pin} --label {name} -- tree {name} {manner} {code} ")
            + &beside.collect::<String>();
        let front = if is_captured {
            self.start_captured(&name, &rest);
            None
        } else {
            Some(self.stage.spawn(&format!("ostler exec {rest}")))
        };
        let mut lease = self.find_tree(name, &session);
        lease.history.push(format!("started {manner} {pin}"));
        lease.history.extend(front.iter().map(|it| format!("in the foreground {}", it.stderr.text().trim())));
        let [root, orphan] = [0, 2].map(|place| lease.members[place].clone());
        let (keeper, has_finished, has_given_result) = (Some(root.keeper()), false, false);
        lease.command =
            Some(Command { root, orphan, code, is_captured, front, keeper, has_finished, has_given_result });
        lease.lock = (manner == "dodging").then(|| self.stage.world.path(&format!("{}.lock", lease.name)));
        if let Some(inner) = inner {
            self.tally.note("pinned commands within a tree");
            let mut inner = self.find_tree(inner, &session);
            if rng.u8(..4) == 0 {
                self.wait_until_listed(&inner);
                self.tally.note("keepers killed");
                inner.lose_keeper("its keeper killed");
                inner.members[0].keeper().kill();
            }
            self.leases.push(inner.pinned_within(&lease));
        }
        self.add_decoy(&session, &lease.id);
        self.leases.push(Lease { is_pinned, ..lease });
    }

    /// One that started while no daemon could be had is known only to its keeper and its record, and may lose both.
    fn wait_until_listed(&self, lease: &Lease) {
        let list = format!("list --session {}", lease.session);
        let is_listed = || self.ask_once(&list).to_string().contains(&lease.id);
        assert!(comes_true(is_listed), "never listed: {}", lease.story());
    }

    fn find_tree(&self, name: String, session: &str) -> Lease {
        let members = ["", ".child", ".orphan"].map(|part| self.stage.process(&format!("{name}{part}")));
        let (id, top) = (self.stage.lease_id(&name), members[0].keeper().pid);
        Lease { id, name, session: session.to_owned(), members: members.into(), top, ..Lease::default() }
    }

    /// `start` runs nothing if the daemon fails it, and a second tree would be a leak.
    fn start_captured(&self, name: &str, rest: &str) {
        let has_started = || {
            let ran = self.stage.spawn(&format!("ostler start --wait 0s {rest}")).finish();
            ran.status.code() == Some(124) || ran.stderr.contains("has the result")
        };
        assert!(comes_true(has_started), "{name} could not be started");
    }

    /// All that is left of the command is a process that five quick forks part from its first one.
    pub fn fork_quickly(&mut self, rng: &mut Rng) {
        self.tally.note("quick forks");
        let (name, (session, owner)) = (self.new_name(), self.pick_session(rng));
        let said =
            self.stage.spawn(&format!("ostler exec {owner} -- tree {name} hop")).finish().exits(0).stderr;
        let (members, id) = (vec![self.stage.process(&name)], self.stage.lease_id(&name));
        let history = vec![format!("forked quickly {}", said.trim())];
        self.leases.push(Lease { id, name, session, members, history, ..Lease::default() });
    }

    pub fn start_a_frozen_lease(&mut self) {
        let mut rng = self.rng.fork();
        if self.hosts.is_empty() {
            self.open_host(&mut rng);
        }
        self.start(&mut rng);
        let mut lease = self.leases.pop().unwrap();
        self.freeze_or_thaw(&mut lease);
        assert!(
            comes_true(|| lease.members.iter().all(|it| it.is_stopped())),
            "not frozen: {}",
            lease.story()
        );
        self.leases.push(lease);
    }

    /// It looks like a member: as young, of the same name and session, with nearly the same marker.
    fn add_decoy(&mut self, session: &str, lease: &str) {
        let name = self.new_name();
        let mut command = self.stage.world.program(&format!("tree {name} idle"));
        command.env("OSTLER_SESSION", session).env("OSTLER_LEASE", format!("{lease}0"));
        let running = Running::start(command.env("OLD_OSTLER_LEASE", lease));
        self.decoys.push_back((self.stage.process(&name), running));
        self.dismiss_decoys(MAX_DECOYS);
    }

    pub fn dismiss_decoys(&mut self, kept: usize) {
        for (decoy, running) in self.decoys.drain(..self.decoys.len().saturating_sub(kept)) {
            assert!(decoy.is_alive(), "wrong kill: the decoy {decoy:?}");
            decoy.kill();
            running.finish();
        }
    }

    /// Whatever of it comes to run has to be cancelled, which the count at the end shows.
    pub fn kill_a_starting_front(&mut self, rng: &mut Rng) {
        self.tally.note("fronts killed while they start");
        let name = self.new_name();
        let running = self.stage.spawn(&format!("ostler exec --label {name} -- tree {name} plain 0"));
        let front = running.process();
        std::thread::sleep(delay(rng));
        front.kill();
        running.finish();
    }
}
