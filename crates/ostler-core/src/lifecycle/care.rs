//! What the daemon knows of a lease beyond what is stored, and who has to act on it next.
//!
//! It has two parts, since a lease can lose its keeper in the middle of a reclaim. A new daemon starts
//! from the default, and finds out the rest.

use std::time::Duration;

use super::{Peer, idleness};
use crate::activity::watch::Watch;
use crate::model::lease::{Lease, Outcome, Phase, Reason, Resource, State, Stop};
use crate::model::process::ProcessId;
use crate::model::time::{Awake, Moment, earliest};
use crate::tree::reclaim::{ATTEMPTS, LONGEST_HOLD, Reclaim};

/// Past the grace period, a keeper that has not finished by now is stuck.
const STUCK_AFTER: Duration = LONGEST_HOLD.saturating_add(Duration::from_millis(1500));
/// A keeper that has not called by now cannot reach the socket.
const UNREACHABLE_AFTER: Duration = Duration::from_millis(500);
const HOST_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub struct Care {
    pub keeper: Keeper,
    pub reclaimer: Reclaimer,
    /// What the daemon's own reclaim has found. They stay members even after their parents have died.
    pub met: Vec<ProcessId>,
    /// It comes from the ledger, which may have missed a pin, and neither its keeper nor a record has
    /// spoken yet. Until one does, nothing of it is signalled, and its revision and records stay as they are.
    pub is_unverified: bool,
    pub idleness: Option<idleness::Watch>,
    pub watch: Watch,
}

#[derive(Debug, PartialEq)]
pub enum Keeper {
    /// The lease has none, or it is not connected. At `check_at`, its lock will tell whether it lives.
    Unheard {
        check_at: Option<Awake>,
    },
    /// The revisions of its terms that it was sent, and that it has confirmed.
    Connected {
        peer: Peer,
        sent: u64,
        confirmed: u64,
    },
    Dead(Remains),
}

impl Default for Keeper {
    fn default() -> Self {
        Self::Unheard { check_at: None }
    }
}

/// What a dead keeper has left.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Remains {
    pub processes: Vec<ProcessId>,
    /// The revision of the terms in their records, and those that have none yet.
    pub recorded: Option<u64>,
    pub unrecorded: Vec<ProcessId>,
    /// Set while there may be others.
    pub look_again: Option<Awake>,
    /// A death brings no new look before this.
    pub rests_until: Awake,
}

/// Who carries out the order to reclaim.
#[derive(Debug, Default)]
pub enum Reclaimer {
    #[default]
    Nobody,
    /// The daemon steps in if the keeper has not finished by then.
    Keeper {
        until: Awake,
    },
    /// A keeper runs the clean-up command, or has a reason for its delay. Nobody steps in.
    KeeperAlone,
    Daemon(Box<Reclaim>),
    Host {
        attempts: u32,
        until: Awake,
        complaint: Option<String>,
    },
}

/// A change in who reclaims a lease.
#[derive(Debug)]
pub enum Decision {
    Wait,
    Assign(Reclaimer),
    Conclude(Outcome),
}

impl Care {
    pub fn remains(&self) -> Option<&Remains> {
        if let Keeper::Dead(remains) = &self.keeper { Some(remains) } else { None }
    }

    pub fn follow(&mut self, order: &Stop) {
        if let Reclaimer::Daemon(reclaim) = &mut self.reclaimer {
            reclaim.follow(order);
        }
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.keeper, Keeper::Connected { .. })
    }

    /// Its keeper, unless that is known to be dead.
    pub fn live_keeper(&self, lease: &Lease) -> Option<ProcessId> {
        lease.keeper().filter(|_| self.remains().is_none())
    }

    /// Whether no live keeper goes by terms older than these.
    pub fn has_confirmed(&self, lease: &Lease, revision: u64) -> bool {
        match self.keeper {
            Keeper::Connected { confirmed, .. } => confirmed >= revision,
            Keeper::Unheard { .. } => lease.keeper().is_none(),
            Keeper::Dead(_) => true,
        }
    }

    /// Where a walk of the lease's tree starts.
    pub fn tops(&self, lease: &Lease) -> Vec<ProcessId> {
        match self.remains() {
            _ if lease.state() == State::Closed => Vec::new(),
            Some(remains) => [remains.processes.as_slice(), &self.met].concat(),
            None => lease.anchor().into_iter().chain(self.met.iter().copied()).collect(),
        }
    }

    /// The processes that have a record of the lease.
    pub fn recorded_tops(&self, lease: &Lease) -> Vec<ProcessId> {
        let remains = self.remains().into_iter().flat_map(|remains| &remains.processes);
        lease.anchor().into_iter().chain(remains.copied()).collect()
    }

    /// The processes whose deaths the daemon has to hear of.
    pub fn watched(&self, lease: &Lease) -> Vec<ProcessId> {
        // The end of a keeper's connection tells of its death, and a reclaim looks for itself.
        let is_reclaiming =
            matches!(self.reclaimer, Reclaimer::Daemon(_)) && self.live_keeper(lease).is_none();
        if lease.state() == State::Closed || self.is_connected() || is_reclaiming {
            return Vec::new();
        }
        match lease.resource {
            Resource::Hosted => lease.terms.hosted.iter().map(|hosted| hosted.host).collect(),
            Resource::Command(_) | Resource::Custom { .. } => match self.remains() {
                Some(remains) => remains.processes.clone(),
                None => lease.keeper().into_iter().collect(),
            },
            Resource::Process { root } | Resource::Port { root, .. } if self.met.is_empty() => vec![root],
            Resource::Process { .. } | Resource::Port { .. } => self.met.clone(),
        }
    }

    pub fn due(&self) -> Option<Awake> {
        let of_reclaim = match &self.reclaimer {
            Reclaimer::Nobody | Reclaimer::KeeperAlone => None,
            Reclaimer::Keeper { until } | Reclaimer::Host { until, .. } => Some(*until),
            Reclaimer::Daemon(reclaim) => Some(reclaim.next_look()),
        };
        let of_keeper = match &self.keeper {
            Keeper::Unheard { check_at } => *check_at,
            Keeper::Connected { .. } => None,
            Keeper::Dead(remains) => remains.look_again,
        };
        earliest([of_reclaim, of_keeper, self.idleness.map(|watch| watch.next_look)])
    }
}

