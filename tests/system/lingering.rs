//! What outlives its session for a while, and the TTL that counts only idle time.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use crate::harness::*;

fn connect(world: &World, name: &str) -> BufReader<TcpStream> {
    let mut client = BufReader::new(
        TcpStream::connect(format!("127.0.0.1:{}", world.read(&format!("{name}.port")))).unwrap(),
    );
    assert!(is_answered(&mut client));
    client
}

fn is_answered(client: &mut BufReader<TcpStream>) -> bool {
    client.get_mut().write_all(b"hello\n").is_ok()
        && client.read_line(&mut String::new()).is_ok_and(|count| count > 0)
}

#[test]
fn a_server_beneath_a_launcher_lingers_for_its_client_and_can_still_be_pinned() {
    let world = World::with_short_grace();
    let inner = "ostler start --wait 0s --label web -- sh -c \"stubborn other & mark web serve web\"";
    let launcher = world.spawn(&format!("ostler run -- sh -c '{inner}; idle agent'"));
    let (mut client, other) = (connect(&world, "web"), world.process("other"));
    world.process("agent").kill();
    assert_contains(&launcher.finish().stderr, "left for now");
    assert!(is_answered(&mut client) && !other.is_alive());

    let id = id_of(&world.lease("web", "active")).to_owned();
    assert_contains(&world.ok(&format!("ostler sweep; ostler pin {id}")).stdout, "pinned");
    assert!(is_answered(&mut client));
    world.ok(&format!("ostler release --force {id}"));
    assert!(!is_answered(&mut client));
}

#[test]
fn a_registered_server_lingers_across_a_new_daemon_until_it_is_released() {
    let world = World::new();
    world.spawn("mark web serve web");
    let mut client = connect(&world, "web");
    world.ok("ostler register --session s --label web --port $(cat web.port); ostler end s");
    world.daemon().kill();
    let lease =
        wait_for("a delay", || Some(world.lease("web", "active")).filter(|lease| lease["delay"].is_string()));
    assert!(is_answered(&mut client));
    world.ok(&format!("ostler release {}", id_of(&lease)));
    assert!(!world.process("web").is_alive());
}

#[test]
fn a_default_ttl_ends_only_what_is_idle_and_one_that_was_given_is_hard() {
    let world = World::with_settings("[leases]\ncommand_ttl = \"2s\"\ndefault_ttl = \"2s\"\n");
    let holder = world.start_idle("holder").pid;
    world.ok(&format!("ostler register --session s --holder {holder} --on-release 'touch removed'"));
    let busy = "exec python3 -c 'import time\nwhile True: sum(range(10 ** 7)); time.sleep(0.01)'";
    world.start_job("", "working", busy);
    world.start_job("", "printing", "while echo step; do sleep 0.5; done");
    world.start_job("", "serving", "exec serve serving");
    let _client = connect(&world, "serving");
    for (options, name, script) in [("--ttl 2s", "hard", busy), ("", "idle", "exec sleep 300")] {
        world.start_job(options, name, script);
        assert_eq!(world.lease(name, "closed")["close_reason"], "ttl");
    }
    let [working, printing, serving] = ["working", "printing", "serving"].map(|name| world.process(name));
    assert_alive([&working, &printing, &serving], [true; 3]);
    assert!(!world.path("removed").exists());
}
