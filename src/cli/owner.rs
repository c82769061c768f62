//! Working out which session a command is for.

use ostler_core::failure::{Code, Result};
use ostler_core::process::Process;
use ostler_core::session::{self, DEFAULT_SESSION, Owner, SESSION_VARIABLE};
use ostler_os::process;

use super::arguments::OwnerOptions;

pub fn inherited() -> Option<String> {
    std::env::var(SESSION_VARIABLE).ok().filter(|session| !session.trim().is_empty())
}

pub fn resolve(options: OwnerOptions) -> Result<Owner> {
    let session = options.session.or_else(inherited).unwrap_or_else(|| DEFAULT_SESSION.to_owned());
    session::check_id(&session)?;
    let holder = options.holder.map(live_process).transpose()?.map(|holder| holder.id);
    if holder.is_some() && session == DEFAULT_SESSION {
        return Err(Code::Refused.because("session default cannot have a holder; name one with --session"));
    }
    Ok(Owner { session, holder, parent: options.parent, inherited: inherited() })
}

pub fn live_process(pid: u32) -> Result<Process> {
    process::with_pid(pid).ok_or_else(|| Code::NotFound.because(format!("there is no process {pid}")))
}
