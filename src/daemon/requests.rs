//! Reading what peers ask, and the requests that change one lease or end a session.

use ostler_core::model::event::Cause;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::{Lease, Reason, State, Stop};
use ostler_core::protocol::view::Sessions;
use ostler_core::protocol::{Ending, Envelope, MAX_REQUEST_BYTES, RESTART_HINT, Request, Target};
use ostler_core::storage::descriptors::Purpose;
use ostler_core::text::secrets;
use ostler_os::{clock, limits, process};
use serde::Serialize;

use super::Daemon;
use super::peers::{Asker, PeerKey};
use super::pending::{Answer, Pending};
use crate::ipc::channel::Break;
use crate::state::records;

pub fn value(body: impl Serialize) -> Result<Answer> {
    serde_json::to_value(body).map(Answer::Ready).doing("write a reply")
}

impl Daemon {
    pub(super) fn hear_peers(&mut self) {
        for peer in self.peers.ready() {
            let (lines, ending) = self.peers.read(peer);
            let mut complaint = lines.iter().find_map(|line| self.hear_line(peer, line).err());
            if ending == Some(Break::LineTooLong) {
                complaint = Some(format!("a message is over the limit of {MAX_REQUEST_BYTES} bytes"));
            }
            if let Some(complaint) = &complaint {
                self.peers.send(peer, &Envelope::reply(None, Err(Code::BadMessage.because(complaint))));
            }
            if ending.is_some() || complaint.is_some() || self.peers.is_unwanted(peer) {
                self.pending.retain(|pending| pending.asker.peer != peer);
                self.guard.forget(peer);
                if let Some(lease) = self.peers.remove(peer) {
                    self.miss_keeper(&lease);
                }
            }
        }
    }

    /// It fails if the peer does not speak JSON-RPC at all.
    fn hear_line(&mut self, peer: PeerKey, line: &[u8]) -> std::result::Result<(), String> {
        let envelope: Envelope =
            serde_json::from_slice(line).map_err(|error| format!("that is not JSON-RPC: {error}"))?;
        let asker = Asker { peer, request: envelope.id };
        let mut model = None;
        let answer = envelope
            .into_call()
            .map_err(|error| {
                Code::BadMessage.because(format!("the daemon does not understand: {error}; {RESTART_HINT}"))
            })
            .and_then(|request: Request| {
                let needs_keeper = |id: &str| {
                    self.peers.has_keeper(id) || self.registry.lease(id).is_some_and(Lease::is_stopping)
                };
                if let Some(purpose) = Purpose::of(&request, needs_keeper) {
                    limits::headroom().check(purpose).inspect_err(|_| self.peers.hang_up(peer))?;
                }
                // What was refused runs all the same, and has a record.
                if self.peers.has_refused && matches!(request, Request::End(_)) {
                    self.adopt_records();
                }
                model = request.asker().map(str::to_owned);
                self.handle(asker, request)
            });
        match answer {
            Ok(Answer::Given) => {}
            Ok(answer) => self.pending.push(Pending::new(asker, model, answer)),
            Err(failure) => self.peers.reply(asker, Err(failure)),
        }
        Ok(())
    }

    fn handle(&mut self, asker: Asker, request: Request) -> Result<Answer> {
        match request {
            Request::Attach { lease, owner } => self.attach(asker, *lease, &owner),
            Request::Report { lease } => Ok(self.hear_report(asker, *lease)),
            Request::Register(registration) => self.register(asker, registration),
            Request::List(filter) => value(self.list(asker, &filter)?),
            Request::Pin(target) => {
                let lease = self.target(&target)?;
                self.registry.pin(&lease)?;
                self.warn_if_pin_is_weak(asker, &lease.id);
                Ok(Answer::OnceConfirmed(lease.id))
            }
            Request::Unpin(target) => {
                let lease = self.target(&target)?;
                self.registry.unpin(&lease, &target.by, clock::now())?;
                Ok(Answer::OnceConfirmed(lease.id))
            }
            Request::Renew { id, ttl } => {
                let lease = self.find(&id)?;
                self.registry.renew(&lease, ostler_core::model::lease::ttl_from(ttl), clock::now())?;
                Ok(Answer::OnceConfirmed(lease.id))
            }
            Request::Release(target) => {
                let lease = self.target(&target)?;
                self.registry.release(&lease, target.force, &target.by)?;
                Ok(Answer::OnceReleased(lease.id))
            }
            Request::Freeze(target) => {
                let lease = self.target(&target)?;
                let caller = self.ancestry_of(asker);
                self.with_guard(|guard, cx| guard.freeze(cx, &lease, &caller, &target.by))?;
                Ok(Answer::OnceConfirmed(lease.id))
            }
            Request::Thaw(target) => {
                let lease = self.target(&target)?;
                self.with_guard(|guard, cx| guard.thaw(cx, &lease, &Cause::new("it was thawed", &target.by)));
                Ok(Answer::OnceConfirmed(lease.id))
            }
            Request::Sessions {} => {
                value(Sessions { sessions: self.with_guard(|guard, cx| guard.sessions(cx)) })
            }
            Request::End(ending) => self.end(&ending),
            Request::Sweep { dry_run, session, asker, by } => {
                self.sweep(dry_run, session.as_deref(), asker.as_deref(), by)
            }
            Request::Wait { id, until } => self.wait_for(id, until),
            Request::Notices { session } => value(self.notices(session.as_deref())),
            Request::Acknowledge { ids } => self.acknowledge(&ids),
            Request::Status {} => value(self.with_guard(|guard, cx| guard.status(cx, asker.peer))?),
            Request::Gate(call) => value(
                self.refuse_broad_kill(asker, &call)
                    .unwrap_or_else(|| self.with_guard(|guard, cx| guard.gate(cx, asker.peer, &call))),
            ),
            Request::AgentSession { conversation, inherited } => {
                value(self.agent_session(asker, conversation.as_deref(), inherited.as_deref()))
            }
            Request::Ping {} => value(true),
            Request::SeesMe {} => value(self.peers.pid(asker.peer).is_some()),
            Request::Shutdown {} => {
                self.is_leaving = true;
                value(true)
            }
            Request::Host { owner, keep_closed } => self.greet_host(asker, &owner, keep_closed),
            Request::Open { session, parent } => self.open_for_host(asker, session, parent),
            Request::Offer(offer) => Ok(Answer::OnceAttached(self.peers.host(asker.peer)?, offer)),
            Request::Guard(overrides) => {
                let grade = self.with_guard(|guard, cx| guard.greet_host(cx, asker.peer, *overrides))?;
                value(serde_json::json!({ "grade": grade }))
            }
            Request::Stats { root_pid } => {
                value(self.with_guard(|guard, cx| guard.host_stats(cx, asker.peer, root_pid))?)
            }
            Request::Gone { kind, reference, by } => self.hear_gone(asker, &kind, reference.as_deref(), by),
            Request::Reclaimed { id, error } => self.hear_reclaimed(&id, error),
        }
    }

