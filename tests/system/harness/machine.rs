//! A world whose processes see a made-up amount of memory, so that pressure costs this machine nothing.

use std::fs::File;
use std::io::Write;

use super::{World, wait_until};

impl World {
    /// It has 8 GiB, of which 6 are available. By default, the guard then warns below 1229 MiB, is
    /// critical below 655 MiB and rescues below 328 MiB.
    pub fn with_made_up_memory(settings: &str) -> Self {
        Self::in_namespaces(settings, "--map-current-user --keep-caps")
    }

    /// The same, and its scripts may mount their own files over those of a process in `/proc`.
    pub fn with_made_up_processes() -> Self {
        Self::in_namespaces("", "--map-root-user")
    }

    fn in_namespaces(settings: &str, user: &str) -> Self {
        let mut world = Self::with_settings(settings);
        world.write("meminfo", "");
        world.set_available(6144);
        let mounts = "mount --bind meminfo /proc/meminfo && mount -t tmpfs none /sys/fs/cgroup";
        world.spawn(&format!("unshare {user} --mount sh -c '{mounts} && idle machine'"));
        world.namespaces = Some(world.process("machine"));
        world
    }

    /// One write of a fixed length, so that a reader never finds half a file.
    pub fn set_available(&self, mebibytes: u64) {
        let text = format!("MemTotal: {} kB\nMemAvailable: {:>12} kB\n", 8 << 20, mebibytes << 10);
        File::options().write(true).open(self.path("meminfo")).unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn wait_for_grade(&self, grade: &str) {
        wait_until(&format!("the grade {grade}"), || self.json("status")["grade"] == grade);
    }

    /// Waits until the rescue has gone through the processes as they are now, and has acted on what it saw.
    /// The first look may have begun earlier. Asking for the status does not make it look.
    #[track_caller]
    pub fn let_the_guard_look(&self) {
        let looks = || self.json("status")["rescue_looks"].as_u64().unwrap();
        let before = looks();
        wait_until("the rescue to look twice", || looks() >= before + 2);
    }
}
