//! The processes of the self-test. Each ends by itself once the test is over, however that came about.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use clap::ValueEnum;
use ostler_core::model::failure::{Doing, Result};
use ostler_os::detach;

use crate::cli::output;

/// The test holds a lock on this file.
pub const RUNNING: &str = "running";
pub const ROLL_CALL: &str = "roll-call";
pub const GO: &str = "go";
pub const ANSWER: &str = "done\n";
pub const ANSWER_CODE: u8 = 7;
pub const OSTLER_VARIABLE: &str = "OSTLER_UNDER_TEST";
pub const TICK: Duration = Duration::from_millis(10);
/// It stops growing here, should no cap stop it.
const RUNAWAY_MEBIBYTES: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Role {
    Agent,
    /// The parent of the leak, which exits at once.
    Leaker,
    Leak,
    Pin,
    Stranger,
    Slow,
    Runaway,
}

impl Role {
    /// The arguments that have this program play it.
    pub fn words(self) -> [String; 2] {
        ["self-test-actor".to_owned(), format!("{self:?}").to_lowercase()]
    }

    /// It is locked for as long as the actor lives, which shows that without ostler's own view of processes.
    pub fn life_file(self) -> String {
        format!("{self:?}.life")
    }

    pub fn start_file(self) -> String {
        format!("{self:?}.started")
    }

    pub fn answer_file(self) -> String {
        format!("{self:?}.answered")
    }
}

pub fn is_locked(file: impl AsRef<Path>) -> bool {
    File::open(file).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub fn play(role: Role) -> Result<ExitCode> {
    act(role).doing("play a part in the self-test")
}

fn act(role: Role) -> io::Result<ExitCode> {
    if !is_locked(RUNNING) {
        return Err(io::Error::other("none is running in this folder"));
    }
    if role == Role::Leak {
        detach::leave_session();
    }
    let life = File::create(role.life_file())?;
    life.lock()?;
    fs::write(role.start_file(), "")?;
    match role {
        Role::Agent => leave_a_leak_and_a_pin()?,
        Role::Leaker => drop(actor(Role::Leak).spawn()?),
        Role::Leak | Role::Pin | Role::Stranger => {
            idle_until(|| Path::new(ROLL_CALL).exists());
            fs::write(role.answer_file(), "")?;
            idle_until(|| false);
        }
        Role::Slow => {
            idle_until(|| Path::new(GO).exists());
            output::print(ANSWER.as_bytes());
            return Ok(ANSWER_CODE.into());
        }
        Role::Runaway => run_away(),
    }
    Ok(ExitCode::SUCCESS)
}

fn idle_until(mut is_done: impl FnMut() -> bool) {
    while is_locked(RUNNING) && !is_done() {
        std::thread::sleep(TICK);
    }
}

/// The path by which it was started, since the file behind a link would make ostler take it for a part of itself.
fn own_path() -> PathBuf {
    std::env::args_os().next().unwrap_or_default().into()
}

fn actor(role: Role) -> Command {
    let mut command = Command::new(own_path());
    command.args(role.words()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn leave_a_leak_and_a_pin() -> io::Result<()> {
    actor(Role::Leaker).status()?;
    let mut start = Command::new(std::env::var_os(OSTLER_VARIABLE).unwrap_or_default());
    start.args(["start", "--pin", "--wait=0s", "--"]).arg(own_path()).args(Role::Pin.words()).status()?;
    idle_until(|| {
        [Role::Leak, Role::Pin, Role::Stranger].iter().all(|it| Path::new(&it.start_file()).exists())
    });
    Ok(())
}

fn run_away() {
    let mut held = Vec::new();
    idle_until(|| {
        // A job's limit refuses memory instead of killing.
        let mut block = Vec::new();
        if held.len() < RUNAWAY_MEBIBYTES && block.try_reserve_exact(1 << 20).is_ok() {
            block.resize(1 << 20, 1_u8);
            held.push(std::hint::black_box(block));
        }
        false
    });
}
