//! A command in a sandbox gets its grace period, though the death of the sandbox's wrapper would kill it.

use crate::harness::*;

const BWRAP: &str = "bwrap --dev-bind / / --die-with-parent";
const SAVER: &str =
    "trap 'sleep 0.3; echo saved >>saved; exit' TERM; { echo >ready; exec sleep 300; } & wait";

/// In each, a shell that dies at once stands between the sandbox and what has to save.
fn sandboxed_savers() -> [String; 5] {
    let job = "sh -c 'sh saver; touch went-on'";
    let with_pids = format!("{BWRAP} --unshare-pid --proc /proc");
    [
        format!("{BWRAP} sh saver"),
        format!("{with_pids} {job}"),
        format!("sh -c \"{with_pids} {job}; touch went-on\""),
        format!("{BWRAP} {with_pids} {job}"),
        format!("./renamed --dev-bind / / --die-with-parent --unshare-pid {job}"),
    ]
}

/// The grace period is so long that a reclaim which waited it out would fail the test.
fn assert_saves(ostler: &str, stop: impl Fn(&World, &Process), signal: Option<Signal>) {
    let start = |command: String| {
        let world = World::with_settings("[leases]\ngrace = \"60s\"\n");
        world.write("saver", SAVER);
        let front = world.spawn(&format!("ln -s $(command -v bwrap) renamed; exec {ostler} -- {command}"));
        world.read("ready");
        stop(&world, &front.process());
        (world, front, command)
    };
    for (world, front, command) in sandboxed_savers().map(start) {
        let status = front.finish().status;
        world.wait_until_empty();
        assert_eq!(
            std::fs::read_to_string(world.path("saved")).ok().as_deref(),
            Some("saved\n"),
            "{command}"
        );
        assert!(!world.path("went-on").exists(), "{command}");
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&status), signal.map(Signal::as_raw));
    }
}

#[test]
fn it_saves_when_it_is_released() {
    let release =
        |world: &World, _: &Process| drop(world.json(&format!("release {}", world.leases("")[0]["id"])));
    assert_saves("ostler exec", release, Some(Signal::TERM));
}

#[test]
fn it_saves_when_its_session_ends() {
    assert_saves("ostler run --session s", |world, _| drop(world.json("end s")), Some(Signal::TERM));
}

#[test]
fn it_saves_when_its_front_is_killed() {
    assert_saves("ostler exec", |_, front| front.kill(), Some(Signal::KILL));
}

#[test]
fn it_saves_when_its_front_is_asked_to_end() {
    for signal in [Signal::TERM, Signal::HUP] {
        assert_saves("ostler exec", |_, front| front.signal(signal), Some(signal));
    }
}

#[test]
fn it_saves_when_the_daemon_reclaims_it() {
    let world = World::with_settings("[leases]\ngrace = \"60s\"\n");
    world.write("saver", SAVER);
    world.spawn(&format!("exec mark wrapper {}", sandboxed_savers()[1]));
    world.read("ready");
    world.ok("ostler register --session s --pid $(pid wrapper) && ostler end s");
    assert_eq!(world.read("saved"), "saved");
    world.wait_until_empty();
}

#[test]
fn one_that_ignores_the_request_is_killed_with_its_wrapper() {
    let world = World::with_short_grace();
    let id = world.start_job("", "job", &format!("exec {BWRAP} --unshare-pid stubborn inside"));
    world.read("inside.pid");
    assert_eq!(world.json(&format!("release {id}"))["state"], "closed");
    world.wait_until_empty();
}

/// The sandbox of macOS hides no process, and only refuses what is done to files.
#[test]
fn a_hosts_command_that_may_not_write_the_state_gets_no_lease() {
    let world = World::new();
    let line = r#"ostler hook opencode -- sh -c 'echo "${OSTLER_LEASE:+leased}"'"#;
    world.json("status");
    assert_eq!(world.sh(line).exits(0).stdout, "leased\n");
    world.sh(r#"chmod a-w "$OSTLER_HOME"/state/calls/*"#).exits(0);
    assert_eq!(world.sh(line).exits(0).stdout, "\n");
}
