//! Letting things in: sessions, commands and registered processes.

use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::{self, Lease, Policy, Resource};
use ostler_core::model::process::{Liveness, Process, ProcessId};
use ostler_core::model::session::{DEFAULT_SESSION, Link, Owner, SESSION_VARIABLE};
use ostler_core::protocol::Registration;
use ostler_core::tree::eligibility::{self, Candidate};
use ostler_os::{clock, process};

use super::Daemon;
use super::peers::Asker;
use super::pending::Answer;
use crate::machine::tree;

const MAX_OPEN_LEASES: usize = 10_000;

impl Daemon {
    pub(super) fn attach(&mut self, asker: Asker, mut lease: Lease, owner: &Owner) -> Result<Answer> {
        if !lease::is_id(&lease.id) || self.lease(&lease.id).is_some() {
            return Err(Code::Refused.because(format!("{} cannot be the id of a new lease", lease.id)));
        }
        self.open_session(asker, owner)?;
        let id = lease.id.clone();
        lease.session.clone_from(&owner.session);
        self.admit(lease)?;
        self.with_guard(|guard, cx| guard.arrive(cx, &id));
        let terms = self.registry.lease(&id).map(|lease| &lease.terms);
        self.peers.note_keeper(asker.peer, &id, terms.map_or(0, |terms| terms.revision));
        // The command need not wait for the ledger, since its keeper writes a record first.
        self.peers.reply(asker, serde_json::to_value(terms).doing("write a reply"));
        Ok(Answer::Given)
    }

    pub(super) fn admit(&mut self, mut lease: Lease) -> Result<()> {
        if self.registry.leases().len() >= MAX_OPEN_LEASES {
            return Err(
                Code::System.because(format!("the daemon is at its limit of {MAX_OPEN_LEASES} open leases"))
            );
        }
        let holder = self.registry.session(&lease.session).and_then(|session| session.holder);
        let host = self.peers.hosts().find(|(_, host)| Some(host.process) == holder);
        lease.terms.keep_closed = host.and_then(|(_, host)| host.keep_closed);
        self.registry.admit(lease);
        Ok(())
    }

    pub(super) fn open_session(&mut self, asker: Asker, owner: &Owner) -> Result<()> {
        let holder = owner.holder.map(|holder| process::localize(holder).unwrap_or(holder));
        let former = self.registry.session(&owner.session).and_then(|session| session.holder);
        if let Some(former) = former.filter(|former| Some(*former) != holder)
            && process::liveness(former) == Liveness::Dead
        {
            self.end_sessions_of(former);
        }
        let is_new = self.registry.session(&owner.session).is_none() && owner.session != DEFAULT_SESSION;
        let parent = match &owner.parent {
            _ if !is_new => None,
            Some(parent) => {
                if self.registry.session(parent).is_none() && *parent != owner.session {
                    self.open_session(
                        asker,
                        &Owner { session: parent.clone(), parent: None, ..owner.clone() },
                    )?;
                }
                Some(parent.clone())
            }
            None => self.enclosing_session(&self.ancestry_of(asker), owner.inherited.as_deref()),
        };
        self.registry.open(&Link { session: owner.session.clone(), holder }, parent.as_deref(), clock::now())
    }

    pub(super) fn ancestry_of(&self, asker: Asker) -> Vec<Process> {
        let caller = self.peers.pid(asker.peer).and_then(process::with_pid);
        caller.map(|caller| process::ancestry(caller.id)).unwrap_or_default()
    }

    /// What starts under a pin or a shared program must not end with the session that those came from.
    fn enclosing_session(&self, ancestry: &[Process], inherited: Option<&str>) -> Option<String> {
        let claims = self.claims();
        let is_spared = |process: &Process| self.settings.spare.matches(process, &process::details(process));
        let container =
            ancestry.iter().enumerate().find_map(|(depth, process)| Some((depth, *claims.get(&process.id)?)));
        if let Some((depth, lease)) = container {
            let mut between = ancestry[..depth].iter().filter(|process| Some(process.id) != lease.root());
            return (!lease.is_protected() && !between.any(is_spared)).then(|| lease.session.clone());
        }
        let inherited = inherited?;
        let carries_it = |process: &&Process| {
            process::variable(process.id, SESSION_VARIABLE).as_deref() == Some(inherited)
        };
        (!ancestry.iter().filter(carries_it).any(is_spared)).then(|| inherited.to_owned())
    }

    pub(super) fn register(&mut self, asker: Asker, wanted: Registration) -> Result<Answer> {
        let process = process::localize(wanted.process).and_then(process::read);
        let process = process
            .ok_or_else(|| Code::NotFound.because(format!("there is no process {}", wanted.process.pid)))?;
        self.open_session(asker, &wanted.owner)?;
        self.check_eligibility(asker, &process, &wanted)?;

        let root = process.id;
        let resource = wanted.port.map_or(Resource::Process { root }, |port| Resource::Port { root, port });
        let label = wanted.label.unwrap_or_else(|| tree::label_of(&process));
        let mut lease = Lease::new(crate::new_id(), wanted.owner.session, &label, resource, clock::now());
        lease.terms.ttl = wanted.ttl;
        if wanted.pin {
            lease.terms.policy = Policy::Pinned;
        }
        let id = lease.id.clone();
        self.admit(lease)?;
        if wanted.pin {
            self.warn_if_pin_is_weak(asker, &id);
        }
        Ok(Answer::OnceConfirmed(id))
    }

    fn check_eligibility(&self, asker: Asker, process: &Process, wanted: &Registration) -> Result<()> {
        let session = wanted.owner.session.as_str();
        let ids =
            |processes: Vec<Process>| processes.into_iter().map(|process| process.id).collect::<Vec<_>>();
        let holders: Vec<ProcessId> =
            self.registry.lineage(session).iter().filter_map(|link| link.holder).collect();
        let mut ancestors = ids(self.ancestry_of(asker));
        ancestors.extend(holders.iter().flat_map(|holder| ids(process::ancestry(*holder))));
        let line = ids(process::ancestry(process.id));
        let claims = self.claims();
        let container = line.iter().find_map(|id| claims.get(id).copied());

        let is_related =
            |other: &str| self.registry.is_within(other, session) || self.registry.is_within(session, other);
        let by_container = container
            .map(|lease| lease.session.as_str())
            .filter(|other| self.registry.session(other).is_some() && !is_related(other));
        let by_holder = self.registry.sessions().filter(|other| !is_related(&other.id)).find(|other| {
            // A holder that the caller runs under says nothing about whose its children are.
            other.holder.filter(|holder| !ancestors.contains(holder)).is_some_and(|holder| {
                (container.is_none() && line.contains(&holder))
                    || ids(process::ancestry(holder)).contains(&process.id)
            })
        });
        let candidate = Candidate {
            process,
            belongs_to_this_user: process::belongs_to_this_user(process.id),
            holders: &holders,
            ancestors: &ancestors,
            container,
            unrelated_session: by_container.or(by_holder.map(|other| other.id.as_str())),
        };
        eligibility::check(&candidate, wanted.force)
    }
}
