//! Getting a cgroup from systemd, which owns the hierarchy wherever it runs.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{Location, number, text, tree};
use crate::process;

/// For one question, or for starting a scope, while a command waits to start.
pub const PATIENCE: Duration = Duration::from_secs(1);
const MANAGER: [&str; 3] =
    ["org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"];
const SLICE: &str = "app.slice";
/// Each file is empty, or starts with `max`, unless it limits its cgroup.
const LIMITS: [&str; 8] = [
    "memory.max",
    "memory.high",
    "memory.swap.max",
    "memory.swap.high",
    "cpu.max",
    "cpuset.cpus",
    "cpuset.mems",
    "io.max",
];

pub fn is_running() -> bool {
    Path::new("/run/systemd/system").exists()
}

fn is_user_manager(folder: &Path) -> bool {
    tree::name(folder).starts_with("user@")
}

/// Whether systemd leaves this cgroup to its members. Permissions do not tell: root can write to
/// every cgroup, and a user to all of those under their manager.
pub fn has_delegated(own: &Location) -> bool {
    let is_unit = |folder: &&Path| {
        folder.extension().is_some_and(|kind| kind == "service" || kind == "scope" || kind == "slice")
    };
    let Some(unit) = own.lineage().find(is_unit) else { return own.folder != own.mount };
    let manager = if unit.ancestors().skip(1).any(is_user_manager) { "--user" } else { "--system" };
    let question = [manager, "show", "--property=Delegate", "--", tree::name(unit)];
    ask("systemctl", &question, Instant::now() + PATIENCE).is_ok_and(|answer| answer == "Delegate=yes")
}

/// The slice in which the user's manager would start a scope, if we may move there.
pub fn slice_for_scope(own: &Location, patience: Duration) -> Result<PathBuf, String> {
    let question = [&["--user", "get-property"], &MANAGER[..], &["ControlGroup", "DefaultTasksMax"]].concat();
    let answer = ask("busctl", &question, Instant::now() + patience)
        .map_err(|error| format!("no systemd user manager answers ({error})"))?;
    let (manager, default_tasks) =
        parse_properties(&answer).ok_or_else(|| format!("systemd gave an unknown answer: {answer:?}"))?;
    let manager = own.mount.join(manager);
    // A sandbox can share the bus of a manager to which our pids mean other processes.
    let shares_our_pids = tree::members(&manager.join("init.scope"))
        .into_iter()
        .filter_map(process::with_pid)
        .any(|member| !process::is_in_inner_namespace(member.id));
    if !shares_our_pids {
        return Err("the systemd user manager is outside this container".into());
    }
    if !tree::has_memory_controller(&manager) {
        return Err("the systemd user manager has no memory controller".into());
    }
    // A system service has restrictions that no file shows, such as on devices and addresses.
    if !manager.parent().is_some_and(|user| own.folder.starts_with(user)) {
        return Err("a systemd user scope would take the command out of its service or login".into());
    }
    // A login's own scope outlives the logout, and the user's manager does so only if it lingers.
    if !own.folder.starts_with(&manager) && !lingers(patience) {
        return Err(
            "a systemd user scope would end pins at your logout; `loginctl enable-linger` prevents that"
                .into(),
        );
    }
    let slice = manager.join(SLICE);
    match lifted_limit(own, &slice, default_tasks) {
        Some(file) => Err(format!("a systemd user scope would lift the limit in {}", file.display())),
        None => Ok(slice),
    }
}

fn lingers(patience: Duration) -> bool {
    let user = rustix::process::getuid().as_raw().to_string();
    let question = ["show-user", "--property=Linger", &user];
    ask("loginctl", &question, Instant::now() + patience).is_ok_and(|answer| answer == "Linger=yes")
}

fn parse_properties(answer: &str) -> Option<(&str, u64)> {
    let (cgroup, tasks) = answer.strip_prefix("s \"/")?.split_once("\"\nt ")?;
    Some((cgroup, tasks.parse().ok()?))
}

