//! Comparing the world with the model.

use std::time::{Duration, Instant};

use crate::agent::Agent;
use crate::harness::{Process, Signal, Value, id_of, look_for};
use crate::journal::Death;
use crate::model::{Fate, Lease};
use crate::tally::Fault;

/// Well below the minute after which a daemon would tidy up what it had missed.
const PATIENCE: Duration = Duration::from_secs(10);

/// Unlike the harness's waits it does not panic, so that a run counts every fault.
pub fn comes_true(mut holds: impl FnMut() -> bool) -> bool {
    look_for(|| holds().then_some(())).is_some()
}

/// `end` tells of a lease that it failed to reclaim in its list.
fn is_good(answer: &Value, expected_errors: &[&str]) -> bool {
    let has_failed = answer["leases"].as_array().into_iter().flatten().any(|it| it["state"] == "failed");
    answer["error"]["code"].as_str().map_or(!has_failed, |code| expected_errors.contains(&code))
}

impl Agent<'_> {
    pub fn ask_once(&self, arguments: &str) -> Value {
        self.stage.spawn(&format!("ostler --json {arguments}")).finish().json()
    }

    /// Asks until the answer is good, or is one of these errors, or has no excuse.
    pub fn ask(&self, arguments: &str, expected: &[&str]) -> Value {
        let (began, mut answer) = (Instant::now(), Value::Null);
        comes_true(|| {
            answer = self.ask_once(arguments);
            let is_excused = [&self.excuse, &self.stage.excuse].iter().any(|it| it.covers_an_order_of(began));
            // Daemons may die under it more often than it allows for.
            !(is_excused || answer["error"]["code"] == "daemon_unavailable") || is_good(&answer, expected)
        });
        answer
    }

    /// The same, and a bad answer is a fault.
    pub fn insist(&self, arguments: &str, expected: &[&str], story: &str) -> Option<Value> {
        let answer = self.ask(arguments, expected);
        if !is_good(&answer, expected) {
            self.tally.blame(Fault::Refusal, format!("{answer} to `{arguments}`: {story}"));
        }
        is_good(&answer, expected).then_some(answer)
    }

    /// Returns whether it was done.
    pub fn order(&self, lease: &mut Lease, verb: &str) -> bool {
        lease.history.push(verb.to_owned());
        self.insist(&format!("{verb} {}", lease.id), &[], &lease.story()).is_some()
    }

    pub fn check_none_is_closed(&self) {
        self.tally.note("lists compared with what lives");
        let Some(host) = self.hosts.first() else { return };
        for session in [host.name.clone(), host.child()] {
            let mut leases = self.leases.iter().filter(|lease| lease.session == session).peekable();
            if leases.peek().is_none() {
                continue;
            }
            let list = self.ask_once(&format!("list --all --session {session}"));
            let Some(views) = list["leases"].as_array() else { return };
            for lease in leases {
                let view = views.iter().find(|view| id_of(view) == lease.id);
                if let Some(view) = view.filter(|view| view["state"] == "closed" && !lease.is_gone()) {
                    self.tally.blame(Fault::ClosedAlive, format!("{view} for {}", lease.story()));
                }
            }
        }
    }

    pub fn look_around(&mut self) {
        let bystanders =
            self.decoys.iter().map(|(decoy, _)| decoy).chain(self.hosts.iter().map(|it| &it.holder));
        for bystander in bystanders {
            assert!(
                bystander.is_alive() && !bystander.is_stopped(),
                "wrong kill: the bystander {bystander:?}"
            );
        }
        for mut lease in std::mem::take(&mut self.leases) {
            match lease.fate {
                Fate::Lives => self.check_lives(&mut lease),
                Fate::Doomed(since) if lease.is_gone() || since.elapsed() > PATIENCE => {
                    self.retire(lease);
                    continue;
                }
                Fate::Doomed(_) | Fate::Either => {}
            }
            self.leases.push(lease);
        }
    }

    pub fn check_lives(&self, lease: &mut Lease) {
        // One that is gone has no name, and one that outlives TERM takes another.
        if lease.members.iter().any(|member| member.name() != "tree") {
            self.tally.blame(Fault::WrongKill, lease.story());
            lease.fate = Fate::Either;
        } else if !lease.may_be_frozen && !comes_true(|| !lease.members.iter().any(Process::is_stopped)) {
            self.tally.blame(Fault::LeftFrozen, lease.story());
            lease.may_be_frozen = true;
        }
    }

    /// For the moment at which `release` or `end` has returned.
    pub fn check_is_gone(&self, lease: &Lease) {
        let survivors = lease.survivors();
        if !lease.is_gone() {
            self.tally.blame(Fault::Leak, format!("{survivors:?} of {}", lease.story()));
            survivors.iter().for_each(|survivor| survivor.signal(Signal::KILL));
            survivors.iter().for_each(|survivor| survivor.wait_until_gone());
        }
    }

    fn retire(&self, mut lease: Lease) {
        self.check_is_gone(&lease);
        self.check_result(&mut lease);
        let may_have_lost_its_sender = lease.has_lost_its_keeper;
        let death = |member: &Process| Death {
            pid: member.pid,
            lease: lease.id.clone(),
            may_have_lost_its_sender,
            story: lease.story(),
        };
        self.stage
            .deaths
            .lock()
            .unwrap()
            .extend(lease.members.iter().filter(|_| !lease.was_in_doubt).map(death));
        if let Some(lock) = &lease.lock {
            std::fs::remove_file(lock).unwrap();
        }
        let story = lease.story();
        if let Some(mut front) = lease.command.and_then(|command| command.front) {
            if !comes_true(|| front.has_exited()) {
                let state = front.process().status("State");
                self.tally.blame(Fault::Leak, format!("the front, in state {state}, of {story}"));
                front.process().kill();
            }
            front.finish();
        }
    }

    /// Only a keeper can see an exit status. Where that or its record was harmed first, the result has to say so.
    pub fn check_result(&self, lease: &mut Lease) {
        let story = lease.story();
        let Some(command) = &mut lease.command else { return };
        let result: Value = self.ask(&format!("wait {} --timeout 5s", lease.id), &[]);
        let is_excused = (command.keeper.is_none() || lease.has_damaged_record) && !command.has_given_result;
        let has_status = match command.has_finished {
            true => result["exit_code"] == command.code && result["stopped_by"].is_null(),
            false => result["signal"].is_number() && result["stopped_by"].is_string(),
        };
        let has_output = !command.is_captured || result["output"] == format!("output of {}\n", lease.name);
        if is_excused && result["status"] == "lost" {
            self.tally.note("results that went with a keeper or a record, and say so");
        } else if lease.was_in_doubt && result["error"]["code"] == "not_found" {
            self.tally.note("leases that had closed before a ledger was damaged");
        } else if result["status"] == "finished" && has_status && has_output {
            command.has_given_result = true;
            self.tally.note("results checked");
        } else {
            self.tally.blame(Fault::LostResult, format!("{result} for {story}"));
        }
    }
}
