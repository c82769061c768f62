//! What `doctor` says of the features that need more than this system is asked to show.

use crate::Shortfall;

const INSTEAD: [&str; 9] = [
    "clients are not seen, so no server lingers for one, and no default TTL ends a server that listens",
    "writes are not seen, so saving gets only the grace period, and only processor time counts as work",
    "runners are not recognised, so a process beneath one may get two TERMs, and a pin leaves its runner out",
    "without the launcher, what an MCP server detaches gets no lease",
    "no stall is reported",
    "`leftovers` refuses to run, and `restart` runs only what ostler started",
    "a filter such as `> >(tee f)` is not waited for",
    "`logs` shows only the output that ostler captured, and not what a host's own shell tool sends to a file",
    "without the launcher, no line on the terminal says what was stopped",
];

pub fn shortfall() -> Shortfall {
    Shortfall { name: "absent", consequence: INSTEAD.join("\n") }
}
