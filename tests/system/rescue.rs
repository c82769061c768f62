//! When memory runs out, only a governed command that is the cause is stopped.

use crate::harness::*;

const CAUSE: &str = "running out of memory";

#[test]
fn of_a_hog_two_small_jobs_and_the_host_only_the_hog_is_stopped() {
    let world = World::with_made_up_memory("[guard]\nrescue_free = \"400M\"\n");
    world.write(
        "host",
        "ostler start --wait 0s -- hog one 5; ostler start --wait 0s -- hog two 5
        (await go; ostler start --wait 1h --json -- sh -c 'idle helper & await helper.pid; hog runaway 300; touch went-on' >result) &
        exec hog host 150",
    );
    world.spawn("exec ostler run -- sh host");
    world.spawn("exec hog stranger 5");
    world.ok("await one.full two.full host.full stranger.full");
    world.let_the_guard_look();
    world.set_available(300);
    world.let_the_guard_look();
    world.write("go", "\n");

    let result: Value = serde_json::from_str(&world.read("result")).unwrap();
    assert_fields(&result, json!({"status": "finished", "stopped_by": "memory_pressure", "signal": 9}));
    let explanation = result["explanation"].as_str().unwrap();
    assert_explains(explanation, CAUSE);
    assert_contains(explanation, "400.0 MiB");
    assert!((32 << 20..300 << 20).contains(&result["peak_memory_bytes"].as_u64().unwrap()), "{result:#}");
    world.let_the_guard_look();
    let processes = ["runaway", "helper", "one", "two", "host", "stranger"].map(|name| world.process(name));
    assert_alive(processes.each_ref(), [false, false, true, true, true, true]);
    assert!(!world.path("went-on").exists());
}

#[test]
fn the_reason_reaches_stderr_and_the_notice() {
    let world = World::with_made_up_memory("");
    world.set_available(300);
    let ran = world.sh("ostler exec -- hog foreground 300; exit $?").exits(137);
    assert_explains(&ran.stderr, CAUSE);

    world.start_job("", "background", "exec hog background 300");
    let notice =
        wait_for("a notice", || world.notices("").into_iter().find(|it| it["label"] == "background"));
    assert_eq!(notice["stopped_by"], "memory_pressure");
    assert_explains(notice["explanation"].as_str().unwrap(), CAUSE);
}

#[test]
fn an_agent_behind_a_wrapper_outlives_its_unleased_tool_and_hears_why() {
    let world = World::with_made_up_memory("");
    world.set_available(300);
    world.write("agent", "hog tool 300 2>heard; echo $? >code; exec idle agent");
    world.spawn("exec ostler run -- mark wrapper sh -c 'sh agent; true'");
    assert_eq!(world.read("code"), "137");
    assert_explains(&world.read("heard"), CAUSE);
    world.let_the_guard_look();
    assert_alive([&world.process("wrapper"), &world.process("agent")], [true; 2]);
}

#[test]
fn pressure_from_a_stranger_refuses_heavy_calls_and_kills_nothing() {
    let world = World::with_made_up_memory("");
    world.spawn("exec ostler run -- sh -c 'ostler start --wait 0s -- hog server 100; exec idle host'");
    world.read("server.full");
    world.let_the_guard_look();
    world.spawn("exec hog stranger 200");
    world.set_available(200);
    world.read("stranger.full");
    world.wait_for_grade("critical");
    world.sh("ostler gate bash").exits(1);
    // A little more work is not the cause either.
    world.start_job("", "small", "exec hog small 10");
    world.read("small.full");
    world.let_the_guard_look();
    assert_alive(
        ["stranger", "server", "small", "host"].map(|name| world.process(name)).each_ref(),
        [true; 4],
    );
}

#[test]
fn growth_is_left_alone_with_room_to_spare_with_rescue_off_and_under_a_pin() {
    for (settings, available, options) in
        [("", 500, ""), ("[guard]\nrescue_free = \"0\"\n", 10, ""), ("", 10, "--pin")]
    {
        let world = World::with_made_up_memory(settings);
        world.set_available(available);
        world.start_job(options, "job", "exec hog job 150");
        world.read("job.full");
        world.let_the_guard_look();
        assert!(world.process("job").is_alive());
    }
}

