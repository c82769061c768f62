//! What an agent does to one lease.

use fastrand::Rng;

use crate::agent::{Agent, delay};
use crate::harness::{Process, Signal, id_of};
use crate::model::{Fate, Lease};
use crate::tally::Fault;

impl Agent<'_> {
    /// Now and then its keeper is killed in the middle.
    pub fn change(&mut self, lease: &mut Lease, rng: &mut Rng) {
        let (strikes, delay) = (rng.u8(..100) < 12, delay(rng));
        let victim = lease.command.as_mut().and_then(|command| command.keeper.take_if(|_| strikes));
        std::thread::scope(|scope| {
            if let Some(keeper) = victim {
                self.tally.note("keepers killed");
                lease.history.push("its keeper killed during".to_owned());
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
        let (name, session) = (self.names.next().unwrap(), outer.session.clone());
        let host = self.hosts.iter().find(|host| outer.is_within(&host.name)).unwrap();
        let owner = host.owner_options(&session);
        let ran = self.ostler(&format!("register {owner} --pid {} --pin --label {name}", orphan.pid));
        // If the daemon died before its reply, the repeated request finds the lease made.
        let listed = self.ostler(&format!("list --session {session}")).json();
        let Some(made) = listed["leases"].as_array().unwrap().iter().find(|lease| lease["label"] == *name)
        else {
            return self.tally.blame(Fault::Refusal, format!("{} {}", ran.stdout.trim(), outer.story()));
        };
        outer.members.retain(|member| *member != orphan);
        let (id, members, history) =
            (id_of(made).to_owned(), vec![orphan], vec![format!("within {}", outer.name)]);
        let (is_pinned, may_be_frozen) = (true, true);
        self.leases.push(Lease {
            id,
            name,
            session,
            members,
            is_pinned,
            may_be_frozen,
            history,
            ..Lease::default()
        });
    }

    fn freeze_or_thaw(&self, lease: &mut Lease) {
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
            self.ostler(&format!("unpin {}", lease.id));
            lease.is_pinned = false;
            return lease.end_session("unpin");
        }
        lease.is_pinned ^= self.order(lease, if lease.is_pinned { "unpin" } else { "pin" });
    }

    pub fn release(&self, lease: &mut Lease) {
        self.tally.note("releases");
        if lease.is_pinned && self.ostler(&format!("release {}", lease.id)).status.success() {
            self.tally.blame(Fault::WrongKill, format!("released without force: {}", lease.story()));
        }
        self.order(lease, if lease.is_pinned { "release --force" } else { "release" });
        lease.doom();
        self.check_is_gone(lease);
    }
}
