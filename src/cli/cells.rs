//! The few characters in which `ostler`, `list` and `top` say each thing about a lease.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ostler_core::activity::Activity;
use ostler_core::model::session::DEFAULT_SESSION;
use ostler_core::protocol::view::LeaseView;
use ostler_core::text::printable;

use super::status::between;

/// The shortest names that tell these projects apart.
pub struct Projects(BTreeMap<String, String>);

impl Projects {
    pub fn of<'a>(leases: impl IntoIterator<Item = &'a LeaseView>) -> Self {
        let paths: BTreeSet<&str> = leases.into_iter().filter_map(|lease| lease.project.as_deref()).collect();
        let name = |path: &str| {
            let parts: Vec<_> = Path::new(path).components().collect();
            let mut ends = (0..parts.len()).rev().map(|from| PathBuf::from_iter(&parts[from..]));
            let is_unique =
                |end: &PathBuf| paths.iter().filter(|it| Path::new(it).ends_with(end)).count() == 1;
            ends.find(is_unique).map_or_else(|| path.to_owned(), |end| end.to_string_lossy().into_owned())
        };
        Self(paths.iter().map(|path| ((*path).to_owned(), name(path))).collect())
    }

    /// "shop (main)".
    pub fn name(&self, lease: &LeaseView) -> String {
        let name = lease.project.as_ref().and_then(|path| self.0.get(path)).map_or("-", String::as_str);
        printable(
            &lease.branch.as_ref().map_or_else(|| name.to_owned(), |branch| format!("{name} ({branch})")),
        )
    }
}

/// Its host, or else its session.
pub fn owner(lease: &LeaseView) -> String {
    let session = Some(lease.session.as_str()).filter(|session| *session != DEFAULT_SESSION);
    printable(lease.host.as_deref().or(session).unwrap_or("-"))
}

pub fn ports(lease: &LeaseView) -> String {
    match [lease.ports.as_slice(), &lease.former_ports].concat().as_slice() {
        [] => String::new(),
        [only] => format!(":{only}"),
        [first, rest @ ..] => format!(":{first}+{}", rest.len()),
    }
}

pub fn activity(lease: &LeaseView) -> Option<&'static str> {
    Some(match lease.pulse.activity? {
        _ if lease.pulse.stalled => "stalled",
        Activity::Working => "working",
        Activity::Serving => "serving",
        Activity::Idle => "idle",
        Activity::Blocked => "blocked",
    })
}

pub fn cpu(lease: &LeaseView) -> String {
    lease.pulse.cpu_percent.map_or_else(|| "-".to_owned(), |share| format!("{share:.0}%"))
}

pub fn memory(bytes: u64) -> String {
    match bytes.div_ceil(1 << 20) {
        0 => "-".to_owned(),
        mebibytes @ ..1000 => format!("{mebibytes}M"),
        mebibytes => format!("{:.1}G", mebibytes as f64 / 1024.0),
    }
}

/// In its largest unit.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    between(since, now).split(' ').next().unwrap_or_default().to_owned()
}

/// How its first process ended, in words that follow its name.
pub fn exit(lease: &LeaseView) -> Option<String> {
    let by_signal = || lease.signal_name.as_ref().map(|name| format!("died of {name}"));
    lease.exit_code.map(|code| format!("exited with {code}")).or_else(by_signal)
}

/// What is wrong with its work, if anything.
pub fn remarks(lease: &LeaseView, now: Timestamp) -> Vec<String> {
    let is_stuck = lease.pulse.stalled || lease.pulse.activity == Some(Activity::Blocked);
    let lost = lease.pulse.lost_ports.iter();
    let lost =
        lost.map(|it| format!("It stopped listening on port {} {} ago.", it.port, between(it.at, now)));
    lease.pulse.waiting_for.clone().filter(|_| is_stuck).into_iter().chain(lost).collect()
}