/// Who is to reclaim a lease now.
pub fn next(lease: &Lease, care: &Care, grace: Duration, now: Moment) -> Decision {
    let Phase::Stopping(stop) = lease.phase() else {
        let is_idle = matches!(care.reclaimer, Reclaimer::Nobody);
        return if is_idle { Decision::Wait } else { Decision::Assign(Reclaimer::Nobody) };
    };
    match &lease.resource {
        Resource::Command(_) | Resource::Process { .. } | Resource::Port { .. } => {
            for_processes(lease, care, stop, grace, now.awake)
        }
        Resource::Custom { .. } => for_clean_up(lease, care, stop, now),
        Resource::Hosted => for_host(&care.reclaimer, stop, now),
    }
}

fn for_processes(lease: &Lease, care: &Care, stop: &Stop, grace: Duration, now: Awake) -> Decision {
    let until = match (&care.reclaimer, care.live_keeper(lease)) {
        (Reclaimer::Daemon(_), _) => return Decision::Wait,
        (_, None) => None,
        (Reclaimer::KeeperAlone, _) if lease.delay().is_some() => return Decision::Wait,
        _ if lease.delay().is_some() => return Decision::Assign(Reclaimer::KeeperAlone),
        (Reclaimer::Keeper { until }, _) if now < *until => return Decision::Wait,
        // A keeper that lets a filter finish has not begun its reclaim, and is not stuck.
        (Reclaimer::Keeper { .. }, _) => {
            lease.command().and_then(|it| it.filters_until).map(|it| it + grace).filter(|it| now < *it)
        }
        _ if care.is_connected() => Some(now + grace + STUCK_AFTER),
        _ => Some(now + UNREACHABLE_AFTER),
    };
    Decision::Assign(match until {
        Some(until) => Reclaimer::Keeper { until },
        None => Reclaimer::Daemon(Box::new(Reclaim::new(stop.clone(), grace, now))),
    })
}

fn for_clean_up(lease: &Lease, care: &Care, stop: &Stop, now: Moment) -> Decision {
    if care.live_keeper(lease).is_some() {
        let was_told = matches!(care.reclaimer, Reclaimer::KeeperAlone);
        return if was_told { Decision::Wait } else { Decision::Assign(Reclaimer::KeeperAlone) };
    }
    let why = match (lease.keeper(), stop.reason) {
        (_, Reason::Cancelled) | (None, Reason::Release) => {
            return Decision::Conclude(Outcome::closed(stop.clone(), now));
        }
        (Some(_), _) => {
            "its keeper is gone, so the clean-up command did not run; clean up, then release it with force"
        }
        (None, _) => "it has no clean-up command; clean up, then release it",
    };
    Decision::Conclude(Outcome::failed(stop.clone(), why, now))
}

fn for_host(reclaimer: &Reclaimer, stop: &Stop, now: Moment) -> Decision {
    let attempts = match reclaimer {
        Reclaimer::Host { until, .. } if now.awake < *until => return Decision::Wait,
        Reclaimer::Host { attempts: ATTEMPTS.., complaint, .. } => {
            let last = complaint.as_deref().unwrap_or("no answer");
            let failure = format!("its host did not close it in {ATTEMPTS} attempts: {last}");
            return Decision::Conclude(Outcome::failed(stop.clone(), failure, now));
        }
        Reclaimer::Host { attempts, .. } => attempts + 1,
        _ => 1,
    };
    Decision::Assign(Reclaimer::Host { attempts, until: now.awake + HOST_PATIENCE, complaint: None })
}
