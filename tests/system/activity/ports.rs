//! Ports that make a server look healthy when it is not.

use std::net::{TcpListener, TcpStream};

use jiff::Timestamp;

use super::{QUICK, lease_with};
use crate::harness::*;

/// Below the ephemeral range, and apart from those of `serve`. Each test has a range of its own.
fn free_port(range: u16) -> u16 {
    let first = 15_000 + range * 1000 + (std::process::id() % 900) as u16;
    let is_free = |port: &u16| TcpListener::bind(("0.0.0.0", *port)).is_ok();
    (first..).find(is_free).unwrap()
}

#[test]
fn a_watcher_whose_server_has_crashed_shows_the_port_that_it_lost() {
    let (world, port) = (World::with_settings(QUICK), free_port(0));
    let server = format!("require('http').createServer().listen({port}, '127.0.0.1')");
    world.write("app.js", &server);
    world.sh("ostler start --wait 1h --label dev -- node --watch app.js").exits(124);
    let has_been_seen = || lease_with(&world, "dev", "activity", "serving")["quiet_ms"].as_u64() > Some(0);
    wait_until("a look at the server", has_been_seen);
    let before = Timestamp::now();
    world.write("app.js", "throw new Error('a typo')");
    let lost =
        wait_for("the loss", || lease_with(&world, "dev", "activity", "idle")["lost_ports"].get(0).cloned());
    let at: Timestamp = lost["at"].as_str().unwrap().parse().unwrap();
    assert!(lost["port"] == port && before <= at && at <= Timestamp::now(), "{lost}");
    world.write("app.js", &server);
    assert_eq!(lease_with(&world, "dev", "ports", json!([port]))["lost_ports"], json!([]));
}

#[test]
fn start_waits_past_a_debuggers_port_for_the_programs_own() {
    let (world, debugger, own) = (World::new(), free_port(1), free_port(2));
    world.write(
        "app.js",
        format!("setTimeout(() => require('http').createServer().listen({own}, '127.0.0.1'), 3000)"),
    );
    let start = format!("ostler start --json --wait 1h -- node --inspect={debugger} app.js");
    let result = world.sh(&start).exits(124).json();
    assert_fields(&result, json!({"promoted_by": "listening", "ports": [debugger, own]}));
    TcpStream::connect(("127.0.0.1", own)).unwrap();
}

#[test]
fn the_second_to_listen_on_a_port_is_told_of_the_first() {
    let (world, port) = (World::new(), free_port(3));
    // A container may have no IPv6, and two addresses of IPv4 share a port in the same way.
    let other = if TcpListener::bind("[::1]:0").is_ok() { "::1" } else { "127.0.0.2" };
    let start = |session: &str, address: &str| {
        let server = format!("python3 -m http.server --bind {address} {port}");
        world.sh(&format!("ostler start --json --wait 1h --session {session} -- {server}")).exits(124).json()
    };
    let (first, second) = (start("one", "127.0.0.1"), start("two", other));
    assert_eq!(first["related"], json!([]));
    let told = json!({"id": first["id"], "session": "one", "relation": "holds_port", "port": port, "label": "python3"});
    assert_eq!(second["related"], json!([told]));
    assert_contains(second["notes"][0].as_str().unwrap(), &format!("listens on port {port} too"));
}
