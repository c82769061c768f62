use std::process::ExitCode;

use ostler_core::failure::Result;

use super::Context;

#[derive(clap::Args)]
pub struct Options {}

pub fn serve(_: Context, _: Options) -> Result<ExitCode> {
    todo!()
}
