//! What an agent does to one lease.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use fastrand::Rng;

use crate::agent::{Agent, delay};
use crate::harness::{Process, Signal, id_of};
use crate::model::{Fate, Lease};
use crate::tally::Fault;

impl Agent<'_> {
    /// Now and then its keeper is killed in the middle.
    pub fn change(&mut self, lease: &mut Lease, rng: &mut Rng) {
        let has_keeper = lease.command.as_ref().is_some_and(|command| command.keeper.is_some());
        let (choice, delay) = (rng.u8(..100), delay(rng));
        if has_keeper && choice >= 97 {
            return self.release_without_descriptors(lease, rng);
        }
        let victim =
            if has_keeper && choice < 10 { lease.lose_keeper("its keeper killed during") } else { None };
        std::thread::scope(|scope| {
            if let Some(keeper) = victim {
                self.tally.note("keepers killed");
                scope.spawn(move || {
                    std::thread::sleep(delay);
                    keeper.kill();
                });
            }
            let has_front = lease.command.as_ref().is_some_and(|it| it.front.is_some());
            let can_finish =
                lease.command.as_ref().is_some_and(|it| !it.has_finished) && !lease.may_be_frozen;
            let is_plain = !lease.is_pinned && !lease.may_be_frozen;
            let has_orphan = lease.command.as_ref().is_some_and(|it| lease.members.contains(&it.orphan));
            match rng.u8(..100) {
                _ if lease.command.is_none() => self.release(lease),
                0..10 if has_front => self.kill_front(lease),
                10..28 if can_finish => self.finish(lease),
                28..36 if is_plain && has_orphan => self.pin_orphan(lease),
                0..58 => self.freeze_or_thaw(lease),
                58..82 => self.pin_or_unpin(lease),
                _ => self.release(lease),
            }
        });
    }

    /// The daemon may take such a keeper for stuck, and do its work.
    fn release_without_descriptors(&self, lease: &mut Lease, rng: &mut Rng) {
        self.tally.note("keepers out of descriptors");
        let keeper = lease.lose_keeper("its keeper out of descriptors").unwrap();
        let (length, (began, has_begun)) =
            (Duration::from_millis(rng.u64(50..600)), std::sync::mpsc::channel());
        let starve = || {
            self.stage.without_descriptors(&keeper, || {
                began.send(()).unwrap();
                std::thread::sleep(length);
            });
        };
        std::thread::scope(|scope| {
            scope.spawn(|| self.excuse.during(starve));
            has_begun.recv().unwrap();
            self.release(lease);
        });
    }

    /// Then the tree around it is ended, or else it is pinned or unpinned. It is released at once,
    /// since with its keeper, the daemon and the ledger lost too, nothing could know of it.
    pub fn damage_its_record(&mut self, lease: &mut Lease, rng: &mut Rng) {
        let (way, part) = (rng.choice(["unreadable", "cut", "deleted"]).unwrap(), format!("-{}-", lease.top));
        lease.history.push(format!("its record {way}"));
        lease.has_damaged_record = true;
        let records = fs::read_dir(self.stage.state("records")).unwrap().flatten();
        for path in records.filter(|it| it.file_name().to_string_lossy().contains(&part)).map(|it| it.path())
        {
            let damaged = match way {
                "unreadable" => fs::set_permissions(path, Permissions::from_mode(0o0)),
                "cut" => File::options().write(true).open(path).and_then(|file| file.set_len(40)),
                _ => fs::remove_file(path),
            };
            damaged.iter().for_each(|()| self.tally.note("records damaged"));
        }
        let place = self.leases.iter().position(|it| Some(&it.id) == lease.outer.as_ref() && !it.is_doomed());
        let outer = place.map(|place| self.leases.remove(place));
        if let Some(outer) = &outer {
            // It may fail, as long as the pin is in doubt.
            self.ask_once(&format!("release --force {}", outer.id));
        } else if lease.command.is_some() {
            self.excuse.during(|| self.pin_or_unpin(lease));
        }
        if lease.fate == Fate::Lives {
            self.check_lives(lease);
        }
        self.excuse.during(|| self.release(lease));
        if let (Some(place), Some(mut outer)) = (place, outer) {
            self.order(&mut outer, "release --force");
            outer.doom();
            self.check_is_gone(&outer);
            self.leases.insert(place, outer);
        }
    }

    fn kill_front(&self, lease: &mut Lease) {
        self.tally.note("fronts killed");
        lease.history.push("its front killed".to_owned());
        let command = lease.command.as_mut().unwrap();
        let front = command.front.take().unwrap();
        front.process().kill();
        match (lease.is_pinned, &command.keeper) {
            (true, _) => {}
            (false, Some(_)) => lease.doom(),
            (false, None) => lease.fate = Fate::Either,
        }
        front.finish();
    }

    /// Its first process exits, and the rest stay as leftovers.
    fn finish(&self, lease: &mut Lease) {
        self.tally.note("commands that finish");
        lease.history.push("finished".to_owned());
        let command = lease.command.as_mut().unwrap();
        command.root.signal(Signal::USR1);
        command.root.wait_until_gone();
        command.has_finished = true;
        lease.members.retain(|member| *member != command.root);
        let code = command.front.take().map(|front| front.finish().status.code());
        if code
            .is_some_and(|code| code != Some(command.code) && (command.keeper.is_some() || code != Some(125)))
        {
            self.tally.blame(Fault::LostResult, format!("its front gave {code:?}: {}", lease.story()));
        }
        self.check_result(lease);
    }

    /// The pin has to hold against whatever then happens to the tree around it.
    fn pin_orphan(&mut self, outer: &mut Lease) {
        let orphan = outer.command.as_ref().unwrap().orphan.clone();
        self.tally.note("pins within a tree");
        outer.history.push("its orphan pinned".to_owned());
        let (name, session) = (self.new_name(), outer.session.clone());
        let host = self.hosts.iter().find(|host| outer.is_within(&host.name)).unwrap();
        let owner = host.owner_options(&session);
        let register = format!("register {owner} --pid {} --pin --label {name}", orphan.pid);
        let mut made = self.ask(&register, &["refused"]);
        if made["id"].is_null() {
            // If the daemon died before its reply, the repeated request finds the lease made.
            let listed = self.ask(&format!("list --session {session}"), &[]);
            match listed["leases"].as_array().into_iter().flatten().find(|lease| lease["label"] == *name) {
                Some(listed) => made = listed.clone(),
                None => return self.tally.blame(Fault::Refusal, format!("{made} {}", outer.story())),
            }
        }
        outer.members.retain(|member| *member != orphan);
        let (id, top, members) = (id_of(&made).to_owned(), orphan.pid, vec![orphan]);
        let lease = Lease { id, name, session, members, top, has_lost_its_keeper: true, ..Lease::default() };
        self.leases.push(lease.pinned_within(outer));
    }

    pub fn freeze_or_thaw(&self, lease: &mut Lease) {
        let (verb, event) = if lease.may_be_frozen { ("thaw", "thaws") } else { ("freeze", "freezes") };
        self.tally.note(event);
        lease.may_be_frozen ^= self.order(lease, verb);
        // The death of a daemon may have thawed it already.
        if lease.may_be_frozen && lease.members.iter().all(Process::is_stopped) {
            self.tally.note("trees seen frozen");
        }
    }

    fn pin_or_unpin(&self, lease: &mut Lease) {
        self.tally.note(if lease.is_pinned { "unpins" } else { "pins" });
        if lease.is_pinned && lease.has_session_ended {
            // It ends the lease, so a request that is repeated for a new daemon is refused.
            self.ask(&format!("unpin {}", lease.id), &["refused"]);
            lease.is_pinned = false;
            return lease.end_session("unpin");
        }
        lease.is_pinned ^= self.order(lease, if lease.is_pinned { "unpin" } else { "pin" });
    }

    pub fn release(&self, lease: &mut Lease) {
        self.tally.note("releases");
        if lease.is_pinned && self.ask_once(&format!("release {}", lease.id))["error"].is_null() {
            self.tally.blame(Fault::WrongKill, format!("released without force: {}", lease.story()));
        }
        self.order(lease, if lease.is_pinned { "release --force" } else { "release" });
        lease.doom();
        self.check_is_gone(lease);
    }
}
