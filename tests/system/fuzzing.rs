//! Spoiled conversations with the real daemon, which has to answer on and touch nothing.

#[path = "../../crates/ostler-core/tests/fuzz/mutation.rs"]
mod mutation;

use std::fs;

use crate::harness::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/ostler-core/tests/fuzz/seeds/protocol");
const ROUNDS: usize = 10;
const CONVERSATIONS: usize = 50;

/// Each line of its input is one connection's messages. Its argument replaces the samples' made-up host.
const TALK: &str = r#"import json, socket, sys
was_host = False
for conversation in sys.stdin:
    lines = "".join(json.dumps(message, sort_keys=True) + "\n" for message in json.loads(conversation))
    lines = lines.replace('{"boot": 1, "namespace": 1, "pid": 10, "start": 10}', sys.argv[1])
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect("ostler/state/socket")
        peer.sendall(lines.encode() + b'{"id":77,"method":"ping"}\n')
        for line in peer.makefile():
            was_host |= '"method":"ready"' in line
            if '"id":77,' in line or "not JSON-RPC" in line:
                break
        else:
            sys.exit(f"no answer after {lines}")
assert was_host"#;

#[test]
fn no_message_ends_the_daemon_or_reaches_a_bystander() {
    let mut paths: Vec<_> = fs::read_dir(SAMPLES).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read =
        |path| fs::read_to_string(path).unwrap().lines().map(|it| it.parse::<Value>().unwrap()).collect();
    let samples: Vec<Value> = paths.iter().map(read).collect();
    let mut rng = fastrand::Rng::with_seed(1);

    // Made-up pids must not be able to mean a process outside the test.
    let world = World::new();
    world.write("talk.py", TALK);
    world.write(
        "inside.sh",
        r#"ostler daemon run & daemon=$!
        until [ -S ostler/state/socket ]; do sleep 0.01; done
        sleep 300 & holder=$!
        ostler start --wait 0s --session bystander --holder $holder --label bystander -- sleep 300 2>/dev/null
        host=$(grep -ho '"holder":{[^}]*}' ostler/state/records/* | head -1 | cut -d: -f2-)
        for round in round-*; do python3 -IS talk.py "$host" <$round && echo >$round.done || exit; done
        ostler daemon stop >/dev/null && wait $daemon && ostler list --json --session bystander"#,
    );
    for round in 0..ROUNDS {
        let conversation = |number: usize| {
            // A closed lease never opens again, so each conversation has its own.
            let id = format!("{:04}", round * CONVERSATIONS + number);
            let sample = rng.choice(&samples).unwrap().to_string();
            let sample = ["aaaa", "bbbb", "cccc"].iter().fold(sample, |text, old| text.replace(old, &id));
            let mut messages: Value = sample.parse().unwrap();
            (0..rng.usize(1..6)).for_each(|_| mutation::spoil(&mut messages, rng.usize(..), rng.usize(..)));
            format!("{messages}\n")
        };
        world.write(&format!("round-{round}"), (0..CONVERSATIONS).map(conversation).collect::<String>());
    }
    let running = world.spawn("unshare --map-current-user --pid --fork --mount-proc sh inside.sh");
    for round in 0..ROUNDS {
        wait_until("a round", || {
            world.path(&format!("round-{round}.done")).exists() || !running.stderr.text().is_empty()
        });
    }
    let ran = running.finish().exits(0);
    assert_eq!(ran.stderr, "");
    assert_fields(
        &ran.json()["leases"][0],
        json!({"label": "bystander", "state": "active", "frozen": false}),
    );
    assert_eq!(ran.json()["leases"][0]["pids"].as_array().unwrap().len(), 1);
}
