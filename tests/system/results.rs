//! `start` and `wait`: a command's result, whoever is still there to hear it.

use crate::harness::*;

#[test]
fn a_short_command_answers_inline_with_the_whole_contract() {
    let world = World::new();
    let ran = world.sh("echo typed | ostler start --json -- sh -c 'echo out; cat; echo err >&2; exit 3'");
    let result = ran.exits(3).json();
    assert_fields(
        &result,
        json!({"status": "finished", "promoted_by": null, "exit_code": 3, "signal": null, "stopped_by": null,
            "output": "out\nerr\n", "truncated": false, "ports": []}),
    );
    assert!(result["peak_memory_bytes"].as_u64().unwrap() > 0);
    assert_eq!(std::fs::read_to_string(result["log_path"].as_str().unwrap()).unwrap(), "out\nerr\n");
    assert_eq!(world.notices(""), [] as [Value; 0]);
    let again = world.sh(&format!("ostler wait {}", id_of(&result))).exits(3);
    assert_eq!((again.stdout.as_str(), again.stderr.as_str()), ("out\nerr\n", ""));
}

#[test]
fn a_signal_and_a_command_that_cannot_run_exit_as_in_a_shell() {
    let world = World::new();
    let killed = world.sh("ostler start --json -- sh -c 'kill -KILL $$'").exits(137).json();
    assert_fields(&killed, json!({"exit_code": null, "signal": 9, "stopped_by": null}));
    for (command, code, why) in
        [("no-such-program", 127, "No such file"), ("./bin", 126, "Permission denied")]
    {
        let result = world.sh(&format!("ostler start --json -- {command}")).exits(code).json();
        assert_contains(result["output"].as_str().unwrap(), why);
    }
}

#[test]
fn bad_usage_exits_125_and_runs_nothing() {
    let world = World::new();
    let custom = world.json("register --on-release true");
    for (arguments, code) in [
        ("start", "usage"),
        ("start --wait soon -- touch ran", "usage"),
        ("wait zzzzzz", "not_found"),
        ("wait zzzzzz --timeout never", "usage"),
        (&format!("wait {}", id_of(&custom)), "refused"),
    ] {
        assert_eq!(world.error(arguments, 125)["code"], code, "{arguments}");
    }
    assert!(!world.path("ran").exists());
}

#[test]
fn with_no_daemon_to_be_had_start_fails_and_runs_nothing() {
    let world = World::new();
    let ran = world.sh("chmod 500 ostler; ostler start -- touch ran").exits(125);
    assert_contains(&ran.stderr, "Permission denied");
    assert_eq!(world.processes(), []);
    assert!(!world.path("ran").exists());
}

#[test]
fn wait_gives_up_at_its_timeout_and_every_other_waiter_gets_the_result() {
    let world = World::new();
    let id = world.start_job("", "job", "echo early; await go; echo late; exit 5");
    world.read(&format!("ostler/state/logs/{id}.log"));
    let waiters: Vec<Running> = (0..3).map(|_| world.spawn(&format!("ostler wait {id}"))).collect();
    let impatient = world.sh(&format!("ostler wait {id} --timeout 50ms --json")).exits(124).json();
    assert_fields(&impatient, json!({"status": "running", "exit_code": null, "output": "early\n"}));
    world.write("go", "\n");
    for waiter in waiters {
        assert_eq!(waiter.finish().exits(5).stdout, "early\nlate\n");
    }
}

#[test]
fn a_waiter_and_a_follower_sleep_until_something_happens() {
    let world = World::new();
    let id = world.start_job("", "job", "echo ready; exec sleep 300");
    let follower = world.spawn(&format!("exec ostler logs {id} --follow"));
    let waiter = world.spawn(&format!("exec ostler wait {id}"));
    let watched = [follower.process(), waiter.process(), world.process("job").keeper()];
    // The follower looks once a second for files that the command has begun to write to.
    let allowed = [2, 0, 0];
    wait_until("the follower to catch up", || follower.stdout.text() == "ready\n");
    wait_until("a whole second in which they rest", || {
        let before = watched.each_ref().map(Process::wake_ups);
        std::thread::sleep(std::time::Duration::from_secs(1));
        (0..3).all(|it| watched[it].wake_ups() - before[it] <= allowed[it])
    });
    world.process("job").kill();
    waiter.finish().exits(137);
    follower.finish().exits(0);
}

