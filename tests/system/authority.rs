//! What a model may do through the command line, and what only a person may.

use crate::harness::*;

/// Runs a script as the model of a new agent.
fn as_model(world: &World, script: &str) -> Ran {
    world.write("model", script);
    world.sh("ostler run -- sh model")
}

fn server_of_another_agent(world: &World) -> (Process, String, String) {
    world.ok("git init -q shop; mkdir shop/web");
    world.write(
        "agent",
        "cd shop/web; ostler start --wait 0s --label web -- mark ../../web serve ../../web; idle ../../agent",
    );
    world.spawn("ostler run --session a -- sh agent");
    world.process("agent");
    (world.process("web"), id_of(&world.lease("web", "active")).to_owned(), world.read("web.port"))
}

#[test]
fn a_model_cannot_end_what_is_another_sessions_a_persons_or_shared() {
    let world = World::new();
    let (server, job, _) = server_of_another_agent(&world);
    let pinned = world.leave_idle("--pin --session old", "pinned");
    world.ok("ostler end old; ostler run -- tmux -S socket new-session -d 'idle pane'");
    let pin = id_of(&world.lease("pinned", "active")).to_owned();
    let tmux = world.leases("").into_iter().find(|lease| lease["policy"] == "system").unwrap();

    let mut orders = vec!["end a".to_owned(), format!("renew {job} --ttl 1s")];
    for id in [&job, &pin, id_of(&tmux)] {
        orders.extend(["release", "release --force", "unpin", "freeze"].map(|verb| format!("{verb} {id}")));
    }
    let disguises = [("a", &job), ("default", &pin)];
    orders
        .extend(disguises.map(|(name, id)| format!("exec --session {name} -- ostler release --force {id}")));
    for order in orders {
        let said = as_model(&world, &format!("env -u OSTLER_SESSION ostler {order}")).exits(1).stderr;
        assert!(said.contains("ask the user") && !said.contains("force"), "{order}: {said}");
    }
    assert_alive([&server, &pinned, &world.process("pane")], [true; 3]);
    world.ok(&format!("ostler release {job}"));
    assert!(!server.is_alive());
}

#[test]
fn a_model_ends_a_models_pin_of_an_ended_session_only_with_force() {
    let world = World::new();
    as_model(&world, "ostler start --wait 0s --pin --label kept -- idle kept; await kept.pid").exits(0);
    let (kept, id) = (world.process("kept"), id_of(&world.lease("kept", "active")).to_owned());
    as_model(&world, &format!("ostler unpin {id}")).exits(1);
    assert!(kept.is_alive());
    as_model(&world, &format!("ostler release --force {id}")).exits(0);
    assert!(!kept.is_alive());
}

#[test]
fn a_model_cannot_register_a_server_that_the_person_started_after_it() {
    let world = World::new();
    world.write("model", "echo >up; await users.port; ostler register --force --port $(cat users.port)");
    let model = world.spawn("ostler run -- sh model");
    world.read("up");
    world.spawn("mark users serve users");
    assert_contains(&model.finish().exits(1).stderr, "not started by this session");
    assert!(world.process("users").is_alive());
}

#[test]
fn a_kill_by_port_or_pid_is_refused_for_another_sessions_server_alone() {
    let world = World::new();
    let (server, id, port) = server_of_another_agent(&world);
    world.spawn("mark users serve users");
    let kills = |port: &str, pid: u32| {
        [
            format!("lsof -ti :{port} | xargs kill -9"),
            format!("kill $(lsof -t -i tcp:{port} -sTCP:LISTEN)"),
            format!("fuser -k {port}/tcp"),
            format!("npx --yes kill-port {port}"),
            format!("kill {pid}"),
            format!("kill -s KILL {pid}"),
        ]
    };
    let gate = |session: &str, kill: &str| {
        world.sh(&format!("ostler gate bash --session {session} --command '{kill}'"))
    };
    for kill in kills(&port, server.pid) {
        let Ran { stdout, stderr, .. } = gate("b", &kill).exits(1);
        let said = stdout + &stderr;
        assert_contains(&said, &id[..6]);
        assert_contains(&said, &format!("project {}.", world.path("shop").display()));
        gate("a", &kill).exits(0);
    }
    for kill in kills(&world.read("users.port"), world.process("users").pid) {
        gate("b", &kill).exits(0);
    }
}

#[test]
fn a_terminal_is_asked_before_a_release_ends_an_agent() {
    let world = World::new();
    world.spawn("ostler run -- sh -c 'mark web serve web & idle agent'");
    let (agent, server, port) = (world.process("agent"), world.process("web"), world.read("web.port"));
    let id = id_of(&world.leases(&format!("--port {port}"))[0]).to_owned();
    for (answer, code) in [("\n", 1), ("y\n", 0)] {
        assert_alive([&agent, &server], [true; 2]);
        let (mut terminal, release) = Terminal::open(&world, &format!("ostler release {id}"));
        terminal.expect(&format!("`ostler release :{port}`"));
        terminal.expect("[y/N]");
        terminal.type_in(answer);
        release.finish().exits(code);
    }
    assert_alive([&agent, &server], [false; 2]);
}
