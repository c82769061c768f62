//! `setup` and then `setup --remove` give back the user's files as they were.

use std::fs;

use super::setup::{FILES, text_of, world_with};
use crate::harness::*;

const HOSTS: &str = "claude codex gemini opencode";
const THEIRS: &str = r#"{"hooks": [{"type": "command", "command": "date"}]}"#;

/// Every name below a folder, with its kind, permissions, links and contents.
fn picture(world: &World, folder: &str) -> String {
    let names = format!("find {folder} -printf '%p %y %m %l\\n' -type f -printf '%p %n\\n' | sort");
    world.ok(&format!("{names}; find {folder} -type f | sort | xargs -r md5sum")).stdout
}

#[test]
fn empty_keys_blank_files_and_any_layout_come_back() {
    let world = World::new();
    world.ok("mkdir .claude .codex .gemini");
    for (host, file) in FILES {
        for original in [
            "",
            "\u{feff}",
            "// Nothing yet.",
            "{}",
            "{ }\r\n",
            "{\n}\n\n",
            r#"{"env":{},"hooks":{}}"#,
            "{\n  \"hooks\": {\n    \"SessionStart\": [],\n    \"SessionEnd\": [\n    ],\n    \"Other\": []\n  }\n}",
            &format!("{{\"hooks\": {{\"SessionEnd\": [{THEIRS}, {{\"hooks\": []}},],}}, // Last.\n}}"),
            "{\r\n\t\"a\": 1e400, \n\t\"b\": \"\\u0041\" // Last.\r\n}",
        ] {
            world.write(file, original);
            let setup = format!("ostler setup {host}");
            let said =
                world.ok(&format!("{setup}; grep -c ' hook {host}' {file}; {setup}; {setup} --remove"));
            assert_contains(&said.stdout, "is up to date");
            assert_eq!(text_of(&world, file), original, "{host}");
        }
    }
}

#[test]
fn files_and_folders_that_did_not_exist_go_again_though_the_state_is_lost() {
    let world = World::new();
    let each = |options| format!("for host in {HOSTS}; do HOME=$PWD/home ostler setup $host {options}; done");
    for prepare in ["mkdir home", "mkdir -p home/.claude home/.config/opencode"] {
        world.ok(prepare);
        let before = picture(&world, "home");
        world.ok(&format!("set -e; {0}; {0}; HOME=$PWD/home ostler setup claude --status-line", each("")));
        assert_eq!(world.ok("find home -type f | wc -l").stdout, "4\n");
        world.ok(&format!("set -e; rm -rf ostler/state; {}", each("--remove")));
        assert_eq!(picture(&world, "home"), before);
    }
}

#[test]
fn what_the_user_adds_in_between_stays() {
    let world = World::new();
    world.ok("ostler setup gemini; touch .gemini/history");
    let edited = text_of(&world, ".gemini/settings.json")
        .replacen("{\n", "{\n  \"first\": 1, // Mine.\n", 1)
        .replace("\n    ]\n  }\n}", &format!(",\n      {THEIRS}\n    ]\n  }},\n  \"last\": 2\n}}"));
    world.write(".gemini/settings.json", edited);
    world.ok("ostler setup gemini --remove");
    let hooks = format!("\"hooks\": {{\n    \"SessionEnd\": [\n      {THEIRS}\n    ]\n  }}");
    assert_eq!(
        text_of(&world, ".gemini/settings.json"),
        format!("{{\n  \"first\": 1, // Mine.\n  {hooks},\n  \"last\": 2\n}}\n")
    );
    assert!(world.path(".gemini/history").exists());
}

