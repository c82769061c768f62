//! The commands that list and end leases, and what every change to one has in common.

use std::path::Path;
use std::process::ExitCode;

use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::{State, short_id};
use ostler_core::protocol::view::{LeaseView, Leases};
use ostler_core::protocol::{Ending, Filter, Request};

use super::{Context, FAILURE, owner, tables, targets};
use crate::machine::project;

/// Who gave an order, as a closed lease will tell it.
pub fn by(command: &str) -> String {
    let from = owner::inherited().map(|session| format!(" in session {session}")).unwrap_or_default();
    format!("`ostler {command}`{from}")
}

/// A worktree that was deleted is still named by its path, since its servers may run on.
pub fn project_of(directory: &Path) -> Result<String> {
    Ok(match dunce::canonicalize(directory) {
        Ok(directory) => project::origin(&directory).project,
        Err(_) => {
            let (above, name) = (directory.parent().filter(|it| *it != ""), directory.file_name());
            let above = dunce::canonicalize(above.unwrap_or(Path::new(".")));
            let above = above.doing(format_args!("find {}", directory.display()))?;
            above.join(name.unwrap_or_default()).to_string_lossy().into_owned()
        }
    })
}

pub fn end(context: &Context, session: String) -> Result<ExitCode> {
    let (session, model_session) = (targets::session(context, session)?, owner::model(&context.home)?);
    reclaim(context, &Request::End(Ending { session, by: by("end"), model_session, ..Ending::default() }))
}

pub fn list(context: &Context, filter: Filter) -> Result<ExitCode> {
    let found: Leases = context.ask(&Request::List(filter))?;
    Ok(context.output.show(&found, || tables::leases(&found.leases, "No leases.")))
}

pub fn ask_for_change(context: &Context, request: &Request) -> Result<LeaseView> {
    let lease: LeaseView = context.ask(request)?;
    let Some(failure) = &lease.failure else { return Ok(lease) };
    Err(Code::ReclaimFailed.because(format!("cannot reclaim lease {}: {failure}", short_id(&lease.id))))
}

pub fn print_one(context: &Context, lease: &LeaseView) -> ExitCode {
    context.output.show(lease, || tables::leases(std::slice::from_ref(lease), ""))
}

pub fn reclaim(context: &Context, request: &Request) -> Result<ExitCode> {
    let found: Leases = context.ask(request)?;
    context.output.show(&found, || tables::leases(&found.leases, "Nothing to reclaim."));
    let has_failed = found.leases.iter().any(|lease| lease.state == State::Failed);
    Ok(if has_failed { FAILURE.into() } else { ExitCode::SUCCESS })
}
