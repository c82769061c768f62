//! Naming a lease by its label or its port, a session by its start, and a project by a folder.

use serde_json::json;

use crate::harness::pane::Pane;
use crate::harness::*;
use crate::overview::{serve_in, world_with_worktrees};

/// One lease with the servers `api` and `web`, whose ports it gives.
fn two_servers(world: &World, launch: &str) -> [String; 2] {
    world.spawn(&format!(
        "ostler {launch} -- mark both sh -c 'mark api serve api & mark web serve web & idle rest'"
    ));
    world.process("rest");
    ["api.port", "web.port"].map(|file| world.read(file))
}

#[test]
fn each_command_takes_a_label_or_a_port() {
    let world = World::new();
    let port = serve_in(&world, ".", "--label 'my server'", "web");
    for target in ["'my server'".to_owned(), format!(":{port}")] {
        for command in ["show", "pin", "unpin", "freeze", "thaw", "renew --ttl 1h"] {
            assert_eq!(world.json(&format!("{command} {target}"))["label"], "my server", "{command}");
        }
        world.ostler(&format!("logs {target}")).exits(0);
        world.ostler(&format!("wait --timeout 1ms {target}")).exits(124);
    }
    assert_eq!(world.error("release 'my serv'", 1)["code"], "not_found");
    world.json(&format!("release :{port}"));
    assert!(!world.process("web").is_alive());
    world.ostler("wait 'my server'").exits(143);
    assert_eq!(world.error(&format!("release :{port}"), 1)["code"], "not_found");
}

#[test]
fn nothing_is_stopped_on_a_guess() {
    let world = world_with_worktrees();
    serve_in(&world, "shop", "--label dev", "one");
    serve_in(&world, "shop/trees/fix", "--label dev", "two");
    let error = world.error("release dev", 1);
    assert_eq!(error["code"], "ambiguous");
    assert_contains(error["message"].as_str().unwrap(), "trees/fix");

    let (other, blank) = (world.leave_idle("", "other"), world.start_idle("blank"));
    world.ok(&format!("ostler register --pid {} --label ' '", blank.pid));
    world.spawn("exec mark own serve own");
    let own = world.read("own.port");
    assert_contains(&world.ostler(&format!("release other :{own}")).exits(1).stderr, "which has no lease");
    world.ostler("release ''").exits(1);
    let [one, two, own] = ["one", "two", "own"].map(|name| world.process(name));
    assert_alive([&one, &two, &own, &other, &blank], [true; 5]);
}

#[test]
fn a_port_reaches_one_server_within_a_larger_lease() {
    for launch in ["exec --session s", "run --session s"] {
        let world = World::new();
        let [api, web] = two_servers(&world, launch);
        let [api_process, web_process, rest] = ["api", "web", "rest"].map(|name| world.process(name));
        assert_eq!(world.json(&format!("show :{api}"))["listener_pid"], api_process.pid);
        world.json(&format!("release :{api}"));
        assert_alive([&api_process, &web_process, &rest], [false, true, true]);

        assert_fields(
            &world.json(&format!("pin :{web}")),
            json!({ "policy": "pinned", "pids": [web_process.pid] }),
        );
        world.ok("ostler end s");
        assert_alive([&web_process, &rest], [true, false]);
    }
}

#[test]
fn a_port_does_not_take_in_a_program_that_has_merely_started_the_server() {
    let world = World::new();
    let script = "import subprocess, time; subprocess.Popen('mark api serve api'.split()); time.sleep(300)";
    world.write("suite.py", script);
    world.start_job("", "suite", "exec python3 suite.py");
    world.json(&format!("release :{}", world.read("api.port")));
    assert_alive([&world.process("api"), &world.process("suite")], [false, true]);
}

