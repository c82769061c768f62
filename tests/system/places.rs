//! One home that is shared by machines, containers and sandboxes.

use crate::harness::*;

const CONTAINER: &str = "unshare --map-current-user --keep-caps --pid --fork --mount-proc";
const SANDBOX: &str = "bwrap --dev-bind / / --unshare-pid --proc /proc";

/// Runs scripts one at a time in namespaces that last.
struct Place<'a> {
    world: &'a World,
    name: &'a str,
    first: Running,
}

impl<'a> Place<'a> {
    fn new(world: &'a World, name: &'a str, wrapper: &str) -> Self {
        let serve = format!(
            "while :; do await {name}.in; mv {name}.in {name}.now; sh {name}.now >{name}.said 2>&1
            echo >>{name}.said; mv {name}.said {name}.out; done"
        );
        world.write(&format!("{name}.sh"), serve);
        Self { world, name, first: world.spawn(&format!("exec {wrapper} sh {name}.sh")) }
    }

    /// Another boot, under this host name.
    fn machine(world: &'a World, name: &'a str, host: &str) -> Self {
        let boot = name.bytes().fold(0u64, |sum, byte| sum * 31 + u64::from(byte));
        world.write(&format!("{name}.boot"), format!("00000000-0000-0000-0000-{boot:012x}\n"));
        let boots =
            format!("mount --bind {name}.boot /proc/sys/kernel/random/boot_id && {host} && exec \"$@\"");
        world.write(&format!("{name}.init"), boots);
        Self::new(
            world,
            name,
            &format!("unshare --map-current-user --keep-caps --mount --uts sh {name}.init"),
        )
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let file = |extension| format!("{}.{extension}", self.name);
        let _ = std::fs::remove_file(self.world.path(&file("out")));
        self.world.write(&file("in"), script);
        self.world.read(&file("out")).trim().to_owned()
    }

    #[track_caller]
    fn labels(&self, options: &str) -> Vec<String> {
        let said = self.sh(&format!("ostler list --json {options}"));
        let list: Value = serde_json::from_str(&said).expect(&said);
        list["leases"].as_array().unwrap().iter().map(|it| it["label"].as_str().unwrap().to_owned()).collect()
    }
}

const SAME_NAME: &str = "true";
const OTHER_NAME: &str = "python3 -ISc 'import socket; socket.sethostname(\"other\")'";
const LEAVES_ONE: &str =
    "ostler exec --session s --label theirs -- sh -c 'exec >/dev/null 2>&1; sleep 300 &'";

/// The other place starts a daemon while ours is away, and ends a session of the same name.
#[track_caller]
fn assert_is_apart(world: &World, other: &Place) {
    let (pinned, loose) =
        (world.leave_idle("--session s --pin", "pinned"), world.leave_idle("--session s", "loose"));
    world.ok("ostler daemon stop");
    assert_eq!(other.sh(LEAVES_ONE), "");
    assert_eq!(other.labels("--all"), ["theirs"]);
    other.sh("ostler sweep; ostler end s");
    assert_alive([&pinned, &loose], [true; 2]);
    assert_eq!(world.leases("--all").len(), 2);
    assert_fields(&world.lease("pinned", "active"), json!({"policy": "pinned", "pids": [pinned.pid]}));
    world.json(&format!("freeze {}", world.lease("loose", "active")["id"]));
    assert!(loose.is_stopped());
    world.json("end s");
    assert_alive([&pinned, &loose], [true, false]);
}

#[test]
fn a_container_has_its_own_state_and_daemon() {
    let world = World::new();
    assert_is_apart(&world, &Place::new(&world, "container", CONTAINER));
}

#[test]
fn a_container_that_came_first_does_not_serve_its_host_or_the_hosts_sandbox() {
    let world = World::new();
    let container = Place::new(&world, "container", CONTAINER);
    container.sh("ostler list");
    assert_is_apart(&world, &container);
    assert_eq!(Place::new(&world, "sandbox", SANDBOX).labels(""), ["pinned"]);
    assert_contains(
        &container.sh(&format!("setpriv --ambient-caps -all {SANDBOX} ostler list --all")),
        "theirs",
    );
}

#[test]
fn a_second_machine_has_its_own_state_and_daemon_even_with_the_same_names() {
    let world = World::new();
    assert_is_apart(&world, &Place::machine(&world, "second", SAME_NAME));
}

#[test]
fn a_second_machine_leaves_the_state_of_an_idle_one_alone() {
    let world = World::new();
    let process = world.start_idle("process");
    world.ok(&format!("ostler register --pin --label ours --pid {} && ostler daemon stop", process.pid));
    assert_eq!(Place::machine(&world, "second", OTHER_NAME).labels("--all"), [""; 0]);
    assert_eq!(world.lease("ours", "active")["pids"], json!([process.pid]));
}

#[test]
fn a_sandbox_that_finds_no_daemon_starts_none_for_its_host() {
    let world = World::new();
    assert_is_apart(&world, &Place::new(&world, "sandbox", SANDBOX));
}

