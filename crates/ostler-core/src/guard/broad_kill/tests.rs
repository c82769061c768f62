use proptest::prelude::*;

use super::*;
use crate::fixtures::{FakeWorld, at, command_lease, id, process, seeded};
use crate::model::lease::Policy;
use crate::model::process::{DAEMON_NAME, KEEPER_NAME};
use crate::model::session::Link;

/// The pids that a script would signal on a machine with four processes.
fn picked(script: &str) -> Vec<u32> {
    let rows = [
        ("node", "node app.js"),
        ("nodemon", "nodemon"),
        ("python3", "python3 -m Vite"),
        ("a-very-long-nam", ""),
    ];
    let all: Vec<Process> = (1..).zip(rows).map(|(pid, (name, _))| process(pid, 0, name)).collect();
    let arguments =
        |it: &Process| rows[it.id.pid as usize - 1].1.split_whitespace().map(str::to_owned).collect();
    kills(script)
        .iter()
        .flat_map(Kill::selectors)
        .flat_map(|it| it.pick(&all, arguments))
        .map(|it| it.id.pid)
        .collect()
}

#[test]
fn options_pick_as_the_real_programs_do() {
    for (script, pids) in [
        ("pkill node", &[1, 2][..]),
        ("pkill -9 -x node", &[1]),
        ("pkill -TERM 'on$|^py'", &[2, 3]),
        ("pkill --signal KILL -f '[a]pp.js'", &[1]),
        ("pkill -if vite", &[3]),
        ("pkill -f vite", &[]),
        ("pkill -f -- '-m V'", &[3]),
        ("pkill -v node", &[3, 4]),
        ("pkill -n node", &[2]),
        ("pkill --oldest node", &[1]),
        ("pkill -u node", &[1, 2, 3, 4]),
        ("pkill -u \"$USER\" python", &[3]),
        ("pkill -$signal python", &[3]),
        ("killall node python", &[1]),
        ("killall -s HUP -I NODE /usr/bin/python3", &[1, 3]),
        ("killall -r '^node'", &[1, 2]),
        ("killall a-very-long-name-indeed", &[4]),
        ("kill -9 -1", &[1, 2, 3, 4]),
    ] {
        assert_eq!(picked(script), pids, "{script}");
    }
}

#[test]
fn a_kill_is_found_wherever_the_shell_would_run_it() {
    for script in [
        "make && /usr/bin/pkill py\"thon\" 2>/dev/null || true",
        "cd app\r\nif true; then (A=1 \\pkill python) fi",
        "echo \"$(pkill python)\"",
        "sudo -u root env A=1 timeout 5 pkill python",
        "bash -lc 'sleep 1; eval pkill python'",
        "kill -9 $(pgrep python)",
        "kill \"`pidof python3`\" &",
        "pgrep python 2>/dev/null | xargs -r kill -9 2>/dev/null",
        "true && pgrep python | xargs kill",
    ] {
        assert_eq!(picked(script), [3], "{script}");
    }
}

#[test]
fn any_character_may_follow_a_brace() {
    for character in ('\u{80}'..=char::MAX).step_by(4099) {
        assert_eq!(picked(&format!("echo {{{character}}}; pkill 'python|{character}'")), [3]);
    }
}

#[test]
fn what_kills_nothing_here_or_cannot_be_known_passes() {
    for script in [
        "echo pkill node # killall node",
        "git commit -m 'pkill node; killall node'",
        "cat >stop.sh <<'END'\npkill node\nEND",
        "ssh server pkill node; docker exec app pkill node",
        "command -v pkill node",
        "pkill -0 node; killall -s 0 node; kill -0 $(pgrep node)",
        "pkill -P $$ node; pkill --pidfile=app.pid node",
        "pkill; pkill --help; killall -l",
        "pkill \"$name\"",
        "pgrep node; kill -1 42",
    ] {
        assert_eq!(picked(script), [0; 0], "{script}");
    }
}

