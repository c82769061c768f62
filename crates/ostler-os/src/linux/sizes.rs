//! What a process holds, in memory and in swap. Kernels differ in which of these figures they give.

use ostler_core::guard::members::Footprint;
use ostler_core::model::process::{Process, ProcessId};

use super::cgroup::{field, text};
use super::process::{other_thread, path};

/// A file of `/proc` with lines such as `Rss: 4 kB`.
struct Sizes(String);

impl Sizes {
    /// The file is empty of sizes once the main thread has exited. `line` is one that it has until then.
    fn read(id: ProcessId, file: &str, line: &str) -> Self {
        let of = |pid| Self(text(&path(pid, file)));
        let sizes = of(id.pid);
        match sizes.get(line) {
            Some(_) => sizes,
            None => other_thread(id.pid).map_or(sizes, |thread| of(thread.pid.unsigned_abs())),
        }
    }

    fn status(id: ProcessId) -> Self {
        Self::read(id, "status", "VmRSS:")
    }

    /// Empty for a process that forbids being inspected, before Linux 4.14, and under gVisor.
    fn rollup(id: ProcessId) -> Self {
        Self::read(id, "smaps_rollup", "Pss:")
    }

    fn get(&self, name: &str) -> Option<u64> {
        field(&self.0, name).map(|kibibytes| kibibytes.saturating_mul(1024))
    }

    fn or_zero(&self, name: &str) -> u64 {
        self.get(name).unwrap_or(0)
    }
}

/// Resident and swapped memory.
pub fn held_bytes(process: &Process) -> u64 {
    process.resident_bytes + Sizes::status(process.id).or_zero("VmSwap:")
}

/// The same, with each shared page divided among its users.
pub fn proportional_bytes(process: &Process) -> u64 {
    let rollup = Sizes::rollup(process.id);
    rollup.get("Pss:").map_or_else(|| held_bytes(process), |resident| resident + rollup.or_zero("SwapPss:"))
}

/// Memory that no file backs, apart from shared mappings.
pub fn private_bytes(id: ProcessId) -> u64 {
    private(id, &Sizes::status(id))
}

/// Memory that no file on a disk backs.
pub fn unbacked_bytes(id: ProcessId) -> u64 {
    let status = Sizes::status(id);
    private(id, &status) + status.or_zero("RssShmem:")
}

pub fn shared_bytes(id: ProcessId) -> u64 {
    Sizes::status(id).or_zero("RssShmem:")
}

fn private(id: ProcessId, status: &Sizes) -> u64 {
    let from_statm = || {
        let pages: Vec<u64> = text(&path(id.pid, "statm")).split_whitespace().flat_map(str::parse).collect();
        let [_, resident, shared, ..] = pages[..] else { return 0 };
        resident.saturating_sub(shared) * procfs::page_size()
    };
    status.get("RssAnon:").unwrap_or_else(from_statm) + status.or_zero("VmSwap:")
}

pub fn footprint(id: ProcessId) -> Footprint {
    confirmed(&Sizes::rollup(id), || Sizes::status(id))
        .unwrap_or_else(|| Footprint::Unconfirmed { bytes: private_bytes(id) })
}

fn confirmed(rollup: &Sizes, status: impl FnOnce() -> Sizes) -> Option<Footprint> {
    let (all, dirty) = (rollup.get("Pss:")?, rollup.get("Private_Dirty:")?);
    let resident = match rollup.get("Pss_File:") {
        Some(files) => all.saturating_sub(files),
        // Before Linux 5.3. Its share of the mapped files is at most all of them.
        None => {
            let own = dirty.min(rollup.or_zero("Anonymous:"));
            all.saturating_sub(status().get("RssFile:")?).max(own)
        }
    };
    let swapped = rollup.or_zero("SwapPss:");
    // A shared page counts for at most a half.
    let swapped_alone = (2 * swapped).saturating_sub(rollup.or_zero("Swap:"));
    Some(Footprint::Confirmed {
        proportional_bytes: resident + swapped,
        exclusive_bytes: dirty.min(resident) + swapped_alone,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the proportional and the exclusive size in KiB.
    fn footprint(rollup: &str, status: &str) -> Option<[u64; 2]> {
        let sizes = |lines: &str| Sizes(lines.replace(", ", " kB\n"));
        match confirmed(&sizes(rollup), || sizes(status))? {
            Footprint::Confirmed { proportional_bytes, exclusive_bytes } => {
                Some([proportional_bytes >> 10, exclusive_bytes >> 10])
            }
            Footprint::Unconfirmed { .. } => None,
        }
    }

    #[test]
    fn swap_counts_and_is_divided_among_forks() {
        let resident = "Pss: 100, Pss_File: 30, Private_Dirty: 50";
        assert_eq!(footprint(&format!("{resident}, Swap: 400, SwapPss: 400"), ""), Some([470, 450]));
        assert_eq!(footprint(&format!("{resident}, Swap: 400, SwapPss: 200"), ""), Some([270, 50]));
    }

    #[test]
    fn an_old_kernel_gives_a_size_that_is_never_too_high_or_none() {
        let rollup = "Pss: 500, Private_Dirty: 20, Anonymous: 200";
        assert_eq!(footprint(rollup, "RssFile: 400"), Some([100, 20]));
        assert_eq!(footprint(rollup, "RssFile: 900"), Some([20, 20]));
        assert_eq!([footprint(rollup, ""), footprint("", "RssFile: 400")], [None; 2]);
    }
}
