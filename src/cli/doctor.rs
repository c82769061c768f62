//! `doctor`: what works on this machine, and what is really enforced.

use std::process::ExitCode;

use ostler_core::guard::rules::Rules;
use ostler_core::hosts::promises::{Promises, Reach};
use ostler_core::hosts::{self, profile::Profile};
use ostler_core::model::failure::{Failure, Result};
use ostler_core::protocol::view::Status;
use ostler_core::protocol::{RESTART_HINT, Request};
use ostler_core::text;
use ostler_os::{process, signal};
use serde::Serialize;

use super::output::Output;
use super::{FAILURE, limits, tables};
use crate::adapters::hook::calls;
use crate::ipc::client;
use crate::setup::agents::{self, Goal, Plan, version};
use crate::setup::change::Change;
use crate::setup::dsh;
use crate::state::home::Home;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    Warning,
    Error,
}

#[derive(Serialize)]
pub struct Check {
    name: &'static str,
    level: Level,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    promises: Option<Promises>,
}

#[derive(Serialize)]
struct Diagnosis {
    containment: &'static str,
    checks: Vec<Check>,
}

pub fn check(name: &'static str, level: Level, message: impl ToString) -> Check {
    Check { name, level, message: message.to_string(), promises: None }
}

pub fn examine(output: Output) -> Result<ExitCode> {
    let home = Home::locate()?;
    let status = client::ask::<Status>(&home, &Request::Status {});
    let (chosen, problem) = home.settings();
    let plan = limits::kernel_plan(&chosen);
    let (containment, why) = containment(plan.is_ok());
    let caps = check(
        "caps",
        Level::Ok,
        format_args!("a cap of `run` is enforced by {}", limits::enforcement(&plan)),
    );
    let mut checks = vec![why, caps, signals(), settings(&home, problem), daemon(&status)];
    checks.extend(status.iter().map(|status| thresholds(status, &chosen.guard)));
    checks
        .extend(ostler_os::shortfalls().into_iter().map(|it| check(it.name, Level::Warning, it.consequence)));
    checks.extend(state(&home));
    checks.extend(dsh());
    checks.extend(agents(&home));
    checks.extend(status.iter().filter(|status| status.failed_leases > 0).map(|status| {
        check(
            "leases",
            Level::Warning,
            format_args!("{} could not be reclaimed; see `ostler list`", status.failed_leases),
        )
    }));

    Ok(report(containment, checks, output))
}

pub fn report(containment: &'static str, checks: Vec<Check>, output: Output) -> ExitCode {
    let diagnosis = Diagnosis { containment, checks };
    output.show(&diagnosis, || {
        let row = |check: &Check| {
            let message = check.message.lines().map(text::printable).collect::<Vec<_>>().join("\n");
            [check.name.to_owned(), format!("{:?}", check.level).to_lowercase(), message]
        };
        tables::table(["CHECK", "RESULT", "DETAIL"], diagnosis.checks.iter().map(row))
    });
    let has_error = diagnosis.checks.iter().any(|check| check.level == Level::Error);
    if has_error { FAILURE.into() } else { ExitCode::SUCCESS }
}

fn containment(has_kernel_cap: bool) -> (&'static str, Check) {
    if let Err(error) = process::own() {
        return ("none", check("containment", Level::Error, format_args!("none: {error}")));
    }
    let name = limits::containment(has_kernel_cap);
    let how = match name {
        "cgroup" => "`run` puts its session in one, and a keeper adopts every orphan",
        "subreaper" => "a keeper adopts every orphan of its command; scan takes over if it is killed",
        "job" => "each command is in a Job Object before it runs, within that of its `run`",
        _ => {
            "a keeper follows its command's forks, process sessions and marker; what leaves all three unseen escapes"
        }
    };
    (name, check("containment", Level::Ok, format_args!("{name}: {how}")))
}

fn thresholds(status: &Status, rules: &Rules) -> Check {
    let usual = text::size(status.usual_available_bytes);
    let total = status.pressure.total_bytes;
    let advice = rules.advice(status.usual_available_bytes, total);
    let (level, finding) = if !advice.is_empty() {
        let lines =
            advice.iter().map(|(key, bytes)| format!("\n{key} = \"{}M\"", bytes >> 20)).collect::<String>();
        let problem = format!(
            "{usual} is usually available, so the guard would act on an ordinary day; under [guard], try:"
        );
        (Level::Warning, problem + &lines)
    } else if rules.critical_free.bytes(total) > rules.warn_free.bytes(total) {
        let problem = "critical_free is above warn_free, so tools are denied with no warning first";
        (Level::Warning, problem.to_owned())
    } else {
        (Level::Ok, format!("all are below the {usual} that is usually available"))
    };
    check("thresholds", level, finding)
}

fn signals() -> Check {
    if signal::has_handles() {
        check("signals", Level::Ok, "sent through process handles, so a reused pid is never hit")
    } else {
        check(
            "signals",
            Level::Warning,
            "no process handles here; a process is identified just before each signal",
        )
    }
}

fn settings(home: &Home, problem: Option<Failure>) -> Check {
    let file = home.settings_file.display();
    match problem {
        Some(problem) => check("settings", Level::Error, problem),
        None if home.settings_file.exists() => check("settings", Level::Ok, file),
        None => check("settings", Level::Ok, format_args!("the defaults; there is no {file}")),
    }
}

