//! `top`, as a person sees it and works it.

use crate::harness::pane::Pane;
use crate::harness::*;

#[test]
fn it_shows_the_machine_and_each_project_with_its_leases() {
    let world = World::with_made_up_memory("");
    let holder = world.start_idle("holder");
    let owner = format!("--session chat --holder {} --ttl 90m", holder.pid);
    let server = world.start_job(&owner, "web", "exec serve web");
    world.sh("git init -qb main shop; cd shop; ostler start --wait 0s --pin --label kept -- sleep 300");
    let pane = Pane::with_top(&world);

    let memory = pane.line_with("Memory…agents…others 2.0 GiB…free 6.0 GiB");
    let cells = |shade| memory.matches(shade).count();
    assert_eq!([cells('█') + cells('▒'), cells('░')], [5, 16], "{memory}");
    pane.line_with("CPU…agents…others…free…%");
    pane.line_with(&format!("{}…web…:{}…chat…serving…M…1h 29m left", &server[..6], world.read("web.port")));
    pane.line_with("kept…pinned");
    let screen = pane.screen();
    let rows: Vec<&str> = screen.lines().skip(4).collect();
    assert!(rows[0].starts_with('~') && rows[2].starts_with("~/shop (main)"), "{screen}");

    world.set_available(600);
    pane.line_with("Grade…critical");
}

#[test]
fn keys_pin_freeze_and_release_the_selected_lease_and_no_other() {
    let world = World::new();
    let (first, second) =
        (world.leave_idle("--session s", "first"), world.leave_idle("--session s", "second"));
    let pane = Pane::with_top(&world);
    pane.press("Down f");
    pane.line_with(">…second…frozen");
    assert_eq!([first.is_stopped(), second.is_stopped()], [false, true]);
    pane.press("f p");
    pane.line_with(">…second…pinned");
    assert!(!second.is_stopped());
    assert_eq!(world.lease("second", "active")["policy"], "pinned");

    pane.press("x");
    pane.line_with("Stop everything on…(second)? It is pinned.");
    pane.press("n p");
    pane.line_with(">…second…left");
    assert!(second.is_alive());
    pane.press("x y");
    pane.line_with("second…it was released…ago");
    assert_alive([&first, &second], [true, false]);
    assert_eq!(world.lease("second", "closed")["closed_by"], "`ostler top`");
}

#[test]
fn a_key_never_lands_on_a_lease_that_took_the_selected_ones_place() {
    let world = World::new();
    let (first, second) = (world.leave_idle("", "first"), world.leave_idle("", "second"));
    let pane = Pane::with_top(&world);
    pane.line_with(">…first");
    first.kill();
    pane.line_with("1 active");
    wait_until("the row to go", || !pane.screen().contains("first"));
    pane.press("x y f q");
    assert_eq!(world.read("code"), "0");
    assert_eq!(world.lease("second", "active")["frozen"], false);
    assert!(second.is_alive());
}

#[test]
fn a_pin_is_not_overridden_unless_the_person_was_told_of_it() {
    let world = World::new();
    let server = world.leave_idle("--session s", "server");
    let pane = Pane::with_top(&world);
    pane.press("x");
    pane.line_with("Stop everything on");
    world.json(&format!("pin {}", id_of(&world.lease("server", "active"))));
    pane.press("y");
    pane.line_with("Not done…is pinned");

    world.ok("ostler end s");
    world.leave_idle("--session later", "later");
    pane.line_with("later");
    pane.press("p");
    pane.line_with("Stop everything on…It is pinned.");
    assert!(server.is_alive());
    pane.press("y");
    server.wait_until_gone();
}

#[test]
fn recent_stops_say_why_and_leave_out_what_ended_by_itself() {
    let world = World::new();
    world.ok("ostler exec --label quick -- true");
    world.ok(
        "ostler exec --ttl 100ms --label expired -- sh -c 'idle expired >/dev/null 2>&1 & await expired.pid'",
    );
    world.process("expired").wait_until_gone();
    world.write("greedy.py", "import time; held = b'x' * (80 << 20); time.sleep(9)");
    world.sh("ostler exec --memory 40M --label greedy -- python3 greedy.py");
    let pane = Pane::with_top(&world);
    pane.line_with("expired…its time ran out");
    pane.line_with(">…greedy…it reached its memory cap");
    pane.line_with("cap of 40");
    assert!(!pane.screen().contains("quick"));
}

