//! Commands that are known to be large wait for their turn.

use super::*;

/// `work` is known to be large, and a run of it named `first` leaves no room for another.
fn crowded() -> (World, Running) {
    let world = world_with_spare(20);
    end(&world, "earlier");
    exec(&world, "earlier", "").finish().exits(0);
    world.lease("earlier", "closed");
    let first = exec(&world, "first", "");
    world.read("first.full");
    (world, first)
}

fn queue(world: &World, name: &str, options: &str, place: u64) -> (Running, String) {
    let call = exec(world, name, options);
    (call, id_of(&held(world, name, "waiting", place)).to_owned())
}

fn has_started(world: &World, name: &str) -> bool {
    world.path(&format!("{name}.pid")).exists()
}

#[test]
fn a_hosts_own_service_never_waits() {
    let (world, _first) = crowded();
    let _service = exec(&world, "service", "--service");
    world.read("service.full");
    assert_eq!(world.lease("service", "active")["pacing"], Value::Null);
}

#[test]
fn top_shows_the_place_and_the_reason() {
    let (world, _first) = crowded();
    let _second = queue(&world, "second", "", 1);
    let pane = crate::harness::pane::Pane::with_top(&world);
    pane.press("Down");
    pane.line_with(">…second…waiting #1");
    pane.line_with("Held back: it is expected to need");
}

#[test]
fn a_known_command_waits_says_why_and_then_runs() {
    let (world, first) = crowded();
    let (second, _) = queue(&world, "second", "--quiet", 1);
    let lease = world.lease("second", "active");
    assert_fields(&lease, json!({"pids": [], "frozen": false}));
    assert_contains(lease["pacing"]["reason"].as_str().unwrap(), "expected to need");
    assert_contains(&world.ok("ostler list").stdout, "waiting, place 1: it is expected to need");
    // A host that gives up on it now has this to show its model.
    wait_until("the reason on stderr", || {
        second.stderr.text().contains("queued for memory and has not started")
    });
    assert!(!has_started(&world, "second"));

    end(&world, "first");
    assert_eq!(first.finish().exits(0).stderr, "");
    world.read("second.full");
    assert_eq!(world.lease("second", "active")["pacing"], Value::Null);
    end(&world, "second");
    let ran = second.finish().exits(0);
    assert_eq!(ran.stdout, "done\n");
    assert_contains(&ran.stderr, "ostler: starting after");
}

#[test]
fn a_command_on_a_terminal_waits_and_never_starts_after_ctrl_c() {
    let (world, _first) = crowded();
    let (mut terminal, call) = Terminal::open(&world, "NAME=typed exec ostler exec -- work");
    terminal.expect("queued for memory");
    terminal.type_in("\x03");
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&call.finish().status), Some(2));
    assert!(!has_started(&world, "typed"));
}

#[test]
fn small_unknown_and_interactive_commands_do_not_wait() {
    let (world, _first) = crowded();
    queue(&world, "second", "", 1);
    for _ in 0..2 {
        assert_eq!(world.ok("ostler exec -- true").stderr, "");
    }
    assert_eq!(world.ok("mkdir other; cd other; touch x.end; NAME=x SIZE=1 ostler exec -- work").stderr, "");
    let _terminal = Terminal::open(&world, "stty raw; NAME=typed ostler exec -- work");
    world.read("typed.full");
}

#[test]
fn with_room_a_known_command_starts_at_once_and_a_queued_one_when_room_comes() {
    let (world, _first) = crowded();
    queue(&world, "second", "", 1);
    set_spare(&world, 500);
    world.read("second.full");
    end(&world, "third");
    assert_eq!(exec(&world, "third", "").finish().exits(0).stderr, "");
}

#[test]
fn sessions_take_turns_and_places_move_up() {
    let (world, _first) = crowded();
    queue(&world, "a1", "--session a", 1);
    queue(&world, "a2", "--session a", 2);
    queue(&world, "b1", "--session b", 2);
    end(&world, "first");
    world.read("a1.full");
    held(&world, "b1", "waiting", 1);
    held(&world, "a2", "waiting", 2);
}

#[test]
fn a_queued_command_is_promoted_and_its_ttl_pauses() {
    let (world, _first) = crowded();
    // Through a pipe, which must end although the command has not started.
    let result = world.sh("NAME=second ostler start --json --wait 50ms --ttl 3s -- work").exits(124).json();
    assert_fields(&result, json!({"status": "running", "promoted_by": "window", "expires_at": null}));
    assert_fields(&result["pacing"], json!({"state": "waiting", "place": 1}));
    let id = id_of(&result);
    let told = world.sh(&format!("ostler wait {id} --timeout 0s")).exits(124).stderr;
    assert_contains(&told, "is queued for memory and has not started, in place 1");
    let (_, twin) = queue(&world, "twin", "", 2);
    assert_contains(&world.sh(&format!("ostler wait {twin} --timeout 0s")).stderr, id);

    world.leave_idle("--ttl 3s", "control").wait_until_gone();
    world.write("second.end", "");
    end(&world, "first");
    let result = world.json(&format!("wait {id}"));
    assert_fields(&result, json!({"exit_code": 0, "pacing": null}));
    assert_contains(result["output"].as_str().unwrap(), "in the queue for memory\ndone\n");
}

