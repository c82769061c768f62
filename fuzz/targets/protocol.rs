#![no_main]

#[path = "../../crates/ostler-core/tests/fuzz/protocol.rs"]
mod protocol;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| protocol::check(bytes));
