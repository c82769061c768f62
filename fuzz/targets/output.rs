#![no_main]

#[path = "../../crates/ostler-core/tests/fuzz/output.rs"]
mod output;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| output::check(bytes));