#[test]
fn after_a_reboot_the_state_is_found_again_and_a_deadline_is_due() {
    let world = World::new();
    world.ok("ostler start --label done -- echo kept; ostler register --label db --ttl 1h --on-release true");
    world.processes().iter().for_each(|process| process.signal(Signal::STOP));
    world.processes().iter().for_each(Process::kill);
    let rebooted = Place::machine(&world, "rebooted", SAME_NAME);
    assert_eq!(rebooted.labels("--all"), ["done", "db"]);
    wait_until("the deadline", || {
        rebooted.sh("ostler list --json").matches(r#""state":"failed""#).count() == 1
    });
    assert!(!world.path("ostler/state/places").exists());
}

#[test]
fn a_container_that_is_started_again_finds_its_history() {
    let world = World::new();
    world.daemon();
    world.ok(&format!("{CONTAINER} sh -c 'ostler start --label done -- true; ostler daemon stop'"));
    assert_eq!(Place::new(&world, "again", CONTAINER).labels("--all"), ["done"]);
    assert_eq!(world.leases("--all").len(), 0);
}

#[test]
fn the_state_of_a_container_goes_once_it_is_long_gone() {
    let world = World::new();
    world.daemon();
    let [gone, running] = ["gone", "running"].map(|name| Place::new(&world, name, CONTAINER));
    for container in [&gone, &running] {
        container.sh(LEAVES_ONE);
    }
    let wrapper = gone.first.process();
    let inside = world.processes().into_iter().filter(|it| it.parent() == Some(wrapper.clone()));
    inside.for_each(|first| first.kill());
    let folders = || world.ok("ostler sweep >/dev/null; ls ostler/state/places").stdout.lines().count();
    assert_eq!(folders(), 2);
    world.ok("find ostler/state/places -exec touch -d '4 days ago' {} +");
    assert_eq!(folders(), 1);
    assert_eq!(running.labels(""), ["theirs"]);
}

#[test]
fn a_container_that_had_the_top_folder_leaves_no_history_there() {
    let world = World::new();
    world.ok(&format!("{CONTAINER} sh -c 'ostler start -- echo secret; ostler daemon stop'"));
    world.ok("ostler sweep; grep -rq secret ostler/state");
    world.ok(
        "touch -c -d '4 days ago' ostler/state ostler/state/*; ostler sweep; ! grep -r secret ostler/state",
    );
}

#[test]
fn under_a_lease_a_sandbox_or_a_container_stays_with_the_daemon_outside() {
    let world = World::new();
    for wrapper in [SANDBOX, CONTAINER] {
        let inside = format!("{wrapper} ostler start --json -- echo inside");
        let result = world.ok(&format!("ostler exec -- {inside}")).json();
        assert_eq!(world.json(&format!("wait {}", id_of(&result)))["output"], "inside\n");
        let inside = format!("{wrapper} ostler exec -- echo ran");
        let ran = world.ok(&format!("ostler exec -- sh -c 'ostler daemon stop >/dev/null; {inside}'"));
        assert_one_warning(&ran.stderr, "no daemon runs outside");
        assert_eq!((ran.stdout.as_str(), world.daemons()), ("ran\n", Vec::new()));
    }
}

#[test]
fn what_the_first_release_runs_in_a_container_is_found_after_an_upgrade_there() {
    let world = World::with_first_release("");
    let container = Place::new(&world, "container", CONTAINER);
    container.sh(&format!(
        "{LEAVES_ONE}; ostler exec --pin --label pinned -- sh -c 'exec >/dev/null 2>&1; sleep 300 &'"
    ));
    world.upgrade();
    assert_eq!(world.leases("--all").len(), 0);
    assert_eq!(container.labels(""), ["theirs", "pinned"]);
    assert_contains(&container.sh("ostler status --json"), env!("CARGO_PKG_VERSION"));
    container.sh("ostler end s");
    assert_eq!(container.labels(""), ["pinned"]);
}

#[test]
fn a_container_does_not_take_what_the_first_release_runs_on_its_host() {
    let world = World::with_first_release("");
    let pinned = world.leave_idle("--pin", "pinned");
    world.ok("ostler daemon stop");
    world.upgrade();
    assert_eq!(Place::new(&world, "container", CONTAINER).labels("--all"), [""; 0]);
    assert_eq!(world.lease("pinned", "active")["pids"], json!([pinned.pid]));
}

#[test]
fn mcp_clients_with_one_pid_in_two_sandboxes_have_a_session_each() {
    let world = World::new();
    world.daemon();
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let greeting = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client});
    let tool = json!({"name": "run_command", "arguments": {"command": "echo $OSTLER_SESSION >>sessions"}});
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": tool});
    world.write(
        "client",
        format!("{{ echo '{greeting}'; echo '{call}'; await go; }} | ostler mcp --allow-commands; true"),
    );
    let _clients = [1, 2].map(|_| world.spawn(&format!("{SANDBOX} sh client")));
    let sessions =
        wait_for("both commands", || Some(world.read("sessions")).filter(|it| it.lines().count() == 2));
    assert_ne!(sessions.lines().next(), sessions.lines().last());
}
