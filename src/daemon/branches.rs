//! Bringing the branches of open leases up to date, since a server outlives a `git switch`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use ostler_core::model::lease::State;
use ostler_core::protocol::view::LeaseView;

use crate::machine::project;

const PATIENCE: Duration = Duration::from_millis(250);
static IS_READING: AtomicBool = AtomicBool::new(false);

/// A project may be on a network mount that hangs, so another thread reads it. While that thread is stuck,
/// each lease keeps the branch on which it began.
pub fn refresh(leases: &mut [LeaseView]) {
    let project_of = |lease: &LeaseView| lease.project.clone().filter(|_| lease.state != State::Closed);
    let mut branches: HashMap<String, Option<String>> =
        leases.iter().filter_map(|lease| Some((project_of(lease)?, None))).collect();
    if branches.is_empty() || IS_READING.swap(true, Ordering::Relaxed) {
        return;
    }
    let (sender, receiver) = mpsc::channel();
    let read = move || {
        branches.iter_mut().for_each(|(path, branch)| *branch = project::branch(Path::new(path)));
        IS_READING.store(false, Ordering::Relaxed);
        let _ = sender.send(branches);
    };
    if std::thread::Builder::new().spawn(read).is_err() {
        IS_READING.store(false, Ordering::Relaxed);
    }
    let Ok(branches) = receiver.recv_timeout(PATIENCE) else { return };
    for lease in leases {
        if let Some(branch) = project_of(lease).and_then(|path| branches.get(&path)) {
            lease.branch.clone_from(branch);
        }
    }
}
