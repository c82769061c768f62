//! Caps that the watchdog keeps, priority and cores. The kernel's caps are tested in the guest.

use std::io::Write;

use crate::harness::*;

const NO_DAEMON: &str = "mkdir -p ostler/state/daemon.lock";

#[test]
fn a_command_over_its_cap_is_stopped_whole_and_says_why() {
    let world = World::new();
    let neighbour = world.leave_idle("", "neighbour");
    let script = "sh -c 'echo began; setsid idle helper & await helper.pid; hog hog 300; touch went-on'";
    let result =
        world.sh(&format!("ostler start --wait 1h --memory 48M --json -- {script}")).exits(137).json();
    assert_fields(&result, json!({"stopped_by": "memory_cap", "signal": 9, "output": "began\n"}));
    assert_explains(result["explanation"].as_str().unwrap(), "memory cap of 48");
    assert!((48 << 20..300 << 20).contains(&result["peak_memory_bytes"].as_u64().unwrap()), "{result:#}");
    assert_eq!(world.lease(result["label"].as_str().unwrap(), "closed")["close_reason"], "memory_cap");
    assert_alive([&world.process("hog"), &world.process("helper"), &neighbour], [false, false, true]);
    assert!(!world.path("went-on").exists());
}

#[test]
fn a_commands_cap_holds_with_or_without_a_daemon() {
    for before in ["true", NO_DAEMON] {
        let world = World::new();
        let ran = world.sh(&format!("{before}; ostler exec --memory 48M -- hog hog 300; exit $?")).exits(137);
        assert_explains(&ran.stderr, "memory cap of 48");
        assert!(!world.path("hog.full").exists());
    }
}

#[test]
fn a_cap_outlives_the_daemon_and_covers_leftovers() {
    let world = World::new();
    world.ok(
        "ostler exec --memory 48M --label left -- sh -c '(await go; exec hog left 300) >/dev/null 2>&1 &'",
    );
    world.daemon().kill();
    world.write("go", "\n");
    world.process("left").wait_until_gone();
    assert_eq!(world.daemons(), []);
    let lease = world.lease("left", "closed");
    assert_eq!(lease["close_reason"], "memory_cap");
    assert_explains(lease["explanation"].as_str().unwrap(), "memory cap of 48");
}

#[test]
fn many_small_processes_add_up() {
    let script = "for n in 1 2 3 4 5 6; do hog $n 20 & done; wait";
    let world = World::new();
    world.sh(&format!("ostler start --wait 1h --memory 64M -- sh -c '{script}'")).exits(137);
    world.wait_until_empty();
}

#[test]
fn shared_pages_and_mapped_files_do_not_count_against_a_cap() {
    let world = World::new();
    world.write("map.py", "import mmap, signal\nfile = open('big', 'rb')\nmapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)\nprint(mapped.find(b'x'), flush=True)\nsignal.pause()");
    world.ok("head -c 120M /dev/zero >big");
    world.start_job("--memory 80M", "forks", "exec hog forks 40 6");
    world.start_job("--memory 80M", "mapper", "exec python3 -IS map.py >mapped");
    world.ok("await forks.full mapped");
    world.sh("ostler start --wait 1h --memory 80M -- hog control 300").exits(137);
    world.let_the_guard_look();
    assert_alive([&world.process("forks"), &world.process("mapper")], [true; 2]);
}

#[test]
fn under_a_sessions_cap_the_growing_tool_goes_and_a_larger_agent_behind_wrappers_stays() {
    for (before, tool) in
        [("true", ""), ("true", "ostler exec --"), (NO_DAEMON, ""), (NO_DAEMON, "ostler exec --")]
    {
        let world = World::new();
        world.write(
            "agent",
            format!(
                "hog server 20 &
                (await agent.full server.full; {tool} hog tool 300 2>heard; echo $? >code) &
                exec hog agent 90"
            ),
        );
        let launched = world.spawn(&format!(
            "{before}; exec ostler run --cap 180 -- mark wrapper sh -c 'sh -c \"sh agent; true\"; exit 7'"
        ));
        assert_eq!(world.read("code"), "137");
        assert_explains(&world.read("heard"), "memory cap of 180");
        let processes = ["tool", "server", "agent", "wrapper"].map(|name| world.process(name));
        assert_alive(processes.each_ref(), [false, true, true, true]);
        processes[2].kill();
        assert_explains(&launched.finish().exits(7).stderr, "memory cap of 180");
    }
}

#[test]
fn a_job_stopped_by_its_sessions_cap_has_a_notice_that_says_so() {
    let world = World::new();
    world.spawn(
        "exec ostler run --memory 64M -- sh -c 'ostler start --wait 0s -- hog job 300; exec idle host'",
    );
    let notice = wait_for("a notice", || world.notices("").pop());
    assert_eq!(notice["stopped_by"], "memory_cap");
    assert_explains(notice["explanation"].as_str().unwrap(), "memory cap of 64");
    assert_alive([&world.process("job"), &world.process("host")], [false, true]);
}

