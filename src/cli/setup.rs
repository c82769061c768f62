//! `setup`: installs ostler into a host, or takes it out.

use std::process::ExitCode;

use ostler_core::failure::Result;
use serde_json::json;

use super::arguments::{Host, Setup};
use super::output::Output;
use crate::hosts::dsh::{self, Action, Step};

pub fn setup(options: &Setup, output: Output) -> Result<ExitCode> {
    match options.host {
        Host::Dsh => set_up_dsh(options, output),
    }
}

fn set_up_dsh(&Setup { ref profile, dry_run, remove, .. }: &Setup, output: Output) -> Result<ExitCode> {
    let setup = dsh::Setup::plan(profile, remove)?;
    if !dry_run {
        setup.steps.iter().try_for_each(|step| setup.perform(step))?;
    }
    let change = |Step { profile, action }: &Step| {
        let path = profile.folder.to_string_lossy();
        json!({ "profile": profile.name, "path": path, "action": action })
    };
    let changes: Vec<_> = setup.steps.iter().map(change).collect();
    Ok(output.show(&json!({ "host": "dsh", "dry_run": dry_run, "changes": changes }), || {
        let mut lines: Vec<_> = setup.steps.iter().map(|step| describe(step, dry_run, remove)).collect();
        if !dry_run && setup.steps.iter().any(|step| step.action != Action::None) {
            lines.push("If DSH is running, restart it.".to_owned());
        }
        lines.join("\n")
    }))
}

fn describe(Step { profile, action }: &Step, dry_run: bool, remove: bool) -> String {
    let what = match (action, dry_run) {
        (Action::Install, true) => "Would install the plugin in",
        (Action::Install, false) => "Installed the plugin in",
        (Action::Update, true) => "Would update the plugin in",
        (Action::Update, false) => "Updated the plugin in",
        (Action::Remove, true) => "Would remove the plugin from",
        (Action::Remove, false) => "Removed the plugin from",
        (Action::None, _) if remove => "The plugin is not in",
        (Action::None, _) => "The plugin is up to date in",
    };
    format!("{what} profile {} ({}).", profile.name, profile.folder.display())
}
