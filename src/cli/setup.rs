//! `setup`: installs ostler into a host, or takes it out.

use std::process::ExitCode;

use ostler_core::hosts::promises::Reach;
use ostler_core::hosts::{self, profile::Profile};
use ostler_core::model::failure::{Code, Result};
use ostler_core::text;
use serde_json::{Value, json};

use super::FAILURE;
use super::arguments::{Host, Setup};
use super::output::Output;
use crate::setup::agents::{self, Goal, Plan};
use crate::setup::change::{self, Change};
use crate::setup::dsh::{self, Action, Step};

/// What was done to one host.
struct Report {
    document: Value,
    lines: Vec<String>,
}

pub fn setup(options: &Setup, output: Output) -> Result<ExitCode> {
    let _turn = (!options.dry_run).then(change::take_turn);
    let Report { document, lines } = match options.host {
        None => return set_up_all(options, output),
        Some(host) if options.status_line && !matches!(host, Host::Agent(it) if it.has_status_line) => {
            return Err(Code::Usage.because("only Claude Code has a status line that ostler can fill"));
        }
        Some(Host::Agent(_)) if !options.profile.is_empty() => {
            return Err(Code::Usage.because("only DSH has profiles"));
        }
        Some(Host::Agent(agent)) => set_up_agent(agent, options)?,
        Some(Host::Dsh) => set_up_dsh(options)?,
    };
    Ok(output.show(&document, || printable(&lines, "")))
}

/// One that fails does not keep the others from being set up.
fn set_up_all(options: &Setup, output: Output) -> Result<ExitCode> {
    let dsh =
        dsh::Dsh::on_path().is_ok().then(|| (hosts::dsh::NAME, "DeepSeek Harness", set_up_dsh(options)));
    let agents = hosts::ALL.into_iter().filter(|agent| agents::is_installed(agent));
    let results = dsh.into_iter().chain(agents.map(|it| (it.name, it.title, set_up_agent(it, options))));
    let (mut documents, mut sections, mut code) = (Vec::new(), Vec::new(), ExitCode::SUCCESS);
    for (name, title, result) in results {
        let Report { document, lines } = result.unwrap_or_else(|failure| {
            code = FAILURE.into();
            Report {
                lines: vec![format!("Failed: {failure}")],
                document: json!({ "host": name, "error": failure }),
            }
        });
        documents.push(document);
        sections.push(format!("{title}\n{}", printable(&lines, "  ")));
    }
    if documents.is_empty() && !options.remove {
        let why = "found none of dsh, claude, codex, gemini and opencode; `ostler setup HOST` sets one up all the same";
        return Err(Code::NotFound.because(why));
    }
    output.show(&json!({ "dry_run": options.dry_run, "hosts": documents }), || match sections.as_slice() {
        [] => "No host is installed.".to_owned(),
        sections => sections.join("\n\n"),
    });
    Ok(code)
}

fn printable(lines: &[String], indent: &str) -> String {
    let lines = lines.iter().flat_map(|line| line.lines());
    lines.map(|line| format!("{indent}{}", text::printable(line))).collect::<Vec<_>>().join("\n")
}

fn set_up_agent(agent: &Profile, &Setup { status_line, dry_run, remove, .. }: &Setup) -> Result<Report> {
    let plan = Plan::new(
        agent,
        if remove { Goal::Remove } else { Goal::Install { with_status_line: status_line } },
    )?;
    if !dry_run {
        plan.changes.iter().try_for_each(Change::check_is_writable)?;
        plan.changes.iter().try_for_each(Change::make)?;
    }
    let has_changes = plan.changes.iter().any(Change::is_needed);
    let mut notes = [&plan.obstacles[..], &plan.notes].concat();
    if !remove {
        notes.extend(guidance(agent, &plan));
    }
    if has_changes && !dry_run {
        notes.push(format!("If {} is running, restart it.", agent.title));
    }

    let change = |change: &Change| {
        let action = match change.before {
            _ if !change.is_needed() => Action::None,
            _ if remove || change.after.is_none() => Action::Remove,
            None => Action::Install,
            Some(_) => Action::Update,
        };
        json!({ "path": change.path.to_string_lossy(), "action": action, "diff": change.diff() })
    };
    let changes: Vec<_> = plan.changes.iter().map(change).collect();
    let files = plan.changes.iter().map(|change| describe_change(change, dry_run, remove));
    Ok(Report {
        document: json!({ "host": agent.name, "dry_run": dry_run, "changes": changes, "notes": notes }),
        lines: files.chain(notes).collect(),
    })
}

fn describe_change(change: &Change, dry_run: bool, remove: bool) -> String {
    let path = change.path.display();
    let (verb, done) = match (&change.before, &change.after) {
        _ if !change.is_needed() && remove => return format!("Nothing of ostler's is in {path}."),
        _ if !change.is_needed() => return format!("{path} is up to date."),
        (None, _) => ("create", "Created"),
        (_, None) => ("remove", "Removed"),
        _ => ("change", "Changed"),
    };
    if dry_run { format!("Would {verb} {path}:\n{}", change.diff()) } else { format!("{done} {path}.") }
}

/// What the host now gets, and what is left for the user.
fn guidance(agent: &Profile, plan: &Plan) -> Vec<String> {
    let name = agent.name;
    let mut notes = vec![plan.reach.in_words(agent)];
    if plan.reach == Reach::Commands {
        notes.push(format!(
            "`ostler run -- {name}` also watches the host's own memory, and reclaims what its hooks start."
        ));
    }
    if agent.has_status_line && !plan.has_status_line {
        notes.push(format!("`ostler setup {name} --status-line` shows the leases under its prompt."));
    }
    notes
}

fn set_up_dsh(&Setup { ref profile, dry_run, remove, .. }: &Setup) -> Result<Report> {
    let mut setup = dsh::Setup::plan(profile, remove)?;
    let notes = if dry_run { Vec::new() } else { setup.perform()? };
    let change = |Step { profile, action }: &Step| {
        let path = profile.folder.to_string_lossy();
        json!({ "profile": profile.name, "path": path, "action": action })
    };
    let changes: Vec<_> = setup.steps.iter().map(change).collect();
    let mut lines: Vec<_> = setup.steps.iter().map(|step| describe(step, dry_run, remove)).collect();
    lines.extend(notes.iter().cloned());
    if !dry_run && setup.steps.iter().any(|step| step.action != Action::None) {
        lines.push("If DSH is running, restart it.".to_owned());
    }
    Ok(Report {
        document: json!({ "host": "dsh", "dry_run": dry_run, "changes": changes, "notes": notes }),
        lines,
    })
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
