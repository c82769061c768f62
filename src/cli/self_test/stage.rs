//! The folder of a self-test, and the running of ostler in it.

use std::cell::{Cell, RefCell};
use std::env::{self, consts::EXE_SUFFIX};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use clap::ValueEnum;
use ostler_core::model::failure::{Doing, Failure, Result};
use ostler_core::model::lease;
use ostler_core::model::session::{LEASE_VARIABLE, SESSION_VARIABLE};
use ostler_core::model::time::Awake;
use ostler_core::protocol::view::Leases;
use ostler_os::{clock, detach, files};
use serde::de::DeserializeOwned;

use super::actor::{OSTLER_VARIABLE, RUNNING, Role, TICK, is_locked};
use super::broken;
use crate::state::home::HOME_VARIABLE;

/// Tidying up has two steps, and each gets this share of the test's own time.
const TIDYING_SHARE: u32 = 5;
/// Each call of ostler shares the lock on this file. One that outlived the test could start the daemon anew.
const CALLING: &str = "calling";

pub struct Stage {
    folder: PathBuf,
    ostler: PathBuf,
    /// This program under another name, so that it counts as a user's.
    actor: PathBuf,
    /// On [`RUNNING`] and [`CALLING`].
    locks: RefCell<Option<[File; 2]>>,
    sweeper: Cell<Option<Child>>,
    patience: Duration,
    deadline: Cell<Awake>,
}

pub struct Started {
    name: String,
    child: Child,
    /// Files, since a process that is meant to live on could hold a pipe open.
    streams: [PathBuf; 2],
}

pub struct Finished {
    name: String,
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

impl Stage {
    pub fn new(patience: Duration) -> Result<Self> {
        let id = crate::new_id();
        let stage = Self::named(&id, patience)?;
        let lock = |name| {
            let file = File::create(stage.folder.join(name))?;
            file.lock().map(|()| file)
        };
        let prepare = || {
            let words = ["self-test-sweeper", &id, &patience.as_secs().to_string()];
            stage.sweeper.set(Some(detach::start_companion(&words, Stdio::null())?));
            fs::create_dir(&stage.folder)?;
            files::create_private_dir(&stage.folder)?;
            duplicate(&stage.ostler, &stage.actor)?;
            stage.locks.replace(Some([lock(RUNNING)?, lock(CALLING)?]));
            Ok::<_, std::io::Error>(())
        };
        prepare()
            .inspect_err(|_| drop(fs::remove_dir_all(&stage.folder)))
            .doing(format_args!("prepare {}", stage.folder.display()))?;
        Ok(stage)
    }

    /// It makes nothing.
    pub fn named(id: &str, patience: Duration) -> Result<Self> {
        if !lease::is_id(id) {
            return Err(broken("that is not the id of a self-test"));
        }
        let deadline = Cell::new(clock::awake() + patience);
        let ostler = env::current_exe().doing("find the path of ostler")?;
        let folder = std::path::absolute(env::temp_dir().join(format!("ostler-self-test-{id}")))
            .doing("find the folder for temporary files")?;
        let actor = folder.join(format!("self-test{EXE_SUFFIX}"));
        Ok(Self {
            folder,
            ostler,
            actor,
            locks: RefCell::default(),
            sweeper: Cell::default(),
            patience,
            deadline,
        })
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null());
        command.env(HOME_VARIABLE, self.folder.join("home")).env(OSTLER_VARIABLE, &self.ostler);
        command.env_remove(SESSION_VARIABLE).env_remove(LEASE_VARIABLE);
        command
    }

