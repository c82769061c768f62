//! The memory that a process can really have.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

pub use ostler_core::guard::memory::Reading;
use ostler_core::guard::memory::{Enclosure, Limit};

use super::cgroup::{Location, Version, cap, field, number, text};

const STRICT_OVERCOMMIT: u64 = 2;

pub fn read() -> io::Result<Reading> {
    Gauge::new().read()
}

/// The cgroup of a process.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Group(Option<Location>);

/// For repeated readings. It finds our cgroup once, and follows changes to the limits around it.
#[derive(Debug)]
pub struct Gauge {
    root: PathBuf,
    meminfo: PathBuf,
    overcommit: PathBuf,
    zfs_cache: PathBuf,
    own: Group,
}

impl Default for Gauge {
    fn default() -> Self {
        Self::new()
    }
}

impl Gauge {
    pub fn new() -> Self {
        Self::under(Path::new("/"))
    }

    /// Reads `proc` and the cgroup mounts beneath another folder than `/`.
    pub fn under(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            meminfo: root.join("proc/meminfo"),
            overcommit: root.join("proc/sys/vm/overcommit_memory"),
            zfs_cache: root.join("proc/spl/kstat/zfs/arcstats"),
            own: Group(Location::own(root)),
        }
    }

    /// Only the machine's own figures are required. A cgroup that cannot be read limits nothing.
    pub fn read(&self) -> io::Result<Reading> {
        let machine = self.machine()?;
        Ok(self.own.limits(&machine).into_iter().map(|limit| limit.enclosure).fold(machine, Reading::within))
    }

    pub fn group_of(&self, pid: u32) -> Group {
        Group(Location::of(&self.root, pid))
    }

    /// Without regard to any cgroup.
    pub fn machine(&self) -> io::Result<Reading> {
        let complaint = |problem| format!("{}: {problem}", self.meminfo.display());
        let info = fs::read_to_string(&self.meminfo)
            .map_err(|error| io::Error::new(error.kind(), complaint(error.to_string())))?;
        let bytes = |name| {
            let kibibytes = field(&info, name).map(|value| value.saturating_mul(1024));
            kibibytes.ok_or_else(|| io::Error::other(complaint(format!("no line starts with {name:?}"))))
        };
        let reading = Reading {
            total_bytes: bytes("MemTotal:")?,
            available_bytes: bytes("MemAvailable:").or_else(|_| bytes("MemFree:"))?,
            commit_available_bytes: match number(&self.overcommit) {
                Some(STRICT_OVERCOMMIT) => {
                    Some(bytes("CommitLimit:")?.saturating_sub(bytes("Committed_AS:")?))
                }
                _ => None,
            },
        };
        let zfs = text(&self.zfs_cache);
        Ok(match (field(&zfs, "size"), field(&zfs, "c_min")) {
            (Some(size), Some(minimum)) => reading.with_shrinking_cache(size, minimum),
            _ => reading,
        })
    }
}

impl Group {
    /// The limits around it, innermost first.
    pub fn limits(&self, machine: &Reading) -> Vec<Limit> {
        let Some(cgroup) = &self.0 else { return Vec::new() };
        let limit = |folder: &Path| {
            let enclosure = enclosure(folder, cgroup.version, machine.total_bytes)?;
            let mut hasher = DefaultHasher::new();
            folder.hash(&mut hasher);
            Some(Limit { id: hasher.finish(), is_cap: cap::is_cap(folder), enclosure })
        };
        cgroup.lineage().filter_map(limit).collect()
    }
}

/// The limit of one cgroup, if the machine is large enough to reach it.
fn enclosure(folder: &Path, version: Version, machine_bytes: u64) -> Option<Enclosure> {
    let binds = |limit: &u64| *limit < machine_bytes;
    let read = |file| number(&folder.join(file));
    let statistics = || text(&folder.join("memory.stat"));
    // Shared memory and tmpfs are on neither list of file pages, so they rightly count as held.
    let sum =
        |statistics: &str, names: &[&str]| names.iter().filter_map(|name| field(statistics, name)).sum();
    match version {
        Version::V2 => Some(Enclosure {
            // Past `memory.high` a program lives, but all but stands still.
            limit_bytes: ["memory.max", "memory.high"].into_iter().filter_map(read).min().filter(binds)?,
            used_bytes: read("memory.current")?,
            reclaimable_bytes: sum(&statistics(), &["active_file", "inactive_file", "slab_reclaimable"]),
        }),
        Version::V1 => {
            let statistics = statistics();
            Some(Enclosure {
                // The first also covers ancestors that a container hides.
                limit_bytes: field(&statistics, "hierarchical_memory_limit")
                    .or_else(|| read("memory.limit_in_bytes"))
                    .filter(binds)?,
                used_bytes: read("memory.usage_in_bytes")?,
                reclaimable_bytes: sum(&statistics, &["total_active_file", "total_inactive_file"]),
            })
        }
    }
}
