//! `register`: leasing a process, a port or a clean-up command.

use std::ffi::OsString;
use std::process::ExitCode;

use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::ttl_from;
use ostler_core::model::process::ProcessId;
use ostler_core::model::session::Owner;
use ostler_core::protocol::view::Leases;
use ostler_core::protocol::{Filter, Registration, Request};
use ostler_os::{child, ports, process};

use super::arguments::{LeaseOptions, Register};
use super::{Context, launch, leases, owner, tables};
use crate::ipc::client;
use crate::keeper::{self, ToFront, Work};
use crate::machine::project;
use crate::warn;

pub fn register(context: Context, options: Register) -> Result<ExitCode> {
    let Register { owner, pid, port, on_release, lease, force } = options;
    process::own().doing("read this process")?;
    let owner = owner::resolve(owner)?;
    let process = match (pid, port) {
        (Some(pid), _) => owner::live_process(pid)?.id,
        (_, Some(port)) => listener_of(port)?,
        _ => return leave_keeper(&context, owner, lease, on_release.unwrap_or_default()),
    };
    let (ttl, counts_idle_time) =
        (ttl_from(lease.ttl.unwrap_or(context.settings.default_ttl)), lease.ttl.is_none());
    let (label, pin, model_session) = (lease.label, lease.pin, owner::model(&context.home)?);
    let lease = leases::ask_for_change(
        &context,
        &Request::Register(Registration {
            owner,
            process,
            port,
            label,
            ttl,
            counts_idle_time,
            pin,
            force,
            model_session,
            origin: project::origin_of_process(process),
        }),
    )?;
    Ok(leases::print_one(&context, &lease))
}

/// Workers that inherited the socket belong to the process that they inherited it from.
pub fn listener_of(port: u16) -> Result<ProcessId> {
    let all: Vec<ProcessId> = ports::listeners(port).iter().map(|process| process.id).collect();
    let is_top =
        |id: &ProcessId| !process::ancestry(*id).iter().skip(1).any(|ancestor| all.contains(&ancestor.id));
    match all.iter().copied().filter(is_top).collect::<Vec<_>>().as_slice() {
        [] => Err(Code::NotFound.because(format!("no process of this user listens on TCP port {port}"))),
        [only] => Ok(*only),
        several => {
            let pids = several.iter().map(|id| id.pid.to_string()).collect::<Vec<_>>().join(", ");
            Err(Code::Ambiguous
                .because(format!("several processes listen on port {port} ({pids}); choose one with --pid")))
        }
    }
}

fn leave_keeper(
    context: &Context,
    owner: Owner,
    mut terms: LeaseOptions,
    script: OsString,
) -> Result<ExitCode> {
    if script.to_string_lossy().trim().is_empty() {
        return Err(Code::Usage.because("--on-release needs a command"));
    }
    terms.label.get_or_insert_with(|| script.to_string_lossy().into_owned());
    let parameters = launch::parameters(
        context.home.clone(),
        context.settings.clone(),
        owner,
        terms,
        context.settings.default_ttl,
        launch::Patience::new(true),
    );
    let id = parameters.id.clone();
    let (pid, mut keeper) = keeper::start(parameters, Work::CleanUp(script))?;
    loop {
        let line = keeper
            .wait_for_line(None)
            .ok()
            .flatten()
            .ok_or_else(|| Code::System.because("its keeper was killed"))?;
        match serde_json::from_slice(&line).doing("understand the keeper")? {
            ToFront::Warning(warning) => warn(warning),
            ToFront::Refused(failure) => {
                child::collect(pid);
                return Err(failure);
            }
            _ => break,
        }
    }
    let found: Leases = context.ask(&Request::List(Filter { id: Some(id), ..Filter::default() }))?;
    let lease = found.leases.first().ok_or_else(client::vanished)?;
    Ok(context.output.show(lease, || tables::leases(&found.leases, "")))
}
