//! The commands that list, change and end leases.

use std::process::ExitCode;

use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{State, short_id};
use ostler_core::protocol::view::{LeaseView, Leases};
use ostler_core::protocol::{Filter, Request, Target};

use super::{Context, FAILURE, owner, tables};

/// Who gave an order, as a closed lease will tell it.
pub fn by(command: &str) -> String {
    let from = owner::inherited().map(|session| format!(" in session {session}")).unwrap_or_default();
    format!("`ostler {command}`{from}")
}

pub fn target(id: String, command: &str, force: bool) -> Target {
    Target { id, force, by: by(command), model_session: None }
}

pub fn list(context: &Context, filter: Filter) -> Result<ExitCode> {
    let found: Leases = context.ask(&Request::List(filter))?;
    Ok(context.output.show(&found, || tables::leases(&found.leases, "No leases.")))
}

pub fn change(context: &Context, request: &Request) -> Result<ExitCode> {
    let lease: LeaseView = context.ask(request)?;
    if let Some(failure) = &lease.failure {
        return Err(
            Code::ReclaimFailed.because(format!("cannot reclaim lease {}: {failure}", short_id(&lease.id)))
        );
    }
    Ok(context.output.show(&lease, || tables::leases(std::slice::from_ref(&lease), "")))
}

pub fn reclaim(context: &Context, request: &Request) -> Result<ExitCode> {
    let found: Leases = context.ask(request)?;
    context.output.show(&found, || tables::leases(&found.leases, "Nothing to reclaim."));
    let has_failed = found.leases.iter().any(|lease| lease.state == State::Failed);
    Ok(if has_failed { FAILURE.into() } else { ExitCode::SUCCESS })
}
