//! Processes that are hard to find or to name are reclaimed like any other.

use std::process::{Command, Stdio};

use crate::harness::*;

fn world_with_forker() -> World {
    let world = World::with_short_grace();
    world.write("forker.c", include_str!("forker.c"));
    world.ok("cc -o bin/forker forker.c");
    world
}

fn has_forker(world: &World) -> bool {
    !world.sh("flock --nonblock alive true").status.success()
}

#[test]
fn a_program_that_forks_and_exits_a_few_times_stays_on_its_lease() {
    let world = world_with_forker();
    for _ in 0..10 {
        world.ok("for n in 1 2 3 4 5; do ostler exec --session s -- forker 1 5 0 s; done");
        assert_eq!(world.leases("").len(), 5);
        world.ok("ostler end s");
        assert!(!has_forker(&world));
    }
}

#[test]
fn a_chain_that_never_rests_is_caught() {
    let world = world_with_forker();
    for flags in ["", "ts"] {
        world.ok(&format!("ostler exec --session s -- forker 1 20000 0 {flags}"));
        assert!(has_forker(&world));
        world.ok("ostler end s");
        assert!(!has_forker(&world));
    }
}

#[test]
#[ignore = "runs alone, since any daemon that reads every process has to wait for this crowd"]
fn a_crowd_that_ignores_term_and_keeps_forking_does_not_outrun_the_reclaim() {
    let world = world_with_forker();
    world.ok("ostler exec --session s --label crowd -- forker 300 2000 5000 t");
    assert!(has_forker(&world));
    world.ok("ostler end s");
    assert!(!has_forker(&world));
    world.lease("crowd", "closed");
}

#[test]
#[ignore = "needs root"]
fn a_leftover_that_proc_hides_is_not_called_closed() {
    let world = world_with_forker();
    let script = "ostler exec --session s --label hidden -- forker 1 0 0 d; ostler list --json >before
        ostler end s; flock --nonblock alive true && touch gone; ostler list --all --json >after; ostler daemon stop";
    world.write("script", script);
    let mut hiding = Command::new("unshare");
    hiding.args(["--mount", "--pid", "--fork", "--kill-child", "sh", "-c"]);
    hiding.arg("mount -t proc -o hidepid=2 proc /proc && setpriv --reuid 65534 --regid 65534 --clear-groups sh script");
    let path = format!("{}:/usr/bin:/bin:/usr/sbin", world.path("bin").display());
    hiding.current_dir(world.path("")).env_clear().env("PATH", path).env("OSTLER_HOME", world.path("ostler"));
    Running::start(hiding.stdout(Stdio::null())).finish().exits(0);
    let state =
        |file| serde_json::from_str::<Value>(&world.read(file)).unwrap()["leases"][0]["state"].clone();
    assert_eq!(state("before"), "active");
    assert_eq!(state("after"), if world.path("gone").exists() { "closed" } else { "failed" });
}

#[test]
fn a_keeper_out_of_descriptors_does_not_close_its_lease() {
    let world = World::with_short_grace();
    let holder = world.start_idle("holder");
    let server = world.leave_idle(&format!("--session s --holder {}", holder.pid), "server");
    world.daemon().kill();
    let keeper = server.keeper();
    // The standard streams take the numbers below this.
    world.ok(&format!("prlimit --pid {} --nofile=3:", keeper.pid));
    holder.kill();
    let record = format!("tail -n 1 ostler/state/records/*-{}-*.json", keeper.pid);
    let outcome = wait_for("the keeper to give up", || {
        let entry: Value = serde_json::from_str(&world.ok(&record).stdout).ok()?;
        Some(entry["lease"]["outcome"].clone()).filter(|outcome| !outcome.is_null())
    });
    assert!(server.is_alive() && keeper.is_alive());
    assert_contains(outcome["failure"].as_str().unwrap(), "cannot read");

    world.ok(&format!("prlimit --pid {} --nofile=256:", keeper.pid));
    world.lease("server", "closed");
    assert!(!server.is_alive());
}

#[test]
fn a_name_that_the_kernel_cuts_or_that_is_one_of_ours_changes_nothing() {
    let world = World::new();
    for name in ["开发服务器程序x", "x开发服务器程序", "ostler-keeper", "ostler-daemon", "ostler"]
    {
        world.ok(&format!("mkdir -p own; cp /bin/sleep own/{name}; rm -f left.pid registered.pid"));
        world.ok(&format!("ostler exec --session s -- sh -c 'mark left own/{name} 300 >/dev/null 2>&1 &'"));
        world.spawn(&format!("exec mark registered own/{name} 300"));
        let processes = ["left", "registered"].map(|it| world.process(it));
        wait_until("both to start", || processes.iter().all(|it| it.name() != "mark" && it.name() != "sh"));
        world.json(&format!("register --session s --pid {}", processes[1].pid));
        let pids: Vec<Value> = world.leases("").iter().map(|lease| lease["pids"][0].clone()).collect();
        assert!(processes.iter().all(|it| pids.contains(&json!(it.pid))), "{name}: {pids:?}");
        world.ok("ostler end s");
        assert_alive(processes.each_ref(), [false; 2]);
    }
}

#[test]
fn a_home_that_is_not_utf_8_gives_whole_documents() {
    let world = World::new();
    let in_home = |line: &str| world.ok(&format!("export OSTLER_HOME=$PWD/$'caf\\xe9'; {line}")).json();
    let result = in_home("ostler start --json --session s -- sh -c 'echo said; idle left >/dev/null 2>&1 &'");
    assert_fields(&result, json!({"exit_code": 0, "output": "said\n"}));
    assert_eq!(in_home("ostler list --json")["leases"][0]["id"], result["id"]);
    assert!(in_home("ostler doctor --json || true").is_object());
    in_home("ostler end s --json");
    assert!(!world.process("left").is_alive());
}
