//! Readings of made-up machines, with files in place of the kernel's.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::fs;

use ostler_core::guard::grade::Grade;
use ostler_core::guard::rules::Rules;
use ostler_os::memory::{Gauge, Reading};
use tempfile::TempDir;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
const V1_UNLIMITED: u64 = 9_223_372_036_854_771_712;

struct Machine(TempDir);

impl Machine {
    fn new(total: u64, available: u64) -> Self {
        Self::with_meminfo(&[("MemTotal", total), ("MemFree", 90 * MIB), ("MemAvailable", available)])
    }

    fn with_meminfo(sizes: &[(&str, u64)]) -> Self {
        let machine = Self(TempDir::new().unwrap());
        let lines = sizes.iter().map(|(name, bytes)| format!("{name}: {:>12} kB\n", bytes / 1024));
        machine.write("proc/meminfo", lines.collect::<String>());
        machine
    }

    fn write(&self, path: &str, contents: impl ToString) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents.to_string() + "\n").unwrap();
    }

    fn join_v2(&self, cgroup: &str) {
        self.write("proc/self/cgroup", format!("0::{cgroup}"));
        self.write("proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw");
    }

    fn v2(&self, cgroup: &str, limit: impl ToString, used: u64, statistics: &str) {
        self.write(&format!("sys/fs/cgroup{cgroup}/memory.max"), limit);
        self.write(&format!("sys/fs/cgroup{cgroup}/memory.current"), used);
        self.write(&format!("sys/fs/cgroup{cgroup}/memory.stat"), statistics);
    }

    /// With an empty v2 hierarchy beside it, as systemd mounts them.
    fn join_v1(&self, cgroup: &str, mounted: &str) {
        self.write("proc/self/cgroup", format!("5:cpu,cpuacct:/\n4:memory:{cgroup}\n0::/"));
        let mounts = [
            &format!("40 36 0:36 {mounted} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory"),
            "41 36 0:37 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct",
            "42 36 0:38 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw",
        ];
        self.write("proc/self/mountinfo", mounts.join("\n"));
    }

    fn v1(&self, cgroup: &str, inherited_limit: u64, used: u64, cache: u64) {
        let folder = format!("sys/fs/cgroup/memory{cgroup}");
        let statistics = format!(
            "inactive_file 0\nhierarchical_memory_limit {inherited_limit}\ntotal_inactive_file {cache}"
        );
        self.write(&format!("{folder}/memory.usage_in_bytes"), used);
        self.write(&format!("{folder}/memory.stat"), statistics);
    }

    fn gauge(&self) -> Gauge {
        Gauge::under(self.0.path())
    }

    fn read(&self) -> Reading {
        self.gauge().read().unwrap()
    }
}

fn grade(reading: Reading) -> Grade {
    Grade::of(&reading, &Rules::default())
}

fn reading(total_bytes: u64, available_bytes: u64) -> Reading {
    Reading { total_bytes, available_bytes, commit_available_bytes: None }
}

#[test]
fn little_free_memory_and_a_stray_stall_do_not_count() {
    let machine = Machine::new(16 * GIB, 11 * GIB);
    machine.write("proc/pressure/memory", "some avg10=35.00 avg60=6.00 avg300=1.00 total=3500000");
    assert_eq!(machine.read(), reading(16 * GIB, 11 * GIB));
    assert_eq!(grade(machine.read()), Grade::Normal);
}

#[test]
fn the_zfs_cache_is_available_above_its_minimum() {
    let percent = 100 * MIB;
    let machine = Machine::new(100 * percent, 5 * percent);
    assert_eq!(machine.read(), reading(100 * percent, 5 * percent));
    assert_eq!(grade(machine.read()), Grade::Critical);
    let table =
        format!("name type data\nc_min    4    {}\ndata_size 4 7\nsize  4  {}", 3 * percent, 50 * percent);
    machine.write("proc/spl/kstat/zfs/arcstats", table);
    assert_eq!(machine.read(), reading(100 * percent, 52 * percent));
    assert_eq!(grade(machine.read()), Grade::Normal);

    machine.join_v2("/job");
    machine.v2("/job", GIB, GIB - MIB, "");
    assert_eq!(machine.read(), reading(GIB, MIB), "the cache makes no room in a cgroup");
}

#[test]
fn a_nearly_full_cgroup_has_little_room_unless_it_holds_cache() {
    let (limit, used) = (1000 * MIB, 970 * MIB);
    let machine = Machine::new(64 * GIB, 60 * GIB);
    machine.join_v2("/job");
    let gauge = machine.gauge();

    machine.v2("/job", limit, used, &format!("anon {used}\nactive_file 0\ninactive_file 0"));
    assert_eq!(gauge.read().unwrap(), reading(limit, 30 * MIB));
    assert_eq!(grade(machine.read()), Grade::Critical);

    let cache = format!("inactive_file {}\nactive_file {}\nslab_reclaimable {MIB}", 600 * MIB, 300 * MIB);
    machine.v2("/job", limit, used, &cache);
    assert_eq!(gauge.read().unwrap(), reading(limit, 931 * MIB));
    assert_eq!(grade(machine.read()), Grade::Normal);

    machine.v2("/job", limit, used, &format!("file {used}\nshmem {used}\nactive_file 0\ninactive_file 0"));
    assert_eq!(gauge.read().unwrap(), reading(limit, 30 * MIB), "tmpfs does not give way");
}

