//! What a daemon does once it has lost its lock or its socket. Another may be at work, so it ends nothing:
//! it writes what it knows where the next one will look, and leaves.

use std::time::Duration;

use ostler_core::lifecycle::registry::{Changes, Registry};
use ostler_core::model::event::{Cause, Subject};
use ostler_core::model::lease::{Lease, State};
use ostler_os::signal::{self, Notices};
use ostler_os::wait::{Interest, Wait};
use ostler_os::{clock, detach, process};

use super::store::Store;
use crate::ipc::client::DAEMON_ARGUMENTS;
use crate::state::home::Home;
use crate::state::{folders, journal, records};

/// Whoever is deleting or moving the folder has this long to finish.
const PAUSE: Duration = Duration::from_millis(500);

/// `store` is closed first, since its ledger may still be the one in place.
pub fn hand_over(home: &Home, store: Store, registry: &Registry, notices: &mut Notices) {
    let is_asked_to_leave =
        Wait::for_one(&*notices, Interest::Read, Some(clock::awake() + PAUSE)) && !notices.take().is_empty();
    drop(store);
    if registry.leases().len() == 0 && registry.sessions().all(|session| session.holder.is_none()) {
        return;
    }
    let home = &folders::select(home);
    let _ = home.prepare();
    journal::fault(Subject::NONE, "the daemon lost its lock or socket, so it stopped nothing and left");
    let open = || registry.leases().filter(|lease| lease.state() != State::Closed);
    for (root, lease) in
        open().filter(|lease| lease.keeper().is_none()).filter_map(|it| Some((it.root()?, it)))
    {
        let recorded = records::read(home, root).ok().flatten();
        if recorded.as_ref().is_none_or(|recorded| recorded.id == lease.id && is_news(lease, recorded)) {
            let _ = records::write(home, root, lease);
        }
    }
    if !write_ledger(home, registry) {
        // Another daemon has it, which the keepers can tell for themselves.
        let keepers = open().filter_map(Lease::keeper).filter_map(process::localize);
        journal::signal(
            keepers,
            &[signal::NUDGE],
            Subject::NONE,
            Cause::unasked("it has to find the new daemon"),
        );
    }
    if !is_asked_to_leave {
        let _ = detach::start_daemon(DAEMON_ARGUMENTS, home.variables());
    }
}

fn is_news(ours: &Lease, stored: &Lease) -> bool {
    stored.state() != State::Closed && ours.terms.revision >= stored.terms.revision
}

fn write_ledger(home: &Home, registry: &Registry) -> bool {
    let Ok((mut store, stored)) = Store::open(home, false) else { return false };
    let newer =
        registry.leases().filter(|ours| stored.lease(&ours.id).is_none_or(|stored| is_news(ours, stored)));
    let changes = Changes {
        sessions: registry.sessions().map(|session| session.id.clone()).collect(),
        leases: newer.map(|lease| lease.id.clone()).collect(),
    };
    store.save(registry, changes, false);
    store.is_healthy()
}
