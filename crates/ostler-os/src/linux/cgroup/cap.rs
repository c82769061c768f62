//! A memory cap that the kernel enforces.
//!
//! A cgroup can have members or limited children, but not both. So a cap takes this shape:
//!
//! ```text
//! base/                  our own cgroup, a new systemd scope, or an enclosing cap
//!   ostler-aside/        ostler's own processes, if they were in the base; its caps share it
//!   ostler-NAME.cap/     the limit
//!     members/           the command
//!     ostler-OTHER.cap/  the cap of a nested session
//! ```
//!
//! In a scope the keeper comes along. Otherwise systemd would remove the scope, and with it the
//! count of kills, as soon as the kernel had killed the last member.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use ostler_core::model::process::ProcessId;
use serde::{Deserialize, Serialize};

use super::{Location, Version, field, systemd, text, tree};
use crate::process;

/// What holds a tree that has such a cap, as `doctor` names it.
pub const CONTAINMENT: &str = "cgroup";
/// Making a cgroup costs too much to do for each command.
pub const IS_FOR_COMMANDS: bool = false;

const PREFIX: &str = "ostler-";
const CAP: &str = ".cap";
const ASIDE: &str = "ostler-aside";
const MEMBERS: &str = "members";

/// How a cap can be had.
#[derive(Debug, Serialize, Deserialize)]
pub struct Plan(Base);

#[derive(Debug, Serialize, Deserialize)]
enum Base {
    /// The machine's root, where members and limited children may mix.
    Root(PathBuf),
    /// A delegated cgroup with only ostler's own processes.
    Own(PathBuf),
    /// The cap of an enclosing session.
    Cap(PathBuf),
    /// A new scope in this slice.
    Scope(PathBuf),
}

/// Says how a cap can be had, or why not. It changes nothing.
pub fn plan() -> Result<Plan, String> {
    let own = Location::own(Path::new("/")).ok_or("this process's cgroup is not mounted")?;
    if own.version == Version::V1 {
        return Err("the memory controller is on cgroup v1".into());
    }
    let base = beneath(&own).or_else(|obstacle| {
        let obstacle = format!("the cgroup {} {obstacle}", own.folder.display());
        if !systemd::is_running() {
            return Err(obstacle);
        }
        systemd::slice_for_scope(&own, systemd::PATIENCE)
            .map(Base::Scope)
            .map_err(|other| format!("{obstacle}, and {other}"))
    });
    base.map(Plan)
}

fn beneath(own: &Location) -> Result<Base, &'static str> {
    let folder = &own.folder;
    if !tree::has_memory_controller(folder) {
        return Err("has no memory controller");
    }
    if !tree::is_writable(folder) {
        return Err("is not writable");
    }
    if let Some(cap) = folder.parent().filter(|parent| is_cap(parent)).filter(|_| folder.ends_with(MEMBERS)) {
        return Ok(Base::Cap(cap.into()));
    }
    if let Some(base) = folder.parent().filter(|_| folder.ends_with(ASIDE)) {
        return Ok(Base::Own(base.into()));
    }
    let is_root = tree::is_machine_root(folder);
    if !is_root && tree::members(folder).into_iter().any(is_stranger) {
        return Err("holds other programs");
    }
    if systemd::is_running() && !systemd::has_delegated(own) {
        return Err("is not delegated");
    }
    Ok(if is_root { Base::Root(folder.into()) } else { Base::Own(folder.into()) })
}

pub(crate) fn is_cap(folder: &Path) -> bool {
    tree::name(folder).starts_with(PREFIX) && tree::name(folder).ends_with(CAP)
}

fn is_stranger(pid: u32) -> bool {
    match process::with_pid(pid) {
        _ if pid == std::process::id() => false,
        Some(member) => !member.is_ostler() || !process::belongs_to_this_user(member.id),
        None => true,
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Base::Root(base) | Base::Own(base) => write!(formatter, "a cgroup beneath {}", base.display()),
            Base::Cap(_) => write!(formatter, "a cgroup within the cap of the enclosing session"),
            Base::Scope(_) => write!(formatter, "a cgroup in a new systemd user scope"),
        }
    }
}

