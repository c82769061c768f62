//! `leftovers`, which needs no daemon.

mod stop;
mod table;

use std::io::ErrorKind;
use std::process::ExitCode;

use ostler_core::leftovers::{self, Left, Leftover, Survey};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::{Process, ProcessId, Unreadable};
use ostler_core::text;
use ostler_core::tree::scan::Table;
use ostler_os::ports::Ports;
use ostler_os::{origins, process};

use super::output::Output;
use super::{Context, owner};
use crate::machine::tree::Machine;
use crate::state::home::Home;
use crate::state::records;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ostler leftovers
  ostler leftovers --stop 4242 4260")]
pub struct Options {
    /// Stop these, if each is a leftover now. A child is stopped only if it is named too
    #[arg(long, value_name = "PID", num_args = 1.., value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    stop: Vec<u32>,
}

#[derive(serde::Serialize)]
struct Leftovers {
    leftovers: Vec<Leftover>,
}

pub fn run(options: &Options, output: Output) -> Result<ExitCode> {
    let origins = origins::of_system().ok_or_else(|| {
        Code::Refused.because("only Linux shows enough to tell a leftover from what is yours")
    })?;
    let context = Context::load(output)?;
    let (table, caller) = (machine(&context), process::own().doing("read this process")?);
    let unreadable = |why: Unreadable| Code::System.because(why.to_string());
    let is_model = leftovers::is_a_models_command(&table, origins, &caller).map_err(unreadable)?
        || owner::is_surely_a_model(&context.home);
    let survey = leftovers::survey(&table, origins, &holders(&context.home)?, &caller).map_err(unreadable)?;
    let leftovers = describe(&table, &survey, is_model);
    if !options.stop.is_empty() {
        return stop::stop(&context, &survey, leftovers, &options.stop, is_model);
    }
    let found = Leftovers { leftovers };
    Ok(output.show(&found, || table::listing(&found.leftovers, &survey, is_model)))
}

/// For one look.
fn machine(context: &Context) -> impl Table {
    Machine::new(Some(&context.settings.spare), |process: &Process| records::claim(&context.home, process))
}

fn holders(home: &Home) -> Result<Vec<ProcessId>> {
    // Records that are closed to us read as none, and a pin would then pass for a leftover.
    if let Err(error) = std::fs::read_dir(home.records())
        && error.kind() != ErrorKind::NotFound
    {
        return Err(error).doing(format_args!("read {}", home.records().display()));
    }
    Ok(records::all(home).iter().flat_map(|entry| entry.lease.terms.holders()).collect())
}

/// Each was another conversation's, so a model sees only the name of its program.
fn describe(table: &impl Table, survey: &Survey, is_model: bool) -> Vec<Leftover> {
    let mut ports = Ports::default();
    let mut one = |left: &Left, member: &Process| {
        let label = if is_model { None } else { leftovers::label(&process::arguments(member.id)) };
        let mut ports = ports.of(member.id);
        ports.sort_unstable();
        ports.dedup();
        Leftover {
            pid: member.id.pid,
            parent_pid: (member.id != left.members[0].id).then_some(member.parent),
            label: label.unwrap_or_else(|| table.named(member).name),
            host: left.host,
            evidence: left.evidence.clone(),
            directory: process::directory(member.id).map(|path| text::label(&path.to_string_lossy())),
            ports,
            memory_bytes: process::proportional_bytes(member),
        }
    };
    let members = survey.left.iter().flat_map(|left| left.members.iter().map(move |member| (left, member)));
    members.map(|(left, member)| one(left, member)).collect()
}