#[test]
fn a_result_outlives_its_caller_and_the_daemon() {
    let world = World::new();
    let id = world.start_job("", "job", "echo before; await go; echo after; exit 6");
    world.daemon().kill();
    world.write("go", "\n");
    world.wait_until_empty();
    assert_eq!(world.daemons(), []);
    assert_eq!(world.sh(&format!("ostler wait {id}")).exits(6).stdout, "before\nafter\n");
}

#[test]
fn start_and_wait_carry_on_when_the_daemon_dies_under_them() {
    let world = World::new();
    let start =
        world.spawn("ostler start --wait 1h --label job -- mark job sh -c 'await go; echo done; exit 6'");
    world.process("job");
    let waiter = world.spawn(&format!("ostler wait {}", id_of(&world.lease("job", "active"))));
    for _ in 0..3 {
        world.daemon().kill();
    }
    world.write("go", "\n");
    for caller in [start, waiter] {
        assert_eq!(caller.finish().exits(6).stdout, "done\n");
    }
}

#[test]
fn a_result_that_nobody_saw_is_called_lost() {
    let world = World::new();
    let id = world.start_job("", "job", "echo early; exec sleep 300");
    assert_eq!(world.read(&format!("ostler/state/logs/{id}.log")), "early");
    world.process("job").keeper().kill();
    world.process("job").kill();
    let result = world.sh(&format!("ostler wait {id} --json")).exits(125).json();
    assert_fields(&result, json!({"status": "lost", "exit_code": null, "output": "early\n"}));
}

#[test]
fn a_result_says_why_ostler_stopped_its_command() {
    let world = World::new();
    for (reason, stop) in [("release", "release ID"), ("session_end", "end s"), ("ttl", "renew ID --ttl 1ms")]
    {
        let id = world.start_job("--session s", reason, "exec sleep 300");
        world.json(&stop.replace("ID", &id));
        let result = world.sh(&format!("ostler wait {id} --json")).exits(143).json();
        assert_fields(&result, json!({"status": "finished", "signal": 15, "stopped_by": reason}));
        assert!(!world.process(reason).is_alive());
    }
}

#[test]
fn a_caller_that_is_killed_inside_the_window_cancels_its_command() {
    let world = World::new();
    let start = world.spawn("exec ostler start --wait 1h --label job -- idle job");
    let job = world.process("job");
    start.process().kill();
    job.wait_until_gone();
    let id = id_of(&world.lease("job", "closed")).to_owned();
    assert_eq!(world.sh(&format!("ostler wait {id} --json")).json()["stopped_by"], "cancelled");
}

#[test]
fn leftovers_do_not_hold_the_result_and_are_named_in_it() {
    let world = World::new();
    let ran = world.ok("ostler start -- sh -c 'mark web serve web & await web.port; echo ok'");
    assert_eq!(ran.stdout, "ok\n");
    assert_contains(&ran.stderr, "still has 1 process");
    assert_contains(&ran.stderr, &format!("listening on port {}", world.read("web.port")));
    assert!(world.process("web").is_alive());
}

#[test]
fn a_pinned_job_outlives_its_session_and_its_host() {
    let world = World::new();
    world.write(
        "host",
        "ostler start --wait 0s --pin --label kept -- mark kept sh -c 'await go; echo finished'
        ostler start --wait 0s -- idle loose
        exec idle host",
    );
    let launched = world.spawn("exec ostler run -- sh host");
    let (kept, loose) = (world.process("kept"), world.process("loose"));
    world.process("host").kill();
    launched.finish();
    assert_alive([&kept, &loose], [true, false]);
    let id = id_of(&world.lease("kept", "active")).to_owned();
    world.write("go", "\n");
    assert_eq!(world.ok(&format!("ostler wait {id}")).stdout, "finished\n");
}

