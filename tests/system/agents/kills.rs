//! The guard against broad kills. These tests only ask, and name programs that nobody else has.

use super::Host;
use crate::harness::*;

/// Installs a program that sleeps, and gives its name.
fn made_up_program(world: &World) -> String {
    let name = format!("zq{:010x}", fastrand::u64(..1 << 40));
    world.ok(&format!("cp /bin/sleep bin/{name}"));
    name
}

#[track_caller]
fn wait_for_name(process: &Process, name: &str) {
    wait_until("the program to start", || process.name() == name);
}

#[test]
fn a_kill_passes_until_it_would_hit_a_stranger_and_then_the_lease_is_offered() {
    let world = World::new();
    let (host, name) = (Host::start(&world, "claude"), made_up_program(&world));
    let id = host.start_job("own", &format!("exec {name} 300"));
    wait_for_name(&world.process("own"), &name);
    let kills = [
        format!("pkill {name}"),
        format!("cd /; killall -9 {name}"),
        format!("kill $(pgrep -f '^{name} 30')"),
    ];
    assert_eq!(kills.each_ref().map(|kill| host.refusal_of(kill)), [None, None, None]);

    world.spawn(&format!("mark stranger {name} 301"));
    let stranger = world.process("stranger");
    wait_for_name(&stranger, &name);
    for kill in &kills {
        let refusal = host.refusal_of(kill).unwrap();
        assert_contains(&refusal, &format!("{name} (pid {})", stranger.pid));
        assert_contains(&refusal, &format!("{} (own)", &id[..6]));
    }
    assert_eq!(host.refusal_of(&format!("pkill -f '^{name} 300'")), None);
    let gate = format!("ostler gate --json bash --session {} --command '{}'", host.session, kills[0]);
    assert_fields(&world.sh(&gate).exits(1).json(), json!({"action": "deny", "code": "BROAD_KILL_REFUSED"}));

    world.configure("[guard]\nrefuse_broad_kills = false\n");
    wait_until("the setting to apply", || host.refusal_of(&kills[0]).is_none());
}

#[test]
fn another_sessions_job_and_a_pin_are_out_of_reach() {
    let world = World::new();
    let (host, other, name) =
        (Host::start(&world, "claude"), Host::start(&world, "codex"), made_up_program(&world));
    let id = other.start_job("job", &format!("exec {name} 300"));
    wait_for_name(&world.process("job"), &name);
    let kill = format!("pkill {name}");
    assert_contains(&host.refusal_of(&kill).unwrap(), "No lease of this session matches");
    assert_eq!(other.refusal_of(&kill), None);
    world.json(&format!("pin {id}"));
    assert_contains(&other.refusal_of(&kill).unwrap(), "pinned");
}

#[test]
fn a_script_that_takes_the_parser_long_passes_and_costs_the_daemon_nothing() {
    let world = World::new();
    let daemon = world.daemon();
    let ticks = || -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", daemon.pid)).unwrap();
        stat.split(' ').skip(13).take(2).map(|field| field.parse::<u64>().unwrap()).sum()
    };
    world.write("script", format!("{} kill", "a=(".repeat(30_000)));
    let before = ticks();
    assert_eq!(world.ok("ostler gate bash --session s --command \"$(cat script)\"").stdout, "allow\n");
    assert!(ticks() - before < 50);
    world.wait_until_empty();
}