#[test]
fn a_script_that_is_huge_or_deep_is_survived() {
    assert_eq!(picked(&format!("{}pkill python", "echo some words\n".repeat(5000))), [3]);
    assert_eq!(picked(&format!("pkill python #{}", "x".repeat(MAX_SCRIPT_BYTES))), [0; 0]);
    assert_eq!(picked(&format!("{}pkill python{}", "( ".repeat(10_000), " )".repeat(10_000))), [3]);
    assert_eq!(picked(&"pkill python;".repeat(1000)).len(), 32);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn text_around_a_kill_neither_hides_it_nor_makes_one(text in "[ -~\n中]{0,60}") {
        let quoted = text::command_line(&[format!("{text}; pkill node")]);
        prop_assert_eq!(picked(&format!("echo {quoted}; pkill python")), [3]);
    }

    #[test]
    fn no_script_makes_it_panic(text in "[-a-z$(){}<>|&;'\"`\\\\ \n中]{0,60}") {
        let pids = picked(&format!("pkill -f{text}"));
        prop_assert!(pids.iter().all(|pid| (1..=4).contains(pid)));
    }
}

/// `ostler run` keeps a wrapper, whose child is the host of the session "ours".
fn launched() -> (FakeWorld, Registry) {
    let mut world = FakeWorld::of(&[
        (2, 1, "terminal"),
        (10, 2, KEEPER_NAME),
        (11, 10, "wrapper"),
        (12, 11, "host"),
        (13, 12, "command"),
        (14, 10, "orphan"),
        (15, 10, "spared"),
        (20, 10, KEEPER_NAME),
        (21, 20, "job"),
        (30, 10, KEEPER_NAME),
        (31, 30, "pinned"),
        (40, 2, "stranger"),
        (41, 12, DAEMON_NAME),
    ]);
    for (keeper, session, policy) in
        [(10, "run", Policy::Session), (20, "ours", Policy::Session), (30, "ours", Policy::Pinned)]
    {
        let mut lease = command_lease(&format!("lease{keeper}"), keeper, keeper + 1);
        (lease.session, lease.terms.policy) = (session.into(), policy);
        world.claims.insert(keeper, lease);
    }
    let mut registry = Registry::default();
    open(&mut registry, "run", 11);
    open(&mut registry, "ours", 12);
    (world, registry)
}

fn open(registry: &mut Registry, session: &str, holder: u32) {
    registry.open(&Link { session: session.into(), holder: Some(id(holder)) }, Some("run"), at(0)).unwrap();
}

fn standing(world: &FakeWorld, registry: &Registry, pid: u32, marker: Option<&str>) -> Standing {
    let line: Vec<Process> =
        std::iter::successors(world.process(id(pid)).unwrap(), |it| world.process(id(it.parent)).unwrap())
            .collect();
    Scene { world, registry, session: "ours", hosts: &[2, 10, 11, 12].map(id) }.standing(&line, marker)
}

#[test]
fn only_what_the_session_alone_can_have_started_is_its_own() {
    let (world, registry) = launched();
    let of = |pid| standing(&world, &registry, pid, None);
    assert!([2, 10, 11, 12].map(of).iter().all(|it| *it == Standing::Host));
    assert!([15, 31, 40, 41].map(of).iter().all(|it| *it == Standing::Outside));
    assert!([13, 14].map(of).iter().all(|it| *it == Standing::Own(None)));
    assert_eq!(of(21), Standing::Own(Some(world.claims[&20].clone().into())));
}

#[test]
fn beside_another_conversation_it_takes_a_lease_or_a_marker() {
    let (mut world, mut registry) = launched();
    open(&mut registry, "theirs", 12);
    world.claims.get_mut(&20).unwrap().session = "theirs".into();
    let of = |pid, marker| standing(&world, &registry, pid, marker);
    for (pid, marker) in [(13, None), (14, Some("theirs")), (14, Some("run")), (21, Some("ours"))] {
        assert_eq!(of(pid, marker), Standing::Outside, "{pid} {marker:?}");
    }
    assert_eq!(of(14, Some("ours")), Standing::Own(None));
}

#[test]
fn a_refusal_names_the_harm_and_offers_what_is_the_sessions() {
    let (world, registry) = launched();
    let rule_on = |pids: &[u32]| {
        let hit = world.processes.iter().filter(|it| pids.contains(&it.id.pid));
        rule(&hit.map(|it| (it, standing(&world, &registry, it.id.pid, None))).collect::<Vec<_>>())
    };
    assert_eq!(rule_on(&[13, 21]), None);
    let reason = rule_on(&[12, 13, 20, 21, 40]).unwrap().reason.unwrap();
    for part in ["host (pid 12)", "stranger (pid 40)", "leases are lease2 (lease20);", "command (pid 13)"] {
        assert!(reason.contains(part), "{reason}");
    }
}