#[test]
fn a_file_that_the_host_has_written_anew_keeps_its_empty_keys() {
    let world = world_with(".claude/settings.json", r#"{"env": {}, "hooks": {"Stop": []}}"#);
    let rewrite = "python3 -m json.tool --indent 2 --sort-keys .claude/settings.json";
    let expected = world.ok(rewrite).stdout;
    world.ok(&format!("set -e; ostler setup claude; {rewrite} >new; mv new .claude/settings.json"));
    world.ok("ostler setup claude --remove");
    assert_eq!(text_of(&world, ".claude/settings.json"), expected);
}

#[test]
fn second_names_attributes_and_a_closed_folder_are_respected() {
    let world = world_with("home/synced/codex.json", "{}\n");
    let attribute = |call| format!("python3 -c 'import os; print(os.{call})' home/.gemini/settings.json");
    world.ok(
        "cd home; mkdir .codex .gemini closed; ln synced/codex.json .codex/hooks.json; ln -s closed .claude
        echo {} | tee closed/settings.json >.gemini/settings.json; chmod 664 .gemini/*; chmod 500 closed",
    );
    world.ok(&attribute(r#"setxattr(os.sys.argv[1], "user.sync", b"7")"#));
    let each = |options| {
        format!("set -e; for host in {HOSTS}; do HOME=$PWD/home ostler setup $host {options}; done")
    };
    let before = picture(&world, "home");

    world.ok(&each(""));
    assert_contains(&text_of(&world, "home/synced/codex.json"), "hook codex");
    assert_contains(&text_of(&world, "home/closed/settings.json"), "hook claude");
    world.ok(&each("--remove"));
    assert_eq!(picture(&world, "home"), before);
    assert_eq!(world.ok(&attribute(r#"getxattr(os.sys.argv[1], "user.sync")"#)).stdout, "b'7'\n");
    world.ok("chmod 700 home/closed");
}

#[test]
fn a_link_that_leads_nowhere_is_refused() {
    let world = World::new();
    world.ok("mkdir .codex; ln -s ../unmounted/hooks.json .codex/hooks.json");
    assert_contains(&world.sh("ostler setup codex").exits(1).stderr, "a link to a file that does not exist");
    assert!(world.path(".codex/hooks.json").is_symlink());
}

#[test]
fn setups_that_run_at_once_all_succeed_and_leave_nothing() {
    let world = world_with("home/.claude/settings.json", "{\"env\": {}}");
    let before = picture(&world, "home");
    let at_once = |options: &str| {
        let lines = format!(
            "for _ in 1 2 3; do for host in {HOSTS}; do printf \"$host %s\\n\" {options}; done; done"
        );
        world.ok(&format!("{lines} | HOME=$PWD/home xargs -P 24 -L 1 ostler setup"));
    };
    at_once("--json --remove");
    at_once("--json");
    assert_eq!(text_of(&world, "home/.claude/settings.json").matches("\"PreToolUse\"").count(), 1);
    at_once("--remove");
    assert_eq!(picture(&world, "home"), before);
}

#[test]
fn a_trusted_codex_hook_that_cannot_keep_its_place_is_named() {
    let world = World::new();
    world.ok("ostler setup codex");
    let file = world.path(".codex/hooks.json");
    let mut settings: Value = text_of(&world, ".codex/hooks.json").parse().unwrap();
    let theirs: Value = THEIRS.parse().unwrap();
    settings["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(theirs["hooks"][0].clone());
    settings["hooks"]["SessionEnd"].as_array_mut().unwrap().push(theirs.clone());
    fs::write(&file, settings.to_string()).unwrap();
    let note =
        |file: &str, place| format!("[hooks.state.\"{file}:{place}\"]\r\ntrusted_hash = \"sha256:0\"\r\n");
    let notes =
        note(file.to_str().unwrap(), "pre_tool_use:0:1") + &note("/other/hooks.json", "session_end:1:0");
    world.write(".codex/config.toml", format!("\u{feff}{notes}"));

    assert_contains(&world.ok("ostler setup codex --remove").stdout, "A PreToolUse hook of yours has moved");
    let left: Value = text_of(&world, ".codex/hooks.json").parse().unwrap();
    assert_eq!(left, json!({"hooks": {"PreToolUse": [theirs], "SessionEnd": [theirs]}}));
}
