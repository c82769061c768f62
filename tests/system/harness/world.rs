//! One test's folder, user and processes.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Process, Ran, Running, Signal, wait_for};

const NOBODY: u32 = 65534;
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

/// Scripts run in its folder, which is also `HOME`. `OSTLER_HOME` is `ostler` inside that.
pub struct World {
    folder: TempDir,
    /// Root's tests run as this user, so that nothing passes by privilege.
    user: Option<u32>,
    /// Scripts join the user and mount namespaces of this process.
    pub(super) namespaces: Option<Process>,
}

impl World {
    pub fn new() -> Self {
        // Unlike /tmp, it is usually on the same disk as the build, so the binary can be linked.
        let parent = fs::canonicalize("/var/tmp").unwrap();
        let folder = tempfile::Builder::new().prefix("ostler-system-").tempdir_in(parent).unwrap();
        let world =
            Self { folder, user: rustix::process::geteuid().is_root().then_some(NOBODY), namespaces: None };
        world.give_to_user(world.folder.path());
        for name in ["bin", "ostler"] {
            fs::create_dir(world.path(name)).unwrap();
            world.give_to_user(&world.path(name));
        }
        world.install_programs();
        world.configure("");
        world
    }

    pub fn with_settings(toml: &str) -> Self {
        let world = Self::new();
        world.configure(toml);
        world
    }

    /// Replaces the settings, of which `[guard]` must come last. Only the guest may write cgroups.
    pub fn configure(&self, toml: &str) {
        let table = if toml.contains("[guard]") { "" } else { "[guard]\n" };
        self.write("ostler/config.toml", format!("{toml}{table}kernel_cap = false\n"));
    }

    /// For tests of what ignores TERM.
    pub fn with_short_grace() -> Self {
        Self::with_settings("[leases]\ngrace = \"200ms\"\n")
    }

    /// The checkout may be closed to the test user. Another process does the copying, since a file
    /// that we had open for writing while another test forked could not be run.
    fn install_programs(&self) {
        let binary = Path::new(env!("CARGO_BIN_EXE_ostler"));
        let is_linked = fs::metadata(binary).unwrap().permissions().mode() & 0o005 == 0o005
            && fs::hard_link(binary, self.path("bin/ostler")).is_ok();
        let programs = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/programs")).unwrap();
        let mut install = Command::new("install");
        install.args(programs.map(|entry| entry.unwrap().path())).args((!is_linked).then_some(binary));
        assert!(install.arg(self.path("bin")).status().unwrap().success());
    }

    fn give_to_user(&self, path: &Path) {
        chown(path, self.user, self.user).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        // Whoever waits for the contents may move the file at once.
        let mut file = fs::File::create(self.path(name)).unwrap();
        self.give_to_user(&self.path(name));
        file.write_all(contents.as_ref()).unwrap();
    }

