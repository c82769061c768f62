//! The state folder, the socket or the ledger is lost, replaced or out of reach, and the daemon's own limits.

use std::fs;

use crate::harness::*;

const COPY: &str = "cp -a ostler/state copy";
const SWAP: &str = "mv ostler/state former; mv copy ostler/state";

#[test]
fn a_deleted_socket_or_state_folder_is_mended_by_the_next_command() {
    for deleted in ["state/socket", "state/daemon.lock ostler/state/socket", "state"] {
        let world = World::new();
        let [holder, registered] = ["holder", "registered"].map(|name| world.start_idle(name));
        let owner = format!("--session s --holder {}", holder.pid);
        let (pinned, loose) =
            (world.leave_idle(&format!("{owner} --pin"), "pinned"), world.leave_idle(&owner, "loose"));
        world.json(&format!("register --pin --label registered --pid {}", registered.pid));
        world.json("register --label db --on-release true");
        let job = world.start_job("", "job", "echo before; await go; echo after; exit 9");
        let summary = |lease: &Value| ["id", "session", "policy"].map(|field| lease[field].clone());
        let (before, old): (Vec<_>, _) = (world.leases("").iter().map(summary).collect(), world.daemon());

        let ran = world.ok(&format!("rm -r ostler/{deleted}; ostler list --json"));
        assert_eq!(
            Vec::from_iter(ran.json()["leases"].as_array().unwrap().iter().map(summary)),
            before,
            "{deleted}"
        );
        assert!(!old.is_alive());
        world.write("go", "\n");
        assert_eq!(
            world.sh(&format!("ostler wait --json {job}")).exits(9).json()["output"],
            "before\nafter\n"
        );
        holder.kill();
        loose.wait_until_gone();
        assert_alive([&pinned, &registered], [true; 2]);
    }
}

#[test]
fn a_daemon_that_has_lost_its_folder_hands_over_to_one_that_reclaims() {
    let world = World::new();
    let [holder, process] = ["holder", "process"].map(|name| world.start_idle(name));
    world.json(&format!("register --session s --holder {} --pid {}", holder.pid, process.pid));
    let old = world.daemon();
    world.ok("mv ostler/state former");
    holder.kill();
    process.wait_until_gone();
    old.wait_until_gone();
    assert_contains(&world.ok("ostler events").stdout, "lock or socket");
    assert_eq!(world.leases("--all")[0]["close_reason"], "session_end");
}

#[test]
fn pins_live_when_the_state_folder_is_replaced_by_a_copy() {
    for pins_first in [false, true] {
        let world = World::new();
        let [holder, process, witness] = ["holder", "process", "witness"].map(|name| world.start_idle(name));
        let owner = format!("--session s --holder {}", holder.pid);
        let command = world.leave_idle(&owner, "command");
        world.json(&format!("register {owner} --pid {}", process.pid));
        let pin = Vec::from_iter(world.leases("").iter().map(|it| format!("ostler pin {}", id_of(it))))
            .join(" && ");
        world.json(&format!("register {owner} --pid {}", witness.pid));
        let old = world.daemon();
        // Either the copy or the old daemon is out of date.
        world.ok(&if pins_first {
            format!("{COPY}; {pin} && {SWAP}; ostler list")
        } else {
            format!("{COPY}; {SWAP}; {pin}")
        });
        holder.kill();
        witness.wait_until_gone();
        old.wait_until_gone();
        world.json("sweep");
        assert_alive([&command, &process], [true; 2]);
        assert_eq!((world.leases("").len(), world.daemons().len()), (2, 1));
    }
}

