//! One line for the foot of a host's screen.

use ostler_core::hosts::claude;
use ostler_core::model::failure::Result;
use ostler_core::protocol::view::{Leases, Status};
use ostler_core::protocol::{Filter, Request};

use super::caller::Caller;
use crate::cli::output;

pub fn print(caller: &Caller) -> Result<()> {
    let mut daemon = caller.connect()?;
    let Leases { leases } =
        daemon.ask(&Request::List(Filter { session: Some(caller.session.clone()), ..Filter::default() }))?;
    let Status { pressure, .. } = daemon.ask(&Request::Status {})?;
    output::print(
        format!("{}\n", claude::status_line(&leases, pressure.grade, pressure.available_bytes)).as_bytes(),
    );
    Ok(())
}
