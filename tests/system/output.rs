//! Captured output: made for a model, kept as bytes, and bounded.

use std::fs;

use crate::harness::*;

fn text_of(result: &Value) -> &str {
    result["output"].as_str().unwrap()
}

fn bytes_of_all_logs(world: &World) -> u64 {
    let logs = fs::read_dir(world.path("ostler/state/logs")).unwrap().flatten();
    logs.filter_map(|log| log.metadata().ok()).map(|log| log.len()).sum()
}

#[test]
fn both_streams_are_merged_in_order() {
    let ran =
        World::new().ok("ostler start -- sh -c 'for n in $(seq 1000); do echo o$n; echo e$n >&2; done'");
    assert_eq!(ran.stdout, (1..=1000).map(|n| format!("o{n}\ne{n}\n")).collect::<String>());
}

#[test]
fn a_model_gets_clean_text_and_raw_gives_the_bytes() {
    let world = World::new();
    world.write("written", b"\x1b[1;31mred\x1b[0m\x1b]0;title\x07\n10%\r50%\r100%\nbad \xff byte\r\n");
    let result = world.json("start -- cat written");
    let clean = "red\n100%\nbad \u{fffd} byte\n";
    assert_eq!(text_of(&result), clean);
    assert_eq!(world.ok(&format!("ostler logs {}", id_of(&result))).stdout, clean);
    world.ok(&format!("ostler logs {} --raw | cmp - written", id_of(&result)));
}

#[test]
fn a_character_split_across_writes_and_reads_is_kept_whole() {
    let world = World::new();
    let id = world.start_job("", "job", r"printf 'a\344\270'; await go; printf '\255b\n'");
    let follower = world.spawn(&format!("ostler logs {id} --follow"));
    let first = wait_for("the first write", || {
        Some(world.json(&format!("logs {id}"))).filter(|it| it["output"] != "")
    });
    assert_eq!(text_of(&first), "a");
    world.write("go", "\n");
    assert_eq!(world.ok(&format!("ostler wait {id}")).stdout, "a中b\n");
    assert_eq!(text_of(&world.json(&format!("logs {id} --from {}", first["next_offset"]))), "中b\n");
    assert_eq!(follower.finish().exits(0).stdout, "a中b\n");
}

#[test]
fn long_output_keeps_its_head_and_its_end_and_names_the_rest() {
    for (settings, budget) in [("", 30_000), ("[commands]\noutput_budget = 500\n", 500)] {
        let world = World::with_settings(settings);
        let result = world.json("start -- seq 500000");
        let (text, log) = (text_of(&result), result["log_path"].as_str().unwrap());
        assert_fields(&result, json!({"truncated": true, "dropped_bytes": 0}));
        assert!(text.starts_with("1\n2\n") && text.ends_with("499999\n500000\n"), "{text}");
        assert!((budget * 9 / 10..=budget).contains(&text.chars().count()), "{}", text.len());
        assert_contains(text, log);
        world.ok(&format!("seq 500000 | cmp - {log}"));
    }
}