#[test]
fn a_nearly_full_v1_cgroup_is_read_alike() {
    let machine = Machine::new(64 * GIB, 60 * GIB);
    machine.join_v1("/job", "/");
    machine.v1("", V1_UNLIMITED, 4 * GIB, 0);
    machine.v1("/job", 1000 * MIB, 970 * MIB, 0);
    assert_eq!(machine.read(), reading(1000 * MIB, 30 * MIB));
    machine.v1("/job", 1000 * MIB, 970 * MIB, 900 * MIB);
    assert_eq!(machine.read(), reading(1000 * MIB, 930 * MIB));
}

#[test]
fn swap_never_counts_and_commit_only_when_it_is_strict() {
    let with_committed = |committed, mode| {
        let machine = Machine::with_meminfo(&[
            ("MemTotal", 16 * GIB),
            ("MemAvailable", 4 * GIB),
            ("SwapTotal", GIB),
            ("SwapFree", 0),
            ("CommitLimit", 9 * GIB),
            ("Committed_AS", committed),
        ]);
        machine.write("proc/sys/vm/overcommit_memory", mode);
        machine.read()
    };
    assert_eq!(with_committed(30 * GIB, 0), reading(16 * GIB, 4 * GIB));
    assert_eq!(with_committed(30 * GIB, 1), reading(16 * GIB, 4 * GIB));
    assert_eq!(with_committed(30 * GIB, 2).commit_available_bytes, Some(0));
    assert_eq!(with_committed(8 * GIB, 2).commit_available_bytes, Some(GIB));
    assert_eq!(
        [0, 1, 2].map(|mode| grade(with_committed(30 * GIB, mode))),
        [Grade::Normal, Grade::Normal, Grade::Critical]
    );
}

#[test]
fn a_wider_ancestor_can_have_less_room() {
    let machine = Machine::new(64 * GIB, 60 * GIB);
    machine.join_v2("/team/job/step");
    machine.v2("/team", 8 * GIB, 8 * GIB - 5 * MIB, "");
    machine.v2("/team/job", 2 * GIB, GIB, "");
    machine.v2("/team/job/step", "max", GIB, "");
    assert_eq!(machine.read(), reading(2 * GIB, 5 * MIB));
}

#[test]
fn a_full_machine_is_felt_inside_a_roomy_cgroup() {
    let machine = Machine::new(16 * GIB, 100 * MIB);
    machine.join_v2("/job");
    machine.v2("/job", 4 * GIB, GIB, "");
    assert_eq!(machine.read(), reading(4 * GIB, 100 * MIB));
}

#[test]
fn a_throttling_limit_counts_even_when_it_is_set_later_and_passed() {
    let machine = Machine::new(16 * GIB, 10 * GIB);
    machine.join_v2("/job");
    machine.v2("/job", "max", GIB + MIB, "");
    let gauge = machine.gauge();
    assert_eq!(gauge.read().unwrap(), reading(16 * GIB, 10 * GIB));
    machine.write("sys/fs/cgroup/job/memory.high", GIB);
    assert_eq!(gauge.read().unwrap(), reading(GIB, 0));
}

#[test]
fn a_container_has_its_limit_at_the_top_of_its_mount() {
    let v2 = Machine::new(64 * GIB, 60 * GIB);
    v2.join_v2("/");
    v2.v2("", 2 * GIB, GIB, "");
    assert_eq!(v2.read(), reading(2 * GIB, GIB));

    let v1 = Machine::new(64 * GIB, 60 * GIB);
    v1.join_v1("/docker/abc", "/docker/abc");
    v1.v1("", 2 * GIB, GIB, 0);
    assert_eq!(v1.read(), reading(2 * GIB, GIB));
}

#[test]
fn the_limit_of_a_namespace_that_we_have_left_is_not_ours() {
    let machine = Machine::new(64 * GIB, 60 * GIB);
    machine.join_v2("/../elsewhere");
    machine.v2("", 2 * GIB, GIB, "");
    assert_eq!(machine.read(), reading(64 * GIB, 60 * GIB));
}

#[test]
fn a_missing_figure_is_an_error_that_names_its_file() {
    let error = Machine::with_meminfo(&[]).gauge().read().unwrap_err().to_string();
    assert!(error.contains("proc/meminfo") && error.contains("MemTotal"), "{error}");
}

#[test]
fn this_machine_can_be_read() {
    let reading = ostler_os::memory::read().unwrap();
    assert!(0 < reading.available_bytes && reading.available_bytes <= reading.total_bytes);
}