#[test]
fn a_daemon_that_was_started_again_still_rescues() {
    let world = World::with_made_up_memory("");
    let id = world.start_job("", "job", "await go; exec hog runaway 300");
    world.daemon().kill();
    world.set_available(300);
    world.daemon();
    world.write("go", "\n");
    assert_eq!(
        world.sh(&format!("ostler wait {id} --json")).exits(137).json()["stopped_by"],
        "memory_pressure"
    );
}

/// It takes a tenth of the memory, so growth of 300 MiB at the same time would count as the cause.
fn a_stranger_takes_the_rest(world: &World) {
    world.set_available(200);
    world.let_the_guard_look();
}

fn world_with_little_left() -> World {
    let world = World::with_made_up_memory("");
    world.set_available(600);
    world.leave_idle("", "neighbour");
    world.let_the_guard_look();
    world
}

#[test]
fn what_a_process_held_before_it_was_registered_or_unpinned_is_no_growth() {
    let world = world_with_little_left();
    let id = world.start_job("--pin", "unpinned", "exec hog unpinned 300");
    world.spawn("exec hog registered 300");
    world.ok("await unpinned.full registered.full");
    world.ok(&format!("ostler unpin {id} && ostler register --pid {}", world.process("registered").pid));
    a_stranger_takes_the_rest(&world);
    assert_alive([&world.process("unpinned"), &world.process("registered")], [true; 2]);
}

#[test]
fn reading_a_mapped_file_is_no_growth() {
    let world = world_with_little_left();
    let program = "import mmap, os, signal, time
held = b'x' * (300 << 20)
print(file=open('full', 'w'))
while not os.path.exists('go'): time.sleep(0.01)
mapped = mmap.mmap(os.open('big', os.O_RDONLY), 0, prot=mmap.PROT_READ)
print(mapped.find(b'x'), file=open('read', 'w'))
signal.pause()";
    world.write("map.py", program);
    world.ok("truncate --size 300M big");
    world.start_job("", "reader", "exec python3 -IS map.py");
    world.read("full");
    world.let_the_guard_look();
    a_stranger_takes_the_rest(&world);
    world.write("go", "\n");
    wait_until("the file to be read", || world.path("read").exists() || !world.process("reader").is_alive());
    world.let_the_guard_look();
    assert!(world.process("reader").is_alive());
}

#[test]
fn a_command_that_had_stopped_growing_is_not_blamed() {
    let world = world_with_little_left();
    let program = "held = b'x' * (300 << 20); print(flush=True); import signal; signal.pause()";
    world.start_job("", "job", &format!("exec python3 -IS -c \"{program}\" >full"));
    world.read("full");
    world.let_the_guard_look();
    a_stranger_takes_the_rest(&world);
    assert!(world.process("job").is_alive());
}

#[test]
fn a_runaway_is_stopped_while_the_daemons_loop_is_held_up() {
    let world = World::with_made_up_memory("");
    // As a debugger would, this stops the first thread alone. It goes on once the script has ended.
    let holder = "import ctypes, os, subprocess, time
daemon = subprocess.Popen(['ostler', 'daemon', 'run']).pid
while not os.path.exists('hold'): time.sleep(0.01)
SEIZE, INTERRUPT = 0x4206, 0x4207
assert all(ctypes.CDLL(None).ptrace(it, daemon, None, None) == 0 for it in (SEIZE, INTERRUPT))
os.waitpid(daemon, 0)
print(file=open('held', 'w'))
while not os.path.exists('let-go'): time.sleep(0.01)";
    world.write("hold.py", holder);
    world.spawn("exec python3 -IS hold.py");
    wait_until("the daemon", || {
        !world.daemons().is_empty() && !world.sh("find ostler -type s").stdout.is_empty()
    });
    let id = world.start_job("", "job", "await go; exec hog job 300");
    world.spawn("exec mark registered sh -c 'await go; exec hog registered 300'");
    world.ok(&format!("ostler register --label registered --pid {}", world.process("registered").pid));
    let runaways = ["job", "registered"].map(|name| world.process(name));
    world.set_available(300);
    world.let_the_guard_look();

    world.write("hold", "\n");
    world.read("held");
    world.write("go", "\n");
    runaways.iter().for_each(Process::wait_until_gone);
    world.write("let-go", "\n");
    let result = world.sh(&format!("ostler wait {id} --json")).exits(137).json();
    assert_eq!(result["stopped_by"], "memory_pressure");
    assert_eq!(world.lease("registered", "closed")["close_reason"], "memory_pressure");
}