#[test]
fn git_needs_no_pager_and_no_editor() {
    let world = World::new();
    world.ok(
        r#"git config --global user.name Someone; git config --global user.email someone@example.invalid
        git config --global core.pager 'idle pager'; git config --global core.editor 'idle editor'
        git init -q; git commit -q --allow-empty -m first; git commit -q --allow-empty -m second"#,
    );
    let git = |arguments: &str| {
        let chosen = "PAGER='idle pager' EDITOR='idle editor' VISUAL='idle editor'";
        world.sh(&format!("{chosen} ostler start --wait 1h -- git {arguments}"))
    };
    assert_eq!(git("--paginate log --format=%s").exits(0).stdout, "second\nfirst\n");
    assert_contains(&git("commit --allow-empty").exits(1).stdout, "empty commit message");
    git("commit --amend --allow-empty").exits(0);
    git("rebase --interactive HEAD~").exits(0);
    assert_eq!(git("log --format=%s").stdout, "second\nfirst\n");
    assert!(!world.path("pager.pid").exists() && !world.path("editor.pid").exists());
}

#[test]
fn a_prompt_for_a_password_fails_at_once_even_from_a_terminal() {
    let world = World::new();
    let script = r#"ostler start --wait 1h -- sh -c 'printf "url=https://example.invalid\n" | git credential fill'
        echo "git said $?"; ostler start --wait 1h -- sh -c 'read -r _ </dev/tty'; echo "sh said $?""#;
    let (mut terminal, _running) = Terminal::open(&world, script);
    for text in ["terminal prompts disabled", "git said 128", "No such device", "sh said 2"] {
        terminal.expect(text);
    }
}

#[test]
fn a_commands_own_choice_of_editor_wins_and_a_persons_editor_is_not_opened() {
    let world = World::new();
    world.write("drop", "sed -i /second/d \"$1\"");
    world.ok("git config --global user.name Someone; git config --global user.email someone@example.invalid
        git config --global core.editor vim; git config --global sequence.editor vim; git init -q
        for name in first second third; do echo >$name; git add $name; git commit -qm $name; done; git tag all");
    let subjects = |outside: &str, inside: &str| {
        let rebase = format!("{outside} ostler start --wait 1h -- env {inside} rebase -qi HEAD~2");
        world.ok(&format!("git reset -q --hard all; {rebase} && git log --format=%s")).stdout
    };
    for (outside, inside) in [
        ("", "git -c sequence.editor='sh drop'"),
        ("GIT_SEQUENCE_EDITOR=vim", "git -c sequence.editor='sh drop'"),
        ("GIT_EDITOR=/usr/bin/vim", "git -c core.editor='sh drop'"),
        ("", "GIT_EDITOR='sh drop' git"),
        ("EDITOR=vim VISUAL=vim", "EDITOR='sh drop' git"),
        ("", "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=sequence.editor GIT_CONFIG_VALUE_0='sh drop' git"),
        ("GIT_SEQUENCE_EDITOR='sh drop'", "git"),
    ] {
        assert_eq!(subjects(outside, inside), "third\nfirst\n", "{outside} {inside}");
    }
    for (outside, inside) in
        [("GIT_EDITOR=vim", "git"), ("", "EDITOR=vim git"), ("EDITOR=\"idle it\\'s\"", "git")]
    {
        assert_eq!(subjects(outside, inside), "third\nsecond\nfirst\n", "{outside} {inside}");
    }
    world.ok("GIT_EDITOR=vim ostler start --wait 1h -- git commit --amend");
}

#[test]
fn a_setting_made_for_the_purpose_is_kept() {
    let ran =
        World::new().ok("GIT_EDITOR=mine GIT_PAGER= ostler start -- printenv GIT_EDITOR GIT_PAGER PAGER");
    assert_eq!(ran.stdout, "mine\n\ncat\n");
}