fn daemon(status: &Result<Status>) -> Check {
    match status {
        Err(failure) => check("daemon", Level::Error, failure),
        Ok(status) if status.daemon_version != env!("CARGO_PKG_VERSION") => check(
            "daemon",
            Level::Warning,
            format_args!("it has version {}; {RESTART_HINT}", status.daemon_version),
        ),
        Ok(status) => check(
            "daemon",
            Level::Ok,
            format_args!("pid {}, version {}", status.daemon_pid, status.daemon_version),
        ),
    }
}

fn dsh() -> Option<Check> {
    let version = dsh::Dsh::on_path().ok()?.version().unwrap_or_else(|| "of an unknown version".to_owned());
    let steps = match dsh::Setup::plan(&[], false) {
        Ok(setup) => setup.steps,
        Err(failure) => return Some(check("dsh", Level::Warning, failure)),
    };
    let is_set_up = steps.iter().any(|step| step.profile.has_plugin());
    let is_current = steps.iter().all(|step| step.action != dsh::Action::Update);
    let problems: Vec<_> = steps.iter().flat_map(problems_in).collect();
    let mut check = host("dsh", is_set_up, is_current, &problems);

    let starts: Vec<_> = steps.iter().filter_map(|step| step.profile.last_start()).collect();
    let remark = match starts.iter().find(|start| start.version.as_ref().is_none_or(|it| *it == version)) {
        Some(start) if !start.is_tested => ", which this ostler was not tested with",
        None if is_set_up => ", on which the plugin has not started yet",
        _ => "",
    };
    let (reach, verdict) = match check.level {
        Level::Ok => (Reach::Commands, "; all three promises hold, the second through `run_command`"),
        Level::Warning | Level::Error => (Reach::Nothing, ""),
    };
    check.message += &format!("{verdict}\nDSH {version}{remark}");
    Some(Check { promises: problems.is_empty().then(|| reach.promises()), ..check })
}

fn problems_in(dsh::Step { profile, .. }: &dsh::Step) -> Vec<String> {
    let problems = match profile.last_start() {
        _ if profile.is_desktop() && !profile.has_plugin() => {
            vec!["not set up; run `ostler setup dsh`".to_owned()]
        }
        start => start.map(|start| start.problems).unwrap_or_default(),
    };
    problems.iter().map(|problem| format!("profile {}: {problem}", profile.name)).collect()
}

fn agents(home: &Home) -> Vec<Check> {
    let installed = hosts::ALL.into_iter().filter(|host| agents::is_installed(host));
    // Each is asked for its version, which takes some a while.
    std::thread::scope(|scope| {
        let checks: Vec<_> = installed.map(|host| scope.spawn(move || agent(home, host))).collect();
        checks.into_iter().filter_map(|check| check.join().ok()).collect()
    })
}

fn agent(home: &Home, agent: &'static Profile) -> Check {
    let plans = Plan::new(agent, Goal::Remove)
        .and_then(|removal| Ok((removal, Plan::new(agent, Goal::Install { with_status_line: false })?)));
    let (removal, mut setup) = match plans {
        Ok(plans) => plans,
        Err(failure) => return check(agent.name, Level::Warning, failure),
    };
    let has_changes = |plan: &Plan| plan.changes.iter().any(Change::is_needed);
    let (is_set_up, is_current) = (has_changes(&removal), !has_changes(&setup));
    if setup.reach == Reach::Commands && calls::were_leased(home, agent) == Some(false) {
        let why = "In its last session, commands ran unchanged and got no lease. Either this version starts them \
            in a way that ostler does not know, or your shell runs code of yours before each.";
        setup.limit(Reach::Hooks, Some(why.to_owned()));
    }
    let installed = is_set_up.then(|| version::installed(agent)).flatten();
    if let Some((installed, tested)) =
        installed.as_ref().and_then(|it| Some((it, version::overtaken(agent, it)?)))
    {
        setup.obstacles.push(format!(
            "Version {installed} is newer than {tested}, the newest that this ostler was tested with. What follows \
             may no longer be so; run `ostler doctor` again once it has run a command."
        ));
    }
    let reach = if is_set_up && is_current { setup.reach } else { Reach::Nothing };
    let mut check = host(agent.name, is_set_up, is_current, &setup.obstacles);
    check.message += &format!("\n{}", reach.in_words(agent));
    Check { promises: Some(reach.promises()), ..check }
}

fn host(name: &'static str, is_set_up: bool, is_current: bool, obstacles: &[String]) -> Check {
    let setup = format!("`ostler setup {name}`");
    match (is_set_up, is_current, obstacles) {
        (false, ..) => check(name, Level::Warning, format_args!("not set up; run {setup}")),
        (_, false, _) => check(
            name,
            Level::Warning,
            format_args!("set up in part, or for another ostler; run {setup} again"),
        ),
        (.., []) => check(name, Level::Ok, "set up"),
        _ => check(name, Level::Warning, obstacles.join("\n")),
    }
}

fn state(home: &Home) -> Vec<Check> {
    let probe = home.state.join(format!("probe-{}", crate::new_id()));
    let written = std::fs::write(&probe, "probe");
    let _ = std::fs::remove_file(probe);
    let folder = match written {
        Ok(()) => check("state", Level::Ok, home.state.display()),
        Err(error) => {
            check("state", Level::Error, format_args!("cannot write in {}: {error}", home.state.display()))
        }
    };
    let files = std::fs::read_dir(&home.state).into_iter().flatten().flatten().map(|entry| entry.path());
    let set_aside = files
        .filter(|file| {
            file.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| name.contains(".corrupt-") && name.ends_with(".db"))
        })
        .map(|file| {
            check(
                "ledger",
                Level::Warning,
                format_args!("a corrupt one was set aside as {}; it can be deleted", file.display()),
            )
        });
    [folder].into_iter().chain(set_aside).collect()
}
