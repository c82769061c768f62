//! Becoming the one daemon of a home, and stopping that daemon.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::time::Duration;

use ostler_core::failure::{Code, Doing, Result};
use ostler_core::process::{DAEMON_NAME, ProcessId};
use ostler_core::protocol::{Call, Request};
use ostler_os::signal::{self, Notices};
use ostler_os::socket::Listener;
use ostler_os::wait::Wait;
use ostler_os::watchlist::Watchlist;
use ostler_os::{clock, detach, files, process};

use super::Daemon;
use crate::client;
use crate::home::Home;

/// A daemon that is leaving gives up its socket a moment before its lock.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// Serves until it is idle or asked to stop. `on_listening` is called once clients can connect.
pub fn run(home: Home, on_listening: impl FnOnce()) -> Result<()> {
    let notices = Notices::for_daemon().doing("watch for signals")?;
    process::set_own_name(DAEMON_NAME);
    detach::raise_descriptor_limit();
    home.prepare()?;
    let _lock = take_lock(&home)?;
    let listener =
        Listener::bind(&home.socket()).doing(format_args!("listen on {}", home.socket().display()))?;
    let socket = home.socket();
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
    let own = process::own().doing("read this process")?.id;
    // Only `daemon stop` reads this, so a full disk is no reason not to start.
    let _ = lock.set_len(0).and_then(|()| lock.write_all(&serde_json::to_vec(&own)?));
    Ok(lock)
}

/// The daemon that runs now, whether or not it answers.
pub fn running(home: &Home) -> Option<ProcessId> {
    let id = serde_json::from_slice(&fs::read(home.daemon_lock()).ok()?).ok()?;
    process::read(id).filter(|process| process.name == DAEMON_NAME).map(|process| process.id)
}

/// Returns once the daemon is gone, and says whether there was one.
pub fn stop(home: &Home) -> Result<bool> {
    let Some(daemon) = running(home) else { return ask_to_stop(home) };
    let mut watchlist = Watchlist::default();
    watchlist.set([daemon]);
    for signals in [&[signal::TERMINATE, signal::CONTINUE][..], &[signal::KILL]] {
        signal::send(daemon, signals).doing("signal the daemon")?;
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
fn ask_to_stop(home: &Home) -> Result<bool> {
    let mut channel = match client::dial(home) {
        Err(error) if client::means_no_daemon(&error) => return Ok(false),
        dialled => dialled.doing(format_args!("connect to {}", home.socket().display()))?,
    };
    channel.send(&Call::new(None, &Request::Shutdown {}));
    let deadline = clock::awake() + STOP_PATIENCE;
    loop {
        match channel.wait_for_line(Some(deadline)) {
            Ok(Some(_)) => {}
            Ok(None) => {
                return Err(
                    Code::DaemonUnavailable.because("the daemon does not answer, and its pid is unknown")
                );
            }
            Err(_) => return Ok(true),
        }
    }
}
