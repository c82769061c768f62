//! Starting and stopping the daemon of a home.

use std::time::Duration;

use ostler_core::model::event::{Cause, Part, Subject};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;
use ostler_core::protocol::{Call, Request};
use ostler_os::signal::{self, Notices};
use ostler_os::wait::Wait;
use ostler_os::watchlist::Watchlist;
use ostler_os::{clock, limits};

use super::Daemon;
use super::lock::{self, Identity, Lock, own_version};
use crate::ipc::channel::Channel;
use crate::ipc::client;
use crate::state::home::Home;
use crate::state::{folders, journal, records};

const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// Serves until it is idle or asked to stop. `on_listening` is called once clients can connect.
pub fn run(home: Home, on_listening: impl FnOnce()) -> Result<()> {
    if home.is_outer {
        return Err(Code::Refused.because("this is a sandbox, and its daemon has to run outside it"));
    }
    let notices = Notices::for_daemon().doing("watch for signals")?;
    journal::play(Part::Daemon, Some(&home));
    let kept_limit = limits::lift();
    home.prepare()?;
    let (lock, listener) = Lock::take(&home)?;
    if let Some(message) = kept_limit {
        journal::fault(Subject::NONE, message);
    }
    folders::remove_drafts(&home);
    records::mask_all(&home);
    let daemon = Daemon::new(home, notices, lock, listener)?;
    on_listening();
    daemon.serve();
    Ok(())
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
    let Some(daemon) = running(home).or_else(|| lock::daemons_of(home).pop()) else {
        return stop_unseen(home);
    };
    for signals in [&[signal::TERMINATE, signal::CONTINUE][..], &[signal::KILL]] {
        let cause = Cause::new("it was asked to stop", "`ostler daemon stop`");
        journal::signal([daemon], signals, Subject::NONE, cause);
        if wait_until_gone(daemon, clock::awake() + STOP_PATIENCE) {
            return Ok(true);
        }
    }
    Err(Code::System.because(format!("the daemon, pid {}, outlived a kill", daemon.pid)))
}

pub fn wait_until_gone(daemon: ProcessId, deadline: Awake) -> bool {
    let mut watchlist = Watchlist::default();
    watchlist.set([daemon]);
    while clock::awake() < deadline {
        let mut wait = Wait::default();
        let due = watchlist.join(&mut wait, ());
        wait.until(Some(due.map_or(deadline, |due| due.min(deadline))));
        if !watchlist.take_dead().is_empty() {
            return true;
        }
    }
    false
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
