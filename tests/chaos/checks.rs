//! Comparing the world with the model.

use std::time::Duration;

use crate::agent::Agent;
use crate::harness::{Process, Ran, Signal, Value, look_for};
use crate::model::{Fate, Lease};
use crate::tally::Fault;

/// Well below the minute after which a daemon would tidy up what it had missed.
const PATIENCE: Duration = Duration::from_secs(10);

/// Unlike the harness's waits it does not panic, so that a run counts every fault.
pub fn comes_true(mut holds: impl FnMut() -> bool) -> bool {
    look_for(|| holds().then_some(())).is_some()
}

impl Agent<'_> {
    /// Runs an ostler command, and again if daemons died under it more often than it allows for.
    pub fn ostler(&self, arguments: &str) -> Ran {
        let run = || self.world.sh(&format!("exec ostler --json {arguments}"));
        let has_answer = |ran: &Ran| ran.json()["error"]["code"] != "daemon_unavailable";
        (0..3).map(|_| run()).find(has_answer).unwrap_or_else(run)
    }

    /// Returns whether it was done.
    pub fn order(&self, lease: &mut Lease, verb: &str) -> bool {
        lease.history.push(verb.to_owned());
        let ran = self.ostler(&format!("{verb} {}", lease.id));
        if !ran.status.success() {
            self.tally.blame(Fault::Refusal, format!("{} {}", ran.stdout.trim(), lease.story()));
        }
        ran.status.success()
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
                Fate::Doomed(since) if lease.survivors().is_empty() || since.elapsed() > PATIENCE => {
                    self.retire(lease);
                    continue;
                }
                Fate::Doomed(_) | Fate::Either => {}
            }
            self.leases.push(lease);
        }
    }

    fn check_lives(&self, lease: &mut Lease) {
        if lease.survivors().len() < lease.members.len() {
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
        if !survivors.is_empty() {
            self.tally.blame(Fault::Leak, format!("{survivors:?} of {}", lease.story()));
            survivors.iter().for_each(|survivor| survivor.signal(Signal::KILL));
            survivors.iter().for_each(|survivor| survivor.wait_until_gone());
        }
    }

    fn retire(&self, mut lease: Lease) {
        self.check_is_gone(&lease);
        self.check_result(&mut lease);
        if let Some(front) = lease.command.and_then(|command| command.front) {
            front.finish();
        }
    }

    /// Only a keeper can see an exit status. Where that was killed first, the result has to say so.
    pub fn check_result(&self, lease: &mut Lease) {
        let story = lease.story();
        let Some(command) = &mut lease.command else { return };
        let result: Value = self.ostler(&format!("wait {} --timeout 5s", lease.id)).json();
        let is_excused = command.keeper.is_none() && !command.has_given_result;
        let has_status = match command.has_finished {
            true => result["exit_code"] == command.code && result["stopped_by"].is_null(),
            false => result["signal"].is_number() && result["stopped_by"].is_string(),
        };
        let has_output = !command.is_captured || result["output"] == format!("output of {}\n", lease.name);
        if is_excused && result["status"] == "lost" {
            self.tally.note("results that a killed keeper took, and that say so");
        } else if result["status"] == "finished" && has_status && has_output {
            command.has_given_result = true;
            self.tally.note("results checked");
        } else {
            self.tally.blame(Fault::LostResult, format!("{result} for {story}"));
        }
    }
}
