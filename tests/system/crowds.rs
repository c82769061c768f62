//! Many processes and many sessions. What they cost is for the benchmarks.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::harness::*;

#[test]
fn a_death_under_a_killed_keeper_leaves_the_records_of_the_others_alone() {
    let world = World::new();
    world.ok("ostler exec --label many -- sh -c 'for n in $(seq 20); do idle $n >/dev/null 2>&1 & done'");
    let processes: Vec<Process> = (1..=20).map(|n| world.process(&n.to_string())).collect();
    let written_at = |process: &Process| {
        let files = fs::read_dir(world.path("ostler/state/records")).unwrap().flatten();
        let is_its = |name: &str| name.contains(&format!("-{}-", process.pid)) && name.ends_with(".json");
        let file =
            files.into_iter().find(|file| is_its(&file.file_name().to_string_lossy()))?.metadata().ok()?;
        Some((file.ino(), file.mtime(), file.mtime_nsec()))
    };
    processes[0].keeper().kill();
    wait_until("each to have a record", || processes.iter().all(|it| written_at(it).is_some()));
    world.lease("many", "active");
    let before = written_at(&processes[19]);

    processes[..10].iter().for_each(Process::kill);
    wait_until("their records to go", || processes[..10].iter().all(|it| written_at(it).is_none()));
    assert_eq!(world.lease("many", "active")["pids"].as_array().unwrap().len(), 10);
    assert_eq!(written_at(&processes[19]), before);
    processes[10..].iter().for_each(Process::kill);
    world.lease("many", "closed");
}

#[test]
fn one_holder_can_open_sessions_up_to_the_limit_and_all_end_with_it() {
    let world = World::new();
    let holder = world.start_idle("holder");
    let open = |n| {
        format!(
            "{}\n",
            json!({"id": n, "method": "open", "params": {"session": format!("s{n}"), "parent": "host"}})
        )
    };
    world.write("requests", (1..=10_000).map(open).collect::<String>());
    let replies = world.ok(&format!(
        "{{ cat requests; await heard; }} | ostler bridge --session host --holder {} |
            {{ grep -m 10000 '^{{\"jsonrpc\":\"2.0\",\"id\"'; echo >heard; }}",
        holder.pid
    ));
    let refusals: Vec<&str> = replies.stdout.lines().filter(|reply| reply.contains("error")).collect();
    assert_eq!(refusals.len(), 1);
    assert_contains(refusals[0], "limit of 10000 open sessions");

    let server = world.leave_idle("--session s9999", "server");
    holder.kill();
    server.wait_until_gone();
    assert_eq!(world.json("sessions")["sessions"], json!([]));
}
