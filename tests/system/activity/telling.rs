//! What a caller of `start` and `wait` is told. The hooks are in `agents`.

use super::{QUICK, lease_with};
use crate::harness::*;

#[test]
fn a_result_tells_of_a_stall_once_even_across_daemons_and_the_end_is_still_news() {
    let world = World::with_settings(QUICK);
    let id = world.start_job("--session mine", "job", "mkfifo f; cat f");
    lease_with(&world, "job", "stalled", true);
    assert_eq!(world.notices(""), [Value::Null; 0]);
    let notes = |session: &str| {
        let wait = format!("OSTLER_SESSION={session} ostler wait {id} --json --timeout 0s");
        world.sh(&wait).exits(124).json()["notes"].to_string()
    };
    for session in ["other", "mine"] {
        assert_contains(&notes(session), "is left running: cat (pid");
    }
    assert_eq!(notes("mine"), "[]");
    world.ok("ostler daemon stop");
    lease_with(&world, "job", "stalled", true);
    assert_eq!(notes("mine"), "[]");
    world.ok("echo >f");
    wait_until("its notice", || world.notices("").first().is_some_and(|notice| notice["exit_code"] == 0));
}

#[test]
fn wait_says_at_once_that_its_command_has_stalled_and_goes_on_waiting() {
    let world = World::with_settings(QUICK);
    let id = world.start_job("", "job", "mkfifo f; cat f");
    let waiting = world.spawn(&format!("ostler wait {id}"));
    wait_until("a word about the stall", || waiting.stderr.text().contains("waits to read from the FIFO"));
    world.ok("echo freed >f");
    let ran = waiting.finish().exits(0);
    assert_eq!((ran.stdout.as_str(), ran.stderr.lines().count()), ("freed\n", 1));
}

#[test]
fn a_loop_that_finds_its_own_shell_is_pointed_to_wait() {
    let world = World::new();
    // From a file, so that only the command's own shell has the word in its command line.
    let start = |pattern: &str| {
        let script = format!("while pgrep -f \"{pattern}\" >/dev/null; do sleep 0.1; done");
        world.write("start.sh", format!("ostler start --json --wait $1 -- bash -c '{script}'"));
    };
    let word = format!("o-such-job-{}", std::process::id());
    start(&format!("[n]{word}"));
    assert_eq!(world.ok("sh start.sh 1h").json()["notes"], json!([]));
    start(&format!("n{word}"));
    assert_contains(
        &world.sh("sh start.sh 500ms").exits(124).json()["notes"].to_string(),
        "`ostler wait ID`",
    );
}
