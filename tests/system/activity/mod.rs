//! What a lease is doing, and stalls.

mod corpus;

const QUICK: &str = "[commands]\nstall_after = \"1s\"\n";