#[test]
fn a_progress_bar_longer_than_the_budget_leaves_its_last_frame() {
    let world = World::new();
    let result = world.json(r#"start -- sh -c 'echo begin; seq 20000 | tr "\n" "\r"; echo; echo end'"#);
    assert_fields(&result, json!({"output": "begin\n20000\nend\n", "truncated": false}));
}

#[test]
fn one_endless_line_and_binary_noise_fit_the_budget() {
    let world = World::new();
    for source in ["yes 中 | tr -d \"\\n\"", "cat /dev/urandom"] {
        let result = world.json(&format!("start --wait 1h -- sh -c '{source} | head -c 9000000'"));
        let text = text_of(&result);
        assert!(result["truncated"] == true && text.chars().count() <= 30_000, "{}", text.len());
        assert!(!text.contains(|it: char| it.is_control() && !"\n\t".contains(it)));
        assert!(source.contains("urandom") || !text.contains('\u{fffd}'));
    }
}

#[test]
fn tail_gives_the_last_lines_and_follow_the_rest_until_the_end() {
    let world = World::new();
    let id = world.start_job("", "job", "seq 50000; await go; printf 'no line feed'");
    wait_until("the last lines", || {
        world.ok(&format!("ostler logs {id} --tail 2")).stdout == "49999\n50000\n"
    });
    assert_eq!(text_of(&world.json(&format!("logs {id} --tail 1"))), "50000\n");
    assert_eq!(world.ok(&format!("ostler logs {id} --tail 0")).stdout, "");
    assert_eq!(world.ok(&format!("ostler logs {id} --tail 99999")).stdout.lines().count(), 50_000);
    let follower = world.spawn(&format!("ostler logs {id} --tail 1 --follow"));
    wait_until("the follower", || follower.stdout.text() == "50000\n");
    world.daemon().kill();
    world.write("go", "\n");
    assert_eq!(follower.finish().exits(0).stdout, "50000\nno line feed");
}

#[test]
fn a_follower_leaves_with_its_reader() {
    let world = World::new();
    let id = world.start_job("", "job", "echo ready; exec sleep 300");
    assert_eq!(world.ok(&format!("ostler logs {id} --follow | head -n 1")).stdout, "ready\n");
    assert!(world.process("job").is_alive());
}

#[test]
fn a_log_over_its_limit_keeps_both_ends_and_counts_every_dropped_byte() {
    let world = World::with_settings("[commands]\nlog_limit = \"64KiB\"\n");
    let result = world.json("start -- seq 500000");
    let dropped = result["dropped_bytes"].as_u64().unwrap() as usize;
    assert_contains(text_of(&result), &format!("{dropped} bytes"));
    let log = fs::read_to_string(result["log_path"].as_str().unwrap()).unwrap();
    assert!(log.len() <= 64 << 10);
    let (head, rest) = log.split_once(&format!("\n[ostler dropped {dropped} bytes")).unwrap();
    let tail = rest.split_once('\n').unwrap().1;
    let whole: String = (1..=500_000).map(|n| format!("{n}\n")).collect();
    assert!(whole.starts_with(head) && whole.ends_with(tail) && head.len().min(tail.len()) > 1000);
    assert_eq!(head.len() + dropped + tail.len(), whole.len());
    assert_eq!(world.ok(&format!("ostler logs {} --raw", id_of(&result))).stdout, log);
}

#[test]
fn a_job_that_prints_without_end_or_reads_its_own_log_stays_within_the_limit() {
    for script in [
        "exec yes",
        "echo seed; while :; do cat $OSTLER_HOME/state/logs/$OSTLER_LEASE.log; done",
        "seq 99999; while :; do ostler logs $OSTLER_LEASE; done",
    ] {
        let world = World::with_settings("[commands]\nlog_limit = \"256KiB\"\n");
        let id = world.start_job("", "job", script);
        wait_until("the limit to be passed several times", || {
            assert!(bytes_of_all_logs(&world) <= 256 << 10);
            world.json(&format!("logs {id}"))["dropped_bytes"].as_u64().unwrap() > 1 << 20
        });
        world.ok(&format!("ostler release {id}"));
        let dropped = &world.json(&format!("logs {id}"))["dropped_bytes"];
        world.ok(&format!("grep -a 'dropped {dropped} bytes' ostler/state/logs/{id}.log"));
        assert!(bytes_of_all_logs(&world) <= 256 << 10);
    }
}

#[test]
fn the_oldest_logs_make_room_for_new_ones_and_say_so() {
    let world = World::with_settings("[commands]\nlog_limit = \"1MiB\"\ntotal_log_limit = \"4MiB\"\n");
    let running = world.start_job("", "running", "echo oldest; exec sleep 300");
    let results: Vec<Value> = (0..8)
        .map(|_| {
            let result = world.json("start -- seq 150000");
            assert!(text_of(&result).ends_with("\n150000\n") && bytes_of_all_logs(&world) <= 4 << 20);
            result
        })
        .collect();
    let first = world.json(&format!("wait {}", id_of(&results[0])));
    assert_fields(&first, json!({"exit_code": 0, "truncated": true}));
    assert_contains(text_of(&first), "removed to make room");
    assert_eq!(world.ok(&format!("ostler logs {running}")).stdout, "oldest\n");
}

#[test]
fn a_disk_that_fills_up_neither_blocks_a_command_nor_loses_its_status() {
    let world = World::new();
    world.write(
        "script",
        "mount -t tmpfs -o size=512k small ostler || exit
        ostler start --wait 1h --json -- sh -c 'seq 500000 && touch finished; exit 4'",
    );
    let result = world.sh("unshare --map-root-user --mount sh script").exits(4).json();
    assert!(text_of(&result).starts_with("1\n2\n") && world.path("finished").exists());
    assert!(result["dropped_bytes"].as_u64().unwrap() > 2 << 20, "{}", result["dropped_bytes"]);
    assert_contains(text_of(&result), "could not be stored");
}

#[test]
fn logs_of_a_lease_with_none_says_so() {
    let world = World::new();
    let ran = world.ok(&format!("ostler logs {}", id_of(&world.json("register --on-release true"))));
    assert_eq!(ran.stdout, "");
    assert_contains(&ran.stderr, "nothing was captured");
    assert_eq!(world.error("logs zzzzzz", 1)["code"], "not_found");
}

#[test]
fn silent_jobs_take_no_room_from_other_logs() {
    let world = World::with_settings("[commands]\ntotal_log_limit = \"16MiB\"\n");
    world.ok("for _ in $(seq 8); do ostler start --wait 0s -- sleep 300; done; true");
    assert_eq!(world.json("start -- seq 500000")["dropped_bytes"], 0);
}

#[test]
fn jobs_that_flood_after_a_silent_start_share_the_room() {
    let world = World::with_settings("[commands]\ntotal_log_limit = \"16MiB\"\n");
    let flood = |n| format!("await go{n}; seq 1500000; echo >done{n}; exec sleep 300");
    let ids = [0, 1, 2].map(|n| world.start_job("", &format!("job{n}"), &flood(n)));
    for (n, id) in ids.iter().enumerate() {
        world.write(&format!("go{n}"), "\n");
        world.read(&format!("done{n}"));
        wait_until("its end", || world.ok(&format!("ostler logs {id} --tail 1")).stdout == "1500000\n");
        assert!(bytes_of_all_logs(&world) <= 16 << 20);
    }
    let dropped = ids.map(|id| world.json(&format!("logs {id}"))["dropped_bytes"].as_u64().unwrap());
    assert!(dropped.iter().all(|count| *count > 0), "{dropped:?}");
}
