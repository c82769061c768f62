//! Suspending and resuming a lease's whole tree.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use ostler_core::guard::members::{self, Snapshots};
use ostler_core::model::event::Cause;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::{Lease, short_id};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::time::Awake;
use ostler_os::clock;

use super::Context;
use super::resumer::{self, Resumer};

/// A process may fork before its stop takes effect, so the tree is walked until it stands still.
const MAX_ROUNDS: u32 = 100;
const ROUND_PAUSE: Duration = Duration::from_millis(1);
/// One under a debugger never shows as stopped, and the daemon cannot wait for it.
const STOP_PATIENCE: Duration = Duration::from_millis(200);

pub fn with_nested(cx: &Context, lease: &Lease) -> Snapshots {
    members::with_nested(&cx.trees().machine_with_spare_list(), lease, &cx.trees().tops_of(lease))
}

#[derive(Default)]
pub struct Freezer {
    /// By frozen lease.
    resumers: BTreeMap<String, Resumer>,
}

impl Freezer {
    pub fn holds_any(&self) -> bool {
        !self.resumers.is_empty()
    }

    pub fn follow(&mut self, cx: &mut Context, lease: &Lease) {
        if lease.terms.frozen.is_none() {
            self.resumers.remove(&lease.id);
        } else if lease.terms.stop.is_some() || lease.outcome.is_some() {
            self.thaw(cx, lease, &Cause::unasked("it has to run in order to end"));
        }
    }

    pub fn freeze(&mut self, cx: &mut Context, lease: &Lease, caller: &[Process], by: &str) -> Result<()> {
        let snapshots = with_nested(cx, lease);
        if members::processes(&snapshots).iter().any(|member| caller.iter().any(|it| it.id == member.id)) {
            let id = short_id(&lease.id);
            return Err(
                Code::Refused.because(format!("lease {id} contains the caller, who could not thaw it"))
            );
        }
        cx.registry.freeze(lease, clock::now())?;
        // What was only paced now stays frozen until it is thawed.
        for (paced, _) in snapshots.iter().filter(|(it, _)| it.terms.pacing.is_some()) {
            cx.registry.amend(&paced.id, |terms| terms.pacing = None);
        }
        self.suspend(cx, std::slice::from_ref(lease), &Cause::new("it was frozen", by))
            .inspect_err(|_| self.thaw(cx, lease, &Cause::unasked("not all of it could be frozen")))
    }

    /// Each round goes over all of them, so that none grows on while another is waited for.
    pub fn suspend(&mut self, cx: &mut Context, leases: &[Lease], cause: &Cause) -> Result<()> {
        let (mut signalled, mut waits_until) = (HashSet::new(), Awake::MAX);
        for _ in 0..MAX_ROUNDS {
            let (known, mut is_still) = (signalled.len(), true);
            for lease in leases {
                let running = self.suspend_what_runs(cx, lease, cause)?;
                is_still &= running.is_empty();
                signalled.extend(running);
            }
            if signalled.len() > known {
                waits_until = clock::awake() + STOP_PATIENCE;
            } else if is_still || clock::awake() >= waits_until {
                break;
            }
            std::thread::sleep(ROUND_PAUSE);
        }
        Ok(())
    }

    /// Returns those that were still running. What was stopped before is not ours to resume.
    fn suspend_what_runs(
        &mut self,
        cx: &mut Context,
        outermost: &Lease,
        cause: &Cause,
    ) -> Result<Vec<ProcessId>> {
        let mut all = Vec::new();
        for (lease, snapshot) in with_nested(cx, outermost) {
            let Some(known) = cx.registry.lease(&lease.id).cloned() else { continue };
            if known.terms.frozen.is_none() && cx.registry.freeze(&known, clock::now()).is_err() {
                continue;
            }
            // Its keeper must know before it sees the stop, or it would stop the front too.
            cx.send_terms(&lease.id);
            if !self.resumers.contains_key(&lease.id) {
                self.resumers.insert(
                    lease.id.clone(),
                    Resumer::start(cx.home, (&lease).into()).doing("start a resumer")?,
                );
            }
            let Some(resumer) = self.resumers.get_mut(&lease.id) else { continue };
            let running: Vec<ProcessId> =
                snapshot.workload().filter(|it| !it.is_stopped).map(|it| it.id).collect();
            resumer.suspend(&running, cause).doing("reach the resumer")?;
            all.extend(running);
        }
        Ok(all)
    }

    pub fn thaw(&mut self, cx: &mut Context, lease: &Lease, cause: &Cause) {
        for (lease, _) in with_nested(cx, lease).iter().rev() {
            self.thaw_one(cx, &lease.id, cause);
        }
    }

    /// Leaves the leases within it as they are.
    pub fn thaw_one(&mut self, cx: &mut Context, id: &str, cause: &Cause) {
        if let Some(resumer) = self.resumers.remove(id) {
            resumer.resume(cause);
        }
        cx.registry.thaw(id, clock::now());
    }
}

/// For a new daemon, in case a resumer died together with the old one.
pub fn thaw_everything(cx: &mut Context) {
    let listed = resumer::resume_listed(cx.home);
    let frozen: Vec<Lease> = cx.registry.leases().filter(|it| it.terms.frozen.is_some()).cloned().collect();
    // Without a list, as after a full disk, whatever is stopped in the tree goes on.
    for (lease, snapshot) in cx.trees().snapshots(frozen.iter().filter(|it| !listed.contains(&it.id))) {
        let stopped: Vec<ProcessId> =
            snapshot.workload().filter(|it| it.is_stopped).map(|it| it.id).collect();
        resumer::resume(&stopped, lease.into(), Cause::unasked(resumer::DAEMON_GONE));
    }
    frozen.iter().for_each(|lease| cx.registry.thaw(&lease.id, clock::now()));
}
