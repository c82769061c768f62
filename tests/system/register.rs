//! Leasing processes and ports that already exist.

use crate::harness::*;

#[track_caller]
fn assert_refused(ran: Ran, why: &str) {
    let error = &ran.exits(1).json()["error"];
    assert_eq!(error["code"], "refused");
    assert_contains(error["message"].as_str().unwrap(), why);
}

#[test]
fn a_registered_process_ends_with_its_descendants_and_not_its_relatives() {
    let world = World::with_short_grace();
    world.spawn("sh -c 'stubborn child & exec idle root' & idle sibling & exec idle parent");
    let [root, child, sibling, parent] =
        ["root", "child", "sibling", "parent"].map(|name| world.process(name));
    let lease = world.json(&format!("register --session s --pid {}", root.pid));
    assert_fields(&lease, json!({"kind": "process", "pids": [root.pid, child.pid]}));
    world.ok("ostler end s");
    assert_alive([&root, &child, &sibling, &parent], [false, false, true, true]);
}

#[test]
fn a_process_inside_a_command_gets_a_lease_of_its_own() {
    let world = World::new();
    world.ok("ostler exec --label both -- sh -c 'exec >/dev/null 2>&1; idle one & idle two &'");
    let (one, two) = (world.process("one"), world.process("two"));
    let lease = world.json(&format!("register --pid {}", one.pid));
    assert_eq!(world.lease("both", "active")["pids"], json!([two.pid]));
    world.json(&format!("release {}", id_of(&lease)));
    assert_alive([&one, &two], [false, true]);
}

#[test]
fn a_registered_process_that_ends_closes_its_lease() {
    let world = World::new();
    let process = world.start_idle("process");
    world.json(&format!("register --pid {} --label process", process.pid));
    process.kill();
    assert_eq!(world.lease("process", "closed")["close_reason"], "exited");
}

#[test]
fn force_does_not_register_what_must_never_be_ended() {
    let world = World::new();
    world.spawn("idle holder & exec idle above");
    let (holder, above) = (world.process("holder"), world.process("above"));
    let own = world.leave_idle(&format!("--session s --holder {}", holder.pid), "own");
    let other_holder = world.start_idle("other-holder");
    let others = world.leave_idle(&format!("--session other --holder {}", other_holder.pid), "others");
    for (pid, why) in [
        (world.daemon().pid.to_string(), "ostler's own"),
        (own.keeper().pid.to_string(), "ostler's own"),
        (holder.pid.to_string(), "holds this session"),
        (above.pid.to_string(), "ancestor"),
        ("$$".to_owned(), "ancestor"),
        (other_holder.pid.to_string(), "session other"),
    ] {
        assert_refused(
            world.sh(&format!("ostler register --json --session s --force --pid {pid}; exit")),
            why,
        );
    }
    world.ok("ostler end s");
    assert_alive([&own, &holder, &above, &others, &other_holder], [false, true, true, true, true]);
}

#[test]
fn the_first_process_is_refused() {
    let sandbox = "bwrap --dev-bind / / --unshare-pid --proc /proc --die-with-parent";
    let ran = World::new().sh(&format!("{sandbox} ostler register --json --force --pid 1"));
    assert_refused(ran, "first process");
}

#[test]
#[ignore = "only root can start another user's process"]
fn another_users_process_is_refused() {
    let world = World::new();
    let roots = Running::start(std::process::Command::new("sleep").arg("300").current_dir(world.path("")));
    let ran = world.sh(&format!("ostler register --json --force --pid {}", roots.process().pid));
    assert_refused(ran, "another user");
}

#[test]
fn a_process_older_than_the_holder_needs_force() {
    let world = World::new();
    let older = world.start_idle("older");
    let holder = world.start_idle("holder");
    let register = format!("ostler register --json --session s --holder {} --pid {}", holder.pid, older.pid);
    assert_refused(world.sh(&register), "--force");
    world.ok(&format!("{register} --force"));
    assert_refused(world.sh(&format!("{register} --force")), "already registered");
    holder.kill();
    older.wait_until_gone();
}

#[test]
fn a_pid_means_what_it_means_in_the_callers_namespace() {
    let world = World::new();
    let outsider = world.start_idle("outsider");
    world.daemon();
    world.write(
        "inside",
        format!(
            "ostler register --pid {} 2>refusal
            sleep 300 & ostler register --session s --label inside --pid $! && echo >ready
            wait $!",
            outsider.pid
        ),
    );
    let sandbox = world.spawn("bwrap --dev-bind / / --unshare-pid --proc /proc sh inside");
    world.read("ready");
    assert_contains(&world.read("refusal"), "no process");
    let pid = world.lease("inside", "active")["pids"][0].as_u64().unwrap();
    assert!(world.processes().contains(&Process::with_pid(pid as u32).unwrap()));
    world.ok("ostler end s");
    sandbox.finish().exits(143);
    assert!(outsider.is_alive());
}

#[test]
fn a_port_lease_owns_the_listener_and_never_its_clients() {
    let world = World::new();
    world.spawn("exec mark server serve server");
    let port: u16 = world.read("server.port").parse().unwrap();
    world.spawn(&format!("exec 3<>/dev/tcp/127.0.0.1/{port}; exec idle client"));
    let (server, client) = (world.process("server"), world.process("client"));
    let lease = world.json(&format!("register --port {port}"));
    assert_fields(&lease, json!({"kind": "port", "pids": [server.pid], "ports": [port]}));
    world.leave_idle("", "unrelated");
    let listed = world.leases(&format!("--port {port}"));
    assert_eq!(listed.iter().map(id_of).collect::<Vec<_>>(), [id_of(&lease)]);
    world.json(&format!("release {}", id_of(&lease)));
    assert_alive([&server, &client], [false, true]);
}

#[test]
fn a_port_lease_does_not_pass_to_the_ports_next_listener() {
    let world = World::new();
    world.spawn("exec mark first serve first");
    let port = world.read("first.port");
    world.json(&format!("register --session s --port {port} && ostler daemon stop >/dev/null"));
    world.process("first").kill();
    world.spawn(&format!("exec mark second serve second {port}"));
    assert_eq!(world.read("second.port"), port);
    world.ok("ostler end s");
    assert!(world.process("second").is_alive());
}

#[test]
fn what_is_not_there_cannot_be_registered() {
    let world = World::new();
    let connection = std::net::TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| Ok((std::net::TcpStream::connect(listener.local_addr()?)?, listener)))
        .unwrap();
    let silent_port = connection.0.local_addr().unwrap().port();
    for what in [format!("--port {silent_port}"), "--pid 0".to_owned(), format!("--pid {}", u32::MAX)] {
        assert_eq!(world.error(&format!("register {what}"), 1)["code"], "not_found");
    }
    assert!(world.leases("--all").is_empty());
}
