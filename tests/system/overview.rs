//! Bare `ostler`, `show`, and the fields that say where a lease comes from.

use serde_json::json;

use crate::harness::pane::Pane;
use crate::harness::*;

/// `shop` is on the branch `main`, and its linked worktree `shop/trees/fix` on `fix/cart`.
pub fn world_with_worktrees() -> World {
    let world = World::new();
    world.ok("git init -qb main shop && cd shop && mkdir web && git -c user.name=a -c user.email=a@b commit -qm a --allow-empty
        git worktree add -qb fix/cart trees/fix");
    world
}

/// Starts `serve` in a folder, and gives its port.
pub fn serve_in(world: &World, folder: &str, options: &str, name: &str) -> String {
    world
        .sh(&format!("cd {folder} && ostler start {options} -- mark ~/{name} serve ~/{name} fixed"))
        .exits(124);
    world.read(&format!("{name}.port"))
}

fn line_with<'a>(page: &'a str, part: &str) -> &'a str {
    page.lines().find(|line| line.contains(part)).unwrap_or_else(|| panic!("no {part:?} in\n{page}"))
}

#[test]
fn a_lease_names_its_directory_its_worktree_and_the_branch_that_is_checked_out_now() {
    let world = world_with_worktrees();
    let path = |name: &str| json!(world.path(name));
    world.sh("cd shop/web; ostler start --wait 0s --label web -- sleep 300
        cd ~; ostler start --wait 0s -- bash -c 'cd shop && cd trees/fix && sleep 301'
        cd bin; ostler start --label plain -- sh -c 'kill -SEGV $$'");
    let web = json!({ "directory": path("shop/web"), "project": path("shop"), "branch": "main", "exit_code": null });
    assert_fields(&world.lease("web", "active"), web);
    let command = "cd shop && cd trees/fix && sleep 301";
    let fix = json!({ "project": path("shop/trees/fix"), "branch": "fix/cart", "command": command });
    assert_fields(&world.lease("sleep 301", "active"), fix);
    let plain = json!({ "project": path("bin"), "branch": null, "signal": 11, "signal_name": "SIGSEGV" });
    assert_fields(&world.lease("plain", "closed"), plain);

    world.ok("cd shop && git switch -qc next && git worktree remove trees/fix");
    assert_eq!(world.lease("web", "active")["branch"], "next");
    assert_eq!(world.leases("--project shop/web").len(), 1);
    assert_eq!(world.leases("--project shop/trees/fix")[0]["label"], "sleep 301");
}

#[test]
fn it_shows_what_runs_by_project_and_what_was_stopped_in_80_columns() {
    let world = world_with_worktrees();
    let port = serve_in(&world, "shop", "--session claude-3fk9ab12 --label vite", "vite");
    let long = format!("--pin --session {} --label {}", "s".repeat(99), "汉字".repeat(99));
    serve_in(&world, "shop/trees/fix", &long, "wide");
    let gone = serve_in(&world, "shop", "--label gone", "gone");
    world.ok("ostler exec --label quick -- true; ostler release gone");

    let page =
        wait_for("a server", || Some(world.ok("ostler").stdout).filter(|page| page.contains("serving ")));
    let words: Vec<&str> = line_with(&page, "vite").split_whitespace().collect();
    assert_eq!(words[..6], [&format!(":{port}"), "shop", "(main)", "vite", "claude", "serving"], "{page}");
    assert!(words[6].ends_with('s') && words[8].ends_with('M'), "{page}");
    assert_contains(line_with(&page, "汉字"), "fix (fix/");
    assert_contains(line_with(page.split_once("Lately stopped").unwrap().1, &gone), "released");
    assert!(!page.contains("quick"), "{page}");
    world.write("page", &page);
    assert!(world.ok("LC_ALL=C.UTF-8 wc -L <page").stdout.trim().parse::<u32>().unwrap() <= 80, "{page}");
    assert_eq!(world.json(&format!("show {}", words[9]))["label"], "vite");
}

#[test]
fn it_starts_no_daemon_and_needs_none() {
    let world = World::new();
    assert_contains(&world.ok("ostler").stdout, "Nothing is running");
    assert_eq!(world.daemons(), []);

    let (kept, holder) = (world.leave_idle("", "kept"), world.start_idle("holder"));
    world.leave_idle(&format!("--session s --holder {}", holder.pid), "ended");
    holder.kill();
    world.lease("ended", "closed");
    world.ok("ostler daemon stop");
    let shown = world.json("");
    assert_fields(&shown["leases"][0], json!({ "label": "kept", "pids": [kept.pid] }));
    assert_fields(&shown["stopped"][0], json!({ "label": "ended", "close_reason": "session_end" }));
    assert_eq!(world.daemons(), []);

    world.ok("ostler list");
    world.daemon().stop();
    let ran = world.ok("ostler");
    assert_contains(&ran.stdout, "kept");
    assert_one_warning(&ran.stderr, "does not answer");
}

#[test]
fn a_terminal_gets_colours_unless_they_are_unwanted() {
    let world = World::new();
    world.leave_idle("", "sleeper");
    let shown =
        |variables: &str| world.ok(&format!("{variables} TERM=xterm script -qec ostler /dev/null")).stdout;
    assert!(shown("").contains('\x1b') && !shown("NO_COLOR=1").contains('\x1b'));
    assert!(!world.ok("TERM=xterm ostler").stdout.contains('\x1b'));
}

#[test]
fn commands_folders_and_output_stay_text() {
    let world = World::new();
    world.write("noisy", r"printf '\033]2;taken\007\033[2Jplain \342\200\256text\n'; exec idle ~/noisy");
    world.sh(r"mkdir $'\e[2J' && cd $'\e[2J' && ostler start --wait 0s -- sh ../noisy $'\e]2;taken\a\r'");
    world.process("noisy");
    let id = id_of(&world.leases("")[0]).to_owned();
    world.read(&format!("ostler/state/logs/{id}.log"));
    let shown = world
        .ok(&format!("ostler; ostler list; ostler show {id}; ostler restart {id} 2>&1; ostler targets"))
        .stdout;
    assert!(!shown.contains(['\x1b', '\x07', '\r', '\u{202e}']), "{shown:?}");
    assert_contains(&shown, r"plain \u{202e}text");
}

#[test]
fn show_tells_all_about_a_lease_and_a_model_nothing_of_anothers_command() {
    let world = world_with_worktrees();
    world
        .sh("cd shop/web; ostler start --label api -- sh -c 'echo ready; exec mark ~/api serve ~/api fixed'");
    let (port, pid) = (world.read("api.port"), world.process("api").pid);
    let page = world.ok(&format!("ostler show :{port}")).stdout;
    for (title, part) in [
        ("Command", "echo ready; exec mark"),
        ("Project", "/shop (main)"),
        ("Directory", "/shop/web"),
        ("Listens", &format!("http://127.0.0.1:{port}")),
        ("Processes", &pid.to_string()),
        ("Output", "ready"),
    ] {
        assert_contains(line_with(&page, title), part);
    }
    let to_a_model = world.ok(&format!("ostler run -- sh -c 'ostler show :{port}; ostler --json'")).stdout;
    assert!(to_a_model.contains(&port) && !to_a_model.contains("ready"), "{to_a_model}");

    world.ok("ostler release api");
    let history = || world.ok(&format!("ostler show :{port}")).stdout;
    wait_until("the signal in its history", || history().contains("sent SIGTERM"));
    assert_contains(&history(), "died of SIGTERM");
}

#[test]
fn top_shows_the_output_of_the_chosen_row() {
    let world = World::new();
    world.start_job("", "one", "echo from the first; exec sleep 300");
    world.start_job("", "two", "echo from the second; exec sleep 300");
    let pane = Pane::with_top(&world);
    pane.line_with("from the first");
    pane.press("Down");
    pane.line_with("from the second");
    assert!(!pane.screen().contains("from the first"));
}

#[test]
fn the_help_is_grouped_and_a_guess_is_pointed_to_the_real_name() {
    let world = World::new();
    for asking in ["--help", "-h", "help"] {
        assert_contains(&world.ostler(asking).exits(0).stdout, "Stop or restart something:\n  release");
    }
    for (guess, name) in [("stop :80", "release"), ("kill", "release"), ("ps", "list"), ("keep x", "pin")] {
        assert_contains(&world.ostler(guess).exits(2).stderr, &format!("`ostler {name}"));
    }
}

#[test]
fn output_that_is_shown_unasked_has_its_credentials_masked() {
    let world = World::new();
    world.write("settings", "postgres://me:hunter2@db/shop\n");
    world.ok("ostler start --label job -- cat settings");
    assert_contains(&world.ok("ostler show job").stdout, "postgres://me:***@db/shop");
    assert_contains(&world.ok("ostler logs job").stdout, "hunter2");
}
