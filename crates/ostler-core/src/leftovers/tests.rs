//! What real processes cannot easily be made to show. A higher pid is a younger process.

use std::time::Duration;

use super::stopping::Stopping;
use super::*;
use crate::fixtures::{FakeWorld, at, id, process, process_lease};
use crate::tree::reclaim::Signal;

/// Each process leads its own session, and those from pid 900 on are in a container.
struct Plain;

impl Origins for Plain {
    fn session(&self, id: ProcessId) -> Option<u32> {
        Some(id.pid)
    }

    fn streams(&self, _: ProcessId) -> Vec<PathBuf> {
        Vec::new()
    }

    fn is_in_inner_namespace(&self, id: ProcessId) -> bool {
        id.pid >= 900
    }
}

const CALLER: u32 = 800;
const CODEX: &[(&str, &str)] = &[("CODEX_THREAD_ID", "a")];
const CLAUDE: &[(&str, &str)] = &[("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "a"), ("CLAUDE_PID", "20")];

fn machine(rows: &[(u32, u32, &str)], marked: &[u32], marks: &[(&'static str, &str)]) -> FakeWorld {
    let mut world = FakeWorld::of(&[&[(1, 0, "init")], rows].concat());
    marked.iter().for_each(|pid| give(&mut world, *pid, marks));
    world
}

fn give(world: &mut FakeWorld, pid: u32, variables: &[(&'static str, &str)]) {
    world.variables.extend(variables.iter().map(|(name, value)| ((pid, *name), (*value).to_owned())));
}

fn look(world: &FakeWorld) -> Survey {
    survey(world, &Plain, &[id(77)], &process(CALLER, 0, "ostler")).unwrap()
}

fn listed(world: &FakeWorld) -> Vec<u32> {
    look(world).left.iter().flat_map(|left| &left.members).map(|member| member.id.pid).collect()
}

#[test]
fn a_hosts_pid_that_went_to_a_younger_process_is_no_live_session() {
    let world = machine(&[(10, 1, "old"), (20, 1, "stranger"), (30, 1, "young")], &[10, 30], CLAUDE);
    assert_eq!(listed(&world), [10]);
}

#[test]
fn without_a_pid_any_older_host_of_that_kind_may_have_the_session() {
    let rows = [(5, 1, "gemini"), (10, 1, "old"), (20, 1, "codex-x86_64-un"), (30, 1, "young")];
    let world = machine(&rows, &[10, 30], CODEX);
    assert_eq!(listed(&world), [10]);
    assert_eq!(look(&world).hosts_in_the_way().iter().map(|it| it.1.pid).collect::<Vec<_>>(), [20]);
}

#[test]
fn a_script_is_a_host_by_its_name_or_its_package_and_not_by_its_folder() {
    for (line, is_host) in [
        ("node --max-old-space-size=9 /usr/bin/gemini", true),
        ("node --import x /lib/@google/gemini-cli/dist/index.js", true),
        ("node /home/me/gemini/server.js", false),
        ("vim gemini", false),
        ("sh -c GEMINI_API_KEY=x;make", false),
    ] {
        let marks = [("GEMINI_CLI", "1"), ("GEMINI_CLI_IN_SHELL", "1")];
        let mut world = machine(&[(20, 1, "MainThread"), (30, 1, "x")], &[30], &marks);
        world.arguments.insert(20, line);
        assert_eq!(listed(&world).is_empty(), is_host, "{line}");
    }
}

#[test]
fn a_conversation_may_have_moved_to_a_shared_process() {
    assert_eq!(listed(&machine(&[(30, 1, "x"), (40, 1, "claude")], &[30], CLAUDE)), [30]);
    assert_eq!(listed(&machine(&[(30, 1, "x"), (40, 1, "claude spared")], &[30], CLAUDE)), [0; 0]);
}

#[test]
fn every_session_that_has_marked_it_must_be_over() {
    let mut world = machine(&[(20, 1, "claude"), (30, 1, "x")], &[30], CODEX);
    assert_eq!(listed(&world), [30]);
    give(&mut world, 30, CLAUDE);
    assert_eq!(listed(&world), [0; 0]);
}

#[test]
fn only_what_the_system_has_adopted_is_an_orphan_and_its_services_are_not() {
    let rows = [(5, 1, "systemd"), (6, 5, "runner"), (30, 5, "x"), (31, 6, "x"), (32, 5, "x"), (900, 1, "x")];
    let mut world = machine(&rows, &[30, 31, 32, 900], CODEX);
    [30, 32].into_iter().for_each(|pid| give(&mut world, pid, &[("SYSTEMD_EXEC_PID", "32")]));
    assert_eq!(listed(&world), [30]);
}

#[test]
fn from_inside_a_sandbox_a_host_is_not_taken_for_ended() {
    for marked in [[1, 30], [CALLER, 30]] {
        assert_eq!(listed(&machine(&[(30, 1, "x")], &marked, CLAUDE)), [0; 0]);
    }
}

#[test]
fn a_tree_is_listed_whole_or_not_at_all() {
    let tree = |pid, name| machine(&[(30, 1, "sh"), (pid, 30, name)], &[30], CODEX);
    assert_eq!(listed(&tree(31, "redis-server")), [30, 31]);
    let (mut pinned, mut damaged) = (tree(31, "x"), tree(31, "x"));
    pinned.claims.insert(31, process_lease("pin", 31));
    damaged.damaged.push(31);
    for world in [pinned, damaged, tree(31, "spared"), tree(31, "gemini"), tree(77, "holder")] {
        assert_eq!(listed(&world), [0; 0]);
    }
}

#[test]
fn what_a_hook_has_detached_is_not_the_models() {
    let mut world = machine(&[(30, 1, "worker")], &[30], CLAUDE);
    give(&mut world, 30, &[("CLAUDE_PROJECT_DIR", "/shop")]);
    assert_eq!(look(&world).unlisted[&30], Objection::Hook);
}

#[test]
fn an_editor_that_has_overwritten_its_marks_still_hands_them_on() {
    let rows = [(25, 1, "before"), (30, 1, "spared"), (31, 30, "sh"), (40, 1, "after")];
    assert_eq!(listed(&machine(&rows, &[25, 31, 40], CLAUDE)), [25]);
}

#[test]
fn only_those_named_get_signals_and_a_new_lease_holds() {
    let mut world = machine(&[(30, 1, "a"), (31, 30, "child"), (40, 1, "b")], &[30, 40], CODEX);
    let mut stopping = Stopping::new(&look(&world), &[30, 40, 1], Duration::from_secs(5), at(0));
    assert_eq!(stopping.advance(&world, at(0)).signals, [(Signal::Terminate, vec![id(30), id(40)])]);
    world.processes.push(process(50, 30, "clean-up"));
    world.claims.insert(40, process_lease("pin", 40));
    assert_eq!(stopping.advance(&world, at(5)).signals, [(Signal::Kill, vec![id(30)])]);
    world.processes.retain(|it| it.id.pid != 30);
    let failure = stopping.advance(&world, at(9)).outcome.unwrap().failure.unwrap();
    assert!(failure.contains("pid 40 has been given a lease"), "{failure}");
}
