//! Busy commands give way to the person, and a result says how long its command could not run.

use std::fs;

use crate::harness::*;

const SPIN: &str = "while :; do :; done";

/// Where systemd divides the processors, the guest's tests take over. A test here may not write cgroups.
fn has_autogroups() -> bool {
    let divided = fs::read_to_string("/sys/fs/cgroup/cgroup.subtree_control").unwrap_or_default();
    fs::exists("/proc/self/autogroup").unwrap()
        && !(fs::exists("/run/systemd/system").unwrap() && divided.split_whitespace().any(|it| it == "cpu"))
}

fn niceness(process: &Process) -> i32 {
    let line = fs::read_to_string(format!("/proc/{}/autogroup", process.pid)).unwrap();
    line.split_whitespace().last().unwrap().parse().unwrap()
}

#[track_caller]
fn wait_for_niceness(process: &Process, wanted: i32) {
    wait_until(&format!("a niceness of {wanted}"), || niceness(process) == wanted);
}

#[track_caller]
fn yielding(world: &World, name: &str) -> (String, Process) {
    let id = world.start_job("", name, SPIN);
    wait_for_niceness(&world.process(name), 19);
    (id, world.process(name))
}

#[test]
fn a_busy_command_yields_until_it_is_pinned_or_the_setting_is_off() {
    if !has_autogroups() {
        return;
    }
    let world = World::new();
    let quiet = world.leave_idle("", "quiet");
    let (id, busy) = yielding(&world, "busy");
    assert_eq!([&quiet, &busy.keeper(), &world.daemon()].map(niceness), [0; 3]);
    world.json(&format!("pin {id}"));
    wait_for_niceness(&busy, 0);
    world.json(&format!("unpin {id}"));
    wait_for_niceness(&busy, 19);
    world.configure("[guard]\nyield_cpu = false\n");
    wait_for_niceness(&busy, 0);
    wait_until("the resumer to leave", || world.processes().iter().all(|it| it.name() != "ostler-resumer"));
}

#[test]
fn an_agent_and_a_persons_terminal_keep_their_priority() {
    if !has_autogroups() {
        return;
    }
    let world = World::new();
    world.write("spin", SPIN);
    let _terminal = Terminal::open(&world, "ostler exec -- mark typed sh spin; true");
    let typed = world.process("typed");
    world.spawn("ostler run -- sh -c 'mark agent sh spin & await go; setsid mark tool sh spin'");
    let agent = world.process("agent");
    world.write("go", "\n");
    wait_for_niceness(&world.process("tool"), 19);
    assert_eq!([&typed, &agent].map(niceness), [0; 2]);
}

#[test]
fn a_shared_program_that_a_busy_command_leaves_has_its_priority_back() {
    if !has_autogroups() {
        return;
    }
    let world = World::with_settings("[leases]\nspare = [\"shared\"]\n");
    let script = "until [ -e go ]; do :; done; cp /bin/sleep shared; mark left ./shared 600 &";
    world.start_job("", "busy", script);
    wait_for_niceness(&world.process("busy"), 19);
    world.write("go", "");
    wait_for_niceness(&world.process("left"), 0);
}

#[test]
fn priority_comes_back_when_the_daemon_dies_and_with_the_next_one_if_its_resumer_died_too() {
    if !has_autogroups() {
        return;
    }
    let world = World::new();
    let (_, busy) = yielding(&world, "busy");
    world.daemon().kill();
    wait_for_niceness(&busy, 0);
    assert_eq!(world.daemons(), []);

    let daemon = world.daemon();
    wait_for_niceness(&busy, 19);
    daemon.stop();
    world.processes().iter().filter(|it| it.name() == "ostler-resumer").for_each(Process::kill);
    daemon.kill();
    world.configure("[guard]\nyield_cpu = false\n");
    world.daemon();
    wait_for_niceness(&busy, 0);
}

#[test]
fn a_failure_says_how_long_its_command_waited_for_a_processor() {
    let world = World::with_settings("[guard]\nyield_cpu = false\n");
    // Each of the four waits for the others, on the one processor that they share.
    let script = "for i in 1 2 3 4; do until [ -e end ]; do :; done & done; wait; exit 3";
    let id = world.start_job("--cores 1", "crowded", script);
    // Beside this one, they never have the machine to themselves.
    world.spawn("until [ -e end ]; do :; done");
    wait_until("a long wait", || {
        let result = world.sh(&format!("ostler wait {id} --timeout 0s --json")).exits(124).json();
        assert_eq!(result["notes"], json!([]));
        let [waited, all] = ["cpu_wait_ms", "duration_ms"].map(|field| result[field].as_u64().unwrap());
        waited >= 2000 && waited * 2 >= all
    });
    world.write("end", "");
    let result = world.sh(&format!("ostler wait {id} --json")).exits(3).json();
    assert!(result["cpu_wait_ms"].as_u64() <= result["duration_ms"].as_u64());
    assert_contains(result["notes"][0].as_str().unwrap(), "for a processor, so a time-out");
}

#[test]
fn a_failure_after_a_suspension_says_how_long_that_was_and_a_success_does_not() {
    let world = World::new();
    for code in [0, 3] {
        let name = format!("job{code}");
        let call =
            world.spawn(&format!("ostler exec --label {name} -- sh -c 'await {name}.go; exit {code}'"));
        let id = id_of(&world.lease(&name, "active")).to_owned();
        world.ok(&format!("ostler freeze {id} && sleep 0.2 && ostler thaw {id} && echo >{name}.go"));
        assert_eq!(call.finish().exits(code).stderr.contains("this command was suspended for"), code != 0);
        let result = world.sh(&format!("ostler wait {id} --json")).exits(code).json();
        let [suspended, all] = ["suspended_ms", "duration_ms"].map(|field| result[field].as_u64().unwrap());
        assert!((200..=all).contains(&suspended), "{result}");
    }
}

#[test]
fn a_terminal_that_a_command_opens_and_a_niceness_of_the_persons_own_are_left_alone() {
    if !has_autogroups() {
        return;
    }
    let world = World::new();
    world.write("spin", SPIN);
    let lower = "until echo 19 >/proc/self/autogroup; do sleep 0.05; done 2>/dev/null";
    let _terminal = Terminal::open(&world, &format!("{lower}; ostler exec -- idle chosen; true"));
    let chosen = world.process("chosen");
    world.start_job(
        "",
        "editor",
        "exec python3 -c 'import pty; pty.spawn([\"mark\", \"typed\", \"sh\", \"spin\"])'",
    );
    let typed = world.process("typed");
    yielding(&world, "later");
    assert_eq!([&chosen, &typed].map(niceness), [19, 0]);
}

#[test]
fn priority_comes_back_to_a_command_that_has_since_forbidden_inspection() {
    if !has_autogroups() {
        return;
    }
    let world = World::new();
    world.start_job("", "agent", "until [ -e go ]; do :; done; exec ssh-agent -D -a socket");
    let agent = world.process("agent");
    wait_for_niceness(&agent, 19);
    world.write("go", "");
    wait_for_niceness(&agent, 0);
}
