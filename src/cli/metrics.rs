//! `metrics`: the guard's and the leases' figures as Prometheus text.

use std::cmp::Reverse;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use ostler_core::guard::grade::Grade;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::{Policy, State};
use ostler_core::protocol::view::{LeaseView, Leases, SessionView, Status};
use ostler_core::protocol::{Filter, Request};
use ostler_core::text::printable;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::{Context, output};

/// Sessions come and go, and each makes series of its own.
const MAX_SESSIONS: usize = 20;
const OWN_LABELS: [&str; 4] = ["grade", "policy", "session", "version"];
/// Use of the processors is a difference, and the daemon may have nothing to take it from.
const MEASURING_TIME: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ostler metrics
  ostler metrics --label user=$USER --output /var/lib/prometheus/node-exporter/ostler-$USER.prom")]
pub struct Options {
    /// Replace this file in one step, so that a collector never reads half of it
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A label for every series, which tells the users of one machine apart; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_label)]
    label: Vec<(String, String)>,
}

fn parse_label(typed: &str) -> std::result::Result<(String, String), String> {
    let (name, value) = typed.split_once('=').ok_or("write it as NAME=VALUE")?;
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    match name {
        _ if !is_name => Err("a name is a letter, then letters, digits or `_`".to_owned()),
        _ if OWN_LABELS.contains(&name) => Err(format!("ostler uses the name {name} itself")),
        _ => Ok((name.to_owned(), printable(value))),
    }
}

pub fn print(context: &Context, Options { output, label: mut labels }: Options) -> Result<ExitCode> {
    if context.output.is_json {
        return Err(Code::Usage.because("metrics are text; `ostler status --json` has the figures as JSON"));
    }
    labels.sort();
    if let Some([(name, _), _]) = labels.array_windows().find(|[one, next]| one.0 == next.0) {
        return Err(Code::Usage.because(format!("the label {name} is given twice")));
    }
    let mut status: Status = context.ask(&Request::Status {})?;
    if status.pressure.cpu_percent.is_none() {
        std::thread::sleep(MEASURING_TIME);
        status = context.ask(&Request::Status {})?;
    }
    let Leases { leases } = context.ask(&Request::List(Filter::default()))?;

    let labels = labels.into_iter().map(|(name, value)| (name.into(), value.into()));
    let mut figures = Figures(Registry::with_prefix_and_labels("ostler", labels));
    figures.add_guard(&status);
    figures.add_leases(&leases);
    figures.add_sessions(&status.sessions);
    let mut text = String::new();
    prometheus_text::encode(&mut text, &figures.0).doing("write the metrics")?;
    match output {
        Some(path) => replace(&path, &text).doing(format_args!("write {}", path.display()))?,
        None => drop(output::print(text.as_bytes())),
    }
    Ok(ExitCode::SUCCESS)
}

/// A collector usually runs as another user.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let fill = |file: &mut fs::File| {
        ostler_os::files::let_all_read(file).and_then(|()| file.write_all(text.as_bytes()))
    };
    crate::state::files::replace(path, fill).map(drop)
}

struct Figures(Registry);

impl Figures {
    fn gauge(&mut self, name: &str, help: &str, value: Option<f64>) {
        value.into_iter().for_each(|value| self.0.register(name, help, ConstGauge::new(value)));
    }

    fn gauges(
        &mut self,
        (name, label): (&str, &'static str),
        help: &str,
        values: impl IntoIterator<Item = (String, f64)>,
    ) {
        let family = Family::<[(&str, String); 1], Gauge<f64, AtomicU64>>::default();
        for (key, value) in values {
            // Two names may be spelled out alike.
            family.get_or_create(&[(label, printable(&key))]).inc_by(value);
        }
        self.0.register(name, help, family);
    }

    fn add_guard(&mut self, status: &Status) {
        let pressure = &status.pressure;
        self.gauges(
            ("daemon_info", "version"),
            "The daemon's version",
            [(status.daemon_version.clone(), 1.0)],
        );
        let grades = [Grade::Normal, Grade::Warn, Grade::Critical];
        let is_current = grades.map(|grade| (grade.to_string(), f64::from(grade == pressure.grade)));
        self.gauges(("pressure", "grade"), "1 for the current grade of memory pressure", is_current);
        for (name, help, bytes) in [
            ("memory_total_bytes", "Memory within any container's limit", Some(pressure.total_bytes)),
            ("memory_available_bytes", "Memory to be had without swapping", Some(pressure.available_bytes)),
            ("commit_available_bytes", "Memory that can still be committed", pressure.commit_available_bytes),
            ("agents_memory_bytes", "Memory of agents and what they started", Some(status.agents_bytes)),
        ] {
            self.gauge(name, help, bytes.map(|bytes| bytes as f64));
        }
        self.gauge("cpu_ratio", "Share of all processors in use", pressure.cpu_percent.map(ratio));
        self.gauge("agents_cpu_ratio", "Share that agents use", status.agents_cpu_percent.map(ratio));
        self.0.register(
            "denied_calls",
            "Calls that the gate refused",
            ConstCounter::new(pressure.denied_calls),
        );
        self.0.register(
            "delayed_calls",
            "Calls that it held back",
            ConstCounter::new(pressure.delayed_calls),
        );
    }

    fn add_leases(&mut self, leases: &[LeaseView]) {
        let count = |is_it: &dyn Fn(&LeaseView) -> bool| leases.iter().filter(|it| is_it(it)).count() as f64;
        let policies = [("session", Policy::Session), ("pinned", Policy::Pinned), ("system", Policy::System)];
        let by_policy = policies.map(|(name, policy)| {
            (name.to_owned(), count(&|lease| lease.state == State::Active && lease.policy == policy))
        });
        self.gauges(("active_leases", "policy"), "Active leases", by_policy);
        let failed = count(&|lease| lease.state == State::Failed);
        self.gauge("failed_leases", "Leases that could not be reclaimed", Some(failed));
        self.gauge("frozen_leases", "Leases that are suspended", Some(count(&|lease| lease.frozen)));
        let processes: usize = leases.iter().map(|lease| lease.pids.len()).sum();
        self.gauge("leased_processes", "Live processes on leases", Some(processes as f64));
    }

    fn add_sessions(&mut self, sessions: &[SessionView]) {
        self.gauge("sessions", "Open sessions", Some(sessions.len() as f64));
        let mut largest: Vec<&SessionView> = sessions.iter().filter(|it| it.parent.is_none()).collect();
        largest.sort_by_key(|session| Reverse(session.memory_bytes));
        largest.truncate(MAX_SESSIONS);
        let memory = largest.iter().map(|session| (session.id.clone(), session.memory_bytes as f64));
        self.gauges(("session_memory_bytes", "session"), "Memory of a session and its children", memory);
        let cpu =
            largest.iter().filter_map(|session| Some((session.id.clone(), ratio(session.cpu_percent?))));
        self.gauges(("session_cpu_ratio", "session"), "Share of all processors that they use", cpu);
    }
}

fn ratio(percent: f64) -> f64 {
    percent / 100.0
}
