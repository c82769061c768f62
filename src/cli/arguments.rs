//! The command line's grammar and its help.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand};
use ostler_core::hosts::{
    self,
    profile::{Habits, Profile},
};
use ostler_core::settings::parse_duration;

use super::limits::{Memory, parse_memory};
use super::self_test;

/// Looks after what AI coding agents start
#[derive(Parser)]
#[command(name = "ostler", version)]
pub struct Cli {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
// Building the options of every command would slow down each hook.
#[command(defer = true)]
pub enum Command {
    /// Run a command as a new session, and reclaim what it leaves
    #[command(after_help = "Examples:
  ostler run -- dsh web
  ostler run --session review --memory 8G --low-priority -- claude")]
    Run(Run),
    /// Run a command in a session; what it leaves stays leased
    #[command(after_help = "Examples:
  ostler exec --session demo -- sh -c 'python3 -m http.server & echo started'
  ostler exec --ttl 1h --label docs -- mdbook serve")]
    Exec(Exec),
    /// Capture a command's output; a long one moves to the background
    #[command(after_help = "Exits like the command, or with 124 if that is still running.

Examples:
  ostler start -- cargo test
  ostler start --wait 0s --label docs --json -- mdbook serve")]
    Start(Start),
    /// Wait for a command's result
    #[command(after_help = "Example:\n  ostler wait 3fk9 --timeout 5m")]
    Wait(Wait),
    /// Print a command's captured output
    #[command(after_help = "Example:\n  ostler logs 3fk9 --tail 20 --follow")]
    Logs(Logs),
    /// List the ended background commands that nobody has acknowledged
    #[command(after_help = "Examples:
  ostler notices --session demo
  ostler notices --ack 3fk9")]
    Notices {
        /// Only those of this session
        #[arg(long, value_name = "S")]
        session: Option<String>,
        /// Acknowledge these first
        #[arg(long, value_name = "TARGET", num_args = 1..)]
        ack: Vec<String>,
    },
    /// List the active and failed leases
    #[command(after_help = "Examples:
  ostler list --port 3000
  ostler list --session demo --all")]
    List {
        /// Only those of this session
        #[arg(long, value_name = "S")]
        session: Option<String>,
        /// Only those that listen on this port
        #[arg(long, value_name = "N")]
        port: Option<u16>,
        /// Only those of the project that holds this folder
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
        /// Closed ones too, with who closed them and why
        #[arg(long)]
        all: bool,
    },
    /// Lease something that already exists
    #[command(after_help = "Examples:
  ostler register --port 5173 --pin
  ostler register --on-release 'docker rm -f test-db' --label test-db")]
    Register(Register),
    /// Keep leases past their session and their TTL
    #[command(after_help = "Example:\n  ostler pin :5173 3fk9")]
    Pin {
        /// A lease's id or its first four characters, its whole label, or :PORT
        #[arg(required = true)]
        target: Vec<String>,
    },
    /// Give a pin back to its session, or stop it if that has ended
    #[command(after_help = "Example:\n  ostler unpin 3fk9")]
    Unpin(OneTarget),
    /// Give a lease a new TTL, counted from now
    #[command(after_help = "Example:\n  ostler renew 3fk9 --ttl 2h")]
    Renew {
        #[command(flatten)]
        lease: OneTarget,
        /// Such as 30m or 4h; 0s for no expiry
        #[arg(long, value_name = "D", value_parser = parse_duration)]
        ttl: Duration,
    },
    /// Stop leases, and wait until they are gone or only still saving
    #[command(after_help = "Examples:
  ostler release :5173 'npm run dev'
  ostler release 3fk9 --force
  ostler release --project ~/shop")]
    Release {
        /// A lease's id or its first four characters, its whole label, or :PORT
        #[arg(required_unless_present = "project")]
        target: Vec<String>,
        /// All of the project that holds this folder, apart from its agents
        #[arg(long, value_name = "DIR", conflicts_with = "target")]
        project: Option<PathBuf>,
        /// Also if it is pinned or a shared program, and without a question if an agent runs in it
        #[arg(long)]
        force: bool,
    },
    /// Tell all about one lease, with its last output and its history
    #[command(after_help = "Example:\n  ostler show :5173")]
    Show(OneTarget),
    /// Stop a command if it lives, and run it again in its directory
    #[command(after_help = "It gets your environment. :PORT may be one that was lately closed.

Example:
  ostler restart :5173")]
    Restart {
        #[command(flatten)]
        lease: OneTarget,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// List the open sessions
    #[command(after_help = "Example:\n  ostler sessions --json")]
    Sessions,
    /// End a session and its children, and wait until they are gone
    #[command(after_help = "Example:\n  ostler end demo")]
    End {
        /// As `ostler sessions` names it, or at least the first four characters of that
        session: String,
    },
    /// Reclaim whatever is due
    #[command(after_help = "Example:\n  ostler sweep --dry-run")]
    Sweep {
        /// Only list it
        #[arg(long)]
        dry_run: bool,
    },
    /// Show what ostler signalled, spared or refused, and why
    Events(super::events::Options),
    /// List what agents left before ostler was there, or outside it
    Leftovers(super::leftovers::Options),
    /// Show the memory pressure, and who is using the machine
    #[command(after_help = "Example:\n  ostler status --json")]
    Status,
    /// Ask whether a tool may run now; exits with 1 on a denial
    #[command(after_help = "Example:\n  ostler gate bash && cargo build")]
    Gate {
        /// The tool's name, such as bash
        tool: String,
        /// What a shell tool would run; a plain `kill` or `ps` passes, and a broad `pkill` does not
        #[arg(long, value_name = "SHELL", allow_hyphen_values = true)]
        command: Option<String>,
        /// The session whose largest leases a denial names [default: $OSTLER_SESSION, or all]
        #[arg(long, value_name = "S")]
        session: Option<String>,
    },
    /// Suspend a lease's whole tree, and its TTL
    #[command(after_help = "Example:\n  ostler freeze 3fk9")]
    Freeze(OneTarget),
    /// Resume a frozen lease
    #[command(after_help = "Example:\n  ostler thaw 3fk9")]
    Thaw(OneTarget),
    /// Watch the machine and the leases, and act on them
    #[command(after_help = "Example:\n  ostler top")]
    Top,
    /// Print the guard's and the leases' figures as Prometheus text
    Metrics(super::metrics::Options),
    /// Serve the lease and guard tools to an MCP client
    Mcp(crate::adapters::mcp::Options),
    /// Install ostler into an agent program; safe to repeat
    #[command(after_help = "Examples:
  ostler setup claude --dry-run
  ostler setup dsh --profile web --remove")]
    Setup(Setup),
    /// Answer an agent program's hook; `setup` installs this
    #[command(after_help = r#"Example:
  echo '{"hook_event_name": "PreToolUse", "tool_name": "Bash"}' | ostler hook claude"#)]
    Hook(Hook),
    /// Check this machine, and say what ostler can enforce on it
    #[command(after_help = "Examples:\n  ostler doctor\n  ostler doctor --self-test")]
    Doctor {
        /// Try the promises on real processes, in a temporary home
        #[arg(long)]
        self_test: bool,
        /// For a machine that is too busy to finish the self-test in time
        #[arg(long, hide = true, value_parser = parse_duration, default_value = self_test::PATIENCE)]
        patience: Duration,
    },
    /// Run or stop the daemon, which otherwise comes and goes by itself
    #[command(subcommand, after_help = "Example:\n  ostler daemon stop")]
    Daemon(DaemonCommand),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(ostler completions bash)")]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write the manual pages into a folder
    #[command(after_help = "Example:\n  ostler man ~/.local/share/man/man1")]
    Man {
        /// It is created if need be
        folder: PathBuf,
    },
    /// A plugin's line to the daemon. Private, like the protocol
    #[command(hide = true)]
    Bridge {
        #[command(flatten)]
        owner: OwnerOptions,
        #[arg(long, value_parser = parse_duration)]
        keep_closed: Option<Duration>,
        /// Only print the plugin's `definitions.js`
        #[arg(long)]
        definitions: bool,
    },
    /// Print the kills by name of the script on standard input
    #[command(hide = true)]
    FindKills,
    /// Print what a shell may complete a TARGET to
    #[command(hide = true)]
    Targets,
    /// Play a part in `doctor --self-test`
    #[command(hide = true)]
    SelfTestActor { role: self_test::actor::Role },
    #[command(hide = true)]
    SelfTestSweeper { id: String, seconds: u32 },
}

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Run it in the foreground
    Run {
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Stop it; commands go on running
    Stop,
    #[command(hide = true)]
    Resume,
    #[command(hide = true)]
    Yield,
}

#[derive(Args)]
pub struct Setup {
    /// [default: every one that is installed]
    #[arg(ignore_case = true)]
    #[arg(value_parser = host_parser())]
    pub host: Option<Host>,
    /// A profile of DSH; may be repeated [default: web, headless, and any other that has the plugin]
    #[arg(long, value_name = "P")]
    pub profile: Vec<String>,
    /// Also show the session's leases and the memory in Claude Code's status line
    #[arg(long, conflicts_with = "remove")]
    pub status_line: bool,
    /// Only say what would change
    #[arg(long)]
    pub dry_run: bool,
    /// Take it out again
    #[arg(long)]
    pub remove: bool,
}

#[derive(Clone, Copy)]
pub enum Host {
    Dsh,
    Agent(&'static Profile),
}

fn host_parser() -> impl TypedValueParser<Value = Host> {
    let dsh = PossibleValue::new(hosts::dsh::NAME).help("DeepSeek Harness");
    let others = hosts::ALL.map(|host| PossibleValue::new(host.name).help(host.title));
    PossibleValuesParser::new([dsh].into_iter().chain(others))
        .map(|name| hosts::named(&name).map_or(Host::Dsh, Host::Agent))
}

fn agent_parser() -> impl TypedValueParser<Value = &'static Profile> {
    PossibleValuesParser::new(hosts::ALL.map(|host| host.name))
        .try_map(|name| hosts::named(&name).ok_or("no such host"))
}

#[derive(Args)]
pub struct Hook {
    #[arg(value_parser = agent_parser())]
    pub host: &'static Profile,
    /// Print a status line: the session's leases and ports, and the available memory
    #[arg(long)]
    pub status_line: bool,
    /// At the end of a turn, stay until there is a notice to wake the model with
    #[arg(long, hide = true)]
    pub wake: bool,
    /// Say whether the calling shell can be given a lease in this session
    #[arg(long, hide = true)]
    pub may_lease: Option<String>,
    /// Print the script that Claude Code has hidden from the calling shell's arguments
    #[arg(long, hide = true)]
    pub hidden_script: bool,
    /// Run this script of Claude Code's under a lease
    #[arg(long, hide = true, allow_hyphen_values = true)]
    pub shell: Option<OsString>,
    /// Say whether the calling shell, which is reading our start-up file, can be given a lease
    #[arg(long, hide = true)]
    pub may_restart: bool,
    #[arg(long, hide = true)]
    pub conversation: Option<String>,
    #[arg(long, hide = true)]
    pub holder: Option<u32>,
    /// A shell with its script, to run under a lease
    #[arg(last = true, hide = true)]
    pub words: Vec<OsString>,
}

#[derive(Args)]
pub struct OneTarget {
    /// A lease's id or its first four characters, its whole label, or :PORT
    pub target: String,
}

#[derive(Args, Default)]
pub struct OwnerOptions {
    /// The session, opened on first use [default: $OSTLER_SESSION, or `default`]
    #[arg(long, value_name = "S")]
    pub session: Option<String>,
    /// The process whose death ends the session
    #[arg(long, value_name = "PID")]
    pub holder: Option<u32>,
    #[arg(long, hide = true)]
    pub parent: Option<String>,
}

#[derive(Args, Default)]
pub struct LeaseOptions {
    /// A hard limit on its time in the background, such as 30m or 4h; 0s for no expiry
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    pub ttl: Option<Duration>,
    /// What to call it in lists
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub label: Option<String>,
    /// Keep it past its session and its TTL
    #[arg(long)]
    pub pin: bool,
}

#[derive(Args, Default)]
pub struct CommandLine {
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    pub words: Vec<OsString>,
}

#[derive(Args, Default)]
pub struct Limits {
    /// A memory cap such as 2G or 30%, or `none` [default: none, but `run` stays within 55% while memory is critical]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    pub memory: Option<Memory>,
    /// Give way to other programs for the processors
    #[arg(long)]
    pub low_priority: bool,
    /// Use at most N processors; 0 for all
    #[arg(long, value_name = "N")]
    pub cores: Option<usize>,
}

#[derive(Args)]
pub struct Run {
    /// A name for the session [default: the command's name and a random suffix]
    #[arg(long, value_name = "S")]
    pub session: Option<String>,
    #[command(flatten)]
    pub limits: Limits,
    /// The memory cap as a number of MiB
    #[arg(long, value_name = "MB", conflicts_with = "memory", value_parser = clap::value_parser!(u32).range(1..))]
    pub cap: Option<u32>,
    /// Only say what would be applied, and by what
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub command: CommandLine,
}

#[derive(Args, Default)]
pub struct Exec {
    #[command(flatten)]
    pub owner: OwnerOptions,
    #[command(flatten)]
    pub lease: LeaseOptions,
    #[command(flatten)]
    pub limits: Limits,
    #[arg(long, hide = true)]
    pub lease_id: Option<String>,
    /// A plugin says once that the daemon is missing, so that each command need not
    #[arg(long, hide = true)]
    pub quiet: bool,
    /// For a plugin: it serves the host, so it takes no turns for memory
    #[arg(long, hide = true)]
    pub service: bool,
    #[arg(skip)]
    pub habits: Habits,
    #[arg(skip)]
    pub unwrapped: Option<String>,
    /// In place of the caller's own.
    #[arg(skip)]
    pub directory: Option<PathBuf>,
    /// On top of the caller's own.
    #[arg(skip)]
    pub variables: Vec<(OsString, OsString)>,
    #[command(flatten)]
    pub command: CommandLine,
}

#[derive(Args)]
pub struct Start {
    /// How long to wait before it moves to the background; 0s starts it there [default: 10s]
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    pub wait: Option<Duration>,
    /// For a plugin: stay until the command ends, print its output on stderr, and exit like it
    #[arg(long, hide = true)]
    pub attached: bool,
    #[command(flatten)]
    pub exec: Exec,
}

#[derive(Args)]
pub struct Wait {
    /// A lease's id or its first four characters, its whole label, or :PORT
    pub target: String,
    /// Give up after this long, and exit with 124
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    #[arg(long, hide = true)]
    pub until_promoted: bool,
    #[arg(long, hide = true)]
    pub budget: Option<usize>,
}

#[derive(Args)]
pub struct Logs {
    /// A lease's id or its first four characters, its whole label, or :PORT
    pub target: String,
    /// Go on printing until the lease closes
    #[arg(long, short)]
    pub follow: bool,
    /// Only the last N lines
    #[arg(long, value_name = "N")]
    pub tail: Option<usize>,
    /// The bytes as they were written, with their escape sequences
    #[arg(long)]
    pub raw: bool,
    #[arg(long, hide = true)]
    pub from: Option<u64>,
    #[arg(long, hide = true)]
    pub budget: Option<usize>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("resource").required(true))]
pub struct Register {
    #[command(flatten)]
    pub owner: OwnerOptions,
    /// A process, with its descendants
    #[arg(long, value_name = "N", group = "resource")]
    pub pid: Option<u32>,
    /// The process that listens on this TCP port
    #[arg(long, value_name = "N", group = "resource")]
    pub port: Option<u16>,
    /// A shell command that cleans something up
    #[arg(long, value_name = "SHELL", group = "resource")]
    pub on_release: Option<OsString>,
    #[command(flatten)]
    pub lease: LeaseOptions,
    /// Also a process that is older than the session's holder
    #[arg(long)]
    pub force: bool,
}
