//! Reaching the daemon, starting one if there is none, and asking it things.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use ostler_core::model::failure::{Code, Doing, Failure, Result};
use ostler_core::model::time::{Awake, earliest};
use ostler_core::protocol::{Call, Envelope, Event, MAX_REPLY_BYTES, Request};
use ostler_os::socket::Stream;
use ostler_os::wait::{Interest, Wait};
use ostler_os::{clock, detach, files};
use serde::de::DeserializeOwned;

use crate::daemon::control;
use crate::ipc::channel::Channel;
use crate::ipc::upgrade;
use crate::state::folders;
use crate::state::home::Home;

/// After this much silence the daemon is pinged, and after as much again it counts as hung.
pub const PATIENCE: Duration = Duration::from_millis(2500);
const RETRY_PAUSE: Duration = Duration::from_millis(3);
/// Once it has answered a ping, the reply is known to take long.
const LONG_SILENCE: Duration = Duration::from_secs(60);
pub const START_PATIENCE: Duration = ostler_core::protocol::START_PATIENCE;
const QUICK_DEATH: Duration = Duration::from_millis(100);
const TRIES: u32 = 8;
pub const DAEMON_ARGUMENTS: &[&str] = &["daemon", "run", "--detached"];
const REQUEST_ID: u64 = 1;
const PING_ID: u64 = 2;

pub fn hung() -> Failure {
    Code::DaemonUnavailable.because("the daemon does not answer; `ostler daemon stop` ends it")
}

pub fn vanished() -> Failure {
    Code::DaemonUnavailable.because("the daemon went away")
}

/// Connects to a daemon that is already running.
pub fn dial(home: &Home) -> io::Result<Channel> {
    // macOS refuses once the backlog is full, and a daemon that is only behind must not be replaced.
    let is_behind = |error: &io::Error| {
        cfg!(target_os = "macos")
            && error.kind() == ErrorKind::ConnectionRefused
            && control::running(home).is_some()
    };
    let stream = Stream::connect(&home.socket())
        .map_err(|error| if is_behind(&error) { ErrorKind::WouldBlock.into() } else { error })?;
    stream.check_peer()?;
    Ok(Channel::new(stream, MAX_REPLY_BYTES))
}

pub fn means_no_daemon(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
}

/// Connects to the daemon. It starts one if there is none, or only that of an older release.
pub fn connect(home: &Home, deadline: Awake) -> Result<Channel> {
    let mut start_lock = None;
    while upgrade::is_due(home) && clock::awake() < deadline {
        if start_lock.is_some() {
            let thawed = upgrade::dismiss(home, deadline).unwrap_or_default();
            return dial_or_start(home, start_lock, deadline)
                .inspect(|_| upgrade::freeze_again(home, thawed, deadline));
        }
        // One who cannot write here could not start a daemon either.
        let Ok(lock) = try_start_lock(home) else { break };
        start_lock = lock;
    }
    dial_or_start(home, start_lock, deadline)
}