#[test]
fn an_agent_that_is_over_the_cap_by_itself_is_stopped_and_nothing_is_left() {
    let world = World::new();
    let ran = world.sh(
        "ostler run --memory 48M -- sh -c 'setsid idle left & await left.pid; exec hog agent 300'; exit $?",
    );
    assert_explains(&ran.exits(137).stderr, "memory cap of 48");
    assert!(!world.process("left").is_alive());
}

#[test]
fn a_pin_is_outside_its_sessions_cap_and_inside_its_own() {
    let world = World::new();
    world.write(
        "host",
        "ostler start --wait 0s --pin -- hog pinned 100; await pinned.full
        ostler start --wait 1h --pin --memory 32M -- hog capped 300; echo $? >code
        hog control 300; exec idle host",
    );
    world.spawn("exec ostler run --memory 64M -- sh host");
    assert_alive([&world.process("host"), &world.process("pinned")], [true; 2]);
    assert_eq!(world.read("code"), "137");
}

#[test]
fn a_dry_run_says_what_would_apply_and_starts_nothing() {
    let world = World::with_made_up_memory("");
    let plan = |options: &str| world.json(&format!("run --dry-run {options} -- touch ran"));
    assert_fields(&plan(""), json!({"memory_cap_bytes": null, "enforced_by": null}));
    world.configure("[guard]\nsession_memory = \"55%\"\n");
    let default = plan("");
    assert_fields(
        &default,
        json!({"enforced_by": "watchdog", "containment": "subreaper", "low_priority": false}),
    );
    assert_eq!(default["memory_cap_bytes"].as_u64().unwrap() >> 20, 8192 * 55 / 100);
    for (options, mebibytes) in [("--memory 25%", 2048_u64), ("--memory 1.5GiB", 1536), ("--cap 300", 300)] {
        assert_eq!(plan(options)["memory_cap_bytes"], mebibytes << 20);
    }
    assert_fields(&plan("--memory none"), json!({"memory_cap_bytes": null, "enforced_by": null}));
    let said = world.ok("ostler run --dry-run --cap 300 --low-priority --cores 1 -- touch ran").stdout;
    for part in ["touch ran", "300.0 MiB", "the watchdog alone", "low", "at most 1"] {
        assert_contains(&said, part);
    }
    assert!(!world.path("ran").exists() && world.daemons().is_empty());
}

#[test]
fn a_cap_that_makes_no_sense_runs_nothing() {
    let world = World::new();
    for options in
        ["--memory 512", "--memory 0", "--memory 0%", "--memory=-1G", "--memory lots", "--cores many"]
    {
        for command in ["run", "exec", "start"] {
            assert_eq!(
                world.error(&format!("{command} {options} -- touch ran"), 125)["code"],
                "usage",
                "{options}"
            );
        }
    }
    for options in ["--cap 0", "--cap 1G", "--cap 100 --memory 1G"] {
        world.error(&format!("run {options} -- touch ran"), 125);
    }
    assert!(!world.path("ran").exists());
}

#[test]
fn priority_and_cores_reach_grandchildren_and_not_the_caller() {
    let world = World::new();
    world.write("look", "sh -c 'echo $(nice) $(nproc)'; true");
    let own = world.ok("sh look").stdout;
    let lowered = own.split(' ').next().unwrap().parse::<i32>().unwrap().max(10);
    for command in ["run", "exec", "start"] {
        let ran = world.ok(&format!(
            "ostler {command} --low-priority --cores 1 -- sh look; sh look
            ostler {command} --cores 0 -- sh look; ostler {command} --cores 9999 -- sh look"
        ));
        assert_eq!(ran.stdout, format!("{lowered} 1\n{own}{own}{own}"));
    }
}

#[test]
fn what_the_other_threads_hold_counts_after_the_main_one_has_exited() {
    let world = World::new();
    let program = "import ctypes, os, threading, time
def work():
    while open('/proc/self/stat').read().split()[2] != 'Z': time.sleep(0.01)
    held = [b'x' * (40 << 20)]
    print(flush=True)
    while not os.path.exists('go'): time.sleep(0.01)
    held += [b'x' * (1 << 20) for _ in range(200)]
    time.sleep(300)
threading.Thread(target=work).start()
ctypes.CDLL(None).pthread_exit(None)";
    world.write("threads.py", program);
    let id = world.start_job("--memory 100M", "job", "exec python3 -IS threads.py >full");
    world.read("full");
    assert!(world.lease("job", "active")["memory_bytes"].as_u64().unwrap() >= 40 << 20);
    world.write("go", "\n");
    assert_eq!(world.sh(&format!("ostler wait {id} --json")).exits(137).json()["stopped_by"], "memory_cap");
}

#[test]
fn swapped_memory_counts() {
    let world = World::with_made_up_processes();
    let swap_out = |name: &str| {
        format!(
            "for file in smaps_rollup status; do
                sed -E 's/^(VmSwap|Swap|SwapPss):.*/\\1: 204800 kB/' /proc/$$/$file >{name}.$file
                mount --bind {name}.$file /proc/$$/$file
            done; exec idle {name}"
        )
    };
    world.start_job("", "free", &swap_out("uncapped"));
    world.process("uncapped");
    assert!(world.lease("free", "active")["memory_bytes"].as_u64().unwrap() >= 200 << 20);
    world.start_job("--memory 100M", "job", &swap_out("capped"));
    assert_eq!(world.lease("job", "closed")["close_reason"], "memory_cap");
}

