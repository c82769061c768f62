//! `doctor --self-test` when it cannot finish. `tests/portable` has it pass on every system.

use crate::harness::*;

fn failures(world: &World, line: &str) -> Value {
    let report = world.sh(line).exits(1).json();
    let failed = report["checks"].as_array().unwrap().iter().filter(|check| check["level"] == "error");
    failed.map(|check| check["name"].clone()).collect()
}

#[test]
fn what_it_could_not_try_is_named_as_a_failure() {
    let world = World::new();
    assert_eq!(failures(&world, "TMPDIR=$PWD/missing ostler doctor --self-test --json"), json!(["setup"]));
    assert_eq!(
        failures(&world, "TMPDIR=$PWD ostler doctor --self-test --json --patience 0s"),
        json!(["reclaim", "pin", "stranger", "promotion", "cap", "tidying"])
    );
}