    /// Waits until a file ends in a whole line, and gives it without the last line feed.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        wait_for(name, || Some(fs::read_to_string(self.path(name)).ok()?.strip_suffix('\n')?.to_owned()))
    }

    /// A bash script in a process session of its own, with nothing inherited from the test runner.
    pub fn command(&self, script: &str) -> Command {
        self.session_leader(&[], script)
    }

    pub(super) fn session_leader(&self, options: &[&str], script: &str) -> Command {
        let mut command = Command::new("env");
        command.arg("--default-signal");
        if let Some(Process { pid, .. }) = &self.namespaces {
            command.args(["nsenter", "--user", "--mount", "--preserve-credentials", "--target"]);
            command.args([&pid.to_string(), "env", "--chdir"]).arg(self.folder.path());
        }
        command.arg("setsid").args(options).args(["bash", "--norc", "-c", script]);
        self.confine(command)
    }

    /// A program of `bin`, which costs much less than a script. The line is split at spaces.
    #[allow(dead_code, reason = "the chaos run uses it")]
    pub fn program(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(self.path("bin").join(words.next().unwrap()));
        command.args(words).process_group(0);
        self.confine(command)
    }

    fn confine(&self, mut command: Command) -> Command {
        command.current_dir(self.folder.path()).env_clear();
        command.env("PATH", format!("{}:{SYSTEM_PATH}", self.path("bin").display()));
        command.env("SHELL", "/bin/sh");
        command.env("HOME", self.folder.path()).env("OSTLER_HOME", self.path("ostler"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn spawn(&self, script: &str) -> Running {
        Running::start(&mut self.command(script))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Ran {
        self.spawn(script).finish()
    }

    /// Runs a script that must succeed.
    #[track_caller]
    pub fn ok(&self, script: &str) -> Ran {
        self.sh(script).exits(0)
    }

    /// Runs the binary with these arguments.
    #[track_caller]
    pub fn ostler(&self, arguments: &str) -> Ran {
        self.sh(&format!("ostler {arguments}"))
    }

    /// Waits for a lease with this label to be in this state.
    #[track_caller]
    pub fn lease(&self, label: &str, state: &str) -> Value {
        wait_for(&format!("lease `{label}` to be {state}"), || {
            self.leases("--all").into_iter().find(|lease| lease["label"] == label && lease["state"] == state)
        })
    }

    /// Waits for the process that `mark`, `idle` or `stubborn` gave this name. It may have ended since.
    #[track_caller]
    pub fn process(&self, name: &str) -> Process {
        Process::from_stat(&self.read(&format!("{name}.pid"))).unwrap()
    }

    /// Starts an idle process outside every session.
    #[track_caller]
    pub fn start_idle(&self, name: &str) -> Process {
        self.spawn(&format!("exec idle {name}"));
        self.process(name)
    }

    /// Leaves an idle process on a new command lease, whose label is its name.
    #[track_caller]
    pub fn leave_idle(&self, options: &str, name: &str) -> Process {
        self.ok(&format!("ostler exec {options} --label {name} -- sh -c 'idle {name} >/dev/null 2>&1 &'"));
        self.process(name)
    }

    /// Starts a marked shell script in the background, whose label is its name, and gives its lease's id.
    #[track_caller]
    pub fn start_job(&self, options: &str, name: &str, script: &str) -> String {
        self.write(&format!("{name}.sh"), script);
        let start =
            format!("ostler start --json --wait 0s {options} --label {name} -- mark {name} sh {name}.sh");
        let result = self.sh(&start).exits(124).json();
        self.process(name);
        super::id_of(&result).to_owned()
    }

    /// Every signal that a live `witness` has received so far.
    #[track_caller]
    pub fn signals(&self, witness: &str) -> Vec<String> {
        // Pending signals are taken lowest first, so this one is the last.
        self.process(witness).signal(Signal::SYS);
        let log = wait_for("the witness's report", || {
            Some(self.read(&format!("{witness}.signals")).strip_suffix("SYS")?.to_owned())
        });
        log.lines().filter(|name| *name != "SYS").map(str::to_owned).collect()
    }

    /// The live daemons of this world. Unlike [`Self::daemon`], it starts none.
    pub fn daemons(&self) -> Vec<Process> {
        self.processes().into_iter().filter(|process| process.name() == "ostler-daemon").collect()
    }

    /// The daemon, which is started if there is none.
    #[track_caller]
    pub fn daemon(&self) -> Process {
        Process::with_pid(self.daemon_pid()).unwrap()
    }

    /// Every live process that this test started, ostler's own included.
    pub fn processes(&self) -> Vec<Process> {
        let is_inside = |process: &Process| {
            // A process can hide its links, as ssh-agent does, but not its arguments.
            let arguments = fs::read(format!("/proc/{}/cmdline", process.pid)).unwrap_or_default();
            String::from_utf8_lossy(&arguments).contains(self.path("").to_str().unwrap())
                || ["cwd", "exe"].into_iter().any(|link| {
                    fs::read_link(format!("/proc/{}/{link}", process.pid))
                        .is_ok_and(|target| target.starts_with(self.folder.path()))
                })
        };
        let (mut ours, mut others): (Vec<_>, Vec<_>) = Process::all().partition(is_inside);
        loop {
            let is_child = |other: &mut Process| other.parent().is_some_and(|parent| ours.contains(&parent));
            let children: Vec<Process> = others.extract_if(.., is_child).collect();
            if children.is_empty() {
                return ours;
            }
            ours.extend(children);
        }
    }

    /// Waits until at most the daemon is left.
    #[track_caller]
    pub fn wait_until_empty(&self) {
        super::wait_until("every process to end", || {
            self.processes().iter().all(|process| process.name() == "ostler-daemon")
        });
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let mut left = self.processes();
        if std::thread::panicking() {
            let names: Vec<_> = left.iter().map(|process| (process.pid, process.name())).collect();
            eprintln!("still running: {names:?}");
        }
        while !left.is_empty() {
            left.iter().for_each(|process| process.signal(Signal::KILL));
            left.iter().for_each(Process::wait_until_gone);
            left = self.processes();
        }
    }
}
