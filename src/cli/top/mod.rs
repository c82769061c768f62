use std::process::ExitCode;

use ostler_core::failure::Result;

use super::Context;

pub fn watch(_: &Context) -> Result<ExitCode> {
    todo!()
}
