//! `logs` on processes that write their output to files of their own.

use crate::harness::*;

/// Leaves what a script starts on a new lease, and gives that lease's id once `api` runs.
fn leave(world: &World, options: &str, script: &str) -> String {
    world.write("leave.sh", script);
    world.ok(&format!("ostler exec {options} --label api -- sh leave.sh"));
    world.process("api");
    id_of(&world.lease("api", "active")).to_owned()
}

fn heading(world: &World, name: &str) -> String {
    format!("==> {} <==\n", world.path(name).display())
}

#[test]
fn the_end_of_the_file_is_shown_and_named() {
    let world = World::new();
    let id =
        leave(&world, "", r"{ printf 'one\ntwo\n\033[1mthree\033[0m\n'; exec idle api; } >api.log 2>&1 &");
    let (logs, heading) =
        (|options| world.ok(&format!("ostler logs {id} {options}")), heading(&world, "api.log"));
    let plain = logs("");
    assert_eq!((plain.stdout, plain.stderr), (format!("{heading}one\ntwo\nthree\n"), String::new()));
    assert_eq!(logs("--tail 2").stdout, format!("{heading}two\nthree\n"));
    let raw = logs("--raw --tail 1");
    assert_eq!((raw.stdout.as_str(), raw.stderr), ("\x1b[1mthree\x1b[0m\n", format!("ostler: {heading}")));
    let expected = json!({"output": format!("{heading}three\n"), "files": [world.path("api.log")]});
    assert_fields(&logs("--json --tail 1").json(), expected);

    world.ok("rm api.log");
    assert_contains(&logs("").stdout, "api.log (deleted) <==\none\n");
}

#[test]
fn a_result_and_a_notice_hold_only_the_log() {
    let world = World::new();
    let script = "{ echo serving; exec idle api; } >api.log 2>&1 &\nprintf started; await go";
    let id = world.start_job("", "job", script);
    world.process("api");
    world.write("go", "\n");
    assert_eq!(wait_for("the notice", || world.notices("").pop())["tail"], "started");
    for command in [format!("wait {id}"), format!("logs {id} --from 0")] {
        let result = world.json(&command);
        assert_eq!((&result["output"], result.get("files")), (&json!("started"), None));
    }
    let both = format!("started\n{}serving\n", heading(&world, "api.log"));
    assert_eq!(world.ok(&format!("ostler logs {id}")).stdout, both);
    assert_eq!(world.json(&format!("logs {id}"))["output"], both);
}

#[test]
fn following_finds_a_later_file_and_goes_on_when_it_is_emptied() {
    let world = World::new();
    let script = "echo first; await go; exec >>api.log; echo a long line; await more; : >api.log; echo short
        await end; printf last";
    let id = world.start_job("", "job", script);
    let follower = world.spawn(&format!("exec ostler logs --follow {id}"));
    for (seen, next) in [("first\n", "go"), ("a long line\n", "more"), ("short\n", "end")] {
        wait_until(seen, || follower.stdout.text().ends_with(seen));
        world.write(next, "\n");
    }
    let expected = format!("first\n{}a long line\nshort\nlast", heading(&world, "api.log"));
    assert_eq!(follower.finish().exits(0).stdout, expected);
}

#[test]
fn of_a_huge_file_only_the_end_is_read() {
    let world = World::new();
    let id = leave(&world, "", "truncate -s 200G api.log; { seq 100000; exec idle api; } >>api.log 2>&1 &");
    let text = world.ok(&format!("ostler logs {id}")).stdout;
    assert!(text.ends_with("\n99999\n100000\n") && text.len() < 31_000, "{}", text.len());
    for budget in [0, 20, 500] {
        let found = world.json(&format!("logs {id} --budget {budget}"));
        let output = found["output"].as_str().unwrap();
        assert!(output.len() <= budget && (budget == 0 || output.ends_with("\n100000\n")), "{output:?}");
        assert_eq!(found["truncated"], true);
    }
}

#[test]
fn only_regular_files_that_it_writes_its_output_to_are_read() {
    let world = World::new();
    let script = "mkfifo pipe; echo private >input; echo data >data
        idle piped 1<>pipe 2>/dev/zero &
        echo unread >pipe
        idle api 1<input 2>/dev/null 3>>data &";
    let id = leave(&world, "", script);
    world.process("piped");
    let ran = world.ok(&format!("ostler logs {id}"));
    assert_eq!(ran.stdout, "");
    assert_contains(&ran.stderr, "nothing was captured");
    assert_eq!(world.ok("head -n 1 pipe").stdout, "unread\n");
}

#[test]
fn the_name_of_a_file_stays_text() {
    let world = World::new();
    let id = leave(&world, "", r#"idle api >"$(printf 'a\033[2J\nb token=hunter2hunter2')" 2>&1 &"#);
    let name = r"a\u{1b}[2J\nb token=***";
    assert_eq!(world.ok(&format!("ostler logs {id}")).stdout, heading(&world, name));
}

#[test]
fn a_model_reads_no_file_of_another_conversation_or_of_its_host() {
    let world = World::new();
    world.spawn("exec >>host.log; echo of all conversations; exec idle host");
    let holder = format!("--holder {}", world.process("host").pid);
    let script =
        "idle heir >>host.log 2>&1 &\nawait heir.pid; { echo private; exec idle api; } >api.log 2>&1 &";
    let id = leave(&world, &format!("--session own {holder}"), script);
    world.leave_idle(&format!("--session other {holder}"), "others");

    let read = |session: &str, options: &str| {
        let ran = world.ok(&format!("OSTLER_SESSION={session} ostler logs {id} {options}"));
        ran.stdout + &ran.stderr
    };
    assert_eq!(read("own", ""), format!("{}private\n", heading(&world, "api.log")));
    for options in ["", "--json", "--raw"] {
        let text = read("other", options);
        assert!(!text.contains("private") && !text.contains("api.log"), "{text}");
    }
}