#[test]
fn a_commands_pin_holds_against_an_older_copy_with_no_daemon_to_tell_of_it() {
    let world = World::new();
    let holder = world.start_idle("holder");
    let owner = format!("--session s --holder {}", holder.pid);
    let (pinned, loose) = (world.leave_idle(&owner, "pinned"), world.leave_idle(&owner, "loose"));
    let id = world.lease("pinned", "active")["id"].clone();
    world.ok(&format!("{COPY}; ostler pin {id} && ostler daemon stop && {SWAP}"));
    holder.kill();
    loose.wait_until_gone();
    world.json("sweep");
    assert!(pinned.is_alive());
    assert_eq!(world.lease("pinned", "active")["policy"], "pinned");
}

#[test]
fn a_draft_that_a_crash_left_is_removed() {
    let world = World::new();
    world.ok("ostler list; ostler daemon stop; cd ostler/state/records; touch .ostler-new; touch -d yesterday .ostler-old");
    assert_eq!(world.ok("ostler list >/dev/null; ls -A ostler/state/records").stdout, ".ostler-new\n");
}

#[test]
fn a_copy_that_is_used_as_another_home_leaves_the_first_daemon_alone() {
    let world = World::new();
    let first = world.daemon();
    world.ok("cp -a ostler second; OSTLER_HOME=second ostler list");
    assert_eq!(world.daemon(), first);
}

/// A job that has ended unread, whose lease only the ledger knows. Gives its id.
fn finished_job(world: &World) -> String {
    let id = world.start_job("", "job", "await go; echo precious");
    world.write("go", "\n");
    world.lease("job", "closed");
    world.wait_until_empty();
    id
}

#[test]
fn a_ledger_that_is_cut_short_costs_no_log_until_keep_closed() {
    for damage in [
        "ostler daemon stop; : >ledger.db",
        "ostler daemon stop; truncate -s 5000 ledger.db",
        "truncate -s 40 ledger.db-wal",
    ] {
        let world = World::new();
        let id = finished_job(&world);
        if damage.contains("wal") {
            world.daemon().kill();
        }
        world.ok(&format!("cd ostler/state; {damage}; ostler sweep"));
        let log = format!("ostler/state/logs/{id}.log");
        assert_eq!(fs::read_to_string(world.path(&log)).ok().as_deref(), Some("precious\n"), "{damage}");
        let said = world.sh(&format!("ostler wait {}", &id[..6])).stderr;
        assert_contains(&said, "damaged");
        assert_contains(&said, &log);
        world.ok(&format!("ostler daemon stop; touch -d '4 days ago' {log}; ostler sweep; ! test -e {log}"));
    }
}

#[test]
fn a_ledger_that_is_locked_or_read_only_is_named_and_then_read_whole() {
    let reader = "exec mark reader python3 -ISc \"import signal, sqlite3
ledger = sqlite3.connect('ostler/state/ledger.db')
print(ledger.execute('SELECT count(*) FROM leases').fetchall(), flush=True)
signal.pause()\" >barred";
    let read_only = |file| {
        format!("touch ostler/state/{file}; chmod 400 ostler/state/{file}; echo >barred; exec idle reader")
    };
    for (bar, cause) in [
        (reader.to_owned(), "another program has it open"),
        (read_only("ledger.db"), "ledger.db is read-only"),
        (read_only("ledger.db-wal"), "ledger.db-wal is read-only"),
    ] {
        let world = World::new();
        let id = finished_job(&world);
        world.json(&format!("register --label note --pid {}", world.start_idle("process").pid));
        world.ok("ostler daemon stop; rm ostler/state/records/*");
        world.spawn(&bar);
        world.read("barred");
        assert_contains(&world.ok("ostler sweep").stderr, cause);
        let said = world.sh(&format!("ostler wait {id}")).stderr;
        assert!(said.contains(cause) && !said.contains("no lease"), "{said}");
        world.process("reader").kill();
        assert_eq!(
            world.ok(&format!("chmod 600 ostler/state/ledger.db*; ostler wait --json {id}")).json()["output"],
            "precious\n"
        );
        world.lease("note", "active");
    }
}

