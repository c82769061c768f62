#![no_main]

#[path = "../../crates/ostler-core/tests/fuzz/hook.rs"]
mod hook;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hook::check(bytes));
