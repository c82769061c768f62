//! Giving [what a host's MCP servers have detached](ostler_core::hosts::helpers) a lease that ends with the host.

use ostler_core::hosts::helpers;
use ostler_core::model::failure::Result;
use ostler_core::model::process::Process;
use ostler_core::model::session::Owner;
use ostler_core::protocol::{Registration, Request};
use serde::de::IgnoredAny;

use super::caller::is_launched;
use crate::ipc::client::Connection;
use crate::machine::project;
use crate::machine::tree::Machine;
use crate::state::home::Home;
use crate::state::records;

/// `owner` is a session that `host` holds for as long as it runs.
pub fn lease(home: &Home, daemon: &mut Connection, host: &Process, owner: &Owner) -> Result<()> {
    // A launcher owns all of it already.
    if owner.inherited.is_some() && is_launched(host) {
        return Ok(());
    }
    let spare = home.settings().0.spare;
    let machine = Machine::new(Some(&spare), |_: &Process| Ok(None));
    for helper in helpers::detached(&machine, host) {
        if records::claim(home, &helper) == Ok(None) {
            let registration = Registration {
                owner: owner.clone(),
                process: helper.id,
                port: None,
                label: None,
                ttl: None,
                counts_idle_time: false,
                pin: false,
                force: false,
                model_session: None,
                origin: project::origin_of_process(helper.id),
            };
            daemon.ask::<IgnoredAny>(&Request::Register(registration))?;
        }
    }
    Ok(())
}