    fn target(&mut self, target: &Target) -> Result<Lease> {
        let lease = self.find(&target.id)?;
        self.registry.check_may_act(target.asker.as_deref(), &lease.session)?;
        Ok(lease)
    }

    fn hear_report(&mut self, asker: Asker, mut lease: Lease) -> Answer {
        self.with_guard(|guard, cx| guard.hear_rescue(cx));
        if secrets::mask_lease(&mut lease)
            && let Some(keeper) = lease.keeper()
        {
            records::mask(&self.home, keeper);
            records::mask_log(&self.home, &lease);
        }
        if lease.terms.stop.is_some() {
            // The keeper may have seen a holder die before we did, and the lease must count as its.
            self.hear_deaths();
        }
        self.is_watchlist_stale |= !self.peers.has_keeper(&lease.id);
        self.peers.note_keeper(asker.peer, &lease.id, lease.terms.revision);
        let id = lease.id.clone();
        self.absorb(lease);
        if let Some(lease) = self.registry.lease(&id) {
            self.peers.send_terms(lease);
        }
        Answer::Given
    }

    fn end(&mut self, ending: &Ending) -> Result<Answer> {
        let session = &ending.session;
        let stop = Reason::SessionEnd.by(&ending.by);
        if let Some(holder) = ending.holder {
            return Ok(self.end_held(session, holder, &stop));
        }
        let parent = self.registry.session(session).and_then(|session| session.parent.clone());
        if let Some(parent) = parent.filter(|_| ending.hands_over) {
            for id in self.listening_leases(session) {
                self.registry.hand_over(&id, &parent);
            }
        }
        let was_open = self.registry.session(session).is_some();
        let doomed = self.end_session(session, &stop);
        let was_ever_open = was_open
            || self.recently_ended.iter().any(|ended| ended.sessions.contains(session))
            || self.registry.leases().any(|lease| lease.session == *session)
            || !self.store.read(|ledger| ledger.closed(Some(session), 1)).is_empty();
        if !was_ever_open {
            return Err(Code::NotFound
                .because(format!("there is no session {session}; `ostler sessions` lists them")));
        }
        Ok(Answer::OnceConcluded { doomed, with_sessions: Vec::new() })
    }

    fn sweep(
        &mut self,
        dry_run: bool,
        session: Option<&str>,
        asker: Option<&str>,
        by: Option<String>,
    ) -> Result<Answer> {
        session.map(|session| self.registry.check_may_act(asker, session)).transpose()?;
        self.adopt_records();
        let due = self.expired(clock::now());
        let is_named = |lease: &Lease| Some(lease.session.as_str()) == session && !lease.is_protected();
        let chosen = |lease: &&Lease| lease.is_stopping() || due.contains(&lease.id) || is_named(lease);
        let active = self.registry.leases().filter(|lease| lease.state() == State::Active);
        let doomed: Vec<String> = active.filter(chosen).map(|lease| lease.id.clone()).collect();
        if dry_run {
            return value(self.views_of(asker, &doomed));
        }
        let release = Reason::Release.by(by.unwrap_or_else(|| "a sweep".to_owned()));
        for id in &doomed {
            self.registry.order_stop(id, if due.contains(id) { Stop::expired() } else { release.clone() });
        }
        self.tidy();
        Ok(Answer::OnceConcluded { doomed, with_sessions: Vec::new() })
    }

    pub(super) fn warn_if_pin_is_weak(&mut self, asker: Asker, id: &str) {
        let Some(lease) = self.registry.lease(id) else { return };
        let Some(root) = lease.root().and_then(process::localize) else { return };
        let ancestors: Vec<_> =
            process::ancestry(root).into_iter().skip(1).map(|process| process.id).collect();
        let claims = self.claims();
        let is_loose = !ancestors.iter().any(|ancestor| claims.contains_key(ancestor));
        let warning = if process::is_in_inner_namespace(root) {
            "it runs in a sandbox's pid namespace, and ends with that sandbox whatever the pin"
        } else if is_loose && lease.terms.holders().any(|holder| ancestors.contains(&holder)) {
            "the session's holder started it, and may end it on exit whatever the pin"
        } else if !is_loose && lease.keeper().is_none() && records::write(&self.home, root, lease).is_err() {
            "its record cannot be written, so the pin may not hold against the command that it runs in"
        } else {
            return;
        };
        self.peers.warn(asker, warning.to_owned());
    }
}
