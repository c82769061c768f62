//! `man`: the command line's grammar as manual pages.

use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
use ostler_core::model::failure::{Doing, Result};

use super::arguments::Cli;
use super::output::Output;

pub fn pages(folder: &Path, output: Output) -> Result<ExitCode> {
    let written =
        std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.doing(format_args!("write in {}", folder.display()))?;
    let document = serde_json::json!({ "path": folder.to_string_lossy() });
    Ok(output.show(&document, || format!("The manual pages are in {}.", folder.display())))
}