#[test]
fn a_queued_command_that_is_ended_never_runs() {
    let (world, _first) = crowded();
    let (signalled, _) = queue(&world, "signalled", "", 1);
    signalled.process().signal(Signal::INT);
    let ran = signalled.finish();
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&ran.status), Some(2));
    assert_contains(&ran.stderr, "never started");

    let (_, id) = queue(&world, "released", "", 1);
    assert_fields(&world.json(&format!("release {id}")), json!({"state": "closed", "pacing": null}));
    let result = world.sh(&format!("ostler wait {id} --json")).exits(143).json();
    assert_eq!(result["stopped_by"], "release");

    queue(&world, "abandoned", "", 1).0.process().kill();
    assert_eq!(world.lease("abandoned", "closed")["close_reason"], "cancelled");
    end(&world, "first");
    world.lease("first", "closed");
    assert!(!["signalled", "released", "abandoned"].iter().any(|name| has_started(&world, name)));
}

#[test]
fn thaw_starts_a_queued_command_and_freeze_keeps_it_past_its_turn() {
    let (world, _first) = crowded();
    let (_, thawed) = queue(&world, "thawed", "", 1);
    let (_, frozen) = queue(&world, "frozen", "", 2);
    world.json(&format!("thaw {thawed}"));
    world.read("thawed.full");

    assert_fields(&world.json(&format!("freeze {frozen}")), json!({"frozen": true, "pacing": null}));
    set_spare(&world, 500);
    world.let_the_guard_look();
    assert!(!has_started(&world, "frozen"));
    world.json(&format!("thaw {frozen}"));
    world.read("frozen.full");
}

#[test]
fn a_command_nested_in_a_running_one_does_not_wait_for_it() {
    let (world, first) = crowded();
    end(&world, "first");
    first.finish();
    end(&world, "inner");
    let script = "NAME=outer work >/dev/null & await outer.full; NAME=inner ostler exec -- work; touch outer.end; wait";
    let ran = world.ok(&format!("ostler exec -- sh -c '{script}'"));
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("done\n", ""));
}

#[test]
fn an_agents_commands_take_turns_under_its_cap_on_a_roomy_machine() {
    let (world, first) = crowded();
    set_spare(&world, 900);
    end(&world, "first");
    first.finish();
    world.write(
        "agent",
        "for name in a b; do NAME=$name ostler exec --label $name -- work & await $name.full; done",
    );
    world.spawn("exec ostler run --memory 100M -- sh agent");
    held(&world, "b", "waiting", 1);
    end(&world, "a");
    world.read("b.full");
}

#[test]
fn nothing_stays_queued_when_the_daemon_dies_and_the_next_one_knows_the_peak() {
    let (world, _first) = crowded();
    queue(&world, "second", "", 1);
    world.daemon().kill();
    world.read("second.full");
    assert_eq!(world.daemons(), []);
    assert_eq!(world.lease("second", "active")["pacing"], Value::Null);
    queue(&world, "third", "", 1);
}

#[test]
fn a_damaged_history_is_started_afresh() {
    let (world, _first) = crowded();
    world.ok("ostler daemon stop; echo '[{' >ostler/state/peaks.json");
    end(&world, "second");
    assert!(!exec(&world, "second", "").finish().exits(0).stderr.contains("queued"));
    world.lease("second", "closed");
    queue(&world, "third", "", 1);
}

#[test]
fn a_command_too_large_for_the_machine_runs_with_a_warning() {
    let world = world_with_spare(500);
    end(&world, "large");
    world.ok("NAME=large SIZE=100 ostler exec --label large -- work");
    world.lease("large", "closed");
    set_spare(&world, 10);
    assert_one_warning(
        &world.ok("NAME=large SIZE=1 ostler exec -- work").stderr,
        "only 92.0 MiB is available",
    );
    let result = world.ok("NAME=large SIZE=1 ostler start --json -- work").json();
    assert_contains(result["output"].as_str().unwrap(), "ostler: warning: this command took");
}

#[test]
fn the_setting_turns_pacing_off_at_once() {
    let (world, _first) = crowded();
    queue(&world, "second", "", 1);
    world.configure("[guard]\npacing = false\n");
    world.read("second.full");
    end(&world, "third");
    assert_eq!(exec(&world, "third", "").finish().exits(0).stderr, "");
}

/// It attaches a lease in the first format, and prints the terms that it is given.
const OLDER_KEEPER: &str = r#"
import glob, json, socket
records = (json.loads(open(file).read().split("\n")[-1]) for file in glob.glob("ostler/state/records/*.json"))
lease = next(record["lease"] for record in records if record["lease"]["label"] == "first")
del lease["resource"]["takes_turns"], lease["resource"]["can_wait"]
lease.update(id="000000000000", label="older", terms={})
params = {"lease": lease, "owner": {"session": "default"}}
daemon = socket.socket(socket.AF_UNIX)
daemon.connect("ostler/state/socket")
daemon.sendall(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "attach", "params": params}).encode() + b"\n")
print(daemon.makefile().readline())
"#;

#[test]
fn an_older_keeper_is_not_asked_to_wait() {
    let (world, _first) = crowded();
    world.write("keeper.py", OLDER_KEEPER);
    let terms = world.ok("python3 keeper.py").json()["result"].clone();
    assert_fields(&terms, json!({"revision": 1, "frozen": null}));
}
