//! A host's settings across an upgrade of ostler.

use super::hooks::MOCK;
use super::setup::{FILES, doctor_on, text_of};
use crate::harness::*;

const ORIGINAL: &str = "{\r\n\t\"theme\": \"dark\"\r\n}\r\n";

/// Another test's Claude Code shows no environment while it starts or exits, and then counts as this home's.
fn among_no_claude(set_up: impl Fn() -> Ran) -> String {
    let sees_none = |said: &String| !said.contains("a Claude Code that is running");
    wait_for("a setup that sees no Claude Code", || Some(set_up().stdout).filter(sees_none))
}

#[test]
fn setup_records_the_link_that_an_upgrade_moves() {
    let world = World::new();
    world.ok("mkdir -p cellar/1.0 inner; mv bin/ostler cellar/1.0; ln -s ../cellar/1.0/ostler bin; ln -s 1.0 cellar/current");
    for (call, recorded) in [
        ("ostler", "bin/ostler"),
        ("cellar/1.0/ostler", "bin/ostler"),
        ("ln -s . here; here/cellar/1.0/ostler", "bin/ostler"),
        ("cd inner; PATH= ../bin/ostler", "bin/ostler"),
        ("PATH=$PWD/cellar/1.0:$PWD/cellar/current; ostler", "cellar/current/ostler"),
        ("PATH=bin cellar/1.0/ostler", "cellar/1.0/ostler"),
    ] {
        world.ok(&format!("{call} setup codex"));
        assert_contains(
            &text_of(&world, ".codex/hooks.json"),
            &format!("\"{} hook", world.path(recorded).display()),
        );
    }
}

#[test]
fn the_first_releases_settings_become_todays_and_can_be_removed() {
    let world = World::with_first_release("");
    world.ok("mkdir .claude .codex .gemini");
    world.upgrade();
    for (host, file) in FILES {
        let options = if host == "claude" { "--status-line" } else { "" };
        let after = |script: String| {
            among_no_claude(|| {
                world.write(file, ORIGINAL);
                world.ok(&format!("set -e; {script}"))
            });
            assert!(!world.path(".claude/ostler-shell").exists());
            text_of(&world, file)
        };
        let (old, new) = (format!("old/ostler setup {host} {options}"), format!("ostler setup {host}"));
        let fresh: Value = after(format!("{new} {options}")).parse().unwrap();
        assert_eq!(after(format!("{old}; {new}")).parse::<Value>().unwrap(), fresh);
        assert_eq!(after(format!("{old}; {new}; {new} --remove")), ORIGINAL);
        assert_eq!(after(format!("{old}; {new} --remove")), ORIGINAL);
    }
}

#[test]
fn the_old_shell_prefix_stays_and_works_while_something_may_call_it() {
    let world = World::with_first_release("");
    world.ok("ostler setup claude; cp /bin/sleep bin/claude");
    world.upgrade();
    assert_contains(doctor_on(&world, "claude")["message"].as_str().unwrap(), "again");
    let chained = among_no_claude(|| world.ok("CLAUDE_CODE_SHELL_PREFIX=/audit ostler setup claude"));
    assert_contains(&chained, "your own shell prefix");

    world.spawn("exec mark host claude 300");
    let host = world.process("host");
    wait_until("the host", || host.name() == "claude");
    assert_contains(&world.ok("ostler setup claude --remove").stdout, "a Claude Code that is running");
    world.write(
        "script",
        r#"SHELL=/bin/bash .claude/ostler-shell "true && eval 'exit 7' && pwd -P >| cwd"; echo $? >out"#,
    );
    world.spawn(&format!("{MOCK} 'sh script'"));
    assert_eq!(world.read("out"), "7");
    world.lease("exit 7", "closed");

    host.kill();
    among_no_claude(|| world.ok("ostler setup claude --remove"));
    assert!(!world.path(".claude/ostler-shell").exists());
}

#[test]
fn a_trusted_codex_hook_keeps_its_place_when_setup_drops_an_old_one() {
    let world = World::with_first_release("");
    world.ok("ostler setup codex");
    world.upgrade();
    let settings = || text_of(&world, ".codex/hooks.json").parse::<Value>().unwrap();
    let (mut edited, theirs) = (settings(), json!({"hooks": [{"type": "command", "command": "date"}]}));
    edited["hooks"]["Stop"].as_array_mut().unwrap().push(theirs.clone());
    world.write(".codex/hooks.json", edited.to_string());
    let key = format!("{}:stop:2:0", world.path(".codex/hooks.json").display());
    world.write(".codex/config.toml", format!("hooks.state.{key:?}.trusted_hash = \"sha256:0\""));
    for options in ["", "--remove"] {
        world.ok(&format!("ostler setup codex {options}"));
        assert_eq!(settings()["hooks"]["Stop"][2], theirs);
    }
}
