//! The state folders of one home. The first machine or container has the top one, and each other place
//! has one in `places` there.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ostler_core::model::session::LEASE_VARIABLE;
use ostler_core::protocol::Request;
use ostler_core::storage::place::{self, Choice, Folder, Owner, Place};
use ostler_os::{clock, files, place as system, process};

use crate::daemon::lock::Identity;
use crate::ipc::client::{self, Connection};
use crate::state::files::is_draft;
use crate::state::home::Home;
use crate::state::records::{self, Entry};

const OWNER: &str = "owner.json";
const PLACES: &str = "places";
/// It comes out of the second within which a command starts.
const PATIENCE: Duration = Duration::from_millis(150);
/// For this long, a folder that was claimed counts as in use before its daemon has come.
const CLAIM_LASTS: Duration = Duration::from_secs(5);
const DRAFT_LASTS: Duration = Duration::from_secs(60);

struct StateFolder {
    home: Home,
    owner: Option<Owner>,
}

/// Gives the home with the folder of this place, which is claimed if it has none yet.
pub fn select(home: &Home) -> Home {
    let here = system::here();
    let [top, own] =
        [home.top.clone(), home.top.join(PLACES).join(here.folder_name())].map(|it| home.with_state(it));
    if let Some(known) = [&top, &own].into_iter().find(|home| is_owned_by(home, &here)) {
        return known.clone();
    }
    let choose = || {
        let ours = has_our_daemon(&top, &here).then(|| Owner { place: here.clone(), names: None });
        let owner = ours.or_else(|| owner_of(&top)).or_else(|| first_owner(&top, &here));
        let mut folders = vec![StateFolder { owner, home: top.clone() }];
        folders.extend(others(&top).filter(|folder| folder.owner.is_some()));
        match place::choose(&here, &system::names(), clock::awake(), &folders) {
            Choice::Outer(folder) => Home { is_outer: true, ..folder.home.clone() },
            Choice::Own(folder) => folder.home.clone(),
            Choice::New => own.clone(),
        }
    };
    let chosen = choose();
    if chosen.is_outer || is_owned_by(&chosen, &here) {
        return chosen;
    }
    let _turn = take_turn(&top);
    let chosen = choose();
    if !chosen.is_outer && !is_owned_by(&chosen, &here) {
        // Whoever cannot write here hears so when it starts a daemon.
        let _ = files::create_private_dir(&chosen.state).and_then(|()| write_owner(&chosen, here));
    }
    chosen
}

fn is_owned_by(home: &Home, place: &Place) -> bool {
    owner_of(home).is_some_and(|owner| owner.place.is(place))
}

/// Keeps two places from claiming one folder.
fn take_turn(top: &Home) -> Option<File> {
    files::create_private_dir(&top.top).ok()?;
    let lock = files::private().open(top.top.join(OWNER)).ok()?;
    let deadline = clock::awake() + PATIENCE;
    while matches!(files::try_lock(&lock), Err(TryLockError::WouldBlock)) && clock::awake() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    Some(lock)
}

fn owner_of(home: &Home) -> Option<Owner> {
    serde_json::from_slice(&fs::read(home.state.join(OWNER)).ok()?).ok()
}

/// In place, since that works on a full disk and the top one is a lock too.
fn write_owner(home: &Home, place: Place) -> io::Result<()> {
    let text = serde_json::to_vec(&Owner { place, names: Some(system::names()) })?;
    let mut file = files::private().open(home.state.join(OWNER))?;
    file.write_all(&text)?;
    file.set_len(text.len() as u64)
}

/// On a full disk, neither the owner nor the daemon may have been able to write down who it is.
fn has_our_daemon(home: &Home, here: &Place) -> bool {
    match Identity::read(home) {
        Some(daemon) => daemon.process.namespace == here.namespace && daemon.if_running().is_some(),
        None if !is_locked(&home.daemon_lock()) => false,
        None => {
            let pid = client::dial(home).ok().and_then(|daemon| daemon.stream().check_peer().ok()?);
            pid.and_then(process::with_pid).is_some_and(|daemon| !process::is_in_inner_namespace(daemon.id))
        }
    }
}

