//! The checks of `fuzz/`, on seeded changes to the same samples.

#![allow(clippy::unwrap_used)]

mod hook;
mod mutation;
mod output;
mod protocol;

use std::fs;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

fn samples(target: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds").join(target);
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    select(paths.iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>())
}

/// Pieces of the samples, with noise between them.
fn spliced(target: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    let piece =
        (samples(target), any::<[Index; 2]>(), vec(any::<u8>(), 0..3)).prop_map(|(sample, ends, noise)| {
            let [one, other] = ends.map(|end| end.index(sample.len() + 1));
            [&sample[one.min(other)..one.max(other)], &noise].concat()
        });
    vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

/// A sample's lines of JSON, with some of their values spoiled.
fn spoiled(target: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    (samples(target), vec(any::<(usize, usize)>(), 1..8)).prop_map(|(sample, changes)| {
        let mut lines: Value =
            serde_json::Deserializer::from_slice(&sample).into_iter::<Value>().flatten().collect();
        changes.into_iter().for_each(|(which, how)| mutation::spoil(&mut lines, which, how));
        lines.as_array().unwrap().iter().flat_map(|line| format!("{line}\n").into_bytes()).collect()
    })
}

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(2000) }
}

fn messages(target: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    prop_oneof![1 => spliced(target), 4 => spoiled(target)]
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_output_becomes_plain_text(bytes in spliced("output")) {
        output::check(&bytes);
    }

    #[test]
    fn any_message_is_refused_or_can_be_applied(bytes in messages("protocol")) {
        protocol::check(&bytes);
    }

    #[test]
    fn no_hook_input_is_answered_with_an_approval(bytes in messages("hook")) {
        hook::check(&bytes);
    }
}