#[test]
fn a_port_gives_no_way_round_a_pin_or_another_sessions_authority() {
    let world = World::new();
    let holder = world.start_idle("holder");
    let [api, _] = two_servers(&world, &format!("exec --label both --session s --holder {}", holder.pid));
    assert_contains(&world.ostler(&format!("run -- ostler release :{api}")).exits(1).stderr, "ask the user");
    world.ok("ostler pin both");
    for command in ["release", "unpin"] {
        assert_eq!(world.error(&format!("{command} :{api}"), 1)["code"], "refused");
    }
    assert!(world.process("api").is_alive());
    world.json(&format!("release --force :{api}"));
    assert_alive([&world.process("api"), &world.process("web")], [false, true]);
}

#[test]
fn pin_and_release_take_several_and_one_refusal_holds_up_no_other() {
    let world = World::new();
    let [one, two, three] = ["one", "two", "three"].map(|name| world.leave_idle("", name));
    assert_eq!(world.json("pin one two one")["leases"].as_array().unwrap().len(), 2);
    let outcome = world.ostler("release --json one three").exits(1).json();
    assert_eq!([&outcome["leases"][0]["label"], &outcome["errors"][0]["code"]], ["three", "refused"]);
    assert_alive([&one, &two, &three], [true, true, false]);
}

#[test]
fn releasing_a_project_leaves_its_agent_its_pins_and_other_worktrees() {
    let world = world_with_worktrees();
    world.spawn("cd shop && ostler run -- idle ~/agent");
    for (folder, options, name) in
        [("shop/web", "", "web"), ("shop", "--pin", "kept"), ("shop/trees/fix", "", "fix")]
    {
        serve_in(&world, folder, options, name);
    }
    let [agent, web, kept, fix] = ["agent", "web", "kept", "fix"].map(|name| world.process(name));
    assert_contains(
        &world.ok("cd shop && ostler exec -- ostler release --project web").stderr,
        "it is pinned",
    );
    assert_alive([&agent, &web, &kept, &fix], [true, false, true, true]);
    world.ok("ostler release --force --project shop");
    assert_alive([&agent, &kept, &fix], [true, false, true]);
}

#[test]
fn a_session_may_be_cut_short_but_an_ended_one_stays_itself() {
    let world = World::new();
    let [demo, longer] =
        ["demo", "demo-review"].map(|name| world.leave_idle(&format!("--session {name}"), name));
    world.sh("ostler end demo; ostler end demo");
    assert_alive([&demo, &longer], [false, true]);
    assert_eq!(world.leases("--session demo-r").len(), 1);
    world.ok("ostler end demo-r");
    assert!(!longer.is_alive());
}

#[test]
fn each_shell_completes_ports_labels_and_ids() {
    let world = World::new();
    let port = serve_in(&world, ".", "--label storefront", "web");
    world.leave_idle("", "other");
    let id = id_of(&world.lease("storefront", "active"))[..6].to_owned();
    for (shell, loading) in [
        ("bash --norc", "source <(ostler completions bash)"),
        ("zsh -f", "autoload compinit; compinit -u; source <(ostler completions zsh)"),
        ("fish -N", "ostler completions fish | source"),
        ("elvish -norc", "eval (ostler completions elvish | slurp)"),
    ] {
        let pane = Pane::with_shell(&world, shell);
        pane.press(&format!("'{loading}; printf load%s ed' Enter"));
        pane.line_with("loaded");
        for (command, typed, whole) in [
            ("logs", format!(":{}", &port[..2]), format!(":{port}")),
            ("release other", "storef".to_owned(), "storefront".to_owned()),
            ("show", id[..4].to_owned(), id.clone()),
            ("", "resta".to_owned(), "restart".to_owned()),
        ] {
            pane.press(&format!("'ostler {command} {typed}' Tab"));
            pane.line_with(&format!("ostler {command}…{whole}"));
            pane.press("C-u");
        }
        pane.tmux("kill-pane");
    }
}

#[test]
fn releasing_a_project_leaves_a_command_that_has_moved_to_another() {
    let world = world_with_worktrees();
    world.sh("cd shop; ostler start --wait 0s -- sh -c 'cd trees/fix; idle ~/moved'");
    let moved = world.process("moved");
    assert_contains(&world.ok("ostler release --project shop").stderr, "another project");
    assert!(moved.is_alive());
}
