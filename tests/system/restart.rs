//! `restart`.

use serde_json::json;

use crate::harness::*;
use crate::overview::world_with_worktrees;

/// A server on one port that logs where it runs, and with what. Gives that port.
fn start_shop(world: &World, options: &str) -> String {
    let script = r#"cd web && [[ -d . ]] && echo "$PWD ${WHO-}" >>~/runs && exec mark ~/web serve ~/web $(cat ~/web.port || echo fixed)"#;
    world
        .sh(&format!("cd shop; WHO=agent ostler start --label web {options} -- bash -c '{script}'"))
        .exits(124);
    world.read("web.port")
}

#[test]
fn it_runs_the_command_again_in_its_directory_its_shell_and_its_session() {
    let world = world_with_worktrees();
    let holder = world.start_idle("holder");
    let port = start_shop(&world, &format!("--session s --holder {}", holder.pid));
    let old = world.process("web");
    let result = world.ok(&format!("WHO=person ostler restart --json --yes :{port}")).json();
    assert_fields(
        &result,
        json!({ "label": "web", "session": "s", "ports": [port.parse::<u16>().unwrap()] }),
    );
    let (new, folder) = (world.process("web"), world.path("shop/web").display().to_string());
    assert_alive([&old, &new], [false, true]);
    assert_eq!(world.read("runs"), format!("{folder} agent\n{folder} person"));

    holder.kill();
    world.ok(&format!("ostler logs --follow {}", id_of(&result)));
    assert!(!new.is_alive());
    assert_eq!(world.ok(&format!("ostler restart --json -y :{port}")).json()["session"], "default");
    assert!(world.process("web").is_alive());
}

#[test]
fn it_shows_the_command_and_asks_first_and_keeps_a_pin() {
    let world = world_with_worktrees();
    start_shop(&world, "--pin");
    let old = world.process("web");
    assert_contains(&world.ostler("restart web").exits(2).stderr, "--yes");
    for (answer, code) in [("\n", 1), ("y\n", 0)] {
        assert!(old.is_alive());
        let (mut terminal, running) = Terminal::open(&world, "ostler restart web");
        terminal.expect("cd web && ");
        terminal.expect("[y/N]");
        terminal.type_in(answer);
        running.finish().exits(code);
    }
    assert!(!old.is_alive());
    assert_eq!(world.lease("web", "active")["policy"], "pinned");
}

#[test]
fn it_stops_nothing_that_it_could_not_start_again() {
    let world = World::new();
    world.sh(&format!(
        "ostler start --wait 0s --label masked -- env API_TOKEN=hunter2hunter2 idle masked
        ostler start --wait 0s --label long -- env PAD={} idle long
        mkdir gone; cd gone; ostler start --wait 0s --label moved -- idle ~/moved; cd; rmdir gone
        mkdir tools; cp bin/idle tools/private; PATH=~/tools:$PATH ostler start --wait 0s --label private -- private private",
        "x".repeat(600)
    ));
    world.spawn("ostler run -- idle agent");
    for (target, name, why) in [
        ("masked", "masked", "a credential"),
        ("long", "long", "too long"),
        ("moved", "moved", "directory is gone"),
        ("private", "private", "not on your PATH"),
        ("'idle agent'", "agent", "an agent runs in it"),
    ] {
        let process = world.process(name);
        let refusal = world.ostler(&format!("restart --yes {target}")).exits(1).stderr;
        assert_contains(&refusal, why);
        assert!(process.is_alive() && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn a_model_cannot_run_another_sessions_command_and_a_failed_run_is_a_failure() {
    let world = World::new();
    world.sh("ostler start --session other --label job -- sh -c 'echo run >>runs; exit 3'");
    let id = id_of(&world.lease("job", "closed")).to_owned();
    assert_contains(
        &world.ostler(&format!("run -- ostler restart --yes {id}")).exits(1).stderr,
        "ask the user",
    );
    assert_eq!(world.read("runs"), "run");
    world.ostler("restart --yes job").exits(1);
    assert_eq!(world.read("runs"), "run\nrun");
}

#[test]
fn a_server_within_an_agents_lease_is_restarted_alone() {
    let world = World::new();
    let port = free_port();
    world.spawn(&format!("ostler run -- sh -c 'mark old serve web {port} & exec idle agent'"));
    world.read("web.port");
    world.ok(&format!("ostler restart --yes :{port} </dev/null"));
    assert_alive([&world.process("old"), &world.process("agent")], [false, true]);
    std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn it_does_not_repeat_a_kill_or_stop_a_script_whose_program_it_lacks() {
    let world = World::new();
    world.sh("ostler start --wait 0s --label kills -- sh -c 'pkill -x no-such-program; idle kills'
        mkdir tools; cp bin/idle tools/private
        PATH=~/tools:$PATH ostler start --wait 0s --label private -- sh -c 'true&&private private'");
    for (name, why) in [("kills", "kills processes"), ("private", "not on your PATH")] {
        let process = world.process(name);
        assert_contains(&world.ostler(&format!("restart --yes {name}")).exits(1).stderr, why);
        assert!(process.is_alive());
    }
}

#[test]
fn it_neither_stops_nor_doubles_the_other_server_of_a_script() {
    let world = World::new();
    let script =
        "mark a serve a fixed & until [ -s a.port ]; do sleep 0.02; done; mark b serve b fixed & wait";
    world.ostler(&format!("start --label both -- sh -c '{script}'")).exits(124);
    let (a, b, other) = (world.read("a.port"), world.read("b.port"), world.process("b"));
    let id = id_of(&world.lease("both", "active")).to_owned();
    world.ok(&format!("ostler release :{a}"));
    assert_contains(
        &world.ostler(&format!("restart --yes :{a}")).exits(1).stderr,
        &format!("listens on :{b}"),
    );
    world.spawn(&format!("serve again {a}"));
    world.read("again.port");
    assert_contains(&world.ostler(&format!("restart --yes {id}")).exits(1).stderr, &format!("port {a}"));
    assert!(other.is_alive());
}

#[test]
fn a_server_that_is_restarted_alone_keeps_its_variables_and_is_not_taken_from_its_reloader() {
    let world = World::new();
    let (port, watched) = (free_port(), free_port());
    world.write("api.js", "require('net').createServer().listen(process.env.PORT, () => fs.writeFileSync(process.env.PORT, `${process.pid}\\n`)), fs = require('fs')");
    world.spawn(&format!(
        "ostler run -- sh -c 'PORT={port} node api.js & PORT={watched} node --watch-path=api.js api.js & exec idle agent'"
    ));
    let (old, _) = (world.read(&port.to_string()), world.read(&watched.to_string()));
    world.ok(&format!("ostler restart --yes :{port} </dev/null"));
    assert_ne!(world.read(&port.to_string()), old);
    assert_contains(&world.ostler(&format!("restart --yes :{watched}")).exits(1).stderr, "runs it");
    for port in [port, watched] {
        std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
    }
}