/// A limit that holds where we are, and would not in a new scope.
fn lifted_limit(own: &Location, slice: &Path, default_tasks: u64) -> Option<PathBuf> {
    own.lineage().take_while(|folder| !slice.starts_with(folder)).find_map(|folder| {
        let is_set = |file: &PathBuf| text(file).split_whitespace().next().is_some_and(|word| word != "max");
        // Nearly every unit has the default, and so will the scope.
        let has_few_tasks = |file: &PathBuf| number(file).is_some_and(|tasks| tasks < default_tasks);
        let tasks = || Some(folder.join("pids.max")).filter(has_few_tasks);
        LIMITS.iter().map(|file| folder.join(file)).find(is_set).or_else(tasks)
    })
}

/// Moves the processes to a new scope, which goes away with its last member.
pub fn start_scope(scope: &Path, pids: &[u32], more: &[&[&str]], patience: Duration) -> io::Result<()> {
    let deadline = Instant::now() + patience;
    let numbers: Vec<String> = [pids.len() as u32].iter().chain(pids).map(u32::to_string).collect();
    let members: Vec<&str> = ["PIDs", "au"].into_iter().chain(numbers.iter().map(String::as_str)).collect();
    let start = |properties: &[&[&str]]| {
        let count = properties.len().to_string();
        let call = ["StartTransientUnit", "ssa(sv)a(sa(sv))", tree::name(scope), "fail", &count];
        let arguments = [&["--user", "call"], &MANAGER[..], &call, &properties.concat(), &["0"]].concat();
        ask("busctl", &arguments, deadline)
    };
    let common: [&[&str]; 4] = [
        &["OOMPolicy", "s", "continue"],
        &members,
        &["Slice", "s", SLICE],
        &["CollectMode", "s", "inactive-or-failed"],
    ];
    let properties = [&common, more].concat();
    // A systemd that refuses `OOMPolicy` on a scope is too old to stop one for an OOM kill.
    start(&properties).or_else(|error| match error.to_string().contains("OOMPolicy") {
        true => start(&properties[1..]),
        false => Err(error),
    })?;
    // The answer only says that the job is queued.
    let have_moved = || {
        let members = tree::members(scope);
        pids.iter().all(|pid| members.contains(pid) || crate::unix::is_gone(*pid))
    };
    until(deadline, || Ok(have_moved().then_some(())))
}

pub fn set_cpu_weight(scope: &Path, weight: u64, patience: Duration) -> io::Result<()> {
    let weight = weight.to_string();
    let call = ["SetUnitProperties", "sba(sv)", tree::name(scope), "true", "1", "CPUWeight", "t", &weight];
    ask("busctl", &[&["--user", "call"], &MANAGER[..], &call].concat(), Instant::now() + patience).map(drop)
}

/// Runs one of systemd's clients. Their own time limits do not cover connecting to the bus.
#[allow(clippy::disallowed_methods, reason = "it ends only the client that it has just started")]
fn ask(program: &str, arguments: &[&str], deadline: Instant) -> io::Result<String> {
    let (mut output, writer) = io::pipe()?;
    let mut child = Command::new(program)
        .args(arguments)
        .env("SYSTEMD_LOG_LEVEL", "err")
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()
        .map_err(|error| io::Error::new(error.kind(), format!("{program}: {error}")))?;
    let status = until(deadline, || child.try_wait()).inspect_err(|error| {
        // After any other failure it may have been collected, and its pid may be a stranger's.
        if error.kind() == io::ErrorKind::TimedOut {
            let _ = child.kill();
            let _ = child.wait();
        }
    })?;
    // Something that it started may still hold the pipe.
    rustix::io::ioctl_fionbio(&output, true)?;
    let mut bytes = Vec::new();
    let _ = output.read_to_end(&mut bytes);
    let answer = String::from_utf8_lossy(&bytes).trim().to_owned();
    if status.success() { Ok(answer) } else { Err(io::Error::other(format!("{program}: {answer}"))) }
}

fn until<T>(deadline: Instant, mut attempt: impl FnMut() -> io::Result<Option<T>>) -> io::Result<T> {
    loop {
        match attempt()? {
            Some(result) => return Ok(result),
            None if Instant::now() < deadline => sleep(Duration::from_millis(2)),
            None => return Err(io::Error::new(io::ErrorKind::TimedOut, "systemd took too long")),
        }
    }
}