#[test]
fn where_sharing_cannot_be_read_forks_do_not_add_up_and_one_hog_is_still_stopped() {
    let world = World::new();
    // The kernel then refuses `smaps_rollup`, which some kernels do not have at all.
    let hidden = "import ctypes, runpy; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); runpy.run_path('bin/hog')";
    world.write("hidden.py", hidden);
    world.start_job("--memory 100M", "job", "exec python3 -IS hidden.py forks 40 6");
    world.read("forks.full");
    world.sh("ostler start --wait 1h --memory 100M -- python3 -IS hidden.py control 300").exits(137);
    assert_eq!(world.lease("job", "active")["pids"].as_array().unwrap().len(), 7);
}

#[test]
fn a_mapped_file_does_not_count_on_a_kernel_that_does_not_set_its_share_apart() {
    let world = World::with_made_up_processes();
    world.write("rollup", "00400000-7ffc00000000 ---p 00000000 00:00 0 [rollup]\nRss: 131072 kB\nPss: 131072 kB\nPrivate_Dirty: 4096 kB\n");
    world.write("map.py", "import mmap, os, signal\nmapped = mmap.mmap(os.open('big', os.O_RDONLY), 0, prot=mmap.PROT_READ)\nprint(mapped.find(b'x'), flush=True)\nsignal.pause()");
    world.ok("truncate --size 120M big");
    let script = "mount --bind rollup /proc/$$/smaps_rollup; exec python3 -IS map.py >mapped";
    world.start_job("--memory 80M", "mapper", script);
    world.read("mapped");
    world.sh("ostler start --wait 1h --memory 80M -- hog control 300").exits(137);
    assert!(world.process("mapper").is_alive());
}

#[test]
fn with_no_cap_a_session_over_its_share_is_stopped_only_once_memory_is_critical() {
    let world = World::with_made_up_memory("[guard]\ncritical_free = \"20M\"\nrescue_free = \"0\"\n");
    let set_memory = |available: u64| {
        let text = format!("MemTotal:  {} kB\nMemAvailable: {:>12} kB\n", 200 << 10, available << 10);
        std::fs::File::options()
            .write(true)
            .open(world.path("meminfo"))
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    };
    set_memory(60);
    let run = world.spawn("ostler run -- sh -c 'hog job 130; idle agent'");
    world.read("job.full");
    let (job, keeper) = (world.process("job"), world.process("job").keeper());
    let looks = keeper.wake_ups();
    wait_until("the watchdog to look", || keeper.wake_ups() > looks + 3);
    assert!(job.is_alive());

    set_memory(10);
    job.wait_until_gone();
    world.process("agent").kill();
    assert_explains(&run.finish().stderr, "memory was critical");
}

/// Its `memory` is a small file system in memory.
fn world_with_tmpfs() -> World {
    let world = World::with_made_up_processes();
    world.ok("mkdir memory && mount -t tmpfs -o size=80m none memory");
    world
}

/// Writes so many MiB to its output, and holds that open until there is a file `end`.
fn writer(mebibytes: u32) -> String {
    format!(
        "python3 -ISc \"import os, time; [os.write(1, bytes(1 << 20)) for _ in range({mebibytes})]; open('written', 'w').write(chr(10))\nwhile not os.path.exists('end'): time.sleep(0.02)\""
    )
}

#[test]
fn files_in_memory_count_and_the_result_names_them() {
    let world = world_with_tmpfs();
    world.write("job", format!("{} >memory/large", writer(60)));
    let result = world.sh("ostler start --json --wait 25s --memory 40M -- sh job").exits(137).json();
    assert_eq!(result["stopped_by"], "memory_cap");
    assert_contains(result["explanation"].as_str().unwrap(), world.path("memory/large").to_str().unwrap());
    world.ok("test -s memory/large");
}

#[test]
fn a_file_in_memory_costs_only_its_writer() {
    let world = world_with_tmpfs();
    world.write("job", format!("idle bystander & {} >memory/large; echo $? >code; hog later 4", writer(70)));
    let mut agent = world.spawn("ostler run --memory 50M -- sh job");
    assert_eq!(world.read("code"), "137");
    world.read("later.full");
    assert!(world.process("bystander").is_alive() && !agent.has_exited());
}

#[test]
fn what_others_append_to_a_commands_log_in_memory_is_not_its_own() {
    let world = world_with_tmpfs();
    let noisy = "head -c 70M /dev/zero >/dev/null; head -c 2M /dev/zero >/dev/null";
    world.write("job", format!("{noisy}; echo >began; await appended; {noisy}; sleep 1"));
    let job =
        world.spawn("echo >memory/log; sleep 0.1; exec ostler exec --memory 40M -- sh job >>memory/log");
    world.ok("await began; sleep 0.5; head -c 60M /dev/zero >>memory/log; echo >appended");
    job.finish().exits(0);
}
