//! `leftovers`, which needs no daemon.

use std::process::ExitCode;

use ostler_core::model::failure::{Code, Result};

use super::output::Output;

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: &Options, _: Output) -> Result<ExitCode> {
    Err(Code::Usage.because("this build cannot look for leftovers"))
}
