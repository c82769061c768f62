//! Turning what a person typed into a lease or a session.

use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::model::lease::{self, Lease, short_id, ttl_from};
use ostler_core::model::process::ProcessId;
use ostler_core::model::session::Owner;
use ostler_core::protocol::view::{LeaseView, Leases, Sessions};
use ostler_core::protocol::{Filter, Registration, Request};
use ostler_core::target::{self, Found, Search};
use ostler_os::{ports, process};

use super::{Context, owner};
use crate::machine::{project, tree};

/// What listens on a port now, for a command that changes it.
pub fn present(context: &Context, typed: &str) -> Result<Found> {
    find(context, typed, false)
}

/// A port may also name what listened on it last.
pub fn present_or_past(context: &Context, typed: &str) -> Result<Found> {
    find(context, typed, true)
}

/// For a command that only reads.
pub fn id(context: &Context, typed: &str) -> Result<String> {
    if lease::is_id(typed) { Ok(typed.to_owned()) } else { Ok(present_or_past(context, typed)?.lease.id) }
}

fn find(context: &Context, typed: &str, looks_back: bool) -> Result<Found> {
    let search = Search { typed: typed.to_owned(), looks_back, model_session: owner::model(&context.home)? };
    let found: Result<Found> = context.ask(&Request::Find(search));
    let is_free = found.as_ref().map_or_else(|failure| failure.code == Code::NotFound, |it| it.is_past);
    if is_free && let (Err(failure), Ok(port)) = (&found, typed.parse::<u16>()) {
        return Err(Code::NotFound.because(format!("{failure}; a port is written :{port}")));
    }
    target::port_in(typed).filter(|_| is_free).and_then(held_by_stranger).map_or(found, Err)
}

fn held_by_stranger(port: u16) -> Option<Failure> {
    let listener = ports::listeners(port).into_iter().next()?;
    let place = process::directory(listener.id).map(|it| format!(" in {}", it.display())).unwrap_or_default();
    let name = tree::named(&listener).in_words();
    Some(Code::NotFound.because(format!("port {port} is held by {name}{place}, which has no lease")))
}

/// Gives one server within a larger lease a lease of its own in the same session, so that an order reaches it alone.
pub fn set_apart(context: &Context, around: &Lease, part: Part, pin: bool, force: bool) -> Result<LeaseView> {
    context.ask(&Request::Register(Registration {
        owner: Owner { session: around.session.clone(), holder: None, parent: None, inherited: None },
        process: part.process,
        port: part.port,
        label: None,
        ttl: if around.terms.counts_idle_time {
            around.terms.ttl
        } else {
            ttl_from(context.settings.default_ttl)
        },
        counts_idle_time: true,
        pin,
        force,
        model_session: owner::model(&context.home)?,
        origin: project::origin_of_process(part.process),
    }))
}

#[derive(Clone, Copy)]
pub struct Part {
    pub process: ProcessId,
    port: Option<u16>,
}

impl Part {
    pub fn of(found: &Found, typed: &str) -> Option<Self> {
        found.part.map(|process| Self { process, port: target::port_in(typed) })
    }
}

pub fn only_a_part(typed: &str, lease: &Lease) -> Failure {
    let id = short_id(&lease.id);
    Code::Refused
        .because(format!("{typed} is only a part of lease {id}; name that lease if you mean all of it"))
}

/// The whole name of a session. One that has ever had the typed name is meant, even if it has ended.
pub fn session(context: &Context, typed: String) -> Result<String> {
    let Sessions { sessions } = context.ask(&Request::Sessions {})?;
    let open = || sessions.iter().map(|session| session.id.as_str());
    if open().any(|name| name == typed) || open().all(|name| !name.starts_with(&typed)) {
        return Ok(typed);
    }
    let session = Some(typed.clone());
    let filter = Filter { session, with_closed: true, closed_limit: Some(1), ..Filter::default() };
    if !context.ask::<Leases>(&Request::List(filter))?.leases.is_empty() {
        return Ok(typed);
    }
    Ok(target::session(&typed, open())?.map_or(typed.clone(), str::to_owned))
}
