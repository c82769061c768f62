//! `leftovers`: what it shows, and how it stops. The tests on the real hosts cover what it finds.

use crate::harness::*;

const MARKS: &str = "CODEX_THREAD_ID=ended";

/// A world with a pid namespace, so that a look at the whole machine sees only this test.
struct Machine {
    world: World,
    first: Process,
}

impl Machine {
    fn new() -> Self {
        let world = World::with_settings("[leases]\ngrace = \"2s\"\n");
        // A shell collects the orphans that fall to it.
        world.write("init", "echo >ready; while :; do sleep 300; done");
        let outer =
            world.spawn("exec unshare --map-current-user --pid --fork --mount-proc bash init").process();
        world.read("ready");
        let first = world.processes().into_iter().find(|it| it.parent().as_ref() == Some(&outer)).unwrap();
        Self { world, first }
    }

    fn spawn(&self, script: &str) -> Running {
        let enter =
            format!("nsenter --user --mount --pid --preserve-credentials --target {}", self.first.pid);
        let mut command =
            self.world.command(&format!(r#"exec {enter} env --chdir "$PWD" bash -c "$SCRIPT""#));
        Running::start(command.env("SCRIPT", script))
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Ran {
        self.spawn(script).finish()
    }

    /// Leaves an orphan as a command of an ended agent would, and gives the pid of the process with this name.
    fn leave(&self, name: &str, command: &str) -> u32 {
        let pid = self.sh(&format!("{MARKS} setsid -f {command} >/dev/null 2>&1; pid {name}")).exits(0);
        pid.stdout.trim().parse().unwrap()
    }

    fn listed(&self) -> Vec<u32> {
        pids(&self.sh("ostler leftovers --json").exits(0).json()["leftovers"])
    }

    fn stop(&self, pids: &str) -> Ran {
        self.sh(&format!("ostler leftovers --json --stop {pids}"))
    }

    fn has(&self, pid: u32) -> bool {
        self.sh(&format!("grep -q '^State:.[^ZX]' /proc/{pid}/status")).status.success()
    }
}

fn pids(list: &Value) -> Vec<u32> {
    list.as_array().unwrap().iter().map(|it| it["pid"].as_u64().unwrap() as u32).collect()
}

#[test]
fn a_leftover_is_described_with_no_daemon_and_its_text_stays_text() {
    let machine = Machine::new();
    assert_eq!(machine.sh("ostler leftovers").exits(0).stdout, "No leftovers.\n");
    let folder = "很长的目录".repeat(12);
    let server = format!("mark api serve api 0 --token hunter2hunter2 $'\\e[2J' {folder}");
    machine.sh(&format!("mkdir {folder}; cd {folder}; {MARKS} setsid -f {server} >/dev/null 2>&1")).exits(0);
    let port: u16 = machine.world.read(&format!("{folder}/api.port")).parse().unwrap();

    let found = machine.sh("ostler leftovers --json").exits(0).json()["leftovers"][0].clone();
    assert_fields(
        &found,
        json!({"host": "codex", "ports": [port], "directory": machine.world.path(&folder)}),
    );
    assert_contains(found["label"].as_str().unwrap(), "--token ***");
    assert_contains(found["evidence"].as_str().unwrap(), "CODEX_THREAD_ID");
    assert!(found["memory_bytes"].as_u64().unwrap() > 1 << 20);

    machine.leave(
        "odd",
        r#"mark odd bash -c $'exec -a "\e[2J很长的目录很长的目录很长的目录很长的目录" cat <>/dev/ptmx'"#,
    );
    let table = wait_for("the title", || {
        Some(machine.sh("ostler leftovers").stdout).filter(|it| it.contains(r"  \u{1b}[2J很"))
    });
    assert_contains(&table, &format!(":{port}"));
    let width = |line: &str| line.chars().map(|it| if it > '\u{3000}' { 2 } else { 1 }).sum::<usize>();
    assert!(table.lines().all(|line| width(line) <= 80) && !table.contains('\x1b'), "{table}");
    assert!(machine.world.daemons().is_empty() && !machine.world.path("ostler/state/socket").exists());
}

#[test]
fn only_the_named_are_stopped_with_one_term_before_a_kill_and_the_rest_is_told() {
    let machine = Machine::new();
    machine.world.write("tree", "idle child & exec witness parent");
    let (parent, other) = (machine.leave("parent", "sh tree"), machine.leave("other", "idle other"));
    let child: u32 = machine.sh("pid child").stdout.trim().parse().unwrap();
    assert_eq!(machine.listed(), [parent, child, other]);

    let result = machine.stop(&format!("{parent} 4000000")).exits(0).json();
    assert_eq!([pids(&result["stopped"]), pids(&result["remaining"])], [[parent], [child]]);
    assert_eq!(result["already_gone"], json!([4_000_000]));
    assert_eq!([parent, child, other].map(|pid| machine.has(pid)), [false, true, true]);
    assert_eq!(machine.world.read("parent.signals").lines().filter(|it| *it == "TERM").count(), 1);
    let events = machine.sh("ostler events --json").json()["events"].clone();
    let signals = |event: &Value| (event["signals"][0].clone(), pids(&event["processes"]));
    let sent: Vec<_> = events.as_array().unwrap().iter().map(signals).collect();
    assert_eq!(sent, [(json!("SIGTERM"), vec![parent]), (json!("SIGKILL"), vec![parent])]);

    assert_contains(
        &machine.sh(&format!("ostler leftovers --stop {child}")).exits(0).stdout,
        "Stopped, and gone",
    );
    assert_eq!(machine.listed(), [other]);
    assert!(machine.world.daemons().is_empty());
}

#[test]
fn one_whose_helper_is_still_saving_gets_to_finish() {
    let machine = Machine::new();
    machine.world.write("save", "for part in $(seq 40); do echo $part; sleep 0.1; done >data");
    machine
        .world
        .write("db", "trap 'sh save; echo >saved; exit' TERM; echo >up; while :; do sleep 0.05; done");
    let db = machine.leave("db", "mark db sh db");
    machine.world.read("up");
    assert_contains(&machine.stop(&db.to_string()).exits(0).stderr, "still saving");
    assert!(machine.world.path("saved").exists() && !machine.has(db));
}

#[test]
fn an_interrupt_leaves_nothing_suspended() {
    let machine = Machine::new();
    // A server that handles TERM is suspended until its runner has had its turn.
    machine.world.write("server", "trap 'echo >asked; exit' TERM; idle last & wait");
    let runner =
        "trap 'kill -INT $(pid stopper)' TERM; mark server sh server & while :; do sleep 300 & wait; done";
    machine.world.write("runner", runner);
    machine.leave("last", "mark runner sh runner");
    machine.sh("mark stopper ostler leftovers --stop $(pid runner) $(pid server)");
    machine.world.read("asked");
}

#[test]
fn one_pid_that_is_no_leftover_stops_nothing() {
    let machine = Machine::new();
    let [left, pinned] = ["left", "pinned"].map(|name| machine.leave(name, &format!("idle {name}")));
    let own = machine.leave("own", "env -u CODEX_THREAD_ID idle own");
    machine.sh(&format!("ostler register --pid {pinned} --pin && ostler daemon stop")).exits(0);
    let leased = machine.leave("leased", "env OSTLER_LEASE=of-another-home idle leased");
    assert_eq!(machine.listed(), [left]);
    for (pid, why) in [(own, "nothing shows"), (1, "nothing shows"), (pinned, "a lease"), (leased, "a lease")]
    {
        let error = machine.stop(&format!("{left} {pid}")).exits(1).json()["error"].clone();
        assert_eq!(error["code"], "refused");
        assert_contains(error["message"].as_str().unwrap(), why);
    }
    for pids in ["", "0", "-1", "vite", "4294967295"] {
        machine.stop(pids).exits(2);
    }
    machine.sh("chmod 0 ostler/state/records").exits(0);
    let in_doubt = machine.stop(&pinned.to_string());
    machine.sh("chmod 700 ostler/state/records").exits(0);
    in_doubt.exits(1);
    assert!([left, own, pinned, leased].into_iter().all(|pid| machine.has(pid)));
}

#[test]
fn a_model_sees_only_programs_and_stops_nothing() {
    let machine = Machine::new();
    let left = machine.leave("left", "idle left");
    let model =
        |arguments: &str| machine.sh(&format!("CODEX_THREAD_ID=live ostler leftovers --json {arguments}"));
    wait_until("the bare name", || model("").exits(0).json()["leftovers"][0]["label"] == "sleep");
    assert_contains(&model(&format!("--stop {left}")).exits(1).stdout, "ask the user");
    assert!(machine.has(left));
}