#[test]
fn a_log_is_followed_and_scrolled() {
    let world = World::new();
    world.start_job("", "job", "seq -f 'line %g.' 100; await go; echo later; exec sleep 300");
    let pane = Pane::with_top(&world);
    pane.press("l");
    pane.line_with("line 100.");
    world.write("go", "\n");
    pane.line_with("later");
    pane.press("g");
    pane.line_with("line 1.");
    pane.press("q");
    pane.line_with(">…job");
}

#[test]
fn labels_names_and_output_stay_text() {
    let world = World::new();
    world.write("noisy", r"printf '\033]2;taken\007\033[2Jplain \342\200\256text\n'; exec idle noisy");
    world.sh(r"ostler start --wait 0s --session $'中\xe2\x80\xae' --label $'\e]2;taken\a\n' -- sh noisy");
    world.process("noisy");
    let pane = Pane::with_top(&world);
    pane.line_with(r"中\u{202e}");
    pane.line_with(r">…\u{1b}]2;taken\u{7}");
    pane.press("l");
    pane.line_with(r"plain \u{202e}text");
    assert_ne!(pane.tmux("display-message -p '#{pane_title}'"), "taken\n");
}

#[test]
fn a_thousand_leases_are_paged_filtered_and_acted_on() {
    let world = World::new();
    world.offer_tabs("s", &world.start_idle("holder"), 1..1000);
    let last = world.leave_idle("--session s", "needle");
    let pane = Pane::with_top(&world);
    pane.line_with("Leases: 1000 active");
    pane.line_with("1-11/1002");
    pane.press("PageDown");
    pane.line_with("4-14/1002");
    pane.press("End");
    pane.line_with(">…tab-999");
    pane.press("Home / tab-777 Enter");
    pane.line_with(">…tab-777");
    pane.press("Escape");
    pane.line_with("1-11/1002");
    pane.press("/ NEED Enter x y");
    last.wait_until_gone();
    pane.line_with("Leases: 999 active");
}

#[test]
fn it_fits_any_window_and_outlasts_the_daemon() {
    let world = World::new();
    world.leave_idle("", "sleeper");
    let pane = Pane::with_top(&world);
    for (columns, rows) in [(1, 1), (12, 5), (30, 8)] {
        pane.tmux(&format!("resize-window -x {columns} -y {rows}"));
        pane.press("PageDown l PageUp q");
    }
    pane.tmux("resize-window -x 200 -y 50");
    wait_until("a wide table", || pane.line_with("STATE").len() > 180);

    let daemon = world.daemon();
    daemon.stop();
    pane.line_with("Not current: the daemon does not answer");
    pane.press("x");
    pane.line_with("Stop everything on");
    pane.press("n");
    daemon.kill();
    world.leave_idle("", "newcomer");
    pane.line_with("newcomer");
}

#[test]
fn it_gives_the_terminal_back_however_it_is_asked_to_leave() {
    for key in [Some("q"), Some("C-c"), None] {
        let world = World::new();
        let pane = Pane::with_top(&world);
        pane.line_with("Nothing is running.");
        key.map_or_else(|| world.process("top").signal(Signal::TERM), |key| pane.press(key));
        assert_eq!(world.read("code"), "0");
        assert_contains(&world.read("modes"), " icanon");
        wait_until("the screen", || {
            pane.tmux("display-message -p '#{alternate_on}#{cursor_flag}'") == "01\n"
        });
    }
}

#[test]
fn it_ends_with_its_terminal_and_needs_one() {
    let world = World::new();
    assert_contains(&world.sh("ostler top").exits(2).stderr, "needs a terminal");
    Pane::with_top(&world).tmux("kill-server");
    world.process("top").wait_until_gone();
}