fn dial_or_start(home: &Home, mut start_lock: Option<File>, deadline: Awake) -> Result<Channel> {
    let home = &mut home.clone();
    let unavailable = |failure: Failure| Code::DaemonUnavailable.because(failure.message);
    loop {
        match dial(home) {
            Ok(channel) => return Ok(channel),
            Err(_) if clock::awake() >= deadline => return Err(hung()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(RETRY_PAUSE),
            // A sandbox may be in the way, and a daemon started from inside it would be confined too.
            Err(error) if !means_no_daemon(&error) => {
                return Err(error)
                    .doing(format_args!("connect to {}", home.socket().display()))
                    .map_err(unavailable);
            }
            Err(_) if home.is_outer => {
                let why = "no daemon runs outside this sandbox, where any ostler command would start one";
                return Err(Code::DaemonUnavailable.because(why));
            }
            Err(_) if start_lock.is_some() => {
                if let Err(failure) = start_daemon(home, deadline) {
                    // A daemon that had lost its socket may have started one meanwhile.
                    return dial(home).map_err(|_| unavailable(failure));
                }
                // It may have another folder than before, if the home is shared.
                *home = folders::select(home);
            }
            Err(_) => start_lock = try_start_lock(home).map_err(unavailable)?,
        }
    }
}

fn try_start_lock(home: &Home) -> Result<Option<File>> {
    home.prepare()?;
    let action = format!("write in {}", home.state.display());
    let lock = files::private().open(home.start_lock()).doing(&action)?;
    match lock.try_lock() {
        Ok(()) => return Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => std::thread::sleep(RETRY_PAUSE),
        Err(TryLockError::Error(error)) => return Err(error).doing(action),
    }
    Ok(None)
}

/// The new daemon closes its output once it listens, or writes there why it cannot.
fn start_daemon(home: &Home, deadline: Awake) -> Result<()> {
    // systemd's clients find the user's manager by it.
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(|folder| ("XDG_RUNTIME_DIR", folder));
    let variables = home.variables().into_iter().chain(runtime).collect();
    let mut output = detach::start_daemon(DAEMON_ARGUMENTS, variables).doing("start the daemon")?;
    if !Wait::for_one(&output, Interest::Read, Some(deadline)) {
        return Err(Code::System.because("the daemon is slow to start"));
    }
    let mut complaint = String::new();
    output.read_to_string(&mut complaint).doing("hear from the daemon")?;
    if complaint.is_empty() { Ok(()) } else { Err(Code::System.because(complaint)) }
}

enum Heard {
    Reply(Envelope),
    Gone,
    OutOfTime,
}

/// Asks the daemon, and asks its successor if it dies before it answers.
pub fn ask<T: DeserializeOwned>(home: &Home, request: &Request) -> Result<T> {
    let answer = ask_until(home, request, None).and_then(|answer| answer.ok_or_else(hung));
    answer.map_err(|failure| match failure == hung() && request.is_order() {
        true => {
            failure.code.because(format!("{failure}. If it goes on instead, it will still carry this out"))
        }
        false => failure,
    })
}

/// Gives `None` at the deadline.
pub fn ask_until<T: DeserializeOwned>(
    home: &Home,
    request: &Request,
    deadline: Option<Awake>,
) -> Result<Option<T>> {
    let mut quick_deaths = 0;
    while quick_deaths < TRIES {
        let mut channel = connect(home, clock::awake() + START_PATIENCE)?;
        let asked_at = clock::awake();
        match converse(&mut channel, request, deadline, show_warning)? {
            Heard::Reply(reply) => return reply.into_answer().map(Some),
            Heard::OutOfTime => return Ok(None),
            // A long wait may see any number of daemons, but a request that kills them must not repeat.
            Heard::Gone if clock::awake() < asked_at + QUICK_DEATH => quick_deaths += 1,
            Heard::Gone => quick_deaths = 0,
        }
    }
    Err(vanished())
}

/// Waits for the reply for as long as the daemon shows signs of life.
fn converse(
    channel: &mut Channel,
    request: &Request,
    deadline: Option<Awake>,
    mut hear: impl FnMut(Event),
) -> Result<Heard> {
    channel.send(&Call::new(Some(REQUEST_ID), request));
    let (mut is_pinged, mut silence) = (false, PATIENCE);
    loop {
        let check = clock::awake() + if is_pinged { PATIENCE } else { silence };
        let line = match channel.wait_for_line(earliest([Some(check), deadline])) {
            Ok(Some(line)) => line,
            Ok(None) if deadline.is_some_and(|deadline| deadline <= check) => return Ok(Heard::OutOfTime),
            Ok(None) if is_pinged => return Err(hung()),
            Ok(None) => {
                channel.send(&Call::new(Some(PING_ID), &Request::Ping {}));
                (is_pinged, silence) = (true, LONG_SILENCE);
                continue;
            }
            Err(_) => return Ok(Heard::Gone),
        };
        is_pinged = false;
        if let Some(reply) = read_line(&line, &mut hear)?.filter(|reply| reply.id != Some(PING_ID)) {
            return Ok(Heard::Reply(reply));
        }
    }
}

/// Gives `None` for an event, and shows a warning.
pub fn reply_in(line: &[u8]) -> Result<Option<Envelope>> {
    read_line(line, show_warning)
}

fn show_warning(event: Event) {
    if let Event::Warning { message, .. } = event {
        crate::warn(message);
    }
}

fn read_line(line: &[u8], hear: impl FnOnce(Event)) -> Result<Option<Envelope>> {
    let message: Envelope = serde_json::from_slice(line).map_err(|_| {
        Code::BadMessage
            .because("what answers on ostler's socket is not the daemon: its reply is not JSON-RPC")
    })?;
    if message.method.is_none() {
        return Ok(Some(message));
    }
    if let Ok(event) = message.into_call() {
        hear(event);
    }
    Ok(None)
}

/// A few requests to one daemon.
pub struct Connection {
    channel: Channel,
    /// For them all, if the caller would rather do without than wait.
    deadline: Option<Awake>,
    /// What the daemon has said unasked, if the caller wants that. Otherwise a warning is shown.
    events: Option<Vec<Event>>,
}

impl Connection {
    pub fn new(home: &Home, deadline: Awake) -> Result<Self> {
        Ok(Self { channel: connect(home, deadline)?, deadline: Some(deadline), events: None })
    }

    pub fn if_running(home: &Home, deadline: Awake) -> Option<Self> {
        Some(Self { channel: dial(home).ok()?, deadline: Some(deadline), events: None })
    }

    pub fn keeping_events(channel: Channel) -> Self {
        Self { channel, deadline: None, events: Some(Vec::new()) }
    }

    pub fn events(&self) -> &[Event] {
        self.events.as_deref().unwrap_or_default()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.events().iter().filter_map(|event| match event {
            Event::Warning { message, .. } => Some(message.clone()),
            _ => None,
        })
    }

    /// It is carried out before any later request, and gets no reply.
    pub fn tell(&mut self, request: &Request) {
        self.channel.send(&Call::new(None, request));
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let hear = |event| match &mut self.events {
            Some(events) => events.push(event),
            None => show_warning(event),
        };
        match converse(&mut self.channel, request, self.deadline, hear)? {
            Heard::Reply(reply) => reply.into_answer(),
            Heard::Gone => Err(vanished()),
            Heard::OutOfTime => Err(hung()),
        }
    }

    pub fn into_channel(self) -> Channel {
        self.channel
    }
}
