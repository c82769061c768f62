//! Suspending and resuming a lease's whole tree.

use std::time::Duration;

use ostler_core::guard::census::{self, Snapshots};
use ostler_core::model::event::Cause;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::{Lease, short_id};
use ostler_core::model::process::ProcessId;
use ostler_os::clock;

use super::Daemon;
use super::peers::Asker;
use super::pending::Answer;
use super::warden::{self, Warden};

/// A process may fork before its stop takes effect, so the tree is walked until it stands still.
const MAX_ROUNDS: u32 = 100;
const ROUND_PAUSE: Duration = Duration::from_millis(1);

impl Daemon {
    pub(super) fn with_nested(&self, lease: &Lease) -> Snapshots {
        census::with_nested(&self.machine_with_spare_list(), lease, &self.tops_of(lease))
    }

    pub(super) fn freeze(&mut self, asker: Asker, lease: &Lease, by: &str) -> Result<Answer> {
        let (caller, snapshots) = (self.ancestry_of(asker), self.with_nested(lease));
        if census::processes(&snapshots).iter().any(|member| caller.iter().any(|it| it.id == member.id)) {
            let id = short_id(&lease.id);
            return Err(
                Code::Refused.because(format!("lease {id} contains the caller, who could not thaw it"))
            );
        }
        self.registry.freeze(lease, clock::now())?;
        // What was only paced now stays frozen until it is thawed.
        for (paced, _) in snapshots.iter().filter(|(it, _)| it.terms.pacing.is_some()) {
            self.registry.amend(&paced.id, |terms| terms.pacing = None);
        }
        self.suspend(std::slice::from_ref(lease), &Cause::new("it was frozen", by))
            .inspect_err(|_| self.thaw(lease, &Cause::unasked("not all of it could be frozen")))?;
        Ok(Answer::OnceConfirmed(lease.id.clone()))
    }

    pub(super) fn bring_to_a_stand(&mut self, leases: &[Lease]) -> Result<()> {
        self.suspend(leases, &Cause::new("it has to wait for memory", "pacing"))
    }

    /// Each round goes over all of them, so that none grows on while another is waited for.
    fn suspend(&mut self, leases: &[Lease], cause: &Cause) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            if leases.iter().map(|lease| self.suspend_what_runs(lease, cause)).sum::<Result<usize>>()? == 0 {
                break;
            }
            std::thread::sleep(ROUND_PAUSE);
        }
        Ok(())
    }

    /// Returns how many were still running. What was stopped before is not ours to resume.
    fn suspend_what_runs(&mut self, outermost: &Lease, cause: &Cause) -> Result<usize> {
        let mut count = 0;
        for (lease, snapshot) in self.with_nested(outermost) {
            let Some(known) = self.registry.lease(&lease.id).cloned() else { continue };
            if known.terms.frozen.is_none() && self.registry.freeze(&known, clock::now()).is_err() {
                continue;
            }
            // Its keeper must know before it sees the stop, or it would stop the front too.
            self.registry.lease(&lease.id).into_iter().for_each(|lease| self.peers.send_terms(lease));
            if !self.wardens.contains_key(&lease.id) {
                self.wardens
                    .insert(lease.id.clone(), Warden::start((&lease).into()).doing("start a warden")?);
            }
            let Some(warden) = self.wardens.get_mut(&lease.id) else { continue };
            let running: Vec<ProcessId> =
                snapshot.workload().filter(|it| !it.is_stopped).map(|it| it.id).collect();
            warden.suspend(&running, cause).doing("reach the warden")?;
            count += running.len();
        }
        Ok(count)
    }

    pub(super) fn thaw(&mut self, lease: &Lease, cause: &Cause) {
        for (lease, _) in self.with_nested(lease).iter().rev() {
            if let Some(warden) = self.wardens.remove(&lease.id) {
                warden.resume(cause);
            }
            self.registry.thaw(&lease.id, clock::now());
        }
    }

    /// For a new daemon, in case a warden died together with the old one.
    pub(super) fn thaw_everything(&mut self) {
        let frozen: Vec<Lease> =
            self.registry.leases().filter(|it| it.terms.frozen.is_some()).cloned().collect();
        for (lease, snapshot) in self.snapshots(&frozen) {
            let stopped: Vec<ProcessId> =
                snapshot.workload().filter(|it| it.is_stopped).map(|it| it.id).collect();
            warden::resume(&stopped, lease.into(), Cause::unasked("the daemon that had frozen it has gone"));
        }
        frozen.iter().for_each(|lease| self.registry.thaw(&lease.id, clock::now()));
    }
}
