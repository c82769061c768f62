//! `setup` and `doctor`, on settings as people keep them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

pub const FILES: [(&str, &str); 3] = [
    ("claude", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
];
const COMMENTED: &str = r#"{
    // The user's own.
    "zebra": 1.50,
    "hooks": {
        "SessionStart": [
            { "hooks": [{ "type": "command", "command": "notify && ostler hook claude" }] } /* stays */
        ]
    },
    "apple": "é\u00e9"
}
"#;

pub fn world_with(file: &str, contents: impl AsRef<[u8]>) -> World {
    let world = World::new();
    world.ok(&format!("mkdir -p $(dirname {file})"));
    world.write(file, contents);
    world
}

pub fn text_of(world: &World, file: &str) -> String {
    fs::read_to_string(world.path(file)).unwrap()
}

pub fn doctor_on(world: &World, host: &str) -> Value {
    world.json("doctor")["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == host)
        .unwrap()
        .clone()
}

#[test]
fn it_only_adds_repeats_safely_and_is_undone_to_the_byte() {
    let saved_on_windows = format!("\u{feff}{}", COMMENTED.replace('\n', "\r\n").replace("    ", "\t"));
    for (host, file) in FILES {
        for original in [COMMENTED, &saved_on_windows, "{\n  \"env\": {\n    \"A\": \"b\"\n  }\n}"] {
            let world = world_with(file, original);
            assert_contains(
                &world.ok(&format!("ostler setup {host} --dry-run")).stdout,
                &format!("ostler hook {host}"),
            );
            assert_eq!(text_of(&world, file), original);

            assert_contains(
                &world.ok(&format!("ostler setup {host}")).stdout,
                &format!("`ostler run -- {host}`"),
            );
            let installed = text_of(&world, file);
            let mut letters = installed.chars();
            assert!(original.chars().all(|letter| letters.any(|it| it == letter)), "{installed}");
            assert_eq!(
                installed.matches("\r\n").count() == installed.matches('\n').count(),
                original.contains('\r')
            );
            let again = world.json(&format!("setup {host}"));
            assert!(again["changes"].as_array().unwrap().iter().all(|change| change["action"] == "none"));
            assert_eq!(text_of(&world, file), installed);

            world.ok(&format!("ostler setup {host} --remove"));
            assert_eq!(text_of(&world, file), original);
            assert_eq!(fs::read_dir(world.path(file).parent().unwrap()).unwrap().count(), 1);
        }
    }
}

#[test]
fn a_file_that_it_cannot_understand_is_named_and_left_alone() {
    let (huge, deep) = (" ".repeat(2 << 20), "[".repeat(100_000));
    for (contents, cause) in [
        (&b"{\n\"a\": 1\n\"b\": 2}"[..], "line 2"),
        (b"[]", "not a JSON object"),
        (b"{\"hooks\": []}", "\"hooks\" is not an object"),
        (b"{\"hooks\": {\"Stop\": 1}}", "\"Stop\" is not a list"),
        (b"{\"hooks\": {}, \"hooks\": {}}", "twice"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
        (huge.as_bytes(), "over the limit"),
        (deep.as_bytes(), "line 1"),
    ] {
        let world = world_with(".claude/settings.json", contents);
        let refusal = world.sh("ostler setup claude").exits(1).stderr;
        assert_contains(&refusal, ".claude/settings.json");
        assert_contains(&refusal, cause);
        assert_eq!(fs::read(world.path(".claude/settings.json")).unwrap(), contents);
    }
}

#[test]
fn a_link_and_permissions_are_kept_and_a_read_only_file_is_refused() {
    let world = world_with("dotfiles/gemini.json", "{}");
    world.ok("mkdir .gemini; ln -s ../dotfiles/gemini.json .gemini/settings.json; chmod 440 dotfiles/*");
    assert_contains(&world.sh("ostler setup gemini").exits(1).stderr, "read-only");
    world.ok("chmod 640 dotfiles/*; ostler setup gemini");
    assert!(world.path(".gemini/settings.json").is_symlink());
    assert_contains(&text_of(&world, "dotfiles/gemini.json"), "hook gemini");
    assert_eq!(fs::metadata(world.path("dotfiles/gemini.json")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn it_writes_where_each_host_reads_and_nowhere_on_a_dry_run() {
    let world = World::new();
    let each = |options: &str| {
        let variables = "CLAUDE_CONFIG_DIR=to/a CODEX_HOME=to/b GEMINI_CLI_HOME=to/c XDG_CONFIG_HOME=to/d";
        let setup = format!(
            "for host in claude codex gemini opencode; do {variables} ostler setup $host {options} >&2; done"
        );
        world.ok(&format!("set -e; {setup}; grep -rl ostler to | sort")).stdout
    };
    each("--dry-run");
    each("--remove");
    assert!(!world.path("to").exists());
    let files =
        ["a/settings.json", "b/hooks.json", "c/.gemini/settings.json", "d/opencode/plugins/ostler.js"];
    assert_eq!(each(""), files.map(|file| format!("to/{file}\n")).concat());
    assert_eq!(each("--remove"), "");
}

#[test]
fn the_users_own_prefix_status_line_and_plugin_stay() {
    let own = json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": "/audit"}, "statusLine": {"type": "command", "command": "date"}});
    let world = world_with(".claude/settings.json", own.to_string());
    let said = world.ok("ostler setup claude --status-line").stdout;
    assert_contains(&said, "Your own status line stays");
    assert_fields(&text_of(&world, ".claude/settings.json").parse().unwrap(), own.clone());
    world.ok("ostler setup claude --remove");
    assert_eq!(text_of(&world, ".claude/settings.json").parse::<Value>().unwrap(), own);

    let world = world_with(".config/opencode/plugins/ostler.js", "// Mine.");
    assert_eq!(world.error("setup opencode", 1)["code"], "refused");
    world.ok("ostler setup opencode --remove");
    assert_eq!(text_of(&world, ".config/opencode/plugins/ostler.js"), "// Mine.");
}

#[test]
fn doctor_follows_a_host_from_missing_through_moved_to_set_up() {
    for (host, file) in [FILES[0], FILES[2], ("opencode", ".config/opencode/opencode.json")] {
        let settings =
            if host == "gemini" { r#"{"security": {"folderTrust": {"enabled": false}}}"# } else { "{}" };
        let world = world_with(file, settings);
        let says = |part| assert_contains(doctor_on(&world, host)["message"].as_str().unwrap(), part);
        says("not set up");
        world.ok(&format!("mkdir old; cp bin/ostler old; old/ostler setup {host}"));
        says("another ostler");
        world.ok(&format!("ostler setup {host}"));
        assert_eq!(doctor_on(&world, host)["level"], "ok");
        assert!(!text_of(&world, file).contains("old/ostler"));
    }
}

#[test]
fn a_zshenv_that_costs_claude_code_its_leases_is_named() {
    let world = world_with(".zshenv", "[ -f ~/.secrets ] && source ~/.secrets\n");
    let said = world.ok("SHELL=/bin/zsh ostler setup claude").stdout;
    assert!(said.contains(".zshenv") && !said.contains("All three"), "{said}");
}

#[test]
fn what_keeps_a_host_from_running_the_hooks_is_named() {
    let [claude, codex, gemini] = FILES;
    for ((host, file), contents, obstacle) in [
        (claude, r#"{"disableAllHooks": true}"#, "disableAllHooks"),
        (claude, "{} // Mine.", "a comment"),
        (claude, r#"{"env": {"CLAUDE_ENV_FILE": "/activate"}}"#, "no lease"),
        (codex, "{}", "trust"),
        (gemini, "\u{feff}{}", "a byte order mark"),
        (gemini, "{}", "does not trust"),
        (claude, r#"{"sandbox": {"enabled": true}}"#, "in its sandbox"),
    ] {
        let world = world_with(file, contents);
        assert_contains(&world.ok(&format!("ostler setup {host}")).stdout, obstacle);
        assert_contains(doctor_on(&world, host)["message"].as_str().unwrap(), obstacle);
    }
}

#[test]
fn options_of_another_host_are_bad_usage() {
    let world = World::new();
    for arguments in ["setup claude --profile web", "setup codex --status-line", "setup vim"] {
        assert_eq!(world.error(arguments, 2)["code"], "usage");
    }
}