#[test]
fn an_entry_that_cannot_be_read_costs_no_other() {
    let world = World::new();
    let id = finished_job(&world);
    let [holder, process] = ["holder", "process"].map(|name| world.start_idle(name));
    world.json(&format!("register --session s --holder {} --label ours --pid {}", holder.pid, process.pid));
    let odd = world.json("register --label odd --on-release true");
    world.processes().iter().filter(|it| it.name() == "ostler-keeper").for_each(Process::kill);
    world.write("spoil.sql", r#"UPDATE leases SET body = replace(body, '"custom"', '"container"')"#);
    world.ok(r#"ostler daemon stop; rm ostler/state/records/*; ledger "$(cat spoil.sql)"; ledger "UPDATE sessions SET body = '{' WHERE id = 's'""#);

    assert_one_warning(&world.ok("ostler list").stderr, "cannot be read");
    assert_contains(&world.sh(&format!("ostler wait {}", id_of(&odd))).exits(125).stderr, "is damaged");
    assert_eq!(world.json(&format!("wait {id}"))["output"], "precious\n");
    holder.kill();
    process.wait_until_gone();
    let kept =
        world.ok("ostler daemon stop >/dev/null; ledger 'SELECT body FROM leases'; ls ostler/state").stdout;
    assert!(kept.contains("container") && !kept.contains("corrupt"), "{kept}");
}

#[test]
fn a_ledger_that_is_deleted_under_its_daemon_is_written_again() {
    let world = World::new();
    world.json("register --on-release true");
    world.ok("rm ostler/state/ledger.db*; ostler start -- true; ostler daemon stop");
    assert_eq!(world.ok("ledger 'SELECT count(*) FROM leases'").stdout, "2\n");
}

#[test]
fn a_job_that_ends_after_its_folder_was_deleted_keeps_its_result() {
    let world = World::new();
    let job = world.start_job("", "job", "echo before; await go; echo after; exit 9");
    world.daemon().kill();
    world.ok("rm -r ostler/state; echo >go");
    world.wait_until_empty();
    assert_eq!(world.sh(&format!("ostler wait --json {job}")).exits(9).json()["output"], "before\nafter\n");
}

#[test]
fn pruning_gives_the_ledgers_room_back() {
    let world = World::new();
    let copies = "INSERT INTO leases WITH RECURSIVE counter(n) AS (SELECT 1 UNION SELECT n + 1 FROM counter LIMIT 3000)
        SELECT format('%012d', n), session, 1, keep, 0, body FROM counter, leases";
    world.write("copy.sql", copies);
    finished_job(&world);
    world.ok(r#"ostler daemon stop; ledger "$(cat copy.sql)"; ledger "INSERT INTO masked VALUES (1)""#);
    let size = || fs::metadata(world.path("ostler/state/ledger.db")).unwrap().len();
    assert!(size() > 2 << 20);
    world.ok("ostler sweep");
    assert_eq!(world.leases("--all").len(), 1);
    assert!(size() < 100 << 10, "{}", size());
}

#[test]
fn a_command_does_not_make_the_daemon_go_through_the_closed_logs() {
    let world = World::with_settings("[commands]\ntotal_log_limit = \"1MiB\"\n");
    world.ok("ostler start -- true; ostler daemon stop; cd ostler/state/logs; seq -f %012g.log 2000 | xargs truncate -s 131");
    world.ok(r#"ledger "INSERT INTO leases WITH RECURSIVE counter(n) AS (SELECT 1 UNION SELECT n + 1 FROM counter LIMIT 2000)
        SELECT format('%012d', n), session, closed_at, keep, 0, body FROM counter, leases"; ledger "INSERT INTO masked VALUES (1)""#);
    world.ok("ostler sweep");
    let folder = fs::File::open(world.path("ostler/state/logs")).unwrap();
    // Listing a folder moves its time of access on from this.
    let long_ago = std::time::SystemTime::UNIX_EPOCH;
    folder.set_times(fs::FileTimes::new().set_accessed(long_ago)).unwrap();
    world.ok("for n in 1 2 3 4; do ostler start -- seq 2000; ostler list; done");
    assert_eq!(folder.metadata().unwrap().accessed().unwrap(), long_ago);
    assert!(fs::read_dir(world.path("ostler/state/logs")).unwrap().count() < 2000);
}

#[test]
fn the_daemon_sheds_its_starters_soft_limits_and_scheduling() {
    let world = World::new();
    let core = Process::with_pid(std::process::id()).unwrap().status("Cpus_allowed_list");
    let one = core.split([',', '-']).next().unwrap();
    world.ok(&format!(
        "ulimit -S -n 64 -t 100 -f 9999; taskset -c {one} chrt --batch 0 ionice -c 3 nice -n 19 ostler list"
    ));
    let pid = world.daemon().pid;
    assert!(core == one || world.daemon().status("Cpus_allowed_list") != one);
    let limits = world
        .ok(&format!("prlimit --pid {pid} --nofile --cpu --fsize --raw --noheadings -o SOFT,HARD"))
        .stdout;
    assert!(
        limits.lines().filter_map(|line| line.split_once(' ')).all(|(soft, hard)| soft == hard),
        "{limits}"
    );
    assert_contains(&world.ok(&format!("chrt -p {pid}")).stdout, "SCHED_OTHER");
    assert!(!world.ok(&format!("ionice -p {pid}")).stdout.contains("idle"));
    let nice = world.ok(&format!("cut -d ' ' -f 19 /proc/{pid}/stat")).stdout;
    assert!(nice == "0\n" || world.ok("ostler events").stdout.contains("started at nice 19"));
}

#[test]
fn a_daemon_that_is_short_of_descriptors_refuses_new_leases_and_still_lists_and_ends() {
    let world = World::new();
    world.ok("ulimit -n 48; ostler list");
    let said = world
        .ok("for n in {1..45}; do ostler exec --session s -- sh -c 'sleep 300 >/dev/null 2>&1 &'; done")
        .stderr;
    assert_contains(&said, "limit of 48 open files");
    assert_contains(&world.sh("ostler start -- touch refused").exits(125).stderr, "limit of 48 open files");
    assert!(world.leases("").len() >= 8);
    world.json("end s");
    world.wait_until_empty();
    world.ok("ostler start -- true");
}

#[test]
fn a_daemon_that_starts_with_more_leases_than_descriptors_lists_and_ends_them_all() {
    let world = World::new();
    world.ok("for n in {1..40}; do
        ostler exec --session s -- sh -c 'sleep 300 >/dev/null 2>&1 &'
        sleep 300 >/dev/null 2>&1 & ostler register --session s --pid $!
        done; ostler daemon stop; ulimit -n 48; ostler list");
    assert_eq!(world.leases("").len(), 80);
    world.json("end s");
    world.wait_until_empty();
}

#[test]
fn a_keeper_finds_a_daemon_that_has_neither_its_record_nor_the_ledger() {
    let world = World::new();
    let server = world.leave_idle("--session s", "server");
    world.daemon().kill();
    world.ok("rm -r ostler/state");
    assert_eq!(world.lease("server", "active")["pids"], json!([server.pid]));
    world.ok("ostler end s");
    assert!(!server.is_alive());
}

#[test]
fn a_registered_pin_that_only_the_keeper_around_it_remembers_gets_a_lease_again() {
    let world = World::new();
    world.start_job("--session s", "job", "idle server & wait");
    let server = world.process("server");
    world.json(&format!("register --session s --pin --pid {}", server.pid));
    world.daemon().kill();
    world.ok("rm -r ostler/state");
    let pin = wait_for("the pin", || world.leases("").into_iter().find(|lease| lease["policy"] == "pinned"));
    world.ok("ostler end s");
    assert!(server.is_alive());
    world.json(&format!("release --force {}", id_of(&pin)));
    assert!(!server.is_alive());
}
