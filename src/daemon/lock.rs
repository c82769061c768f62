//! Being the one daemon of a state folder, and noticing when that is over.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ostler_core::model::event::{Cause, Subject};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::{DAEMON_NAME, ProcessId};
use ostler_os::socket::Listener;
use ostler_os::{clock, files, process, signal};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::control;
use crate::ipc::client;
use crate::state::files::is_replaced;
use crate::state::home::Home;
use crate::state::journal;

/// A daemon that is leaving gives up its socket a moment before its lock.
const LEAVING: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(2);

/// What the daemon writes in its lock.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    #[serde(flatten)]
    pub process: ProcessId,
    /// The first release wrote none.
    pub version: Option<Version>,
}

impl Identity {
    pub fn read(home: &Home) -> Option<Self> {
        serde_json::from_slice(&fs::read(home.daemon_lock()).ok()?).ok()
    }

    pub fn if_running(&self) -> Option<ProcessId> {
        process::read(self.process).filter(|process| process.name == DAEMON_NAME).map(|process| process.id)
    }
}

pub fn own_version() -> Option<Version> {
    env!("CARGO_PKG_VERSION").parse().ok()
}

pub struct Lock {
    _file: File,
    check: LockCheck,
    /// The daemon before this one ran in another boot.
    pub follows_a_reboot: bool,
}

/// Tells any thread whether the lock and the socket are still this daemon's.
#[derive(Clone)]
pub struct LockCheck {
    home: Home,
    file: Option<files::Identity>,
    socket: Arc<Mutex<Option<files::Identity>>>,
}

impl LockCheck {
    pub fn is_held(&self) -> bool {
        let socket = self.socket.lock().unwrap_or_else(PoisonError::into_inner);
        !is_replaced(&self.home.daemon_lock(), self.file)
            && socket.is_none_or(|socket| !is_replaced(&self.home.socket(), Some(socket)))
    }
}

impl Lock {
    pub fn take(home: &Home) -> Result<(Self, Listener)> {
        let mut file = wait_for_lock(home)?;
        let former = Identity::read(home);
        // Until it listens, this daemon must not be taken for one that has lost its socket.
        let _ = file.set_len(0);
        // One that has lost its folder may know of a pin that this folder does not.
        for daemon in daemons_of(home) {
            dismiss(daemon);
            control::wait_until_gone(daemon, clock::awake() + PATIENCE);
        }
        process::set_own_name(DAEMON_NAME);
        let listener =
            Listener::bind(&home.socket()).doing(format_args!("listen on {}", home.socket().display()))?;
        let own = Identity { process: process::own().doing("read this process")?.id, version: own_version() };
        // A full disk is no reason not to start.
        let _ = serde_json::to_vec(&own).map(|text| file.write_all(&text));
        let boots = former.map(|former| [former.process.boot, own.process.boot]);
        let follows_a_reboot = boots.is_some_and(|[then, now]| then != now && then != 0 && now != 0);
        let socket = Arc::new(Mutex::new(files::identity(&home.socket()).ok()));
        let check = LockCheck { home: home.clone(), file: files::identity_of(&file).ok(), socket };
        Ok((Self { _file: file, check, follows_a_reboot }, listener))
    }

    pub fn check(&self) -> LockCheck {
        self.check.clone()
    }

    /// For a change that this daemon makes itself.
    pub fn change_socket<T>(&mut self, change: impl FnOnce(&Path) -> T) -> T {
        let path = self.check.home.socket();
        let mut socket = self.check.socket.lock().unwrap_or_else(PoisonError::into_inner);
        let result = change(&path);
        *socket = files::identity(&path).ok();
        result
    }

    /// If not, another daemon may be at work, and this one must act on nothing.
    pub fn is_held(&self) -> bool {
        self.check.is_held()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.check.socket.lock().is_ok_and(|socket| socket.is_some()) && self.is_held() {
            let _ = fs::remove_file(self.check.home.socket());
        }
    }
}

fn wait_for_lock(home: &Home) -> Result<File> {
    let action = format!("lock {}", home.daemon_lock().display());
    let file = files::private().open(home.daemon_lock()).doing(&action)?;
    let (began, mut has_asked) = (clock::awake(), false);
    loop {
        match files::try_lock(&file) {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error).doing(action),
            Err(TryLockError::WouldBlock) => {}
        }
        match client::dial(home) {
            Err(error) if clock::awake() < began + PATIENCE => {
                let has_lost_socket = client::means_no_daemon(&error) && clock::awake() >= began + LEAVING;
                if let Some(holder) = control::running(home).filter(|_| has_lost_socket && !has_asked) {
                    dismiss(holder);
                    has_asked = true;
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            _ => {
                return Err(
                    Code::Refused.because("a daemon is already running; `ostler daemon stop` ends it")
                );
            }
        }
    }
}

/// The other daemons that were started for this home, whether or not its lock leads to them.
pub fn daemons_of(home: &Home) -> Vec<ProcessId> {
    let Ok(own) = process::own().map(|own| own.id) else { return Vec::new() };
    let daemons =
        process::all().into_iter().filter(|it| it.is_ours && it.name == DAEMON_NAME).map(|it| it.id);
    daemons
        .filter(|id| *id != own && process::belongs_to_this_user(*id))
        .filter(|id| process::namespaces(*id) == process::namespaces(own))
        .filter(|id| home.is_located_by(|name| process::variable(*id, name)))
        .collect()
}

/// It writes down what it knows, and leaves.
fn dismiss(daemon: ProcessId) {
    let cause = Cause::new("no client could reach it", "a new daemon");
    journal::signal([daemon], &[signal::TERMINATE, signal::CONTINUE], Subject::NONE, cause);
}
