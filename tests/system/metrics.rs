//! `metrics`, read as strictly as the node exporter's textfile collector reads it.

use std::collections::{BTreeMap, BTreeSet};

use crate::harness::*;

/// By series. The collector drops a whole file for a timestamp, a repeated series or type, or a bad escape.
#[track_caller]
fn parse(text: &str) -> BTreeMap<String, f64> {
    assert!(text.ends_with('\n') && !text.contains(|it: char| it.is_control() && it != '\n'), "{text:?}");
    let (mut samples, mut families, mut family) = (BTreeMap::new(), BTreeSet::new(), "");
    for line in text.lines() {
        match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            ["#", "HELP", name, _] => {
                assert!(families.insert(name) && name.starts_with("ostler_") && is_name(name), "{line}");
                family = name;
            }
            ["#", "TYPE", name, kind] => {
                assert_eq!(
                    (name, kind),
                    (family, if name.ends_with("_total") { "counter" } else { "gauge" })
                );
            }
            _ => {
                let (series, value) = line.rsplit_once(' ').unwrap();
                let labels = series.strip_prefix(family).unwrap_or_else(|| panic!("{line} has no type"));
                assert!(labels.is_empty() || are_labels(labels) == Some(true), "{line}");
                assert_eq!(samples.insert(series.to_owned(), value.parse().unwrap()), None, "{line}");
            }
        }
    }
    samples
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_')
}

fn are_labels(text: &str) -> Option<bool> {
    let bare = text.replace(r"\\", "").replace("\\\"", "").replace(r"\n", "");
    let parts: Vec<&str> = bare.strip_prefix('{')?.strip_suffix("\"}")?.split('"').collect();
    let is_key = |key: &&str| key.trim_start_matches(',').strip_suffix('=').is_some_and(is_name);
    Some(!bare.contains('\\') && parts.len().is_multiple_of(2) && parts.iter().step_by(2).all(is_key))
}

#[test]
fn the_figures_are_those_of_the_machine_and_its_leases() {
    let world = World::with_made_up_memory("");
    world.leave_idle("--session a", "frozen");
    world.leave_idle("--session a --pin", "pinned");
    world.leave_idle("--session child --parent a", "nested");
    world.json(&format!("freeze {}", id_of(&world.lease("frozen", "active"))));
    world.ok("ostler register --session broken --on-release false; ! ostler end broken");
    world.set_available(600);
    world.wait_for_grade("critical");
    world.sh("ostler gate bash").exits(1);

    let samples = parse(&world.ok("ostler metrics").stdout);
    for (series, value) in [
        ("memory_total_bytes", 8192 << 20),
        ("memory_available_bytes", 600_u64 << 20),
        (r#"pressure{grade="critical"}"#, 1),
        (r#"pressure{grade="normal"}"#, 0),
        ("denied_calls_total", 1),
        ("delayed_calls_total", 0),
        (r#"active_leases{policy="session"}"#, 2),
        (r#"active_leases{policy="pinned"}"#, 1),
        (r#"active_leases{policy="system"}"#, 0),
        ("failed_leases", 1),
        ("frozen_leases", 1),
        ("leased_processes", 3),
        ("sessions", 2),
    ] {
        assert_eq!(samples.get(&format!("ostler_{series}")), Some(&(value as f64)), "{series}");
    }
    assert!(samples[r#"ostler_session_memory_bytes{session="a"}"#] > 0.0);
    assert!(!samples.keys().any(|series| series.contains("child")));
    assert!((0.0..=1.0).contains(&samples["ostler_cpu_ratio"]));
}

#[test]
fn names_stay_text_and_sessions_make_a_bounded_number_of_series() {
    let world = World::new();
    world.leave_idle(r#"--session $'a"} 1 \\ 中\xe2\x80\xae'"#, "odd");
    world.ok("for n in {1..30}; do ostler exec --session s$n -- true; done");
    let samples = parse(&world.ok(r#"ostler metrics --label user=$'"\n\e'"#).stdout);
    let user = r#"user="\"\\n\\u{1b}""#;
    assert!(samples.keys().all(|series| series.contains(user)), "{samples:#?}");
    let sessions: Vec<_> = samples.keys().filter(|it| it.starts_with("ostler_session_memory")).collect();
    assert_eq!(sessions.len(), 20);
    assert_contains(sessions[0], r#"session="a\"} 1 \\ 中\\u{202e}""#);
}

#[test]
fn a_file_is_replaced_whole_or_left_as_it_was() {
    let world = World::new();
    world.ok("mkdir out; echo old >out/o.prom; ln out/o.prom opened");
    world.ok("umask 077; ostler metrics --output out/o.prom");
    assert_eq!(parse(&world.ok("cat out/o.prom").stdout)["ostler_sessions"], 0.0);
    assert_eq!(world.ok("cat opened; ls out; stat -c %a out/o.prom").stdout, "old\no.prom\n644\n");

    world.ok("cp out/o.prom before; chmod 500 out; mkfifo pipe");
    assert_contains(&world.sh("ostler metrics --output out/o.prom").exits(1).stderr, "Permission denied");
    assert_contains(&world.sh("ostler metrics --output pipe").exits(1).stderr, "not a regular file");
    world.ok("chmod 700 out; cmp before out/o.prom && test -p pipe");
}

#[test]
fn a_label_that_would_spoil_the_file_is_refused() {
    let world = World::new();
    for options in ["user", "1a=b", "a-b=c", "__name__=x", "session=x", "a=1 --label a=2", "a=1 --json"] {
        world.sh(&format!("ostler metrics --output o.prom --label {options}")).exits(2);
    }
    assert!(!world.path("o.prom").exists());
}
