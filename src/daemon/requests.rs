//! Reading what peers ask, and passing it to the lifecycle, the guard or the views.

use ostler_core::lifecycle::authority::Deed;
use ostler_core::lifecycle::{self, Caller, Input, Peer};
use ostler_core::model::event::Cause;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::Lease;
use ostler_core::protocol::view::Sessions;
use ostler_core::protocol::{Envelope, MAX_REQUEST_BYTES, RESTART_HINT, Request, Target};
use ostler_core::storage::descriptors::Purpose;
use ostler_core::text::secrets;
use ostler_os::{clock, limits};
use serde::Serialize;
use serde_json::Value;

use super::observer::Observer;
use super::refusals::{self, Order};
use super::replies::Reply;
use super::views::{self, Views};
use super::{Daemon, agents, farewells, targets};
use crate::ipc::channel::Break;
use crate::state::records;

pub fn hear(daemon: &mut Daemon, peer: Peer) {
    let (lines, ending) = daemon.peers.read(peer);
    let mut complaint = lines.iter().find_map(|line| hear_line(daemon, peer, line).err());
    if ending == Some(Break::LineTooLong) {
        complaint = Some(format!("a message is over the limit of {MAX_REQUEST_BYTES} bytes"));
    }
    if let Some(complaint) = &complaint {
        daemon.peers.send(peer, &Envelope::reply(None, Err(Code::BadMessage.because(complaint))));
    }
    if ending.is_some() || complaint.is_some() || daemon.peers.is_unwanted(peer) {
        daemon.peers.remove(peer);
        daemon.guard.forget(peer);
        daemon.step(Input::Disconnected(peer));
    }
}

/// It fails if the peer does not speak JSON-RPC at all.
fn hear_line(daemon: &mut Daemon, peer: Peer, line: &[u8]) -> std::result::Result<(), String> {
    let envelope: Envelope =
        serde_json::from_slice(line).map_err(|error| format!("that is not JSON-RPC: {error}"))?;
    let caller = Caller { peer, request: envelope.id, pid: daemon.peers.pid(peer) };
    let request = envelope.into_call().map_err(|error| {
        Code::BadMessage.because(format!("the daemon does not understand: {error}; {RESTART_HINT}"))
    });
    match request.and_then(|request| handle(daemon, caller, request)) {
        Ok(None) => {}
        Ok(Some(body)) => daemon.replies.add(caller, Reply::Ready(body)),
        Err(failure) => daemon.peers.reply(caller, Err(failure)),
    }
    Ok(())
}

fn value(body: impl Serialize) -> Result<Option<Value>> {
    serde_json::to_value(body).map(Some).doing("write a reply")
}

/// `None` if the reply is the lifecycle's to give.
fn handle(daemon: &mut Daemon, caller: Caller, mut request: Request) -> Result<Option<Value>> {
    let peer = caller.peer;
    let registry = daemon.lifecycle.registry();
    if let Some(order) = Order::of(&request, registry) {
        daemon.peers.note_order(caller, order);
    }
    if let Some(purpose) = Purpose::of(&request, |id| registry.needs_keeper(id)) {
        limits::headroom().check(purpose).inspect_err(|_| daemon.peers.hang_up(peer))?;
    }
    match &mut request {
        Request::SeesMe {} => return value(caller.pid.is_some()),
        Request::List(filter) => {
            let (leases, warning) = daemon.views().list(filter);
            if let Some(warning) = warning {
                daemon.peers.warn(caller, warning);
            }
            return value(leases);
        }
        Request::Overview { model_session } => {
            let stored = daemon.store.read(|ledger| ledger.lately_stopped(clock::now().wall));
            return value(views::overview(daemon.views().trees, model_session.as_deref(), stored));
        }
        Request::Find(search) => {
            let Views { trees, store } = daemon.views();
            return value(targets::find(trees, store, search)?);
        }
        Request::Notices { session } => return value(daemon.views().notices(session.as_deref())),
        Request::Untold { session } => return value(daemon.views().untold(session)),
        Request::Sessions {} => {
            return value(Sessions { sessions: daemon.with_guard(|it, cx| it.sessions(cx)) });
        }
        Request::Status {} => return value(daemon.with_guard(|guard, cx| guard.status(cx, peer))?),
        Request::Gate(call) => {
            let refusal = agents::refuse_broad_kill(daemon.views().trees, caller, call);
            let ruling = refusal.unwrap_or_else(|| daemon.with_guard(|guard, cx| guard.gate(cx, peer, call)));
            refusals::note_ruling(call, &ruling);
            return value(ruling);
        }
        Request::AgentSession { conversation, inherited } => {
            return value(agents::session_of(
                registry,
                caller,
                conversation.as_deref(),
                inherited.as_deref(),
            ));
        }
        Request::ModelBehind { named } => {
            let observer = Observer::new(&daemon.home, &daemon.settings, &mut daemon.store);
            return value(daemon.lifecycle.model_behind(&observer, caller, named.as_deref()));
        }
        Request::Guard(overrides) => {
            let grade = daemon.with_guard(|guard, cx| guard.greet_host(cx, peer, (**overrides).clone()))?;
            return value(serde_json::json!({ "grade": grade }));
        }
        Request::Stats { root_pid } => {
            let host = daemon.lifecycle.hosts().at(peer)?.process;
            return value(daemon.with_guard(|guard, cx| guard.host_stats(cx, peer, host, *root_pid))?);
        }
        // What was refused runs all the same, and has a record.
        Request::End(_) | Request::Release(_) if daemon.peers.has_refused => daemon.step(Input::Tidy),
        Request::Shutdown {} => daemon.is_leaving = true,
        Request::Freeze(wanted) => {
            let (lease, ancestry) = (target(daemon, wanted, Deed::Stop)?, agents::ancestry_of(caller));
            daemon.with_guard(|guard, cx| guard.freeze(cx, &lease, &ancestry, &wanted.by))?;
        }
        Request::Thaw(wanted) => {
            let lease = target(daemon, wanted, Deed::Keep)?;
            daemon.with_guard(|guard, cx| guard.thaw(cx, &lease, &Cause::new("it was thawed", &wanted.by)));
        }
        Request::Report { lease } => {
            if secrets::mask_lease(lease)
                && let Some(keeper) = lease.keeper()
            {
                records::mask(&daemon.home, keeper);
                records::mask_log(&daemon.home, lease);
            }
        }
        _ => {}
    }
    let is_sweep = matches!(request, Request::Sweep { dry_run: false, .. });
    let greeted = if let Request::Host { owner, .. } = &request { Some(owner.session.clone()) } else { None };
    daemon.step(Input::Request(caller, Box::new(request)));
    greeted.iter().for_each(|session| farewells::note_host(daemon, session));
    if is_sweep {
        daemon.prune();
    }
    Ok(None)
}

fn target(daemon: &mut Daemon, wanted: &Target, deed: Deed) -> Result<Lease> {
    let observer = Observer::new(&daemon.home, &daemon.settings, &mut daemon.store);
    lifecycle::target(daemon.lifecycle.registry(), &observer, wanted, deed)
}