impl Plan {
    /// Puts `process`, a child of ours that has not run yet, under a limit that swap cannot stretch.
    /// After a failure it is under no new limit, and can still be run.
    pub fn apply(self, name: &str, limit_bytes: u64, process: ProcessId) -> io::Result<KernelCap> {
        let stem = stem(name, process);
        let aside = |base: &Path| Some(base.join(ASIDE));
        let (refuge, aside, base) = match self.0 {
            Base::Root(base) => (base.clone(), None, base),
            Base::Cap(base) => (base.join(MEMBERS), None, base),
            Base::Own(base) => (base.clone(), aside(&base), base),
            Base::Scope(slice) => {
                let scope = slice.join(format!("{stem}.scope"));
                let properties: [&[&str]; 2] =
                    [&["Description", "s", "ostler session"], &["Delegate", "b", "true"]];
                systemd::start_scope(
                    &scope,
                    &[std::process::id(), process.pid],
                    &properties,
                    systemd::PATIENCE,
                )?;
                (scope.clone(), aside(&scope), scope)
            }
        };
        let cap = KernelCap { folder: base.join(format!("{stem}{CAP}")), aside, refuge };
        match cap.build(&base, limit_bytes, process) {
            Ok(()) => Ok(cap),
            Err(error) => {
                let _ = cap.remove();
                Err(error)
            }
        }
    }
}

/// A name that suits both a folder and a systemd unit, and that no other cap has.
fn stem(name: &str, process: ProcessId) -> String {
    let plain: String =
        name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    format!("{PREFIX}{plain}-{}-{}", process.pid, process.start)
}

/// A cap in force. It outlives this value, so another process can remove it from a stored copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelCap {
    folder: PathBuf,
    aside: Option<PathBuf>,
    /// Where everyone is once the cap has gone.
    refuge: PathBuf,
}

impl KernelCap {
    fn build(&self, base: &Path, limit_bytes: u64, process: ProcessId) -> io::Result<()> {
        if let Some(aside) = &self.aside {
            tree::create(aside)?;
            // A stranger who came since the plan stays, and the next step fails.
            for pid in tree::members(base).into_iter().filter(|pid| *pid == process.pid || !is_stranger(*pid))
            {
                let _ = tree::admit(aside, pid);
            }
        }
        tree::share_memory_controller(base)?;
        tree::create(&self.folder)?;
        tree::set(&self.folder, "memory.max", limit_bytes)?;
        // A kernel that keeps no account of swap has no such file, which matters only if there is swap.
        tree::set(&self.folder, "memory.swap.max", 0).or_else(|error| {
            let swap = field(&text(Path::new("/proc/meminfo")), "SwapTotal:");
            if swap == Some(0) { Ok(()) } else { Err(error) }
        })?;
        tree::share_memory_controller(&self.folder)?;
        let members = self.folder.join(MEMBERS);
        tree::create(&members)?;
        tree::admit(&members, process.pid)
    }

    /// How many members the kernel has killed, once this cap has been reached. Until then, a kill
    /// has another cause: a nested cap, or the machine itself.
    pub fn oom_kills(&self) -> u64 {
        let count = |file, event| field(&text(&self.folder.join(file)), event);
        match count("memory.events.local", "oom") {
            Some(0) => 0,
            _ => count("memory.events", "oom_kill").unwrap_or(0),
        }
    }

    /// Frees whatever still runs under the cap, nested caps included, and kills nothing. A systemd
    /// scope stays, with no limit, until its last member has gone. Already removed is success.
    pub fn remove(self) -> io::Result<()> {
        // First, so that the limit is gone even if a member cannot be moved.
        let _ = tree::set(&self.folder, "memory.max", "max");
        let Some(aside) = self.aside.filter(|aside| aside.exists()) else {
            return tree::dissolve(&self.folder, &self.refuge);
        };
        tree::dissolve(&self.folder, &aside)?;
        let restored = match tree::withdraw_memory_controller(&self.refuge) {
            // Another cap still uses the base, and the last to go restores it.
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => return Ok(()),
            withdrawn => withdrawn.and_then(|()| tree::dissolve(&aside, &self.refuge)),
        };
        // systemd removes a scope the moment it is empty.
        if aside.exists() { restored } else { Ok(()) }
    }
}
