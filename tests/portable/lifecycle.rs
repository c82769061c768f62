//! Nothing is left behind, and nothing else is touched.

use crate::world::{Ran, World, assert_fields, json, kill, wait_until};

crate::tests![
    a_detached_grandchild_is_reclaimed_on_exit,
    a_detached_grandchild_is_reclaimed_when_the_launcher_is_killed,
    a_killed_holder_ends_its_session_with_no_daemon,
    a_child_without_the_marker_is_reclaimed,
    leftovers_stay_leased_and_close_by_themselves,
    a_command_gets_to_clean_up_and_a_stubborn_one_is_killed,
    a_pin_survives_the_session_around_it,
    a_pinned_process_survives_the_tree_around_it,
    a_pin_survives_killed_keepers,
    a_shared_program_is_spared,
    a_tree_is_reclaimed_after_its_keeper_was_killed,
    a_clean_up_command_runs_at_the_end,
    the_journal_says_who_killed_a_process_and_why,
    there_is_only_one_daemon,
];

fn a_detached_grandchild_is_reclaimed_on_exit(world: &World) {
    let stranger = world.stranger("stranger");
    let ran = world.run("ostler run -- act leave leak exit 3").exits(3);
    assert!(!world.actor("leak").is_alive() && stranger.is_alive());
    assert!(ran.stderr.contains("reclaimed 1 process"), "{}", ran.stderr);
}

fn a_detached_grandchild_is_reclaimed_when_the_launcher_is_killed(world: &World) {
    let mut launcher = world.spawn("ostler run -- act leave leak idle agent");
    let (agent, leak) = (world.actor("agent"), world.actor("leak"));
    launcher.kill().and_then(|()| launcher.wait()).unwrap();
    agent.wait_until_gone();
    leak.wait_until_gone();
}

fn a_killed_holder_ends_its_session_with_no_daemon(world: &World) {
    let (holder, other) = (world.stranger("holder"), world.stranger("other"));
    for (session, holder) in [("ours", &holder), ("theirs", &other)] {
        world
            .run(&format!(
                "ostler exec --session {session} --holder {} -- act leave {session}",
                holder.id.pid
            ))
            .exits(0);
    }
    kill(world.daemon());
    kill(holder.id);
    world.actor("ours").wait_until_gone();
    world.actor("theirs").wait_for_ticks(5);
}

fn a_child_without_the_marker_is_reclaimed(world: &World) {
    world.run("ostler run -- act nameless-child leak await leak.id").exits(0);
    assert!(!world.actor("leak").is_alive());
}

fn leftovers_stay_leased_and_close_by_themselves(world: &World) {
    let ran = world.run("ostler exec --label job -- act leave leak say ok").exits(0);
    let (leak, lease) = (world.actor("leak"), world.lease("job"));
    assert_eq!((ran.stdout.as_str(), ran.stderr.lines().count()), ("ok\n", 1));
    assert_eq!((&lease["state"], &lease["pids"]), (&"active".into(), &serde_json::json!([leak.id.pid])));
    kill(leak.id);
    wait_until("the lease to close", || world.lease("job")["close_reason"] == "exited");
}

fn a_command_gets_to_clean_up_and_a_stubborn_one_is_killed(world: &World) {
    world.lengthen_grace();
    for kind in ["polite", "stubborn"] {
        world
            .run(&format!("ostler start --wait 0s --session s -- act {kind} {kind}.asked idle {kind}"))
            .exits(124);
        world.actor(kind);
    }
    world.json("end s");
    for kind in ["polite", "stubborn"] {
        assert!(world.path(&format!("{kind}.asked")).exists() && !world.actor(kind).is_alive(), "{kind}");
    }
}

fn a_pin_survives_the_session_around_it(world: &World) {
    let mut line =
        world.command("ostler run -- act leave leak run ostler exec --pin --label kept -- act leave kept");
    let ran = Ran::of(line.spawn().unwrap()).exits(0);
    let kept = world.actor("kept");
    kept.wait_for_ticks(20);
    assert!(!world.actor("leak").is_alive() && ran.stderr.contains("kept pinned"), "{}", ran.stderr);
    world.json(&format!("release --force {}", world.lease_id("kept")));
    assert!(!kept.is_alive());
}

fn a_pinned_process_survives_the_tree_around_it(world: &World) {
    let launcher = world.spawn("ostler run --session s -- act leave leak leave kept await go");
    let kept = world.actor("kept");
    world.json(&format!("register --session s --pin --pid {}", kept.id.pid));
    world.touch("go");
    Ran::of(launcher).exits(0);
    kept.wait_for_ticks(20);
    assert!(!world.actor("leak").is_alive());
}

fn a_pin_survives_killed_keepers(world: &World) {
    let mut launcher = world
        .spawn("ostler run -- act run ostler start --wait 0s --label kept -- act idle kept ; idle agent");
    let (agent, kept) = (world.actor("agent"), world.actor("kept"));
    world.json(&format!("pin {}", world.lease_id("kept")));
    [agent.keeper(), kept.keeper(), agent.id].into_iter().for_each(kill);
    launcher.wait().unwrap();
    kept.wait_for_ticks(20);
}

fn a_shared_program_is_spared(world: &World) {
    world.impersonate("sccache");
    let ran = world.run("ostler run -- act leave-shared server leave leak").exits(0);
    world.actor("server").wait_for_ticks(20);
    assert!(
        !world.actor("leak").is_alive() && ran.stderr.contains("spared 1 process (sccache)"),
        "{}",
        ran.stderr
    );
}

fn a_tree_is_reclaimed_after_its_keeper_was_killed(world: &World) {
    let stranger = world.stranger("stranger");
    world.run("ostler start --wait 0s --session s -- act leave leak idle job").exits(124);
    let (job, leak) = (world.actor("job"), world.actor("leak"));
    kill(job.keeper());
    world.json("end s");
    assert!(!job.is_alive() && !leak.is_alive() && stranger.is_alive());
}

fn a_clean_up_command_runs_at_the_end(world: &World) {
    let script = format!("\"{}\" act leave leak touch cleaned", std::env::current_exe().unwrap().display());
    Ran::of(world.command("ostler register --session s --on-release").arg(script).spawn().unwrap()).exits(0);
    assert!(!world.path("cleaned").exists());
    world.json("end s");
    assert!(world.path("cleaned").exists() && !world.actor("leak").is_alive());
}

fn the_journal_says_who_killed_a_process_and_why(world: &World) {
    world.lengthen_grace();
    world.run("ostler start --wait 0s --session s --label job -- act stubborn asked idle job").exits(124);
    let (job, id) = (world.actor("job"), world.lease_id("job"));
    world.json(&format!("release {id}"));
    assert!(!job.is_alive());
    for signal in ["SIGTERM", "SIGKILL"] {
        let expected = json!({"lease": id, "session": "s", "reason": "release", "by": "`ostler release`"});
        assert_fields(&world.event("signal", Some(job.id.pid), signal), expected);
    }
}

fn there_is_only_one_daemon(world: &World) {
    let first = world.daemon();
    assert!(world.run("ostler daemon run").exits(1).stderr.contains("already running"));
    assert_eq!(world.daemon(), first);
    assert_eq!(world.json("daemon stop")["stopped"], true);
    assert_ne!(world.daemon(), first);
}
