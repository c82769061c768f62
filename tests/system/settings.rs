//! Mistakes in `config.toml`.

use crate::harness::*;

#[test]
fn a_mistake_names_the_file_the_line_and_the_key() {
    let world = World::new();
    for (text, line, key) in [
        ("[leases]\n\ngrcae = \"1s\"\n", 3, "grcae"),
        ("[leases]\ngrace = \"soon\"\n", 2, "grace"),
        ("[leases]\ngrace = 5\n", 2, "grace"),
        ("[leases]\r\ngrace = 5s\r\n", 2, "grace"),
        ("[leases]\ngrace = \"1s\"\ngrace = \"2s\"\n", 3, "grace"),
        ("# no table\ngrace = \"1s\"\n", 2, "grace"),
        ("[leases]\nspare = \"tmux\"\n", 2, "spare"),
        ("[commands]\nlog_limit = \"-1G\"\n", 2, "log_limit"),
        ("[lease]\n", 1, "lease"),
    ] {
        world.write("ostler/config.toml", text);
        let place = format!("ostler: warning: {}:{line}: ", world.path("ostler/config.toml").display());
        assert_contains(world.ok("ostler list").stderr.strip_prefix(&place).unwrap(), key);
    }
}

#[test]
fn every_command_works_and_warns_of_a_mistake() {
    let world = World::with_settings("[leases]\ngrcae = \"1s\"\n");
    let id = world.start_job("", "job", "exec sleep 300");
    let commands = "run true, exec true, start true, list, sessions, status, metrics, pin ID, unpin ID, \
        freeze ID, thaw ID, renew ID --ttl 1h, register --on-release true, logs ID, release ID";
    for command in commands.split(", ") {
        let ran = world.ok(&format!("ostler {}", command.replace("ID", &id)));
        assert_contains(&ran.stderr, "config.toml:2");
    }
    assert_contains(&world.sh("ostler doctor").exits(1).stdout, "config.toml:2");
}

#[test]
fn no_ttl_stops_anything_until_a_mistake_under_leases_is_mended() {
    let world = World::new();
    let registered = world.start_idle("registered");
    let id = world.start_job("", "job", "exec sleep 300");
    world.configure("[leases]\nspares = [\"sleep\"]\n");
    world.ok(&format!("ostler renew {id} --ttl 1ms; ostler register --pid {} --ttl 1ms", registered.pid));
    world.ok("sleep .2; ostler sweep; ostler daemon stop; ostler sweep");
    assert_alive([&world.process("job"), &registered], [true; 2]);
    world.configure("[commands]\nwiat = 1s\n");
    world.ok("ostler sweep");
    assert_alive([&world.process("job"), &registered], [false; 2]);
}

#[test]
fn a_ttl_that_cannot_be_read_is_not_replaced_by_the_default() {
    let world = World::with_settings("[leases]\ncommand_ttl = \"never\"\n");
    world.start_job("", "job", "exec sleep 300");
    assert_eq!(world.lease("job", "active")["expires_at"], Value::Null);
}

#[test]
fn what_is_put_on_the_spare_list_later_is_spared() {
    let world = World::new();
    world.ok("cp bin/serve bin/indexer");
    let host = "mark shared indexer a & idle loose & await a.port loose.pid; echo >ready; await go";
    let running = world.spawn(&format!("ostler run -- sh -c '{host}'"));
    world.read("ready");
    world.configure("[leases]\nspare = [\"indexer\"]\n");
    world.write("go", "\n");
    running.finish().exits(0);
    assert_alive([&world.process("shared"), &world.process("loose")], [true, false]);
}

#[test]
fn each_mistake_is_marked_as_a_warning() {
    let world = World::with_settings("[leases]\ngrcae = \"1s\"\nspare = 1\n");
    assert_eq!(world.ok("ostler exec -- true").stderr.matches("ostler: warning: ").count(), 2);
}

#[test]
fn doctor_warns_of_thresholds_in_the_wrong_order() {
    let world = World::with_settings("[guard]\nwarn_free = \"1M\"\ncritical_free = \"2M\"\n");
    assert_contains(&world.ok("ostler doctor").stdout, "critical_free is above warn_free");
}

#[test]
fn a_mistake_stops_no_reclaim_and_the_good_lines_still_spare() {
    let world = World::with_settings("[leases]\ngrace = oops\nspare = [\"indexer\"]\n");
    world.ok("cp bin/serve bin/indexer");
    world
        .ok("ostler exec --session s -- sh -c 'mark shared indexer a & idle loose & await a.port loose.pid'");
    let id =
        world.ok("ostler exec -- sh -c 'idle released & printenv OSTLER_LEASE; await released.pid'").stdout;
    world.ok(&format!("ostler daemon stop && ostler end s && ostler sweep && ostler release {id}"));
    let processes = ["shared", "loose", "released"].map(|name| world.process(name));
    assert_alive(processes.each_ref(), [true, false, false]);
}

#[test]
fn a_file_that_cannot_be_used_is_named() {
    let world = World::new();
    for make in ["mkdir", "install -m 0 /dev/null", "truncate -s 2M", "mkfifo"] {
        let ran = world.sh(&format!("rm -rf ostler/config.toml; {make} ostler/config.toml; ostler list"));
        assert_contains(&ran.exits(0).stderr, "config.toml: ");
    }
}

#[test]
fn a_file_as_windows_saves_it_is_understood() {
    let text = "\u{feff}[leases]\r\ndefault_ttl = \"0s\"\r\n";
    let world = World::new();
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        world.write("ostler/config.toml", bytes);
        assert_eq!(world.json("register --on-release true")["expires_at"], Value::Null);
    }
}