/// Of a folder that names none: the place of its running daemon, or else of what has run in it.
fn first_owner(home: &Home, here: &Place) -> Option<Owner> {
    let daemon = Identity::read(home).map(|daemon| daemon.process);
    let users: Vec<_> = match daemon {
        Some(daemon) if is_locked(&home.daemon_lock()) => vec![daemon],
        _ => records::all(home).iter().map(|entry| entry.top).chain(daemon).collect(),
    };
    let place = if users.iter().any(|user| (user.boot, user.namespace) == (here.boot, here.namespace)) {
        here.clone()
    } else {
        // The kernel's own namespace has the lowest number.
        let user = users.iter().min_by_key(|user| user.namespace)?;
        Place { kind: system::kind_of(user.namespace), boot: user.boot, namespace: user.namespace, since: 0 }
    };
    Some(Owner { place, names: None })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn others(home: &Home) -> impl Iterator<Item = StateFolder> {
    let homes = entries(&home.top.join(PLACES)).map(|state| home.with_state(state));
    homes.map(|home| StateFolder { owner: owner_of(&home), home })
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| files::is_locked(&file))
}

fn written_at(path: PathBuf) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

/// For the daemon: notes a new name of its machine, and removes the folders of places that are long gone.
pub fn tidy(home: &Home, keep: Duration) {
    if let Some(owner) = owner_of(home).filter(|owner| owner.names != Some(system::names())) {
        let _ = write_owner(home, owner.place);
    }
    for folder in others(home).filter(|it| it.home.state != home.state && place::is_abandoned(it, keep)) {
        let _ = fs::remove_dir_all(&folder.home.state);
    }
    let top = home.with_state(home.top.clone());
    let top = StateFolder { owner: owner_of(&top), home: top };
    let is_containers = top.owner.as_ref().is_some_and(|owner| owner.place.kind != place::Kind::Machine);
    if home.state != home.top && is_containers && place::is_abandoned(&top, keep) {
        for entry in entries(&home.top).filter(|entry| !entry.ends_with(PLACES) && !entry.ends_with(OWNER)) {
            let _ = fs::remove_file(&entry).or_else(|_| fs::remove_dir_all(&entry));
        }
    }
}

/// Removes what a process left when it was killed in the middle of replacing a file.
pub fn remove_drafts(home: &Home) {
    let is_old = |draft: &PathBuf| written_at(draft.clone()).is_some_and(|at| age(at) > DRAFT_LASTS);
    for folder in [home.state.clone(), home.records(), home.logs()] {
        for draft in entries(&folder).filter(|entry| is_draft(entry)).filter(is_old) {
            let _ = fs::remove_file(draft);
        }
    }
}

impl Folder for StateFolder {
    fn owner(&self) -> Option<&Owner> {
        self.owner.as_ref()
    }

    fn is_in_use(&self) -> bool {
        let [claimed, served] = [self.home.state.join(OWNER), self.home.daemon_lock()].map(written_at);
        let is_claimed = self.owner.as_ref().is_some_and(|owner| owner.names.is_some());
        (is_claimed && claimed > served && claimed.is_some_and(|at| age(at) < CLAIM_LASTS))
            || is_locked(&self.home.daemon_lock())
            || entries(&self.home.records()).any(|record| is_locked(&record))
    }

    fn has_our_lease(&self) -> bool {
        std::env::var(LEASE_VARIABLE)
            .is_ok_and(|id| records::all(&self.home).iter().any(|entry| entry.lease.id == id))
    }

    fn serves_us(&self) -> bool {
        let sees_all = self.owner.as_ref().is_some_and(|owner| owner.place.kind == place::Kind::Machine);
        match client::dial(&self.home) {
            // One of the first release does not know the question.
            Ok(_) => {
                sees_all
                    || Connection::if_running(&self.home, clock::awake() + PATIENCE)
                        .is_some_and(|mut daemon| daemon.ask(&Request::SeesMe {}).unwrap_or(true))
            }
            // A sandbox that blocks the socket gets no daemon of its own either.
            Err(error) => !client::means_no_daemon(&error),
        }
    }

    fn may_have_processes(&self) -> bool {
        // A network file system may keep each machine's locks to that machine.
        let has_lock =
            |entry: &Entry| entry.lease.keeper() == Some(entry.top) && entry.top.boot == process::boot();
        !records::all(&self.home).iter().all(has_lock)
    }

    fn unused_for(&self) -> Duration {
        entries(&self.home.state)
            .chain([self.home.state.clone()])
            .filter_map(written_at)
            .max()
            .map(age)
            .unwrap_or_default()
    }
}