    pub fn spawn_actor(&self, role: Role) -> Result<()> {
        let mut command = self.command(&self.actor);
        command.args(role.words()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(drop).doing(format_args!("run {}", self.actor.display()))
    }

    /// The role is that of the command which ostler is to run.
    pub fn spawn_ostler(&self, arguments: &[&str], role: Option<Role>) -> Result<Started> {
        let (name, id) = (format!("`ostler {}`", arguments[0]), crate::new_id());
        let streams = ["out", "err"].map(|stream| self.folder.join(format!("{id}.{stream}")));
        let mut command = self.command(&self.ostler);
        command.args(arguments);
        if let Some([_, calling]) = &*self.locks.borrow() {
            command.stdin(calling.try_clone().doing("share a lock")?);
        }
        if let Some(role) = role {
            command.arg("--").arg(&self.actor).args(role.words());
        }
        let mut spawn =
            || command.stdout(File::create(&streams[0])?).stderr(File::create(&streams[1])?).spawn();
        Ok(Started { child: spawn().doing(format_args!("start {name}"))?, name, streams })
    }

    pub fn finish(&self, mut started: Started) -> Result<Finished> {
        self.wait_until(&started.name.clone(), || started.has_ended())?;
        let Started { name, mut child, streams } = started;
        let status = child.wait().doing(format_args!("wait for {name}"))?;
        let [stdout, stderr] = streams.map(|file| fs::read_to_string(file).unwrap_or_default());
        Ok(Finished { name, status, stdout, stderr })
    }

    /// Nothing is started once the time is up.
    pub fn ostler(&self, arguments: &[&str], role: Option<Role>) -> Result<Finished> {
        if clock::awake() >= self.deadline.get() {
            return Err(broken("no time was left to try it"));
        }
        self.finish(self.spawn_ostler(arguments, role)?)
    }

    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) -> Result<()> {
        while !holds() {
            if clock::awake() >= self.deadline.get() {
                return Err(broken(format!("gave up waiting for {what}")));
            }
            std::thread::sleep(TICK);
        }
        Ok(())
    }

    pub fn touch(&self, name: &str) -> Result<()> {
        fs::write(self.folder.join(name), "").doing(format_args!("write in {}", self.folder.display()))
    }

    pub fn has_started(&self, role: Role) -> bool {
        self.folder.join(role.start_file()).exists()
    }

    pub fn has_answered(&self, role: Role) -> bool {
        self.folder.join(role.answer_file()).exists()
    }

    pub fn is_alive(&self, role: Role) -> bool {
        is_locked(self.folder.join(role.life_file()))
    }

    pub fn clear(&self) -> Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        let allow_a_step = || self.deadline.set(clock::awake() + self.patience / TIDYING_SHARE);
        let has_no_lease = || {
            let listed = self.ostler(&["list", "--json"], None).and_then(Finished::json::<Leases>);
            listed.is_ok_and(|it| it.leases.is_empty())
        };
        allow_a_step();
        drop(self.locks.take());
        let is_any_alive = || {
            is_locked(self.folder.join(CALLING))
                || Role::value_variants().iter().any(|role| self.is_alive(*role))
        };
        let ended = self.wait_until("the test's processes to end", || !is_any_alive() && has_no_lease());
        allow_a_step();
        let stopped = self.ostler(&["daemon", "stop"], None).and_then(Finished::succeeded);
        // On Windows, a process that is just leaving still holds its files.
        let removal = format!("the removal of {}", self.folder.display());
        ended.and(stopped).and(self.wait_until(&removal, || fs::remove_dir_all(&self.folder).is_ok()))
    }
}

impl Drop for Stage {
    /// The sweeper has work left only if the folder is still there, and that is not waited for.
    fn drop(&mut self) {
        if let Some(mut sweeper) = self.sweeper.take().filter(|_| !self.folder.exists()) {
            let _ = sweeper.wait();
        }
    }
}

/// A link can be run even from a folder that allows no programs. Elsewhere a process is named after the file itself.
fn duplicate(program: &Path, to: &Path) -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    return std::os::unix::fs::symlink(program, to);
    #[cfg(not(target_os = "linux"))]
    return fs::copy(program, to).map(drop);
}

impl Started {
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Finished {
    fn failure(&self) -> Failure {
        broken(format!("{} ended with {}\n{}{}", self.name, self.status, self.stdout, self.stderr).trim_end())
    }

    pub fn succeeded(self) -> Result<()> {
        if self.status.success() { Ok(()) } else { Err(self.failure()) }
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_str(&self.stdout).map_err(|_| self.failure())
    }
}
