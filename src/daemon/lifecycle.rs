//! Becoming the one daemon of a home, and stopping that daemon.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::time::Duration;

use ostler_core::model::event::{Cause, Part, Subject};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::{DAEMON_NAME, ProcessId};
use ostler_core::model::time::Awake;
use ostler_core::protocol::{Call, Request};
use ostler_os::signal::{self, Notices};
use ostler_os::socket::Listener;
use ostler_os::wait::Wait;
use ostler_os::watchlist::Watchlist;
use ostler_os::{clock, detach, files, process};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::Daemon;
use crate::ipc::channel::Channel;
use crate::ipc::client;
use crate::state::home::Home;
use crate::state::{journal, records};

/// A daemon that is leaving gives up its socket a moment before its lock.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// What the daemon writes in its lock.
#[derive(Serialize, Deserialize)]
struct Identity {
    #[serde(flatten)]
    process: ProcessId,
    /// The first release wrote none.
    version: Option<Version>,
}

impl Identity {
    fn read(home: &Home) -> Option<Self> {
        serde_json::from_slice(&fs::read(home.daemon_lock()).ok()?).ok()
    }

    fn if_running(self) -> Option<ProcessId> {
        process::read(self.process).filter(|process| process.name == DAEMON_NAME).map(|process| process.id)
    }
}

fn own_version() -> Option<Version> {
    env!("CARGO_PKG_VERSION").parse().ok()
}

/// Serves until it is idle or asked to stop. `on_listening` is called once clients can connect.
pub fn run(home: Home, on_listening: impl FnOnce()) -> Result<()> {
    let notices = Notices::for_daemon().doing("watch for signals")?;
    process::set_own_name(DAEMON_NAME);
    journal::play(Part::Daemon, Some(&home));
    detach::raise_descriptor_limit();
    home.prepare()?;
    let _lock = take_lock(&home)?;
    let listener =
        Listener::bind(&home.socket()).doing(format_args!("listen on {}", home.socket().display()))?;
    let socket = home.socket();
    records::mask_all(&home);
    let served = Daemon::new(home, notices, listener).map(|daemon| {
        on_listening();
        daemon.serve();
    });
    let _ = fs::remove_file(socket);
    served
}

fn take_lock(home: &Home) -> Result<File> {
    let action = format!("lock {}", home.daemon_lock().display());
    let mut lock = files::private().open(home.daemon_lock()).doing(&action)?;
    let deadline = clock::awake() + LOCK_PATIENCE;
    while let Err(error) = files::try_lock(&lock) {
        match error {
            TryLockError::Error(error) => return Err(error).doing(action),
            TryLockError::WouldBlock if clock::awake() < deadline && client::dial(home).is_err() => {
                std::thread::sleep(Duration::from_millis(5));
            }
            TryLockError::WouldBlock => {
                return Err(
                    Code::Refused.because("a daemon is already running; `ostler daemon stop` ends it")
                );
            }
        }
    }
    let own = Identity { process: process::own().doing("read this process")?.id, version: own_version() };
    // Only `daemon stop` and upgrades need this, so a full disk is no reason not to start.
    let _ = lock.set_len(0).and_then(|()| lock.write_all(&serde_json::to_vec(&own)?));
    Ok(lock)
}

/// The daemon that runs now, whether or not it answers.
pub fn running(home: &Home) -> Option<ProcessId> {
    Identity::read(home)?.if_running()
}

/// The daemon that runs now, if it is of an older release than this program.
pub fn older(home: &Home) -> Option<ProcessId> {
    Identity::read(home).filter(|daemon| daemon.version < own_version())?.if_running()
}

/// Returns once the daemon is gone, and says whether there was one.
pub fn stop(home: &Home) -> Result<bool> {
    let Some(daemon) = running(home) else { return stop_unseen(home) };
    let mut watchlist = Watchlist::default();
    watchlist.set([daemon]);
    for signals in [&[signal::TERMINATE, signal::CONTINUE][..], &[signal::KILL]] {
        journal::signal(
            [daemon],
            signals,
            Subject::NONE,
            Cause::new("it was asked to stop", "`ostler daemon stop`"),
        );
        let deadline = clock::awake() + STOP_PATIENCE;
        while clock::awake() < deadline {
            let mut wait = Wait::default();
            let due = watchlist.join(&mut wait, ());
            wait.until(Some(due.map_or(deadline, |due| due.min(deadline))));
            if !watchlist.take_dead().is_empty() {
                return Ok(true);
            }
        }
    }
    Err(Code::System.because(format!("the daemon, pid {}, outlived a kill", daemon.pid)))
}

/// For a daemon that we cannot see, as from another pid namespace.
fn stop_unseen(home: &Home) -> Result<bool> {
    let channel = match client::dial(home) {
        Err(error) if client::means_no_daemon(&error) => return Ok(false),
        dialled => dialled.doing(format_args!("connect to {}", home.socket().display()))?,
    };
    ask_to_stop(channel, clock::awake() + STOP_PATIENCE).map(|()| true)
}

/// Returns once the daemon has hung up.
pub fn ask_to_stop(mut channel: Channel, deadline: Awake) -> Result<()> {
    channel.send(&Call::new(None, &Request::Shutdown {}));
    loop {
        match channel.wait_for_line(Some(deadline)) {
            Ok(Some(_)) => {}
            Ok(None) => {
                return Err(
                    Code::DaemonUnavailable.because("the daemon does not answer, and its pid is unknown")
                );
            }
            Err(_) => return Ok(()),
        }
    }
}
